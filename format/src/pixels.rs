//! How many bytes a GL pixel transfer touches (OpenGL 4.6, section 8.4.4).

use crate::geometry::{ByteRegion, Place};
use crate::names::gl;

/// The pixel-store state of one direction, pack or unpack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelStore {
    /// Rows start on multiples of this many bytes.
    pub alignment: u64,
    /// Pixels from one row to the next, or 0 for the transfer's width.
    pub row_length: u64,
    /// Rows from one image to the next, or 0 for the transfer's height.
    pub image_height: u64,
    /// Pixels, rows and images before the first that is transferred.
    pub skip: [u64; 3],
}

impl Default for PixelStore {
    fn default() -> Self {
        Self { alignment: 4, row_length: 0, image_height: 0, skip: [0; 3] }
    }
}

impl PixelStore {
    /// The `glPixelStore` names of the pack state, in the order of [`PixelStore::fields_mut`].
    pub const PACK: [u32; 6] = [
        gl::PACK_ALIGNMENT,
        gl::PACK_ROW_LENGTH,
        gl::PACK_IMAGE_HEIGHT,
        gl::PACK_SKIP_PIXELS,
        gl::PACK_SKIP_ROWS,
        gl::PACK_SKIP_IMAGES,
    ];
    /// As [`PixelStore::PACK`], for the unpack state.
    pub const UNPACK: [u32; 6] = [
        gl::UNPACK_ALIGNMENT,
        gl::UNPACK_ROW_LENGTH,
        gl::UNPACK_IMAGE_HEIGHT,
        gl::UNPACK_SKIP_PIXELS,
        gl::UNPACK_SKIP_ROWS,
        gl::UNPACK_SKIP_IMAGES,
    ];

    /// Every field, in the order of [`PixelStore::PACK`].
    pub fn fields_mut(&mut self) -> [&mut u64; 6] {
        let [pixels, rows, images] = &mut self.skip;
        [&mut self.alignment, &mut self.row_length, &mut self.image_height, pixels, rows, images]
    }

    /// Where a transfer's pixels lie, from its pointer. `depth` is `None` for a transfer of fewer than
    /// three dimensions, which ignores the image settings.
    ///
    /// `None` if the format or type is not known, or a row's size overflows.
    pub fn region(
        &self,
        format: u32,
        ty: u32,
        width: u64,
        height: u64,
        depth: Option<u64>,
    ) -> Option<ByteRegion> {
        let texel = texel_bytes(format, ty)?;
        let or = |set: u64, default: u64| if set == 0 { default } else { set };
        let [pixels, rows, images] = self.skip;
        Some(ByteRegion {
            place: Place::Host,
            origin: [pixels.checked_mul(texel)?, rows, depth.map_or(0, |_| images)],
            extent: [width.checked_mul(texel)?, height, depth.unwrap_or(1)],
            pitch: or(self.row_length, width).checked_mul(texel)?.checked_next_multiple_of(self.alignment)?,
            rows: or(self.image_height, height),
        })
    }

    /// Bytes from the transfer's pointer to the end of its [`region`](Self::region), unless that overflows.
    pub fn span(&self, format: u32, ty: u32, width: u64, height: u64, depth: Option<u64>) -> Option<u64> {
        if width == 0 || height == 0 || depth == Some(0) {
            return texel_bytes(format, ty).and(Some(0));
        }
        Some(self.region(format, ty, width, height, depth)?.span()).filter(|&span| span < u64::MAX)
    }
}

/// The size of one pixel of this format and type in memory.
pub fn texel_bytes(format: u32, ty: u32) -> Option<u64> {
    let channels = match format {
        gl::RED | gl::GREEN | gl::BLUE | gl::ALPHA | gl::LUMINANCE | gl::COLOR_INDEX => 1,
        gl::RED_INTEGER | gl::GREEN_INTEGER | gl::BLUE_INTEGER | gl::DEPTH_COMPONENT | gl::STENCIL_INDEX => 1,
        gl::RG | gl::RG_INTEGER | gl::LUMINANCE_ALPHA | gl::DEPTH_STENCIL => 2,
        gl::RGB | gl::BGR | gl::RGB_INTEGER | gl::BGR_INTEGER => 3,
        gl::RGBA | gl::BGRA | gl::RGBA_INTEGER | gl::BGRA_INTEGER => 4,
        _ => return None,
    };
    Some(match ty {
        gl::BYTE | gl::UNSIGNED_BYTE => channels,
        gl::SHORT | gl::UNSIGNED_SHORT | gl::HALF_FLOAT | gl::HALF_FLOAT_OES => 2 * channels,
        gl::INT | gl::UNSIGNED_INT | gl::FLOAT => 4 * channels,
        gl::UNSIGNED_BYTE_3_3_2 | gl::UNSIGNED_BYTE_2_3_3_REV => 1,
        gl::UNSIGNED_SHORT_5_6_5 | gl::UNSIGNED_SHORT_5_6_5_REV => 2,
        gl::UNSIGNED_SHORT_4_4_4_4 | gl::UNSIGNED_SHORT_4_4_4_4_REV => 2,
        gl::UNSIGNED_SHORT_5_5_5_1 | gl::UNSIGNED_SHORT_1_5_5_5_REV => 2,
        gl::UNSIGNED_INT_8_8_8_8 | gl::UNSIGNED_INT_8_8_8_8_REV => 4,
        gl::UNSIGNED_INT_10_10_10_2 | gl::UNSIGNED_INT_2_10_10_10_REV => 4,
        gl::UNSIGNED_INT_24_8 | gl::UNSIGNED_INT_10F_11F_11F_REV | gl::UNSIGNED_INT_5_9_9_9_REV => 4,
        gl::FLOAT_32_UNSIGNED_INT_24_8_REV => 8,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_but_the_last_is_padded() {
        assert_eq!(PixelStore::default().span(gl::RGB, gl::UNSIGNED_BYTE, 3, 2, None), Some(12 + 9));
    }

    #[test]
    fn image_settings_count_only_in_three_dimensions() {
        let store = PixelStore { alignment: 1, row_length: 10, image_height: 5, skip: [1, 2, 3] };
        assert_eq!(store.span(gl::RED, gl::UNSIGNED_BYTE, 4, 2, None), Some(35));
        assert_eq!(store.span(gl::RED, gl::UNSIGNED_BYTE, 4, 2, Some(2)), Some(235));
    }

    #[test]
    fn absurd_sizes_have_no_span() {
        assert_eq!(PixelStore::default().span(gl::RGBA, gl::FLOAT, u64::MAX, 2, None), None);
    }
}
