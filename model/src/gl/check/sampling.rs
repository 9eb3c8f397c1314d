//! Texture parameters (OpenGL 4.6, section 8.10).

use std::ops::RangeInclusive;

use cugltrace_format::names::gl::{self, INVALID_ENUM};

use crate::gl::context::GlContext;
use crate::gl::image::Image;
use crate::prediction::{Check, UNKNOWN, require_known, require_valid};

/// `GL_COMPARE_REF_TO_TEXTURE`
const COMPARE: u32 = 0x884E;
/// `GL_ZERO` and `GL_ONE`
const ZERO: u32 = 0;
const ONE: u32 = 1;
/// `GL_NEVER` to `GL_ALWAYS`
const COMPARISONS: RangeInclusive<u32> = 0x200..=0x207;

pub(super) fn check(context: &GlContext, image: &Image, name: u32, number: i64, takes_list: bool) -> Check {
    require_known(image.has_plain_texels())?;
    let (value, is_rectangle) = (number as u32, image.target == gl::TEXTURE_RECTANGLE);
    let require_value =
        |is_valid| require_valid(is_valid, INVALID_ENUM, "the parameter cannot have that value");
    match (name, value) {
        (gl::TEXTURE_MIN_FILTER, gl::NEAREST_MIPMAP_NEAREST..=gl::LINEAR_MIPMAP_LINEAR) => {
            require_value(!is_rectangle)
        }
        (gl::TEXTURE_MIN_FILTER | gl::TEXTURE_MAG_FILTER, _) => {
            require_value(matches!(value, gl::NEAREST | gl::LINEAR))
        }
        (gl::TEXTURE_WRAP_S | gl::TEXTURE_WRAP_T | gl::TEXTURE_WRAP_R, _) => match value {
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
        (gl::TEXTURE_BORDER_COLOR, _) => require_known(takes_list),
        (gl::TEXTURE_COMPARE_MODE, _) => require_known(matches!(value, gl::NONE | COMPARE)),
        (gl::TEXTURE_COMPARE_FUNC, _) => require_known(COMPARISONS.contains(&value)),
        (gl::TEXTURE_SWIZZLE_R..=gl::TEXTURE_SWIZZLE_A, _) => {
            require_value(matches!(value, ZERO | ONE | gl::RED..=gl::ALPHA))
        }
        (gl::GENERATE_MIPMAP, _) => require_known(context.has_fixed_function() && !is_rectangle),
        _ => UNKNOWN,
    }
}
