//! Buffers, textures and renderbuffers, and the names that share groups give them.

use std::collections::VecDeque;
use std::fmt;
use std::ops::{Index, IndexMut};

use cugltrace_format::Call;
use cugltrace_format::names::gl;
use cugltrace_format::op::{ObjectKind, ObjectRef};
use rustc_hash::FxHashMap;
use slotmap::SlotMap;

use super::buffer::Buffer;
use super::image::Image;
use super::lists::Lists;
use crate::ids::ObjectId;
use crate::moment::Moment;

/// How many deleted objects are kept for the other contexts of their groups.
const MOST_LINGERING: usize = 256;
/// How many deleted names a group remembers.
const MOST_DELETIONS: usize = 1024;
/// A longer label is cut, so that an object stays small.
const MOST_LABEL_BYTES: usize = 256;

/// A buffer, texture or renderbuffer. It displays as `buffer 3 "label"`.
#[derive(Clone, Debug)]
pub struct Object {
    /// Its kind.
    pub kind: ObjectKind,
    /// Its name.
    pub name: u32,
    /// The share group in which it has that name.
    pub group: u32,
    /// Its debug label.
    pub label: Option<String>,
    /// What it holds.
    pub storage: Storage,
    /// The call that made it.
    pub created: Moment,
    /// The last call that gave it storage.
    pub specified: Option<Moment>,
    /// A later call that failed to.
    pub refused_storage: Option<Moment>,
    /// The call that deleted it, or that destroyed the last context of its group.
    pub deleted: Option<Moment>,

    /// How many things, such as resources, keep it here after its deletion.
    holders: usize,
}

/// Tells an object from every other of its trace, whichever model of that trace it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    call: u64,
    kind: ObjectKind,
    name: u32,
}

/// What an object holds.
#[derive(Clone, Debug)]
pub enum Storage {
    /// A buffer's bytes.
    Buffer(Buffer),
    /// A texture's or renderbuffer's texels.
    Image(Image),
}

impl Object {
    /// The call that made it, and which of that call's objects it is.
    pub fn origin(&self) -> Origin {
        Origin { call: self.created.index, kind: self.kind, name: self.name }
    }

    /// Its storage, if it is a buffer.
    pub fn buffer(&self) -> Option<&Buffer> {
        if let Storage::Buffer(buffer) = &self.storage { Some(buffer) } else { None }
    }

    /// Its storage, if it is a texture or renderbuffer.
    pub fn image(&self) -> Option<&Image> {
        if let Storage::Image(image) = &self.storage { Some(image) } else { None }
    }

    /// Its size, and an image's format: `4 KiB`, or `64x64 GL_RGBA8`.
    pub fn dimensions(&self) -> String {
        match &self.storage {
            Storage::Buffer(buffer) if buffer.size > 0 => cugltrace_format::names::bytes(buffer.size),
            Storage::Image(image) if let Some(base) = image.base() => base.to_string(),
            _ => "no storage".to_owned(),
        }
    }

    pub(super) fn note_storage(&mut self, call: &Call) {
        (self.specified, self.refused_storage) = (Some(call.into()), None);
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)?;
        self.label.iter().try_for_each(|label| write!(f, " \"{label}\""))
    }
}

/// The objects of every share group of a process. Index it with an id that the model has just given.
#[derive(Clone, Default)]
pub struct Objects {
    all: SlotMap<ObjectId, Object>,
    groups: FxHashMap<u32, Group>,
    /// The latest objects deleted in a group of several contexts. The others may still have them bound.
    lingering: VecDeque<ObjectId>,
    /// The views of each texture's storage. They outlive that texture.
    views: FxHashMap<ObjectId, Vec<ObjectId>>,
    has_labels: bool,
}

#[derive(Clone, Default)]
struct Group {
    contexts: usize,
    /// `None` is a name that has been generated and not yet bound.
    names: FxHashMap<(ObjectKind, u32), Option<ObjectId>>,
    /// The latest names to be deleted that GL has not given out again.
    deletions: FxHashMap<(ObjectKind, u32), Moment>,
    lists: Lists,
}

