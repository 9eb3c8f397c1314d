//! The errors of buffers (OpenGL 4.6, chapter 6).

use std::ops::Range;

use cugltrace_format::names::gl;
use cugltrace_format::names::gl::{INVALID_ENUM, INVALID_OPERATION, INVALID_VALUE};
use cugltrace_format::{Call, Effect};

use super::pixel_format;
use crate::arguments::Arguments;
use crate::gl::buffer::{Buffer, Mapping, READ_WRITE, access_bits};
use crate::gl::context::{GlContext, copied};
use crate::gl::formats::Format;
use crate::gl::object::Objects;
use crate::gl::scene::GlScene;
use crate::gl::uses::Role;
use crate::gl::{formats, uses};
use crate::ids::ObjectId;
use crate::prediction::{Check, Misuse, Prediction, Reason, require, require_known};

/// Storage of this size may or may not fit in the device.
const HUGE: i64 = 1 << 31;

/// A buffer that a call acts on.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    id: ObjectId,
    buffer: &'a Buffer,
}

impl<'a> Subject<'a> {
    pub(super) fn new(objects: &'a Objects, id: ObjectId) -> Check<Self> {
        Ok(Self {
            id,
            buffer: objects.get(id).and_then(|object| object.buffer()).ok_or(Prediction::Unknown)?,
        })
    }

    fn forbid(self, misuse: Misuse, is_misused: bool) -> Check {
        require(!is_misused, INVALID_OPERATION, Reason::Misused(self.id, misuse))
    }

    fn range(self, offset: i64, size: i64) -> Check<Range<u64>> {
        require(offset >= 0 && size >= 0, INVALID_VALUE, Reason::Invalid("the offset or size is negative"))?;
        let range = offset as u64..offset as u64 + size as u64;
        self.require_room(range.end, INVALID_VALUE).and(Ok(range))
    }

    /// The range that a call gives, or else the whole buffer.
    fn range_of(self, call: &Call) -> Check<Range<u64>> {
        match call.number("size").or_else(|| call.number("length")) {
            Some(size) => self.range(call.int("offset"), size as i64),
            None => Ok(0..self.buffer.size),
        }
    }

    pub(super) fn require_room(self, end: u64, error: u32) -> Check {
        require(end <= self.buffer.size, error, Reason::PastBuffer(self.id, end))
    }

    /// GL may not touch `range`, or with `None` any of the buffer, while that is mapped.
    pub(super) fn require_unmapped(self, range: Option<Range<u64>>) -> Check {
        let is_in_the_way = |mapping: &Mapping| {
            !mapping.is_persistent()
                && range
                    .is_none_or(|range| range.start < mapping.range.end && mapping.range.start < range.end)
        };
        self.forbid(Misuse::UsedWhileMapped, self.buffer.mapping.as_ref().is_some_and(is_in_the_way))
    }

    fn require_flags(self, needed: u32) -> Check {
        let flags = self.buffer.immutable_flags.unwrap_or(READ_WRITE | gl::DYNAMIC_STORAGE_BIT);
        self.forbid(Misuse::StorageLacks(needed & !flags), needed & !flags != 0)
    }

    fn mapping(self) -> Check<&'a Mapping> {
        let not_mapped = Prediction::Fails(INVALID_OPERATION, Reason::Misused(self.id, Misuse::NotMapped));
        self.buffer.mapping.as_ref().ok_or(not_mapped)
    }
}

pub(super) fn check(scene: &GlScene, context: &GlContext) -> Check {
    let (call, objects) = (scene.call, scene.objects);
    if call.function.effect == Effect::CopyBuffer {
        let [from, to] = copied(objects, context, call)?;
        return check_copy(call, Subject::new(objects, from)?, Subject::new(objects, to)?);
    }
    let id = match (call.function.effect, context.subject(objects, call)) {
        (Effect::InvalidateBuffer, _) if call.word("buffer") == 0 => {
            // NVIDIA takes it for an empty buffer.
            require_known(context.is_nvidia())?;
            return require(
                call.word("offset") | call.word("length") == 0,
                INVALID_VALUE,
                Reason::Invalid("no object has that name"),
            );
        }
        (Effect::ClearBuffer, Err(Prediction::Fails(INVALID_OPERATION, reason)))
            if call.arg("target").is_some() =>
        {
            return Err(Prediction::Fails(INVALID_VALUE, reason));
        }
        (_, id) => id?,
    };
    let subject = Subject::new(objects, id)?;
    match call.function.effect {
        Effect::BufferData | Effect::BufferStorage => check_storage(call, subject),
        Effect::WriteBuffer => {
            subject.require_unmapped(Some(subject.range_of(call)?))?;
            subject.require_flags(gl::DYNAMIC_STORAGE_BIT)
        }
        // The specification forbids it while any part is mapped.
        Effect::ReadBuffer => {
            subject.require_unmapped(Some(subject.range_of(call)?).filter(|_| context.is_nvidia()))
        }
        Effect::InvalidateBuffer => subject.require_unmapped(Some(subject.range_of(call)?)),
        Effect::ClearBuffer => check_clear(call, context, subject),
        Effect::MapBuffer => check_map(scene, subject),
        Effect::FlushBuffer => {
            let mapping = subject.mapping()?;
            subject.forbid(Misuse::FlushNotExplicit, mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT == 0)?;
            let fits = call.word("offset").saturating_add(call.word("length"))
                <= mapping.range.end - mapping.range.start;
            require(fits, INVALID_VALUE, Reason::Invalid("the range is not within the mapping"))
        }
        Effect::UnmapBuffer => subject.mapping().map(drop),
        _ => require_known(matches!(
            call.uint("pname"),
            gl::BUFFER_SIZE | gl::BUFFER_MAPPED | gl::BUFFER_USAGE
        )),
    }
}

