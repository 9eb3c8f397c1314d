//! Bytes that are shared, and never copied.

use std::ops::{Deref, Range};
use std::sync::Arc;

/// Part of a blob, or of some other bytes that never change.
#[derive(Clone)]
pub(crate) struct Bytes {
    whole: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl Bytes {
    pub fn new(whole: Arc<Vec<u8>>) -> Self {
        Self { range: 0..whole.len(), whole }
    }

    /// The bytes in `range`, which must lie within these.
    pub fn part(&self, range: Range<u64>) -> Self {
        let start = self.range.start;
        Self { whole: self.whole.clone(), range: start + range.start as usize..start + range.end as usize }
    }

    /// All that these bytes keep in memory.
    pub fn whole(&self) -> &[u8] {
        &self.whole
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.whole[self.range.clone()]
    }
}
