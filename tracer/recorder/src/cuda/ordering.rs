//! What a trace needs, beside the arguments, to show which work a call waits for.
#![allow(unsafe_code, reason = "the driver is asked about the program's handles")]

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_format::geometry::Place;
use cugltrace_format::names::cuda::MEMORYTYPE_ARRAY;
use cugltrace_format::op::WorkOp;
use cugltrace_format::{Facts, facts};

use super::driver;
use crate::call::Call;
use crate::thread::Thread;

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

/// Puts a host function of the recorder's own ahead of the program's, so that the trace shows when that starts.
pub fn watch_host_function(call: &Call) -> Option<()> {
    static WATCHED: AtomicUsize = AtomicUsize::new(0);
    // A simulated one starts at once, which says nothing of whether the program waits for it.
    if Thread::current()?.process.simulator.is_some() {
        return None;
    }
    let (number, stream) = (WATCHED.fetch_add(1, Relaxed), call.decode().stream().handle());
    // SAFETY: the program is about to pass the same stream, and `announce` does not call CUDA.
    unsafe { driver::get()?.call_after(stream, announce, number) }?;
    call.writer().fact(facts::HOST_FUNCTION, number as u64);
    Some(())
}

extern "system" fn announce(number: usize) {
    if let Some(thread) = Thread::current() {
        thread.guard(|| thread.writer().fact(facts::HOST_FUNCTION_STARTS, number as u64));
    }
}
