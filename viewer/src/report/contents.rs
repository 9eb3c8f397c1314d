//! What each shared resource held before and after CUDA had it.

use cugltrace_format::Effect;
use cugltrace_format::names::{counted, cuda};
use cugltrace_format::record::{BlobPiece, Contents, Owner};
use cugltrace_model::Scene;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::digest::Digest;
use super::shape::Shape;
use crate::objects::ObjectKey;

/// Snapshots past this many, and their blobs, are not looked at.
const MOST_SNAPSHOTS: usize = 500_000;

/// Every hand-off of a trace.
#[derive(Default)]
pub(super) struct HandOffs {
    pub(super) of: FxHashMap<ObjectKey, Vec<HandOff>>,
    /// Pixel buffers, each with the picture that GL first took it for.
    pub(super) pictures: FxHashMap<ObjectKey, Shape>,
    /// Some were not looked at.
    pub(super) is_cut: bool,
    digests: FxHashMap<u64, Digest>,
    snapshots: usize,
}

/// From a map to its unmap.
#[derive(Default, Serialize)]
pub(super) struct HandOff {
    before: Option<Snapshots>,
    after: Option<Snapshots>,
    /// CUDA could have written the resource, and left every byte as it was.
    unchanged: bool,
    #[serde(skip)]
    is_over: bool,
}

#[derive(Serialize)]
struct Snapshots {
    call: u64,
    snapshots: Vec<Snapshot>,
}

/// A buffer, or one level of one layer of an image.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    shape: Option<Shape>,
    size: u64,
    /// As text, since JavaScript's numbers are too short for some.
    blob: String,
    notes: Vec<String>,
    #[serde(skip)]
    number: u64,
    #[serde(skip)]
    is_zero: bool,
    has_nans: bool,
}

/// Something about a resource's contents that may explain a wrong picture.
#[derive(Serialize)]
pub(super) struct Observation {
    message: String,
    pub(super) call: u64,
}

impl HandOffs {
    pub(super) fn note_piece(&mut self, piece: &BlobPiece) {
        if self.digests.len() < MOST_SNAPSHOTS || self.digests.contains_key(&piece.blob) {
            self.digests.entry(piece.blob).or_default().add(&piece.bytes);
        } else {
            self.is_cut = true;
        }
    }

    pub(super) fn note_call(&mut self, scene: &Scene) {
        let (call, effect) = (scene.call, scene.call.function.effect);
        if scene.recording.contents
            && self.pictures.len() < MOST_SNAPSHOTS
            && let Some((buffer, shape)) = Shape::of_pixel_buffer(scene).filter(|_| call.succeeded())
        {
            self.pictures.entry(ObjectKey::of_object(scene, buffer)).or_insert(shape);
        }
        let contents = &call.details().contents;
        if contents.is_empty() || !matches!(effect, Effect::MapResources | Effect::UnmapResources) {
            return;
        }
        self.snapshots += contents.len();
        if self.snapshots > MOST_SNAPSHOTS {
            self.is_cut = true;
            return;
        }
        let mut by_handle = FxHashMap::<u64, Vec<Snapshot>>::default();
        for contents in contents {
            if let Owner::SharedBuffer { resource } | Owner::SharedImage { resource, .. } = contents.of {
                by_handle.entry(resource).or_default().extend(Snapshot::of(contents, &self.digests));
            }
        }
        for (handle, id) in scene.named_resources() {
            let snapshots = by_handle.remove(&handle).filter(|snapshots| !snapshots.is_empty());
            let Some((id, snapshots)) = id.zip(snapshots) else { continue };
            let taken = Some(Snapshots { call: call.index, snapshots });
            let all = self.of.entry(ObjectKey::of_resource(scene, id)).or_default();
            if effect == Effect::MapResources {
                all.push(HandOff { before: taken, ..HandOff::default() });
                continue;
            }
            let mut hand_off = all.pop_if(|last| !last.is_over).unwrap_or_default();
            (hand_off.after, hand_off.is_over) = (taken, call.succeeded());
            let is_read_only = scene.sharing.resources[id].map_flags == cuda::MAP_RESOURCE_FLAGS_READ_ONLY;
            hand_off.unchanged = !is_read_only && hand_off.has_same_bytes(&self.digests);
            all.push(hand_off);
        }
    }
}

impl HandOff {
    /// The indices of its first and last calls.
    pub(super) fn calls(&self) -> std::ops::RangeInclusive<u64> {
        let mut calls = self.snapshots().map(|taken| taken.call);
        let first = calls.next().unwrap_or(0);
        first..=calls.next().unwrap_or(first)
    }

    /// Each of its blobs, with its size.
    pub(super) fn blobs(&self) -> impl Iterator<Item = (u64, u64)> {
        self.snapshots().flat_map(|taken| &taken.snapshots).map(|snapshot| (snapshot.number, snapshot.size))
    }

    fn snapshots(&self) -> impl Iterator<Item = &Snapshots> {
        self.before.iter().chain(&self.after)
    }

    fn has_same_bytes(&self, digests: &FxHashMap<u64, Digest>) -> bool {
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return false };
        let mut pairs = before.snapshots.iter().zip(&after.snapshots);
        before.snapshots.len() == after.snapshots.len()
            && pairs.all(|(before, after)| digests[&before.number].is_same_as(&digests[&after.number]))
    }

    fn left(&self) -> &[Snapshot] {
        self.after.as_ref().map_or(&[], |after| &after.snapshots)
    }
}

/// What stands out in one resource's hand-offs.
pub(super) fn observations(hand_offs: &[HandOff]) -> Vec<Observation> {
    let observe = |what: &str, holds: fn(&HandOff) -> bool| {
        let mut found = hand_offs.iter().filter(|hand_off| holds(hand_off));
        let call = *found.next()?.calls().end();
        let message = match (found.count() + 1, hand_offs.len()) {
            (_, 1) => what.to_owned(),
            (count, total) => format!("{what}, in {count} of {total} hand-offs"),
        };
        Some(Observation { message, call })
    };
    let is_zero = |one: &HandOff| !one.left().is_empty() && one.left().iter().all(|left| left.is_zero);
    let observations = [
        observe("NaNs after CUDA", |one| one.left().iter().any(|left| left.has_nans)),
        observe("all zeros after CUDA", is_zero),
        observe("CUDA changed nothing", |one| one.unchanged),
    ];
    observations.into_iter().flatten().collect()
}

impl Snapshot {
    /// `None` unless the trace has all of its bytes.
    fn of(contents: &Contents, digests: &FxHashMap<u64, Digest>) -> Option<Self> {
        let digest = digests.get(&contents.blob).filter(|digest| digest.size == contents.size)?;
        let shape = Shape::of_image(contents);
        let (nans, condition) = match shape.as_ref().map(|shape| shape.element) {
            Some("float32") => (digest.float_nans, ""),
            Some("float16") => (digest.half_nans(), ""),
            Some(_) => (0, ""),
            None => (digest.produced_nans, ", if read as float32"),
        };
        let (is_zero, has_nans) = (!digest.has_set_bits, nans > 0);
        let notes =
            [is_zero.then(|| "all zeros".to_owned()), has_nans.then(|| counted(nans, "NaN") + condition)];
        let (number, notes) = (contents.blob, notes.into_iter().flatten().collect());
        Some(Self { shape, size: contents.size, blob: number.to_string(), notes, number, is_zero, has_nans })
    }
}
