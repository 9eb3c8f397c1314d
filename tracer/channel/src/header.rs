//! The part of the channel that every process maps.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use crate::memory;

/// The most threads that can be traced at once.
pub(crate) const MAX_RINGS: usize = 8192;

/// Keeps a busy word from sharing a cache line.
#[repr(C, align(128))]
pub(crate) struct Alone<T>(pub(crate) T);

/// What all processes of a recording share. It starts as zeros.
#[repr(C)]
pub struct Header {
    tickets: Alone<AtomicU64>,
    launcher_is_awake: Alone<AtomicU32>,
    pub(crate) started: AtomicU64,
    pub(crate) ring_bytes: AtomicU32,
    pub(crate) ring_count: AtomicU32,
    pub(crate) rings_used: AtomicU32,
    closed: AtomicU32,
    /// Not 0 if contents are to be recorded.
    pub contents: AtomicU32,
    /// Processes numbered so far.
    pub processes: AtomicU32,
    /// Threads numbered so far.
    pub threads: AtomicU32,
    /// Threads whose calls could not be recorded.
    pub lost_threads: AtomicU32,
    /// Blobs numbered so far.
    pub blobs: Blobs,
    /// Faults that no handler has recovered from.
    pub faults: [FaultNote; 32],
    pub(crate) owners: [AtomicU32; MAX_RINGS],
}

/// Hands out the numbers of blobs.
#[repr(C)]
pub struct Blobs(Alone<AtomicU64>);

impl Blobs {
    /// A number that no other blob has.
    pub fn next(&self) -> u64 {
        self.0.0.fetch_add(1, Relaxed)
    }
}

/// A fault, noted by a signal handler, which cannot safely write to a ring.
#[repr(C)]
pub struct FaultNote {
    /// The system's id for the thread, or 0 if the note is free.
    pub tid: AtomicU32,
    /// The system's id for its process.
    pub pid: AtomicU32,
    /// The signal.
    pub signal: AtomicU32,
    /// The address that could not be reached.
    pub address: AtomicU64,
}

impl Header {
    /// The last ticket that any thread took.
    #[inline]
    pub(crate) fn last_ticket(&self) -> u64 {
        self.tickets.0.load(SeqCst)
    }

    pub(crate) fn take_ticket(&self) -> u64 {
        self.tickets.0.fetch_add(1, SeqCst) + 1
    }

    /// The time since the recording started.
    pub(crate) fn nanoseconds(&self) -> u64 {
        memory::monotonic_nanoseconds().saturating_sub(self.started.load(Relaxed))
    }

    /// Ends the recording. Programs run on untraced.
    pub fn close(&self) {
        self.closed.store(1, SeqCst);
    }

    /// Whether the recording has ended.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed) != 0
    }

    /// Ends the launcher's [`Header::sleep`], or else its next one. Safe in a signal handler.
    pub fn wake_launcher(&self) {
        if self.launcher_is_awake.0.swap(1, SeqCst) == 0 {
            memory::wake(&self.launcher_is_awake.0);
        }
    }

    /// Lets the launcher sleep until a ring fills up, or for `longest`.
    pub fn sleep(&self, longest: Duration) {
        memory::wait_while(&self.launcher_is_awake.0, 0, longest);
        self.launcher_is_awake.0.store(0, SeqCst);
    }
}
