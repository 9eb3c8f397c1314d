//! Graphics resources: GL objects that CUDA has registered.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use cugltrace_format::Call;
use cugltrace_format::names::cuda::*;
use cugltrace_format::op::{Access, Mode, ResourceHandles};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SlotMap;

use super::shape::Shape;
use crate::cuda::{Cuda, Doubt, ImportKind};
use crate::gl::Claims;
use crate::ids::{CudaContextId, ObjectId, ResourceId, StorageId, StreamId};
use crate::moment::Moment;
use crate::order::{Position, Queue};

/// The flags of a registration that also set its map flags.
pub(super) const ACCESS_FLAGS: u32 = REGISTER_FLAGS_READ_ONLY | REGISTER_FLAGS_WRITE_DISCARD;
/// How many ended resources are remembered, so that a late use of one can be traced to its end.
const MOST_ENDED: usize = 4096;

/// One registration of a GL object or an EGL image, or one import of external memory.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its place among the process's resources, from 1.
    pub number: u64,
    /// Its handle, or the buffer's name if `is_legacy`. An import has 0.
    pub handle: u64,
    /// The deprecated `cuGL*` interface registered it.
    pub is_legacy: bool,
    /// How CUDA comes by its memory.
    pub kind: ImportKind,
    /// The external memory or EGL image that it is CUDA's side of, if the trace shows that.
    pub storage: Option<StorageId>,
    /// The GL object, if the trace shows one. It can always be looked up.
    pub object: Option<ObjectId>,
    /// The storage that the object had then, which is what CUDA goes on seeing.
    pub shape: Shape,
    /// The flags that it was registered with.
    pub register_flags: u32,
    /// The target that it was registered with, or 0 for a buffer.
    pub register_target: u32,
    /// Whether it is read-only or write-discard, as `CUgraphicsMapResourceFlags`.
    pub map_flags: u32,
    /// The call that last set `map_flags`.
    pub flagged: Moment,
    /// The context that it belongs to.
    pub context: CudaContextId,
    /// The number of the GL context that was current then.
    pub gl_context: u32,
    /// The call that registered it.
    pub registered: Moment,
    /// Who has it now.
    pub state: State,
    /// The last unmap that succeeded.
    pub unmapped: Option<Moment>,
    /// The last call that got a pointer or array from it.
    pub accessed: Option<Moment>,
    /// An attempt to unregister it has failed. It still maps, but another attempt crashes.
    pub is_half_freed: bool,
    /// How often it has been mapped.
    pub maps: u64,
    /// The device address that it last had.
    pub address: Option<u64>,
}

/// Who has a resource.
#[derive(Clone, Debug)]
pub enum State {
    /// GL has it.
    Registered,
    /// CUDA has it.
    Mapped(Box<CudaMapping>),
    /// This unmap failed half way. It can now be neither unmapped nor unregistered.
    Stuck(Moment),
    /// This call unregistered it.
    Unregistered(Moment),
    /// This call destroyed its context.
    Orphaned(Moment),
}

/// The time between a map and its unmap.
#[derive(Clone, Debug)]
pub struct CudaMapping {
    /// The map.
    pub made: Moment,
    /// The map's stream.
    pub stream: StreamId,
    /// The end of GL's earlier work, unless GL was known to have finished with the object.
    pub position: Option<Position>,
    /// The latest work on the resource in each stream, less some that later work here is known to follow.
    pub work: FxHashMap<Queue, (Position, Moment)>,
    /// The latest launch in each stream that may have used it, and why that is not sure.
    pub possible_work: FxHashMap<Queue, (Position, Moment, Doubt)>,
    /// The newest in `work`.
    pub(super) last_work: Option<Position>,
    /// How many bytes copies and fills have written, counting each time that one was.
    pub written_bytes: u64,
}

impl CudaMapping {
    pub(super) fn count_bytes(&mut self, access: Access) {
        if access.mode == Mode::Write {
            self.written_bytes = self.written_bytes.saturating_add(access.region.bytes());
        }
    }

    /// The place of each piece of work that has used the resource, or may have.
    pub fn work_positions(&self) -> impl Iterator<Item = Position> {
        let possible = self.possible_work.values().map(|&(position, ..)| position);
        self.work.values().map(|&(position, _)| position).chain(possible)
    }
}

impl Resource {
    /// One that `call` makes, and that stands for nothing yet.
    pub(super) fn new(call: &Call, kind: ImportKind, context: CudaContextId) -> Self {
        Self {
            number: 0,
            handle: 0,
            is_legacy: false,
            kind,
            storage: None,
            object: None,
            shape: Shape::Unknown,
            register_flags: 0,
            register_target: 0,
            map_flags: 0,
            flagged: call.into(),
            context,
            gl_context: 0,
            registered: call.into(),
            state: State::Registered,
            unmapped: None,
            accessed: None,
            is_half_freed: false,
            maps: 0,
            address: None,
        }
    }

