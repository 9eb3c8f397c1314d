//! Sends where the CPU touched a device pointer, from the signal handler of the thread that did.

use cugltrace_capture::Memory;
use cugltrace_channel::Header;
use cugltrace_sys::faults::Observer;
use cugltrace_sys::readable;

use crate::cuda::mapped_span;
use crate::thread::Thread;

/// Hears of faults, and passes each on to the header.
pub struct FaultSites(pub &'static Header);

impl Observer for FaultSites {
    fn faulted(&self, signal: u32, address: u64) {
        self.0.faulted(signal, address);
        // Any other fault may be within `malloc`, where a stack cannot be taken.
        if mapped_span::contains(address)
            && let Some(thread) = Thread::current()
            && let Some(mut writer) = thread.writer_if_usable()
            && let Ok(sites) = thread.sites.try_borrow()
        {
            // SAFETY: only the interpreter's frames are read, which last until this thread goes on.
            let memory = unsafe { Memory::checked(&address, readable::is_readable) };
            thread.guard(|| sites.send_fault(&mut writer, memory));
        }
    }

    fn recovered(&self) {
        self.0.recovered();
    }

    fn dying(&self, signal: u32) {
        self.0.dying(signal);
    }
}
