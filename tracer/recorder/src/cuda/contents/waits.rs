//! Waiting for the GPU, which may itself be waiting for a signal that this very thread is yet to give.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cugltrace_driver::cuda::Functions;

use crate::call::Call;

const PATIENCE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_micros(50);

#[derive(Default)]
pub struct Waits {
    expects_semaphores: AtomicBool,
    has_given_up: AtomicBool,
}

impl Waits {
    /// From now on a stream gets a limited time, and once that has run out no more.
    pub fn expect_semaphores(&self) {
        self.expects_semaphores.store(true, Relaxed);
    }

    /// # Safety
    /// The stream must be live, and run its work.
    pub unsafe fn wait_for(&self, driver: &Functions, stream: u64, call: &Call) -> Option<()> {
        if !self.expects_semaphores.load(Relaxed) {
            // SAFETY: the caller vouches for the stream.
            return unsafe { driver.cuStreamSynchronize(stream as usize) }.ok();
        }
        // SAFETY: as above.
        let is_idle = || unsafe { driver.is_idle(stream) };
        if !self.has_given_up.load(Relaxed) && !patiently(|| is_idle() != Some(false)) {
            self.has_given_up.store(true, Relaxed);
            let text = "a stream waited long for a semaphore, so some contents are left out";
            call.writer().remark(text.to_owned());
        }
        is_idle()?.then_some(())
    }
}

/// Waits a limited time for something, and says whether it came.
pub fn patiently(has_come: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !has_come() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    true
}
