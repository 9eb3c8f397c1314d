//! What a trace needs, beside the arguments, to show which work a call waits for.
#![allow(unsafe_code, reason = "the driver is asked about the program's handles")]

use cugltrace_format::geometry::Place;
use cugltrace_format::names::cuda::MEMORYTYPE_ARRAY;
use cugltrace_format::op::WorkOp;
use cugltrace_format::{Facts, facts};

use super::driver;
use crate::call::Call;

/// Sends what kind of memory a copy or fill has used. Whether it waits depends on that.
pub fn send_memory_types(call: &Call) -> Option<()> {
    let (driver, decoded) = (driver::get()?, call.decode());
    let host_addresses = decoded.host_addresses(call.arguments.words);
    let mut is_synchronous = decoded.stream_argument().is_none() && driver.has_synchronous_context();
    let mut types = Vec::new();
    for (access, host_address) in decoded.accesses().iter().zip(host_addresses) {
        let (kind, has_flag) = match access.region.place {
            Place::Array(_) => (MEMORYTYPE_ARRAY, false),
            place => driver.memory_type(place.address().unwrap_or(host_address))?,
        };
        types.push(u64::from(kind));
        is_synchronous |= has_flag;
    }
    let mut found = Facts::default();
    found.set(facts::MEMORY_TYPES, types);
    if is_synchronous {
        found.set(facts::SYNC_MEMOPS, 1);
    }
    call.writer().facts(found);
    Some(())
}

/// Sends the copies of a 3D batch that has succeeded.
pub fn send_batched_copies(call: &Call) {
    if matches!(WorkOp::of(&call.decode()), Some(WorkOp::CopyBatch { is_3d: true, .. }))
        // SAFETY: the driver has just accepted each array.
        && let Some(copies) = call.arguments.batched_copies(|array| unsafe { driver::get()?.texel_bytes(array) })
    {
        call.writer().fact(facts::BATCHED_COPIES, copies);
    }
}