fn check_storage(call: &Call, subject: Subject) -> Check {
    let size = call.int("size");
    subject.forbid(Misuse::Immutable, subject.buffer.immutable_flags.is_some())?;
    if call.function.effect == Effect::BufferData {
        require(size >= 0, INVALID_VALUE, Reason::Invalid("the size is negative"))?;
        let usage = call.uint("usage");
        let is_usage = (gl::STREAM_DRAW..=gl::DYNAMIC_COPY).contains(&usage) && usage % 4 != 3;
        require(is_usage, INVALID_ENUM, Reason::Invalid("that is not a usage"))?;
    } else {
        require(size > 0, INVALID_VALUE, Reason::Invalid("the size is not positive"))?;
        let has = |bits| call.uint("flags") & bits != 0;
        let flags_agree = (!has(gl::MAP_PERSISTENT_BIT) || has(READ_WRITE))
            && (!has(gl::MAP_COHERENT_BIT) || has(gl::MAP_PERSISTENT_BIT));
        require(
            flags_agree,
            INVALID_VALUE,
            Reason::Invalid("a persistent or coherent flag lacks the flag that it builds on"),
        )?;
        let core = READ_WRITE
            | gl::MAP_PERSISTENT_BIT
            | gl::MAP_COHERENT_BIT
            | gl::DYNAMIC_STORAGE_BIT
            | gl::CLIENT_STORAGE_BIT;
        require_known(!has(!core) && call.arg("data").is_some())?;
    }
    require_known(size < HUGE)
}

fn check_map(scene: &GlScene, subject: Subject) -> Check {
    let call = scene.call;
    let access = access_bits(call)
        .ok_or(Prediction::Fails(INVALID_ENUM, Reason::Invalid("that is not an access mode")))?;
    let has = |bits| access & bits != 0;
    subject.forbid(Misuse::MappedTwice, subject.buffer.mapping.is_some())?;
    if let Some(resource) = scene.claims.mapped {
        return Err(Prediction::Fails(INVALID_OPERATION, Reason::MappedByCuda(resource)));
    }
    let range = subject.range_of(call)?;
    require(access <= 0xff, INVALID_VALUE, Reason::Invalid("the access has unknown flags"))?;
    let is_tried = call.arg("length").is_none() && scene.objects[subject.id].specified.is_some();
    let error = if is_tried { gl::OUT_OF_MEMORY } else { INVALID_OPERATION };
    require(!range.is_empty(), error, Reason::Invalid("there are no bytes to map"))?;
    let discards = gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT | gl::MAP_UNSYNCHRONIZED_BIT;
    let flags_agree = has(READ_WRITE)
        && !(has(gl::MAP_READ_BIT) && has(discards))
        && (has(gl::MAP_WRITE_BIT) || !has(gl::MAP_FLUSH_EXPLICIT_BIT));
    require(flags_agree, INVALID_OPERATION, Reason::Invalid("the access flags do not go together"))?;
    subject.require_flags(access & (READ_WRITE | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT))
}

fn check_clear(call: &Call, context: &GlContext, subject: Subject) -> Check {
    let internal_format = call.uint("internalformat");
    require_known(formats::is_core_sized(internal_format))?;
    let range = subject.range_of(call)?;
    let texel = Format::of(internal_format).texel_bytes();
    require(
        range.start % texel == 0 && range.end % texel == 0,
        INVALID_VALUE,
        Reason::Invalid("the range is not whole texels"),
    )?;
    subject.require_unmapped(Some(range))?;
    require_known(pixel_format::check(call, context, internal_format).is_ok())
}

fn check_copy(call: &Call, from: Subject, to: Subject) -> Check {
    from.require_unmapped(None).and(to.require_unmapped(None))?;
    let read = from.range(call.int("readOffset"), call.int("size"))?;
    let written = to.range(call.int("writeOffset"), call.int("size"))?;
    let overlap = from.id == to.id && read.start < written.end && written.start < read.end;
    require(!overlap, INVALID_VALUE, Reason::Invalid("the ranges overlap"))
}

/// A draw may not take its vertices, indices or parameters from a buffer that GL has mapped.
pub(super) fn check_draw(scene: &GlScene) -> Check {
    for used in uses::of(scene) {
        if matches!(used.role, Role::Vertices | Role::Indices | Role::Indirect) {
            Subject::new(scene.objects, used.object)?.require_unmapped(None)?;
        }
    }
    Ok(())
}
