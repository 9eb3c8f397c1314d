//! Framebuffers and what is attached to them.

use cugltrace_format::Call;
use cugltrace_format::names::gl;
use cugltrace_format::op::ObjectKind;
use rustc_hash::FxHashMap;

use super::object::set;
use crate::arguments::Arguments;
use crate::ids::ObjectId;

#[derive(Clone, Default)]
pub(super) struct Framebuffers {
    /// By framebuffer, then by attachment.
    pub(super) attachments: FxHashMap<u32, FxHashMap<u32, ObjectId>>,
    pub(super) draw: u32,
    pub(super) read: u32,
}

impl Framebuffers {
    pub(super) fn unbind(&mut self, id: ObjectId) {
        for framebuffer in [self.draw, self.read] {
            if let Some(attachments) = self.attachments.get_mut(&framebuffer) {
                attachments.retain(|_, attached| *attached != id);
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

    pub(super) fn bind(&mut self, call: &Call) {
        let (target, name) = (call.uint("target"), call.uint("framebuffer"));
        if target != gl::READ_FRAMEBUFFER {
            self.draw = name;
        }
        if target != gl::DRAW_FRAMEBUFFER {
            self.read = name;
        }
    }

    pub(super) fn attach(&mut self, call: &Call, image: Option<ObjectId>) {
        let attachments = self.attachments.entry(self.changed_by(call)).or_default();
        match call.uint("attachment") {
            gl::DEPTH_STENCIL_ATTACHMENT => {
                set(attachments, gl::DEPTH_ATTACHMENT, image);
                set(attachments, gl::STENCIL_ATTACHMENT, image);
            }
            attachment => set(attachments, attachment, image),
        }
    }

    pub(super) fn changed_by(&self, call: &Call) -> u32 {
        match call.number("framebuffer") {
            Some(name) => name as u32,
            None if call.uint("target") == gl::READ_FRAMEBUFFER => self.read,
            None => self.draw,
        }
    }
}

/// The kind and name of the image that a call attaches.
pub(super) fn attached(call: &Call) -> (ObjectKind, u32) {
    match call.number("renderbuffer") {
        Some(name) => (ObjectKind::Renderbuffer, name as u32),
        None => (ObjectKind::Texture, call.uint("texture")),
    }
}
