//! The errors of buffers (OpenGL 4.6, chapter 6).

use std::ops::Range;

use cugltrace_format::names::gl::{self, INVALID_ENUM, INVALID_OPERATION, INVALID_VALUE};
use cugltrace_format::op::{BufferOp, BufferRange, BufferSource};

use super::pixel_format;
use crate::gl::buffer::{Buffer, Mapping};
use crate::gl::formats::Format;
use crate::gl::object::Objects;
use crate::gl::scene::GlScene;
use crate::gl::uses::Role;
use crate::gl::{formats, uses};
use crate::ids::ObjectId;
use crate::prediction::{Check, Misuse, Prediction, Reason, UNKNOWN, require, require_known, require_valid};

const READ_WRITE: u32 = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT;
/// The flags that a map can have only if the storage has them.
const STORAGE_ACCESS: u32 = READ_WRITE | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
/// Every `GL_MAP_*` flag.
const MAP_FLAGS: u32 = 0xff;
/// Storage of this size may or may not fit in the device.
const HUGE: i64 = 1 << 31;

/// A buffer that a call acts on.
#[derive(Clone, Copy)]
pub(super) struct CheckedBuffer<'a> {
    id: ObjectId,
    buffer: &'a Buffer,
}

impl<'a> CheckedBuffer<'a> {
    pub(super) fn new(objects: &'a Objects, id: ObjectId) -> Check<Self> {
        Ok(Self {
            id,
            buffer: objects.get(id).and_then(|object| object.buffer()).ok_or(Prediction::Unknown)?,
        })
    }

    fn forbid(self, misuse: Misuse, is_misused: bool) -> Check {
        require(!is_misused, INVALID_OPERATION, Reason::Misused(self.id, misuse))
    }

    /// The range that a call gives, or else the whole buffer.
    fn range(self, given: impl Into<Option<BufferRange>>) -> Check<Range<u64>> {
        let Some(BufferRange { offset, size }) = given.into() else { return Ok(0..self.buffer.size) };
        require_valid(offset >= 0 && size >= 0, INVALID_VALUE, "the offset or size is negative")?;
        let range = offset as u64..offset as u64 + size as u64;
        self.require_room(range.end, INVALID_VALUE).and(Ok(range))
    }

    /// The range must lie within the buffer, and must not be mapped.
    fn require_usable(self, given: impl Into<Option<BufferRange>>) -> Check {
        self.require_unmapped(Some(self.range(given)?))
    }

    fn require_mutable(self) -> Check {
        self.forbid(Misuse::Immutable, self.buffer.immutable_flags.is_some())
    }

    pub(super) fn require_room(self, end: u64, error: u32) -> Check {
        require(end <= self.buffer.size, error, Reason::PastBuffer(self.id, end))
    }

