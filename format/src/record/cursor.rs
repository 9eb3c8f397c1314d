//! Reads the parts of the encoding that every call uses, faster than serde does.

use super::Malformed;
use crate::Value;
use crate::limits::MAX_RECORD_BYTES;

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    /// A record's kind and body.
    #[inline]
    pub(crate) fn record(&mut self) -> Result<(u8, &'a [u8]), Malformed> {
        let (kind, body) = (self.byte()?, self.bytes()?);
        if body.len() > MAX_RECORD_BYTES { Err(Malformed) } else { Ok((kind, body)) }
    }

    #[inline]
    pub(crate) fn byte(&mut self) -> Result<u8, Malformed> {
        self.0.split_off_first().copied().ok_or(Malformed)
    }

    #[inline]
    pub(crate) fn number<T: TryFrom<u64>>(&mut self) -> Result<T, Malformed> {
        let number = match self.byte()? {
            small @ ..=250 => small.into(),
            251 => u16::from_le_bytes(self.array()?).into(),
            252 => u32::from_le_bytes(self.array()?).into(),
            253 => u64::from_le_bytes(self.array()?),
            _ => return Err(Malformed),
        };
        T::try_from(number).map_err(|_| Malformed)
    }

    #[inline]
    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length: usize = self.number()?;
        self.0.split_off(..length).ok_or(Malformed)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        Ok(*array)
    }
}

#[cfg_attr(not(feature = "files"), allow(dead_code))]
impl Cursor<'_> {
    #[inline(always)]
    pub(crate) fn value(&mut self) -> Result<Value, Malformed> {
        match self.number::<u32>()? {
            0 => Ok(Value::Absent),
            1 => Ok(Value::Null),
            2 => self.number().map(Value::Number),
            3 => self.text().map(Value::Text),
            4 => self.list().map(Value::List),
            _ => Err(Malformed),
        }
    }

    /// Fails if any bytes are left.
    #[inline]
    pub(crate) fn finish(self) -> Result<(), Malformed> {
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
