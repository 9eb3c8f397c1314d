//! The rows of allocations that the driver has padded.

use cugltrace_format::Call;
use cugltrace_format::geometry::ByteRegion;
use cugltrace_format::op::{AllocationSize, MemoryOp, WorkOp};

use super::memory::Memory;
use crate::moment::Moment;

/// An allocation from `cuMemAllocPitch`.
#[derive(Clone, Debug)]
pub struct Pitched {
    /// The call that made it.
    pub made: Moment,
    /// Bytes in a row.
    pub width: u64,
    /// Rows.
    pub height: u64,
    /// Bytes from row to row, as the driver chose.
    pub pitch: u64,
    /// The last copy that filled it and its pitch, if that was another.
    pub filled_otherwise: Option<(Moment, u64)>,
}

impl Pitched {
    /// Bytes from row to row, as its contents lie.
    pub fn filled_pitch(&self) -> u64 {
        self.filled_otherwise.as_ref().map_or(self.pitch, |&(_, pitch)| pitch)
    }

    /// The pitch with which a copy from its start takes its rows, if the copy shows one.
    pub fn pitch_of(&self, copy: &ByteRegion) -> Option<u64> {
        let [bytes, rows, _] = copy.extent;
        if rows > 1 && copy.pitch != bytes {
            return Some(copy.pitch);
        }
        let size = copy.bytes();
        let is_padded = [0, self.width].contains(&(size % self.pitch));
        if size == self.width.saturating_mul(self.height) || rows > 1 && bytes == self.width {
            Some(self.width)
        } else if is_padded {
            Some(self.pitch)
        } else {
            size.is_multiple_of(self.width).then_some(self.width)
        }
    }
}

impl Memory {
    /// The padded allocation that one side of a copy starts at.
    pub fn pitched(&self, side: &ByteRegion) -> Option<&Pitched> {
        self.pitched.get(&side.place.address()?).filter(|_| side.origin == [0; 3])
    }

    /// Takes in a call that succeeded, and that has been applied otherwise.
    pub(crate) fn follow_pitches(&mut self, call: &Call) {
        if let Some(MemoryOp::Allocate {
            pointer: Some(start),
            size: AllocationSize::Pitched { width: width @ 1.., height: height @ 2.., pitch: Some(pitch) },
            ..
        }) = MemoryOp::of(call)
            && pitch > width
        {
            self.pitched
                .insert(start, Pitched { made: call.into(), width, height, pitch, filled_otherwise: None });
        } else if !self.pitched.is_empty()
            && let Some(WorkOp::CopyMemory { transfer: Some(transfer), .. }) = WorkOp::of(call)
            && let [_, destination] = transfer.regions
            && destination.origin == [0; 3]
            && let Some(rows) = destination.place.address().and_then(|start| self.pitched.get_mut(&start))
            && let Some(pitch) = rows.pitch_of(&destination)
        {
            rows.filled_otherwise = (!pitch.is_multiple_of(rows.pitch)).then(|| (call.into(), pitch));
        }
    }
}
