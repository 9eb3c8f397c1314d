//! The return addresses on the calling thread's stack.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ops::Range;
use std::{mem, ptr};

use rustc_hash::FxHashMap;

use crate::arch::Frame;
use crate::module;

/// Keeps a value that holds addresses in a stack on the thread of that stack.
type OnOneThread = PhantomData<*const ()>;

/// The callers of a function.
#[derive(Default)]
pub struct Callers {
    addresses: Vec<usize>,
    /// Where each lies on the thread's stack, if they were found by a walk.
    slots: Vec<usize>,
    thread: OnOneThread,
}

impl Callers {
    /// Their return addresses, innermost first.
    #[inline]
    pub fn addresses(&self) -> &[usize] {
        &self.addresses
    }

    /// Whether the call at `frame` has these same callers.
    #[inline]
    pub fn are_those_of(&self, frame: Frame) -> bool {
        let mut known = self.slots.iter().zip(&self.addresses);
        // SAFETY: a walk found each slot in this thread's stack, and none lies deeper than `frame`.
        self.slots.first() == Some(&frame.return_slot())
            && known.all(|(&slot, &address)| unsafe { *(slot as *const usize) } == address)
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
    /// Overwrites `callers` with those of the function at `frame`, up to `depth` of them.
    pub fn find(&mut self, frame: Frame, depth: usize, callers: &mut Callers) {
        if self.walk(frame, depth, callers).is_none() {
            self.learn(frame, depth, callers);
        }
    }

    /// Follows frames whose sizes are known, a hundred times faster than unwinding them. A frame whose
    /// size varies leads to a word that is no known return address.
    fn walk(&mut self, frame: Frame, depth: usize, callers: &mut Callers) -> Option<()> {
        let stack = self.stack.get_or_insert_with(thread_stack);
        let mut slot = frame.return_slot();
        callers.addresses.clear();
        callers.slots.clear();
        for _ in 0..depth {
            // SAFETY: the slot is aligned, and lies in the used part of this thread's stack.
            let address = stack.contains(&slot).then(|| unsafe { *(slot as *const usize) })?;
            callers.addresses.push(address);
            callers.slots.push(slot);
            match *self.frame_sizes.get(&address)? {
                0 => break,
                size => slot += size,
            }
        }
        Some(())
    }

    #[cold]
    fn learn(&mut self, frame: Frame, depth: usize, callers: &mut Callers) {
        let frames = unwind(frame.return_slot(), depth + 1);
        callers.addresses.clear();
        callers.slots.clear();
        for (index, unwound) in frames.iter().enumerate().take(depth) {
            let size = frames.get(index + 1).map_or(0, |next| next.slot.saturating_sub(unwound.slot));
            self.frame_sizes.insert(unwound.address, size);
            callers.addresses.push(unwound.address);
        }
        if frames.is_empty() {
            callers.addresses.push(frame.return_address());
        }
    }
}

/// In a signal handler, the program's frames that the signal interrupted, as return addresses. It allocates.
pub fn interrupted(depth: usize) -> Vec<usize> {
    let frames = unwind(0, depth).into_iter().skip_while(|frame| !frame.is_interrupted);
    // A return address lies just past the instruction that it stands for.
    let addresses: Vec<_> = frames.map(|frame| frame.address + usize::from(frame.is_interrupted)).collect();
    // Within a hooked call, the inner frames are the driver's.
    addresses.rsplit(|&address| module::is_ours(address)).next().unwrap_or_default().to_vec()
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

/// A frame, as the system's unwinder gives it.
struct Unwound {
    address: usize,
    /// Where the address lies on the stack.
    slot: usize,
    /// A signal interrupted it, so the address is that of an instruction and not one to return to.
    is_interrupted: bool,
}

/// The calling thread's frames, from `first_slot` outwards.
fn unwind(first_slot: usize, most: usize) -> Vec<Unwound> {
    struct Walk {
        first_slot: usize,
        most: usize,
        found: Vec<Unwound>,
    }
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
            walk: *mut c_void,
        ) -> c_int;
        fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: &mut c_int) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    }
    extern "C" fn visit(context: *mut c_void, walk: *mut c_void) -> c_int {
        let mut is_interrupted = 0;
        // SAFETY: the unwinder gives its own context, and the `Walk` that it was given.
        let (walk, address, stack_pointer) = unsafe {
            (
                &mut *walk.cast::<Walk>(),
                _Unwind_GetIPInfo(context, &mut is_interrupted),
                _Unwind_GetCFA(context),
            )
        };
        let slot = stack_pointer.wrapping_sub(size_of::<usize>());
        if slot >= walk.first_slot && address != 0 {
            walk.found.push(Unwound { address, slot, is_interrupted: is_interrupted != 0 });
        }
        (walk.found.len() >= walk.most).into()
    }
    let mut walk = Walk { first_slot, most, found: Vec::new() };
    // SAFETY: `visit` takes the pointer as a `Walk`.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk.found
}
