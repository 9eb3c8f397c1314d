//! What CUDA answers to each call that is not interop.

use cugltrace_format::geometry::{ByteRegion, Place};
use cugltrace_format::names::cuda::*;
use cugltrace_format::{Effect, facts};

use super::memory::{allocated_size, has_address_space, needs_context, view_key};
use super::scene::CudaScene;
use super::state::Part;
use crate::arguments::Arguments;
use crate::ids::StreamId;
use crate::prediction::{Check, Prediction, Reason, require, require_known};

pub(crate) fn check(scene: &CudaScene) -> Check {
    match Part::of(scene.call.function.effect) {
        Part::Context => check_context(scene),
        Part::Stream => check_stream(scene),
        Part::Memory => check_memory(scene),
        Part::Work => check_work(scene),
        Part::None => Err(Prediction::Unknown),
    }
}

fn check_context(scene: &CudaScene) -> Check {
    let (call, contexts) = (scene.call, &scene.cuda.contexts);
    if call.function.effect == Effect::Initialize {
        require(call.word("flags") == 0, ERROR_INVALID_VALUE, Reason::Invalid("the flags are not 0"))?;
        // Only a machine that has a device is described.
        let has_device = contexts.is_initialized || call.details().facts.get(facts::CUDA_VERSION).is_some();
        return require_known(has_device);
    }
    scene.require_initialized()?;
    if let Some(device) = call.number("device") {
        let exists = contexts.devices.is_empty() || device < contexts.devices.len() as u64;
        require(exists, ERROR_INVALID_DEVICE, Reason::Invalid("there is no such device"))?;
        let is_retained = contexts.primary(device).is_some_and(|id| contexts[id].retains > 0);
        let is_balanced = is_retained || call.function.effect != Effect::ReleasePrimary;
        return require(
            is_balanced,
            ERROR_INVALID_CONTEXT,
            Reason::Invalid("the context has not been retained"),
        );
    }
    match (call.function.effect, call.word("context")) {
        (Effect::PopCudaContext, _) => {
            require(scene.context().is_some(), ERROR_INVALID_CONTEXT, Reason::NoCudaContext)
        }
        (Effect::SetCudaContext, 0) => Ok(()),
        (_, 0) => Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::Invalid("the context is null"))),
        // A handle that the trace has not shown is a primary context's, got by the runtime's private means.
        (effect, handle) => require_known(
            contexts.with_handle(handle).is_some()
                || effect == Effect::SetCudaContext && !contexts.has_destroyed,
        ),
    }
}

fn check_stream(scene: &CudaScene) -> Check {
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

fn check_memory(scene: &CudaScene) -> Check {
    let (call, memory) = (scene.call, &scene.cuda.memory);
    if needs_context(call) {
        scene.require_context()?;
    }
    scene.require_initialized().and(scene.require_no_fault())?;
    if matches!(call.function.effect, Effect::Allocate | Effect::Free) && call.arg("stream").is_none() {
        scene.require_no_strict_capture()?;
    }
    match call.function.effect {
        Effect::MemoryInfo => Ok(()),
        Effect::Allocate => {
            let size = allocated_size(call);
            require(
                size > 0 || call.arg("stream").is_some(),
                ERROR_INVALID_VALUE,
                Reason::Invalid("the size is 0"),
            )?;
            let total = scene.context().and_then(|context| scene.cuda.contexts.device_of(context)?.memory);
            let free = call.details().facts.number(facts::DEVICE_MEMORY_FREE).or(total);
            let is_managed = call.arg("flags").is_some();
            require(
                is_managed || free.is_none_or(|free| size <= free),
                ERROR_OUT_OF_MEMORY,
                Reason::DeviceMemory(size),
            )?;
            require_known(has_address_space(call, size))
        }
        Effect::Free | Effect::FreeHost if call.word("pointer") == 0 => Ok(()),
        Effect::Free | Effect::FreeHost => {
            let region = memory.region(call.word("pointer")).ok_or(Prediction::Unknown)?;
            if let Some(id) = region.resource.filter(|&id| memory.import(id).is_some()) {
                return Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::NotAllocated(id)));
            }
            let is_start = region.start == call.word("pointer");
            require(
                is_start,
                ERROR_INVALID_VALUE,
                Reason::Invalid("the pointer is not the start of an allocation"),
            )
        }
        Effect::DescribeArray => scene.require_array(call.word("array")).map(drop),
        Effect::ArrayLevel => {
            let array = scene.require_array(call.word("levels"))?;
            let id = array.resource.ok_or(Prediction::Unknown)?;
            let levels = memory.import(id).and_then(|import| import.levels).ok_or(Prediction::Unknown)?;
            require(call.uint("level") < levels, ERROR_INVALID_VALUE, Reason::NoSuchSubresource(id))
        }
        Effect::DestroyArray => {
            let array = scene.require_array(call.number("array").unwrap_or_else(|| call.word("levels")))?;
            require_known(array.resource.is_none())
        }
        Effect::CreateView => match call.accesses().first().map(|access| access.region.place) {
            Some(Place::Array(0)) => Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::NullMemory)),
            Some(Place::Array(handle) | Place::Levels(handle)) => scene.require_array(handle).map(drop),
            _ => Err(Prediction::Unknown),
        },
        Effect::DestroyView => {
            require_known(view_key(call).is_some_and(|key| memory.views.contains_key(&key)))
        }
        _ => Err(Prediction::Unknown),
    }
}

