//! Mapping, unmapping and unregistering resources.
//!
//! The checks come in the driver's order, as measured: see `tests/programs/measured`.

use cugltrace_format::names::cuda::*;
use cugltrace_format::{Call, Effect};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Cuda, CudaContextId, CudaMapping, ImageShape, ResourceId, Shape, State, is_sticky, resource};
use crate::gl::{Buffer, Gl, LostMapping};
use crate::prediction::{Check, require, require_known};
use crate::scene::Arguments;
use crate::{Prediction, Reason, Scene};

impl Scene<'_> {
    /// The resources that a CUDA call acts on, ended ones too. A registration acts on none.
    pub fn resources(&self) -> impl Iterator<Item = ResourceId> {
        let makes_one = matches!(self.call.function.effect, Effect::Register | Effect::RegisterExternal);
        self.cuda.named_by(self.call).filter_map(move |(_, id)| id.filter(|_| !makes_one))
    }

    /// The driver follows a handle without checking that it is still one.
    fn require_no_dangling_handle(&self) -> Check {
        for id in self.resources().filter(|&id| !self.cuda.resources[id].is_legacy) {
            let resource = &self.cuda.resources[id];
            match resource.state {
                State::Unregistered(_) => return Err(Prediction::Crashes(Reason::Unregistered(id))),
                // The handle outlives a reset, as one of a context that has been destroyed.
                State::Orphaned(_) if self.cuda.contexts[resource.context].destroyed.is_none() => {
                    return Err(Prediction::Fails(
                        ERROR_CONTEXT_IS_DESTROYED,
                        Reason::CudaContextDestroyed(resource.context),
                    ));
                }
                State::Orphaned(_) => {
                    return Err(Prediction::Crashes(Reason::CudaContextDestroyed(resource.context)));
                }
                _ if resource.is_half_freed && self.call.function.effect == Effect::Unregister => {
                    return Err(Prediction::Crashes(Reason::HalfFreed(id)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn require_resources(&self) -> Check<Vec<ResourceId>> {
        let (is_legacy, handles) = resource::handles(self.call);
        require(!handles.is_empty(), ERROR_INVALID_VALUE, Reason::Invalid("the list of resources is empty"))?;
        let resources = &self.cuda.resources;
        let living = |(handle, id): (u64, Option<ResourceId>)| match id {
            Some(id) if resources[id].ended().is_none() => Ok(id),
            Some(id) => Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::Unregistered(id))),
            None if is_legacy => Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::UnknownResource(handle))),
            None if handle == 0 => Err(Prediction::Fails(ERROR_INVALID_HANDLE, Reason::UnknownResource(0))),
            None => Err(Prediction::Crashes(Reason::UnknownResource(handle))),
        };
        self.cuda.named_by(self.call).map(living).collect()
    }

    fn require_mapped(&self, id: ResourceId) -> Check {
        require(self.cuda.resources[id].mapping().is_some(), ERROR_NOT_MAPPED, Reason::NotMapped(id))
    }

    fn require_unmapped(&self, id: ResourceId) -> Check {
        require(
            matches!(self.cuda.resources[id].state, State::Registered),
            ERROR_ALREADY_MAPPED,
            Reason::Mapped(id),
        )
    }
}

pub(super) fn check(scene: &Scene) -> Check {
    let call = scene.call;
    scene.require_initialized()?;
    scene.require_no_dangling_handle()?;
    if resource::handles(call).0 {
        check_legacy_setting(scene)?;
    }
    if matches!(call.function.effect, Effect::Map | Effect::Unmap) {
        return check_hand_off(scene);
    }
    scene.require_no_fault()?;
    let id = scene.require_resources()?[0];
    match call.function.effect {
        Effect::Unregister => {
            scene.require_unmapped(id).and(scene.require_gl_context()).and(scene.require_no_strict_capture())
        }
        Effect::SetMapFlags => {
            let is_flag = call.uint("flags") <= MAP_RESOURCE_FLAGS_WRITE_DISCARD;
            require(is_flag, ERROR_INVALID_VALUE, Reason::InvalidFlags)?;
            require(scene.cuda.resources[id].mapping().is_none(), ERROR_ALREADY_MAPPED, Reason::Mapped(id))
        }
        _ => scene.require_mapped(id).and(check_accessor(scene, id)),
    }
}

/// The deprecated interface checks the context and the stream before it looks the buffer up.
fn check_legacy_setting(scene: &Scene) -> Check {
    let context = scene.require_context()?;
    let is_here = scene.cuda.streams.owner(scene.call).is_none_or(|owner| owner == context);
    require(is_here, ERROR_INVALID_HANDLE, Reason::Invalid("the stream belongs to another context"))?;
    scene.require_no_strict_capture()
}

/// A list is all or nothing.
fn check_hand_off(scene: &Scene) -> Check {
    let (ids, resources) = (scene.require_resources()?, &scene.cuda.resources);
    let first = &resources[ids[0]];
    if let Some(&odd) = ids.iter().find(|&&id| resources[id].context != first.context) {
        let foreign = if Some(first.context) == scene.cuda_context() { odd } else { ids[0] };
        return Err(Prediction::Fails(ERROR_INVALID_HANDLE, Reason::WrongCudaContext(foreign)));
    }
    let is_alike = ids.iter().all(|&id| resources[id].gl_context == first.gl_context);
    require(
        is_alike,
        ERROR_INVALID_HANDLE,
        Reason::Invalid("the resources were registered in different GL contexts"),
    )?;
    let context = scene.require_work_context()?;
    scene.require_uncaptured_stream().and(scene.require_no_strict_capture())?;
    require(first.context == context, ERROR_INVALID_HANDLE, Reason::WrongCudaContext(ids[0]))?;
    let is_map = scene.call.function.effect == Effect::Map;
    let mut listed = FxHashSet::default();
    for &id in &ids {
        if is_map { scene.require_unmapped(id) } else { scene.require_mapped(id) }?;
        let twice = if is_map { ERROR_ALREADY_MAPPED } else { ERROR_NOT_MAPPED };
        require(ids.len() == 1 || listed.insert(id), twice, Reason::ListedTwice(id))?;
    }
    scene.require_gl_context()?;
    let is_empty = |&id: &ResourceId| {
        let buffer = resources[id].object.and_then(|object| scene.gl.objects[object].buffer());
        buffer.is_some_and(|buffer| buffer.size == 0)
    };
    require(
        !is_map || !ids.iter().any(is_empty),
        ERROR_OUT_OF_MEMORY,
        Reason::Invalid("the buffer has lost its storage since it was registered"),
    )
}

fn check_accessor(scene: &Scene, id: ResourceId) -> Check {
    let call = scene.call;
    match (scene.cuda.resources[id].shape, call.function.effect == Effect::MappedPointer) {
        (Shape::Buffer(_), true) => Ok(()),
        (Shape::Buffer(_), false) => {
            Err(Prediction::Fails(ERROR_NOT_MAPPED_AS_ARRAY, Reason::WrongAccessor(id)))
        }
        (Shape::Image(_), true) => {
            Err(Prediction::Fails(ERROR_NOT_MAPPED_AS_POINTER, Reason::WrongAccessor(id)))
        }
        (Shape::Image(image), false) => {
            // The driver counts layers by the target that it was given, even a wrong one.
            let layers = ImageShape { target: scene.cuda.resources[id].register_target, ..image }.layers();
            let exists = call.word("layer") < layers && call.uint("level") < image.allocated_levels;
            require(exists, ERROR_INVALID_VALUE, Reason::NoSuchSubresource(id))
        }
        (Shape::Unknown, _) => require_known(false),
    }
}

fn living(cuda: &Cuda, call: &Call) -> Vec<ResourceId> {
    let ids = cuda.named_by(call).filter_map(|(_, id)| id);
    ids.filter(|&id| cuda.resources[id].ended().is_none()).collect()
}

pub(super) fn apply(cuda: &mut Cuda, gl: &mut Gl, call: &Call) {
    for id in living(cuda, call) {
        match call.function.effect {
            Effect::Unregister => end(cuda, gl, id, State::Unregistered(call.into())),
            Effect::SetMapFlags => {
                let resource = &mut cuda.resources[id];
                (resource.map_flags, resource.flagged) = (call.uint("flags"), call.into());
            }
            Effect::Map => map(cuda, gl, id, call),
            Effect::Unmap => {
                let context = cuda.work_context(call);
                cuda.streams.enqueue(context, call);
                unmap(cuda, gl, id, call);
            }
            _ => cuda.resources[id].accessed = Some(call.into()),
        }
        if let Some(resource) = cuda.resources.get(id).filter(|resource| resource.mapping().is_some()) {
            let address = cuda.memory.note_accessor(id, resource, call).or(resource.address);
            cuda.resources[id].address = address;
        }
    }
}

/// Some failures leave a mark.
pub(super) fn apply_failure(cuda: &mut Cuda, gl: &mut Gl, call: &Call, result: u32) {
    match call.function.effect {
        Effect::Unmap if result == ERROR_INVALID_GRAPHICS_CONTEXT => {
            for id in living(cuda, call) {
                set_state(cuda, gl, id, State::Stuck(call.into()));
            }
        }
        // A list with a duplicate passes the checks, and fails only at the duplicate's turn.
        Effect::Unmap | Effect::Map if matches!(result, ERROR_NOT_MAPPED | ERROR_ALREADY_MAPPED) => {
            let (ids, is_map) = (living(cuda, call), call.function.effect == Effect::Map);
            let was_ready = |&id: &ResourceId| {
                matches!(
                    (&cuda.resources[id].state, is_map),
                    (State::Registered, true) | (State::Mapped(_), false)
                )
            };
            for id in Some(ids).filter(|ids| ids.iter().all(was_ready)).unwrap_or_default() {
                if is_map { end_gl_mapping(cuda, gl, id, call) } else { unmap(cuda, gl, id, call) }
            }
        }
        // The deprecated interface forgets the buffer's name before it tries to unregister.
        Effect::Unregister if resource::handles(call).0 => {
            if matches!(result, ERROR_ALREADY_MAPPED | ERROR_INVALID_GRAPHICS_CONTEXT) {
                living(cuda, call).into_iter().for_each(|id| cuda.resources.forget_handle(id));
            }
        }
        Effect::Unregister if !is_sticky(result) => {
            living(cuda, call).into_iter().for_each(|id| cuda.resources[id].is_half_freed = true)
        }
        _ => {}
    }
}

pub(super) fn lose_context(cuda: &mut Cuda, gl: &mut Gl, context: CudaContextId, call: &Call) {
    let living = cuda.resources.living().into_iter();
    let lost: Vec<_> = living.filter(|(_, resource)| resource.context == context).map(|(id, _)| id).collect();
    lost.into_iter().for_each(|id| end(cuda, gl, id, State::Orphaned(call.into())));
}

fn map(cuda: &mut Cuda, gl: &mut Gl, id: ResourceId, call: &Call) {
    let context = cuda.work_context(call);
    let stream = cuda.streams.enqueue(context, call);
    let waits_for_gl = !gl.current(call.thread).is_some_and(|context| context.is_idle);
    let position = waits_for_gl.then(|| cuda.streams.timeline.mark(context, stream));
    set_state(
        cuda,
        gl,
        id,
        State::Mapped(CudaMapping {
            made: call.into(),
            position,
            work: FxHashMap::default(),
            last_work: None,
        }),
    );
    cuda.resources[id].maps += 1;
    end_gl_mapping(cuda, gl, id, call);
    buffer_of(cuda, gl, id).into_iter().for_each(|buffer| buffer.locked_by = Some(id));
}

fn buffer_of<'a>(cuda: &Cuda, gl: &'a mut Gl, id: ResourceId) -> Option<&'a mut Buffer> {
    gl.objects.buffer_mut(cuda.resources[id].object?)
}

