//! What a context has bound.

use cugltrace_format::names::gl;
use cugltrace_format::pixels::PixelStore;
use cugltrace_format::{Call, Scalar};
use rustc_hash::FxHashMap;

use super::framebuffer::Framebuffers;
use super::image::Image;
use super::vertex_array::VertexArrays;
use crate::ids::ObjectId;

pub(super) const BUFFER_TARGETS: [u32; 15] = [
    gl::ARRAY_BUFFER,
    gl::ELEMENT_ARRAY_BUFFER,
    gl::PIXEL_PACK_BUFFER,
    gl::PIXEL_UNPACK_BUFFER,
    gl::UNIFORM_BUFFER,
    gl::SHADER_STORAGE_BUFFER,
    gl::COPY_READ_BUFFER,
    gl::COPY_WRITE_BUFFER,
    gl::TEXTURE_BUFFER,
    gl::TRANSFORM_FEEDBACK_BUFFER,
    gl::DRAW_INDIRECT_BUFFER,
    gl::DISPATCH_INDIRECT_BUFFER,
    gl::PARAMETER_BUFFER,
    gl::QUERY_BUFFER,
    gl::ATOMIC_COUNTER_BUFFER,
];

/// Whether transform feedback is under way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Feedback {
    #[default]
    Off,
    Paused,
    Active,
}

/// An id here may be of an object that has since been deleted through another context.
#[derive(Clone, Default)]
pub(super) struct Bindings {
    /// By position in [`BUFFER_TARGETS`]. The element array's is in the vertex array instead.
    buffers: [Option<ObjectId>; BUFFER_TARGETS.len()],
    /// What shaders can reach, keyed as [`facts::PROGRAM_BINDINGS`] is: by target and unit or index.
    pub(super) slots: FxHashMap<(u32, u32), ObjectId>,
    pub(super) texture_unit: u32,
    pub(super) renderbuffer: Option<ObjectId>,
    /// By target, the textures of name 0 that have been changed.
    pub(super) default_textures: FxHashMap<u32, Image>,
    /// The names of framebuffers and vertex arrays, and whether each is an object yet.
    pub(super) containers: FxHashMap<(Scalar, u32), bool>,
    pub(super) framebuffers: Framebuffers,
    pub(super) vertex_arrays: VertexArrays,
    /// By transform-feedback object and index.
    pub(super) feedback_buffers: FxHashMap<(u32, u32), ObjectId>,
    pub(super) feedback: u32,
    pub(super) feedback_state: Feedback,
    pub(super) pack: PixelStore,
    pub(super) unpack: PixelStore,
}

impl Bindings {
    pub(super) fn size(&self) -> usize {
        let attachments = self.framebuffers.attachments.values().map(|it| it.len().max(1)).sum::<usize>();
        self.slots.len()
            + self.containers.len()
            + self.feedback_buffers.len()
            + attachments
            + self.vertex_arrays.size()
    }

    pub(super) fn buffer(&self, target: u32) -> Option<ObjectId> {
        match target {
            gl::ELEMENT_ARRAY_BUFFER => self.vertex_arrays.elements(),
            _ => self.buffers[BUFFER_TARGETS.iter().position(|&known| known == target)?],
        }
    }

    pub(super) fn bind_buffer(&mut self, target: u32, buffer: Option<ObjectId>) {
        if target == gl::ELEMENT_ARRAY_BUFFER {
            self.vertex_arrays.bind_elements(buffer);
        } else if let Some(position) = BUFFER_TARGETS.iter().position(|&known| known == target) {
            self.buffers[position] = buffer;
        }
    }

    /// Deleting an object unbinds it from the context and from the containers that are bound.
    pub(super) fn unbind(&mut self, id: ObjectId) {
        for binding in self.buffers.iter_mut().chain([&mut self.renderbuffer]) {
            binding.take_if(|bound| *bound == id);
        }
        self.slots.retain(|_, bound| *bound != id);
        self.feedback_buffers.retain(|_, bound| *bound != id);
        self.framebuffers.unbind(id);
        self.vertex_arrays.unbind(id);
    }

    pub(super) fn delete_container(&mut self, scalar: Scalar, name: u32) {
        self.containers.remove(&(scalar, name));
        if scalar == Scalar::VertexArray {
            self.vertex_arrays.delete(name)
        } else {
            self.framebuffers.delete(name)
        }
    }

    /// The texture unit that a call acts on.
    pub(super) fn unit(&self, call: &Call) -> u32 {
        call.number("texunit").map_or(self.texture_unit, |unit| (unit as u32).wrapping_sub(gl::TEXTURE0))
    }
}