impl Index<ObjectId> for Objects {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.all[id]
    }
}

impl IndexMut<ObjectId> for Objects {
    fn index_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.all[id]
    }
}

impl Objects {
    /// An object, unless it has been deleted and nothing is known to refer to it.
    pub fn get(&self, id: ObjectId) -> Option<&Object> {
        self.all.get(id)
    }

    /// Every object.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ObjectId, &Object)> {
        self.all.iter()
    }

    /// The object that has this name in a share group.
    #[inline]
    pub fn named(&self, group: u32, kind: ObjectKind, name: u32) -> Option<ObjectId> {
        *self.groups.get(&group)?.names.get(&(kind, name))?
    }

    /// Whether a name has been generated or bound, and not deleted.
    pub fn is_name_taken(&self, group: u32, kind: ObjectKind, name: u32) -> bool {
        self.groups.get(&group).is_some_and(|group| group.names.contains_key(&(kind, name)))
    }

    /// The call that deleted a name, if that is remembered and GL has not given the name out again.
    pub fn deletion(&self, group: u32, kind: ObjectKind, name: u32) -> Option<&Moment> {
        self.groups.get(&group)?.deletions.get(&(kind, name))
    }

    /// Whether any object has been given a label.
    pub fn has_labels(&self) -> bool {
        self.has_labels
    }

    pub(super) fn set_label(&mut self, id: ObjectId, label: Option<&str>) {
        let label = label.filter(|label| !label.is_empty());
        self[id].label = label.map(|label| label[..label.floor_char_boundary(MOST_LABEL_BYTES)].to_owned());
        self.has_labels |= label.is_some();
    }

    /// How many share groups there are.
    pub(crate) fn groups(&self) -> usize {
        self.groups.len()
    }

    pub(crate) fn has_group(&self, group: u32) -> bool {
        self.groups.contains_key(&group)
    }

    pub(super) fn size(&self) -> usize {
        self.all.len().max(self.groups.values().map(|group| group.names.len()).sum())
            + self.groups.values().map(|group| group.lists.size() + group.deletions.len()).sum::<usize>()
    }

    pub(super) fn lists(&self, group: u32) -> Option<&Lists> {
        Some(&self.groups.get(&group)?.lists)
    }

    pub(super) fn lists_mut(&mut self, group: u32) -> Option<&mut Lists> {
        Some(&mut self.groups.get_mut(&group)?.lists)
    }

    pub(super) fn views_of(&self, owner: ObjectId) -> &[ObjectId] {
        self.views.get(&owner).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add_view(&mut self, owner: ObjectId, view: ObjectId) {
        self.views.entry(owner).or_default().push(view);
    }

    pub(crate) fn buffer_mut(&mut self, id: ObjectId) -> Option<&mut Buffer> {
        if let Storage::Buffer(buffer) = &mut self.all.get_mut(id)?.storage { Some(buffer) } else { None }
    }

    pub(crate) fn image_mut(&mut self, id: ObjectId) -> Option<&mut Image> {
        if let Storage::Image(image) = &mut self.all.get_mut(id)?.storage { Some(image) } else { None }
    }

    /// The object that a call names, which it makes if need be. Name 0 is none.
    #[inline]
    pub(super) fn ensure(&mut self, group: u32, object: ObjectRef, call: &Call) -> Option<ObjectId> {
        let name = object.name.filter(|&name| name != 0)?;
        self.named(group, object.kind, name).or_else(|| self.create(group, object, name, call))
    }

    #[cold]
    fn create(&mut self, group: u32, object: ObjectRef, name: u32, call: &Call) -> Option<ObjectId> {
        let kind = object.kind;
        let slot = self.groups.get_mut(&group)?.names.entry((kind, name)).or_default();
        Some(*slot.get_or_insert_with(|| {
            let storage = match kind {
                ObjectKind::Buffer => Storage::Buffer(Buffer::default()),
                ObjectKind::Texture => Storage::Image(Image::new(object.target.unwrap_or(0))),
                ObjectKind::Renderbuffer => Storage::Image(Image::new(gl::RENDERBUFFER)),
            };
            self.all.insert(Object {
                kind,
                name,
                group,
                label: None,
                storage,
                created: call.into(),
                specified: None,
                refused_storage: None,
                deleted: None,

                holders: 0,
            })
        }))
    }

    pub(super) fn reserve_name(&mut self, group: u32, kind: ObjectKind, name: u32) {
        if let Some(group) = self.groups.get_mut(&group) {
            group.names.entry((kind, name)).or_default();
            group.deletions.remove(&(kind, name));
        }
    }

    /// Frees a name, and gives the object that had it.
    pub(super) fn delete_name(
        &mut self,
        group: u32,
        kind: ObjectKind,
        name: u32,
        call: &Call,
    ) -> Option<ObjectId> {
        let Group { names, deletions, .. } = self.groups.get_mut(&group)?;
        let object = names.remove(&(kind, name))?;
        if deletions.len() == MOST_DELETIONS {
            deletions.clear();
        }
        deletions.insert((kind, name), call.into());
        let id = object?;
        self.let_linger(id);
        self.delete(id, call.into());
        Some(id)
    }

    /// Keeps an object here, even if it is deleted, until it is [released](Self::release).
    pub(crate) fn hold(&mut self, id: ObjectId) {
        self[id].holders += 1;
    }

    pub(crate) fn release(&mut self, id: ObjectId) {
        self[id].holders -= 1;
        self.reap(id);
    }

    pub(super) fn join_group(&mut self, group: u32) {
        self.groups.entry(group).or_default().contexts += 1;
    }

    /// Makes one group of two, and gives its number. That is the first's, unless only the second has objects.
    pub(super) fn merge_groups(&mut self, first: u32, second: u32) -> u32 {
        let has_names = |number| self.groups.get(&number).is_some_and(|group| !group.names.is_empty());
        let (kept, ended) =
            if has_names(second) && !has_names(first) { (second, first) } else { (first, second) };
        if kept == ended {
            return kept;
        }
        let Group { contexts, names, .. } = self.groups.remove(&ended).unwrap_or_default();
        let group = self.groups.entry(kept).or_default();
        group.contexts += contexts;
        for (name, object) in names {
            group.names.entry(name).or_insert(object);
        }
        for object in self.all.values_mut().filter(|object| object.group == ended) {
            object.group = kept;
        }
        kept
    }

    pub(super) fn leave_group(&mut self, number: u32, destroyed: &Moment) {
        let Some(group) = self.groups.get_mut(&number) else { return };
        group.contexts -= 1;
        if group.contexts == 0 {
            let names = self.groups.remove(&number).unwrap_or_default().names;
            for id in names.into_values().flatten() {
                self.delete(id, destroyed.clone());
            }
        }
    }

    fn let_linger(&mut self, id: ObjectId) {
        if self.groups.get(&self[id].group).is_some_and(|group| group.contexts > 1) {
            self.hold(id);
            self.lingering.push_back(id);
        }
        if self.lingering.len() > MOST_LINGERING
            && let Some(oldest) = self.lingering.pop_front()
        {
            self.release(oldest);
        }
    }

    fn delete(&mut self, id: ObjectId, by: Moment) {
        if let Some(buffer) = self.buffer_mut(id) {
            buffer.mapping = None;
        }
        self[id].deleted = Some(by);
        self.reap(id);
    }

    fn reap(&mut self, id: ObjectId) {
        if self[id].holders == 0
            && self[id].deleted.is_some()
            && let Some(owner) = self.all.remove(id).and_then(|object| object.image()?.parent)
            && let Some(views) = self.views.get_mut(&owner)
        {
            views.retain(|&view| view != id);
            if views.is_empty() {
                self.views.remove(&owner);
            }
        }
    }
}

/// Binds an object under `key`, or with `None` unbinds it.
pub(super) fn set<K: std::hash::Hash + Eq, V>(map: &mut FxHashMap<K, V>, key: K, object: Option<V>) {
    match object {
        Some(id) => map.insert(key, id),
        None => map.remove(&key),
    };
}
