//! The bytes of registered GL objects.
//!
//! CUDA works on a shadow of each object. The shadow is read from GL before a copy and written to GL
//! after it, so both see the same bytes. A thread whose GL context cannot reach the object uses the shadow
//! as the last map left it, and its writes wait for the next GL call that can.

use std::collections::BTreeMap;
use std::ops::Range;

use cugltrace_format::names::cuda::ERROR_INVALID_VALUE;
use cugltrace_model::Scene;
use cugltrace_model::gl::ObjectId;
use cugltrace_model::sharing::{ResourceId, Shape};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Status;
use crate::gl::Reached;
use crate::memory::Pages;

/// A larger object is not copied in advance for threads that cannot reach it.
const LARGEST_SNAPSHOT: u64 = 64 << 20;

/// Some bytes of one level of a resource, whose layers lie one after the other. A buffer has only level 0.
#[derive(Clone)]
pub struct Part {
    pub resource: u64,
    pub level: u32,
    pub bytes: Range<u64>,
}

struct Shared {
    object: Option<ObjectId>,
    shape: Shape,
    shadow: Pages,
    /// A buffer's device addresses.
    addresses: Option<Pages>,
    /// By level, what CUDA has written and GL has not yet been given.
    unwritten: BTreeMap<u32, Range<u64>>,
    /// CUDA has ended GL's mapping, and GL has not yet been told.
    must_unmap: bool,
    has_ended: bool,
}

/// The bytes of a level's units of transfer, and how many it has: a buffer's bytes, or an image's slices.
fn units(shape: &Shape, level: u32) -> (u64, u64) {
    match shape {
        Shape::Image(image) => {
            let [row, rows, slices] = image.array(level, 0).bounds();
            ((row * rows).max(1), slices * image.layers())
        }
        _ => (1, shape.bytes()),
    }
}

fn level_count(shape: &Shape) -> u32 {
    if let Shape::Image(image) = shape { image.allocated_levels } else { 1 }
}

fn level_start(shape: &Shape, level: u32) -> u64 {
    (0..level).map(|level| units(shape, level)).map(|(size, count)| size * count).sum()
}

impl Shared {
    /// The units that hold some bytes of a level, and their place in the shadow.
    fn covering(&mut self, level: u32, bytes: &Range<u64>) -> (Range<u64>, &mut [u8]) {
        let ((size, count), start) = (units(&self.shape, level), level_start(&self.shape, level));
        let covered = (bytes.start / size).min(count)..bytes.end.div_ceil(size).min(count);
        let place = (start + covered.start * size) as usize..(start + covered.end * size) as usize;
        (covered, &mut self.shadow.bytes()[place])
    }

    fn read(&mut self, scene: &Scene, level: u32, bytes: &Range<u64>) {
        if let Some(object) = Reached::new(scene, self.object).filter(|_| self.catch_up(scene)) {
            let shape = self.shape;
            let (units, shadow) = self.covering(level, bytes);
            object.read(&shape, level, units, shadow);
        }
    }

    fn snapshot(&mut self, scene: &Scene) {
        if self.shadow.size <= LARGEST_SNAPSHOT {
            (0..level_count(&self.shape)).for_each(|level| self.read(scene, level, &(0..u64::MAX)));
        }
    }

    /// Does to the GL object what is owed to it, and says whether that is all done.
    fn catch_up(&mut self, scene: &Scene) -> bool {
        let Some(object) = Reached::new(scene, self.object) else {
            return self.object.and_then(|id| scene.gl.objects.get(id)).is_none_or(|it| it.deleted.is_some());
        };
        if std::mem::take(&mut self.must_unmap) {
            object.unmap();
        }
        let shape = self.shape;
        for (level, bytes) in std::mem::take(&mut self.unwritten) {
            let (units, shadow) = self.covering(level, &bytes);
            object.write(&shape, level, units, shadow);
        }
        true
    }

    fn owe(&mut self, level: u32, bytes: Range<u64>) {
        let owed = self.unwritten.entry(level).or_insert(bytes.clone());
        *owed = owed.start.min(bytes.start)..owed.end.max(bytes.end);
    }
}

/// The registered objects, by the numbers of their resources.
#[derive(Default)]
pub struct SharedObjects {
    all: FxHashMap<u64, Shared>,
    /// Those to which something is owed. They stay here even if they have been unregistered.
    owed: FxHashSet<u64>,
    bytes: u64,
}

