//! Which buffers a draw takes its vertices and indices from.

use cugltrace_format::names::gl;
use cugltrace_format::op::{VertexArrayOp, VertexInput};
use rustc_hash::{FxHashMap, FxHashSet};

use super::object::set;
use crate::ids::ObjectId;

/// The least that OpenGL 4.5 allows.
pub(super) const ATTRIBUTES: u32 = 16;
/// `GL_TEXTURE31`
const LAST_NAMED_UNIT: u32 = gl::TEXTURE0 + 31;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Array {
    /// A generic attribute, or the binding point of that number.
    Generic(u32),
    /// A fixed-function array, with the texture unit if it holds texture coordinates.
    Fixed(u32, u32),
}

#[derive(Clone, Default)]
struct VertexArray {
    elements: Option<ObjectId>,
    sources: FxHashMap<Array, ObjectId>,
    /// The attributes that read from a binding point other than their own.
    routes: FxHashMap<u32, u32>,
    enabled: FxHashSet<Array>,
}

#[derive(Clone, Default)]
pub(super) struct VertexArrays {
    by_name: FxHashMap<u32, VertexArray>,
    pub(super) bound: u32,
    client_unit: u32,
}

impl VertexArrays {
    pub(super) fn size(&self) -> usize {
        let entries = |array: &VertexArray| array.sources.len() + array.routes.len() + array.enabled.len();
        self.by_name.values().map(|array| 1 + entries(array) / ATTRIBUTES as usize).sum()
    }

    pub(super) fn elements(&self) -> Option<ObjectId> {
        self.by_name.get(&self.bound)?.elements
    }

    pub(super) fn bind_elements(&mut self, buffer: Option<ObjectId>) {
        self.get_mut(None).elements = buffer;
    }

    /// The buffer of each array that is enabled.
    pub(super) fn enabled_buffers(&self) -> impl Iterator<Item = ObjectId> {
        self.by_name
            .get(&self.bound)
            .into_iter()
            .flat_map(|bound| {
                bound.enabled.iter().filter_map(|array| match array {
                    Array::Generic(index) => {
                        bound.sources.get(&Array::Generic(*bound.routes.get(index).unwrap_or(index)))
                    }
                    fixed => bound.sources.get(fixed),
                })
            })
            .copied()
    }

    pub(super) fn unbind(&mut self, id: ObjectId) {
        if let Some(bound) = self.by_name.get_mut(&self.bound) {
            bound.elements.take_if(|elements| *elements == id);
            bound.sources.retain(|_, source| *source != id);
        }
    }

    pub(super) fn delete(&mut self, name: u32) {
        self.by_name.remove(&name);
        if self.bound == name {
            self.bound = 0;
        }
    }

    /// `source` gives the buffer with a name or, for `None`, the array buffer.
    pub(super) fn apply(
        &mut self,
        op: VertexArrayOp,
        name: Option<u32>,
        mut source: impl FnMut(Option<u32>) -> Option<ObjectId>,
    ) {
        match op {
            VertexArrayOp::BindVertexArray { array } => self.bound = array,
            VertexArrayOp::ClientActiveTexture { unit } => self.client_unit = unit.wrapping_sub(gl::TEXTURE0),
            VertexArrayOp::AttributePointer { index, layout, .. } => {
                let changed = self.get_mut(name);
                changed.routes.remove(&index);
                set(&mut changed.sources, Array::Generic(index), source(layout.buffer));
            }
            VertexArrayOp::FixedPointer { array, layout, unit } => {
                let array = self.array(VertexInput::Fixed(unit.unwrap_or(array)));
                set(&mut self.get_mut(name).sources, array, source(layout.buffer));
            }
            VertexArrayOp::EnableArray { input } => {
                let array = self.array(input);
                self.get_mut(name).enabled.insert(array);
            }
            VertexArrayOp::DisableArray { input } => {
                let array = self.array(input);
                self.get_mut(name).enabled.remove(&array);
            }
            VertexArrayOp::BindVertexBuffers { points, .. } => {
                for (point, buffer) in points.iter() {
                    set(&mut self.get_mut(name).sources, Array::Generic(point), source(Some(buffer)));
                }
            }
            VertexArrayOp::AttributeBinding { attribute, point } => {
                _ = self.get_mut(name).routes.insert(attribute, point)
            }
            VertexArrayOp::ElementBuffer { buffer } => self.get_mut(name).elements = source(Some(buffer)),
        }
    }

    /// The vertex array with this name, or else the one that is bound.
    fn get_mut(&mut self, name: Option<u32>) -> &mut VertexArray {
        self.by_name.entry(name.unwrap_or(self.bound)).or_default()
    }

    /// The array that a call's input stands for.
    fn array(&self, input: VertexInput) -> Array {
        match input {
            VertexInput::Attribute(index) => Array::Generic(index),
            VertexInput::Fixed(gl::TEXTURE_COORD_ARRAY) => {
                Array::Fixed(gl::TEXTURE_COORD_ARRAY, self.client_unit)
            }
            VertexInput::Fixed(unit @ gl::TEXTURE0..=LAST_NAMED_UNIT) => {
                Array::Fixed(gl::TEXTURE_COORD_ARRAY, unit - gl::TEXTURE0)
            }
            VertexInput::Fixed(array) => Array::Fixed(array, 0),
        }
    }
}
