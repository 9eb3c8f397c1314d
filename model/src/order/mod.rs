//! Whether one piece of work is ordered before another.
//!
//! Only maps and work on mapped resources are ever compared, so only they get a [`Position`]. Each
//! stream has a vector clock over those positions, which is empty while nothing is mapped.

mod clock;
mod signals;

use cugltrace_format::Call;
use rustc_hash::FxHashMap;

use crate::cuda::Action;
use crate::ids::{CudaContextId, StreamId};
use crate::moment::Moment;
use clock::{Clock, MOST_COPIED, Marks};
use signals::{Signal, Signals};

pub use clock::Position;

/// A clock's entry is small beside an object.
const ENTRIES_IN_AN_OBJECT: usize = 8;

/// Whether some work starts after a [`Position`] has been passed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order<'a> {
    /// It is sure to.
    After,
    /// This call may see to that, by means that the trace does not show.
    Unknown(&'a Moment),
    /// Nothing makes it.
    Unordered,
}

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
    /// By context, the events that all of its streams wait for.
    awaited_by_all: FxHashMap<CudaContextId, Clock>,
    /// By context, what any of its streams has waited for. That may be work of other contexts.
    awaited_by_any: FxHashMap<CudaContextId, Clock>,
    signals: Signals,
    /// What the program has waited for. Threads are taken to tell each other.
    finished: Clock,
    /// By context, the tick at which the program last waited for all of it.
    all_finished: FxHashMap<CudaContextId, u64>,
    /// The entries that clocks have gained since this was last taken. One call can add any number.
    growth: usize,
}

