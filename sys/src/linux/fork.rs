//! State that the child of a `fork` does not inherit, since a thread that it lacks may have been using it.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

/// How many forks led to this process. Asking for its id instead would double the cost of a simulated GL call.
static FORKS: AtomicU32 = AtomicU32::new(0);

// SAFETY: the section holds functions for the loader to run, and this one uses nothing but libc.
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = count_forks;

extern "C" fn count_forks() {
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }
    if !IS_COUNTING.swap(true, Relaxed) {
        in_every_child(count);
    }
}

/// Runs `handler` in the child of every `fork`.
pub fn in_every_child(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function, and glibc forgets it if its library is unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// A static that each process makes when it first wants it. It takes no lock.
pub struct PerProcess<T> {
    /// [`FORKS`] in the process that made it, and the value.
    made: AtomicPtr<(u32, T)>,
    make: fn() -> T,
}

impl<T: Sync> PerProcess<T> {
    /// Threads that want it together may each run `make`. One value is kept, and the others leak.
    pub const fn new(make: fn() -> T) -> Self {
        Self { made: AtomicPtr::new(ptr::null_mut()), make }
    }

    /// This process's value.
    pub fn get(&self) -> &T {
        let forks = FORKS.load(Relaxed);
        loop {
            let made = self.made.load(Acquire);
            // SAFETY: it is null, or a box that is never freed.
            if let Some((_, value)) = unsafe { made.as_ref() }.filter(|(maker, _)| *maker == forks) {
                return value;
            }
            // Another library's constructor may get here before `ON_LOAD` has run.
            count_forks();
            let own = Box::into_raw(Box::new((forks, (self.make)())));
            let _ = self.made.compare_exchange(made, own, AcqRel, Acquire);
        }
    }
}
