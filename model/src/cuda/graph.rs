//! What each executable graph does when it is launched.

use std::sync::{Arc, OnceLock};

use cugltrace_format::geometry::Place;
use cugltrace_format::op::{GraphOp, WorkOp};
use cugltrace_format::{Call, facts};

use super::action::{Action, SemaphoreStep, Touch};
use super::graph_table::Executable;
use super::nodes::{GraphStep, Nodes, UNKNOWN_STEPS};
use super::state::Cuda;
use crate::ids::{CudaContextId, StreamId};

impl Cuda {
    /// Takes in a call that succeeded.
    pub(super) fn apply_graph(&mut self, call: &Call, op: GraphOp) -> Option<Action> {
        let nodes = call.graph().map(|graph| Nodes::new(graph, &|work| self.reaches_resource(work)));
        self.graphs.growth += nodes.as_ref().map_or(0, Nodes::size);
        match op {
            GraphOp::BeginCapture { mode, graph, .. } => {
                let (context, stream) = self.work_stream(call);
                self.streams.captures.begin(context, stream, mode, graph.is_some(), call);
                return Some(Action::Enqueue(context, stream));
            }
            GraphOp::SetCaptureDependencies { .. } => {
                let (_, stream) = self.work_stream(call);
                self.streams.captures.lose_dependencies(stream);
            }
            GraphOp::EndCapture { graph } => {
                let (context, stream) = self.work_stream(call);
                if let (Some(steps), Some(graph)) = (self.streams.captures.end(stream), graph) {
                    self.graphs.add_captured(graph, steps, call);
                }
                return Some(Action::Enqueue(context, stream));
            }
            GraphOp::SetCaptureMode { mode } => self.streams.captures.set_thread_mode(call.thread, mode?),
            GraphOp::InstantiateGraph { executable, graph } => {
                self.instantiate(executable?, graph, nodes, call);
                return Some(Action::ClearEvent(executable?));
            }
            GraphOp::UpdateGraph { executable, .. } => match nodes {
                Some(other) => self.graphs.change(executable, |nodes| nodes.update(other)),
                None => _ = self.graphs.executables.remove(&executable),
            },
            GraphOp::SetNode { executable, node, .. } => {
                self.graphs.change(executable, |all| all.set(node, nodes))
            }
            GraphOp::EnableNode { executable, node, is_enabled } => {
                self.graphs.change(executable, |nodes| nodes.enable(node, is_enabled))
            }
            GraphOp::DestroyGraph { graph } => _ = self.graphs.captured.remove(&graph),
            GraphOp::DestroyExecutable { executable } => {
                self.graphs.executables.remove(&executable);
                return Some(Action::ClearEvent(executable));
            }
        }
        None
    }

    /// How many objects graphs have gained since this was last asked.
    pub(crate) fn take_growth(&mut self) -> usize {
        std::mem::take(&mut self.graphs.growth)
    }

    fn work_stream(&mut self, call: &Call) -> (CudaContextId, StreamId) {
        let context = self.work_context(call);
        (context, self.streams.ensure(context, call))
    }

    fn instantiate(&mut self, handle: u64, graph: u64, nodes: Option<Nodes>, call: &Call) {
        let graphs = &mut self.graphs;
        graphs.unused.take_if(|(unused, _)| *unused == graph);
        let described = nodes.map(|nodes| Executable::Described { nodes, steps: OnceLock::new() });
        let captured = graphs.captured.get(&graph).cloned().map(|steps| Executable::Captured {
            steps,
            instantiated: call.index,
            latest_pointer: self.memory.latest_pointer,
        });
        graphs.executables.remove(&handle);
        graphs.executables.extend(described.or(captured).map(|executable| (handle, executable)));
    }

    /// The driver checks a copy's or fill's addresses when it takes the node. So one that it took after a
    /// resource had ended is in other memory, which is not traced.
    fn reaches_resource(&self, work: &Call) -> bool {
        let is_real = |touch: &Touch| {
            let is_address = matches!(touch.access.region.place, Place::Device(_) | Place::Any(_));
            !is_address || self.memory.is_living(Some(touch.resource))
        };
        self.touches(work).iter().any(is_real)
    }

