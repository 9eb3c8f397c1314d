//! Statics that the child of a `fork` does not inherit, since a thread that it lacks may have been using them.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// How many forks led to this process. Asking for its id instead would double the cost of a GL call.
static FORKS: AtomicU32 = AtomicU32::new(0);

// SAFETY: the section holds functions for the loader to run, and this one uses nothing but libc.
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = count_forks;

extern "C" fn count_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only changes an atomic.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// A value that each process makes when it first wants it.
pub struct PerProcess<T> {
    /// [`FORKS`] in the process that made it, and the value.
    made: AtomicPtr<(u32, T)>,
    make: fn() -> T,
}

impl<T: Sync> PerProcess<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { made: AtomicPtr::new(ptr::null_mut()), make }
    }

    pub fn get(&self) -> &T {
        let forks = FORKS.load(Relaxed);
        loop {
            let made = self.made.load(Acquire);
            // SAFETY: it is null, or a box that is never freed.
            if let Some((_, value)) = unsafe { made.as_ref() }.filter(|(maker, _)| *maker == forks) {
                return value;
            }
            // The loser of a race leaks its own.
            let own = Box::into_raw(Box::new((forks, (self.make)())));
            let _ = self.made.compare_exchange(made, own, AcqRel, Acquire);
        }
    }
}
