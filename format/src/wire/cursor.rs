//! Reads the parts of the encoding that every call uses, faster than serde does.

use super::{ABSENT, LARGEST_UNMARKED, LIST, MARKS_U16, MARKS_U32, MARKS_U64, Malformed, NULL, NUMBER, TEXT};
use crate::Value;
use crate::limits::MAX_RECORD_BYTES;

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// A record's kind and body.
    #[inline(always)]
    pub fn record(&mut self) -> Result<(u8, &'a [u8]), Malformed> {
        let (kind, body) = (self.byte()?, self.bytes()?);
        if body.len() > MAX_RECORD_BYTES { Err(Malformed) } else { Ok((kind, body)) }
    }

    /// One byte.
    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8, Malformed> {
        self.0.split_off_first().copied().ok_or(Malformed)
    }

    /// A number, which must fit in `T`.
    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T, Malformed> {
        let number = match self.byte()? {
            small @ ..=LARGEST_UNMARKED => small.into(),
            MARKS_U16 => u16::from_le_bytes(self.array()?).into(),
            MARKS_U32 => u32::from_le_bytes(self.array()?).into(),
            MARKS_U64 => u64::from_le_bytes(self.array()?),
            _ => return Err(Malformed),
        };
        T::try_from(number).map_err(|_| Malformed)
    }

    /// A length, and then that many bytes.
    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length: usize = self.number()?;
        self.0.split_off(..length).ok_or(Malformed)
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        Ok(*array)
    }

    /// An argument or an output.
    #[inline(always)]
    pub fn value(&mut self) -> Result<Value, Malformed> {
        match self.number::<u32>()? {
            ABSENT => Ok(Value::Absent),
            NULL => Ok(Value::Null),
            NUMBER => self.number().map(Value::Number),
            TEXT => self.text().map(Value::Text),
            LIST => self.list().map(Value::List),
            _ => Err(Malformed),
        }
    }

    /// Takes the next value if it is a number.
    #[inline(always)]
    pub fn number_value(&mut self) -> Option<u64> {
        let mut rest = Self(self.0.strip_prefix(&[NUMBER as u8])?);
        let number = rest.number().ok()?;
        *self = rest;
        Some(number)
    }

    /// Fails if any bytes are left.
    #[inline(always)]
    pub fn finish(self) -> Result<(), Malformed> {
        if self.0.is_empty() { Ok(()) } else { Err(Malformed) }
    }

    fn text(&mut self) -> Result<String, Malformed> {
        str::from_utf8(self.bytes()?).map(str::to_owned).map_err(|_| Malformed)
    }

    fn list(&mut self) -> Result<Vec<u64>, Malformed> {
        let count: usize = self.number()?;
        let mut numbers = Vec::with_capacity(count.min(self.0.len()));
        for _ in 0..count {
            numbers.push(self.number()?);
        }
        Ok(numbers)
    }
}
