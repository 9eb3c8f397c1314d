//! The data that GL calls upload, download, or take from a mapping.
//!
//! State is asked of the driver rather than followed, since it can change behind the tracer's back:
//! CUDA's map ends a mapping, and `glPopClientAttrib` restores bindings.

use std::ops::Range;

use cugltrace_driver::gl::{Buffer, Current, Direction, Mapping, Texture};
use cugltrace_format::names::gl;
use cugltrace_format::op::{BufferOp, BufferRange, ObjectRef, PixelFormat};
use cugltrace_format::pixels::texel_bytes;
use cugltrace_format::record::Owner;
use cugltrace_format::{Effect, Function, Type};

use super::state::ThreadState;
use crate::call::Call;

const EVERYTHING: Range<u64> = 0..u64::MAX;

/// Whether [`send_data`] can have anything to send for `function`.
pub const fn has_data(function: &Function) -> bool {
    let mut parameters = function.parameters;
    while let [first, rest @ ..] = parameters {
        if matches!(
            first.ty,
            Type::Bytes(_) | Type::Texel | Type::Pixels | Type::OutBytes(_) | Type::OutPixels
        ) {
            return true;
        }
        parameters = rest;
    }
    false
}

/// Sends the bytes that a call takes from one of the program's mappings.
#[inline]
pub fn send_consumed_mapping(state: &ThreadState, call: &Call) {
    if !matches!(
        call.effect(),
        Effect::UnmapBuffer | Effect::FlushBuffer | Effect::CopyBuffer | Effect::ReadBuffer
    ) {
        return;
    }
    let decoded = call.decode();
    let Some(op) = BufferOp::of(&decoded) else { return };
    let object = if let BufferOp::CopyBuffer { source, .. } = op { Some(source) } else { decoded.subject() };
    let buffer = match object {
        Some(ObjectRef { target: Some(target), .. }) => Buffer::BoundTo(target),
        Some(ObjectRef { name: Some(name), .. }) => Buffer::Named(name),
        _ => return,
    };
    if let Some(mapping) = writable_mapping(state, buffer)
        && let Some(span) = consumed_span(op, &mapping)
    {
        send_mapped(call, &mapping, span);
    }
}

/// The offsets in the buffer that an operation takes from its mapping.
fn consumed_span(op: BufferOp, mapping: &Mapping) -> Option<Range<u64>> {
    let span = |BufferRange { offset, size }, base: u64| {
        let end = (offset as u64).checked_add(size as u64)?;
        Some(base.saturating_add(offset as u64)..base.saturating_add(end))
    };
    match op {
        // With explicit flushes, the rest of the range is undefined.
        BufferOp::UnmapBuffer => (mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT == 0).then_some(EVERYTHING),
        BufferOp::FlushBuffer { range } => span(range, mapping.range.start),
        BufferOp::CopyBuffer { read: range, .. } | BufferOp::ReadBuffer { range } => span(range, 0),
        BufferOp::BufferData { .. }
        | BufferOp::BufferStorage { .. }
        | BufferOp::WriteBuffer { .. }
        | BufferOp::ClearBuffer { .. }
        | BufferOp::InvalidateBuffer { .. }
        | BufferOp::StoreQuery
        | BufferOp::MapBuffer { .. }
        | BufferOp::QueryBuffer { .. } => None,
    }
}

/// Sends the host memory that a call is about to unpack, or that it has packed.
pub fn send_data(state: &ThreadState, call: &Call, direction: Direction) {
    for (position, parameter) in call.arguments.function.parameters.iter().enumerate() {
        let length = match (parameter.ty, direction) {
            (Type::Bytes(_), Direction::Unpack) | (Type::OutBytes(_), Direction::Pack) => {
                call.arguments.length_of(position)
            }
            (Type::Texel, Direction::Unpack) => {
                call.decode().pixel_format().and_then(|texel| texel_bytes(texel.format, texel.ty))
            }
            (Type::Pixels, Direction::Unpack) => upload_length(state, call),
            (Type::OutPixels, Direction::Pack) => {
                state.ask(|gl| match gl.bound_buffer(gl::PIXEL_PACK_BUFFER) {
                    None => pixel_span(gl, &call.decode(), direction),
                    Some(_) => None,
                })
            }
            _ => None,
        };
        if let Some(length) = length {
            call.send_parameter(position, length);
        }
    }
}

