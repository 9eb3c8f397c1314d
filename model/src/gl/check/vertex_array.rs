//! What the calls that set up vertex arrays answer.

use cugltrace_format::names::gl;
use cugltrace_format::{Effect, Scalar};

use super::binding::require_objects;
use crate::arguments::Arguments;
use crate::gl::context::GlContext;
use crate::gl::scene::GlScene;
use crate::gl::vertex_array::{ATTRIBUTES, pointed_array};
use crate::prediction::{Check, require_known};

/// The least that OpenGL 4.5 allows.
const COORDINATE_SETS: u32 = 8;
const LONGEST_STRIDE: u64 = 2048;

/// Only the plainest calls are known to succeed, and none is known to fail.
pub(super) fn check(scene: &GlScene, context: &GlContext) -> Check {
    let (call, bindings) = (scene.call, &context.bindings);
    let exists = |name| bindings.containers.get(&(Scalar::VertexArray, name as u32)).copied();
    if call.function.effect == Effect::BindVertexArray {
        return require_known(call.word("array") == 0 || exists(call.word("array")).is_some());
    }
    let is_default = bindings.vertex_arrays.bound == 0;
    let has_array = call
        .number("vaobj")
        .map_or(!is_default || !context.is_core(), |name| name != 0 && exists(name) == Some(true));
    let has_source = is_default || bindings.buffer(gl::ARRAY_BUFFER).is_some();
    let is_in_range =
        ["index", "attribindex", "bindingindex"].iter().all(|name| call.uint(name) < ATTRIBUTES);
    require_known(
        has_array && is_in_range && call.word("stride") <= LONGEST_STRIDE && call.int("offset") >= 0,
    )?;
    let (size, ty) = (call.word("size"), call.uint("type"));
    match call.function.effect {
        Effect::AttributePointer => {
            let is_type = match call.arg("normalized") {
                Some(_) => matches!(ty, gl::BYTE..=gl::FLOAT | gl::HALF_FLOAT),
                None => matches!(ty, gl::BYTE..=gl::UNSIGNED_INT) && call.function.name.contains("AttribI"),
            };
            require_known(is_type && (1..=4).contains(&size) && has_source && call.lacks(&["buffer"]))
        }
        Effect::FixedPointer => {
            let is_layout = match (pointed_array(call), size, ty) {
                (gl::COLOR_ARRAY, 3..=4, gl::BYTE..=gl::FLOAT | gl::DOUBLE) => true,
                (gl::VERTEX_ARRAY, 2..=4, _)
                | (gl::TEXTURE_COORD_ARRAY, 1..=4, _)
                | (gl::NORMAL_ARRAY, ..) => {
                    matches!(ty, gl::SHORT | gl::INT | gl::FLOAT | gl::DOUBLE)
                }
                _ => false,
            };
            require_known(
                context.has_fixed_function() && is_layout && has_source && call.lacks(&["buffer", "count"]),
            )
        }
        Effect::EnableArray | Effect::DisableArray => {
            require_known(call.number("array").is_none_or(|array| {
                let is_array = matches!(
                    array as u32,
                    gl::VERTEX_ARRAY..=gl::EDGE_FLAG_ARRAY | gl::FOG_COORD_ARRAY | gl::SECONDARY_COLOR_ARRAY
                );
                is_array && context.has_fixed_function()
            }))
        }
        Effect::ClientActiveTexture => require_known(
            context.has_fixed_function() && call.uint("texture").wrapping_sub(gl::TEXTURE0) < COORDINATE_SETS,
        ),
        // OpenGL ES has these only for a vertex array of the program's own.
        _ if is_default && context.is_es() || !call.lacks(&["strides"]) => require_known(false),
        Effect::AttributeBinding => Ok(()),
        _ => require_objects(scene, context, Scalar::Buffer, ATTRIBUTES),
    }
}
