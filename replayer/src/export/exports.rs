//! What a program has passed between APIs so far.

use cugltrace_format::{Call, Effect};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::handles::Handle;

/// The exports and imports that have been written.
#[derive(Default)]
pub(super) struct Exports {
    /// By identity or else by number, the variable for each descriptor.
    pub descriptors: FxHashMap<u64, String>,
    /// By number, the variable that an import last took.
    pub taken: FxHashMap<u64, String>,
    /// GL's memory objects and semaphores that have imported something.
    pub imported: FxHashSet<Handle>,
    /// GL imports memory, which may be CUDA's.
    pub gl_imports: bool,
    /// Another process imports semaphores, so a wait may be for a signal that is not written.
    pub has_peer: bool,
}

impl Exports {
    /// For one process of a trace with these calls.
    pub fn new<'a>(process: u32, calls: impl Iterator<Item = &'a Call>) -> Self {
        let mut exports = Self::default();
        for call in calls {
            let (effect, is_own) = (call.function.effect, call.process == process);
            exports.gl_imports |= is_own && effect == Effect::ImportMemoryObject;
            exports.has_peer |=
                !is_own && matches!(effect, Effect::ImportSemaphore | Effect::ImportGlSemaphore);
        }
        exports
    }
}
