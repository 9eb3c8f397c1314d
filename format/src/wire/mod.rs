//! The bytes of a record: its kind, the length of its body, and the body in bincode's standard encoding.
//!
//! [`frame`] and [`parse`] go through bincode. `packer` and `cursor` write and read the same bytes by
//! hand, for the records that every call makes.

mod cursor;
mod packer;

use bincode::config::{self, Configuration, Limit, LittleEndian, Varint};
use serde::{Deserialize, Serialize};

pub use self::cursor::Cursor;
pub use self::packer::{Buffer, Packer};
pub(crate) use self::packer::{push_number, push_value};
use crate::limits::MAX_RECORD_BYTES;

// bincode counts a number at its full width against the limit, however short its encoding.
const CONFIG: Configuration<LittleEndian, Varint, Limit<{ 8 * MAX_RECORD_BYTES }>> =
    config::standard().with_limit();

/// A number up to this is its own byte. A larger one follows a marker of its width.
const LARGEST_UNMARKED: u8 = 250;
const MARKS_U16: u8 = 251;
const MARKS_U32: u8 = 252;
const MARKS_U64: u8 = 253;

/// The tags of the variants of [`Value`](crate::Value).
const ABSENT: u32 = 0;
const NULL: u32 = 1;
const NUMBER: u32 = 2;
const TEXT: u32 = 3;
const LIST: u32 = 4;

/// Bytes that are not a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

/// Appends a record of this kind and body.
pub fn frame(kind: u8, body: &impl Serialize, out: &mut Vec<u8>) {
    frame_with(kind, out, |out| append(body, out));
}

/// Appends a record of this kind, whose body is what `write` appends.
#[inline]
pub(crate) fn frame_with(kind: u8, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    // Most bodies are short, so leave one byte for the length and widen it only if need be.
    out.extend([kind, 0]);
    let start = out.len();
    write(out);
    let length = out.len() - start;
    if length <= LARGEST_UNMARKED.into() {
        out[start - 1] = length as u8;
    } else {
        let mut wide = Vec::new();
        append(&(length as u64), &mut wide);
        out.splice(start - 1..start, wide);
    }
}

/// As [`frame`], for a body that is already encoded.
pub fn frame_bytes(kind: u8, body: &[u8], out: &mut Vec<u8>) {
    append(&(kind, body.len() as u64), out);
    out.extend_from_slice(body);
}

/// Reads the whole of a record's body.
pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Malformed> {
    match bincode::serde::borrow_decode_from_slice(body, CONFIG) {
        Ok((value, used)) if used == body.len() => Ok(value),
        _ => Err(Malformed),
    }
}

fn append(value: &impl Serialize, out: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(value, out, CONFIG).expect("writing to a vector cannot fail");
}
