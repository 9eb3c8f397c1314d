//! What GL answers to each call.

mod binding;
mod buffer;
mod framebuffer;
mod image;
mod pixel_format;
mod sampling;
mod transfer;
mod vertex_array;

use cugltrace_format::names::gl::INVALID_VALUE;
use cugltrace_format::op::{ControlOp, GlOp, ObjectOp, Ordering, RenderOp};

use super::image::is_target;
use super::scene::GlScene;
use crate::prediction::{Check, UNKNOWN, require_known, require_valid};

pub(crate) fn check(scene: &GlScene, op: GlOp) -> Check {
    use ControlOp::*;
    use RenderOp::*;
    require_known(!scene.context.is_within_begin)?;
    match op {
        GlOp::Object(op) => check_names(op),
        GlOp::Binding(op) => binding::check(scene, op),
        GlOp::Buffer(op) => buffer::check(scene, op),
        GlOp::Image(op) => image::check(scene, op),
        GlOp::Framebuffer(op) => framebuffer::check(scene, op),
        GlOp::VertexArray(op) => vertex_array::check(scene, op),
        // Whether a framebuffer is complete, or a program can run, is not modelled.
        GlOp::Render(ReadPixels | DrawPixels) => transfer::check(scene).and(UNKNOWN),
        GlOp::Render(Draw { .. } | Dispatch { .. }) => buffer::check_draw(scene).and(UNKNOWN),
        GlOp::Control(GlOrdering { ordering: Ordering::Finish | Ordering::Flush } | DebugCallback) => Ok(()),
        GlOp::Render(Blit { .. } | Clear { .. } | BeginPrimitive | EndPrimitive) => UNKNOWN,
        GlOp::Control(GlOrdering { .. } | QuerySync | DeleteSync | GlExternal | DebugGroup) => UNKNOWN,
    }
}

fn check_names(op: ObjectOp) -> Check {
    let (names, target) = match op {
        ObjectOp::GenerateNames { names } | ObjectOp::DeleteObjects { names } => (names, None),
        ObjectOp::CreateObjects { names, target } => (names, target),
        ObjectOp::Label { .. } => return UNKNOWN,
    };
    require_valid(names.count >= 0, INVALID_VALUE, "the count is negative")?;
    require_known(target.is_none_or(is_target))
}
