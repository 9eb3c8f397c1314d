//! What the calls that bind objects and set pixel storage answer.
//!
//! Limits differ from driver to driver, so a call that passes the least that OpenGL 4.5 allows is unknown.

use cugltrace_format::names::gl::{self, INVALID_ENUM, INVALID_OPERATION, INVALID_VALUE};
use cugltrace_format::op::{BindingOp, BindingPoints, ImageUnit, ObjectKind, TextureBinding};
use cugltrace_format::pixels::PixelStore;

use crate::gl::bindings::Feedback;
use crate::gl::context::{GlContext, require_buffer_target};
use crate::gl::formats;
use crate::gl::scene::GlScene;
use crate::prediction::{Check, Prediction, UNKNOWN, require_known, require_valid};

const TEXTURE_UNITS: u32 = 80;
const IMAGE_UNITS: u32 = 8;
const UNIFORM_BUFFERS: u32 = 72;
const STORAGE_BUFFERS: u32 = 8;
const COUNTER_BUFFERS: u32 = 1;
const FEEDBACK_BUFFERS: u32 = 4;
/// No driver asks more of a bound range's offset, or of its size.
const RANGE_ALIGNMENT: u64 = 256;
const SIZE_ALIGNMENT: u64 = 4;

pub(super) fn check(scene: &GlScene, op: BindingOp) -> Check {
    let context = scene.context;
    match op {
        BindingOp::BindBuffer { target, buffer } => {
            require_buffer_target(target).and(require_bindable(scene, ObjectKind::Buffer, buffer))
        }
        BindingOp::BindIndexedBuffers { target, points, offsets, sizes, .. } => {
            require_known(offsets.iter().all(|&offset| offset as i64 >= 0 && offset % RANGE_ALIGNMENT == 0))?;
            require_known(sizes.iter().all(|&size| size as i64 > 0 && size % SIZE_ALIGNMENT == 0))?;
            check_indexed_buffers(scene, target, points)
        }
        BindingOp::BindRenderbuffer { target, renderbuffer: name } => {
            require_valid(target == gl::RENDERBUFFER, INVALID_ENUM, "that is not a renderbuffer target")?;
            require_known(
                name == 0 || scene.objects.is_name_taken(context.group, ObjectKind::Renderbuffer, name),
            )
        }
        BindingOp::ActiveTexture { unit } => {
            require_valid(unit >= gl::TEXTURE0, INVALID_ENUM, "that is not a texture unit")?;
            require_known(unit - gl::TEXTURE0 < TEXTURE_UNITS)
        }
        BindingOp::BindTextures { binding: TextureBinding::Target { target, unit, texture } } => {
            require_known(context.has_texture_target(target) && context.bindings.unit(unit) < TEXTURE_UNITS)?;
            require_bindable(scene, ObjectKind::Texture, texture)?;
            let image = scene.named(ObjectKind::Texture, texture).and_then(|id| scene.objects[id].image());
            let fits = image.is_none_or(|image| image.target == target);
            require_valid(fits, INVALID_OPERATION, "the texture has another target")
        }
        BindingOp::BindTextures { binding: TextureBinding::Units(points) } => {
            require_objects(scene, ObjectKind::Texture, points, TEXTURE_UNITS)
        }
        BindingOp::BindImages { points, unit } => {
            let ImageUnit { level, layer, access, format } = unit.ok_or(Prediction::Unknown)?;
            require_known(formats::is_core_sized(format) && level >= 0 && layer >= 0)?;
            require_known((gl::READ_ONLY..=gl::READ_WRITE).contains(&access) && !context.is_es())?;
            require_objects(scene, ObjectKind::Texture, points, IMAGE_UNITS)
        }
        BindingOp::PixelStore { name, value } => check_pixel_store(context, name, value),
        BindingOp::DeleteFeedback { .. } | BindingOp::Condition { .. } => UNKNOWN,
        BindingOp::BindFeedback { .. } | BindingOp::BeginFeedback | BindingOp::EndFeedback { .. } => UNKNOWN,
    }
}

fn require_bindable(scene: &GlScene, kind: ObjectKind, name: u32) -> Check {
    let context = scene.context;
    let is_bindable =
        !context.is_core() || name == 0 || scene.objects.is_name_taken(context.group, kind, name);
    require_valid(is_bindable, INVALID_OPERATION, "the name has not been generated")
}

/// Each name that a call binds must be 0 or an object's, and go to a point below `limit`.
pub(super) fn require_objects(scene: &GlScene, kind: ObjectKind, points: BindingPoints, limit: u32) -> Check {
    let is_sure = |(point, name)| point < limit && (name == 0 || scene.named(kind, name).is_some());
    require_known(
        points.count.is_none_or(|count| count >= 0) && points.first < limit && points.iter().all(is_sure),
    )
}

fn check_indexed_buffers(scene: &GlScene, target: Option<u32>, points: BindingPoints) -> Check {
    let is_feedback_off = scene.context.bindings.feedback_state == Feedback::Off;
    let limit = match target {
        Some(gl::UNIFORM_BUFFER) => UNIFORM_BUFFERS,
        Some(gl::SHADER_STORAGE_BUFFER) => STORAGE_BUFFERS,
        Some(gl::ATOMIC_COUNTER_BUFFER) => COUNTER_BUFFERS,
        Some(gl::TRANSFORM_FEEDBACK_BUFFER) if is_feedback_off => FEEDBACK_BUFFERS,
        _ => return UNKNOWN,
    };
    match (points.count, points.iter().next()) {
        (None, Some((point, name))) => {
            require_known(point < limit).and(require_bindable(scene, ObjectKind::Buffer, name))
        }
        _ => require_objects(scene, ObjectKind::Buffer, points, limit),
    }
}

fn check_pixel_store(context: &GlContext, name: u32, value: Option<i64>) -> Check {
    let is_switch = matches!(
        name,
        gl::PACK_SWAP_BYTES | gl::PACK_LSB_FIRST | gl::UNPACK_SWAP_BYTES | gl::UNPACK_LSB_FIRST
    );
    let is_number = PixelStore::PACK.contains(&name) || PixelStore::UNPACK.contains(&name);
    let is_desktop_only = is_switch || matches!(name, gl::PACK_IMAGE_HEIGHT | gl::PACK_SKIP_IMAGES);
    require_known((is_switch || is_number) && !(is_desktop_only && context.is_es()))?;
    let is_valid = match (name, value.ok_or(Prediction::Unknown)?) {
        (gl::PACK_ALIGNMENT | gl::UNPACK_ALIGNMENT, value) => matches!(value, 1 | 2 | 4 | 8),
        (_, value) => is_switch || value >= 0,
    };
    require_valid(is_valid, INVALID_VALUE, "the setting cannot have that value")
}
