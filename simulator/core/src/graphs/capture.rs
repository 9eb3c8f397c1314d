//! Turns the work of captured streams into nodes. The model says which capture a stream is part of.

use cugltrace_format::names::cuda::*;
use cugltrace_model::Scene;
use cugltrace_model::cuda::StreamId;
use rustc_hash::FxHashMap;

use super::{Graphs, Work};
use crate::status::Status;

/// A stream that is being captured.
#[derive(Clone, Copy)]
pub struct CapturedStream {
    /// The index of the call that began the capture.
    pub capture: u64,
    /// The stream.
    pub stream: StreamId,
}

impl CapturedStream {
    pub(crate) fn of(scene: &Scene) -> Option<Self> {
        Some(Self { capture: scene.capture()?.index, stream: scene.stream()? })
    }
}

#[derive(Default)]
pub(super) struct Capture {
    graph: u64,
    /// By stream, the nodes that its next one will depend on.
    streams: FxHashMap<StreamId, Vec<u64>>,
    /// The same, as each event recorded them.
    events: FxHashMap<u64, Vec<u64>>,
    /// The nodes whose address the program was last given, with room for the data of their edges.
    shown: (Vec<usize>, Vec<u64>),
}

impl Graphs {
    fn capture(&mut self, index: u64) -> Status<&mut Capture> {
        self.captures.get_mut(&index).ok_or(ERROR_ILLEGAL_STATE)
    }

    /// Begins to add to `graph` after `dependencies`, or else to a new graph.
    pub(crate) fn begin_capture(
        &mut self,
        at: CapturedStream,
        graph: Option<u64>,
        dependencies: &[u64],
    ) -> Status {
        let graph = graph.unwrap_or_else(|| self.create());
        self.require_nodes_of(graph, dependencies)?;
        self.captures.insert(at.capture, Capture { graph, ..Capture::default() });
        self.depend_on(at, dependencies, true)
    }

    /// Gives the graph.
    pub(crate) fn end_capture(&mut self, at: CapturedStream) -> Status<u64> {
        self.captures.remove(&at.capture).map(|capture| capture.graph).ok_or(ERROR_ILLEGAL_STATE)
    }

    /// The graph that a stream's work goes to, and the nodes that its next will depend on.
    fn capture_state(&mut self, at: CapturedStream) -> Status<(u64, &[u64])> {
        let capture = self.capture(at.capture)?;
        Ok((capture.graph, capture.streams.entry(at.stream).or_default()))
    }

    /// The same for the program, with the data of each edge. The lists last until it asks again.
    pub fn show_capture(&mut self, at: CapturedStream) -> Status<(u64, &[usize], &[u64])> {
        let nodes: Vec<_> = self.capture_state(at)?.1.iter().map(|&node| node as usize).collect();
        let (capture, data) = (self.capture(at.capture)?, vec![0; nodes.len()]);
        capture.shown = (nodes, data);
        Ok((capture.graph, &capture.shown.0, &capture.shown.1))
    }

    /// Adds a node after a stream's last.
    pub fn capture_work(&mut self, at: CapturedStream, work: Work) -> Status {
        let (graph, dependencies) = self.capture_state(at).map(|(graph, nodes)| (graph, nodes.to_vec()))?;
        let node = self.add_node(graph, &dependencies, work)?;
        self.depend_on(at, &[node], true)
    }

    /// Makes a stream's next node depend on these as well or, if it `replaces`, only on these.
    pub(crate) fn depend_on(&mut self, at: CapturedStream, nodes: &[u64], replaces: bool) -> Status {
        let known = self.capture(at.capture)?.streams.entry(at.stream).or_default();
        known.retain(|node| !replaces && !nodes.contains(node));
        known.extend(nodes);
        Ok(())
    }

    pub(crate) fn capture_record(&mut self, at: CapturedStream, event: u64) -> Status {
        let nodes = self.capture_state(at)?.1.to_vec();
        self.capture(at.capture)?.events.insert(event, nodes);
        Ok(())
    }

    pub(crate) fn capture_wait(&mut self, at: CapturedStream, event: u64) -> Status {
        let nodes = self.capture(at.capture)?.events.get(&event).cloned().unwrap_or_default();
        self.depend_on(at, &nodes, false)
    }
}
