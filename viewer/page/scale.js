/** @import { Track } from "./track.js" */
import { gutterOf } from "./pen.js";

/** Lays a stretch of rows across a canvas, right of the gutter. */
export class Scale {
  /**
   * @param {number} start
   * @param {number} end
   * @param {number} width
   */
  constructor(start, end, width) {
    this.start = start;
    this.end = end;
    this.gutter = gutterOf(width);
    this.rowWidth = Math.max(1, width - this.gutter) / (end - start);
  }

  /**
   * The middle of `row`, or the nearer edge of the plot.
   * @param {number} row
   */
  x(row) {
    return this.gutter + (Math.max(this.start, Math.min(this.end, row + 0.5)) - this.start) * this.rowWidth;
  }

  /** @param {number} x */
  row(x) {
    return this.start + (x - this.gutter) / this.rowWidth;
  }

  /** @param {number} row */
  shows(row) {
    return row + 0.5 >= this.start && row + 0.5 <= this.end;
  }

  /**
   * Visits the rows of `track` that are in view, joining those within `gap` pixels, so that the
   * cost depends on the plot's width and not on the trace's length.
   * @param {Track} track
   * @param {number} gap
   * @param {(x: number, from: number, to: number) => void} visit Gets the group's positions in the track.
   */
  eachGroup(track, gap, visit) {
    const end = track.before(this.end - 0.5);
    for (let at = track.before(this.start - 0.5); at < end; ) {
      const next = Math.min(end, track.before(track.rows[at] + gap / this.rowWidth));
      visit(this.x(track.rows[at]), at, next);
      at = next;
    }
  }
}