    /// Whether CUDA can reach it only between a map and an unmap.
    pub fn needs_map(&self) -> bool {
        self.kind == ImportKind::Mapped
    }

    /// Its mapping, if CUDA has it.
    pub fn mapping(&self) -> Option<&CudaMapping> {
        if let State::Mapped(mapping) = &self.state { Some(mapping) } else { None }
    }

    /// Whether the driver drops what CUDA writes to it.
    pub fn loses_writes(&self) -> bool {
        self.map_flags == MAP_RESOURCE_FLAGS_READ_ONLY
    }

    /// The call that unregistered it or destroyed its context.
    pub fn ended(&self) -> Option<&Moment> {
        if let State::Unregistered(call) | State::Orphaned(call) = &self.state { Some(call) } else { None }
    }
}

/// The living registrations of one object.
#[derive(Clone, Default)]
struct Registrations {
    all: Vec<ResourceId>,
    mapped: Vec<ResourceId>,
    /// The resource whose map keeps GL from mapping the buffer, and the buffer's size then.
    /// A new size, or any registration's unmap, lifts that. The resource's end does not.
    lock: Option<(ResourceId, u64)>,
}

/// The resources of a process, with the latest that have ended. Index it with an id that the model has just given.
#[derive(Clone, Default)]
pub struct Resources {
    all: SlotMap<ResourceId, Resource>,
    /// By `is_legacy` and handle. A handle leads to its ended resource until it is reused.
    by_handle: FxHashMap<(bool, u64), ResourceId>,
    /// In the deprecated interface, each context has its own table of buffer names.
    by_name: FxHashMap<(CudaContextId, u64), ResourceId>,
    by_object: FxHashMap<ObjectId, Registrations>,
    mapped: FxHashSet<ResourceId>,
    ended: VecDeque<ResourceId>,
    made: u64,
    ends: usize,
    last_used: u64,
}

impl Index<ResourceId> for Resources {
    type Output = Resource;

    fn index(&self, id: ResourceId) -> &Resource {
        &self.all[id]
    }
}

impl IndexMut<ResourceId> for Resources {
    fn index_mut(&mut self, id: ResourceId) -> &mut Resource {
        &mut self.all[id]
    }
}

impl Resources {
    /// A resource, unless it ended long ago.
    pub fn get(&self, id: ResourceId) -> Option<&Resource> {
        self.all.get(id)
    }

    /// How many have ever been registered.
    pub fn made(&self) -> u64 {
        self.made
    }

    /// The index of the last call that registered or mapped one.
    pub fn last_used(&self) -> u64 {
        self.last_used
    }

    /// How many have ever ended.
    pub fn ends(&self) -> usize {
        self.ends
    }

    /// Those that have ended since [`Self::ends`] was `earlier`, and are still remembered.
    pub fn ended_since(&self, earlier: usize) -> impl Iterator<Item = ResourceId> {
        self.ended.range(self.ended.len().saturating_sub(self.ends - earlier)..).copied()
    }

    /// The resources that have not ended, in the order of their registration.
    pub fn living(&self) -> Vec<(ResourceId, &Resource)> {
        let mut living: Vec<_> = self.all.iter().filter(|(_, resource)| resource.ended().is_none()).collect();
        living.sort_by_key(|(_, resource)| resource.number);
        living
    }

    /// Whether CUDA has any.
    pub fn is_any_mapped(&self) -> bool {
        !self.mapped.is_empty()
    }

    /// Those that CUDA has, in no order.
    pub fn mapped(&self) -> impl Iterator<Item = ResourceId> {
        self.mapped.iter().copied()
    }

    /// The living registrations of an object, oldest first.
    pub fn of_object(&self, object: ObjectId) -> &[ResourceId] {
        self.by_object.get(&object).map_or(&[], |registrations| &registrations.all)
    }

    /// Whether an object is registered.
    pub fn is_registered(&self, object: ObjectId) -> bool {
        !self.of_object(object).is_empty()
    }

    /// A registration of `object` that CUDA has mapped.
    pub fn mapped_of(&self, object: ObjectId) -> Option<&Resource> {
        Some(&self[self.mapped_id_of(object)?])
    }

    /// The id of that registration.
    pub fn mapped_id_of(&self, object: ObjectId) -> Option<ResourceId> {
        self.by_object.get(&object)?.mapped.last().copied()
    }