fn check_work(scene: &CudaScene) -> Check {
    let context = scene.require_work_context()?;
    let effect = scene.call.function.effect;
    if effect != Effect::LoadCode {
        scene.require_stream()?;
    }
    // Code is never loaded or run.
    require_known(matches!(effect, Effect::Copy | Effect::Fill))?;
    let accesses = scene.call.accesses();
    require_known(!accesses.is_empty())?;
    let unit =
        accesses[0].region.extent[0].checked_div(scene.call.word("width")).filter(|_| effect == Effect::Fill);
    let is_aligned = unit.is_none_or(|unit| scene.call.word("dst").is_multiple_of(unit));
    require(
        is_aligned,
        ERROR_INVALID_VALUE,
        Reason::Invalid("the pointer is not aligned to the value's size"),
    )?;
    let filled = scene
        .cuda
        .memory
        .region(scene.call.word("dst"))
        .filter(|_| effect == Effect::Fill && !accesses[0].region.is_empty());
    if let Some(id) = filled.filter(|region| region.context != context).and_then(|region| region.resource) {
        require(scene.cuda.memory.import(id).is_none(), ERROR_INVALID_VALUE, Reason::WrongCudaContext(id))?;
    }
    // One side that is wrong decides, even if the other is not known.
    let checks = accesses
        .iter()
        .filter(|access| !access.region.is_empty())
        .map(|access| require_window(scene, &access.region));
    checks.filter_map(Result::err).min_by_key(|outcome| *outcome == Prediction::Unknown).map_or(Ok(()), Err)
}

fn require_window(scene: &CudaScene, window: &ByteRegion) -> Check {
    let memory = &scene.cuda.memory;
    match window.place {
        Place::Device(0) | Place::Any(0) | Place::Array(0) => {
            return Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::NullMemory));
        }
        Place::Array(handle) => _ = scene.require_array(handle)?,
        _ => {
            let is_wide_enough = window.pitch >= window.extent[0];
            require(
                is_wide_enough,
                ERROR_INVALID_VALUE,
                Reason::Invalid("the pitch is less than the width"),
            )?;
        }
    }
    let resource = memory.resource_at(window.place).filter(|&id| memory.import(id).is_some());
    if let Some(id) = resource.filter(|&id| memory.import(id).is_some_and(|import| import.has_ended)) {
        return Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::Unregistered(id)));
    }
    require(
        memory.admits(window).ok_or(Prediction::Unknown)?,
        ERROR_INVALID_VALUE,
        Reason::PastTheEnd(resource),
    )
}
