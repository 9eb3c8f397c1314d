//! Streams whose work is being captured, and the graphs that result.

use std::sync::Arc;

use cugltrace_format::Call;
use cugltrace_format::op::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ids::{CudaContextId, StreamId};
use crate::moment::Moment;

/// `CUstreamCaptureMode`
const GLOBAL: u32 = 0;
const THREAD_LOCAL: u32 = 1;

#[derive(Clone)]
pub(super) struct Capture {
    pub began: Moment,
    pub is_invalidated: bool,
    pub context: CudaContextId,
    mode: u32,
    /// Those that reach a resource.
    accesses: FxHashSet<Access>,
}

impl Capture {
    /// Whether its mode forbids this thread the calls that may allocate or wait.
    pub fn restricts(&self, thread: u32) -> bool {
        self.mode == GLOBAL || self.mode == THREAD_LOCAL && self.began.thread == thread
    }
}

#[derive(Clone, Default)]
pub(super) struct Captures {
    /// By the stream on which each began.
    all: FxHashMap<StreamId, Capture>,
    /// Each stream that is part of a capture, with the stream on which that began.
    origins: FxHashMap<StreamId, StreamId>,
    /// By the handle of a graph or an instantiated graph, the accesses that reach a resource.
    graphs: FxHashMap<u64, Arc<[Access]>>,
}

impl Captures {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Capture> {
        self.all.values()
    }

    /// The stream on which the capture began that `stream` is part of.
    pub fn origin(&self, stream: StreamId) -> Option<StreamId> {
        self.origins.get(&stream).copied()
    }

    /// The capture that a stream is part of.
    pub fn of(&self, stream: StreamId) -> Option<&Capture> {
        self.all.get(&self.origin(stream)?)
    }

    /// A captured stream that work on `stream` would have to wait for, which it cannot.
    pub fn in_the_way_of(&self, stream: StreamId) -> Option<StreamId> {
        let StreamId::Legacy(context) = stream else { return None };
        let mut captured = self.origins.keys().copied();
        captured.find(|&other| {
            other.is_blocking() && self.of(other).is_some_and(|capture| capture.context == context)
        })
    }

    pub fn begin(&mut self, context: CudaContextId, stream: StreamId, mode: u32, call: &Call) {
        let accesses = FxHashSet::default();
        self.all
            .insert(stream, Capture { began: call.into(), is_invalidated: false, context, mode, accesses });
        self.origins.insert(stream, stream);
    }

    /// Makes `stream` part of the capture that began on `origin`, if that goes on.
    pub fn join(&mut self, stream: StreamId, origin: StreamId) -> bool {
        let goes_on = self.all.contains_key(&origin);
        self.origins.extend(goes_on.then_some((stream, origin)));
        goes_on
    }

    /// Adds work to the capture that its stream is part of, if there is one.
    pub fn add(&mut self, stream: StreamId, accesses: impl Iterator<Item = Access>) -> bool {
        let capture = self.origin(stream).and_then(|origin| self.all.get_mut(&origin));
        capture.map(|capture| capture.accesses.extend(accesses)).is_some()
    }

    /// Spoils the capture that began on a stream or, with `None`, all of them.
    pub fn invalidate(&mut self, spoiled: Option<StreamId>) {
        for (&origin, capture) in &mut self.all {
            capture.is_invalidated |= spoiled.is_none_or(|spoiled| spoiled == origin);
        }
    }

    /// Ends the capture that a stream is part of, and keeps its work as `graph`.
    pub fn end(&mut self, stream: StreamId, graph: Option<u64>) {
        let ended = self.origin(stream).and_then(|origin| self.all.remove(&origin));
        self.origins.retain(|_, origin| self.all.contains_key(origin));
        if let Some(graph) = graph {
            self.set_graph(graph, ended.into_iter().flat_map(|capture| capture.accesses).collect());
        }
    }

    pub fn instantiate(&mut self, graph: u64, executable: u64) {
        self.set_graph(executable, self.graphs.get(&graph).cloned().unwrap_or_default());
    }

    pub fn accesses_of(&self, graph: u64) -> &[Access] {
        self.graphs.get(&graph).map_or(&[], |accesses| accesses)
    }

    pub fn lose_context(&mut self, context: CudaContextId) {
        self.all.retain(|_, capture| capture.context != context);
        self.origins.retain(|_, origin| self.all.contains_key(origin));
    }

    pub fn size(&self) -> usize {
        let captured: usize = self.iter().map(|capture| capture.accesses.len()).sum();
        self.origins.len() + captured + self.graphs.values().map(|accesses| accesses.len()).sum::<usize>()
    }

    fn set_graph(&mut self, handle: u64, accesses: Arc<[Access]>) {
        if accesses.is_empty() {
            self.graphs.remove(&handle)
        } else {
            self.graphs.insert(handle, accesses)
        };
    }
}
