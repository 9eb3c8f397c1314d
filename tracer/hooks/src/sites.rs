//! Where calls are made. The hooks only collect return addresses; the launcher names them.

use std::hash::BuildHasher;
use std::ops::Range;

use cugltrace_channel::frame::Stack;
use cugltrace_format::{Api, Effect, Function};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::platform::{self, Frame, Module};
use crate::process::Process;
use crate::python;
use crate::thread::Thread;

/// Enough to get through the CUDA runtime and a launch's stubs, with a few of the program's frames to spare.
const DEPTH: usize = 12;
/// How many call sites of a loop can be recognised without a walk.
const RECENT: usize = 8;

/// When a function's calls get a site.
#[derive(Clone, Copy)]
pub enum Wanted {
    Always,
    /// From the first registration on, when findings may come to name the call.
    OnceShared,
    WhileMapped,
    OnFailure,
}

impl Wanted {
    pub const fn of(function: &Function) -> Self {
        use Effect::*;
        match function.effect {
            GlDevices | Register | RegisterExternal | Unregister | SetMapFlags | Map | Unmap
            | MappedPointer | MappedArray | MappedLevels | External | GlExternal | MapBuffer | BufferData
            | BufferStorage | TextureImage | TextureStorage | RenderbufferStorage | CreateGlContext
            | DestroyGlContext | MakeCurrent | Terminate | CreateCudaContext | DestroyCudaContext
            | ReleasePrimary | ResetPrimary | BeginCapture => Self::Always,
            Delete | UnmapBuffer | FlushBuffer => Self::OnceShared,
            Swap | GlOrdering | DeleteSync | TextureParameter | QueryBuffer | Generate | Create | Label => {
                Self::OnFailure
            }
            _ if matches!(function.api(), Api::Cuda) => Self::OnceShared,
            _ => Self::WhileMapped,
        }
    }

    #[inline]
    pub fn is_due(self, process: &Process) -> bool {
        match self {
            Self::Always => true,
            Self::OnceShared => process.cuda.has_registered(),
            Self::WhileMapped => process.cuda.has_mapping(),
            Self::OnFailure => false,
        }
    }
}

/// Return addresses, innermost first, and then zeros.
#[derive(Clone, Copy, Default)]
struct Returns {
    addresses: [usize; DEPTH],
    /// Where each lies on the thread's stack, if they were found by a walk.
    slots: [usize; DEPTH],
}

impl Returns {
    /// Whether the call at `frame` has these same callers.
    fn are_those_of(&self, frame: Frame) -> bool {
        let mut known = self.slots.iter().zip(self.addresses).take_while(|(slot, _)| **slot != 0);
        // SAFETY: a walk found each slot in this thread's stack, and none lies deeper than `frame`.
        self.slots[0] == frame.return_slot()
            && known.all(|(&slot, address)| unsafe { *(slot as *const usize) } == address)
    }
}

/// A thread's memory of the stacks that it has seen.
pub struct Sites {
    process: u32,
    stack: Option<Range<usize>>,
    /// By return address, the distance on the stack to the next one, or 0 for the outermost.
    frame_sizes: FxHashMap<usize, usize>,
    sent: FxHashSet<u64>,
    /// Stacks without Python's frames, with their ids, placed by their innermost address.
    recent: [(Returns, u64); RECENT],
}

impl Sites {
    pub fn new(process: u32) -> Self {
        Self {
            process,
            stack: None,
            frame_sizes: FxHashMap::default(),
            sent: FxHashSet::default(),
            recent: Default::default(),
        }
    }

    /// Follows frames whose sizes are known, a hundred times faster than unwinding them. A frame whose
    /// size varies leads to a word that is no known return address.
    fn walk(&mut self, frame: Frame) -> Option<Returns> {
        let stack = self.stack.get_or_insert_with(platform::thread_stack);
        let (mut slot, mut returns) = (frame.return_slot(), Returns::default());
        for (address, found_at) in returns.addresses.iter_mut().zip(&mut returns.slots) {
            *found_at = slot;
            // SAFETY: the slot is aligned, and lies in the used part of this thread's stack.
            *address = stack.contains(&slot).then(|| unsafe { *(slot as *const usize) })?;
            match *self.frame_sizes.get(address)? {
                0 => break,
                size => slot += size,
            }
        }
        Some(returns)
    }

    #[cold]
    fn unwind(&mut self, frame: Frame) -> Returns {
        let frames = platform::unwind(frame, DEPTH + 1);
        let mut addresses = [0; DEPTH];
        addresses[0] = frame.return_address();
        for (index, &(slot, address)) in frames.iter().enumerate().take(DEPTH) {
            let size = frames.get(index + 1).map_or(0, |(next, _)| next.saturating_sub(slot));
            self.frame_sizes.insert(address, size);
            addresses[index] = address;
        }
        Returns { addresses, ..Returns::default() }
    }
}

/// Sends the site of the call at `frame`.
pub fn send(thread: &Thread, frame: Frame) {
    let sites = &mut *thread.sites.borrow_mut();
    let (python, place) = (python::Stack::current(), frame.return_address() % RECENT);
    let (recent, id) = &sites.recent[place];
    if python.is_none() && recent.are_those_of(frame) {
        return thread.link().at(*id);
    }
    let returns = sites.walk(frame).unwrap_or_else(|| sites.unwind(frame));
    let id = FxBuildHasher.hash_one((sites.process, returns.addresses, &python));
    if python.is_none() {
        sites.recent[place] = (returns, id);
    }
    if sites.sent.insert(id) {
        let locate = |address: usize| {
            let module = Module::containing(address)?;
            Some((module.path(), (address - module.bias) as u64))
        };
        let native = returns.addresses.into_iter().filter_map(locate).collect();
        thread.link().stack(&Stack { id, native, python: python.map(|it| it.lines()).unwrap_or_default() });
    }
    thread.link().at(id);
}