impl SharedObjects {
    /// The device memory that they hold.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// As on the real driver, this takes as much address space as the object's size.
    pub fn register(&mut self, scene: &Scene) -> Status {
        let object = scene.object_to_register();
        let shape = object.map_or(Shape::Unknown, |id| Shape::of(&scene.gl.objects[id]));
        let mut shared = Shared {
            object,
            shape,
            // Pages are whole, which gives the room that the driver allows after a buffer's end.
            shadow: Pages::zeroed(level_start(&shape, level_count(&shape)))?,
            addresses: None,
            unwritten: BTreeMap::new(),
            must_unmap: false,
            has_ended: false,
        };
        shared.snapshot(scene);
        self.bytes += shared.shadow.size;
        self.all.insert(scene.sharing.resources.made() + 1, shared);
        Ok(())
    }

    /// Ends GL's own mapping of a resource that CUDA is about to map.
    pub fn map(&mut self, scene: &Scene, id: ResourceId) {
        let number = scene.sharing.resources[id].number;
        let Some(shared) = self.all.get_mut(&number) else { return };
        let mapping = shared.object.and_then(|id| scene.gl.objects[id].buffer()?.mapping.as_ref());
        if let Some(mapping) = mapping {
            shared.must_unmap = true;
            if !mapping.reaches_cuda {
                // The shadow still has the bytes from before the mapping was made.
                shared.owe(0, mapping.range.clone());
            }
        }
        shared.snapshot(scene);
        self.owe_or_catch_up(scene, number);
    }

    /// Brings the shadows of a GL object up to date, before a call after which they cannot be.
    pub fn preserve(&mut self, scene: &Scene, object: ObjectId) {
        for &id in scene.sharing.resources.of_object(object) {
            self.all
                .get_mut(&scene.sharing.resources[id].number)
                .into_iter()
                .for_each(|it| it.snapshot(scene));
        }
    }

    /// A buffer's device address.
    pub fn address(&mut self, resource: u64) -> Status<u64> {
        let shared = self.all.get_mut(&resource).ok_or(ERROR_INVALID_VALUE)?;
        let addresses = shared.addresses.take().map_or_else(|| Pages::reserved(shared.shadow.size), Ok)?;
        Ok(shared.addresses.insert(addresses).start)
    }

    /// Brings a part up to date, and gives the host address of its level.
    pub fn read(&mut self, scene: &Scene, part: &Part) -> Status<u64> {
        let shared =
            self.all.get_mut(&part.resource).filter(|it| !it.has_ended).ok_or(ERROR_INVALID_VALUE)?;
        shared.read(scene, part.level, &part.bytes);
        Ok(shared.shadow.start + level_start(&shared.shape, part.level))
    }

    /// Passes on to GL a part that CUDA has written.
    pub fn write(&mut self, scene: &Scene, part: Part) {
        if let Some(shared) = self.all.get_mut(&part.resource) {
            shared.owe(part.level, part.bytes);
            self.owe_or_catch_up(scene, part.resource);
        }
    }

    fn owe_or_catch_up(&mut self, scene: &Scene, resource: u64) {
        let Some(shared) = self.all.get_mut(&resource) else { return };
        if (shared.must_unmap || !shared.unwritten.is_empty()) && !shared.catch_up(scene) {
            self.owed.insert(resource);
        } else if self.owed.remove(&resource) && shared.has_ended {
            self.all.remove(&resource);
        }
    }

    pub fn is_anything_owed(&self) -> bool {
        !self.owed.is_empty()
    }

    /// Does all that is owed to the objects that the thread's GL context can reach.
    pub fn catch_up(&mut self, scene: &Scene) {
        self.owed.clone().into_iter().for_each(|resource| self.owe_or_catch_up(scene, resource));
    }

    pub fn end(&mut self, resource: u64) {
        let Some(shared) = self.all.get_mut(&resource).filter(|it| !it.has_ended) else { return };
        (shared.has_ended, self.bytes) = (true, self.bytes - shared.shadow.size);
        if !self.owed.contains(&resource) {
            self.all.remove(&resource);
        }
    }

    pub fn end_all_but(&mut self, living: FxHashSet<u64>) {
        let ended: Vec<_> = self.all.keys().copied().filter(|resource| !living.contains(resource)).collect();
        ended.into_iter().for_each(|resource| self.end(resource));
    }
}
