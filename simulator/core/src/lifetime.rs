//! When a process can no longer use the driver: after a `fork`, and once it exits.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use cugltrace_format::names::cuda::{ERROR_DEINITIALIZED, ERROR_NOT_INITIALIZED};
use cugltrace_sys::process;

use crate::status::{Status, require};

/// The id of the process that started the driver, or 0. The child of a `fork` inherits it.
static STARTED_IN: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// As NVIDIA's does, the driver shuts down before the destructors of globals that are older than its start.
pub fn start() {
    extern "C" fn shut_down() {
        IS_EXITING.store(true, Relaxed);
    }
    if STARTED_IN.swap(std::process::id(), Relaxed) == 0 {
        process::at_exit(shut_down);
    }
}

/// Whether this process was forked from one that had started the driver.
pub fn is_inherited() -> bool {
    ![0, std::process::id()].contains(&STARTED_IN.load(Relaxed))
}

/// Fails as every call does in such a child, or after the shutdown.
pub fn require_usable(is_inherited: bool) -> Status {
    require(!is_inherited, ERROR_NOT_INITIALIZED).and(require(!IS_EXITING.load(Relaxed), ERROR_DEINITIALIZED))
}
