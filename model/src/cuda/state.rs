//! A process's CUDA state, and how each call that is not interop changes it.

use cugltrace_format::Call;
use cugltrace_format::op::{Access, CudaOp, StreamOp, UnmodelledOp, WorkOp};

use super::action::{Action, Touch};
use super::context::Contexts;
use super::evidence::kernel_touches;
use super::graph_table::Graphs;
use super::memory::{Memory, needs_context};
use super::stream::Streams;
use crate::ids::{CudaContextId, StreamId};

/// The CUDA state of one process.
#[derive(Clone, Default)]
pub struct Cuda {
    /// Devices, contexts, and each thread's stack of contexts.
    pub contexts: Contexts,

    /// Device addresses, arrays, and surface and texture objects.
    pub memory: Memory,
    /// Streams, events and captures.
    pub streams: Streams,
    pub(super) graphs: Graphs,
}

impl Cuda {
    /// Takes in a call that succeeded. Interop calls are left to the sharing that they are about.
    pub(crate) fn apply(&mut self, call: &Call, op: CudaOp) -> Option<Action> {
        match op {
            CudaOp::Context(op) => {
                let destroyed = self.contexts.apply(call, op)?;
                self.memory.lose_context(destroyed);
                self.streams.lose_context(destroyed);
                Some(Action::EndContext(destroyed))
            }
            CudaOp::Stream(op) => {
                let context = self.work_context(call);
                let action = self.streams.apply(context, call, op)?;
                if let StreamOp::SynchronizeContext { .. } = op {
                    self.contexts.note_wait(context, None);
                } else if let (StreamOp::SynchronizeStream, Action::FinishStream(_, stream)) = (op, &action) {
                    self.contexts.note_wait(context, Some(*stream));
                }
                Some(action)
            }
            CudaOp::Graph(op) => self.apply_graph(call, op),
            CudaOp::Memory(op) => {
                let context = needs_context(call, op).then(|| self.contexts.ensure_current(call));
                self.memory.apply(context, op);
                None
            }
            CudaOp::Work(op) => self.apply_work(call, op),
            CudaOp::Register(_)
            | CudaOp::Resource(_)
            | CudaOp::External(_)
            | CudaOp::Unmodelled(UnmodelledOp::Obsolete) => None,
        }
    }

    /// Takes in any CUDA call that failed.
    pub(crate) fn apply_failure(&mut self, call: &Call, result: u32) {
        self.contexts.note_failure(call, result);
        let context = self.owner(call).or(self.contexts.current(call.thread));
        self.streams.note_failure(context, call, result);
    }

    fn apply_work(&mut self, call: &Call, op: WorkOp) -> Option<Action> {
        if let WorkOp::LoadCode { .. } = op {
            return None;
        }
        let context = self.work_context(call);
        let stream = self.streams.ensure(context, call);
        if self.streams.captures.of(stream).is_some() {
            let steps = self.captured_steps(call, op);
            self.streams.captures.add(stream, steps);
            return None;
        }
        if let WorkOp::Launch { .. } | WorkOp::LaunchGraph { .. } = op {
            self.contexts.note_launch(context, stream, call);
        }
        // A graph's work comes step by step, with what the launch implies.
        let touches = if let WorkOp::LaunchGraph { .. } = op { Vec::new() } else { self.touches(call) };
        Some(Action::Work { context, stream, touches })
    }

    /// The resources whose memory a call uses, or may use, if it is not being captured.
    pub fn touches(&self, call: &Call) -> Vec<Touch> {
        if !self.memory.has_imports() {
            return Vec::new();
        }
        match WorkOp::of(call) {
            Some(WorkOp::Launch { .. }) => return kernel_touches(&self.memory, call),
            Some(WorkOp::LaunchGraph { executable }) => {
                return self.touches_of_steps(self.graph_steps(executable));
            }
            _ => {}
        }
        let touch = |access: Access| {
            let resource = self.memory.resource_at(access.region.place)?;
            self.memory.import(resource).and(Some(Touch::new(resource, access)))
        };
        call.accesses().into_iter().filter_map(touch).collect()
    }

    /// The context that a call names, or that its stream or event belongs to.
    pub(crate) fn owner(&self, call: &Call) -> Option<CudaContextId> {
        let named = call.context_argument().filter(|&handle| handle != 0);
        named.and_then(|handle| self.contexts.with_handle(handle)).or_else(|| self.streams.owner(call))
    }

    /// The context in which a call that succeeded did its work.
    pub(crate) fn work_context(&mut self, call: &Call) -> CudaContextId {
        self.owner(call).unwrap_or_else(|| self.contexts.ensure_current(call))
    }

    /// Ends the thread's own stream.
    pub(crate) fn end_thread(&mut self, thread: u32) -> Option<(CudaContextId, StreamId)> {
        let context = self.contexts.current(thread);
        self.contexts.end_thread(thread);
        self.streams.captures.end_thread(thread);
        Some((context?, StreamId::PerThread(context?, thread)))
    }

    /// How many objects it keeps.
    pub(crate) fn size(&self) -> usize {
        self.contexts.size() + self.memory.size() + self.streams.size() + self.graphs.size()
    }
}
