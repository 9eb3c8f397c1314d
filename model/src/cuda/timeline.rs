//! Whether one piece of work is ordered before another.
//!
//! Only maps and work on mapped resources are ever compared, so only they get a [`Position`]. Each
//! stream has a vector clock over those positions, which is empty while nothing is mapped.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{CudaContextId, StreamId};

/// A clock with more entries of its own is shared rather than copied.
const MOST_COPIED: usize = 16;

/// A place in a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The stream.
    pub stream: StreamId,
    context: CudaContextId,
    tick: u64,
}

/// By stream, a tick. A legacy stream's also covers the blocking streams, which it has waited for.
type Ticks = FxHashMap<StreamId, u64>;
/// By stream, how many of its positions are held by a mapping.
type Marks = FxHashMap<StreamId, usize>;

/// The latest position in each stream that something is known to come after.
#[derive(Clone, Default)]
pub(super) struct Clock {
    shared: Option<Arc<Snapshot>>,
    own: Ticks,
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
    fn covers(&self, position: Position) -> bool {
        let has = |stream| {
            let mut parts = [Some(&self.own), self.shared.as_ref().map(|it| &it.ticks)].into_iter().flatten();
            parts.any(|ticks| ticks.get(&stream).is_some_and(|&tick| tick >= position.tick))
        };
        has(position.stream) || position.stream.is_blocking() && has(StreamId::Legacy(position.context))
    }

    /// Gives the number of entries that it gained.
    fn absorb(&mut self, other: &Self, marks: &Marks) -> usize {
        let before = self.own.len();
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

    /// The entries that it does not share.
    pub(super) fn size(&self) -> usize {
        self.own.len() + self.shared.as_ref().map_or(0, |it| it.ticks.len() / Arc::strong_count(it))
    }
}

/// The order of a process's work.
#[derive(Clone, Default)]
pub(super) struct Timeline {
    tick: u64,
    marks: Marks,
    clocks: FxHashMap<StreamId, Clock>,
    /// By context, the events that its blocking streams have waited for since its legacy stream's last work.
    awaited: FxHashMap<CudaContextId, Clock>,
    /// What the program has waited for. Threads are taken to tell each other.
    finished: Clock,
    /// By context, the tick at which the program last waited for all of it.
    all_finished: FxHashMap<CudaContextId, u64>,
    /// The entries that clocks have gained since this was last taken. One call can add any number.
    pub(super) growth: usize,
}

impl Timeline {
    pub(super) fn is_watching(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Whether work that is put in `stream` now starts only after `position` has been passed.
    pub(super) fn follows(&self, context: CudaContextId, stream: StreamId, position: Position) -> bool {
        let legacy = StreamId::Legacy(context);
        let joins_legacy = stream == legacy || stream.is_blocking();
        let clocks = [
            self.clocks.get(&stream),
            self.clocks.get(&legacy).filter(|_| joins_legacy),
            self.awaited.get(&context).filter(|_| stream == legacy),
            Some(&self.finished),
        ];
        stream == legacy && position.stream.is_blocking() && position.context == context
            || clocks.into_iter().flatten().any(|clock| clock.covers(position))
            || self.all_finished.get(&position.context).is_some_and(|&tick| tick >= position.tick)
    }

    /// Applies the default-stream rules to a stream's next work.
    pub(super) fn enqueue(&mut self, context: CudaContextId, stream: StreamId) {
        if !self.is_watching() {
            return;
        }
        if stream == StreamId::Legacy(context) {
            let clock = self.clocks.entry(stream).or_default();
            self.growth +=
                self.awaited.remove(&context).map_or(0, |awaited| clock.absorb(&awaited, &self.marks));
            clock.own.insert(stream, self.tick);
        } else if stream.is_blocking() {
            let legacy = self.clock(StreamId::Legacy(context));
            self.growth += self.clocks.entry(stream).or_default().absorb(&legacy, &self.marks);
        }
    }

    /// A copy of a stream's clock, at a cost that does not grow with the number of streams that take one.
    pub(super) fn clock(&mut self, stream: StreamId) -> Clock {
        let Some(clock) = self.clocks.get_mut(&stream) else { return Clock::default() };
        if clock.own.len() > MOST_COPIED {
            let mut ticks = std::mem::take(&mut clock.own);
            clock.shared.iter().for_each(|earlier| merge(&mut ticks, &earlier.ticks, &self.marks));
            self.tick += 1;
            self.growth += ticks.len();
            clock.shared = Some(Arc::new(Snapshot { stream, taken: self.tick, ticks }));
        }
        clock.clone()
    }

    /// Makes a stream wait for an event.
    pub(super) fn wait(&mut self, context: CudaContextId, stream: StreamId, event: &Clock) {
        if self.is_watching() {
            self.growth += self.clocks.entry(stream).or_default().absorb(event, &self.marks);
            if stream.is_blocking() {
                self.awaited.entry(context).or_default().absorb(event, &self.marks);
            }
        }
    }

    /// The position of a stream's latest work. It can be compared until it is [unmarked](Self::unmark).
    pub(super) fn mark(&mut self, context: CudaContextId, stream: StreamId) -> Position {
        self.tick += 1;
        *self.marks.entry(stream).or_default() += 1;
        self.clocks.entry(stream).or_default().own.insert(stream, self.tick);
        Position { stream, context, tick: self.tick }
    }

    pub(super) fn unmark(&mut self, position: Position) {
        match self.marks.get_mut(&position.stream) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = self.marks.remove(&position.stream),
        }
        if !self.is_watching() {
            self.clocks.clear();
            self.clocks.shrink_to(MOST_COPIED);
            self.awaited.clear();
        }
    }

