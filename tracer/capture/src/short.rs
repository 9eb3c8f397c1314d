//! Encodes the commonest records: those of calls that take only numbers, and of the contents of a
//! mapping. The bytes are those of `cugltrace_format::record`, at a fraction of the cost.

use cugltrace_format::record::{BLOB, CONTENTS, ENTER, RETURN};
use cugltrace_format::{Function, Type};

/// Room for any record that this module writes.
pub type Buffer = [u8; 256];

const OF_MAPPING: u8 = 1;
const ABSENT: u8 = 0;
const NUMBER: u8 = 2;
/// At 10 bytes each, these keep a record's length to one byte.
const MAX_PARAMETERS: usize = 20;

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
    let mut record = Record { out, length: 2 };
    record.number(id.into());
    record.number(thread.into());
    record.number(time);
    record.byte(words.len() as u8);
    for &word in words {
        record.byte(NUMBER);
        record.number(word);
    }
    record.finish(ENTER)
}

/// Writes a `Return` record with no outputs, and gives its length.
#[inline(always)]
pub fn leave(out: &mut Buffer, thread: u32, time: u64, result: u32, returned: Option<u64>) -> usize {
    let mut record = Record { out, length: 2 };
    record.number(thread.into());
    record.number(time);
    record.number(result.into());
    match returned {
        Some(word) => {
            record.byte(NUMBER);
            record.number(word);
        }
        None => record.byte(ABSENT),
    }
    record.byte(0);
    record.finish(RETURN)
}

/// Writes a `Blob` record but for its `length` bytes, which must follow, and gives what it wrote.
#[inline(always)]
pub fn piece_head(out: &mut Buffer, blob: u64, offset: u64, length: u64) -> usize {
    let mut record = Record { out, length: 0 };
    let fields = [blob, offset, length];
    record.byte(BLOB);
    record.number(length + fields.into_iter().map(encoded_length).sum::<u64>());
    fields.into_iter().for_each(|field| record.number(field));
    record.length
}

/// Writes the `Contents` record of a GL mapping, and gives its length.
#[inline(always)]
pub fn mapping(out: &mut Buffer, thread: u32, buffer: u32, offset: u64, blob: u64, size: u64) -> usize {
    let mut record = Record { out, length: 2 };
    record.number(thread.into());
    record.byte(OF_MAPPING);
    [buffer.into(), offset, blob, size].into_iter().for_each(|field| record.number(field));
    record.finish(CONTENTS)
}

#[inline(always)]
fn encoded_length(number: u64) -> u64 {
    marker_and_width(number).map_or(1, |(_, width)| 1 + width as u64)
}

/// How a number is written, unless one byte holds it.
#[inline(always)]
fn marker_and_width(number: u64) -> Option<(u8, usize)> {
    match number {
        ..=250 => None,
        251..=0xFFFF => Some((251, 2)),
        0x1_0000..=0xFFFF_FFFF => Some((252, 4)),
        _ => Some((253, 8)),
    }
}

struct Record<'a> {
    out: &'a mut Buffer,
    length: usize,
}

impl Record<'_> {
    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        // The remainder changes nothing, but spares a check.
        self.out[self.length % size_of::<Buffer>()] = byte;
        self.length += 1;
    }

    #[inline(always)]
    fn number(&mut self, number: u64) {
        let Some((marker, width)) = marker_and_width(number) else { return self.byte(number as u8) };
        self.byte(marker);
        self.out[self.length..][..8].copy_from_slice(&number.to_le_bytes());
        self.length += width;
    }

    #[inline(always)]
    fn finish(self, kind: u8) -> usize {
        self.out[0] = kind;
        self.out[1] = (self.length - 2) as u8;
        self.length
    }
}

#[cfg(test)]
mod tests {
    use cugltrace_format::record::{BlobPiece, Contents, OnThread, Owner, encode_enter, encode_return};
    use cugltrace_format::{Record, Value};

    use super::*;

    const EVERY_WIDTH: [u64; 8] = [0, 250, 251, 0xFFFF, 0x1_0000, 0xFFFF_FFFF, 1 << 32, u64::MAX];

    fn encoded(record: Record) -> Vec<u8> {
        let mut bytes = Vec::new();
        record.encode(&mut bytes);
        bytes
    }

    #[test]
    fn contents_are_in_the_formats_own_bytes_at_every_width() {
        let mut short = [0; 256];
        for blob in EVERY_WIDTH {
            let (buffer, offset) = (blob as u32, blob / 2);
            let length = mapping(&mut short, 7, buffer, offset, blob, 300);
            let detail = Contents { of: Owner::Mapping { buffer, offset }, blob, size: 300 };
            assert_eq!(short[..length], encoded(Record::Contents(OnThread { thread: 7, detail })));

            for size in (220..260).chain(0xFFE0..=0x1_0000) {
                let (length, bytes) = (piece_head(&mut short, blob, offset, size), vec![9; size as usize]);
                let whole = [&short[..length], &bytes].concat();
                assert!(whole == encoded(Record::Blob(BlobPiece { blob, offset, bytes })), "{size} bytes");
            }
        }
    }

    #[test]
    fn the_bytes_are_the_formats_own_at_every_width() {
        for word in EVERY_WIDTH {
            let (mut short, mut general) = ([0; 256], Vec::new());
            let (words, small) = ([word; MAX_PARAMETERS], word as u32);
            let length = enter(&mut short, word as u16, small, word, &words);
            encode_enter(word as u16, small, word, &words.map(Value::Number), &mut general);
            assert_eq!(short[..length], general);

            for returned in [None, Some(word)] {
                general.clear();
                let length = leave(&mut short, small, word, small, returned);
                encode_return(
                    small,
                    word,
                    small,
                    &returned.map_or(Value::Absent, Value::Number),
                    &[],
                    &mut general,
                );
                assert_eq!(short[..length], general);
            }
        }
    }
}
