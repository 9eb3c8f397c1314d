//! Streams and events.

use cugltrace_format::names::cuda::*;
use cugltrace_format::{Call, Effect};
use rustc_hash::FxHashMap;

use super::action::Action;
use super::capture::Captures;
use crate::arguments::Arguments;
use crate::ids::{CudaContextId, StreamId};

/// `CU_STREAM_LEGACY`
const LEGACY: u64 = 1;
/// `CU_STREAM_PER_THREAD`
const PER_THREAD: u64 = 2;

#[derive(Clone)]
pub(super) struct Event {
    pub context: CudaContextId,
    /// The stream and the call that began the capture in which it was last recorded.
    pub capture: Option<(StreamId, u64)>,
}

/// The streams, events and graphs of a process.
#[derive(Clone, Default)]
pub struct Streams {
    pub(super) by_handle: FxHashMap<u64, (StreamId, CudaContextId)>,
    made: u64,
    pub(super) events: FxHashMap<u64, Event>,

    pub(super) captures: Captures,
}

fn stream_handle(call: &Call) -> u64 {
    call.number("stream").or_else(|| call.field("hStream")).unwrap_or(0)
}

impl Streams {
    /// The stream that a call's work goes to, if the trace shows how that was made.
    pub(super) fn of(&self, context: CudaContextId, call: &Call) -> Option<StreamId> {
        match stream_handle(call) {
            0 if call.function.has_per_thread_stream() => Some(StreamId::PerThread(context, call.thread)),
            0 | LEGACY => Some(StreamId::Legacy(context)),
            PER_THREAD => Some(StreamId::PerThread(context, call.thread)),
            handle => self.by_handle.get(&handle).map(|&(stream, _)| stream),
        }
    }

    /// The context of the created stream that a call names or, if it takes no stream, of its event.
    pub(crate) fn owner(&self, call: &Call) -> Option<CudaContextId> {
        match call.function.effect {
            Effect::CreateStream | Effect::CreateEvent => None,
            Effect::SynchronizeEvent | Effect::QueryEvent | Effect::DestroyEvent => {
                Some(self.events.get(&call.word("event"))?.context)
            }
            _ => self.by_handle.get(&stream_handle(call)).map(|&(_, context)| context),
        }
    }

    pub(super) fn lose_context(&mut self, context: CudaContextId) {
        self.by_handle.retain(|_, (_, owner)| *owner != context);
        self.events.retain(|_, event| event.context != context);
        self.captures.lose_context(context);
    }

    pub(super) fn size(&self) -> usize {
        self.by_handle.len() + self.events.len() + self.captures.size()
    }

    /// The stream of a call that succeeded, even if the trace does not show how that was made.
    pub(crate) fn ensure(&mut self, context: CudaContextId, call: &Call) -> StreamId {
        self.of(context, call).unwrap_or_else(|| self.create(context, stream_handle(call), true))
    }

    fn create(&mut self, context: CudaContextId, handle: u64, is_blocking: bool) -> StreamId {
        self.made += 1;
        let stream = StreamId::Created(self.made, is_blocking);
        self.by_handle.insert(handle, (stream, context));
        stream
    }

    pub(super) fn apply(&mut self, context: CudaContextId, call: &Call) -> Option<Action> {
        let event = call.word("event");
        Some(match call.function.effect {
            Effect::SynchronizeContext => Action::FinishContext(context),
            Effect::CreateStream => {
                self.create(context, call.word("stream"), call.uint("flags") & STREAM_NON_BLOCKING == 0);
                return None;
            }
            Effect::DestroyStream => Action::EndStream(self.by_handle.remove(&call.word("stream"))?.0),
            Effect::CreateEvent => {
                self.events.insert(event, Event { context, capture: None });
                Action::ClearEvent(event)
            }
            Effect::DestroyEvent => {
                self.events.remove(&event);
                Action::ClearEvent(event)
            }
            Effect::SynchronizeEvent | Effect::QueryEvent => Action::FinishEvent(event),
            Effect::InstantiateGraph => {
                self.captures.instantiate(call.word("graph"), call.word("executable"));
                return None;
            }
            _ => self.apply_to_stream(context, call),
        })
    }

    fn apply_to_stream(&mut self, context: CudaContextId, call: &Call) -> Action {
        let (stream, event) = (self.ensure(context, call), call.word("event"));
        match call.function.effect {
            Effect::RecordEvent => {
                let began = self.captures.of(stream).map(|capture| capture.began.index);
                self.events
                    .insert(event, Event { context, capture: self.captures.origin(stream).zip(began) });
                return Action::RecordEvent(context, stream, event);
            }
            Effect::WaitEvent => {
                let capture = self.events.get(&event).and_then(|event| event.capture);
                if !capture.is_some_and(|(origin, _)| self.captures.join(stream, origin)) {
                    return Action::WaitEvent(context, stream, event);
                }
            }
            Effect::BeginCapture => self.captures.begin(context, stream, call),
            Effect::EndCapture => self.captures.end(stream, Some(call.word("graph"))),
            _ => return Action::FinishStream(context, stream),
        }
        Action::Enqueue(context, stream)
    }

    /// A call that a capture forbids spoils it, and a spoiled capture still ends.
    pub(super) fn note_failure(&mut self, context: Option<CudaContextId>, call: &Call, result: u32) {
        let Some(stream) = context.and_then(|context| self.of(context, call)) else { return };
        match result {
            ERROR_STREAM_CAPTURE_UNSUPPORTED | ERROR_STREAM_CAPTURE_IMPLICIT => {
                let spoiled = self.captures.origin(self.captures.in_the_way_of(stream).unwrap_or(stream));
                self.captures.invalidate(|origin, _| spoiled.is_none_or(|spoiled| spoiled == origin));
            }
            ERROR_STREAM_CAPTURE_INVALIDATED | ERROR_STREAM_CAPTURE_UNJOINED
                if call.function.effect == Effect::EndCapture =>
            {
                self.captures.end(stream, None);
            }
            _ => {}
        }
    }
}
