//! Copies, fills and launches.

use cugltrace_format::names::cuda::ERROR_INVALID_VALUE;
use cugltrace_format::{Call, Effect};

use super::{Access, Cuda, Place, ResourceId, State, Window};
use crate::prediction::{Check, require, require_known};
use crate::scene::Arguments;
use crate::{Prediction, Reason, Scene};

/// An access to memory that is, or was, a resource's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The resource.
    pub resource: ResourceId,
    /// The access.
    pub access: Access,
}

impl Cuda {
    fn touches(&self, call: &Call) -> Vec<Touch> {
        if self.resources.made() == 0 {
            return Vec::new();
        }
        let accesses = match call.function.effect {
            Effect::LaunchGraph => self.streams.captures.accesses_of(call.word("executable")).to_vec(),
            _ => Access::of(call),
        };
        let touch = |access: Access| {
            let resource = self.memory.resource_at(access.window.place)?;
            self.resources.get(resource).and(Some(Touch { resource, access }))
        };
        accesses.into_iter().filter_map(touch).collect()
    }
}

impl Scene<'_> {
    /// The resources whose memory a CUDA call uses. Captured work uses it when its graph is launched.
    pub fn touches(&self) -> Vec<Touch> {
        let is_captured = self.call.function.effect != Effect::CreateView && self.capture().is_some();
        if is_captured { Vec::new() } else { self.cuda.touches(self.call) }
    }

    fn require_window(&self, window: &Window) -> Check {
        let memory = &self.cuda.memory;
        match window.place {
            Place::Device(0) | Place::Any(0) | Place::Array(0) => {
                return Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::NullMemory));
            }
            Place::Array(handle) => _ = self.require_array(handle)?,
            _ => {
                let is_wide_enough = window.pitch >= window.extent[0];
                require(
                    is_wide_enough,
                    ERROR_INVALID_VALUE,
                    Reason::Invalid("the pitch is less than the width"),
                )?;
            }
        }
        let resource = memory.resource_at(window.place).filter(|&id| self.cuda.resources.get(id).is_some());
        if let Some(id) = resource.filter(|&id| self.cuda.resources[id].ended().is_some()) {
            return Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::Unregistered(id)));
        }
        require(
            memory.admits(window).ok_or(Prediction::Unknown)?,
            ERROR_INVALID_VALUE,
            Reason::PastTheEnd(resource),
        )
    }
}

pub(super) fn check(scene: &Scene) -> Check {
    let context = scene.require_work_context()?;
    let effect = scene.call.function.effect;
    if effect != Effect::LoadCode {
        scene.require_stream()?;
    }
    // Code is never loaded or run.
    require_known(matches!(effect, Effect::Copy | Effect::Fill))?;
    let accesses = Access::of(scene.call);
    require_known(!accesses.is_empty())?;
    let unit =
        accesses[0].window.extent[0].checked_div(scene.call.word("width")).filter(|_| effect == Effect::Fill);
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
        .filter(|_| effect == Effect::Fill && !accesses[0].window.is_empty());
    if let Some(id) = filled.filter(|region| region.context != context).and_then(|region| region.resource) {
        require(scene.cuda.resources.get(id).is_none(), ERROR_INVALID_VALUE, Reason::WrongCudaContext(id))?;
    }
    // One side that is wrong decides, even if the other is not known.
    let checks = accesses
        .iter()
        .filter(|access| !access.window.is_empty())
        .map(|access| scene.require_window(&access.window));
    checks.filter_map(Result::err).min_by_key(|outcome| *outcome == Prediction::Unknown).map_or(Ok(()), Err)
}

pub(super) fn apply(cuda: &mut Cuda, call: &Call) {
    let effect = call.function.effect;
    if effect == Effect::LoadCode {
        return;
    }
    let context = cuda.work_context(call);
    let touches = cuda.touches(call);
    let accesses = touches.iter().map(|touch| touch.access);
    if cuda.streams.of(context, call).is_some_and(|stream| cuda.streams.captures.add(stream, accesses)) {
        return;
    }
    let stream = cuda.streams.enqueue(context, call);
    for touch in touches {
        if let State::Mapped(mapping) = &mut cuda.resources[touch.resource].state {
            let timeline = &mut cuda.streams.timeline;
            // Whatever follows this work follows the last too, so a chain of streams leaves one position.
            let passed = mapping
                .last_work
                .filter(|&last| last.stream != stream && timeline.follows(context, stream, last));
            let position = timeline.mark(context, stream);
            mapping.last_work = Some(position);
            let dropped = [
                passed.and_then(|last| mapping.work.remove(&last.stream)),
                mapping.work.insert(stream, (position, call.into())),
            ];
            dropped.into_iter().flatten().for_each(|(earlier, _)| timeline.unmark(earlier));
        }
    }
    match effect {
        Effect::Launch | Effect::LaunchGraph => cuda.contexts.note_launch(context, stream, call),
        Effect::Copy if cuda.streams.timeline.is_watching() && waits_for_its_stream(cuda, call) => {
            cuda.streams.timeline.finish_stream(stream)
        }
        _ => {}
    }
}

/// A copy to or from the host that takes no stream returns only when its stream's earlier work is done.
fn waits_for_its_stream(cuda: &Cuda, call: &Call) -> bool {
    let is_on_host = |access: &Access| match access.window.place {
        Place::Any(address) => cuda.memory.region(address).is_none(),
        place => place == Place::Host,
    };
    call.arg("stream").is_none() && Access::of(call).iter().any(is_on_host)
}
