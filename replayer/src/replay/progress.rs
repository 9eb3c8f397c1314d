//! Counters that outlive a replay which crashes.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_format::{Call, Effect, Function};

/// Above every id of the call table. Functions that the table lacks are counted under 0.
const IDS: usize = 1 << 13;
const NEVER_RETURNED: u64 = u64::MAX;

/// How a call was replayed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Executed,
    Modelled,
    Skipped,
}

/// Written by one thread at a time, and read by another process. All zeros is a valid start.
#[repr(C)]
pub(crate) struct Progress {
    entries: AtomicU64,
    /// The latest call: its index plus one, its function's id and its recorded result.
    latest: [AtomicU64; 3],
    compared_bytes: AtomicU64,
    calls: [[AtomicU64; IDS]; 3],
}

/// With one writer, this needs no locked instruction.
fn add(counter: &AtomicU64, amount: u64) {
    counter.store(counter.load(Relaxed) + amount, Relaxed);
}

fn slot(function: &Function) -> usize {
    if matches!(function.effect, Effect::Unknown(_)) { 0 } else { function.id.into() }
}

impl Progress {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            entries: AtomicU64::new(0),
            latest: Default::default(),
            compared_bytes: AtomicU64::new(0),
            calls: [const { [const { AtomicU64::new(0) }; IDS] }; 3],
        })
    }

    /// Shows that the replay is alive.
    pub fn beat(&self) {
        add(&self.entries, 1);
    }

    pub fn begin(&self, call: &Call) {
        let words =
            [call.index + 1, slot(call.function) as u64, call.result.map_or(NEVER_RETURNED, u64::from)];
        for (cell, word) in self.latest.iter().zip(words) {
            cell.store(word, Relaxed);
        }
    }

    pub fn end(&self, call: &Call, way: Way) {
        add(&self.calls[way as usize][slot(call.function)], 1);
    }

    pub fn compared(&self, bytes: u64) {
        add(&self.compared_bytes, bytes);
    }

    pub fn compared_bytes(&self) -> u64 {
        self.compared_bytes.load(Relaxed)
    }

    /// Each function that was replayed in this way, with its number of calls.
    pub fn calls(&self, way: Way) -> impl Iterator<Item = (Option<&'static Function>, u64)> {
        let counts = (0..).zip(&self.calls[way as usize]).map(|(id, count)| (id, count.load(Relaxed)));
        counts.filter(|&(_, count)| count > 0).map(|(id, count)| (Function::by_id(id), count))
    }
}

#[cfg(feature = "native")]
impl Progress {
    pub fn beats(&self) -> u64 {
        self.entries.load(Relaxed)
    }

    /// The latest call to have begun, without its arguments.
    pub fn latest(&self) -> Option<Call> {
        let [number, id, result] = self.latest.each_ref().map(|cell| cell.load(Relaxed));
        let mut call = Call::new(Function::by_id(id as u16)?, 0, Vec::new());
        (call.index, call.result) = (number.checked_sub(1)?, result.try_into().ok());
        Some(call)
    }

    /// Whatever happens from now on is no call's doing.
    pub fn end_calls(&self) {
        self.latest[0].store(0, Relaxed);
    }

    /// Counts a call in which the driver died.
    pub fn end_in_crash(&self, call: &Call) {
        self.end(call, Way::Executed);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_function_has_a_counter_of_its_own() {
        assert!(super::Function::all().all(|function| (1..super::IDS).contains(&function.id.into())));
    }
}
