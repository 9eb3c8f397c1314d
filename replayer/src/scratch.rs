//! Stands in for device memory that no call of the trace can allocate again: a module's variable, a
//! decoder's frame, another process's memory, or what `cuMemMap` has mapped.

use std::ops::Range;

use cugltrace_format::geometry::Place;
use cugltrace_format::names::cuda::MEMORYTYPE_DEVICE;
use cugltrace_format::op::{Mode, Rerun};
use cugltrace_model::Scene;

/// The ranges of device addresses that a copy or fill needs scratch memory for, given which addresses are
/// backed already. None overlap. A call that failed may have failed for its addresses, and so gets none.
pub(crate) fn ranges(scene: &Scene, is_backed: impl Fn(u64) -> bool) -> Vec<Range<u64>> {
    let call = scene.call;
    // Allocating would spoil a capture.
    if !call.succeeded() || call.rerun() != Rerun::Exact || scene.cuda.streams.is_capturing() {
        return Vec::new();
    }
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for (index, access) in call.accesses().iter().enumerate() {
        let is_on_device = |address| match call.memory_types().get(index) {
            Some(&kind) => kind == u64::from(MEMORYTYPE_DEVICE),
            None => scene.cuda.memory.region(address).is_some_and(|region| !region.is_host_visible),
        };
        let start = match access.region.place {
            Place::Device(address) => address,
            Place::Any(address) if is_on_device(address) => address,
            _ => continue,
        };
        if access.mode == Mode::View || access.region.is_empty() || is_backed(start) {
            continue;
        }
        let range = start..start.saturating_add(access.region.span());
        match ranges.last_mut().filter(|last| last.start < range.end && range.start < last.end) {
            Some(last) => *last = last.start.min(range.start)..last.end.max(range.end),
            None => ranges.push(range),
        }
    }
    ranges
}
