//! Vector clocks over streams.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ids::{CudaContextId, StreamId};
use crate::moment::Moment;

/// A clock with more entries of its own is shared rather than copied.
pub(super) const MOST_COPIED: usize = 16;

/// A place in a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The stream.
    pub stream: StreamId,
    pub(super) context: CudaContextId,
    pub(super) tick: u64,
}

/// By stream, a tick. A legacy stream's also covers the blocking streams, which it has waited for.
type Ticks = FxHashMap<StreamId, u64>;

/// By stream, its context and how many of its positions are held by a mapping.
pub(super) type Marks = FxHashMap<StreamId, (CudaContextId, usize)>;

/// The latest position in each stream that something is known to come after.
#[derive(Clone, Default)]
pub(super) struct Clock {
    shared: Option<Arc<Snapshot>>,
    own: Ticks,
    /// An earlier call that waits for something that the trace does not show.
    pub unseen_wait: Option<Moment>,
}

/// A stream's clock at some time. It covers all that the stream's earlier snapshots do.
struct Snapshot {
    stream: StreamId,
    taken: u64,
    ticks: Ticks,
}

fn merge(into: &mut Ticks, from: &Ticks, marks: &Marks) {
    let matters = |stream: &StreamId| matches!(stream, StreamId::Legacy(_)) || marks.contains_key(stream);
    if into.len() > 2 * marks.len() + MOST_COPIED {
        *into = into.drain().filter(|(stream, _)| matters(stream)).collect();
    }
    for (&stream, &tick) in from.iter().filter(|(stream, _)| matters(stream)) {
        let latest = into.entry(stream).or_default();
        *latest = tick.max(*latest);
    }
}

impl Clock {
    pub(super) fn covers(&self, position: Position) -> bool {
        let has = |stream| {
            let mut parts =
                [Some(&self.own), self.shared.as_ref().map(|shared| &shared.ticks)].into_iter().flatten();
            parts.any(|ticks| ticks.get(&stream).is_some_and(|&tick| tick >= position.tick))
        };
        has(position.stream) || position.stream.is_blocking() && has(StreamId::Legacy(position.context))
    }

    /// Gives the number of entries that it gained.
    pub(super) fn absorb(&mut self, other: &Self, marks: &Marks) -> usize {
        let before = self.own.len();
        if other.unseen_wait.is_some() {
            self.unseen_wait.clone_from(&other.unseen_wait);
        }
        merge(&mut self.own, &other.own, marks);
        match (&self.shared, &other.shared) {
            (Some(ours), Some(theirs)) if ours.stream != theirs.stream => {
                merge(&mut self.own, &theirs.ticks, marks)
            }
            (Some(ours), Some(theirs)) if ours.taken >= theirs.taken => {}
            (_, Some(theirs)) => self.shared = Some(theirs.clone()),
            (_, None) => {}
        }
        self.own.len().saturating_sub(before)
    }

    pub(super) fn set(&mut self, stream: StreamId, tick: u64) {
        self.own.insert(stream, tick);
    }

    /// Moves its own entries, if they are many, into a snapshot that copies share. Gives that snapshot's size.
    pub(super) fn share(&mut self, stream: StreamId, tick: &mut u64, marks: &Marks) -> usize {
        if self.own.len() <= MOST_COPIED {
            return 0;
        }
        let mut ticks = std::mem::take(&mut self.own);
        if let Some(earlier) = &self.shared {
            merge(&mut ticks, &earlier.ticks, marks);
        }
        *tick += 1;
        self.shared.insert(Arc::new(Snapshot { stream, taken: *tick, ticks })).ticks.len()
    }

    /// The entries that it does not share.
    pub(super) fn size(&self) -> usize {
        self.own.len()
            + self.shared.as_ref().map_or(0, |shared| shared.ticks.len() / Arc::strong_count(shared))
    }
}