    /// GL may not touch `range`, or with `None` any of the buffer, while that is mapped.
    pub(super) fn require_unmapped(self, range: Option<Range<u64>>) -> Check {
        let is_in_the_way = |mapping: &Mapping| {
            !mapping.is_persistent() && range.is_none_or(|range| overlap(&range, &mapping.range))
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

pub(super) fn check(scene: &GlScene, op: BufferOp) -> Check {
    let (is_nvidia, object) = (scene.context.is_nvidia(), scene.call.subject());
    let subject = || CheckedBuffer::new(scene.objects, scene.subject()?);
    match op {
        BufferOp::BufferData { size, usage, .. } => {
            subject()?.require_mutable()?;
            require_valid(size >= 0, INVALID_VALUE, "the size is negative")?;
            // Stream, static and dynamic have three usages each, and then a gap.
            let is_usage = (gl::STREAM_DRAW..=gl::DYNAMIC_COPY).contains(&usage) && usage % 4 != 3;
            require_valid(is_usage, INVALID_ENUM, "that is not a usage")?;
            require_known(size < HUGE)
        }
        BufferOp::BufferStorage { size, flags, source } => {
            subject()?.require_mutable()?;
            require_valid(size > 0, INVALID_VALUE, "the size is not positive")?;
            let has = |bits| flags & bits != 0;
            let agree = (!has(gl::MAP_PERSISTENT_BIT) || has(READ_WRITE))
                && (!has(gl::MAP_COHERENT_BIT) || has(gl::MAP_PERSISTENT_BIT));
            require_valid(
                agree,
                INVALID_VALUE,
                "a persistent or coherent flag lacks the flag that it builds on",
            )?;
            let core = STORAGE_ACCESS | gl::DYNAMIC_STORAGE_BIT | gl::CLIENT_STORAGE_BIT;
            require_known(!has(!core) && source != BufferSource::External && size < HUGE)
        }
        BufferOp::WriteBuffer { range } => {
            let subject = subject()?;
            subject.require_usable(range).and(subject.require_flags(gl::DYNAMIC_STORAGE_BIT))
        }
        BufferOp::ReadBuffer { range } => {
            let subject = subject()?;
            // The specification forbids it while any part is mapped.
            subject.require_unmapped(is_nvidia.then_some(subject.range(range)?))
        }
        // NVIDIA takes name 0 for an empty buffer.
        BufferOp::InvalidateBuffer { range } if object.is_some_and(|object| object.name == Some(0)) => {
            let is_empty = range.is_none_or(|range| range.offset == 0 && range.size == 0);
            require_known(is_nvidia).and(require_valid(is_empty, INVALID_VALUE, "no object has that name"))
        }
        BufferOp::InvalidateBuffer { range } => subject()?.require_usable(range),
        BufferOp::ClearBuffer { range, internal_format } => match subject() {
            Err(Prediction::Fails(INVALID_OPERATION, reason))
                if object.is_some_and(|object| object.target.is_some()) =>
            {
                Err(Prediction::Fails(INVALID_VALUE, reason))
            }
            subject => check_clear(scene, subject?, range, internal_format),
        },
        BufferOp::CopyBuffer { source, destination, read, written } => {
            let from = CheckedBuffer::new(scene.objects, scene.resolve(source)?)?;
            let to = CheckedBuffer::new(scene.objects, scene.resolve(destination)?)?;
            from.require_unmapped(None).and(to.require_unmapped(None))?;
            let (read, written) = (from.range(read)?, to.range(written)?);
            require_valid(from.id != to.id || !overlap(&read, &written), INVALID_VALUE, "the ranges overlap")
        }
        BufferOp::MapBuffer { range, access } => check_map(scene, subject()?, range, access),
        BufferOp::FlushBuffer { range } => {
            let subject = subject()?;
            let mapping = subject.mapping()?;
            subject.forbid(Misuse::FlushNotExplicit, mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT == 0)?;
            let fits = (range.offset as u64).saturating_add(range.size as u64)
                <= mapping.range.end - mapping.range.start;
            require_valid(fits, INVALID_VALUE, "the range is not within the mapping")
        }
        BufferOp::UnmapBuffer => subject()?.mapping().map(drop),
        BufferOp::QueryBuffer { name } => subject()
            .and(require_known(matches!(name, gl::BUFFER_SIZE | gl::BUFFER_MAPPED | gl::BUFFER_USAGE))),
        BufferOp::StoreQuery => UNKNOWN,
    }
}

fn overlap(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start < second.end && second.start < first.end
}

fn check_map(
    scene: &GlScene,
    subject: CheckedBuffer,
    given: Option<BufferRange>,
    access: Option<u32>,
) -> Check {
    let access =
        access.ok_or(Prediction::Fails(INVALID_ENUM, Reason::Invalid("that is not an access mode")))?;
    let has = |bits| access & bits != 0;
    subject.forbid(Misuse::MappedTwice, subject.buffer.mapping.is_some())?;
    if let Some(resource) = scene.claims.mapped {
        return Err(Prediction::Fails(INVALID_OPERATION, Reason::MappedByCuda(resource)));
    }
    let range = subject.range(given)?;
    require_valid(access & !MAP_FLAGS == 0, INVALID_VALUE, "the access has unknown flags")?;
    let is_tried = given.is_none() && scene.objects[subject.id].specified.is_some();
    let error = if is_tried { gl::OUT_OF_MEMORY } else { INVALID_OPERATION };
    require_valid(!range.is_empty(), error, "there are no bytes to map")?;
    let discards = gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT | gl::MAP_UNSYNCHRONIZED_BIT;
    let flags_agree = has(READ_WRITE)
        && !(has(gl::MAP_READ_BIT) && has(discards))
        && (has(gl::MAP_WRITE_BIT) || !has(gl::MAP_FLUSH_EXPLICIT_BIT));
    require_valid(flags_agree, INVALID_OPERATION, "the access flags do not go together")?;
    subject.require_flags(access & STORAGE_ACCESS)
}

fn check_clear(
    scene: &GlScene,
    subject: CheckedBuffer,
    given: Option<BufferRange>,
    internal_format: u32,
) -> Check {
    require_known(formats::is_core_sized(internal_format))?;
    let range = subject.range(given)?;
    let texel = Format::of(internal_format).texel_bytes();
    let is_aligned = range.start % texel == 0 && range.end % texel == 0;
    require_valid(is_aligned, INVALID_VALUE, "the range is not whole texels")?;
    subject.require_unmapped(Some(range))?;
    require_known(!scene.context.is_es() && pixel_format::check(scene, internal_format).is_ok())
}

/// A draw may not take its vertices, indices or parameters from a buffer that GL has mapped.
pub(super) fn check_draw(scene: &GlScene) -> Check {
    for used in uses::of(scene) {
        if matches!(used.role, Role::Vertices(_) | Role::Indices | Role::Indirect) {
            CheckedBuffer::new(scene.objects, used.object)?.require_unmapped(None)?;
        }
    }
    Ok(())
}
