//! The parts of GL objects whose bytes can be followed.

use std::ops::Range;

use cugltrace_format::geometry::ArrayShape;
use cugltrace_format::names::gl;
use cugltrace_model::gl::Object;
use cugltrace_model::sharing::Shape;

/// Part of a GL object.
pub(crate) enum ObjectPart {
    /// Bytes of a buffer.
    Bytes(Range<u64>),
    /// A whole level of an image.
    Level(ImageLevel),
}

/// One level of an image as CUDA sees it: packed rows, with its layers or faces one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageLevel {
    /// The image's own target.
    pub target: u32,
    pub level: u32,
    /// Width, height, and depth or layers.
    pub extent: [u64; 3],
    pub internal_format: u32,
    /// The pixel format and type that have CUDA's layout.
    pub format: u32,
    pub ty: u32,
    /// One layer.
    pub array: ArrayShape,
    /// GL stores these very bytes. It does not where CUDA pads or widens the channels.
    pub is_exact: bool,
}

impl ImageLevel {
    /// `None` if the image has no such level, shows another's storage, or has a format that CUDA lacks.
    pub fn of(object: &Object, level: u32) -> Option<Self> {
        let image = object.image().filter(|image| image.parent.is_none() && image.samples == 0)?;
        let Shape::Image(shape) = Shape::of(object) else { return None };
        let (stored, array) = (image.levels.get(&level)?, shape.array(level, 0));
        let format = cugltrace_model::gl::Format::of(stored.format);
        let [width, height, depth] = array.extent;
        let extent = [width, height, depth.max(1).saturating_mul(shape.layers())];
        let has_faces = shape.target == gl::TEXTURE_CUBE_MAP;
        if stored.format != shape.base.format
            || stored.extent != [width, height, if has_faces { 1 } else { extent[2] }]
        {
            return None;
        }
        let (pixel_format, ty) = (format.channels > 0).then(|| format.pixel_format())?;
        Some(Self {
            target: shape.target,
            level,
            extent,
            internal_format: stored.format,
            format: pixel_format,
            ty,
            array,
            is_exact: format.channels != 3 && stored.format != gl::RGBA4,
        })
    }

    /// The bytes of one row.
    pub fn pitch(&self) -> u64 {
        self.array.bounds()[0]
    }

    /// The bytes of all its layers.
    pub fn size(&self) -> u64 {
        self.pitch().saturating_mul(self.extent[1]).saturating_mul(self.extent[2])
    }
}

impl ObjectPart {
    pub fn range(&self) -> Range<u64> {
        match self {
            Self::Bytes(range) => range.clone(),
            Self::Level(level) => 0..level.size(),
        }
    }
}
