//! Encodes the commonest records without building them: those of calls that take only numbers, and of
//! the contents of a mapping. The bytes are those of [`Record::encode`](crate::Record::encode).

use crate::record::kind;
use crate::wire::{Buffer, Packer};
use crate::{Function, Type};

/// The tag of [`Owner::Mapping`](crate::record::Owner::Mapping).
const OF_MAPPING: u8 = 1;
/// The most parameters of a short call. At 10 bytes each, they keep a record's length to one byte.
pub const MAX_PARAMETERS: usize = 20;

/// Whether [`enter`] and [`leave`] can encode the calls of `function`.
pub const fn fits(function: &Function) -> bool {
    let mut parameters = function.parameters;
    while let [first, rest @ ..] = parameters {
        if !matches!(first.ty, Type::Scalar(_) | Type::Pixels | Type::OutPixels) {
            return false;
        }
        parameters = rest;
    }
    function.parameters.len() <= MAX_PARAMETERS
}

/// Writes an `Enter` record, and gives its length.
#[inline(always)]
pub fn enter(out: &mut Buffer, id: u16, thread: u32, time: u64, words: &[u64]) -> usize {
    let mut record = Packer::new(out);
    record.number(id.into());
    record.number(thread.into());
    record.number(time);
    record.byte(words.len() as u8);
    for &word in words {
        record.value(Some(word));
    }
    record.finish(kind::ENTER)
}

/// Writes a `Return` record with no outputs, and gives its length.
#[inline(always)]
pub fn leave(out: &mut Buffer, thread: u32, time: u64, result: u32, returned: Option<u64>) -> usize {
    let mut record = Packer::new(out);
    record.number(thread.into());
    record.number(time);
    record.number(result.into());
    record.value(returned);
    record.byte(0); // The number of outputs.
    record.finish(kind::RETURN)
}

/// Writes a `Blob` record but for its `length` bytes, which must follow, and gives what it wrote.
#[inline(always)]
pub fn piece_head(out: &mut Buffer, blob: u64, offset: u64, length: u64) -> usize {
    Packer::head(out, kind::BLOB, [blob, offset, length], length)
}

/// Writes the `Contents` record of a GL mapping, and gives its length.
#[inline(always)]
pub fn mapping(out: &mut Buffer, thread: u32, buffer: u32, offset: u64, blob: u64, size: u64) -> usize {
    let mut record = Packer::new(out);
    record.number(thread.into());
    record.byte(OF_MAPPING);
    for field in [buffer.into(), offset, blob, size] {
        record.number(field);
    }
    record.finish(kind::CONTENTS)
}
