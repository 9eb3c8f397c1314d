// Bytes as a picture, and the controls for how it is drawn.

/** @import { Controls } from "./controls.js" */
/** @import { Shape } from "./trace.js" */
import { clamp } from "./dom.js";
import { channelChoices, Raster } from "./raster.js";
import { TYPES } from "./types.js";

/** @typedef {(change: (value: number) => void) => (value?: number) => void} Changing */

/**
 * A first guess at a buffer that GL never took for a picture: a square of RGBA8.
 * @param {number} size
 * @returns {Shape}
 */
export function guessShape(size) {
  const width = 2 ** Math.ceil(Math.log2(Math.max(1, size / 4)) / 2);
  return { layer: 0, level: 0, extent: [width, 1, 1], type: "uint8", channels: 4, isBgr: false };
}

/** Shows one depth slice of an image, or a buffer as if it were one. */
export class PictureView {
  #channels = "";
  /**
   * The values drawn as black and white. Until the reader types them, each picture has its own.
   * @type {"usual" | "fitted" | number[]}
   */
  #range = "usual";
  #slice = 0;
  #isBottomUp = true;
  #isBuffer;

  /**
   * @param {Shape} shape
   * @param {boolean} isBuffer The reader may change the shape, and its height follows from the size.
   */
  constructor(shape, isBuffer) {
    this.shape = structuredClone(shape);
    this.#isBuffer = isBuffer;
  }

  /**
   * @param {Controls} controls
   * @param {(DataView | null)[]} sides
   * @param {() => void} redraw
   */
  controls(controls, sides, redraw) {
    const last = sides.findLast(Boolean);
    if (!last) return [];
    /** @type {Changing} */
    const changing =
      (change) =>
      (value = 0) => {
        change(value);
        redraw();
      };
    const layout = this.#isBuffer ? this.#layoutControls(controls, last.byteLength, changing) : [];
    const choices = channelChoices(this.shape);
    if (!choices.includes(this.#channels)) this.#channels = choices[0];
    const depth = this.shape.extent[2];
    this.#slice = clamp(this.#slice, 0, depth - 1);

    const range = this.#rangeOf(this.#raster(last));
    const [black, white] = range.map(TYPES[this.shape.type].spell);
    const setChannels = changing((at) => (this.#channels = choices[at]));
    const [setBlack, setWhite] = [0, 1].map((end) =>
      changing((value) => (this.#range = range.with(end, value))),
    );
    const fit = changing(() => (this.#range = "fitted"));
    const setOrigin = changing((at) => (this.#isBottomUp = at === 0));
    const setSlice = changing((slice) => (this.#slice = Math.floor(slice)));
    return [
      ...layout,
      controls.menu("Channel", choices, choices.indexOf(this.#channels), setChannels),
      controls.number("Black", black, setBlack),
      controls.number("White", white, setWhite),
      controls.button("Fit range", () => fit()),
      controls.menu("First row", ["bottom", "top"], Number(!this.#isBottomUp), setOrigin),
      ...(depth > 1 ? [controls.number("Slice", String(this.#slice), setSlice, 1)] : []),
    ];
  }

  /**
   * @param {Controls} controls
   * @param {number} size
   * @param {Changing} changing
   */
  #layoutControls(controls, size, changing) {
    const { shape } = this;
    const texels = Math.floor(size / shape.channels / TYPES[shape.type].size);
    const width = clamp(Math.floor(shape.extent[0]), 1, texels);
    shape.extent = [width, Math.max(1, Math.floor(texels / width)), 1];

    const types = Object.keys(TYPES).filter((name) => name !== "bytes");
    const setType = changing((at) => ([shape.type, this.#range] = [types[at], "usual"]));
    const setCount = changing((at) => ([shape.channels, this.#channels] = [at + 1, ""]));
    const setWidth = changing((value) => (shape.extent[0] = value));
    return [
      controls.menu("Type", types, types.indexOf(shape.type), setType),
      controls.menu("Channels", ["1", "2", "3", "4"], shape.channels - 1, setCount),
      controls.number("Width", String(width), setWidth, 1),
    ];
  }

  /** @param {DataView} view */
  #raster(view) {
    return new Raster(view, this.shape, this.#channels, this.#slice);
  }

  /** @param {Raster} raster */
  #rangeOf(raster) {
    if (this.#range === "usual") return raster.usualRange();
    return this.#range === "fitted" ? raster.fittedRange() : this.#range;
  }

  /** @param {DataView} view */
  side(view) {
    const raster = this.#raster(view);
    return raster.draw(this.#rangeOf(raster), this.#isBottomUp);
  }
}
