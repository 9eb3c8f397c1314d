//! A process's CUDA state, and how each call that is not interop changes it.

use cugltrace_format::geometry::Place;
use cugltrace_format::op::Access;
use cugltrace_format::{Call, Effect};

use super::action::{Action, Touch};
use super::context::Contexts;
use super::memory;
use super::memory::{Memory, needs_context};
use super::stream::Streams;
use crate::arguments::Arguments;
use crate::ids::{CudaContextId, StreamId};

/// The CUDA state of one process.
#[derive(Clone, Default)]
pub struct Cuda {
    /// Devices, contexts, and each thread's stack of contexts.
    pub contexts: Contexts,

    /// Device addresses, arrays, and surface and texture objects.
    pub memory: Memory,
    /// Streams, events and graphs.
    pub streams: Streams,
}

/// The part of the model that gives an effect its meaning.
pub(super) enum Part {
    Context,
    Stream,
    Memory,
    Work,
    None,
}

impl Part {
    pub fn of(effect: Effect) -> Self {
        use Effect::*;
        match effect {
            Initialize | RetainPrimary | ReleasePrimary | ResetPrimary | CreateCudaContext
            | DestroyCudaContext | SetCudaContext | PushCudaContext | PopCudaContext => Self::Context,

            SynchronizeContext | CreateStream | DestroyStream | SynchronizeStream | QueryStream
            | WaitEvent | CreateEvent | DestroyEvent | RecordEvent | SynchronizeEvent | QueryEvent
            | BeginCapture | EndCapture | InstantiateGraph => Self::Stream,
            MemoryInfo | Allocate | Free | AllocateHost | FreeHost | MapMemory | UnmapMemory
            | CreateArray | ArrayLevel | DestroyArray | DescribeArray | CreateView | DestroyView
            | External => Self::Memory,
            Copy | CopyBatch | Fill | Launch | LaunchGraph | LoadCode => Self::Work,
            _ => Self::None,
        }
    }
}

impl Cuda {
    /// Takes in a call that succeeded.
    pub(crate) fn apply(&mut self, call: &Call) -> Option<Action> {
        let effect = call.function.effect;
        match Part::of(effect) {
            Part::Context => {
                let destroyed = self.contexts.apply(call)?;
                self.memory.lose_context(destroyed);
                self.streams.lose_context(destroyed);
                Some(Action::EndContext(destroyed))
            }
            Part::Stream => {
                let context = self.work_context(call);
                let action = self.streams.apply(context, call)?;
                match action {
                    Action::FinishContext(_) => self.contexts.note_wait(context, None),
                    Action::FinishStream(_, stream) if effect == Effect::SynchronizeStream => {
                        self.contexts.note_wait(context, Some(stream))
                    }
                    _ => {}
                }
                Some(action)
            }
            Part::Memory => {
                let context = needs_context(call).then(|| self.contexts.ensure_current(call));
                let freed = memory::apply(&mut self.memory, context, call);
                let context = freed.map(|region| region.context).or(self.contexts.current(call.thread))?;
                // Freeing waits for the device, unless a stream orders it.
                (effect == Effect::Free && call.arg("stream").is_none())
                    .then_some(Action::FinishContext(context))
            }
            Part::Work if effect != Effect::LoadCode => self.apply_work(call),
            Part::Work | Part::None => None,
        }
    }

    /// Takes in any CUDA call that failed.
    pub(crate) fn apply_failure(&mut self, call: &Call, result: u32) {
        self.contexts.note_failure(call, result);
        let context = self.streams.owner(call).or(self.contexts.current(call.thread));
        self.streams.note_failure(context, call, result);
    }

    fn apply_work(&mut self, call: &Call) -> Option<Action> {
        let (context, touches) = (self.work_context(call), self.touches(call));
        let stream = self.streams.ensure(context, call);
        if self.streams.captures.add(stream, touches.iter().map(|touch| touch.access)) {
            return None;
        }
        if matches!(call.function.effect, Effect::Launch | Effect::LaunchGraph) {
            self.contexts.note_launch(context, stream, call);
        }
        let blocks = call.function.effect == Effect::Copy
            && self.memory.has_imports()
            && waits_for_its_stream(self, call);
        Some(Action::Work { context, stream, touches, blocks })
    }

    pub(super) fn touches(&self, call: &Call) -> Vec<Touch> {
        if !self.memory.has_imports() {
            return Vec::new();
        }
        let accesses = match call.function.effect {
            Effect::LaunchGraph => self.streams.captures.accesses_of(call.word("executable")).to_vec(),
            _ => call.accesses(),
        };
        let touch = |access: Access| {
            let resource = self.memory.resource_at(access.region.place)?;
            self.memory.import(resource).and(Some(Touch { resource, access }))
        };
        accesses.into_iter().filter_map(touch).collect()
    }

    /// The context in which a call that succeeded did its work.
    pub(crate) fn work_context(&mut self, call: &Call) -> CudaContextId {
        self.streams.owner(call).unwrap_or_else(|| self.contexts.ensure_current(call))
    }

    pub(crate) fn end_thread(&mut self, thread: u32) -> Option<Action> {
        let context = self.contexts.current(thread);
        self.contexts.end_thread(thread);
        Some(Action::EndStream(StreamId::PerThread(context?, thread)))
    }

    /// How many objects it keeps.
    pub(crate) fn size(&self) -> usize {
        self.contexts.size() + self.memory.size() + self.streams.size()
    }
}

/// A copy to or from the host that takes no stream returns only when its stream's earlier work is done.
fn waits_for_its_stream(cuda: &Cuda, call: &Call) -> bool {
    let is_on_host = |access: &Access| match access.region.place {
        Place::Any(address) => cuda.memory.region(address).is_none(),
        place => place == Place::Host,
    };
    call.arg("stream").is_none() && call.accesses().iter().any(is_on_host)
}
