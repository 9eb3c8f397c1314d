//! Records that a thread sends once, and from then on only refers to.

use cugltrace_channel::frame;
use rustc_hash::FxHashMap;

/// By thread, and then by id.
#[derive(Default)]
pub struct CachedRecords(FxHashMap<u32, FxHashMap<u64, Box<[u8]>>>);

impl CachedRecords {
    /// Takes the body of a `KEEP` frame.
    pub fn add(&mut self, body: &[u8]) {
        if let Some((thread, id, record)) = frame::split_key(body) {
            self.0.entry(thread).or_default().insert(id, record.into());
        }
    }

    /// The record for the body of a `KEPT` frame.
    pub fn find(&self, body: &[u8]) -> Option<&[u8]> {
        let (thread, id, _) = frame::split_key(body)?;
        Some(self.0.get(&thread)?.get(&id)?)
    }

    pub fn forget(&mut self, thread: u32) {
        self.0.remove(&thread);
    }
}
