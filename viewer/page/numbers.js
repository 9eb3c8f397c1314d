// Bytes as typed numbers.

/** @import { Controls } from "./controls.js" */
import { clamp, element, quiet } from "./dom.js";
import { TYPES } from "./types.js";

const LINES = 12;
const LINE_BYTES = 16;
const MOST_NUMBERS_IN_LINE = 4;

/** Shows a page of a buffer, marking the numbers that differ from the other side's. */
export class NumberView {
  #offset = 0;

  /** @param {string} type */
  constructor(type) {
    this.type = type;
  }

  get #lineBytes() {
    const { size } = TYPES[this.type];
    return this.type === "bytes" ? LINE_BYTES : Math.min(LINE_BYTES, MOST_NUMBERS_IN_LINE * size);
  }

  /**
   * @param {Controls} controls
   * @param {(DataView | null)[]} sides
   * @param {() => void} redraw
   */
  controls(controls, sides, redraw) {
    const names = Object.keys(TYPES);
    const size = Math.max(...sides.map((side) => side?.byteLength ?? 0));
    const [line, page] = [this.#lineBytes, LINES * this.#lineBytes];
    this.#offset = Math.floor(clamp(this.#offset, 0, size - 1) / line) * line;
    /** @param {number} offset */
    const moveTo = (offset) => {
      this.#offset = offset;
      redraw();
    };
    /** @type {(label: string, offset: number, canMove?: boolean) => HTMLElement} */
    const move = (label, offset, canMove = offset < size) =>
      controls.button(label, canMove ? () => moveTo(offset) : null);
    return [
      controls.menu("Type", names, names.indexOf(this.type), (at) => {
        this.type = names[at];
        redraw();
      }),
      controls.number("From byte", String(this.#offset), moveTo, line),
      move("Previous page", this.#offset - page, this.#offset > 0),
      move("Next page", this.#offset + page),
      move("First change", nextDifference(sides, 0)),
      move("Next change", nextDifference(sides, this.#offset + page)),
    ];
  }

  /**
   * @param {DataView} view
   * @param {DataView | null} other
   */
  side(view, other) {
    const { size, read, spell } = TYPES[this.type];
    const end = Math.min(view.byteLength - size + 1, this.#offset + LINES * this.#lineBytes);
    const cells = [];
    for (let at = this.#offset; at < end; at += size) {
      const value = read(view, at);
      const differs = other && at + size <= other.byteLength && !Object.is(value, read(other, at));
      cells.push({ at, differs, text: spell(value), className: Number.isNaN(value) ? "flag" : "" });
    }
    const width = Math.max(...cells.map(({ text }) => text.length));
    const page = element("pre");
    for (const { at, differs, text, className } of cells) {
      if (at % this.#lineBytes === 0) {
        page.append(at > this.#offset ? "\n" : "", quiet(`${at}:`.padStart(`${view.byteLength}:`.length)));
      }
      page.append(
        " ".repeat(1 + width - text.length),
        element(differs ? "mark" : "span", { className }, text),
      );
    }
    return [page];
  }
}

/**
 * The first offset from `start` on at which the sides differ, or infinity.
 * @param {(DataView | null)[]} sides
 * @param {number} start
 */
function nextDifference([before, after], start) {
  if (!before || !after) return Infinity;
  const [left, right] = [new Uint8Array(before.buffer), new Uint8Array(after.buffer)];
  for (let at = start; at < left.length; at++) if (left[at] !== right[at]) return at;
  return Infinity;
}
