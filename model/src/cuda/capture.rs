//! Streams whose work is being captured.

use cugltrace_format::Call;
use cugltrace_format::names::cuda::{STREAM_CAPTURE_MODE_GLOBAL, STREAM_CAPTURE_MODE_RELAXED};
use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::GraphStep;
use crate::ids::{CudaContextId, StreamId};
use crate::moment::Moment;

/// The most nodes that a stream's next one is known to depend on. That bounds the cost of a call.
const MOST_DEPENDENCIES: usize = 64;

#[derive(Clone)]
pub(super) struct Capture {
    pub began: Moment,
    pub is_invalidated: bool,
    pub context: CudaContextId,
    pub mode: u32,
    /// Its graph may have other nodes.
    is_partial: bool,
    steps: Vec<GraphStep>,
    /// `None` once the program has set them in a way that is not followed.
    dependencies: Option<Dependencies>,
}

/// Enough of a capture's edges to tell whether its streams have been joined. A node goes by its number.
#[derive(Clone, Default)]
struct Dependencies {
    nodes: u64,
    /// The nodes on which no other depends.
    leaves: FxHashSet<u64>,
    /// The nodes on which each stream's next one will depend.
    streams: FxHashMap<StreamId, Vec<u64>>,
    /// The same, as each event recorded them.
    events: FxHashMap<u64, Vec<u64>>,
}

impl Capture {
    pub fn may_end_on(&self, thread: u32) -> bool {
        self.mode == STREAM_CAPTURE_MODE_RELAXED || self.began.thread == thread
    }

    /// Whether `stream` comes after all of its work, if that is known.
    pub fn is_joined(&self, stream: StreamId) -> Option<bool> {
        let Dependencies { leaves, streams, .. } = self.dependencies.as_ref()?;
        Some(leaves.iter().all(|leaf| streams.get(&stream).is_some_and(|nodes| nodes.contains(leaf))))
    }

    fn size(&self) -> usize {
        self.steps.len()
            + self.dependencies.as_ref().map_or(0, |known| known.leaves.len() + known.events.len())
    }
}

#[derive(Clone, Default)]
pub(super) struct Captures {
    /// By the stream on which each began.
    all: FxHashMap<StreamId, Capture>,
    /// Each stream that is part of a capture, with the stream on which that began.
    origins: FxHashMap<StreamId, StreamId>,
    /// The threads that have set their own `CUstreamCaptureMode`.
    thread_modes: FxHashMap<u32, u32>,
}

impl Captures {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The stream on which the capture began that `stream` is part of.
    pub fn origin(&self, stream: StreamId) -> Option<StreamId> {
        self.origins.get(&stream).copied()
    }

    /// The capture that a stream is part of.
    pub fn of(&self, stream: StreamId) -> Option<&Capture> {
        self.all.get(&self.origin(stream)?)
    }

    fn of_mut(&mut self, stream: StreamId) -> Option<&mut Capture> {
        self.all.get_mut(self.origins.get(&stream)?)
    }

    /// A captured stream that work on `stream` would have to wait for, which it cannot.
    pub fn in_the_way_of(&self, stream: StreamId) -> Option<StreamId> {
        let StreamId::Legacy(context) = stream else { return None };
        let mut captured = self.origins.keys().copied();
        captured.find(|&other| {
            other.is_blocking() && self.of(other).is_some_and(|capture| capture.context == context)
        })
    }

    pub fn thread_mode(&self, thread: u32) -> u32 {
        self.thread_modes.get(&thread).copied().unwrap_or(STREAM_CAPTURE_MODE_GLOBAL)
    }

    pub fn set_thread_mode(&mut self, thread: u32, mode: u32) {
        self.thread_modes.insert(thread, mode);
    }

    pub fn end_thread(&mut self, thread: u32) {
        self.thread_modes.remove(&thread);
    }

