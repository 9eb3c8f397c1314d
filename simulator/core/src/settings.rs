//! What a program sets only to read it back, or for the recorder to.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Settings {
    /// The flags of the primary context.
    pub primary_flags: u32,
    /// By handle, those of the other contexts.
    pub(crate) context_flags: FxHashMap<u64, u32>,
    /// By the stream's handle.
    pub(crate) priorities: FxHashMap<u64, i32>,
}

impl Settings {
    /// The flags of the context with this handle.
    pub fn flags_of(&mut self, context: u64) -> &mut u32 {
        self.context_flags.get_mut(&context).unwrap_or(&mut self.primary_flags)
    }
}
