//! Graphics resources: GL objects that CUDA has registered.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use cugltrace_format::names::{cuda, gl};
use cugltrace_format::{Call, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SlotMap;

use super::{ArrayShape, CudaContextId, Position, StreamId};
use crate::Moment;
use crate::gl::{Format, Image, Level, Object, ObjectId, Storage};

/// How many ended resources are remembered, so that a late use of one can be traced to its end.
const MOST_ENDED: usize = 4096;

slotmap::new_key_type! {
    /// One registration. Unlike its handle, this is never reused.
    pub struct ResourceId;
}

/// One registration of a GL object.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its place among the process's resources, from 1.
    pub number: u64,
    /// Its handle, or the buffer's name if `is_legacy`.
    pub handle: u64,
    /// The deprecated `cuGL*` interface registered it.
    pub is_legacy: bool,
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
    Mapped(CudaMapping),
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
    /// Its place in its stream, unless GL was known to have nothing left to do.
    pub position: Option<Position>,
    /// The latest work on the resource in each stream, less some that later work here is known to follow.
    pub work: FxHashMap<StreamId, (Position, Moment)>,
    /// The newest in `work`.
    pub(super) last_work: Option<Position>,
}

/// What CUDA sees of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// This many bytes.
    Buffer(u64),
    /// Arrays.
    Image(ImageShape),
    /// Something that the trace does not describe.
    Unknown,
}

/// What CUDA sees of a texture or renderbuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    /// The object's own target.
    pub target: u32,
    /// Its largest level.
    pub base: Level,
    /// The levels that GL has.
    pub levels: u32,
    /// The levels that the driver hands out: the whole chain, if there is more than one.
    pub allocated_levels: u32,
}

impl Shape {
    /// What CUDA would see of an object if it were registered now.
    pub fn of(object: &Object) -> Self {
        match &object.storage {
            Storage::Buffer(buffer) => Self::Buffer(buffer.size),
            Storage::Image(image) => ImageShape::of(image).map_or(Self::Unknown, Self::Image),
        }
    }

    /// The bytes that it holds, without the driver's padding.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Buffer(size) => *size,
            Self::Image(image) => (0..image.levels)
                .map(|level| image.array(level, 0).bytes().saturating_mul(image.layers()))
                .fold(0, u64::saturating_add),
            Self::Unknown => 0,
        }
    }
}

impl ImageShape {
    fn of(image: &Image) -> Option<Self> {
        let (base, levels) = (*image.base()?, image.levels.len().min(64) as u32);
        let allocated_levels = if levels > 1 { image.full_chain(base.extent) } else { 1 };
        Some(Self { target: image.target, base, levels, allocated_levels })
    }

    /// Its array layers or cube faces.
    pub fn layers(&self) -> u64 {
        match self.target {
            gl::TEXTURE_CUBE_MAP => 6,
            gl::TEXTURE_1D_ARRAY => self.base.extent[1],
            gl::TEXTURE_2D_ARRAY => self.base.extent[2],
            _ => 1,
        }
    }

    /// The largest level of its mipmapped array, which has all the layers.
    pub(super) fn layered_array(&self, register_flags: u32) -> ArrayShape {
        let array = self.array(0, register_flags);
        let (layers, flag) = match self.target {
            gl::TEXTURE_CUBE_MAP => (0, cuda::ARRAY3D_CUBEMAP),
            gl::TEXTURE_1D_ARRAY | gl::TEXTURE_2D_ARRAY => (self.layers(), cuda::ARRAY3D_LAYERED),
            _ => return array,
        };
        ArrayShape { extent: [array.extent[0], array.extent[1], layers], flags: array.flags | flag, ..array }
    }

    /// The array that one level of one layer becomes, when registered with `register_flags`.
    pub fn array(&self, level: u32, register_flags: u32) -> ArrayShape {
        let [width, height, depth] = self.base.extent.map(|side| side.checked_shr(level).unwrap_or(0).max(1));
        let format = Format::of(self.base.format);
        let flag = |registered, array| if register_flags & registered == 0 { 0 } else { array };
        ArrayShape {
            extent: match self.target {
                gl::TEXTURE_1D_ARRAY => [width, 1, 0],
                gl::TEXTURE_3D => [width, height, depth],
                _ => [width, height, 0],
            },
            format: format.element,
            channels: if format.channels == 3 { 4 } else { format.channels },
            flags: flag(cuda::REGISTER_FLAGS_SURFACE_LDST, cuda::ARRAY3D_SURFACE_LDST)
                | flag(cuda::REGISTER_FLAGS_TEXTURE_GATHER, cuda::ARRAY3D_TEXTURE_GATHER),
        }
    }
}

