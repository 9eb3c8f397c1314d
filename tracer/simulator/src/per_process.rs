//! Statics that the child of a `fork` does not inherit, since a thread that it lacks may have been using them.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::{process, ptr};

/// A value that each process makes when it first wants it.
pub struct PerProcess<T> {
    /// The id of the process that made it, and the value.
    made: AtomicPtr<(u32, T)>,
    make: fn() -> T,
}

impl<T: Sync> PerProcess<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { made: AtomicPtr::new(ptr::null_mut()), make }
    }

    pub fn get(&self) -> &T {
        let pid = process::id();
        loop {
            let made = self.made.load(Acquire);
            // SAFETY: it is null, or a box that is never freed.
            if let Some((_, value)) = unsafe { made.as_ref() }.filter(|(maker, _)| *maker == pid) {
                return value;
            }
            // The loser of a race leaks its own.
            let own = Box::into_raw(Box::new((pid, (self.make)())));
            let _ = self.made.compare_exchange(made, own, AcqRel, Acquire);
        }
    }
}
