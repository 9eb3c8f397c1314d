//! The least range of addresses that holds every buffer mapped so far, for a signal handler to read.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Taken for a buffer's size where the program does not ask for that.
const UNSTATED_SIZE: u64 = 1 << 24;

static START: AtomicU64 = AtomicU64::new(u64::MAX);
static END: AtomicU64 = AtomicU64::new(0);

pub fn add(pointer: u64, size: Option<u64>) {
    START.fetch_min(pointer, Relaxed);
    END.fetch_max(pointer.saturating_add(size.unwrap_or(UNSTATED_SIZE)), Relaxed);
}

pub fn contains(address: u64) -> bool {
    (START.load(Relaxed)..END.load(Relaxed)).contains(&address)
}