/// The driver ends GL's own mapping, persistent or not, without a word.
fn end_gl_mapping(cuda: &Cuda, gl: &mut Gl, id: ResourceId, call: &Call) {
    if let Some(buffer) = buffer_of(cuda, gl, id)
        && let Some(mapping) = buffer.mapping.take()
    {
        buffer.lost_mapping = Some(LostMapping { mapping, ended: call.into() });
    }
}

fn unmap(cuda: &mut Cuda, gl: &mut Gl, id: ResourceId, call: &Call) {
    set_state(cuda, gl, id, State::Registered);
    cuda.resources[id].unmapped = Some(call.into());
    buffer_of(cuda, gl, id).into_iter().for_each(|buffer| buffer.locked_by = None);
}

/// The latest is the likeliest, and a leaking program has a long list.
fn remove(list: &mut Vec<ResourceId>, id: ResourceId) {
    list.iter().rposition(|&other| other == id).map(|position| list.remove(position));
}

fn set_state(cuda: &mut Cuda, gl: &mut Gl, id: ResourceId, state: State) {
    if let Some(object) = cuda.resources[id].object {
        let mapped = &mut gl.objects[object].mapped;
        if cuda.resources[id].mapping().is_some() {
            remove(mapped, id);
        }
        mapped.extend(matches!(state, State::Mapped(_)).then_some(id));
    }
    if let State::Mapped(mapping) = cuda.resources.set_state(id, state) {
        let marks = mapping.work.into_values().map(|(position, _)| position).chain(mapping.position);
        marks.for_each(|position| cuda.streams.timeline.unmark(position));
    }
}

fn end(cuda: &mut Cuda, gl: &mut Gl, id: ResourceId, state: State) {
    set_state(cuda, gl, id, state);
    if let Some(object) = cuda.resources[id].object {
        remove(&mut gl.objects[object].registrations, id);
    }
    if let Some((surplus, resource)) = cuda.resources.take_surplus() {
        cuda.memory.forget(surplus, resource.address);
        resource.object.into_iter().for_each(|object| gl.objects.release(object));
    }
}
