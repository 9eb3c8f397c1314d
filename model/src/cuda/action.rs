//! What a call means for the order of work, and for memory that another API owns.

use std::sync::Arc;

use cugltrace_format::op::Access;

use super::evidence::{Doubt, Slot};
use crate::ids::{CudaContextId, ResourceId, StreamId};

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
    /// Where the kernel takes it, if it is a surface or texture object.
    pub(crate) slot: Option<Slot>,
}

impl Touch {
    /// An access that a call's own arguments show.
    pub(super) fn new(resource: ResourceId, access: Access) -> Self {
        Self { resource, access, kernel: None, doubt: None, slot: None }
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
    EndStream(StreamId),
    /// The event was made or destroyed.
    ClearEvent(u64),
    /// The context was destroyed or reset.
    EndContext(CudaContextId),
}
