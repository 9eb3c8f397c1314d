//! The numbers that stand for the simulated driver's objects.

/// Handles are never reused, so that a stale one is always noticed.
#[derive(Default)]
pub struct Handles {
    made: u64,
}

impl Handles {
    /// Graphs and their nodes have a range of their own.
    pub(crate) fn for_graphs() -> Self {
        Self { made: 1 << 36 }
    }

    /// A new one.
    pub fn make(&mut self) -> u64 {
        /// Far from every address, and from the small numbers that have meanings of their own.
        const BASE: u64 = 0x1000_0000_0000;
        /// A real driver's handles are aligned pointers.
        const STEP: u64 = 16;
        self.made += 1;
        BASE + self.made * STEP
    }
}
