//! What CUDA sees of a GL object's storage.

use cugltrace_format::geometry::ArrayShape;
use cugltrace_format::names::{cuda, gl};

use crate::gl::{FACES, Format, Image, Level, Object, Storage};

/// What CUDA sees of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// This many bytes.
    Buffer(u64),
    /// Arrays.
    Image(ImageShape),
    /// Something that the trace does not describe.
    Unknown,
}

/// What CUDA sees of a texture or renderbuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    /// The object's own target.
    pub target: u32,
    /// Its largest level.
    pub base: Level,
    /// The levels that GL has.
    pub levels: u32,
    /// The levels that the driver hands out: the whole chain, if there is more than one.
    pub allocated_levels: u32,
}

impl Shape {
    /// What CUDA would see of an object if it were registered now.
    pub fn of(object: &Object) -> Self {
        match &object.storage {
            Storage::Buffer(buffer) => Self::Buffer(buffer.size),
            Storage::Image(image) => ImageShape::of(image).map_or(Self::Unknown, Self::Image),
        }
    }

    /// Its arrays, if it is known to be an image.
    pub fn image(self) -> Option<ImageShape> {
        if let Self::Image(image) = self { Some(image) } else { None }
    }

    /// The bytes that it holds, without the driver's padding.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Buffer(size) => *size,
            Self::Image(image) => (0..image.levels)
                .map(|level| image.array(level, 0).bytes().saturating_mul(image.layers()))
                .fold(0, u64::saturating_add),
            Self::Unknown => 0,
        }
    }
}

impl ImageShape {
    fn of(image: &Image) -> Option<Self> {
        let (base, levels) = (*image.base()?, image.levels.len() as u32);
        let allocated_levels = if levels > 1 { image.full_chain(base.extent) } else { 1 };
        Some(Self { target: image.target, base, levels, allocated_levels })
    }

    /// Its array layers or cube faces.
    pub fn layers(&self) -> u64 {
        match self.target {
            gl::TEXTURE_CUBE_MAP => FACES.into(),
            gl::TEXTURE_1D_ARRAY => self.base.extent[1],
            gl::TEXTURE_2D_ARRAY => self.base.extent[2],
            _ => 1,
        }
    }

    /// The largest level of its mipmapped array, which has all the layers.
    pub(super) fn layered_array(&self, register_flags: u32) -> ArrayShape {
        let array = self.array(0, register_flags);
        let (layers, flag) = match self.target {
            gl::TEXTURE_CUBE_MAP => (0, cuda::ARRAY3D_CUBEMAP),
            gl::TEXTURE_1D_ARRAY | gl::TEXTURE_2D_ARRAY => (self.layers(), cuda::ARRAY3D_LAYERED),
            _ => return array,
        };
        ArrayShape { extent: [array.extent[0], array.extent[1], layers], flags: array.flags | flag, ..array }
    }

    /// The array that one level of one layer becomes, when registered with `register_flags`.
    pub fn array(&self, level: u32, register_flags: u32) -> ArrayShape {
        let [width, height, depth] = self.base.extent.map(|side| side.checked_shr(level).unwrap_or(0).max(1));
        let format = Format::of(self.base.format);
        let flag = |registered, array| if register_flags & registered == 0 { 0 } else { array };
        ArrayShape {
            extent: match self.target {
                gl::TEXTURE_1D_ARRAY => [width, 1, 0],
                gl::TEXTURE_3D => [width, height, depth],
                _ => [width, height, 0],
            },
            format: format.element,
            channels: if format.channels == 3 { 4 } else { format.channels },
            flags: flag(cuda::REGISTER_FLAGS_SURFACE_LDST, cuda::ARRAY3D_SURFACE_LDST)
                | flag(cuda::REGISTER_FLAGS_TEXTURE_GATHER, cuda::ARRAY3D_TEXTURE_GATHER),
        }
    }
}
