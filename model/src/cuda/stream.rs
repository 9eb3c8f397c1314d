//! Streams and events.

use std::fmt;

use cugltrace_format::names::cuda::*;
use cugltrace_format::{Call, Effect};
use rustc_hash::FxHashMap;

use super::capture::Captures;
use super::timeline::{Clock, Timeline};
use super::{CudaContextId, Position};
use crate::prediction::{Check, require, require_known};
use crate::scene::Arguments;
use crate::{Moment, Prediction, Reason, Scene};

/// `CU_STREAM_LEGACY`
const LEGACY: u64 = 1;
/// `CU_STREAM_PER_THREAD`
const PER_THREAD: u64 = 2;
/// A clock's entry is small beside an object.
const ENTRIES_IN_AN_OBJECT: usize = 8;

/// One stream. Unlike its handle, this is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StreamId {
    /// A context's legacy default stream.
    Legacy(CudaContextId),
    /// A thread's own default stream.
    PerThread(CudaContextId, u32),
    /// The process's created stream with this number, from 1, and whether it waits for the legacy stream.
    Created(u64, bool),
}

impl StreamId {
    /// Whether it and the legacy default stream wait for each other.
    pub(super) fn is_blocking(self) -> bool {
        matches!(self, Self::PerThread(..) | Self::Created(_, true))
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Legacy(_) => f.write_str("the default stream"),
            Self::PerThread(_, thread) => write!(f, "the default stream of thread {thread}"),
            Self::Created(number, true) => write!(f, "stream {number}"),
            Self::Created(number, false) => write!(f, "non-blocking stream {number}"),
        }
    }
}

#[derive(Clone, Default)]
struct Event {
    context: CudaContextId,
    clock: Clock,
    /// The stream and the call that began the capture in which it was last recorded.
    capture: Option<(StreamId, u64)>,
}

/// The streams, events and graphs of a process.
#[derive(Clone, Default)]
pub struct Streams {
    by_handle: FxHashMap<u64, (StreamId, CudaContextId)>,
    made: u64,
    events: FxHashMap<u64, Event>,
    pub(super) timeline: Timeline,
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
    pub(super) fn owner(&self, call: &Call) -> Option<CudaContextId> {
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
        let entries =
            self.timeline.size() + self.events.values().map(|event| event.clock.size()).sum::<usize>();
        self.by_handle.len() + self.events.len() + self.captures.size() + entries / ENTRIES_IN_AN_OBJECT
    }

    /// How many objects' worth the clocks have grown since this was last asked.
    pub(crate) fn take_growth(&mut self) -> usize {
        let objects = self.timeline.growth / ENTRIES_IN_AN_OBJECT;
        self.timeline.growth %= ENTRIES_IN_AN_OBJECT;
        objects
    }

    /// Puts a call's work in its stream.
    pub(super) fn enqueue(&mut self, context: CudaContextId, call: &Call) -> StreamId {
        let stream =
            self.of(context, call).unwrap_or_else(|| self.create(context, stream_handle(call), true));
        self.timeline.enqueue(context, stream);
        stream
    }

    fn create(&mut self, context: CudaContextId, handle: u64, is_blocking: bool) -> StreamId {
        self.made += 1;
        let stream = StreamId::Created(self.made, is_blocking);
        self.by_handle.insert(handle, (stream, context));
        stream
    }

    pub(super) fn apply(&mut self, context: CudaContextId, call: &Call) {
        let event = call.word("event");
        match call.function.effect {
            Effect::SynchronizeContext => self.timeline.finish_all(context),
            Effect::CreateStream => {
                _ = self.create(context, call.word("stream"), call.uint("flags") & STREAM_NON_BLOCKING == 0)
            }
            Effect::DestroyStream => self
                .by_handle
                .remove(&call.word("stream"))
                .into_iter()
                .for_each(|(stream, _)| self.timeline.forget(stream)),
            Effect::CreateEvent => _ = self.events.insert(event, Event { context, ..Event::default() }),
            Effect::DestroyEvent => _ = self.events.remove(&event),
            Effect::SynchronizeEvent | Effect::QueryEvent => {
                self.events.get(&event).into_iter().for_each(|event| self.timeline.finish(&event.clock))
            }
            Effect::InstantiateGraph => {
                self.captures.instantiate(call.word("graph"), call.word("executable"))
            }
            _ => self.apply_to_stream(context, call),
        }
    }

