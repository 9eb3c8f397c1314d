//! A buffer's mapping and its bytes. Those go through a second buffer, which works whatever its storage flags are.

use std::ops::Range;
use std::{ptr, slice};

use cugltrace_format::names::gl::{self, COPY_READ_BUFFER, COPY_WRITE_BUFFER};

use super::current::{Current, answer};
use super::functions::Functions;
use super::version::Feature;

/// How a buffer is found.
#[derive(Clone, Copy)]
pub enum Buffer {
    /// It is bound to this target.
    BoundTo(u32),
    /// It has this name.
    Named(u32),
}

/// The part of a buffer that GL has mapped.
pub struct Mapping {
    /// The buffer's name.
    pub buffer: u32,
    /// Where the start of `range` is.
    pub address: *mut u8,
    /// Offsets in the buffer.
    pub range: Range<u64>,
    /// The `GL_MAP_*_BIT` flags.
    pub access: u32,
}

impl Current<'_> {
    /// A buffer's mapping, if it has one that can be written.
    pub fn writable_mapping(self, buffer: Buffer) -> Option<Mapping> {
        let mapping = match buffer {
            Buffer::BoundTo(target) => self.mapping_at(target, self.bound_buffer(target)?),
            Buffer::Named(name) => {
                let target =
                    if self.has(Feature::COPY_BUFFERS) { COPY_READ_BUFFER } else { gl::ARRAY_BUFFER };
                // SAFETY: it takes no pointer.
                let exists = |name| unsafe { self.glIsBuffer(name) } != 0;
                // A bound buffer that another context has deleted could not be bound again.
                if !exists(name) || !self.bound_buffer(target).is_none_or(exists) {
                    return None;
                }
                let _bound = self.bind_buffer(target, name);
                self.mapping_at(target, name)
            }
        };
        mapping.filter(|mapping| mapping.access & gl::MAP_WRITE_BIT != 0)
    }

    fn mapping_at(self, target: u32, buffer: u32) -> Option<Mapping> {
        let get_pointer = match self.has(Feature::BUFFER_POINTER) {
            true => Functions::glGetBufferPointerv,
            false => Functions::glGetBufferPointervOES,
        };
        // SAFETY: it writes one pointer.
        let address =
            answer(|address| unsafe { get_pointer(&self, target, gl::BUFFER_MAP_POINTER, address) });
        if address.is_null() {
            return None;
        }
        // SAFETY: each query writes one number.
        let parameter = |name| unsafe {
            match self.has(Feature::INTEGER64_QUERIES) {
                true => answer(|value| self.glGetBufferParameteri64v(target, name, value)) as u64,
                false => answer(|value| self.glGetBufferParameteriv(target, name, value)) as u64,
            }
        };
        let [start, length, access] = match self.has(Feature::MAP_RANGE) {
            true => [gl::BUFFER_MAP_OFFSET, gl::BUFFER_MAP_LENGTH, gl::BUFFER_ACCESS_FLAGS].map(parameter),
            false => [0, parameter(gl::BUFFER_SIZE), gl::MAP_WRITE_BIT.into()],
        };
        let range = start..start.checked_add(length)?;
        Some(Mapping { buffer, address: address.cast(), range, access: access as u32 })
    }

    /// Ends a buffer's mapping.
    pub fn unmap_buffer(self, name: u32) {
        let _bound = self.bind_buffer(COPY_WRITE_BUFFER, name);
        // SAFETY: it takes no pointer.
        unsafe { self.glUnmapBuffer(COPY_WRITE_BUFFER) };
    }

    /// Gives `take` the `size` bytes at `offset` in a buffer, unless GL refuses. That clears GL's errors.
    pub fn read_buffer<T>(
        self,
        name: u32,
        offset: u64,
        size: usize,
        take: impl FnOnce(&[u8]) -> T,
    ) -> Option<T> {
        let (offset, length) = (isize::try_from(offset).ok()?, isize::try_from(size).ok()?);
        let (staging, _deleted) = self.temporary(Functions::glGenBuffers, Functions::glDeleteBuffers);
        let _bound = [self.bind_buffer(COPY_READ_BUFFER, name), self.bind_buffer(COPY_WRITE_BUFFER, staging)];
        // SAFETY: the only pointer is null.
        let mapped = unsafe {
            self.glBufferData(COPY_WRITE_BUFFER, length, ptr::null(), gl::STREAM_READ);
            self.glCopyBufferSubData(COPY_READ_BUFFER, COPY_WRITE_BUFFER, offset, 0, length);
            self.glMapBufferRange(COPY_WRITE_BUFFER, 0, length, gl::MAP_READ_BIT)
        };
        // SAFETY: the driver has mapped `size` bytes, until the staging buffer is deleted.
        (self.take_errors() == 0 && !mapped.is_null())
            .then(|| take(unsafe { slice::from_raw_parts(mapped.cast(), size) }))
    }

    /// Writes `bytes` at `offset` in a buffer. A refusal by GL shows only in its error.
    pub fn write_buffer(self, name: u32, offset: u64, bytes: &[u8]) -> Option<()> {
        let (offset, length) = (isize::try_from(offset).ok()?, bytes.len() as isize);
        let (staging, _deleted) = self.temporary(Functions::glGenBuffers, Functions::glDeleteBuffers);
        let _bound = [self.bind_buffer(COPY_READ_BUFFER, staging), self.bind_buffer(COPY_WRITE_BUFFER, name)];
        // SAFETY: the upload takes its size from the slice.
        unsafe {
            self.glBufferData(COPY_READ_BUFFER, length, bytes.as_ptr(), gl::STREAM_COPY);
            self.glCopyBufferSubData(COPY_READ_BUFFER, COPY_WRITE_BUFFER, 0, offset, length);
        }
        Some(())
    }
}
