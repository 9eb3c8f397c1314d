//! What a process shares, and how calls of both APIs change it.

use cugltrace_format::names::cuda::*;
use cugltrace_format::{Call, Effect};
use rustc_hash::FxHashMap;

use super::registered::{ACCESS_FLAGS, object_to_register};
use super::resource::{CudaMapping, Resource, Resources, State, handles};
use super::shape::Shape;
use crate::arguments::Arguments;
use crate::cuda::{Action, Array, Cuda, Memory, Region, is_sticky};
use crate::gl::{Buffer, Change, Gl, LostMapping, Objects};
use crate::ids::{CudaContextId, ResourceId, StreamId};
use crate::order::Timeline;

/// What joins a process's GL objects to CUDA.
#[derive(Clone, Default)]
pub struct Sharing {
    /// Graphics resources.
    pub resources: Resources,
    /// The driver has found its way to GL.
    pub(super) has_met_gl: bool,
}

impl Sharing {
    /// Takes in what a GL call did to an object.
    pub(crate) fn apply_gl_change(&mut self, objects: &mut Objects, change: Change) {
        match change {
            Change::Mapped(id) => {
                if self.resources.is_registered(id)
                    && let Some(Buffer { mapping: Some(mapping), .. }) = objects.buffer_mut(id)
                {
                    mapping.reaches_cuda = !mapping.is_persistent();
                }
            }
            Change::NewStorage(id) => {
                if let Some((lock, buffer)) = self.resources.lock_mut(id).zip(objects[id].buffer()) {
                    lock.take_if(|(_, size)| *size != buffer.size);
                }
            }
            Change::StorageRefused(id) => {
                if let Some(image) = objects.image_mut(id) {
                    image.has_lost_levels |= self.resources.is_registered(id);
                }
            }
        }
    }
}

/// A CUDA call, and all that it can change.
pub(crate) struct Update<'a> {
    pub call: &'a Call,
    pub gl: &'a mut Gl,
    pub cuda: &'a mut Cuda,
    pub timeline: &'a mut Timeline,
    pub sharing: &'a mut Sharing,
}