    fn apply_to_stream(&mut self, context: CudaContextId, call: &Call) {
        let stream = self.enqueue(context, call);
        match call.function.effect {
            Effect::RecordEvent => {
                let capture =
                    self.captures.origin(stream).zip(self.captures.of(stream).map(|it| it.began.index));
                let clock = self.timeline.clock(stream);
                self.events.insert(call.word("event"), Event { context, clock, capture });
            }
            Effect::WaitEvent => {
                if let Some(event) = self.events.get(&call.word("event"))
                    && !event.capture.is_some_and(|(origin, _)| self.captures.join(stream, origin))
                {
                    self.timeline.wait(context, stream, &event.clock);
                }
            }
            Effect::BeginCapture => self.captures.begin(context, stream, call),
            Effect::EndCapture => self.captures.end(stream, Some(call.word("graph"))),
            _ => self.timeline.finish_stream(stream),
        }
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

impl<'a> Scene<'a> {
    /// The stream that a CUDA call's work goes to.
    pub fn stream(&self) -> Option<StreamId> {
        self.cuda.streams.of(self.work_context()?, self.call)
    }

    /// Whether the call's work is sure to start after `position`, or might be for all the trace shows.
    pub fn follows(&self, position: Position) -> bool {
        let stream = self.work_context().zip(self.stream());
        stream.is_none_or(|(context, stream)| self.cuda.streams.timeline.follows(context, stream, position))
    }

    /// The call that began the capture that this call's stream is part of, or conflicts with.
    pub fn capture(&self) -> Option<&'a Moment> {
        let captures = Some(&self.cuda.streams.captures).filter(|captures| !captures.is_empty())?;
        let stream = self.stream()?;
        Some(&captures.of(captures.in_the_way_of(stream).unwrap_or(stream))?.began)
    }

    fn work_context(&self) -> Option<CudaContextId> {
        self.cuda.streams.owner(self.call).or_else(|| self.cuda_context())
    }

    /// A call that may allocate or wait is refused while a capture is under way, unless that is relaxed.
    pub(super) fn require_no_strict_capture(&self) -> Check {
        let is_restricted =
            self.cuda.streams.captures.iter().any(|capture| capture.restricts(self.call.thread));
        require(!is_restricted, ERROR_STREAM_CAPTURE_UNSUPPORTED, Reason::Capturing)
    }

    /// The call's stream must be able to take work.
    pub(super) fn require_stream(&self) -> Check {
        let (captures, stream) = (&self.cuda.streams.captures, self.stream().ok_or(Prediction::Unknown)?);
        require(captures.in_the_way_of(stream).is_none(), ERROR_STREAM_CAPTURE_IMPLICIT, Reason::Capturing)?;
        let is_spoiled = captures.of(stream).is_some_and(|capture| capture.is_invalidated);
        require(!is_spoiled, ERROR_STREAM_CAPTURE_INVALIDATED, Reason::CaptureInvalidated)
    }

    /// As [`Self::require_stream`], for work that cannot become part of a graph.
    pub(super) fn require_uncaptured_stream(&self) -> Check {
        self.require_stream()?;
        require(self.capture().is_none(), ERROR_STREAM_CAPTURE_UNSUPPORTED, Reason::Capturing)
    }
}

pub(super) fn check(scene: &Scene) -> Check {
    let (call, streams) = (scene.call, &scene.cuda.streams);
    let context = scene.require_work_context()?;
    if let Some(event) = call.number("event").filter(|_| call.function.effect != Effect::CreateEvent) {
        require(event != 0, ERROR_INVALID_HANDLE, Reason::Invalid("the event is null"))?;
        let event = streams.events.get(&event).ok_or(Prediction::Unknown)?;
        if let Some((origin, began)) = event
            .capture
            .filter(|_| matches!(call.function.effect, Effect::WaitEvent | Effect::SynchronizeEvent))
        {
            let goes_on = streams.captures.of(origin).is_some_and(|it| it.began.index == began);
            require(
                goes_on,
                ERROR_INVALID_VALUE,
                Reason::Invalid("the event was recorded in a capture that has ended"),
            )?;
            require_known(call.function.effect == Effect::WaitEvent)?;
        }
        let is_here = event.context == context;
        require(
            is_here || call.function.effect != Effect::RecordEvent,
            ERROR_INVALID_HANDLE,
            Reason::Invalid("the event and the stream belong to different contexts"),
        )?;
    }
    let is_captured = scene.stream().and_then(|stream| streams.captures.of(stream)).is_some();
    match call.function.effect {
        Effect::SynchronizeContext => {
            require(streams.captures.is_empty(), ERROR_STREAM_CAPTURE_UNSUPPORTED, Reason::Capturing)
        }
        Effect::CreateStream => require(
            call.uint("flags") <= STREAM_NON_BLOCKING,
            ERROR_INVALID_VALUE,
            Reason::Invalid("the flags are unknown"),
        ),
        Effect::DestroyStream => require_known(streams.by_handle.contains_key(&call.word("stream"))),
        Effect::SynchronizeStream => scene.require_uncaptured_stream().and(scene.require_no_strict_capture()),
        Effect::RecordEvent | Effect::WaitEvent => scene.require_stream(),
        Effect::BeginCapture => {
            let is_legacy = scene.stream() == Some(StreamId::Legacy(context));
            require(
                !is_legacy,
                ERROR_STREAM_CAPTURE_UNSUPPORTED,
                Reason::Invalid("the default stream cannot be captured"),
            )?;
            require(
                !is_captured,
                ERROR_ILLEGAL_STATE,
                Reason::Invalid("the stream is being captured already"),
            )?;
            scene.require_stream()
        }
        Effect::EndCapture => {
            require(is_captured, ERROR_ILLEGAL_STATE, Reason::Invalid("the stream is not being captured"))?;
            scene.require_stream()
        }
        // Whether work is finished depends on timing, and graphs hold code.
        Effect::QueryStream | Effect::QueryEvent | Effect::InstantiateGraph => Err(Prediction::Unknown),
        _ => Ok(()),
    }
}
