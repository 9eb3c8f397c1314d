/**
 * The first position below `length` at which `isPast` holds, or `length`.
 * @param {number} length
 * @param {(position: number) => boolean} isPast
 */
export function bisect(length, isPast) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A segment tree: merges any run of values in time that grows with the logarithm of their count. */
class Summary {
  #nodes;
  #merge;

  /**
   * @param {number[]} values
   * @param {(one: number, other: number) => number} merge Merging with 0 must change nothing.
   */
  constructor(values, merge) {
    this.#merge = merge;
    this.#nodes = new Float64Array(2 * values.length);
    this.#nodes.set(values, values.length);
    for (let node = values.length - 1; node > 0; node--) {
      this.#nodes[node] = merge(this.#nodes[2 * node], this.#nodes[2 * node + 1]);
    }
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  over(from, to) {
    const leaves = this.#nodes.length / 2;
    let merged = 0;
    for (let low = from + leaves, high = to + leaves; low < high; low >>= 1, high >>= 1) {
      if (low & 1) merged = this.#merge(merged, this.#nodes[low++]);
      if (high & 1) merged = this.#merge(merged, this.#nodes[--high]);
    }
    return merged;
  }
}

/** Values at rows of the call list, in order of row. */
export class Track {
  /** @type {number[]} */
  rows = [];
  /** @type {number[]} */
  values = [];
  /** @type {Summary | undefined} */
  #sets;
  /** @type {Summary | undefined} */
  #peaks;

  /**
   * @param {number} row
   * @param {number} value
   */
  add(row, value = 1) {
    this.rows.push(row);
    this.values.push(value);
  }

  /**
   * How many of its rows are below `row`.
   * @param {number} row
   */
  before(row) {
    return bisect(this.rows.length, (position) => this.rows[position] >= row);
  }

  /**
   * The distinct values from position `from` up to `to`, least first. Values must be below 32.
   * @param {number} from
   * @param {number} to
   */
  distinct(from, to) {
    this.#sets ??= new Summary(
      this.values.map((value) => 1 << value),
      (one, other) => one | other,
    );
    const values = [];
    for (let set = this.#sets.over(from, to), value = 0; set; set >>>= 1, value++) {
      if (set & 1) values.push(value);
    }
    return values;
  }

  /**
   * The greatest value from position `from` up to `to`.
   * @param {number} from
   * @param {number} to
   */
  peak(from, to) {
    this.#peaks ??= new Summary(this.values, Math.max);
    return this.#peaks.over(from, to);
  }

  /**
   * The last value at or before `row`, or 0.
   * @param {number} row
   */
  at(row) {
    return this.values[this.before(Math.floor(row) + 1) - 1] ?? 0;
  }

  /**
   * Whether it has a row from `start` up to, but not including, `end`.
   * @param {number} start
   * @param {number} end
   */
  has(start, end = start + 1) {
    return this.rows[this.before(start)] < end;
  }
}
