//! One piece of memory with several views, and what keeps it alive.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::ops::{Index, IndexMut};

use cugltrace_format::{Call, Effect, Scalar, names};
use rustc_hash::FxHashMap;
use slotmap::SlotMap;

use super::Handle;
use super::access::Access;
use crate::gl::{Gl, Object};
use crate::ids::{ObjectId, ResourceId, StorageId};
use crate::moment::Moment;
use crate::order::Timeline;

/// How many that nothing holds are remembered. A descriptor that is still to be imported can bring one back.
const MOST_UNHELD: usize = 4096;

/// Where a [`Storage`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// `vkAllocateMemory`.
    Vulkan,
    /// `cuMemCreate`.
    Cuda,
    /// An EGL image, of a GL object or of something else.
    EglImage,
    /// An export that the trace does not show.
    Unseen,
}

/// Memory that GL and CUDA can both reach at any time. It displays as `external memory 2` or `EGL image 1`.
#[derive(Clone)]
pub struct Storage {
    /// Its place among the process's external memory and EGL images, from 1.
    pub number: u64,
    /// Where it came from.
    pub source: Source,
    /// The first call that shows it.
    pub made: Moment,
    /// Its bytes, as it was allocated or else first imported. 0 if that is not known.
    pub size: u64,
    /// The living GL objects that show it, oldest first.
    pub objects: Vec<ObjectId>,
    /// By the index of the call that made each, the handles and addresses that keep it alive.
    pub holders: BTreeMap<u64, Holder>,
    /// CUDA has had a view of it.
    pub has_met_cuda: bool,
    /// The latest call that deleted a GL object of it, destroyed an EGL image of it, or ended a view of CUDA's.
    pub(super) last_release: Option<Moment>,
    pub(super) has_lost_object: bool,
    /// The program has let go of a holder that is not the exporter's.
    pub(super) is_partly_released: bool,
    /// The index of the latest call that used it or gave it a view.
    pub(super) last_used: u64,
    /// The accesses that a later one may race with: GL's, and CUDA's.
    pub(super) accesses: [VecDeque<Access>; 2],
    /// The offsets of the addresses that kernels have been given.
    pub(super) kernel_starts: BTreeSet<u64>,
}

/// A handle or address that keeps a [`Storage`] alive.
#[derive(Clone)]
pub struct Holder {
    /// The call that made it.
    pub made: Moment,
    /// The bytes that an import was told that the memory has, or 0.
    pub size: u64,
    /// The resource that it is, or is a view of.
    pub resource: Option<ResourceId>,
    pub(super) handle: Handle,
    pub(super) part: Option<Part>,
}

/// The level and layer of a texture that an EGL image is.
pub(super) type Part = [u32; 2];

/// Where in its [`Storage`] a GL object lies.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub storage: StorageId,
    pub offset: u64,
    pub part: Option<Part>,
}

/// Memory that the program is done with, and that something still keeps.
pub struct Leak<'a> {
    /// The call after which the program had no use for it.
    pub abandoned: &'a Moment,
    /// The first of what keeps it.
    pub holder: &'a Holder,
    /// The program went on to share other memory.
    pub has_gone_on: bool,
    /// The program released some of its views or imports, and the exporter no longer has it.
    pub is_rest_released: bool,
}

impl Holder {
    /// Whether it is the exporter's own, so that the memory would live without any sharing.
    pub fn is_exporters(&self) -> bool {
        use Effect::*;
        matches!(
            self.made.function.effect,
            AllocateVulkanMemory | CreateAllocation | ImportAllocation | MapMemory
        )
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let noun = if self.source == Source::EglImage { "EGL image" } else { "external memory" };
        write!(f, "{noun} {}", self.number)
    }
}

impl Storage {
    /// What keeps it, other than its exporter.
    pub fn importers(&self) -> impl Iterator<Item = &Holder> {
        self.holders.values().filter(|holder| !holder.is_exporters())
    }

    /// Its size and where it came from, such as `2 MiB from Vulkan`, after the size and format of an `object` that is an image.
    pub fn dimensions(&self, object: Option<&Object>) -> String {
        let size = if self.size == 0 { "memory".to_owned() } else { names::bytes(self.size) };
        let memory = match self.source {
            Source::Vulkan => format!("{size} from Vulkan"),
            Source::Cuda => format!("{size} from CUDA"),
            Source::EglImage => size,
            Source::Unseen => format!("{size} from elsewhere"),
        };
        match object.filter(|object| object.image().is_some_and(|image| image.base().is_some())) {
            Some(image) if self.source == Source::EglImage => image.dimensions(),
            Some(image) => format!("{} in {memory}", image.dimensions()),
            None => memory,
        }
    }

