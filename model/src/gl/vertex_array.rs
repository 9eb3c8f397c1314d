//! Which buffers a draw takes its vertices and indices from.

use cugltrace_format::names::gl;
use cugltrace_format::{Call, Effect, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::object::{binding_points, first_point, set};
use crate::arguments::Arguments;
use crate::ids::ObjectId;

/// The least that OpenGL 4.5 allows.
pub(super) const ATTRIBUTES: u32 = 16;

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
        let entries = |it: &VertexArray| it.sources.len() + it.routes.len() + it.enabled.len();
        self.by_name.values().map(|it| 1 + entries(it) / ATTRIBUTES as usize).sum()
    }

    pub(super) fn elements(&self) -> Option<ObjectId> {
        self.by_name.get(&self.bound)?.elements
    }

    pub(super) fn bind(&mut self, name: u32) {
        self.bound = name;
    }

    pub(super) fn bind_elements(&mut self, buffer: Option<ObjectId>) {
        self.by_name.entry(self.bound).or_default().elements = buffer;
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

    pub(super) fn apply(
        &mut self,
        call: &Call,
        array_buffer: Option<ObjectId>,
        mut buffer_named: impl FnMut(u32) -> Option<ObjectId>,
    ) {
        let mut source = || call.number("buffer").map_or(array_buffer, |name| buffer_named(name as u32));
        match call.function.effect {
            Effect::ClientActiveTexture => self.client_unit = call.uint("texture").wrapping_sub(gl::TEXTURE0),
            Effect::AttributePointer => {
                let (index, changed) = (call.uint("index"), self.changed_by(call));
                changed.routes.remove(&index);
                set(&mut changed.sources, Array::Generic(index), source());
            }
            Effect::FixedPointer => {
                let array = self
                    .fixed(call.number("texunit").map_or_else(|| pointed_array(call), |unit| unit as u32));
                set(&mut self.changed_by(call).sources, array, source());
            }
            effect @ (Effect::EnableArray | Effect::DisableArray) => {
                let generic = call.number("index").map(|index| Array::Generic(index as u32));
                let array = generic.unwrap_or_else(|| self.fixed(call.uint("array")));
                let enabled = &mut self.changed_by(call).enabled;
                if effect == Effect::EnableArray {
                    enabled.insert(array)
                } else {
                    enabled.remove(&array)
                };
            }
            Effect::BindVertexBuffers => {
                for (point, name) in binding_points(call, first_point(call), Scalar::Buffer) {
                    set(&mut self.changed_by(call).sources, Array::Generic(point), buffer_named(name));
                }
            }
            Effect::AttributeBinding => {
                self.changed_by(call).routes.insert(call.uint("attribindex"), call.uint("bindingindex"));
            }
            Effect::ElementBuffer => self.changed_by(call).elements = source(),
            _ => {}
        }
    }

    fn changed_by(&mut self, call: &Call) -> &mut VertexArray {
        self.by_name.entry(call.number("vaobj").map_or(self.bound, |name| name as u32)).or_default()
    }

    /// `EXT_direct_state_access` names a unit's texture coordinates by that unit.
    fn fixed(&self, array: u32) -> Array {
        match array.checked_sub(gl::TEXTURE0) {
            Some(unit @ ..32) => Array::Fixed(gl::TEXTURE_COORD_ARRAY, unit),
            _ if array == gl::TEXTURE_COORD_ARRAY => Array::Fixed(array, self.client_unit),
            _ => Array::Fixed(array, 0),
        }
    }
}

/// The fixed-function array that a function such as `glNormalPointer` is for.
pub(super) fn pointed_array(call: &Call) -> u32 {
    const ARRAYS: [(&str, u32); 7] = [
        ("SecondaryColor", gl::SECONDARY_COLOR_ARRAY),
        ("Color", gl::COLOR_ARRAY),
        ("TexCoord", gl::TEXTURE_COORD_ARRAY),
        ("Normal", gl::NORMAL_ARRAY),
        ("FogCoord", gl::FOG_COORD_ARRAY),
        ("Index", gl::INDEX_ARRAY),
        ("EdgeFlag", gl::EDGE_FLAG_ARRAY),
    ];
    ARRAYS
        .iter()
        .find(|(word, _)| call.function.name.contains(word))
        .map_or(gl::VERTEX_ARRAY, |&(_, array)| array)
}