    /// The program has waited for a stream.
    pub(super) fn finish_stream(&mut self, stream: StreamId) {
        let clock = self.clock(stream);
        self.finish(&clock);
    }

    /// The program has waited for an event.
    pub(super) fn finish(&mut self, event: &Clock) {
        self.finished.absorb(event, &self.marks);
    }

    /// The program has waited for a context.
    pub(super) fn finish_all(&mut self, context: CudaContextId) {
        self.all_finished.insert(context, self.tick);
    }

    /// A stream will take no more work.
    pub(super) fn forget(&mut self, stream: StreamId) {
        self.clocks.remove(&stream);
    }

    /// The entries of all clocks.
    pub(super) fn size(&self) -> usize {
        self.clocks.values().map(|clock| 1 + clock.size()).sum()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The legacy stream, then blocking streams and non-blocking ones by turns.
    const STREAMS: usize = 48;

    fn stream(index: usize) -> StreamId {
        if index == 0 {
            StreamId::Legacy(CudaContextId::default())
        } else {
            StreamId::Created(index as u64, index % 2 == 1)
        }
    }

    /// The same rules with no shortcut: a bit for each position, in each stream and event.
    struct Plain {
        streams: [u128; STREAMS],
        events: [u128; 4],
        finished: u128,
    }

    impl Plain {
        fn before_next_work(&self, index: usize) -> u128 {
            let waits_for =
                |other: usize| other == index || index == 0 && other % 2 == 1 || index % 2 == 1 && other == 0;
            (0..STREAMS).filter(|&other| waits_for(other)).fold(0, |all, other| all | self.streams[other])
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn clocks_agree_with_plain_sets(steps in prop::collection::vec((0..20, 0..2 * STREAMS, 0..4usize), 600)) {
            let (context, mut timeline) = (CudaContextId::default(), Timeline::default());
            let mut plain = Plain { streams: [0; STREAMS], events: [0; 4], finished: 0 };
            let (mut events, mut positions, mut made) = (<[Clock; 4]>::default(), Vec::<(Position, u32)>::new(), 0u32);
            for (action, index, event) in steps {
                // A few busy streams gather long clocks.
                let index = if index < STREAMS { index } else { index % 3 };
                for &(position, bit) in &positions {
                    let follows = (plain.before_next_work(index) | plain.finished) >> bit & 1 == 1;
                    prop_assert_eq!(timeline.follows(context, stream(index), position), follows);
                }
                timeline.enqueue(context, stream(index));
                plain.streams[index] = plain.before_next_work(index);
                match action {
                    0..5 if made < 128 => {
                        positions.push((timeline.mark(context, stream(index)), made));
                        (plain.streams[index], made) = (plain.streams[index] | 1 << made, made + 1);
                    }
                    5 if !positions.is_empty() => timeline.unmark(positions.swap_remove(index % positions.len()).0),
                    6 if event == 0 => {
                        timeline.finish_stream(stream(index));
                        plain.finished |= plain.streams[index];
                    }
                    7..13 => (events[event], plain.events[event]) = (timeline.clock(stream(index)), plain.streams[index]),
                    _ => {
                        timeline.wait(context, stream(index), &events[event]);
                        plain.streams[index] |= plain.events[event];
                    }
                }
            }
        }
    }
}