    /// Whether its size is that of its allocation.
    pub fn has_true_size(&self) -> bool {
        matches!(self.source, Source::Vulkan | Source::Cuda) && self.size > 0
    }

    /// Whether anything keeps it alive.
    pub fn is_held(&self) -> bool {
        !self.holders.is_empty() || !self.objects.is_empty()
    }
}

/// The storages of a process. Index it with an id that the model has just given.
#[derive(Clone, Default)]
pub struct Storages {
    all: SlotMap<StorageId, Storage>,
    /// Each handle's storage, and its key among that one's holders.
    by_handle: FxHashMap<Handle, (StorageId, u64)>,
    views: FxHashMap<ObjectId, View>,
    unheld: VecDeque<StorageId>,
    made: u64,
    /// The index of the call that made the latest that CUDA has had a view of.
    last_shared: u64,
}

impl Index<StorageId> for Storages {
    type Output = Storage;

    fn index(&self, id: StorageId) -> &Storage {
        &self.all[id]
    }
}

impl IndexMut<StorageId> for Storages {
    fn index_mut(&mut self, id: StorageId) -> &mut Storage {
        &mut self.all[id]
    }
}

impl Storages {
    /// A storage, unless it ended long ago.
    pub fn get(&self, id: StorageId) -> Option<&Storage> {
        self.all.get(id)
    }

