//! Which internal formats and targets CUDA can share.
//!
//! "Documented" is the list in `cudaGL.h`. The rest was measured: see `tests/programs/measured`.

use cugltrace_format::names::gl;

use crate::gl::{Format, is_special};

/// Whether CUDA can register an image of some format or target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// NVIDIA lists it.
    Documented,
    /// It registers, although NVIDIA does not list it.
    Undocumented,
    /// It does not register.
    Refused,
    /// NVIDIA does not list it, and it has not been measured.
    Unmeasured,
}

/// Whether CUDA can register an image of this internal format.
pub fn format_support(format: u32) -> Support {
    match (format, Format::of(format).channels) {
        (gl::RGB16F, _) => Support::Refused,
        (gl::SRGB_ALPHA | gl::SRGB8_ALPHA8 | gl::RGBA4, _) | (_, 3) => Support::Undocumented,
        (_, 0) if is_special(format) => Support::Refused,
        (_, 0) => Support::Unmeasured,
        _ => Support::Documented,
    }
}

/// Whether CUDA can register an image of this target.
pub fn target_support(target: u32) -> Support {
    match target {
        gl::TEXTURE_2D
        | gl::TEXTURE_RECTANGLE
        | gl::TEXTURE_CUBE_MAP
        | gl::TEXTURE_3D
        | gl::TEXTURE_2D_ARRAY
        | gl::RENDERBUFFER => Support::Documented,
        _ => Support::Refused,
    }
}
