// The searchable list of calls. Only the rows in view exist as elements.

/** @import { Focus } from "./focus.js" */
import { byId, clamp, counted, element, flag, quiet } from "./dom.js";
import { ROW } from "./trace.js";
import { bisect } from "./track.js";

const ROW_HEIGHT = 22;
const ROWS_IN_VIEW = 18;
/** Browsers cannot lay out much more than this, so a longer list scrolls in proportion. */
const TALLEST_LIST = 8_000_000;

export class CallList {
  #list = byId("calls", HTMLElement);
  #search = byId("search", HTMLInputElement);
  #failuresOnly = byId("failures-only", HTMLInputElement);
  /** @type {number[] | null} The rows that match the search, if there is one. */
  #matches = null;
  /** The position in the list of the top row in view. */
  #first = 0;
  /** The last scroll that this class made itself, and need not follow. */
  #ownScroll = -1;
  #focus;

  /** @param {Focus} focus */
  constructor(focus) {
    this.#focus = focus;
    const { trace } = focus;
    this.#list.style.setProperty("--index-width", `${String(trace.indexOf(trace.rows - 1)).length + 1}ch`);
    this.#list.onscroll = () => this.#followScroll();
    this.#list.onkeydown = (event) => this.#press(event);
    this.#search.oninput = this.#failuresOnly.onchange = () => this.#filter();
    this.#search.onkeydown = ({ key }) => {
      if (key !== "Enter" || !this.#length) return;
      focus.stepTo(this.#rowAt(this.#positionOf(focus.row + 1) % this.#length));
    };
    focus.on("call", () => this.#reveal());
    this.#filter();
  }

  get #length() {
    return this.#matches?.length ?? this.#focus.trace.rows;
  }

  get #lastFirst() {
    return Math.max(0, this.#length - ROWS_IN_VIEW);
  }

  get #scrollRange() {
    return Math.max(1, this.#list.scrollHeight - this.#list.clientHeight);
  }

  /** @param {number} position */
  #rowAt(position) {
    return this.#matches ? this.#matches[position] : position;
  }

  /** @param {number} row */
  #positionOf(row) {
    return bisect(this.#length, (position) => this.#rowAt(position) >= row);
  }

  #filter() {
    const words = this.#search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const failuresOnly = this.#failuresOnly.checked;
    this.#matches = words.length || failuresOnly ? this.#focus.trace.search(words, failuresOnly) : null;
    byId("matches", HTMLElement).textContent = this.#matches ? `${counted(this.#length, "call")} found` : "";
    byId("calls-extent", HTMLElement).style.height = `${Math.min(TALLEST_LIST, this.#length * ROW_HEIGHT)}px`;
    this.#reveal();
  }

  #reveal() {
    const position = this.#positionOf(this.#focus.row);
    const isInView = position >= this.#first && position < this.#first + ROWS_IN_VIEW;
    this.#first = clamp(isInView ? this.#first : position - ROWS_IN_VIEW / 2, 0, this.#lastFirst);
    this.#list.scrollTop = (this.#first / (this.#lastFirst || 1)) * this.#scrollRange;
    this.#ownScroll = this.#list.scrollTop;
    this.#draw();
  }

  #followScroll() {
    if (this.#list.scrollTop === this.#ownScroll) return;
    this.#ownScroll = -1;
    this.#first = Math.round(clamp(this.#list.scrollTop / this.#scrollRange, 0, 1) * this.#lastFirst);
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [page, all] = [ROWS_IN_VIEW, this.#length];
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -all, End: all }[
      event.key
    ];
    if (!step || !all) return;
    event.preventDefault();
    const from = step > 0 ? this.#positionOf(this.#focus.row + 1) - 1 : this.#positionOf(this.#focus.row);
    this.#focus.stepTo(this.#rowAt(clamp(from + step, 0, all - 1)));
  }

  #draw() {
    const length = Math.min(ROWS_IN_VIEW, this.#length - this.#first);
    const rows = Array.from({ length }, (_, at) => this.#line(this.#rowAt(this.#first + at)));
    byId("calls-window", HTMLElement).replaceChildren(...rows);
    this.#list.setAttribute("aria-activedescendant", `row-${this.#focus.row}`);
  }

  /** @param {number} row */
  #line(row) {
    const { trace, finding } = this.#focus;
    const step = finding?.steps.findIndex(({ call }) => trace.rowOf(call) === row) ?? -1;
    const { code, outcome, site } = trace.call(row);
    const isCall = !(trace.flags[row] & ROW.omitted);
    const open = isCall ? code.indexOf("(") : 0;
    const text = element(
      "span",
      { className: "code" },
      element("b", {}, code.slice(0, open)),
      code.slice(open),
    );
    text.style.setProperty("--name-width", `${open + 1}ch`);
    return element(
      "div",
      {
        className: "row",
        id: `row-${row}`,
        role: "option",
        ariaSelected: String(row === this.#focus.row),
        onclick: () => this.#focus.visit({ row }),
      },
      element("span", { className: "index quiet" }, isCall ? String(trace.indexOf(row)) : "⋮"),
      step < 0 ? "" : element("span", { className: `pin ${finding?.severity}` }, `${step + 1}`),
      text,
      trace.flags[row] & ROW.failed ? flag(`✗ ${outcome}`) : quiet(outcome),
      element("span", { className: "site quiet" }, site.split(/ in | < /)[0]),
    );
  }
}
