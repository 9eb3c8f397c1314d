//! Texture parameters (OpenGL 4.6, section 8.10).

use cugltrace_format::names::gl;
use cugltrace_format::names::gl::INVALID_ENUM;

use crate::arguments::Arguments;
use crate::gl::context::GlContext;
use crate::gl::image::Image;
use crate::gl::scene::GlScene;
use crate::prediction::{Check, Prediction, Reason, require, require_known};

/// `GL_COMPARE_REF_TO_TEXTURE`
const COMPARE: u32 = 0x884E;
/// `GL_NEVER` to `GL_ALWAYS`
const COMPARISONS: std::ops::RangeInclusive<u32> = 0x200..=0x207;

pub(super) fn check(scene: &GlScene, context: &GlContext, image: &Image) -> Check {
    let call = scene.call;
    let has_sampler = !matches!(
        image.target,
        gl::TEXTURE_BUFFER | gl::TEXTURE_2D_MULTISAMPLE | gl::TEXTURE_2D_MULTISAMPLE_ARRAY
    );
    require_known(has_sampler && call.number("target").is_none_or(|target| target as u32 == image.target))?;
    let number = call.parameter_value().ok_or(Prediction::Unknown)?;
    let (value, is_rectangle) = (number as u32, image.target == gl::TEXTURE_RECTANGLE);
    let require_value =
        |is_valid| require(is_valid, INVALID_ENUM, Reason::Invalid("the parameter cannot have that value"));
    match (call.uint("pname"), value) {
        (gl::TEXTURE_MIN_FILTER, gl::NEAREST_MIPMAP_NEAREST..=gl::LINEAR_MIPMAP_LINEAR) => {
            require_value(!is_rectangle)
        }
        (gl::TEXTURE_MIN_FILTER | gl::TEXTURE_MAG_FILTER, _) => {
            require_value(matches!(value, gl::NEAREST | gl::LINEAR))
        }
        (name @ (gl::TEXTURE_WRAP_S | gl::TEXTURE_WRAP_T | gl::TEXTURE_WRAP_R), _) => match value {
            gl::REPEAT | gl::MIRRORED_REPEAT if name != gl::TEXTURE_WRAP_R => require_value(!is_rectangle),
            gl::REPEAT | gl::MIRRORED_REPEAT => require_known(!is_rectangle),
            gl::CLAMP => require_known(context.has_fixed_function()),
            _ => require_known(matches!(value, gl::CLAMP_TO_EDGE | gl::CLAMP_TO_BORDER)),
        },
        (gl::TEXTURE_BASE_LEVEL | gl::TEXTURE_MAX_LEVEL, _) => {
            require_known(number == 0 || number > 0 && !is_rectangle)
        }
        (gl::TEXTURE_MIN_LOD | gl::TEXTURE_MAX_LOD, _) => Ok(()),
        (gl::TEXTURE_LOD_BIAS, _) => require_known(!context.is_es()),
        (gl::TEXTURE_BORDER_COLOR, _) => require_known(call.function.name.contains('v')),
        (gl::TEXTURE_COMPARE_MODE, _) => require_known(matches!(value, gl::NONE | COMPARE)),
        (gl::TEXTURE_COMPARE_FUNC, _) => require_known(COMPARISONS.contains(&value)),
        (gl::TEXTURE_SWIZZLE_R..=gl::TEXTURE_SWIZZLE_A, _) => {
            require_value(matches!(value, 0 | 1 | gl::RED..=gl::ALPHA))
        }
        (gl::GENERATE_MIPMAP, _) => require_known(context.has_fixed_function() && !is_rectangle),
        _ => Err(Prediction::Unknown),
    }
}