/// Sends all that the program may have written through its mapping of a buffer that CUDA is about to map.
pub fn send_whole_mapping(state: &ThreadState, call: &Call, buffer: u32) {
    state.take_error();
    if let Some(mapping) = writable_mapping(state, Buffer::Named(buffer)) {
        send_mapped(call, &mapping, EVERYTHING);
    }
}

fn send_mapped(call: &Call, mapping: &Mapping, span: Range<u64>) {
    let (start, end) = (span.start.max(mapping.range.start), span.end.min(mapping.range.end));
    if start < end {
        let owner = Owner::Mapping { buffer: mapping.buffer, offset: start };
        call.send_memory(owner, mapping.address as u64 + (start - mapping.range.start), end - start);
    }
}

/// The length of an upload from host memory. One from a mapped pixel buffer consumes that mapping.
fn upload_length(state: &ThreadState, call: &Call) -> Option<u64> {
    let decoded = call.decode();
    let pixels = decoded.pixels()?;
    let (length, buffer) = state.ask(|gl| {
        let length = pixels.compressed_size.or_else(|| pixel_span(gl, &decoded, Direction::Unpack))?;
        Some((length, gl.bound_buffer(gl::PIXEL_UNPACK_BUFFER)))
    })?;
    if buffer.is_none() {
        return Some(length);
    }
    let mapping = writable_mapping(state, Buffer::BoundTo(gl::PIXEL_UNPACK_BUFFER))?;
    send_mapped(call, &mapping, pixels.start..pixels.start.saturating_add(length));
    None
}

fn pixel_span(gl: Current, call: &cugltrace_format::Call, direction: Direction) -> Option<u64> {
    let PixelFormat { format, ty } = call.pixel_format()?;
    let (store, region) = (gl.pixel_store(direction), call.image_region());
    let [width, height, depth] = region.extent;
    if region.dimensions > 0 {
        return store.span(format, ty, width, height, (region.dimensions == 3).then_some(depth));
    }
    let texture = match call.subject()? {
        ObjectRef { name: Some(name), target, .. } => Texture::Named(name, target),
        ObjectRef { unit: None, target, .. } => Texture::BoundTo(target?),
        ObjectRef { unit: Some(_), .. } => return None,
    };
    let (width, height, depth) = gl.level_extent(texture, region.level as i32)?;
    store.span(format, ty, width, height, depth)
}

fn writable_mapping(state: &ThreadState, buffer: Buffer) -> Option<Mapping> {
    state.ask(|gl| gl.writable_mapping(buffer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flush_counts_from_the_mapping_and_a_read_from_the_buffer() {
        let mapping = |access| Mapping { buffer: 1, address: std::ptr::null_mut(), range: 100..200, access };
        let (plain, explicit) = (mapping(gl::MAP_WRITE_BIT), mapping(gl::MAP_FLUSH_EXPLICIT_BIT));
        let range = BufferRange { offset: 10, size: 20 };
        assert_eq!(consumed_span(BufferOp::FlushBuffer { range }, &explicit), Some(110..130));
        assert_eq!(consumed_span(BufferOp::ReadBuffer { range }, &plain), Some(10..30));
        assert_eq!(
            consumed_span(BufferOp::ReadBuffer { range: BufferRange { size: -1, ..range } }, &plain),
            None
        );
        assert_eq!(consumed_span(BufferOp::UnmapBuffer, &plain), Some(EVERYTHING));
        assert_eq!(consumed_span(BufferOp::UnmapBuffer, &explicit), None);
    }
}
