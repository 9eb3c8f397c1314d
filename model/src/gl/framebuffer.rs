//! Framebuffers and what is attached to them.

use cugltrace_format::names::gl;
use cugltrace_format::op::{Attachment, FramebufferRef, TexturePart};
use rustc_hash::FxHashMap;

use super::image::{Image, face};
use super::object::set;
use super::view::{Part, span};
use crate::ids::ObjectId;

#[derive(Clone)]
pub(super) struct Attached {
    pub object: ObjectId,
    /// How much of it, if that is known.
    pub part: Option<Part>,
}

impl Attached {
    pub fn new(object: ObjectId, image: Option<&Image>, attachment: Attachment) -> Self {
        let Attachment::Texture { level, part, .. } = attachment else {
            return Self { object, part: Some(Part::ALL) };
        };
        let layer = match part {
            TexturePart::Other => return Self { object, part: None },
            TexturePart::Image2D(target) => face(Some(target)),
            TexturePart::Layer(layer) => image.and_then(Image::layer_axis).map(|_| layer as u32),
            TexturePart::Whole | TexturePart::Image1D(_) => None,
        };
        let layers = layer.map_or(Part::ALL.layers, |layer| span(layer, 1));
        Self { object, part: Some(Part { layers, ..Part::level(level) }) }
    }
}

#[derive(Clone, Default)]
pub(super) struct Framebuffers {
    /// By framebuffer, then by attachment.
    pub(super) attachments: FxHashMap<u32, FxHashMap<u32, Attached>>,
    pub(super) draw: u32,
    pub(super) read: u32,
}

impl Framebuffers {
    /// Each attachment point of a framebuffer that has an image.
    pub(super) fn attached_to(&self, name: u32) -> impl Iterator<Item = (u32, &Attached)> + Clone {
        self.attachments.get(&name).into_iter().flatten().map(|(&point, attached)| (point, attached))
    }

    pub(super) fn unbind(&mut self, id: ObjectId) {
        for framebuffer in [self.draw, self.read] {
            if let Some(attachments) = self.attachments.get_mut(&framebuffer) {
                attachments.retain(|_, attached| attached.object != id);
            }
        }
    }

    pub(super) fn delete(&mut self, name: u32) {
        self.attachments.remove(&name);
        for bound in [&mut self.draw, &mut self.read] {
            if *bound == name {
                *bound = 0;
            }
        }
    }

    pub(super) fn bind(&mut self, target: u32, name: u32) {
        if target != gl::READ_FRAMEBUFFER {
            self.draw = name;
        }
        if target != gl::DRAW_FRAMEBUFFER {
            self.read = name;
        }
    }

    pub(super) fn attach(&mut self, framebuffer: FramebufferRef, point: u32, image: Option<Attached>) {
        let attachments = self.attachments.entry(self.name(framebuffer)).or_default();
        match point {
            gl::DEPTH_STENCIL_ATTACHMENT => {
                set(attachments, gl::DEPTH_ATTACHMENT, image.clone());
                set(attachments, gl::STENCIL_ATTACHMENT, image);
            }
            _ => set(attachments, point, image),
        }
    }

    pub(super) fn name(&self, framebuffer: FramebufferRef) -> u32 {
        match framebuffer {
            FramebufferRef::Named(name) => name,
            FramebufferRef::Bound(gl::READ_FRAMEBUFFER) => self.read,
            FramebufferRef::Bound(_) => self.draw,
        }
    }
}
