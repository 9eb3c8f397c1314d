//! The return addresses on the calling thread's stack.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ops::Range;
use std::{mem, ptr};

use rustc_hash::FxHashMap;

use crate::arch::Frame;

/// Enough to get through the CUDA runtime and a launch's stubs, with a few of the program's frames to spare.
const DEPTH: usize = 12;

/// Keeps a value that holds addresses in a stack on the thread of that stack.
type OnOneThread = PhantomData<*const ()>;

/// The callers of a function.
#[derive(Clone, Copy, Default)]
pub struct Callers {
    addresses: [usize; DEPTH],
    /// Where each lies on the thread's stack, if they were found by a walk.
    slots: [usize; DEPTH],
    thread: OnOneThread,
}

impl Callers {
    /// Their return addresses, innermost first, and then zeros.
    #[inline]
    pub fn addresses(&self) -> [usize; DEPTH] {
        self.addresses
    }

    /// Whether the call at `frame` has these same callers.
    #[inline]
    pub fn are_those_of(&self, frame: Frame) -> bool {
        let mut known = self.slots.iter().zip(self.addresses).take_while(|(slot, _)| **slot != 0);
        // SAFETY: a walk found each slot in this thread's stack, and none lies deeper than `frame`.
        self.slots[0] == frame.return_slot()
            && known.all(|(&slot, address)| unsafe { *(slot as *const usize) } == address)
    }
}

/// Finds the callers of one thread's calls, and learns the sizes of their frames as it goes.
#[derive(Default)]
pub struct Walker {
    stack: Option<Range<usize>>,
    /// By return address, the distance on the stack to the next one, or 0 for the outermost.
    frame_sizes: FxHashMap<usize, usize>,
    thread: OnOneThread,
}

impl Walker {
    /// The callers of the function at `frame`.
    pub fn callers(&mut self, frame: Frame) -> Callers {
        self.walk(frame).unwrap_or_else(|| self.unwind(frame))
    }

    /// Follows frames whose sizes are known, a hundred times faster than unwinding them. A frame whose
    /// size varies leads to a word that is no known return address.
    fn walk(&mut self, frame: Frame) -> Option<Callers> {
        let stack = self.stack.get_or_insert_with(thread_stack);
        let (mut slot, mut callers) = (frame.return_slot(), Callers::default());
        for (address, found_at) in callers.addresses.iter_mut().zip(&mut callers.slots) {
            *found_at = slot;
            // SAFETY: the slot is aligned, and lies in the used part of this thread's stack.
            *address = stack.contains(&slot).then(|| unsafe { *(slot as *const usize) })?;
            match *self.frame_sizes.get(address)? {
                0 => break,
                size => slot += size,
            }
        }
        Some(callers)
    }

    #[cold]
    fn unwind(&mut self, frame: Frame) -> Callers {
        let frames = unwind(frame, DEPTH + 1);
        let mut addresses = [0; DEPTH];
        addresses[0] = frame.return_address();
        for (index, &(slot, address)) in frames.iter().enumerate().take(DEPTH) {
            let size = frames.get(index + 1).map_or(0, |(next, _)| next.saturating_sub(slot));
            self.frame_sizes.insert(address, size);
            addresses[index] = address;
        }
        Callers { addresses, ..Callers::default() }
    }
}

/// The addresses of the calling thread's stack, or none if they are not known.
fn thread_stack() -> Range<usize> {
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read only once they have been filled in.
    unsafe {
        let mut attributes = mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    start as usize..start as usize + size
}

/// From `frame` outwards: where each return address lies on the stack, and that address.
fn unwind(frame: Frame, most: usize) -> Vec<(usize, usize)> {
    struct Walk {
        first_slot: usize,
        most: usize,
        found: Vec<(usize, usize)>,
    }
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
            walk: *mut c_void,
        ) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    }
    extern "C" fn visit(context: *mut c_void, walk: *mut c_void) -> c_int {
        // SAFETY: the unwinder gives its own context, and the `Walk` that it was given.
        let (walk, address, stack_pointer) =
            unsafe { (&mut *walk.cast::<Walk>(), _Unwind_GetIP(context), _Unwind_GetCFA(context)) };
        let slot = stack_pointer.wrapping_sub(size_of::<usize>());
        if slot >= walk.first_slot && address != 0 {
            walk.found.push((slot, address));
        }
        (walk.found.len() >= walk.most).into()
    }
    let mut walk = Walk { first_slot: frame.return_slot(), most, found: Vec::with_capacity(most) };
    // SAFETY: `visit` takes the pointer as a `Walk`.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk.found
}
