//! What the calls that set up vertex arrays answer.

use cugltrace_format::Scalar;
use cugltrace_format::names::gl;
use cugltrace_format::op::{ArrayLayout, AttributeKind, ObjectKind, VertexArrayOp, VertexInput};

use super::binding::require_objects;
use crate::gl::scene::GlScene;
use crate::gl::vertex_array::ATTRIBUTES;
use crate::prediction::{Check, require_known};

/// The least that OpenGL 4.5 allows.
const COORDINATE_SETS: u32 = 8;
const LONGEST_STRIDE: u64 = 2048;

/// Only the plainest calls are known to succeed, and none is known to fail.
pub(super) fn check(scene: &GlScene, op: VertexArrayOp) -> Check {
    let (context, bindings) = (scene.context, &scene.context.bindings);
    let is_object = |name| bindings.containers.get(&(Scalar::VertexArray, name)).copied();
    let is_default = bindings.vertex_arrays.bound == 0;
    let is_plain = |layout: ArrayLayout| {
        let has_source = is_default || bindings.buffer(gl::ARRAY_BUFFER).is_some();
        has_source && layout.buffer.is_none() && !layout.has_count && layout.stride <= LONGEST_STRIDE
    };
    // OpenGL ES has binding points only in a vertex array of the program's own.
    let has_points = !(is_default && context.is_es());
    let is_sure = match op {
        VertexArrayOp::BindVertexArray { array } => {
            return require_known(array == 0 || is_object(array).is_some());
        }
        VertexArrayOp::AttributePointer { index, kind, layout } => {
            let is_type = match kind {
                AttributeKind::Float => matches!(layout.ty, gl::BYTE..=gl::FLOAT | gl::HALF_FLOAT),
                AttributeKind::Integer => matches!(layout.ty, gl::BYTE..=gl::UNSIGNED_INT),
                AttributeKind::Double => false,
            };
            index < ATTRIBUTES && is_type && (1..=4).contains(&layout.size) && is_plain(layout)
        }
        VertexArrayOp::FixedPointer { array, layout, .. } => {
            let is_layout = match (array, layout.size) {
                (gl::COLOR_ARRAY, 3..=4) => matches!(layout.ty, gl::BYTE..=gl::FLOAT | gl::DOUBLE),
                (gl::VERTEX_ARRAY, 2..=4) | (gl::TEXTURE_COORD_ARRAY, 1..=4) | (gl::NORMAL_ARRAY, _) => {
                    matches!(layout.ty, gl::SHORT | gl::INT | gl::FLOAT | gl::DOUBLE)
                }
                _ => false,
            };
            context.has_fixed_function() && is_layout && is_plain(layout)
        }
        VertexArrayOp::EnableArray { input } | VertexArrayOp::DisableArray { input } => match input {
            VertexInput::Attribute(index) => index < ATTRIBUTES,
            VertexInput::Fixed(
                gl::VERTEX_ARRAY..=gl::EDGE_FLAG_ARRAY | gl::FOG_COORD_ARRAY | gl::SECONDARY_COLOR_ARRAY,
            ) => context.has_fixed_function(),
            // A unit's texture coordinates. The functions that name a vertex array too are not modelled.
            VertexInput::Fixed(unit) => {
                context.has_fixed_function()
                    && scene.call.function.is_ext()
                    && scene.call.vertex_array().is_none()
                    && unit.wrapping_sub(gl::TEXTURE0) < COORDINATE_SETS
            }
        },
        VertexArrayOp::InterleavedArrays { .. } => false,
        VertexArrayOp::ClientActiveTexture { unit } => {
            context.has_fixed_function() && unit.wrapping_sub(gl::TEXTURE0) < COORDINATE_SETS
        }
        VertexArrayOp::AttributeBinding { attribute, point } => {
            has_points && attribute.max(point) < ATTRIBUTES
        }
        VertexArrayOp::BindVertexBuffers { points, offsets, strides } => {
            require_objects(scene, ObjectKind::Buffer, points, ATTRIBUTES)?;
            let is_in_range = offsets.iter().all(|&offset| offset as i64 >= 0)
                && strides.iter().all(|&stride| stride <= LONGEST_STRIDE);
            has_points && points.count.is_none() && is_in_range
        }
        VertexArrayOp::ElementBuffer { buffer } => {
            has_points && (buffer == 0 || scene.named(ObjectKind::Buffer, buffer).is_some())
        }
    };
    let has_array = match scene.call.vertex_array() {
        Some(name) => name != 0 && is_object(name) == Some(true),
        None => !is_default || !context.is_core(),
    };
    require_known(is_sure && has_array)
}