    /// Each handle that a call gives, with its resource. After a registration, that is the new one.
    pub(crate) fn named_by<'a>(
        &'a self,
        cuda: &Cuda,
        call: &'a Call,
    ) -> impl Iterator<Item = (u64, Option<ResourceId>)> + use<'a> {
        let ResourceHandles { handles, is_legacy } = call.resources();
        let context = cuda.contexts.current(call.thread);
        handles.iter().map(move |&handle| {
            (
                handle,
                if is_legacy { self.with_name(context, handle) } else { self.with_handle(false, handle) },
            )
        })
    }

    /// What keeps GL from changing an object.
    pub(crate) fn claims_on(&self, object: ObjectId) -> Claims {
        let Some(Registrations { all, lock, .. }) = self.by_object.get(&object) else {
            return Claims::default();
        };
        Claims { registered: all.first().copied(), mapped: lock.map(|(id, _)| id) }
    }

    pub(super) fn lock_mut(&mut self, object: ObjectId) -> Option<&mut Option<(ResourceId, u64)>> {
        Some(&mut self.by_object.get_mut(&object)?.lock)
    }

    /// The resource that last had this handle or, with `is_legacy`, this buffer name.
    pub fn with_handle(&self, is_legacy: bool, handle: u64) -> Option<ResourceId> {
        self.by_handle.get(&(is_legacy, handle)).copied()
    }

    pub(crate) fn size(&self) -> usize {
        self.all.len()
            + self
                .mapped
                .iter()
                .filter_map(|&id| self[id].mapping())
                .map(|mapping| mapping.work.len() + mapping.possible_work.len())
                .sum::<usize>()
    }

    /// The resource that the deprecated interface last gave this buffer name, in `context` or else in any.
    pub fn with_name(&self, context: Option<CudaContextId>, name: u64) -> Option<ResourceId> {
        match context {
            Some(context) => self.by_name.get(&(context, name)).copied(),
            None => self.with_handle(true, name),
        }
    }

    pub(super) fn add(&mut self, mut resource: Resource) -> ResourceId {
        self.made += 1;
        resource.number = self.made;
        self.last_used = resource.registered.index;
        let Resource { is_legacy, handle, context, object, .. } = resource;
        let id = self.all.insert(resource);
        if let Some(object) = object {
            self.by_object.entry(object).or_default().all.push(id);
        }
        if handle != 0 {
            self.by_handle.insert((is_legacy, handle), id);
        }
        if is_legacy {
            self.by_name.insert((context, handle), id);
        }
        id
    }

    /// Gives the state that the resource had.
    pub(super) fn set_state(&mut self, id: ResourceId, state: State) -> State {
        let resource = &mut self.all[id];
        let before = std::mem::replace(&mut resource.state, state);
        self.last_used = resource.mapping().map_or(self.last_used, |mapping| mapping.made.index);
        let (is_mapped, has_ended) = (resource.mapping().is_some(), resource.ended().is_some());
        let was_mapped = if is_mapped { !self.mapped.insert(id) } else { self.mapped.remove(&id) };
        self.ended.extend(has_ended.then_some(id));
        self.ends += usize::from(has_ended);
        if let Some(registrations) = resource.object.and_then(|object| self.by_object.get_mut(&object)) {
            if was_mapped {
                remove(&mut registrations.mapped, id);
            }
            registrations.mapped.extend(is_mapped.then_some(id));
            if has_ended {
                remove(&mut registrations.all, id);
            }
        }
        before
    }

    pub(super) fn forget_handle(&mut self, id: ResourceId) {
        let key = (self[id].is_legacy, self[id].handle);
        if self.by_handle.get(&key) == Some(&id) {
            self.by_handle.remove(&key);
        }
        if self.with_name(Some(self[id].context), self[id].handle) == Some(id) {
            self.by_name.remove(&(self.all[id].context, self.all[id].handle));
        }
    }

    /// Takes out the resource that ended first, if too many are remembered.
    pub(super) fn take_surplus(&mut self) -> Option<(ResourceId, Resource)> {
        let id = (self.ended.len() > MOST_ENDED).then(|| self.ended.pop_front())??;
        self.forget_handle(id);
        let resource = self.all.remove(id)?;
        if let Some(object) = resource.object
            && let Some(registrations) = self.by_object.get_mut(&object)
        {
            registrations.lock.take_if(|(holder, _)| *holder == id);
            if registrations.all.is_empty() && registrations.lock.is_none() {
                self.by_object.remove(&object);
            }
        }
        Some((id, resource))
    }
}

/// Searches from the end: the newest is usually the one, and a leaking program has a long list.
fn remove(list: &mut Vec<ResourceId>, id: ResourceId) {
    if let Some(position) = list.iter().rposition(|&other| other == id) {
        list.remove(position);
    }
}