    /// The steps that captured work will take at each launch of its graph.
    pub(super) fn captured_steps(&self, call: &Call, op: WorkOp) -> Vec<GraphStep> {
        use WorkOp::*;
        match op {
            HostFunction { .. } => vec![GraphStep::MaySignal],
            SignalSemaphores { .. } | WaitSemaphores { .. } => {
                vec![GraphStep::Semaphores(SemaphoreStep::all_of(op).into())]
            }
            LaunchGraph { .. } | WriteValue { .. } | WaitValue { .. } | ValueBatch { .. } => {
                UNKNOWN_STEPS.to_vec()
            }
            Launch { .. } if self.memory.has_handed_over && self.is_unread_launch(call) => {
                vec![GraphStep::Unread]
            }
            Launch { .. } | CopyMemory { .. } | CopyBatch { .. } | FillMemory { .. } | LoadCode { .. } => {
                Vec::from_iter(self.reaches_resource(call).then(|| GraphStep::Work(Arc::new(call.clone()))))
            }
        }
    }

    /// Whether the trace describes the nodes of an executable graph.
    pub fn is_graph_described(&self, executable: u64) -> bool {
        matches!(self.graphs.executables.get(&executable), Some(Executable::Described { .. }))
    }

    /// What a launch of an executable graph would do now, in order.
    pub fn graph_steps(&self, executable: u64) -> &[GraphStep] {
        match self.graphs.executables.get(&executable) {
            Some(Executable::Described { nodes, steps }) => steps.get_or_init(|| nodes.steps()),
            // Updates are not in such a trace, so it holds only while the program has made nothing to update it
            // with: no other graph that it did not instantiate, and no pointer into another resource.
            Some(Executable::Captured { steps, instantiated, latest_pointer }) => {
                let last_unused = self.graphs.unused.map_or(self.graphs.last_unused, |(_, ended)| ended);
                let latest = self.memory.latest_pointer;
                let is_in_graph =
                    || self.touches_of_steps(steps).iter().any(|touch| Some(touch.resource) == latest);
                let is_unchanged =
                    last_unused <= *instantiated && (latest == *latest_pointer || is_in_graph());
                if is_unchanged { steps } else { &UNKNOWN_STEPS }
            }
            None => &UNKNOWN_STEPS,
        }
    }

    pub(super) fn touches_of_steps(&self, steps: &[GraphStep]) -> Vec<Touch> {
        let touches =
            |step: &GraphStep| if let GraphStep::Work(work) = step { self.touches(work) } else { Vec::new() };
        steps.iter().flat_map(touches).collect()
    }

    /// Whether a call launches a kernel or graph with parameters that the trace does not show.
    pub(crate) fn is_unread_launch(&self, call: &Call) -> bool {
        match WorkOp::of(call) {
            Some(WorkOp::Launch { .. }) => call.details().facts.get(facts::KERNEL_WORDS).is_none(),
            Some(WorkOp::LaunchGraph { executable }) => {
                self.graph_steps(executable).iter().any(|step| matches!(step, GraphStep::Unread))
            }
            _ => false,
        }
    }

    /// The events that a launch waits for before its last work, or `None` if it may wait for anything.
    pub(crate) fn events_before_work(&self, executable: u64) -> Option<Vec<u64>> {
        let steps = self.graph_steps(executable);
        let last_work = steps.iter().rposition(|step| matches!(step, GraphStep::Work(_))).unwrap_or(0);
        let mut events = vec![executable];
        for step in &steps[..last_work] {
            match step {
                GraphStep::WaitEvent(event) => events.push(*event),
                GraphStep::MayWait | GraphStep::Semaphores(_) => return None,
                GraphStep::Work(_) | GraphStep::Unread | GraphStep::RecordEvent(_) | GraphStep::MaySignal => {
                }
            }
        }
        Some(events)
    }

    /// What a launch has its stream do. It follows the last launch of the same executable graph, in whatever
    /// stream, as if that graph were an event that each launch waits for and then records.
    pub(super) fn graph_actions(
        &self,
        context: CudaContextId,
        stream: StreamId,
        executable: u64,
    ) -> Vec<Action> {
        let mut actions = vec![Action::WaitEvent(context, stream, executable)];
        for step in self.graph_steps(executable) {
            match step {
                GraphStep::Work(work) => {
                    actions.push(Action::Work { context, stream, touches: self.touches(work) })
                }
                GraphStep::Unread => actions.push(Action::Enqueue(context, stream)),
                GraphStep::RecordEvent(event) => actions.push(Action::RecordEvent(context, stream, *event)),
                GraphStep::WaitEvent(event) => actions.push(Action::WaitEvent(context, stream, *event)),
                GraphStep::Semaphores(steps) => {
                    actions.extend(steps.iter().map(|&step| Action::Semaphore(context, stream, step)))
                }
                GraphStep::MaySignal => actions.push(Action::MaySignal(context, stream)),
                GraphStep::MayWait => actions.push(Action::MayWait(context, stream)),
            }
        }
        actions.push(Action::RecordEvent(context, stream, executable));
        actions
    }
}