impl Timeline {
    /// Takes in what a CUDA call did.
    pub(crate) fn apply(&mut self, action: &Action, call: &Call) {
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
            Action::RecordContext(context, event) => {
                self.events.insert(event, (context, self.clock_of_context(context)));
            }
            Action::WaitContext(context, event) => {
                if let Some((_, clock)) = self.events.get(&event).cloned() {
                    self.wait_in_context(context, &clock);
                }
            }
            Action::JoinContexts(first, second) => {
                self.enqueue(first, StreamId::Legacy(first));
                self.join(second, StreamId::Legacy(first), StreamId::Legacy(second));
            }
            Action::MaySignal(context, stream) => self.signal(context, stream, call, None),
            Action::Watch(context, stream, number) => self.signal(context, stream, call, Some(number)),
            Action::MayWait(context, stream) => {
                let mut clock = Clock::default();
                clock.unseen_wait = Some(call.into());
                self.enqueue(context, stream);
                self.wait(context, stream, &clock);
            }
            Action::FinishContext(context) => self.finish_context(context),
            Action::EndStream(stream) => self.end_stream(stream),
            Action::ClearEvent(event) => _ = self.events.remove(&event),
            Action::EndContext(context) => {
                self.finish_context(context);
                self.events.retain(|_, (owner, _)| *owner != context);
            }
        }
    }

    fn is_watching(&self) -> bool {
        !self.marks.is_empty()
    }

    /// The clocks that a stream's next work comes after.
    fn clocks_before(&self, context: CudaContextId, stream: StreamId) -> impl Iterator<Item = &Clock> {
        let legacy = StreamId::Legacy(context);
        let clocks = [
            self.clocks.get(&stream),
            self.clocks.get(&legacy).filter(|_| stream.is_blocking()),
            self.awaited.get(&context).filter(|_| stream == legacy),
            self.awaited_by_all.get(&context),
            Some(&self.finished),
        ];
        clocks.into_iter().flatten()
    }

    /// Whether work that is put in `stream` now starts only after `position` has been passed.
    pub(crate) fn follows(&self, context: CudaContextId, stream: StreamId, position: Position) -> bool {
        stream == StreamId::Legacy(context) && position.stream.is_blocking() && position.context == context
            || self.clocks_before(context, stream).any(|clock| clock.covers(position))
            || self.all_finished.get(&position.context).is_some_and(|&tick| tick >= position.tick)
    }

    /// Whether work that waits for an event may start only after `position` has been passed.
    pub(crate) fn event_may_follow(&self, event: u64, position: Position) -> bool {
        self.events
            .get(&event)
            .is_some_and(|(_, clock)| clock.covers(position) || clock.unseen_wait.is_some())
    }

    /// As [`Self::follows`], for work that waits for all of `streams`, and with what the trace leaves open.
    pub(crate) fn order(
        &self,
        context: CudaContextId,
        streams: &[StreamId],
        position: Position,
    ) -> Order<'_> {
        if streams.iter().any(|&stream| self.follows(context, stream, position)) {
            return Order::After;
        }
        let mut clocks = streams.iter().flat_map(|&stream| self.clocks_before(context, stream));
        let wait = clocks.find_map(|clock| clock.unseen_wait.as_ref());
        wait.or_else(|| self.signals.after(position)).map_or(Order::Unordered, Order::Unknown)
    }

    /// Applies the default-stream rules to a stream's next work.
    pub(crate) fn enqueue(&mut self, context: CudaContextId, stream: StreamId) {
        if !self.is_watching() {
            return;
        }
        if let Some(awaited) = self.awaited_by_all.get(&context) {
            self.growth += self.clocks.entry(stream).or_default().absorb(awaited, &self.marks);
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
            self.awaited_by_any.entry(context).or_default().absorb(event, &self.marks);
            if stream.is_blocking() {
                self.awaited.entry(context).or_default().absorb(event, &self.marks);
            }
        }
    }

    /// Makes all of a context's streams wait for an event.
    fn wait_in_context(&mut self, context: CudaContextId, event: &Clock) {
        if self.is_watching() {
            for awaited in [&mut self.awaited_by_all, &mut self.awaited_by_any] {
                awaited.entry(context).or_default().absorb(event, &self.marks);
            }
        }
    }

    /// Makes `waiter`, which is of `context`, wait for all that `awaited` has been given so far.
    fn join(&mut self, context: CudaContextId, awaited: StreamId, waiter: StreamId) {
        let clock = self.clock(awaited);
        self.wait(context, waiter, &clock);
    }

    fn clock_of_context(&self, context: CudaContextId) -> Clock {
        let mut clock = self.awaited_by_any.get(&context).cloned().unwrap_or_default();
        for (&stream, _) in self.marks.iter().filter(|(_, (owner, _))| *owner == context) {
            clock.set(stream, self.tick);
        }
        clock
    }

    /// A map makes a stream or, with `None`, the whole context wait for GL.
    pub(crate) fn hand_to_cuda(&mut self, context: CudaContextId, stream: Option<StreamId>) {
        let graphics = self.clock(StreamId::Graphics(context));
        match stream {
            Some(stream) => {
                self.enqueue(context, stream);
                self.wait(context, stream, &graphics);
            }
            None => self.wait_in_context(context, &graphics),
        }
    }

    /// An unmap makes GL wait for a stream or, with `None`, for the whole context.
    pub(crate) fn hand_to_gl(&mut self, context: CudaContextId, stream: Option<StreamId>) {
        let clock = match stream {
            Some(stream) => {
                self.enqueue(context, stream);
                self.clock(stream)
            }
            None => self.clock_of_context(context),
        };
        self.wait(context, StreamId::Graphics(context), &clock);
    }

    fn signal(&mut self, context: CudaContextId, stream: StreamId, call: &Call, watched: Option<u64>) {
        if self.is_watching() {
            self.enqueue(context, stream);
            let clock = self.clock(stream);
            self.signals.add(Signal { clock, call: call.into(), watched }, &self.marks);
        }
    }

    /// A watched host function has started, and is taken to have told the program.
    pub(crate) fn start_host_function(&mut self, number: u64) {
        if let Some(signal) = self.signals.take_watched(number) {
            self.finished.absorb(&signal.clock, &self.marks);
        }
    }

    /// The position of a stream's latest work. It can be compared until it is [unmarked](Self::unmark).
    pub(crate) fn mark(&mut self, context: CudaContextId, stream: StreamId) -> Position {
        self.tick += 1;
        self.marks.entry(stream).or_insert((context, 0)).1 += 1;
        self.clocks.entry(stream).or_default().set(stream, self.tick);
        Position { stream, context, tick: self.tick }
    }

    pub(crate) fn unmark(&mut self, position: Position) {
        match self.marks.get_mut(&position.stream) {
            Some((_, count)) if *count > 1 => *count -= 1,
            _ => _ = self.marks.remove(&position.stream),
        }
        if !self.is_watching() {
            self.clocks.clear();
            self.clocks.shrink_to(MOST_COPIED);
            self.awaited.clear();
            self.awaited_by_all.clear();
            self.awaited_by_any.clear();
            self.signals.clear();
            self.finished = Clock::default();
        }
    }

    /// The program has waited for a stream.
    fn finish_stream(&mut self, stream: StreamId) {
        let clock = self.clock(stream);
        self.finished.absorb(&clock, &self.marks);
    }

    fn finish_context(&mut self, context: CudaContextId) {
        self.all_finished.insert(context, self.tick);
        if let Some(awaited) = self.awaited_by_any.remove(&context) {
            self.finished.absorb(&awaited, &self.marks);
        }
    }

    /// The program has waited for GL, and so for whatever GL was waiting for.
    pub(crate) fn finish_graphics(&mut self) {
        for (_, clock) in self.clocks.iter().filter(|(stream, _)| matches!(stream, StreamId::Graphics(_))) {
            self.finished.absorb(clock, &self.marks);
        }
    }

    pub(crate) fn end_stream(&mut self, stream: StreamId) {
        self.clocks.remove(&stream);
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
