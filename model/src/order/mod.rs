//! Whether one piece of work is ordered before another.
//!
//! Only maps and work on mapped resources are ever compared, so only they get a [`Position`]. Each
//! stream has a vector clock over those positions, which is empty while nothing is mapped.

mod clock;

use rustc_hash::FxHashMap;

use crate::cuda::Action;
use crate::ids::{CudaContextId, StreamId};
use clock::{Clock, MOST_COPIED, Marks};

pub use clock::Position;

/// A clock's entry is small beside an object.
const ENTRIES_IN_AN_OBJECT: usize = 8;

/// The order of a process's work.
#[derive(Clone, Default)]
pub(crate) struct Timeline {
    tick: u64,
    marks: Marks,
    clocks: FxHashMap<StreamId, Clock>,
    /// By handle, each event's context and the clock that it recorded.
    events: FxHashMap<u64, (CudaContextId, Clock)>,
    /// By context, the events that its blocking streams have waited for since its legacy stream's last work.
    awaited: FxHashMap<CudaContextId, Clock>,
    /// What the program has waited for. Threads are taken to tell each other.
    finished: Clock,
    /// By context, the tick at which the program last waited for all of it.
    all_finished: FxHashMap<CudaContextId, u64>,
    /// The entries that clocks have gained since this was last taken. One call can add any number.
    growth: usize,
}

impl Timeline {
    /// Takes in what a CUDA call did.
    pub(crate) fn apply(&mut self, action: &Action) {
        match *action {
            Action::Enqueue(context, stream) | Action::Work { context, stream, .. } => {
                self.enqueue(context, stream)
            }
            Action::RecordEvent(context, stream, event) => {
                self.enqueue(context, stream);
                let clock = self.clock(stream);
                self.events.insert(event, (context, clock));
            }
            Action::WaitEvent(context, stream, event) => {
                self.enqueue(context, stream);
                if let Some((_, clock)) = self.events.get(&event).cloned() {
                    self.wait(context, stream, &clock);
                }
            }
            Action::FinishStream(context, stream) => {
                self.enqueue(context, stream);
                self.finish_stream(stream);
            }
            Action::FinishEvent(event) => {
                if let Some((_, clock)) = self.events.get(&event) {
                    self.finished.absorb(clock, &self.marks);
                }
            }
            Action::FinishContext(context) => _ = self.all_finished.insert(context, self.tick),
            Action::EndStream(stream) => _ = self.clocks.remove(&stream),
            Action::ClearEvent(event) => _ = self.events.remove(&event),
            Action::EndContext(context) => self.events.retain(|_, (owner, _)| *owner != context),
        }
    }

    fn is_watching(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Whether work that is put in `stream` now starts only after `position` has been passed.
    pub(crate) fn follows(&self, context: CudaContextId, stream: StreamId, position: Position) -> bool {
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
    pub(crate) fn enqueue(&mut self, context: CudaContextId, stream: StreamId) {
        if !self.is_watching() {
            return;
        }
        if stream == StreamId::Legacy(context) {
            let clock = self.clocks.entry(stream).or_default();
            self.growth +=
                self.awaited.remove(&context).map_or(0, |awaited| clock.absorb(&awaited, &self.marks));
            clock.set(stream, self.tick);
        } else if stream.is_blocking() {
            let legacy = self.clock(StreamId::Legacy(context));
            self.growth += self.clocks.entry(stream).or_default().absorb(&legacy, &self.marks);
        }
    }

    /// A copy of a stream's clock, at a cost that does not grow with the number of streams that take one.
    fn clock(&mut self, stream: StreamId) -> Clock {
        let Some(clock) = self.clocks.get_mut(&stream) else { return Clock::default() };
        self.growth += clock.share(stream, &mut self.tick, &self.marks);
        clock.clone()
    }

    /// Makes a stream wait for an event.
    fn wait(&mut self, context: CudaContextId, stream: StreamId, event: &Clock) {
        if self.is_watching() {
            self.growth += self.clocks.entry(stream).or_default().absorb(event, &self.marks);
            if stream.is_blocking() {
                self.awaited.entry(context).or_default().absorb(event, &self.marks);
            }
        }
    }

    /// The position of a stream's latest work. It can be compared until it is [unmarked](Self::unmark).
    pub(crate) fn mark(&mut self, context: CudaContextId, stream: StreamId) -> Position {
        self.tick += 1;
        *self.marks.entry(stream).or_default() += 1;
        self.clocks.entry(stream).or_default().set(stream, self.tick);
        Position { stream, context, tick: self.tick }
    }

    pub(crate) fn unmark(&mut self, position: Position) {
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
    pub(crate) fn finish_stream(&mut self, stream: StreamId) {
        let clock = self.clock(stream);
        self.finished.absorb(&clock, &self.marks);
    }

    /// How many objects' worth its clocks hold.
    pub(crate) fn size(&self) -> usize {
        let events = self.events.values().map(|(_, clock)| clock.size());
        self.clocks.values().map(|clock| 1 + clock.size()).chain(events).sum::<usize>() / ENTRIES_IN_AN_OBJECT
    }

    /// How many objects' worth its clocks have grown since this was last asked.
    pub(crate) fn take_growth(&mut self) -> usize {
        let objects = self.growth / ENTRIES_IN_AN_OBJECT;
        self.growth %= ENTRIES_IN_AN_OBJECT;
        objects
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
