//! What a context has bound.

use std::ops::Deref;

use cugltrace_format::names::gl;
use cugltrace_format::op::{BindingOp, ObjectKind, ObjectRef, TextureBinding};
use cugltrace_format::pixels::PixelStore;
use cugltrace_format::{Scalar, facts};
use rustc_hash::FxHashMap;

use super::framebuffer::Framebuffers;
use super::image::{self, Image};
use super::object::{Objects, set};
use super::saved_state::Stacks;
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
    /// The access of each image unit that was given one.
    pub(super) image_access: FxHashMap<u32, u32>,
    /// By target and index, the offset and size of each binding of only a range of a buffer.
    pub(super) ranges: FxHashMap<(u32, u32), [u64; 2]>,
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
    /// A query's result may cancel draws.
    pub(super) is_conditional: bool,
    pub(super) list_base: u32,
    pub(super) stacks: Stacks,
}

impl Bindings {
    pub(super) fn size(&self) -> usize {
        let attachments =
            self.framebuffers.attachments.values().map(|points| points.len().max(1)).sum::<usize>();
        self.slots.len()
            + self.containers.len()
            + self.feedback_buffers.len()
            + attachments
            + self.image_access.len()
            + self.ranges.len()
            + self.stacks.server.len() * (1 + self.slots.len())
            + self.stacks.client.len()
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

    /// The number of the texture unit that a call gives, or else of the active one.
    pub(super) fn unit(&self, given: Option<u32>) -> u32 {
        given.map_or(self.texture_unit, |unit| unit.wrapping_sub(gl::TEXTURE0))
    }

    pub(super) fn texture(&self, target: u32, unit: Option<u32>) -> Option<ObjectId> {
        self.slots.get(&(image::binding_target(target), self.unit(unit))).copied()
    }

    /// `find` gives the object that a name stands for, and may make it.
    pub(super) fn apply<O: Deref<Target = Objects>>(
        &mut self,
        op: BindingOp,
        mut objects: O,
        group: u32,
        find: impl Fn(&mut O, ObjectRef) -> Option<ObjectId>,
    ) {
        let mut object = |kind, name, target| find(&mut objects, ObjectRef::named(kind, name, target));
        match op {
            BindingOp::BindBuffer { target, buffer } => {
                self.bind_buffer(target, object(ObjectKind::Buffer, buffer, None))
            }
            BindingOp::BindIndexedBuffers { target, feedback, points, offsets, sizes } => {
                let mut ranges = offsets.iter().zip(sizes).map(|(&offset, &size)| [offset, size]);
                for (index, name) in points.iter() {
                    set(
                        &mut self.ranges,
                        (target.unwrap_or(gl::TRANSFORM_FEEDBACK_BUFFER), index),
                        ranges.next(),
                    );
                    let buffer = object(ObjectKind::Buffer, name, None);
                    match target {
                        Some(gl::TRANSFORM_FEEDBACK_BUFFER) | None => set(
                            &mut self.feedback_buffers,
                            (feedback.unwrap_or(self.feedback), index),
                            buffer,
                        ),
                        Some(target) => set(&mut self.slots, (target, index), buffer),
                    }
                    // The calls that take a list leave the target's general binding alone.
                    if let (Some(target), None) = (target, points.count) {
                        self.bind_buffer(target, buffer);
                    }
                }
            }
            BindingOp::ActiveTexture { unit } => self.texture_unit = self.unit(Some(unit)),
            BindingOp::BindTextures { binding: TextureBinding::Target { target, unit, texture } } => {
                let key = (target, self.unit(unit));
                set(&mut self.slots, key, object(ObjectKind::Texture, texture, Some(target)));
            }
            BindingOp::BindTextures { binding: TextureBinding::Units(points) } => {
                for (unit, name) in points.iter() {
                    if let Some(id) = objects.named(group, ObjectKind::Texture, name)
                        && let Some(image) = objects[id].image()
                    {
                        self.slots.insert((image.target, unit), id);
                    } else {
                        self.slots.retain(|&(target, at), _| at != unit || !image::is_target(target));
                    }
                }
            }
            BindingOp::BindImages { points, unit: settings } => {
                for (unit, name) in points.iter() {
                    set(&mut self.image_access, unit, settings.map(|settings| settings.access));
                    set(&mut self.slots, (facts::IMAGE_UNIT, unit), object(ObjectKind::Texture, name, None));
                }
            }
            BindingOp::PixelStore { name, value } => {
                for (names, store) in
                    [(PixelStore::PACK, &mut self.pack), (PixelStore::UNPACK, &mut self.unpack)]
                {
                    if let Some(position) = names.iter().position(|&known| known == name) {
                        *store.fields_mut()[position] = value.unwrap_or(0) as u64;
                    }
                }
            }
            BindingOp::BindRenderbuffer { renderbuffer, .. } => {
                self.renderbuffer = object(ObjectKind::Renderbuffer, renderbuffer, None)
            }
            BindingOp::BindFeedback { feedback } => self.feedback = feedback,
            BindingOp::DeleteFeedback { names } => {
                for name in names.iter() {
                    self.feedback_buffers.retain(|&(feedback, _), _| feedback != name);
                    if self.feedback == name {
                        self.feedback = 0;
                    }
                }
            }
            BindingOp::Condition { begins } => self.is_conditional = begins,
            BindingOp::BeginFeedback => self.feedback_state = Feedback::Active,
            BindingOp::EndFeedback { pauses: true } => self.feedback_state = Feedback::Paused,
            BindingOp::EndFeedback { pauses: false } => self.feedback_state = Feedback::Off,
        }
    }
}
