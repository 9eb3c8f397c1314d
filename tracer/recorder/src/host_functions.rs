//! Shows in the trace when a stream starts one of the program's host functions.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_format::facts;

use crate::call::Call;
use crate::cuda::driver;
use crate::thread::Thread;

/// Puts a host function of the recorder's own ahead of the one that `call` launches.
pub fn watch(thread: &Thread, call: &Call) -> Option<()> {
    static WATCHED: AtomicUsize = AtomicUsize::new(0);
    // A simulated one starts at once, which says nothing of whether the program waits for it.
    if thread.process.simulator.is_some() {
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
