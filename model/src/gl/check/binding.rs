//! What the calls that bind objects and set pixel storage answer.
//!
//! Limits differ from driver to driver, so a call that passes the least that OpenGL 4.5 allows is unknown.

use cugltrace_format::names::gl;
use cugltrace_format::names::gl::{INVALID_ENUM, INVALID_OPERATION, INVALID_VALUE};
use cugltrace_format::op::ObjectKind;
use cugltrace_format::pixels::PixelStore;
use cugltrace_format::{Effect, Scalar};

use crate::arguments::Arguments;
use crate::gl::bindings::Feedback;
use crate::gl::context::{GlContext, require_buffer_target};
use crate::gl::formats;
use crate::gl::object::{binding_points, first_point};
use crate::gl::scene::GlScene;
use crate::prediction::{Check, Prediction, Reason, require, require_known};

const TEXTURE_UNITS: u32 = 80;
const IMAGE_UNITS: u32 = 8;
/// No driver asks more of a bound range's offset.
const RANGE_ALIGNMENT: u64 = 256;

pub(super) fn check(scene: &GlScene, context: &GlContext) -> Check {
    let (call, target) = (scene.call, scene.call.uint("target"));
    match call.function.effect {
        Effect::BindBuffer => require_buffer_target(target).and(require_bindable(
            scene,
            context,
            ObjectKind::Buffer,
            call.uint("buffer"),
        )),
        Effect::BindIndexedBuffers => check_indexed_buffers(scene, context),
        Effect::BindRenderbuffer => {
            require(
                target == gl::RENDERBUFFER,
                INVALID_ENUM,
                Reason::Invalid("that is not a renderbuffer target"),
            )?;
            let name = call.uint("renderbuffer");
            require_known(
                name == 0 || scene.objects.is_name_taken(context.group, ObjectKind::Renderbuffer, name),
            )
        }
        Effect::ActiveTexture => {
            require(
                call.uint("texture") >= gl::TEXTURE0,
                INVALID_ENUM,
                Reason::Invalid("that is not a texture unit"),
            )?;
            require_known(call.uint("texture") - gl::TEXTURE0 < TEXTURE_UNITS)
        }
        Effect::BindTextures if call.arg("target").is_some() => {
            require_known(context.has_texture_target(target) && context.bindings.unit(call) < TEXTURE_UNITS)?;
            let name = call.uint("texture");
            require_bindable(scene, context, ObjectKind::Texture, name)?;
            let objects = scene.objects;
            let image =
                objects.named(context.group, ObjectKind::Texture, name).and_then(|id| objects[id].image());
            let fits = image.is_none_or(|image| image.target == target);
            require(fits, INVALID_OPERATION, Reason::Invalid("the texture has another target"))
        }
        Effect::BindTextures => require_objects(scene, context, Scalar::Texture, TEXTURE_UNITS),
        Effect::BindImages => {
            let is_format = formats::is_core_sized(call.uint("format"));
            let is_access = (gl::READ_ONLY..=gl::READ_WRITE).contains(&call.uint("access"));
            require_known(
                is_format
                    && is_access
                    && call.int("level") >= 0
                    && call.int("layer") >= 0
                    && !context.is_es(),
            )?;
            require_objects(scene, context, Scalar::Texture, IMAGE_UNITS)
        }
        _ => check_pixel_store(scene, context),
    }
}

fn require_bindable(scene: &GlScene, context: &GlContext, kind: ObjectKind, name: u32) -> Check {
    let is_bindable =
        !context.is_core() || name == 0 || scene.objects.is_name_taken(context.group, kind, name);
    require(is_bindable, INVALID_OPERATION, Reason::Invalid("the name has not been generated"))
}

/// Each name that a call binds must be 0 or an object's, and go to a point below `points`.
pub(super) fn require_objects(scene: &GlScene, context: &GlContext, scalar: Scalar, points: u32) -> Check {
    let (call, kind) = (scene.call, ObjectKind::named_by(scalar).ok_or(Prediction::Unknown)?);
    let exists = |name| name == 0 || scene.objects.named(context.group, kind, name).is_some();
    let mut bound = binding_points(call, first_point(call), scalar);
    require_known(
        call.int("count") >= 0
            && first_point(call) < points
            && bound.all(|(point, name)| point < points && exists(name)),
    )
}

fn check_indexed_buffers(scene: &GlScene, context: &GlContext) -> Check {
    let call = scene.call;
    let points = match call.uint("target") {
        gl::UNIFORM_BUFFER => 72,
        gl::SHADER_STORAGE_BUFFER => 8,
        gl::ATOMIC_COUNTER_BUFFER => 1,
        gl::TRANSFORM_FEEDBACK_BUFFER if context.bindings.feedback_state == Feedback::Off => 4,
        _ => 0,
    };
    let list = |one, many| call.arg(one).or(call.arg(many)).map_or(&[][..], |value| value.numbers()).iter();
    require_known(
        list("offset", "offsets").all(|&offset| offset as i64 >= 0 && offset % RANGE_ALIGNMENT == 0),
    )?;
    require_known(list("size", "sizes").all(|&size| size as i64 > 0 && size % 4 == 0))?;
    match call.number("buffer") {
        Some(name) => require_known(call.uint("index") < points).and(require_bindable(
            scene,
            context,
            ObjectKind::Buffer,
            name as u32,
        )),
        None => require_objects(scene, context, Scalar::Buffer, points),
    }
}

fn check_pixel_store(scene: &GlScene, context: &GlContext) -> Check {
    let (call, name) = (scene.call, scene.call.uint("pname"));
    let is_switch = matches!(
        name,
        gl::PACK_SWAP_BYTES | gl::PACK_LSB_FIRST | gl::UNPACK_SWAP_BYTES | gl::UNPACK_LSB_FIRST
    );
    let is_number = PixelStore::PACK.contains(&name) || PixelStore::UNPACK.contains(&name);
    let is_desktop_only = is_switch || matches!(name, gl::PACK_IMAGE_HEIGHT | gl::PACK_SKIP_IMAGES);
    require_known((is_switch || is_number) && !(is_desktop_only && context.is_es()))?;
    let is_valid = match (name, call.parameter_value().ok_or(Prediction::Unknown)?) {
        (gl::PACK_ALIGNMENT | gl::UNPACK_ALIGNMENT, value) => matches!(value, 1 | 2 | 4 | 8),
        (_, value) => is_switch || value >= 0,
    };
    require(is_valid, INVALID_VALUE, Reason::Invalid("the setting cannot have that value"))
}
