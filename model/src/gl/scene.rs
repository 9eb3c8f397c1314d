//! A GL call beside its context.

use cugltrace_format::Call;
use cugltrace_format::geometry::ByteRegion;
use cugltrace_format::names::gl;
use cugltrace_format::op::{ObjectKind, ObjectRef, PixelFormat};
use cugltrace_format::pixels::{PixelStore, texel_bytes};

use super::context::GlContext;
use super::image;
use super::object::Objects;
use crate::ids::{ObjectId, ResourceId};
use crate::prediction::{Check, Prediction};

/// A GL call, and the state of its context before it.
#[derive(Clone, Copy)]
pub(crate) struct GlScene<'a> {
    pub call: &'a Call,
    pub context: &'a GlContext,
    pub objects: &'a Objects,
    pub claims: Claims,
}

/// The hold that another API has on the object that a call acts on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Claims {
    /// What keeps a texture from being given new storage.
    pub registered: Option<ResourceId>,
    /// What keeps a buffer from being mapped.
    pub mapped: Option<ResourceId>,
}

/// The memory side of a pixel transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The pixel buffer, or `None` for host memory. It may have been deleted through another context.
    pub buffer: Option<ObjectId>,
    /// The offset in that buffer, or the host address.
    pub start: u64,
    /// The bytes from there to the end of the last pixel, if the model can tell.
    pub span: Option<u64>,
    /// The call writes that memory.
    pub packs: bool,
    /// How the pixels lie in that memory.
    pub store: PixelStore,
}

/// The pixels of a transfer that are not compressed, and how they lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pixels {
    /// As [`Transfer::buffer`].
    pub buffer: Option<ObjectId>,
    /// Their bytes, from the start of that buffer. There is at least one.
    pub region: ByteRegion,
    /// Their format and type.
    pub format: PixelFormat,
    /// The bytes of each.
    pub texel_bytes: u64,
    /// The call writes them.
    pub packs: bool,
    /// The settings that gave `region`.
    pub store: PixelStore,
}

impl Pixels {
    /// Whether their rows are padded, although the program has asked for nothing of the kind.
    pub fn is_padded_by_default(&self) -> bool {
        self.store == PixelStore::default() && !self.region.is_contiguous()
    }
}

impl GlScene<'_> {
    /// The one buffer, texture or renderbuffer that the call acts on.
    pub fn subject(&self) -> Check<ObjectId> {
        self.resolve(self.call.subject().ok_or(Prediction::Unknown)?)
    }

    pub fn resolve(&self, object: ObjectRef) -> Check<ObjectId> {
        self.context.resolve(self.objects, self.call, object)
    }

    pub fn named(&self, kind: ObjectKind, name: u32) -> Option<ObjectId> {
        self.objects.named(self.context.group, kind, name)
    }

    pub fn transfer(&self) -> Option<Transfer> {
        let (pixels, bindings) = (self.call.pixels()?, &self.context.bindings);
        let (target, store) = if pixels.packs {
            (gl::PIXEL_PACK_BUFFER, bindings.pack)
        } else {
            (gl::PIXEL_UNPACK_BUFFER, bindings.unpack)
        };
        let span = pixels.compressed_size.or_else(|| {
            let PixelFormat { format, ty } = self.call.pixel_format()?;
            let ([width, height, depth], has_depth) = self.transferred_extent()?;
            store.span(format, ty, width, height, has_depth.then_some(depth))
        });
        Some(Transfer {
            buffer: bindings.buffer(target),
            start: pixels.start,
            span,
            packs: pixels.packs,
            store,
        })
    }

    pub fn pixels(&self) -> Option<Pixels> {
        let (Transfer { buffer, start, packs, store, .. }, format) =
            (self.transfer()?, self.call.pixel_format()?);
        let ([width, height, depth], has_depth) = self.transferred_extent()?;
        let region =
            store.region(format.format, format.ty, width, height, has_depth.then_some(depth))?.after(start);
        let texel_bytes = texel_bytes(format.format, format.ty)?;
        (!region.is_empty()).then_some(Pixels { buffer, region, format, texel_bytes, packs, store })
    }

    /// A call that gives no extent takes a whole level.
    pub fn transferred_extent(&self) -> Option<([u64; 3], bool)> {
        let region = self.call.image_region();
        if region.dimensions > 0 {
            return Some((region.extent, region.dimensions == 3));
        }
        let subject = self.call.subject()?;
        let image = match self.context.default_texture_target(subject) {
            Some(target) => self.context.bindings.default_textures.get(&target)?,
            None => self.objects[self.resolve(subject).ok()?].image()?,
        };
        let extent = image.extent(region.level as u32, subject.target)?;
        Some((extent, extent[2] > 1 || image::dimensions(image.target) == Some(3)))
    }
}
