// Small helpers for the document. Text from a trace only ever becomes text nodes.

/** @typedef {Node | string} Child */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[K]>>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function byId(id, kind) {
  const node = document.getElementById(id);
  if (!(node instanceof kind)) throw new Error(`the page has no ${id}`);
  return node;
}

/**
 * @param {Child[][]} rows
 * @param {string[]} headings
 */
export function table(rows, headings = []) {
  const head = headings.length ? [element("tr", {}, ...headings.map((text) => element("th", {}, text)))] : [];
  const body = rows.map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  return element("table", {}, ...head, ...body);
}

/** @param {string} text */
export const quiet = (text) => element("span", { className: "quiet" }, text);

/** @param {string} text */
export const flag = (text) => element("span", { className: "flag" }, text);

/** @param {number} index */
export const callLink = (index) => element("a", { href: `#call=${index}` }, `call ${index}`);

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} count */
export function byteSize(count) {
  const power = clamp(Math.floor(Math.log2(count) / 10), 0, 4);
  return `${Number((count / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} microseconds */
export function duration(microseconds) {
  const power = clamp(Math.floor(Math.log10(microseconds) / 3), 0, 2);
  return `${Number((microseconds / 1000 ** power).toPrecision(3))} ${["µs", "ms", "s"][power]}`;
}
