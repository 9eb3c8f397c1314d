//! What device addresses, arrays, and surface and texture objects lead to.

use std::collections::BTreeMap;

use cugltrace_format::geometry::{ArrayShape, ByteRegion, Place};
use cugltrace_format::op::MemoryOp;
use cugltrace_format::{Call, Effect, Scalar, facts};
use rustc_hash::FxHashMap;

use crate::arguments::Arguments;
use crate::ids::{CudaContextId, ResourceId};

/// A shared buffer takes a whole number of these many bytes.
const BUFFER_UNIT: u64 = 512;

/// A range of device addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its first address.
    pub start: u64,
    /// Its length, or 0 if that is not known.
    pub size: u64,
    /// The resource that has it or, since unregistering, had it. `None` for an allocation.
    pub resource: Option<ResourceId>,
    /// It is pinned or managed memory, which the program can write without a call.
    pub is_host_visible: bool,
    pub(crate) context: CudaContextId,
}

/// An array or mipmapped array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    /// Its shape, or its largest level's, if the model knows it.
    pub shape: Option<ArrayShape>,
    /// The resource that it is or was part of. `None` if the program made it.
    pub resource: Option<ResourceId>,
    /// Which of the resource's layers it is.
    pub layer: u32,
    /// Which of the resource's levels it is.
    pub level: u32,
}

/// Memory that belongs to a resource, and that CUDA can give out pointers or arrays for.
#[derive(Clone, Default)]
pub(crate) struct Import {
    /// Its resource has ended, so its pointers and arrays dangle.
    pub has_ended: bool,
    /// The levels that its mipmapped array has, if it is known to be an image.
    pub levels: Option<u32>,
    arrays: Vec<u64>,
}

/// The memory of a process. An id here may be of a resource that the model has forgotten.
#[derive(Clone, Default)]
pub struct Memory {
    /// By start. None overlap.
    regions: BTreeMap<u64, Region>,
    /// Arrays and mipmapped arrays. Both handles are host addresses, so they cannot collide.
    arrays: FxHashMap<u64, Array>,
    /// By the handle's type and value, with the resource that each shows.
    pub(super) views: FxHashMap<(Scalar, u64), Option<ResourceId>>,
    imports: FxHashMap<ResourceId, Import>,
}

impl Memory {
    /// The region that holds an address.
    pub fn region(&self, address: u64) -> Option<&Region> {
        let (_, region) = self.regions.range(..=address).next_back()?;
        (address - region.start < region.size.max(1)).then_some(region)
    }

    /// The array or mipmapped array with this handle.
    pub fn array(&self, handle: u64) -> Option<&Array> {
        self.arrays.get(&handle)
    }

    /// The resource that a place is or was part of.
    pub(super) fn resource_at(&self, place: Place) -> Option<ResourceId> {
        match place {
            Place::Host => None,
            Place::Device(address) | Place::Any(address) => self.region(address)?.resource,
            Place::Array(handle) | Place::Levels(handle) => self.array(handle)?.resource,
            Place::Word(word) => self.resource_at(Place::Device(word)).or_else(|| {
                [Scalar::SurfaceObject, Scalar::TextureObject]
                    .into_iter()
                    .find_map(|kind| *self.views.get(&(kind, word))?)
            }),
        }
    }

    /// Whether a window lies within its memory, if the model knows that memory's size.
    pub fn fits(&self, window: &ByteRegion) -> Option<bool> {
        match window.place {
            Place::Device(address) | Place::Any(address) => {
                let region = self.region(address).filter(|region| region.size > 0)?;
                Some((address - region.start).saturating_add(window.span()) <= region.size)
            }
            Place::Array(handle) => {
                let bounds = self.array(handle)?.shape.filter(|shape| shape.texel_bytes() > 0)?.bounds();
                Some(
                    (0..3)
                        .all(|axis| window.origin[axis].saturating_add(window.extent[axis]) <= bounds[axis]),
                )
            }
            Place::Host => Some(true),
            Place::Levels(_) | Place::Word(_) => None,
        }
    }

    /// As [`Self::fits`], but as the driver judges it: it rounds a shared buffer's size up.
    pub fn admits(&self, window: &ByteRegion) -> Option<bool> {
        match window.place {
            Place::Device(address) | Place::Any(address)
                if let Some(region) =
                    self.region(address).filter(|it| it.resource.is_some() && it.size > 0) =>
            {
                let room = region.size.checked_next_multiple_of(BUFFER_UNIT)?;
                Some((address - region.start).saturating_add(window.span()) <= room)
            }
            _ => self.fits(window),
        }
    }

    /// A resource's memory, unless that resource ended long ago.
    pub(super) fn import(&self, id: ResourceId) -> Option<&Import> {
        self.imports.get(&id)
    }

    /// Whether memory is the program's own, or belongs to a resource that has not ended.
    pub fn is_living(&self, owner: Option<ResourceId>) -> bool {
        owner.is_none_or(|id| self.import(id).is_some_and(|import| !import.has_ended))
    }

