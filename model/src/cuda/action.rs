//! What a call means for the order of work, and for memory that another API owns.

use cugltrace_format::op::Access;

use crate::ids::{CudaContextId, ResourceId, StreamId};

/// An access to memory that is, or was, a resource's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The resource.
    pub resource: ResourceId,
    /// The access.
    pub access: Access,
}

/// What a call that succeeded had the device or the program do. An event goes by its handle.
pub(crate) enum Action {
    /// The call took a place in a stream, with nothing to run.
    Enqueue(CudaContextId, StreamId),
    /// A copy, fill or launch was put in a stream. If it `blocks`, the program waited for the stream.
    Work {
        context: CudaContextId,
        stream: StreamId,
        touches: Vec<Touch>,
        blocks: bool,
    },
    RecordEvent(CudaContextId, StreamId, u64),
    WaitEvent(CudaContextId, StreamId, u64),
    /// The program has waited for a stream.
    FinishStream(CudaContextId, StreamId),
    /// The program has waited for an event.
    FinishEvent(u64),
    /// The program has waited for a context.
    FinishContext(CudaContextId),
    /// The stream will take no more work.
    EndStream(StreamId),
    /// The event was made or destroyed.
    ClearEvent(u64),
    /// The context was destroyed or reset.
    EndContext(CudaContextId),
}
