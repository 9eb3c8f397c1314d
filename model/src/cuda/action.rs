//! What a call means for the order of work, and for memory that another API owns.

use std::sync::Arc;

use cugltrace_format::op::{Access, Mode, WordPosition, WorkOp};

use super::takers::Slot;
use crate::ids::{CudaContextId, ResourceId, StreamId};
use crate::reach::Writing;

/// An access to memory that is, or was, a resource's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The resource.
    pub resource: ResourceId,
    /// The access.
    pub access: Access,
    /// The name of the kernel that it is given to.
    pub kernel: Option<Arc<str>>,
    /// Why it may be no access at all. Such a touch proves nothing.
    pub doubt: Option<Doubt>,
    /// Whether it changes the memory. For a kernel, that is worked out only where the memory needs no map.
    pub writing: Writing,
    /// Where the kernel takes it, if it is a surface or texture object.
    pub(crate) slot: Option<Slot>,
}

impl Touch {
    /// An access that a call's own arguments show.
    pub(super) fn new(resource: ResourceId, access: Access) -> Self {
        let writing = if access.mode == Mode::Write { Writing::Yes } else { Writing::No };
        Self { resource, access, kernel: None, doubt: None, writing, slot: None }
    }
}

/// Why a word that equals a resource's address or object does not prove that the kernel uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It may be old bytes, in a part of a structure that the program did not fill in.
    InStructure(WordPosition),
    /// The kernel takes a structure, and the trace does not say whether the word is in it.
    PositionUnknown,
    /// It is also the address one past the end of other memory.
    EndOfRange,
    /// It may be a number that happens to equal a surface or texture object.
    EqualNumber(u64),
    /// The same, in a structure. Those are full of sizes and strides, so this is not worth a note.
    EqualMember,
    /// It has only 32 bits, as many a float, colour or seed does that happens to lie within a resource.
    NarrowAddress,
}

/// A signal of an external semaphore, or a wait for one.
#[derive(Clone, Copy)]
pub struct SemaphoreStep {
    /// The semaphore's handle.
    pub semaphore: u64,
    /// The value, which means nothing to a binary semaphore. A trace before format 1.2 lacks it.
    pub value: Option<u64>,
    /// It is a wait.
    pub waits: bool,
}

impl SemaphoreStep {
    /// Those of a call.
    pub(super) fn all_of(op: WorkOp) -> Vec<Self> {
        let (WorkOp::SignalSemaphores { semaphores } | WorkOp::WaitSemaphores { semaphores }) = op else {
            return Vec::new();
        };
        semaphores
            .iter()
            .map(|(semaphore, value)| Self { semaphore, value, waits: semaphores.waits })
            .collect()
    }
}

/// What a call that succeeded had the device or the program do. An event goes by its handle.
pub(crate) enum Action {
    /// The call took a place in a stream, with nothing to run.
    Enqueue(CudaContextId, StreamId),
    /// A copy, fill or launch was put in a stream.
    Work {
        context: CudaContextId,
        stream: StreamId,
        touches: Vec<Touch>,
    },
    RecordEvent(CudaContextId, StreamId, u64),
    WaitEvent(CudaContextId, StreamId, u64),
    RecordContext(CudaContextId, u64),
    WaitContext(CudaContextId, u64),
    /// The second context's legacy stream waits for the first's.
    JoinContexts(CudaContextId, CudaContextId),
    Semaphore(CudaContextId, StreamId, SemaphoreStep),
    /// The program, or any stream, may learn by means that are not traced that the stream has got this far.
    MaySignal(CudaContextId, StreamId),
    /// The stream may wait for any work, by means that are not traced.
    MayWait(CudaContextId, StreamId),
    /// The trace tells when the stream has got this far, by the start of the host function with this number.
    Watch(CudaContextId, StreamId, u64),
    /// The program has waited for a stream.
    FinishStream(CudaContextId, StreamId),
    /// The program has waited for an event.
    FinishEvent(u64),
    /// The program has waited for a context.
    FinishContext(CudaContextId),
    /// The stream will take no more work.
    EndStream(CudaContextId, StreamId),
    /// The event was made or destroyed.
    ClearEvent(u64),
    /// The context was destroyed or reset.
    EndContext(CudaContextId),
}
