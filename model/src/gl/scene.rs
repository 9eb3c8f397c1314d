//! A GL call beside its context.

use cugltrace_format::names::gl;
use cugltrace_format::pixels::PixelStore;
use cugltrace_format::{Call, Type};

use super::context::GlContext;
use super::image;
use super::object::Objects;
use crate::arguments::Arguments;
use crate::ids::{ObjectId, ResourceId};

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

impl GlScene<'_> {
    /// The one buffer, texture or renderbuffer that the call acts on.
    pub fn object(&self) -> Option<ObjectId> {
        self.context.subject(self.objects, self.call).ok()
    }

    /// The pixel transfer that a GL call makes.
    pub fn transfer(&self) -> Option<Transfer> {
        let (call, context) = (self.call, self.context);
        let (parameter, start) = call.parameters().last()?;
        let (packs, target, store) = match parameter.ty {
            Type::Pixels => (false, gl::PIXEL_UNPACK_BUFFER, context.bindings.unpack),
            Type::OutPixels => (true, gl::PIXEL_PACK_BUFFER, context.bindings.pack),
            _ => return None,
        };
        let span = call.number("imageSize").or_else(|| {
            let ([width, height, depth], has_depth) = self.transferred_extent()?;
            store.span(call.uint("format"), call.uint("type"), width, height, has_depth.then_some(depth))
        });
        Some(Transfer {
            buffer: context.bound_buffer(target),
            start: start.number().unwrap_or(0),
            span,
            packs,
            store,
        })
    }

    /// The extent of a pixel transfer, and whether it has three dimensions.
    /// A call that gives none takes a whole level.
    pub fn transferred_extent(&self) -> Option<([u64; 3], bool)> {
        if self.call.arg("width").is_some() {
            return Some((image::extent(self.call), self.call.arg("depth").is_some()));
        }
        let context = self.context;
        let image = match context.default_texture_target(self.call) {
            Some(target) => context.bindings.default_textures.get(&target)?,
            None => self.objects[self.object()?].image()?,
        };
        let extent = image.extent_for(self.call)?;
        Some((extent, extent[2] > 1 || image::dimensions(image.target) == Some(3)))
    }
}
