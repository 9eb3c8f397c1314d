//! How bytes are laid out as a picture.

use cugltrace_format::geometry::channel_bytes;
use cugltrace_format::names::{cuda, gl};
use cugltrace_format::op::PixelFormat;
use cugltrace_format::pixels::texel_bytes;
use cugltrace_format::record::{Contents, Owner};
use cugltrace_model::Scene;
use cugltrace_model::gl::ObjectId;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Shape {
    layer: u32,
    level: u32,
    extent: [u64; 3],
    #[serde(rename = "type")]
    pub(super) element: &'static str,
    channels: u64,
    /// Blue comes before red.
    is_bgr: bool,
}

/// Each type of channel: its name in `page/numbers.js`, and CUDA's and GL's constants.
const ELEMENTS: [(&str, u32, u32); 8] = [
    ("uint8", cuda::AD_FORMAT_UNSIGNED_INT8, gl::UNSIGNED_BYTE),
    ("uint16", cuda::AD_FORMAT_UNSIGNED_INT16, gl::UNSIGNED_SHORT),
    ("uint32", cuda::AD_FORMAT_UNSIGNED_INT32, gl::UNSIGNED_INT),
    ("int8", cuda::AD_FORMAT_SIGNED_INT8, gl::BYTE),
    ("int16", cuda::AD_FORMAT_SIGNED_INT16, gl::SHORT),
    ("int32", cuda::AD_FORMAT_SIGNED_INT32, gl::INT),
    ("float16", cuda::AD_FORMAT_HALF, gl::HALF_FLOAT),
    ("float32", cuda::AD_FORMAT_FLOAT, gl::FLOAT),
];

impl Shape {
    /// `None` for a buffer, and for an image that can only be shown as bytes.
    pub(super) fn of_image(contents: &Contents) -> Option<Self> {
        let Owner::SharedImage { layer, level, extent, format, channels, .. } = contents.of else {
            return None;
        };
        let (extent, channels) = (extent.map(u64::from), u64::from(channels));
        let (element, ..) = ELEMENTS.into_iter().find(|&(_, known, _)| known == format)?;
        let size = extent.into_iter().chain([channels]).try_fold(channel_bytes(format)?, u64::checked_mul)?;
        let shape = Self { layer, level, extent, element, channels, is_bgr: false };
        (size == contents.size && channels <= 4).then_some(shape)
    }

    /// The pixel buffer that a GL call reads or writes, and the picture that the call takes it for.
    pub(super) fn of_pixel_buffer(scene: &Scene) -> Option<(ObjectId, Self)> {
        let transfer = scene.transfer()?;
        let (buffer, ([width, height, depth], _)) = (transfer.buffer?, scene.transferred_extent()?);
        let PixelFormat { format, ty } = scene.call.pixel_format()?;
        let channel = if ty == gl::UNSIGNED_INT_8_8_8_8_REV { gl::UNSIGNED_BYTE } else { ty };
        let (element, array_format, _) = ELEMENTS.into_iter().find(|&(.., known)| known == channel)?;
        let extent = [width.max(transfer.store.row_length), height, depth];
        let is_bgr = [gl::BGR, gl::BGRA, gl::BGR_INTEGER, gl::BGRA_INTEGER].contains(&format);
        let channels = texel_bytes(format, ty)? / channel_bytes(array_format)?;
        let shape = Self { layer: 0, level: 0, extent, element, channels, is_bgr };
        (!extent.contains(&0)).then_some((buffer, shape))
    }
}