impl Update<'_> {
    /// Takes in an interop call.
    pub fn apply(&mut self, result: u32) {
        let (call, effect) = (self.call, self.call.function.effect);
        self.sharing.has_met_gl |= matches!(effect, Effect::Register | Effect::InitGl)
            && result != ERROR_INVALID_CONTEXT
            && self.gl.current(call.thread).is_some();
        if result != 0 {
            return self.apply_failure(result);
        }
        if matches!(effect, Effect::Register | Effect::RegisterExternal) {
            return self.register();
        }
        for id in self.living() {
            let resource = &mut self.sharing.resources[id];
            match effect {
                Effect::Unregister => self.end(id, State::Unregistered(call.into())),
                Effect::SetMapFlags => {
                    (resource.map_flags, resource.flagged) = (call.uint("flags"), call.into())
                }
                Effect::Map => self.map(id),
                Effect::Unmap => {
                    self.enqueue();
                    self.unmap(id);
                }
                _ => resource.accessed = Some(call.into()),
            }
            if let Some(resource) =
                self.sharing.resources.get(id).filter(|resource| resource.mapping().is_some())
            {
                let address = give_out(&mut self.cuda.memory, id, resource, call).or(resource.address);
                self.sharing.resources[id].address = address;
            }
        }
    }

    /// Takes in what any other CUDA call did.
    pub fn apply_action(&mut self, action: &Action) {
        self.timeline.apply(action);
        if let Action::Work { context, stream, ref touches, blocks } = *action {
            for touch in touches {
                self.note_work(touch.resource, context, stream);
            }
            if blocks {
                self.timeline.finish_stream(stream);
            }
        } else if let Action::EndContext(context) = *action {
            let living = self.sharing.resources.living().into_iter();
            let lost: Vec<_> =
                living.filter(|(_, resource)| resource.context == context).map(|(id, _)| id).collect();
            for id in lost {
                self.end(id, State::Orphaned(self.call.into()));
            }
        }
    }

    /// Some failures leave a mark.
    fn apply_failure(&mut self, result: u32) {
        let (call, ids) = (self.call, self.living());
        let resources = &self.sharing.resources;
        // A list with a duplicate passes the checks, and fails only at the duplicate's turn.
        let may_have_duplicate = matches!(result, ERROR_NOT_MAPPED | ERROR_ALREADY_MAPPED);
        let are_unmapped =
            may_have_duplicate && ids.iter().all(|&id| matches!(resources[id].state, State::Registered));
        let are_mapped = may_have_duplicate && ids.iter().all(|&id| resources[id].mapping().is_some());
        for id in ids {
            match (call.function.effect, result) {
                (Effect::Unmap, ERROR_INVALID_GRAPHICS_CONTEXT) => {
                    self.set_state(id, State::Stuck(call.into()))
                }
                (Effect::Unmap, _) if are_mapped => self.unmap(id),
                (Effect::Map, _) if are_unmapped => self.end_gl_mapping(id),
                // The deprecated interface forgets the buffer's name before it tries to unregister.
                (Effect::Unregister, ERROR_ALREADY_MAPPED | ERROR_INVALID_GRAPHICS_CONTEXT)
                    if handles(call).0 =>
                {
                    self.sharing.resources.forget_handle(id)
                }
                (Effect::Unregister, _) if !handles(call).0 && !is_sticky(result) => {
                    self.sharing.resources[id].is_half_freed = true
                }
                _ => {}
            }
        }
    }

    fn living(&self) -> Vec<ResourceId> {
        let resources = &self.sharing.resources;
        let ids = resources.named_by(self.cuda, self.call).filter_map(|(_, id)| id);
        ids.filter(|&id| resources[id].ended().is_none()).collect()
    }

    fn register(&mut self) {
        let Self { call, gl, cuda, sharing, .. } = self;
        let call = *call;
        let (is_legacy, listed) = handles(call);
        let (object, flags) = (object_to_register(gl, call), call.uint("flags"));
        let shape = object.map_or(Shape::Unknown, |object| Shape::of(&gl.objects[object]));
        let id = sharing.resources.add(Resource {
            number: 0,
            handle: listed.first().copied().unwrap_or(0),
            is_legacy,
            object,
            shape,
            register_flags: flags,
            register_target: call.uint("target"),
            map_flags: flags & ACCESS_FLAGS,
            flagged: call.into(),
            context: cuda.contexts.ensure_current(call),
            gl_context: gl.current(call.thread).map_or(0, |context| context.number),
            registered: call.into(),
            state: State::Registered,
            unmapped: None,
            accessed: None,
            is_half_freed: false,
            maps: 0,
            address: None,
        });
        if let Some(object) = object {
            gl.objects.hold(object);
        }
        let levels = if let Shape::Image(image) = shape { Some(image.allocated_levels) } else { None };
        cuda.memory.import_mut(id).levels = levels;
    }

    fn enqueue(&mut self) -> (CudaContextId, StreamId) {
        let context = self.cuda.work_context(self.call);
        let stream = self.cuda.streams.ensure(context, self.call);
        self.timeline.enqueue(context, stream);
        (context, stream)
    }

    fn map(&mut self, id: ResourceId) {
        let (context, stream) = self.enqueue();
        let waits_for_gl = !self.gl.current(self.call.thread).is_some_and(|context| context.is_idle);
        let position = waits_for_gl.then(|| self.timeline.mark(context, stream));
        let mapping =
            CudaMapping { made: self.call.into(), position, work: FxHashMap::default(), last_work: None };
        self.set_state(id, State::Mapped(mapping));
        self.sharing.resources[id].maps += 1;
        self.end_gl_mapping(id);
        self.lock_buffer(id, true);
    }

    fn unmap(&mut self, id: ResourceId) {
        self.set_state(id, State::Registered);
        self.sharing.resources[id].unmapped = Some(self.call.into());
        self.lock_buffer(id, false);
    }

    fn lock_buffer(&mut self, id: ResourceId, is_locked: bool) {
        if let Some(object) = self.sharing.resources[id].object
            && let Some(buffer) = self.gl.objects[object].buffer()
            && let Some(lock) = self.sharing.resources.lock_mut(object)
        {
            *lock = is_locked.then_some((id, buffer.size));
        }
    }

    /// The driver ends GL's own mapping, persistent or not, with no error.
    fn end_gl_mapping(&mut self, id: ResourceId) {
        if let Some(object) = self.sharing.resources[id].object
            && let Some(buffer) = self.gl.objects.buffer_mut(object)
            && let Some(mapping) = buffer.mapping.take()
        {
            buffer.lost_mapping = Some(LostMapping { mapping, ended: self.call.into() });
        }
    }

    fn note_work(&mut self, id: ResourceId, context: CudaContextId, stream: StreamId) {
        let State::Mapped(mapping) = &mut self.sharing.resources[id].state else { return };
        // Whatever follows this work follows the last too, so a chain of streams leaves one position.
        let passed = mapping
            .last_work
            .filter(|&last| last.stream != stream && self.timeline.follows(context, stream, last));
        let position = self.timeline.mark(context, stream);
        mapping.last_work = Some(position);
        let passed = passed.and_then(|last| mapping.work.remove(&last.stream));
        for (earlier, _) in
            passed.into_iter().chain(mapping.work.insert(stream, (position, self.call.into())))
        {
            self.timeline.unmark(earlier);
        }
    }

    fn set_state(&mut self, id: ResourceId, state: State) {
        if let State::Mapped(mapping) = self.sharing.resources.set_state(id, state) {
            for position in mapping.work.into_values().map(|(position, _)| position).chain(mapping.position) {
                self.timeline.unmark(position);
            }
        }
    }

    fn end(&mut self, id: ResourceId, state: State) {
        self.set_state(id, state);
        self.cuda.memory.import_mut(id).has_ended = true;
        if let Some((surplus, resource)) = self.sharing.resources.take_surplus() {
            self.cuda.memory.forget(surplus, resource.address);
            if let Some(object) = resource.object {
                self.gl.objects.release(object);
            }
        }
    }
}

/// Takes in the pointer or array that a call got from a mapped resource, and gives the pointer.
fn give_out(memory: &mut Memory, id: ResourceId, resource: &Resource, call: &Call) -> Option<u64> {
    if let Some(handle) = call.number("array").or_else(|| call.number("levels")) {
        let (layer, level) = (call.uint("layer"), call.uint("level"));
        let shape = match resource.shape {
            Shape::Image(image) if call.arg("levels").is_some() => {
                Some(image.layered_array(resource.register_flags))
            }
            Shape::Image(image) => Some(image.array(level, resource.register_flags)),
            _ => None,
        };
        // Under a wrong target, the driver gives out layers that the image lacks.
        let is_real = matches!(resource.shape, Shape::Image(image) if u64::from(layer) < image.layers());
        memory.add_array(
            handle,
            Array { shape, resource: Some(id), layer: if is_real { layer } else { 0 }, level },
        );
    }
    let start = call.number("pointer").filter(|&start| start != 0)?;
    let size = call.number("size").unwrap_or_else(|| resource.shape.bytes());
    let context = resource.context;
    memory.add_region(Region { start, size, resource: Some(id), is_host_visible: false, context });
    Some(start)
}
