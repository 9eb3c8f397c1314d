// Texels as the pixels of a canvas.

/** @import { Shape } from "./trace.js" */
import { clamp, element, quiet } from "./dom.js";
import { TYPES } from "./types.js";

/** The longest side of a picture on the page, and the shortest. */
const PICTURE_SIZE = { most: 340, least: 16 };
/** Larger images are sampled down to this many pixels a side. */
const MOST_PIXELS = 2048;
const ALPHA = 3;
/** The channels that each choice draws as red, green, blue and opacity. @type {Record<string, number[]>} */
const CHANNELS = {
  RGB: [0, 1, 2],
  BGR: [2, 1, 0],
  RGBA: [0, 1, 2, 3],
  RG: [0, 1],
  R: [0, 0, 0],
  G: [1, 1, 1],
  B: [2, 2, 2],
  A: [3, 3, 3],
};

/**
 * The ways to draw the channels of `shape`, the usual one first.
 * @param {Shape} shape
 */
export function channelChoices({ channels, isBgr }) {
  const choices = Object.keys(CHANNELS).filter((name) => Math.max(...CHANNELS[name]) < channels);
  return isBgr && choices.includes("BGR") ? [...new Set(["BGR", ...choices])] : choices;
}

/** One depth slice of an image. */
export class Raster {
  #view;
  #shape;
  #sources;
  #type;
  #start;
  #pitch;

  /**
   * @param {DataView} view
   * @param {Shape} shape
   * @param {string} choice One of `channelChoices`.
   */
  constructor(view, shape, choice = channelChoices(shape)[0], slice = 0) {
    this.#view = view;
    this.#shape = shape;
    this.#sources = CHANNELS[choice];
    this.#type = TYPES[shape.type];
    this.#pitch = shape.pitch ?? shape.extent[0] * shape.channels * this.#type.size;
    this.#start = slice * shape.extent[1] * this.#pitch;
  }

  /**
   * @param {number} x
   * @param {number} row
   * @param {number} channel
   */
  #valueAt(x, row, channel) {
    const { size, read } = this.#type;
    const offset = this.#start + row * this.#pitch + (x * this.#shape.channels + channel) * size;
    return offset + size <= this.#view.byteLength ? read(this.#view, offset) : 0;
  }

  /** The values to draw as black and white: the type's usual ones, widened to take in the picture's. */
  usualRange() {
    const { type } = this.#shape;
    return type === "uint8" ? [0, 255] : this.fittedRange([0, type.startsWith("float") ? 1 : 0]);
  }

  /** Widens a range to take in every finite value that is drawn as a colour. */
  fittedRange([least, most] = [Infinity, -Infinity]) {
    const [width, height] = this.#shape.extent;
    for (const channel of new Set(this.#sources.slice(0, ALPHA))) {
      for (let row = 0; row < height; row += this.#step) {
        for (let x = 0; x < width; x += this.#step) {
          const value = this.#valueAt(x, row, channel);
          if (!Number.isFinite(value)) continue;
          least = Math.min(least, value);
          most = Math.max(most, value);
        }
      }
    }
    if (least > most) return [0, 1];
    return least < most ? [least, most] : [Math.min(0, least), most > 0 ? most : 1];
  }

  /** The texels from each pixel to the next. */
  get #step() {
    const [width, height] = this.#shape.extent;
    return Math.ceil(Math.max(width, height) / MOST_PIXELS);
  }

  /** The picture, and a line that gives its range or the texel under the pointer. */
  draw(range = this.usualRange(), isBottomUp = true) {
    const [width, height] = this.#shape.extent;
    const { spell } = this.#type;
    /** @param {number} y */
    const rowAt = (y) => (isBottomUp ? height - 1 - y : y);
    const image = this.#paint(range, rowAt);
    const canvas = element("canvas", { width: image.width, height: image.height });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    const zoom = PICTURE_SIZE.most / Math.max(width, height);
    const [across, down] = [width, height].map((side) => Math.max(PICTURE_SIZE.least, side * zoom));
    Object.assign(canvas.style, { width: `${across}px`, aspectRatio: `${across} / ${down}` });

    const hint = `From ${spell(range[0])} to ${spell(range[1])}. Point at a texel to read it.`;
    const readout = quiet(hint);
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      const x = clamp(Math.floor((offsetX / canvas.clientWidth) * width), 0, width - 1);
      const row = rowAt(clamp(Math.floor((offsetY / canvas.clientHeight) * height), 0, height - 1));
      const values = Array.from({ length: this.#shape.channels }, (_, at) => this.#valueAt(x, row, at));
      readout.textContent = `(${x}, ${row}) = ${values.map(spell).join(", ")}`;
    };
    canvas.onpointerleave = () => readout.replaceChildren(hint);
    return [canvas, readout];
  }

  /**
   * @param {number[]} range
   * @param {(y: number) => number} rowAt
   */
  #paint([low, high], rowAt) {
    const [width, height] = this.#shape.extent;
    const [step, sources, { opaque }] = [this.#step, this.#sources, this.#type];
    const stripe = Math.ceil(Math.max(width, height) / 100);
    const image = new ImageData(Math.ceil(width / step), Math.ceil(height / step));
    for (let y = 0, pixel = 0; y < height; y += step) {
      for (let x = 0; x < width; x += step, pixel += 4) {
        let hasNaN = false;
        image.data[pixel + ALPHA] = 255;
        for (let at = 0; at < sources.length; at++) {
          const value = this.#valueAt(x, rowAt(y), sources[at]);
          hasNaN ||= Number.isNaN(value);
          image.data[pixel + at] =
            at === ALPHA ? (255 * value) / opaque : (255 * (value - low)) / (high - low);
        }
        // Stripes, so that NaNs stand out whatever the picture's colours.
        if (hasNaN) image.data.set([255, ((x + y) / stripe) & 1 ? 255 : 0, 255, 255], pixel);
      }
    }
    return image;
  }
}
