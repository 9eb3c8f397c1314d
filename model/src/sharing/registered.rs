//! Which GL object a call registers.

use cugltrace_format::names::cuda::*;
use cugltrace_format::op::ObjectKind;
use cugltrace_format::{Call, Effect};

use crate::arguments::Arguments;
use crate::gl::Gl;
use crate::ids::ObjectId;

pub(super) const ACCESS_FLAGS: u32 = REGISTER_FLAGS_READ_ONLY | REGISTER_FLAGS_WRITE_DISCARD;

/// The kind and name of the object that a call registers.
pub(crate) fn name_to_register(call: &Call) -> (ObjectKind, u32) {
    match call.number("image") {
        Some(name) => (ObjectKind::of_image(call.uint("target")), name as u32),
        None => (ObjectKind::Buffer, call.uint("buffer")),
    }
}

/// The object that a call registers.
pub(crate) fn object_to_register(gl: &Gl, call: &Call) -> Option<ObjectId> {
    let (kind, name) = name_to_register(call);
    gl.objects.named(
        gl.current(call.thread).filter(|_| call.function.effect == Effect::Register)?.group,
        kind,
        name,
    )
}