    /// Whether the process has never had one.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.made == 0
    }

    /// Those that something keeps.
    pub fn held(&self) -> impl Iterator<Item = &Storage> {
        self.all.values().filter(|storage| storage.is_held())
    }

    /// The same, in the order of their making.
    pub fn living(&self) -> Vec<&Storage> {
        let mut living: Vec<_> = self.held().collect();
        living.sort_by_key(|storage| storage.number);
        living
    }

    /// The storage that a GL object shows, and the offset at which it does.
    #[inline]
    pub fn of_object(&self, object: ObjectId) -> Option<(StorageId, u64)> {
        self.view(object).map(|view| (view.storage, view.offset))
    }

    /// The holders that a call names or has made, each with its storage.
    pub fn named_by<'a>(
        &'a self,
        gl: &'a Gl,
        call: &'a Call,
    ) -> impl Iterator<Item = (StorageId, &'a Holder)> {
        let handles = (!self.is_empty()).then(|| call.handles()).into_iter().flatten();
        handles.filter_map(|used| self.holder(Handle::of(gl, call.thread, used.scalar, used.value)))
    }

    /// The holder with a handle or address of CUDA's, and its storage.
    pub fn with_handle(&self, scalar: Scalar, value: u64) -> Option<(StorageId, &Holder)> {
        self.holder(Handle::global(scalar, value))
    }

    /// The holder whose bytes were recorded under this pointer, mipmapped array or registration, and its storage.
    pub fn with_contents(&self, handle: u64) -> Option<(StorageId, &Holder)> {
        [Scalar::DevicePointer, Scalar::MipmappedArray, Scalar::Resource]
            .into_iter()
            .find_map(|scalar| self.with_handle(scalar, handle))
    }

    /// How a storage is leaked, if it is.
    pub fn leak<'a>(&self, storage: &'a Storage) -> Option<Leak<'a>> {
        let abandoned = storage.last_release.as_ref().filter(|release| release.index > storage.last_used)?;
        let holder = storage.importers().next()?;
        let made_by = |effect| storage.holders.values().find(|holder| holder.made.function.effect == effect);
        // An image that is registered can be used with no GL object, and one that is not a GL object's is its maker's to keep.
        let is_usable = storage.source == Source::EglImage
            && made_by(Effect::CreateEglImage).is_some_and(|image| {
                made_by(Effect::RegisterExternal).is_some()
                    || !storage.has_lost_object
                    || image.part.is_none()
            });
        if is_usable || !storage.objects.is_empty() || !storage.has_met_cuda || storage.size == 0 {
            return None;
        }
        let has_exporter =
            storage.source == Source::Unseen || storage.holders.values().any(Holder::is_exporters);
        let has_gone_on = self.last_shared > abandoned.index && (storage.has_lost_object || !has_exporter);
        Some(Leak {
            abandoned,
            holder,
            has_gone_on,
            is_rest_released: !has_exporter && storage.is_partly_released,
        })
    }

    #[inline]
    pub(super) fn has_views(&self) -> bool {
        !self.views.is_empty()
    }

    pub(super) fn view(&self, object: ObjectId) -> Option<View> {
        self.views.get(&object).copied()
    }

    pub(super) fn holder(&self, handle: Handle) -> Option<(StorageId, &Holder)> {
        let &(id, key) = self.by_handle.get(&handle)?;
        Some((id, self.all.get(id)?.holders.get(&key)?))
    }

    pub(super) fn add(&mut self, source: Source, size: u64, call: &Call) -> StorageId {
        self.made += 1;
        self.all.insert(Storage {
            number: self.made,
            source,
            made: call.into(),
            size,
            objects: Vec::new(),
            holders: BTreeMap::new(),
            has_met_cuda: false,
            last_release: None,
            has_lost_object: false,
            is_partly_released: false,
            last_used: call.index,
            accesses: Default::default(),
            kernel_starts: BTreeSet::new(),
        })
    }

    pub(super) fn hold(&mut self, id: StorageId, handle: Handle, call: &Call) -> &mut Holder {
        self.by_handle.insert(handle, (id, call.index));
        self.all[id].last_used = call.index;
        let holder = Holder { made: call.into(), size: 0, resource: None, handle, part: None };
        self.all[id].holders.entry(call.index).insert_entry(holder).into_mut()
    }

    pub(super) fn meet_cuda(&mut self, id: StorageId) {
        self.all[id].has_met_cuda = true;
        self.last_shared = self.last_shared.max(self.all[id].made.index);
    }

    /// The program has let go of a handle.
    pub(super) fn release(
        &mut self,
        handle: Handle,
        call: &Call,
        timeline: &mut Timeline,
    ) -> Option<(StorageId, Holder)> {
        let (id, key) = self.by_handle.remove(&handle)?;
        let storage = self.all.get_mut(id)?;
        let holder = storage.holders.remove(&key)?;
        storage.is_partly_released |= !holder.is_exporters();
        // An import may be let go of as soon as it has given its views.
        if !matches!(handle.0, Scalar::MemoryObject | Scalar::ExternalMemory) && !holder.is_exporters() {
            storage.last_release = Some(call.into());
        }
        self.settle(id, timeline);
        Some((id, holder))
    }

    pub(super) fn add_view(&mut self, object: ObjectId, view: View, call: &Call) {
        self.views.insert(object, view);
        self.all[view.storage].objects.push(object);
        self.all[view.storage].last_used = call.index;
    }

    /// An object has lost its view: by the program's own `call`, or else with its context.
    pub(super) fn remove_view(&mut self, object: ObjectId, call: Option<&Call>, timeline: &mut Timeline) {
        let Some(view) = self.views.remove(&object) else { return };
        let storage = &mut self.all[view.storage];
        storage.objects.retain(|&other| other != object);
        if let Some(call) = call {
            (storage.last_release, storage.has_lost_object) = (Some(call.into()), true);
        }
        self.settle(view.storage, timeline);
    }

    /// Drops the views whose objects have died with their contexts.
    pub(super) fn remove_dead_views(&mut self, gl: &Gl, timeline: &mut Timeline) {
        let is_dead = |&id: &ObjectId| gl.objects.get(id).is_none_or(|object| object.deleted.is_some());
        for object in self.views.keys().copied().filter(is_dead).collect::<Vec<_>>() {
            self.remove_view(object, None, timeline);
        }
    }

    /// Drops the holders that have ended with their context or display. A leak that the program went on from stays one.
    pub(super) fn sweep(&mut self, has_ended: impl Fn(&Holder) -> bool, timeline: &mut Timeline) {
        for id in self.all.keys().collect::<Vec<_>>() {
            let Some(storage) = self.all.get(id) else { continue };
            let is_lost = self.leak(storage).is_some_and(|leak| leak.has_gone_on);
            let ended: Vec<_> = storage
                .holders
                .values()
                .filter(|holder| has_ended(holder))
                .map(|holder| (holder.handle, holder.made.index))
                .collect();
            for &(handle, key) in &ended {
                if self.by_handle.get(&handle) == Some(&(id, key)) {
                    self.by_handle.remove(&handle);
                }
                if !is_lost {
                    self.all[id].holders.remove(&key);
                }
            }
            if !ended.is_empty() {
                self.settle(id, timeline);
            }
        }
    }

    fn settle(&mut self, id: StorageId, timeline: &mut Timeline) {
        if self.all[id].is_held() {
            return;
        }
        for access in self.all[id].accesses.iter_mut().flat_map(std::mem::take) {
            timeline.unmark(access.position);
        }
        self.unheld.push_back(id);
        if self.unheld.len() > MOST_UNHELD
            && let Some(oldest) = self.unheld.pop_front()
            && self.all.get(oldest).is_some_and(|storage| !storage.is_held())
        {
            self.all.remove(oldest);
        }
    }

    pub(super) fn size(&self) -> usize {
        let size = |storage: &Storage| {
            1 + storage.holders.len() + storage.accesses.iter().map(VecDeque::len).sum::<usize>()
        };
        self.all.values().map(size).sum()
    }
}
