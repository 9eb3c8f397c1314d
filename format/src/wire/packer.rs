//! Writes numbers and values into a fixed buffer or a vector, at a fraction of serde's cost.

use super::{ABSENT, LARGEST_UNMARKED, LIST, MARKS_U16, MARKS_U32, MARKS_U64, NULL, NUMBER, TEXT};
use crate::Value;

/// Room for any record whose length takes one byte.
pub type Buffer = [u8; 256];

/// The kind and the one-byte length.
const HEAD: usize = 2;

/// A record that is being written.
pub struct Packer<'a> {
    out: &'a mut Buffer,
    length: usize,
}

impl<'a> Packer<'a> {
    /// Starts a body of at most 250 bytes, which [`Packer::finish`] ends.
    #[inline(always)]
    pub fn new(out: &'a mut Buffer) -> Self {
        Self { out, length: HEAD }
    }

    /// Writes all of a record whose body is `fields` and then `tail` more bytes, but for those bytes.
    /// Gives the length written.
    #[inline(always)]
    pub fn head<const N: usize>(out: &'a mut Buffer, kind: u8, fields: [u64; N], tail: u64) -> usize {
        let size = |field| marker_and_width(field).map_or(1, |(_, width)| 1 + width as u64);
        let mut packer = Self { out, length: 0 };
        packer.byte(kind);
        packer.number(tail + fields.into_iter().map(size).sum::<u64>());
        for field in fields {
            packer.number(field);
        }
        packer.length
    }

    /// Appends a number that is known to be at most 250.
    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        // The index is always in range. Taking the remainder lets the compiler drop the bounds check.
        self.out[self.length % size_of::<Buffer>()] = byte;
        self.length += 1;
    }

    /// Appends bytes as they are.
    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.out[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// Appends a number.
    #[inline(always)]
    pub fn number(&mut self, number: u64) {
        let Some((marker, width)) = marker_and_width(number) else { return self.byte(number as u8) };
        self.byte(marker);
        self.out[self.length..][..8].copy_from_slice(&number.to_le_bytes());
        self.length += width;
    }

    /// Appends a [`Value`] that is a number, or absent.
    #[inline(always)]
    pub fn value(&mut self, number: Option<u64>) {
        let Some(number) = number else { return self.byte(ABSENT as u8) };
        self.byte(NUMBER as u8);
        self.number(number);
    }

    /// Ends the record, and gives its whole length.
    #[inline(always)]
    pub fn finish(self, kind: u8) -> usize {
        self.out[0] = kind;
        self.out[1] = (self.length - HEAD) as u8;
        self.length
    }
}

#[inline(always)]
pub(crate) fn push_number(out: &mut Vec<u8>, number: u64) {
    let Some((marker, width)) = marker_and_width(number) else { return out.push(number as u8) };
    out.push(marker);
    // A copy of a fixed size needs no call.
    out.extend_from_slice(&number.to_le_bytes());
    out.truncate(out.len() - (size_of::<u64>() - width));
}

pub(crate) fn push_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Absent => out.push(ABSENT as u8),
        Value::Null => out.push(NULL as u8),
        Value::Number(number) => {
            out.push(NUMBER as u8);
            push_number(out, *number);
        }
        Value::Text(text) => {
            out.push(TEXT as u8);
            push_number(out, text.len() as u64);
            out.extend_from_slice(text.as_bytes());
        }
        Value::List(numbers) => {
            out.push(LIST as u8);
            push_number(out, numbers.len() as u64);
            for &number in numbers {
                push_number(out, number);
            }
        }
    }
}

/// How a number is written, unless one byte holds it.
#[inline(always)]
fn marker_and_width(number: u64) -> Option<(u8, usize)> {
    match number {
        _ if number <= LARGEST_UNMARKED.into() => None,
        ..=0xFFFF => Some((MARKS_U16, 2)),
        0x1_0000..=0xFFFF_FFFF => Some((MARKS_U32, 4)),
        _ => Some((MARKS_U64, 8)),
    }
}
