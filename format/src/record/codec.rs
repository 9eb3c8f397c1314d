//! A record's bytes: its kind, the length of its body, and the body in bincode's standard encoding.

use bincode::config::{self, Configuration, Limit, LittleEndian, Varint};
use serde::{Deserialize, Serialize};

use super::{ENTER, MAX_RECORD_BYTES, RETURN};
use crate::Value;

// bincode counts a number at its full width against the limit, however short its encoding.
const CONFIG: Configuration<LittleEndian, Varint, Limit<{ 8 * MAX_RECORD_BYTES }>> =
    config::standard().with_limit();
const LARGEST_ONE_BYTE_NUMBER: usize = 250;

/// Bytes that are not a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

/// Appends an [`Enter`](super::Enter) record without building one.
pub fn encode_enter(id: u16, thread: u32, time: u64, args: &[Value], out: &mut Vec<u8>) {
    frame(ENTER, &(id, thread, time, args), out);
}

/// Appends a [`Return`](super::Return) record without building one.
pub fn encode_return(
    thread: u32,
    time: u64,
    result: u32,
    returned: &Value,
    outputs: &[(u8, Value)],
    out: &mut Vec<u8>,
) {
    frame(RETURN, &(thread, time, result, returned, outputs), out);
}

fn append(value: &impl Serialize, out: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(value, out, CONFIG).expect("writing to a vector cannot fail");
}

pub(super) fn frame(kind: u8, body: &impl Serialize, out: &mut Vec<u8>) {
    // Most bodies are short, so leave one byte for the length and widen it only if need be.
    out.extend([kind, 0]);
    let start = out.len();
    append(body, out);
    let length = out.len() - start;
    if length <= LARGEST_ONE_BYTE_NUMBER {
        out[start - 1] = length as u8;
    } else {
        let mut wide = Vec::new();
        append(&(length as u64), &mut wide);
        out.splice(start - 1..start, wide);
    }
}

pub(super) fn frame_bytes(kind: u8, body: &[u8], out: &mut Vec<u8>) {
    append(&(kind, body.len() as u64), out);
    out.extend_from_slice(body);
}

pub(super) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Malformed> {
    match bincode::serde::borrow_decode_from_slice(body, CONFIG) {
        Ok((value, used)) if used == body.len() => Ok(value),
        _ => Err(Malformed),
    }
}
