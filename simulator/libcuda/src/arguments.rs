//! The C arguments of the untraced functions, as values that safe code can use.

use std::ffi::c_char;
use std::marker::PhantomData;

use cugltrace_capture::Memory;
use cugltrace_format::names::cuda::ERROR_INVALID_VALUE;
use cugltrace_format::table::Word;
use cugltrace_simulator::{Status, require};

/// A C type, and what a function's body gets in its place.
pub trait Argument<'call> {
    type Value;

    /// # Safety
    /// A pointer must be null, or valid for its type for as long as `memory` is.
    unsafe fn value(self, memory: Memory<'call>) -> Self::Value;
}

macro_rules! numbers {
    ($($ty:ty => $value:ty),*) => {$(
        impl Argument<'_> for $ty {
            type Value = $value;

            unsafe fn value(self, _: Memory) -> $value {
                self as $value
            }
        }
    )*};
}

// Handles, addresses and sizes become the 64-bit words that the model has.
numbers!(i32 => i32, u32 => u32, u64 => u64, usize => u64);

impl Argument<'_> for *const c_char {
    type Value = Option<String>;

    unsafe fn value(self, memory: Memory) -> Option<String> {
        memory.text(self as u64)
    }
}

impl<'call, T> Argument<'call> for *mut T {
    type Value = Out<'call, T>;

    unsafe fn value(self, _: Memory<'call>) -> Out<'call, T> {
        Out(self, PhantomData)
    }
}

/// Where a function writes an answer, which may be nowhere.
pub struct Out<'call, T>(*mut T, PhantomData<Memory<'call>>);

impl<T: Word> Out<'_, T> {
    pub fn set(&self, value: impl Word) -> Status {
        // SAFETY: there is room for one value.
        unsafe { self.set_all(&[T::from_word(value.to_word())]) }
    }

    /// For an answer that the program need not ask for.
    pub fn offer(&self, value: impl Word) -> Status {
        self.set(value).or(Ok(()))
    }

    /// What is there before the answer is written.
    pub fn get(&self) -> Status<T> {
        require(!self.0.is_null(), ERROR_INVALID_VALUE)?;
        // SAFETY: it points to one value.
        Ok(unsafe { self.0.read_unaligned() })
    }
}

impl<T: Copy> Out<'_, T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// # Safety
    /// The function's contract must have the program give room for that many values.
    pub unsafe fn set_all(&self, values: &[T]) -> Status {
        require(!self.0.is_null(), ERROR_INVALID_VALUE)?;
        // SAFETY: the caller vouches for the room.
        unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
        Ok(())
    }
}

impl Out<'_, u8> {
    /// Writes as much of `text` as fits, with a zero after it.
    ///
    /// # Safety
    /// There must be `room` bytes.
    pub unsafe fn set_text(&self, text: &str, room: i32) -> Status {
        let most = usize::try_from(room.saturating_sub(1)).or(Err(ERROR_INVALID_VALUE))?;
        // SAFETY: the caller vouches for the room.
        unsafe { self.set_all(&[&text.as_bytes()[..text.len().min(most)], &[0]].concat()) }
    }
}
