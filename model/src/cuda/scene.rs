//! A CUDA call beside CUDA's state, and the checks that many calls share.

use cugltrace_format::names::cuda::*;
use cugltrace_format::{Call, Effect};

use super::action::Touch;
use super::context::{is_kernel_fault, is_sticky};
use super::memory::Array;
use super::state::Cuda;
use crate::ids::{CudaContextId, StreamId};
use crate::moment::Moment;
use crate::prediction::{Check, Prediction, Reason, require};

/// A CUDA call, and the state before it.
#[derive(Clone, Copy)]
pub(crate) struct CudaScene<'a> {
    pub call: &'a Call,
    pub state: &'a Cuda,
}

impl<'a> CudaScene<'a> {
    /// The calling thread's context.
    pub fn context(&self) -> Option<CudaContextId> {
        self.state.contexts.current(self.call.thread)
    }

    pub fn require_initialized(&self) -> Check {
        require(self.state.contexts.is_initialized, ERROR_NOT_INITIALIZED, Reason::Uninitialized)
    }

    /// The thread's context, which must be alive and well.
    pub fn require_context(&self) -> Check<CudaContextId> {
        self.require_initialized()?;
        let id = self.context().ok_or(Prediction::Fails(ERROR_INVALID_CONTEXT, Reason::NoCudaContext))?;
        let is_alive = self.state.contexts[id].destroyed.is_none();
        require(is_alive, ERROR_CONTEXT_IS_DESTROYED, Reason::CudaContextDestroyed(id))?;
        self.require_no_fault().and(Ok(id))
    }

    /// The context in which the call works: that of its stream or event, or else the thread's.
    pub fn require_work_context(&self) -> Check<CudaContextId> {
        match self.state.owner(self.call) {
            Some(id) if Some(id) != self.context() => Ok(id),
            _ => self.require_context(),
        }
    }

    /// Kernels are not run, so a fault is taken from the recorded result of the first call that reported it.
    pub fn require_no_fault(&self) -> Check {
        let Some(id) = self.context() else { return Ok(()) };
        let context = &self.state.contexts[id];
        let could_fault = !context.unfinished.is_empty() || self.call.function.effect == Effect::Launch;
        let reported =
            self.call.result.filter(|&result| is_sticky(result) && (could_fault || !is_kernel_fault(result)));
        match context.fault.as_ref().map(|&(_, code)| code).or(reported) {
            Some(code) => Err(Prediction::Fails(code, Reason::DeviceFault(id))),
            None => Ok(()),
        }
    }

    /// The stream that a CUDA call's work goes to.
    pub fn stream(&self) -> Option<StreamId> {
        self.state.streams.of(self.work_context()?, self.call)
    }

    /// The call that began the capture that this call's stream is part of, or conflicts with.
    pub fn capture(&self) -> Option<&'a Moment> {
        let captures = Some(&self.state.streams.captures).filter(|captures| !captures.is_empty())?;
        let stream = self.stream()?;
        Some(&captures.of(captures.in_the_way_of(stream).unwrap_or(stream))?.began)
    }

    pub fn work_context(&self) -> Option<CudaContextId> {
        self.state.owner(self.call).or_else(|| self.context())
    }

    /// A call that may allocate or wait is refused while a capture is under way, unless that or the thread is relaxed.
    pub fn require_no_strict_capture(&self) -> Check {
        let is_restricted = self.state.streams.captures.restricting(self.call.thread).is_some();
        require(!is_restricted, ERROR_STREAM_CAPTURE_UNSUPPORTED, Reason::Capturing)
    }

    /// The call's stream must be able to take work.
    pub fn require_stream(&self) -> Check {
        let (captures, stream) = (&self.state.streams.captures, self.stream().ok_or(Prediction::Unknown)?);
        require(captures.in_the_way_of(stream).is_none(), ERROR_STREAM_CAPTURE_IMPLICIT, Reason::Capturing)?;
        let is_spoiled = captures.of(stream).is_some_and(|capture| capture.is_invalidated);
        require(!is_spoiled, ERROR_STREAM_CAPTURE_INVALIDATED, Reason::CaptureInvalidated)
    }

    /// As [`Self::require_stream`], for work that cannot become part of a graph.
    pub fn require_uncaptured_stream(&self) -> Check {
        self.require_stream()?;
        require(self.capture().is_none(), ERROR_STREAM_CAPTURE_UNSUPPORTED, Reason::Capturing)
    }

    /// An array stays usable after its resource is unmapped. What the driver does after that is not known.
    pub fn require_array(&self, handle: u64) -> Check<&Array> {
        require(handle != 0, ERROR_INVALID_HANDLE, Reason::NullMemory)?;
        let memory = &self.state.memory;
        memory.array(handle).filter(|array| memory.is_living(array.resource)).ok_or(Prediction::Unknown)
    }

    /// The resources whose memory a CUDA call uses. Captured work uses it when its graph is launched.
    pub fn touches(&self) -> Vec<Touch> {
        let is_captured = self.call.function.effect != Effect::CreateView && self.capture().is_some();
        if is_captured { Vec::new() } else { self.state.touches(self.call) }
    }
}
