//! A hooked function, and the real functions behind it.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use cugltrace_format::names::cuda;

use crate::call::{self, Traced};
use crate::lookup;
use crate::platform::Frame;

/// A function has several addresses in one process: each of libGL, libOpenGL and libGLESv2 exports
/// it, and `GetProcAddress` gives another. Each gets a slot, with an entry point of its own.
pub const SLOTS: usize = 5;
/// The slot of the symbol that this library exports.
pub const EXPORTED: usize = 0;

pub struct Hook {
    pub name: &'static CStr,
    pub role: Role,
    /// The entry point of a slot other than [`EXPORTED`].
    pub entry: fn(slot: usize) -> usize,
    /// Calls a function of this one's signature.
    pub invoke: unsafe fn(function: usize, words: &[u64]) -> u64,
    pub reals: [AtomicUsize; SLOTS],
    pub evictions: AtomicUsize,
}

pub enum Role {
    /// Its calls are recorded.
    Traced(Traced),
    /// Its calls are only followed or corrected, by this function.
    Watched(fn(&Pending) -> u64),
}

/// A call that the program has made, and that the driver has not yet seen.
pub struct Pending<'a> {
    pub hook: &'static Hook,
    pub real: usize,
    pub words: &'a [u64],
    pub frame: Frame,
}

impl Pending<'_> {
    /// Makes the call.
    #[inline]
    pub fn proceed(&self) -> u64 {
        // SAFETY: `real` was found under the hook's name, and the arguments are the program's.
        unsafe { (self.hook.invoke)(self.real, self.words) }
    }

    /// Makes the call with other arguments.
    ///
    /// # Safety
    /// They must be valid for the function.
    pub unsafe fn proceed_with(&self, words: &[u64]) -> u64 {
        // SAFETY: as in `proceed`; the caller vouches for the arguments.
        unsafe { (self.hook.invoke)(self.real, words) }
    }
}

impl Hook {
    /// Where every entry point leads. There is a copy for each number of arguments, with its loops unrolled.
    #[inline(never)]
    pub fn intercept<const N: usize>(&'static self, slot: usize, words: &[u64; N], frame: Frame) -> u64 {
        let real = match self.reals[slot].load(Acquire) {
            0 => match self.bind_export(frame) {
                Some(real) => real,
                // Only a weak reference or a cached lookup gets here: no library has the function.
                None if self.name.to_bytes().starts_with(b"cu") => return cuda::ERROR_NOT_FOUND.into(),
                None => return 0,
            },
            real => real,
        };
        let pending = Pending { hook: self, real, words, frame };
        match &self.role {
            Role::Traced(traced) if traced.is_quick => call::trace_quickly(traced, &pending),
            Role::Traced(traced) if traced.is_short_launch => call::trace_launch(traced, &pending),
            Role::Traced(traced) => call::trace(traced, &pending),
            Role::Watched(watch) => watch(&pending),
        }
    }

    /// An entry point that leads to `real`.
    pub fn wrap(&self, real: usize) -> usize {
        let takes = |slot: &usize| {
            self.reals[*slot].compare_exchange(0, real, AcqRel, Acquire).err().is_none_or(|held| held == real)
        };
        let slot = (1..SLOTS).find(takes).unwrap_or_else(|| {
            // So many addresses come from a library that is unloaded and loaded again. Drop the oldest.
            let slot = 1 + self.evictions.fetch_add(1, Relaxed) % (SLOTS - 1);
            self.reals[slot].store(real, Release);
            slot
        });
        (self.entry)(slot)
    }

    #[cold]
    fn bind_export(&self, frame: Frame) -> Option<usize> {
        let real = lookup::behind_export(self.name, frame.return_address())?;
        self.reals[EXPORTED].store(real, Release);
        Some(real)
    }
}
