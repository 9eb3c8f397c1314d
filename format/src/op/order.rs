//! What a call shows about the progress of GL's and CUDA's work.

use super::{ControlOp, Ordering, StreamOp, WorkOp};
use crate::geometry::{ByteRegion, Place};
use crate::names::gl;
use crate::{Call, Value, facts};

const EGL_SYNC_STATUS: u64 = 0x30F1;
const EGL_SIGNALED: u64 = 0x30F2;
const EGL_CONDITION_SATISFIED: u64 = 0x30F6;

impl Call {
    /// Whether an EGL or GLX call that succeeded found the work that it asked about to be done.
    pub(super) fn egl_has_finished(&self) -> bool {
        if self.has("attribute") {
            self.number("attribute") == Some(EGL_SYNC_STATUS) && self.number("value") == Some(EGL_SIGNALED)
        } else {
            !self.has("sync") || self.returned.number() == Some(EGL_CONDITION_SATISFIED)
        }
    }

    /// The GL fence that it found to have been reached.
    pub fn reached_fence(&self) -> Option<u64> {
        let is_reached = if let ControlOp::GlOrdering { ordering: Ordering::ClientWait } =
            ControlOp::of(self)?
        {
            matches!(self.returned.number()? as u32, gl::ALREADY_SIGNALED | gl::CONDITION_SATISFIED)
        } else {
            self.optional_uint("pname")? == gl::SYNC_STATUS && self.optional_uint("values")? == gl::SIGNALED
        };
        self.number("sync").filter(|_| is_reached)
    }

    /// Whether a map or unmap orders GL against all of its context's streams, as the deprecated ones that take none do.
    pub fn joins_all_streams(&self) -> bool {
        self.resources().is_legacy && self.stream_argument().is_none()
    }

    /// The context that a CUDA call is given to work in, in place of the thread's.
    #[inline]
    pub fn context_argument(&self) -> Option<u64> {
        StreamOp::includes(self.function.effect).then(|| self.number("context"))?
    }

    /// For each of its [accesses](Self::accesses), the entry of [`facts::MEMORY_TYPES`], if it has that.
    pub fn memory_types(&self) -> &[u64] {
        self.details().facts.get(facts::MEMORY_TYPES).map_or(&[], Value::numbers)
    }

    /// The host addresses of a copy's source and destination, given the `words` that it was called with.
    /// One means something only where that side's place is [`Place::Host`].
    pub fn host_addresses(&self, words: &[u64]) -> [u64; 2] {
        match (self.strided_copy(), WorkOp::of(self)) {
            (Some(copy), _) => copy.sides.map(|side| side.host),
            (None, Some(WorkOp::CopyMemory { transfer: Some(transfer), .. })) => {
                transfer.parameters.map(|position| words[position])
            }
            _ => [0; 2],
        }
    }

    pub(super) fn value_region(&self) -> ByteRegion {
        ByteRegion::line(Place::Device(self.word("address")), 0, self.fill_value_bytes())
    }
}
