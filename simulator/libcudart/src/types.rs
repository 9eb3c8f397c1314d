//! The runtime's C types. Where CUDA 13 has only added reserved fields to a structure, this is CUDA 12's.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

use crate::status::{ERROR_INVALID_VALUE, Status, require};

/// An address on the host or the device, which only the driver follows.
pub type Address = usize;
/// A stream, array, resource or the like. The runtime's handles are the driver's.
pub type Handle = usize;

/// Where a function writes an answer, which may be nowhere.
#[repr(transparent)]
pub struct Out<'call, T>(*mut T, PhantomData<&'call mut T>);

impl<'call, T> Out<'call, T> {
    pub fn to(place: &'call mut T) -> Self {
        Self(place, PhantomData)
    }

    pub fn require(&self) -> Status {
        require(!self.0.is_null(), ERROR_INVALID_VALUE)
    }

    pub fn set(&self, value: T) -> Status {
        self.require()?;
        // SAFETY: it comes from `to` or from the program, and either gives room for one value.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// For an answer that the program need not ask for.
    pub fn offer(&self, value: T) -> Status {
        self.set(value).or(Ok(()))
    }
}

/// What a query writes.
pub fn ask<T: Default>(query: impl FnOnce(Out<T>) -> Status) -> Status<T> {
    let mut answer = T::default();
    query(Out::to(&mut answer))?;
    Ok(answer)
}

/// A structure that the program has to give.
pub fn given<T>(argument: Option<&T>) -> Status<&T> {
    argument.ok_or(ERROR_INVALID_VALUE)
}

/// A C string of the program's, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'call>(*const c_char, PhantomData<&'call CStr>);

impl<'call> Text<'call> {
    pub fn of(text: &'call CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }

    pub fn get(self) -> Option<&'call CStr> {
        // SAFETY: it comes from `of` or from the program, and either gives a C string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

/// `dim3`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

/// `cudaExtent`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Extent(pub [usize; 3]);

/// `cudaPitchedPtr`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PitchedPointer {
    pub address: Address,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

/// `cudaMemLocation`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location([u32; 2]);
