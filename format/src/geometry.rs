//! Where the bytes of a copy, a fill or an array lie.

use std::ops::Range;

use crate::names::cuda;

/// Some memory, as a call names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Host memory.
    Host,
    /// A device address.
    Device(u64),
    /// An address on the device or the host.
    Any(u64),
    /// An array.
    Array(u64),
    /// A mipmapped array.
    Levels(u64),
    /// A kernel's parameter, which could be an address, a surface or texture object, or a plain number.
    Word(u64),
}

impl Place {
    /// Its address, if it is memory that CUDA addresses.
    pub fn address(self) -> Option<u64> {
        if let Self::Device(address) | Self::Any(address) = self { Some(address) } else { None }
    }
}

/// A box of bytes within a [`Place`]. Its offsets saturate, since a program can pass any numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ByteRegion {
    /// The memory.
    pub place: Place,
    /// The byte, row and slice at which the box starts.
    pub origin: [u64; 3],
    /// Its bytes a row, rows and slices. All 0 where they are not known, as for a kernel.
    pub extent: [u64; 3],
    /// Bytes from row to row, in memory that is not an array.
    pub pitch: u64,
    /// Rows from slice to slice, in memory that is not an array.
    pub rows: u64,
}

impl ByteRegion {
    /// One row of `size` bytes.
    pub fn line(place: Place, offset: u64, size: u64) -> Self {
        Self { origin: [offset, 0, 0], ..Self::packed(place, [size, 1, 1]) }
    }

    /// Rows and slices with nothing before or between them.
    pub fn packed(place: Place, extent: [u64; 3]) -> Self {
        Self { place, origin: [0; 3], extent, pitch: extent[0], rows: extent[1] }
    }

    /// Bytes of which only the place is known.
    pub fn somewhere_in(place: Place) -> Self {
        Self { extent: [0; 3], ..Self::line(place, 0, 0) }
    }

    /// Whether it covers no bytes, or none that are known.
    pub fn is_empty(&self) -> bool {
        self.extent.contains(&0)
    }

    /// How many bytes it covers.
    pub fn bytes(&self) -> u64 {
        self.extent.into_iter().fold(1, u64::saturating_mul)
    }

    /// Whether nothing lies between its rows.
    pub fn is_contiguous(&self) -> bool {
        let range = self.range();
        range.end - range.start == self.bytes()
    }

    /// The distance from the place's address to the start of one of the box's rows.
    pub fn row_offset(&self, row: u64, slice: u64) -> u64 {
        let [byte, first_row, first_slice] = self.origin;
        let rows_before =
            first_slice.saturating_add(slice).saturating_mul(self.rows).saturating_add(first_row);
        rows_before.saturating_add(row).saturating_mul(self.pitch).saturating_add(byte)
    }

    /// The [offset](Self::row_offset) of each row, slice by slice.
    pub fn row_offsets(self) -> impl Iterator<Item = u64> {
        let [_, rows, slices] = self.extent;
        (0..slices).flat_map(move |slice| (0..rows).map(move |row| self.row_offset(row, slice)))
    }

    /// The bytes of each row.
    pub fn row_ranges(self) -> impl Iterator<Item = Range<u64>> {
        self.row_offsets().map(move |start| start..start.saturating_add(self.extent[0]))
    }

    /// From its first byte to its last.
    pub fn range(&self) -> Range<u64> {
        let start = self.row_offset(0, 0);
        start..self.span().max(start)
    }

    /// The same box, from an address that is `offset` bytes earlier.
    pub fn after(mut self, offset: u64) -> Self {
        self.origin[0] = self.origin[0].saturating_add(offset);
        self
    }

    /// The distance from the place's address to the end of the box.
    pub fn span(&self) -> u64 {
        let [bytes, rows, slices] = self.extent;
        if self.is_empty() { 0 } else { self.row_offset(rows - 1, slices - 1).saturating_add(bytes) }
    }
}

/// What `cuArray3DGetDescriptor` says of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayShape {
    /// Width, height and depth in texels; 0 for a dimension that it lacks.
    pub extent: [u64; 3],
    /// The `CUarray_format` of each channel.
    pub format: u32,
    /// Channels in a texel.
    pub channels: u32,
    /// `CUDA_ARRAY3D_*` flags.
    pub flags: u32,
}

impl ArrayShape {
    /// The bytes of one texel, or 0 for a format that is not made of plain channels.
    pub fn texel_bytes(&self) -> u64 {
        u64::from(self.channels) * channel_bytes(self.format).unwrap_or(0)
    }

    /// Its bytes a row, rows and slices.
    pub fn bounds(&self) -> [u64; 3] {
        let [width, height, depth] = self.extent;
        [width.saturating_mul(self.texel_bytes()), height.max(1), depth.max(1)]
    }

    /// All of its bytes, packed.
    pub fn bytes(&self) -> u64 {
        self.bounds().into_iter().fold(1, u64::saturating_mul)
    }

    /// The shape of one level of a mipmapped array that has this shape.
    pub fn at_level(mut self, level: u32) -> Self {
        let has_layers = self.flags & (cuda::ARRAY3D_LAYERED | cuda::ARRAY3D_CUBEMAP) != 0;
        for side in self.extent[..if has_layers { 2 } else { 3 }].iter_mut().filter(|side| **side > 0) {
            *side = side.checked_shr(level).unwrap_or(0).max(1);
        }
        self
    }
}

/// The bytes of one channel of a `CUarray_format`, if that is made of plain channels.
pub fn channel_bytes(format: u32) -> Option<u64> {
    match format {
        cuda::AD_FORMAT_UNSIGNED_INT8 | cuda::AD_FORMAT_SIGNED_INT8 => Some(1),
        cuda::AD_FORMAT_UNSIGNED_INT16 | cuda::AD_FORMAT_SIGNED_INT16 | cuda::AD_FORMAT_HALF => Some(2),
        cuda::AD_FORMAT_UNSIGNED_INT32 | cuda::AD_FORMAT_SIGNED_INT32 | cuda::AD_FORMAT_FLOAT => Some(4),
        _ => None,
    }
}