impl Resource {
    /// Its mapping, if CUDA has it.
    pub fn mapping(&self) -> Option<&CudaMapping> {
        if let State::Mapped(mapping) = &self.state { Some(mapping) } else { None }
    }

    /// Whether the driver drops what CUDA writes to it.
    pub fn loses_writes(&self) -> bool {
        self.map_flags == cuda::MAP_RESOURCE_FLAGS_READ_ONLY
    }

    /// The call that unregistered it or destroyed its context.
    pub fn ended(&self) -> Option<&Moment> {
        if let State::Unregistered(call) | State::Orphaned(call) = &self.state { Some(call) } else { None }
    }
}

/// The resources of a process, with the latest that have ended. Index it with an id that the model has just given.
#[derive(Clone, Default)]
pub struct Resources {
    all: SlotMap<ResourceId, Resource>,
    /// By `is_legacy` and handle. A handle leads to its ended resource until it is reused.
    by_handle: FxHashMap<(bool, u64), ResourceId>,
    /// In the deprecated interface, each context has its own table of buffer names.
    by_name: FxHashMap<(CudaContextId, u64), ResourceId>,
    mapped: FxHashSet<ResourceId>,
    ended: VecDeque<ResourceId>,
    made: u64,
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

    /// A registration of `object` that CUDA has mapped.
    pub fn mapped_of(&self, object: &Object) -> Option<ResourceId> {
        object.mapped.last().copied().filter(|id| self.mapped.contains(id))
    }

    /// The resource that last had this handle or, with `is_legacy`, this buffer name.
    pub fn with_handle(&self, is_legacy: bool, handle: u64) -> Option<ResourceId> {
        self.by_handle.get(&(is_legacy, handle)).copied()
    }

    pub(super) fn size(&self) -> usize {
        self.all.len()
            + self.mapped.iter().filter_map(|&id| self[id].mapping()).map(|it| it.work.len()).sum::<usize>()
    }

    pub(super) fn with_name(&self, context: CudaContextId, name: u64) -> Option<ResourceId> {
        self.by_name.get(&(context, name)).copied()
    }

    pub(super) fn add(&mut self, mut resource: Resource) -> ResourceId {
        self.made += 1;
        resource.number = self.made;
        let key = (resource.is_legacy, resource.handle);
        let id = self.all.insert(resource);
        if key.1 != 0 {
            self.by_handle.insert(key, id);
        }
        if key.0 {
            self.by_name.insert((self[id].context, key.1), id);
        }
        id
    }

    /// Gives the state that the resource had.
    pub(super) fn set_state(&mut self, id: ResourceId, state: State) -> State {
        match state {
            State::Mapped(_) => _ = self.mapped.insert(id),
            _ => _ = self.mapped.remove(&id),
        }
        let before = std::mem::replace(&mut self[id].state, state);
        if self[id].ended().is_some() {
            self.ended.push_back(id);
        }
        before
    }

    pub(super) fn forget_handle(&mut self, id: ResourceId) {
        let key = (self[id].is_legacy, self[id].handle);
        if self.by_handle.get(&key) == Some(&id) {
            self.by_handle.remove(&key);
        }
        if self.with_name(self[id].context, key.1) == Some(id) {
            self.by_name.remove(&(self[id].context, key.1));
        }
    }

    /// Takes out the resource that ended first, if too many are remembered.
    pub(super) fn take_surplus(&mut self) -> Option<(ResourceId, Resource)> {
        let id = (self.ended.len() > MOST_ENDED).then(|| self.ended.pop_front())??;
        self.forget_handle(id);
        Some((id, self.all.remove(id)?))
    }
}

/// Whether a CUDA call is of the deprecated interface, and the handles or buffer names that it gives.
pub(super) fn handles(call: &Call) -> (bool, &[u64]) {
    match call.of_type(Scalar::Resource) {
        Some(handles) => (false, handles),
        None => (true, call.of_type(Scalar::Buffer).unwrap_or_default()),
    }
}
