//! Reading what a call's arguments point to.

use std::marker::PhantomData;
use std::slice;

use cugltrace_format::Scalar;

const MAX_TEXT_BYTES: usize = 64 << 10;

/// Permission to read the program's memory during one call. Each entry point makes one, and hands it down.
#[derive(Clone, Copy)]
pub struct Memory<'call> {
    is_readable: fn(usize, usize) -> bool,
    call: PhantomData<&'call ()>,
}

impl<'call> Memory<'call> {
    /// Memory in which a bad pointer reads as nothing. `_call` is a local of the entry point, so that no
    /// borrow outlives the call.
    ///
    /// # Safety
    /// Where `is_readable(address, length)` holds, those bytes must stay readable and unchanged while borrowed.
    #[inline(always)]
    pub unsafe fn checked<T: ?Sized>(_call: &'call T, is_readable: fn(usize, usize) -> bool) -> Self {
        Self { is_readable, call: PhantomData }
    }

    /// Memory as a driver reads it: a bad pointer crashes.
    ///
    /// # Safety
    /// It may be asked only for bytes that the function's contract has the caller provide.
    pub const unsafe fn trusted<T: ?Sized>(_call: &'call T) -> Self {
        Self { is_readable: |_, _| true, call: PhantomData }
    }

    /// The bytes at `address`, if they can be read.
    #[inline]
    pub fn bytes(self, address: u64, length: u64) -> Option<&'call [u8]> {
        if length == 0 {
            return Some(&[]);
        }
        // No system gives a program the upper half of 64 bits.
        usize::try_from(i64::try_from(address.checked_add(length)?).ok()?).ok()?;
        let (address, length) = (address as usize, isize::try_from(length).ok()? as usize);
        let is_readable = address != 0 && (self.is_readable)(address, length);
        // SAFETY: the constructor's caller vouches for these bytes.
        is_readable.then(|| unsafe { slice::from_raw_parts(address as *const u8, length) })
    }

    /// The number at `address`.
    pub fn number(self, address: u64, scalar: Scalar) -> Option<u64> {
        self.bytes(address, scalar.size() as u64).map(|bytes| scalar.read(bytes))
    }

    /// The pointer at `address`.
    #[inline]
    pub fn word(self, address: u64) -> Option<u64> {
        Some(usize::from_ne_bytes(*self.bytes(address, size_of::<usize>() as u64)?.first_chunk()?) as u64)
    }

    /// The text at `address`, up to its zero byte.
    pub fn text(self, address: u64) -> Option<String> {
        let byte = |offset| self.number(address.wrapping_add(offset), Scalar::Byte);
        let length = (0..MAX_TEXT_BYTES as u64).find(|&offset| byte(offset).is_none_or(|byte| byte == 0));
        byte(0)?;
        self.counted_text(address, length.unwrap_or(MAX_TEXT_BYTES as u64))
    }

    /// The text of `length` bytes at `address`.
    pub fn counted_text(self, address: u64, length: u64) -> Option<String> {
        let bytes = self.bytes(address, length.min(MAX_TEXT_BYTES as u64))?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    /// The `count` numbers at `address`.
    pub fn list(self, address: u64, scalar: Scalar, count: u64) -> Option<Vec<u64>> {
        let bytes = self.bytes(address, count.checked_mul(scalar.size() as u64)?)?;
        Some(bytes.chunks_exact(scalar.size()).map(|bytes| scalar.read(bytes)).collect())
    }
}
