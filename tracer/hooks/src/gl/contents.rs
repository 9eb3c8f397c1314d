//! The data that GL calls upload, download, or take from a mapping.
//!
//! State is asked of the driver rather than followed, since it can change behind the tracer's back:
//! CUDA's map ends a mapping, and `glPopClientAttrib` restores bindings.

use std::ops::Range;

use cugltrace_format::names::gl;
use cugltrace_format::pixels::{PixelStore, texel_bytes};
use cugltrace_format::record::Owner;
use cugltrace_format::{Effect, Function, Type};

use super::context::{Gl, NEVER, answer, ask};
use crate::blobs;
use crate::call::Call;
use crate::thread::Thread;

const BUFFER_MAP_POINTER: u32 = 0x88BD;
const TEXTURE_TARGET: u32 = 0x1006;
/// `GL_TEXTURE_WIDTH`, `GL_TEXTURE_HEIGHT` and `GL_TEXTURE_DEPTH`.
const TEXTURE_EXTENT: [u32; 3] = [0x1000, 0x1001, 0x8071];
const EVERYTHING: Range<u64> = 0..u64::MAX;

/// The part of a buffer that GL has mapped.
struct Mapping {
    buffer: u32,
    address: u64,
    range: Range<u64>,
    access: u32,
}

/// How a call names a buffer.
#[derive(Clone, Copy)]
enum Buffer {
    BoundTo(u32),
    Named(u32),
}

/// Whether [`send_uploads`] or [`send_downloads`] can have anything to send for `function`.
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
pub fn send_consumed_mapping(call: &Call) {
    let span = |offset, length| {
        let start = call.word(offset)?;
        Some(start..start.checked_add(call.word(length)?)?)
    };
    let buffer = |target, name| match call.word(target) {
        Some(target) => Some(Buffer::BoundTo(target as u32)),
        None => Some(Buffer::Named(call.word(name)? as u32)),
    };
    let mapping = |target, name| writable_mapping(call.thread, buffer(target, name)?);
    let consumed = match call.effect() {
        // With explicit flushes, the rest of the range is undefined.
        Effect::UnmapBuffer => mapping("target", "buffer")
            .filter(|mapping| mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT == 0)
            .zip(Some(EVERYTHING)),
        Effect::FlushBuffer => mapping("target", "buffer").zip(span("offset", "length")).map(|(it, span)| {
            let start = it.range.start;
            (it, start.saturating_add(span.start)..start.saturating_add(span.end))
        }),
        Effect::CopyBuffer => mapping("readTarget", "readBuffer").zip(span("readOffset", "size")),
        Effect::ReadBuffer => mapping("target", "buffer").zip(span("offset", "size")),
        _ => None,
    };
    if let Some((mapping, span)) = consumed {
        send_mapped(call.thread, &mapping, span);
    }
}

pub fn send_uploads(call: &Call) {
    for (position, parameter) in call.arguments.function.parameters.iter().enumerate() {
        let length = match parameter.ty {
            Type::Bytes(size) => call.word(size),
            Type::Texel => format_of(call).and_then(|(format, kind)| texel_bytes(format, kind)),
            Type::Pixels => upload_length(call, call.arguments.words[position]),
            _ => None,
        };
        length.into_iter().for_each(|length| blobs::send_parameter(call, position, length));
    }
}

pub fn send_downloads(call: &Call) {
    for (position, parameter) in call.arguments.function.parameters.iter().enumerate() {
        let length = match parameter.ty {
            Type::OutBytes(size) => call.word(size),
            Type::OutPixels => ask(call.thread, |gl| match bound(gl, gl::PIXEL_PACK_BUFFER) {
                None => pixel_span(gl, call, PixelStore::PACK),
                Some(_) => None,
            }),
            _ => None,
        };
        length.into_iter().for_each(|length| blobs::send_parameter(call, position, length));
    }
}

/// Sends all that the program may have written through its mapping of a buffer that CUDA is about to map.
pub fn send_whole_mapping(thread: &Thread, buffer: u32) {
    super::take_error(thread);
    if let Some(mapping) = writable_mapping(thread, Buffer::Named(buffer)) {
        send_mapped(thread, &mapping, EVERYTHING);
    }
}

fn send_mapped(thread: &Thread, mapping: &Mapping, span: Range<u64>) {
    let (start, end) = (span.start.max(mapping.range.start), span.end.min(mapping.range.end));
    if start < end {
        let owner = Owner::Mapping { buffer: mapping.buffer, offset: start };
        blobs::send_memory(thread, owner, mapping.address + (start - mapping.range.start), end - start);
    }
}

/// The length of an upload from host memory. One from a mapped pixel buffer consumes that mapping.
fn upload_length(call: &Call, pixels: u64) -> Option<u64> {
    let (length, buffer) = ask(call.thread, |gl| {
        let length = call.word("imageSize").or_else(|| pixel_span(gl, call, PixelStore::UNPACK))?;
        Some((length, bound(gl, gl::PIXEL_UNPACK_BUFFER)))
    })?;
    if buffer.is_none() {
        return Some(length);
    }
    let mapping = writable_mapping(call.thread, Buffer::BoundTo(gl::PIXEL_UNPACK_BUFFER))?;
    send_mapped(call.thread, &mapping, pixels..pixels.saturating_add(length));
    None
}

fn format_of(call: &Call) -> Option<(u32, u32)> {
    Some((call.word("format")? as u32, call.word("type")? as u32))
}

