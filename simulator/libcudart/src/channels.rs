//! The runtime describes an element by the bits of each channel, and the driver by a format and a count.

use cugltrace_format::names::cuda::*;

use crate::driver::Element;
use crate::status::{ERROR_INVALID_CHANNELS, Status};

/// `cudaChannelFormatKind`
pub const SIGNED: u32 = 0;
pub const UNSIGNED: u32 = 1;
pub const FLOAT: u32 = 2;

/// Each of the driver's formats, with the kind and bits of its channels.
const FORMATS: [(u32, u32, i32); 8] = [
    (AD_FORMAT_UNSIGNED_INT8, UNSIGNED, 8),
    (AD_FORMAT_UNSIGNED_INT16, UNSIGNED, 16),
    (AD_FORMAT_UNSIGNED_INT32, UNSIGNED, 32),
    (AD_FORMAT_SIGNED_INT8, SIGNED, 8),
    (AD_FORMAT_SIGNED_INT16, SIGNED, 16),
    (AD_FORMAT_SIGNED_INT32, SIGNED, 32),
    (AD_FORMAT_HALF, FLOAT, 16),
    (AD_FORMAT_FLOAT, FLOAT, 32),
];

/// `cudaChannelFormatDesc`
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Channels {
    pub bits: [i32; 4],
    pub kind: u32,
}

impl Channels {
    pub fn of(element: Element) -> Status<Self> {
        let known = FORMATS.into_iter().find(|&(format, ..)| format == element.format);
        let (_, kind, bits) = known.ok_or(ERROR_INVALID_CHANNELS)?;
        Ok(Self { bits: [0, 1, 2, 3].map(|channel| if channel < element.channels { bits } else { 0 }), kind })
    }

    /// Fails unless there are one, two or four channels, all alike.
    pub fn element(self) -> Status<Element> {
        let with_counts =
            |(format, ..): (u32, u32, i32)| [1, 2, 4].map(|channels| Element { format, channels });
        let mut elements = FORMATS.into_iter().flat_map(with_counts);
        elements.find(|&element| Self::of(element) == Ok(self)).ok_or(ERROR_INVALID_CHANNELS)
    }

    pub fn bytes(self) -> usize {
        self.bits.iter().sum::<i32>() as usize / 8
    }
}
