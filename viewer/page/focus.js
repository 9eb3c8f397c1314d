/** @import { Finding, Resource, Trace } from "./trace.js" */
import { clamp } from "./dom.js";

const FEWEST_ROWS_IN_VIEW = 8;
/** A trace this short is clear as a whole. */
const SHORT_TRACE_ROWS = 30;
const REPEATS_IN_VIEW = 4;

/** @param {Resource | undefined} resource */
const hasHandOffs = (resource) => Boolean(resource?.handOffs.length);

/**
 * Somewhere to go. A finding leads to its own call and resource, and a call to a resource that it touches.
 * @typedef {{row?: number, finding?: Finding, resource?: Resource}} Place
 */

/** What the reader is looking at: a call, a finding, a resource's contents, and a stretch of the timeline. */
export class Focus extends EventTarget {
  row = 0;
  start = 0;
  /** @type {Finding | null} */
  finding = null;
  /** One that has hand-offs, if any has. @type {Resource | undefined} */
  resource;

  /** @param {Trace} trace */
  constructor(trace) {
    super();
    this.trace = trace;
    this.end = trace.rows;
    this.resource = trace.resources.find(hasHandOffs);
  }

  get span() {
    return this.end - this.start;
  }

  /**
   * @param {"call" | "finding" | "view" | "step" | "visit"} change
   * @param {() => void} listener
   */
  on(change, listener) {
    this.addEventListener(change, listener);
  }

  /** @param {Place} place */
  go({ finding, row, resource }) {
    const { trace } = this;
    if (finding) this.#chooseFinding(finding);
    this.row = clamp(Math.floor(row ?? (finding ? trace.rowOf(finding.call) : this.row)), 0, trace.rows - 1);
    const touched = trace.touchedAt(this.row);
    const kept = touched.filter((one) => one === this.resource);
    const wanted = [resource, finding && trace.subjectOf(finding), ...kept, ...touched, this.resource];
    this.resource = wanted.find(hasHandOffs);
    if (this.row < this.start || this.row + 1 > this.end) this.show(this.row - this.span / 2, this.span);
    this.dispatchEvent(new Event("call"));
  }

  /**
   * Goes to a place that the browser's Back then leaves.
   * @param {Place} place
   */
  visit(place) {
    this.go(place);
    this.dispatchEvent(new Event("visit"));
  }

  /**
   * Goes to one of many rows that a key passes through, which the history need not keep.
   * @param {number} row
   */
  stepTo(row) {
    this.go({ row });
    this.dispatchEvent(new Event("step"));
  }

  /** @param {Finding} finding */
  #chooseFinding(finding) {
    this.finding = finding;
    const rows = [finding, ...finding.steps].map(({ call }) => this.trace.rowOf(call));
    const [first, last] = [Math.min(...rows), Math.max(...rows)];
    const margin = Math.max(3, (last - first) / 4);
    // A fault that repeats is clearer beside its next few times.
    const times = finding.count > REPEATS_IN_VIEW ? REPEATS_IN_VIEW : 1;
    const span = times * (last + 1 - first + 2 * margin);
    this.show(first - margin, this.trace.rows <= SHORT_TRACE_ROWS ? this.trace.rows : span);
    this.dispatchEvent(new Event("finding"));
  }

  /**
   * @param {number} start
   * @param {number} span
   */
  show(start, span) {
    const width = this.#fit(span);
    this.start = clamp(start, 0, this.trace.rows - width);
    this.end = this.start + width;
    this.dispatchEvent(new Event("view"));
  }

  /**
   * @param {number} factor
   * @param {number} around
   */
  zoom(factor, around = clamp(this.row + 0.5, this.start, this.end)) {
    const span = this.#fit(this.span / factor);
    this.show(around - ((around - this.start) * span) / this.span, span);
  }

  /** @param {number} span */
  #fit(span) {
    return Math.min(this.trace.rows, Math.max(FEWEST_ROWS_IN_VIEW, span));
  }
}
