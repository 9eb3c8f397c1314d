// Drawing on a canvas in the page's colours.

const GUTTER = { most: 210, share: 0.25 };
const FONT = "12px system-ui, sans-serif";

/**
 * The width of the lanes' names, left of the plot, on a canvas of this width.
 * @param {number} width
 */
export const gutterOf = (width) => Math.min(GUTTER.most, Math.round(width * GUTTER.share));

export class Pen {
  #style = getComputedStyle(document.documentElement);
  /** @type {Map<string, string | CanvasPattern>} */
  #paints = new Map();

  /**
   * Clears `canvas` and sizes it for the screen's density.
   * @param {HTMLCanvasElement} canvas
   * @param {number} height
   */
  constructor(canvas, height) {
    canvas.style.height = `${height}px`;
    this.width = canvas.clientWidth;
    this.height = height;
    this.gutter = gutterOf(this.width);
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.textBaseline = "middle";
    this.context.font = FONT;
  }

  /**
   * A colour of the style sheet, or lines of that colour if the name ends in `/` or `#`.
   * @param {string} name
   */
  #paint(name) {
    let paint = this.#paints.get(name);
    if (!paint) {
      const colour = this.#style.getPropertyValue(`--${name.replace(/[/#]$/, "")}`);
      paint = /[/#]$/.test(name) ? this.#hatch(colour, name.endsWith("#")) : colour;
      this.#paints.set(name, paint);
    }
    return paint;
  }

  /**
   * @param {string} colour
   * @param {boolean} isCrossed
   */
  #hatch(colour, isCrossed) {
    const tile = new OffscreenCanvas(8, 8);
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
    context.strokeStyle = colour;
    context.stroke(new Path2D(isCrossed ? "M0 8L8 0M0 0L8 8" : "M0 8L8 0M-1 1L1 -1M7 9L9 7"));
    return this.context.createPattern(tile, "repeat") ?? colour;
  }

  /**
   * @param {string} paint
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  box(paint, x, y, width, height) {
    this.context.fillStyle = this.#paint(paint);
    this.context.fillRect(x, y, width, height);
  }

  /**
   * @param {string} paint
   * @param {Path2D} outline
   */
  shape(paint, outline, x = 0, y = 0) {
    this.context.fillStyle = this.#paint(paint);
    this.context.translate(x, y);
    this.context.fill(outline);
    this.context.translate(-x, -y);
  }

  /** @param {string} text */
  measure(text) {
    return this.context.measureText(text).width;
  }

  /**
   * Writes `text`, shortened to fit `room`.
   * @param {string} paint
   * @param {string} text
   * @param {number} x
   * @param {number} y
   */
  text(paint, text, x, y, room = this.width - x) {
    let shown = text;
    for (let length = Math.min(text.length, room / 3); length > 0 && this.measure(shown) > room; length--) {
      shown = `${text.slice(0, length - 1)}…`;
    }
    this.context.fillStyle = this.#paint(paint);
    this.context.fillText(shown, x, y);
  }

  /**
   * Writes `text` on a plain ground, so that it reads over any pattern.
   * @param {string} paint
   * @param {string} text
   * @param {number} x
   * @param {number} y
   */
  tag(paint, text, x, y, room = this.width - x) {
    this.box("panel", x - 3, y - 7, Math.min(this.measure(text), room) + 6, 14);
    this.text(paint, text, x, y + 0.5, room);
  }
}

/**
 * Makes a function that asks for `draw` to run once before the next frame.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let isPending = false;
  return () => {
    if (isPending) return;
    isPending = true;
    requestAnimationFrame(() => {
      isPending = false;
      draw();
    });
  };
}
