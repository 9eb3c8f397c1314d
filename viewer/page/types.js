// The types that bytes can be read as.

/**
 * @typedef {object} Type
 * @property {number} size
 * @property {(view: DataView, at: number) => number} read
 * @property {(value: number) => string} spell Values that differ are spelled differently.
 * @property {number} opaque The alpha that hides what is behind.
 */

/** This many significant digits tell any two numbers of the type apart. */
const DIGITS = { float16: 5, float32: 9 };

/** @param {number} bits */
function half(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const special = fraction ? Number.NaN : Infinity;
  const size = exponent === 31 ? special : (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
  return bits >> 15 ? -size : size;
}

/** @param {number} value */
const spellExactly = (value) => (Object.is(value, -0) ? "-0" : String(value));

/** @param {number} value */
const spellHalf = (value) => spellExactly(value && Number(value.toPrecision(DIGITS.float16)));

/**
 * With the fewest digits that read back as the same float.
 * @param {number} value
 */
function spellFloat(value) {
  if (Number.isSafeInteger(value)) return spellExactly(value);
  for (let digits = 1; digits <= DIGITS.float32; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return String(rounded);
  }
  return String(value);
}

/** @type {(size: number, opaque: number, read: Type["read"], spell?: Type["spell"]) => Type} */
const typeOf = (size, opaque, read, spell = spellExactly) => ({ size, opaque, read, spell });

/** @param {number} byte */
const spellByte = (byte) => byte.toString(16).padStart(2, "0");

/** GL has no normalized 32-bit integers, so their opaque is a plain 1. @type {Record<string, Type>} */
export const TYPES = {
  bytes: typeOf(1, 0xff, (view, at) => view.getUint8(at), spellByte),
  uint8: typeOf(1, 0xff, (view, at) => view.getUint8(at)),
  int8: typeOf(1, 0x7f, (view, at) => view.getInt8(at)),
  uint16: typeOf(2, 0xffff, (view, at) => view.getUint16(at, true)),
  int16: typeOf(2, 0x7fff, (view, at) => view.getInt16(at, true)),
  uint32: typeOf(4, 1, (view, at) => view.getUint32(at, true)),
  int32: typeOf(4, 1, (view, at) => view.getInt32(at, true)),
  float16: typeOf(2, 1, (view, at) => half(view.getUint16(at, true)), spellHalf),
  float32: typeOf(4, 1, (view, at) => view.getFloat32(at, true), spellFloat),
  float64: typeOf(8, 1, (view, at) => view.getFloat64(at, true)),
};