    pub(super) fn has_imports(&self) -> bool {
        !self.imports.is_empty()
    }

    pub(crate) fn import_mut(&mut self, id: ResourceId) -> &mut Import {
        self.imports.entry(id).or_default()
    }

    pub(crate) fn forget(&mut self, id: ResourceId, address: Option<u64>) {
        if let Some(start) =
            address.filter(|start| self.regions.get(start).is_some_and(|region| region.resource == Some(id)))
        {
            self.regions.remove(&start);
        }
        for handle in self.imports.remove(&id).unwrap_or_default().arrays {
            if self.array(handle).is_some_and(|array| array.resource == Some(id)) {
                self.arrays.remove(&handle);
            }
        }
    }

    pub(super) fn size(&self) -> usize {
        self.regions.len() + self.arrays.len() + self.views.len()
    }

    pub(super) fn lose_context(&mut self, context: CudaContextId) {
        self.regions.retain(|_, region| region.context != context || region.resource.is_some());
    }

    pub(crate) fn add_region(&mut self, region: Region) {
        let first = self.region(region.start).map_or(region.start, |overlapped| overlapped.start);
        let last = region.start.saturating_add(region.size.saturating_sub(1));
        while let Some((&start, _)) = self.regions.range(first..=last).next() {
            self.regions.remove(&start);
        }
        self.regions.insert(region.start, region);
    }

    pub(crate) fn add_array(&mut self, handle: u64, array: Array) {
        let before = self.arrays.insert(handle, array).and_then(|before| before.resource);
        if let Some(id) = array.resource.filter(|_| before != array.resource) {
            self.import_mut(id).arrays.push(handle);
        }
    }
}

/// The type and value of the surface or texture object that a call makes or destroys.
pub(super) fn view_key(call: &Call) -> Option<(Scalar, u64)> {
    Some((call.function.parameters.first()?.ty.scalar()?, call.number("object")?))
}

/// How much more address space the process could map when it made a call, if that was limited.
pub fn address_room(call: &Call) -> Option<u64> {
    let fact = |key| call.details().facts.number(key);
    let unused = fact(facts::ADDRESS_SPACE_LIMIT)
        .zip(fact(facts::ADDRESS_SPACE_USED))
        .map(|(limit, used)| limit.saturating_sub(used));
    unused.into_iter().chain(fact(facts::ADDRESS_SPACE_GAP)).min()
}

pub(crate) fn has_address_space(call: &Call, bytes: u64) -> bool {
    address_room(call).is_none_or(|room| bytes <= room)
}

pub(super) fn allocated_size(call: &Call) -> u64 {
    let row = call.number("pitch").unwrap_or_else(|| call.word("width"));
    call.number("size").unwrap_or_else(|| row.saturating_mul(call.word("height")))
}

/// The others find their context through their pointer or array.
pub(super) fn needs_context(call: &Call) -> bool {
    match call.function.effect {
        Effect::Free => call.word("pointer") == 0 || call.arg("stream").is_some(),
        effect => !matches!(effect, Effect::DescribeArray | Effect::ArrayLevel),
    }
}

/// Gives the region that the call frees.
pub(super) fn apply(memory: &mut Memory, context: Option<CudaContextId>, call: &Call) -> Option<Region> {
    let array = call.number("array").or_else(|| call.number("levels")).filter(|&handle| handle != 0);
    let pointer = call.number("pointer").filter(|&start| start != 0);
    match call.function.effect {
        Effect::Free | Effect::FreeHost | Effect::UnmapMemory => return memory.regions.remove(&pointer?),
        Effect::DestroyArray => _ = array.and_then(|handle| memory.arrays.remove(&handle)),
        Effect::ArrayLevel if let Some(handle) = call.number("array") => {
            let (level, levels) = (call.uint("level"), memory.array(call.word("levels")).copied());
            let shape = levels.and_then(|levels| Some(levels.shape?.at_level(level)));
            memory.add_array(
                handle,
                Array { shape, resource: levels.and_then(|levels| levels.resource), layer: 0, level },
            );
        }
        Effect::CreateView if let Some(key) = view_key(call) => {
            let shown = call.accesses().first().and_then(|access| memory.resource_at(access.region.place));
            memory.views.insert(key, shown);
        }
        Effect::DestroyView => _ = view_key(call).and_then(|key| memory.views.remove(&key)),
        Effect::DescribeArray => {}
        _ if let Some(handle) = array => {
            memory.add_array(
                handle,
                Array {
                    shape: if let Some(MemoryOp::CreateArray { shape, .. }) = MemoryOp::of(call) {
                        shape
                    } else {
                        None
                    },
                    resource: None,
                    layer: 0,
                    level: 0,
                },
            );
        }
        _ if let Some((start, context)) = pointer.zip(context) => {
            let is_host_visible = call.function.effect == Effect::AllocateHost
                || call.function.effect == Effect::Allocate && call.arg("flags").is_some();
            let size = allocated_size(call);
            memory.add_region(Region { start, size, resource: None, is_host_visible, context });
        }
        _ => {}
    }
    None
}