    /// The first capture that forbids this thread the calls that may allocate or wait.
    pub fn restricting(&self, thread: u32) -> Option<&Capture> {
        let strict = self.all.values().filter(|capture| {
            let modes = [capture.mode, self.thread_mode(thread)];
            if capture.began.thread == thread {
                !modes.contains(&STREAM_CAPTURE_MODE_RELAXED)
            } else {
                modes == [STREAM_CAPTURE_MODE_GLOBAL; 2]
            }
        });
        strict.min_by_key(|capture| capture.began.index)
    }

    pub fn begin(
        &mut self,
        context: CudaContextId,
        stream: StreamId,
        mode: u32,
        is_partial: bool,
        call: &Call,
    ) {
        let (began, steps, dependencies) = (call.into(), Vec::new(), Some(Dependencies::default()));
        self.all.insert(
            stream,
            Capture { began, is_invalidated: false, context, mode, is_partial, steps, dependencies },
        );
        self.origins.insert(stream, stream);
    }

    /// Notes where a captured stream has got to.
    pub fn record(&mut self, stream: StreamId, event: u64) {
        if let Some(Capture { dependencies: Some(known), .. }) = self.of_mut(stream) {
            known.events.insert(event, known.streams.get(&stream).cloned().unwrap_or_default());
        }
    }

    /// Makes `stream` wait for an event of the capture that began on `origin`, if that goes on.
    pub fn join(&mut self, stream: StreamId, origin: StreamId, event: u64) -> bool {
        let Some(capture) = self.all.get_mut(&origin) else { return false };
        self.origins.insert(stream, origin);
        if let Some(Dependencies { streams, events, leaves, .. }) = &mut capture.dependencies {
            let nodes = streams.entry(stream).or_default();
            nodes.extend(events.get(&event).into_iter().flatten());
            nodes.retain(|node| leaves.contains(node));
            nodes.sort_unstable();
            nodes.dedup();
            if nodes.len() > MOST_DEPENDENCIES {
                capture.dependencies = None;
            }
        }
        true
    }

    pub fn lose_dependencies(&mut self, stream: StreamId) {
        if let Some(capture) = self.of_mut(stream) {
            capture.dependencies = None;
        }
    }

    /// Adds a node that takes these steps to the capture that a stream is part of, if there is one.
    pub fn add(&mut self, stream: StreamId, steps: impl IntoIterator<Item = GraphStep>) -> bool {
        let Some(capture) = self.of_mut(stream) else { return false };
        capture.steps.extend(steps);
        if let Some(Dependencies { nodes, leaves, streams, .. }) = &mut capture.dependencies {
            *nodes += 1;
            for earlier in streams.insert(stream, vec![*nodes]).unwrap_or_default() {
                leaves.remove(&earlier);
            }
            leaves.insert(*nodes);
        }
        true
    }

    /// Spoils the capture that began on a stream or, with `None`, all of them.
    pub fn invalidate(&mut self, spoiled: Option<StreamId>) {
        for (&origin, capture) in &mut self.all {
            capture.is_invalidated |= spoiled.is_none_or(|spoiled| spoiled == origin);
        }
    }

    /// Ends the capture that a stream is part of, and gives the steps of its graph.
    pub fn end(&mut self, stream: StreamId) -> Option<Vec<GraphStep>> {
        let Capture { steps, is_partial, .. } = self.all.remove(&self.origin(stream)?)?;
        self.origins.retain(|_, origin| self.all.contains_key(origin));
        let (before, after) = (vec![GraphStep::MayWait, GraphStep::Unread], vec![GraphStep::MaySignal]);
        Some(if is_partial { [before, steps, after].concat() } else { steps })
    }

    pub fn lose_context(&mut self, context: CudaContextId) {
        self.all.retain(|_, capture| capture.context != context);
        self.origins.retain(|_, origin| self.all.contains_key(origin));
    }

    pub fn size(&self) -> usize {
        self.origins.len() + self.thread_modes.len() + self.all.values().map(Capture::size).sum::<usize>()
    }
}