fn pixel_span(gl: Gl, call: &Call, names: [u32; 6]) -> Option<u64> {
    let (format, kind) = format_of(call)?;
    let mut store = PixelStore::default();
    let is_known = |name: u32| match name {
        gl::PACK_ALIGNMENT | gl::UNPACK_ALIGNMENT => true,
        gl::PACK_IMAGE_HEIGHT | gl::PACK_SKIP_IMAGES => gl.is_at_least(12, NEVER),
        _ => gl.is_at_least(12, 30),
    };
    for (field, name) in store.fields_mut().into_iter().zip(names).filter(|(_, name)| is_known(*name)) {
        *field = gl.integer(name) as u64;
    }
    let (width, height, depth) = match call.word("width") {
        Some(width) => (width, call.word("height").unwrap_or(1), call.word("depth")),
        None => level_extent(gl, call)?,
    };
    store.span(format, kind, width, height, depth)
}

/// The size of the level that `glGetTexImage` or `glGetTextureImage` has read.
fn level_extent(gl: Gl, call: &Call) -> Option<(u64, u64, Option<u64>)> {
    let level = call.word("level")? as i32;
    let word = |name| call.word(name).map(|word| word as u32);
    // SAFETY: each query writes one number.
    let (target, [width, height, depth]) = unsafe {
        match (word("texture"), word("texunit")) {
            (Some(texture), _) if gl.is_at_least(45, NEVER) => (
                word("target").unwrap_or_else(|| {
                    answer(|it| gl.glGetTextureParameteriv(texture, TEXTURE_TARGET, it)) as u32
                }),
                TEXTURE_EXTENT
                    .map(|name| answer(|it| gl.glGetTextureLevelParameteriv(texture, level, name, it))),
            ),
            (None, None) => {
                let target = word("target")?;
                (
                    target,
                    TEXTURE_EXTENT
                        .map(|name| answer(|it| gl.glGetTexLevelParameteriv(target, level, name, it))),
                )
            }
            _ => return None,
        }
    };
    let depth = match target {
        gl::TEXTURE_CUBE_MAP => Some(6),
        gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY | gl::TEXTURE_CUBE_MAP_ARRAY => Some(depth as u64),
        _ => None,
    };
    Some((width as u64, height as u64, depth))
}

/// The buffer that is bound to `target`, if any is.
fn bound(gl: Gl, target: u32) -> Option<u32> {
    let binding = match target {
        gl::PIXEL_PACK_BUFFER | gl::PIXEL_UNPACK_BUFFER if !gl.is_at_least(21, 30) => return None,
        gl::ARRAY_BUFFER => 0x8894,
        gl::ELEMENT_ARRAY_BUFFER => 0x8895,
        gl::PIXEL_PACK_BUFFER => 0x88ED,
        gl::PIXEL_UNPACK_BUFFER => 0x88EF,
        gl::UNIFORM_BUFFER => 0x8A28,
        gl::TRANSFORM_FEEDBACK_BUFFER => 0x8C8F,
        gl::DRAW_INDIRECT_BUFFER => 0x8F43,
        gl::DISPATCH_INDIRECT_BUFFER => 0x90EF,
        gl::SHADER_STORAGE_BUFFER => 0x90D3,
        gl::ATOMIC_COUNTER_BUFFER => 0x92C1,
        gl::QUERY_BUFFER => 0x9193,
        gl::PARAMETER_BUFFER => 0x80EF,
        gl::COPY_READ_BUFFER | gl::COPY_WRITE_BUFFER | gl::TEXTURE_BUFFER => target,
        _ => return None,
    };
    Some(gl.integer(binding) as u32).filter(|&buffer| buffer != 0)
}

fn writable_mapping(thread: &Thread, buffer: Buffer) -> Option<Mapping> {
    let mapping = ask(thread, |gl| match buffer {
        Buffer::BoundTo(target) => mapping_at(gl, target, bound(gl, target)?),
        // SAFETY: none takes a pointer. The binding is put back, and nothing reads it meanwhile.
        Buffer::Named(name) => unsafe {
            let target = if gl.is_at_least(31, 30) { gl::COPY_READ_BUFFER } else { gl::ARRAY_BUFFER };
            let previous = (gl.glIsBuffer(name) != 0).then(|| bound(gl, target).unwrap_or(0))?;
            // A buffer that another context has deleted could not be bound again.
            if previous != 0 && gl.glIsBuffer(previous) == 0 {
                return None;
            }
            gl.glBindBuffer(target, name);
            let mapping = mapping_at(gl, target, name);
            gl.glBindBuffer(target, previous);
            mapping
        },
    });
    mapping.filter(|mapping| mapping.access & gl::MAP_WRITE_BIT != 0)
}

fn mapping_at(gl: Gl, target: u32, buffer: u32) -> Option<Mapping> {
    // SAFETY: each query writes one number.
    unsafe {
        let address = answer(|it| match gl.is_at_least(15, 30) {
            true => gl.glGetBufferPointerv(target, BUFFER_MAP_POINTER, it),
            false => gl.glGetBufferPointervOES(target, BUFFER_MAP_POINTER, it),
        }) as u64;
        let parameter = |name| match gl.is_at_least(32, 30) {
            true => answer(|it| gl.glGetBufferParameteri64v(target, name, it)) as u64,
            false => answer(|it| gl.glGetBufferParameteriv(target, name, it)) as u64,
        };
        let (start, length, access) = match gl.is_at_least(30, 30) {
            _ if address == 0 => return None,
            true => (
                parameter(gl::BUFFER_MAP_OFFSET),
                parameter(gl::BUFFER_MAP_LENGTH),
                parameter(gl::BUFFER_ACCESS_FLAGS) as u32,
            ),
            false => (0, parameter(gl::BUFFER_SIZE), gl::MAP_WRITE_BIT),
        };
        Some(Mapping { buffer, address, range: start..start.checked_add(length)?, access })
    }
}
