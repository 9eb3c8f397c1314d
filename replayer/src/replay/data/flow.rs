//! Where each call moves bytes from and to.

use std::ops::Range;

use cugltrace_format::geometry::ByteRegion;
use cugltrace_format::geometry::Place;
use cugltrace_format::names::{cuda, gl};
use cugltrace_format::op::Access;
use cugltrace_format::pixels::PixelStore;
use cugltrace_format::{Call, Effect, Scalar, Value, pixels};
use cugltrace_model::Scene;
use cugltrace_model::gl::ObjectId;
use cugltrace_model::sharing::{ResourceId, Shape};

use crate::replay::level::ImageLevel;

/// The most bytes, and rows, of one transfer that are followed.
const MOST_BYTES: u64 = 1 << 30;
const MOST_ROWS: u64 = 1 << 20;

/// Something that holds bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Store {
    /// A buffer, or one level of an image.
    Gl(ObjectId, u32),
    /// The allocation that starts at this address.
    Device(u64),
    /// An array that the program made.
    Array(u64),
}

/// Evenly spaced rows of bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rows {
    start: u64,
    /// Bytes a row, rows and slices.
    extent: [u64; 3],
    pitch: u64,
    slice_pitch: u64,
}

/// One end of a transfer.
#[derive(Clone, Copy, Debug)]
pub(super) enum Endpoint {
    /// The host memory that the call's contents hold.
    Host(Rows),
    Stored(Store, Rows),
    /// The first so many bytes of a value, repeated.
    Pattern(u64, usize),
    /// Somewhere in a store, or in a layout that is not followed.
    Within(Store),
    Unknown,
}

impl Rows {
    pub fn line(start: u64, size: u64) -> Self {
        Self::packed(start, [size, 1, 1])
    }

    fn packed(start: u64, extent: [u64; 3]) -> Self {
        Self { start, extent, pitch: extent[0], slice_pitch: extent[0].saturating_mul(extent[1]) }
    }

    /// A box within a space whose rows and slices are these many bytes apart.
    fn within(origin: [u64; 3], extent: [u64; 3], pitch: u64, rows: u64) -> Self {
        let window = ByteRegion { place: Place::Host, origin, extent, pitch, rows };
        Self { start: window.row_offset(0, 0), extent, pitch, slice_pitch: pitch.saturating_mul(rows) }
    }

    fn after(self, offset: u64) -> Self {
        Self { start: self.start.saturating_add(offset), ..self }
    }

    /// From its first byte to its last.
    pub fn span(&self) -> Range<u64> {
        let [bytes, rows, slices] = self.extent;
        let last = self.row(rows.saturating_sub(1), slices.saturating_sub(1)).start;
        self.start..if self.extent.contains(&0) { self.start } else { last.saturating_add(bytes) }
    }

    pub fn is_followed(&self) -> bool {
        let [bytes, rows, slices] = self.extent;
        let rows = rows.saturating_mul(slices);
        rows.max(slices) <= MOST_ROWS
            && rows.saturating_mul(bytes) <= MOST_BYTES
            && self.span().end < u64::MAX
    }

    pub fn iter(self) -> impl Iterator<Item = Range<u64>> {
        let [_, rows, slices] = self.extent;
        (0..slices).flat_map(move |slice| (0..rows).map(move |row| self.row(row, slice)))
    }

    fn row(&self, row: u64, slice: u64) -> Range<u64> {
        let offset = slice.saturating_mul(self.slice_pitch).saturating_add(row.saturating_mul(self.pitch));
        let start = self.start.saturating_add(offset);
        start..start.saturating_add(self.extent[0])
    }
}

/// Whether an effect is one of the common ones that only set state.
pub(super) fn moves_nothing(effect: Effect) -> bool {
    use Effect::*;
    matches!(
        effect,
        BindBuffer | BindIndexedBuffers | BindTextures | ActiveTexture | TextureParameter | BindFramebuffer
    ) || matches!(effect, BindVertexArray | AttributePointer | EnableArray | DisableArray | BindVertexBuffers)
}

/// A call's transfers, each from its source to its destination. Writes that are not listed leave
/// their objects unknown.
pub(super) fn of(scene: &Scene) -> Vec<[Endpoint; 2]> {
    match scene.call.function.effect {
        Effect::Copy | Effect::CopyBatch | Effect::Fill => of_cuda(scene),
        _ => of_gl(scene).into_iter().collect(),
    }
}

/// Whether a call turns on a pixel-store setting, such as swapping bytes, that transfers are not followed through.
pub(super) fn sets_odd_packing(call: &Call) -> bool {
    let name = word(call, "pname") as u32;
    word(call, "param") != 0 && !PixelStore::PACK.contains(&name) && !PixelStore::UNPACK.contains(&name)
}

fn word(call: &Call, name: &str) -> u64 {
    call.number(name).unwrap_or(0)
}

fn of_gl(scene: &Scene) -> Option<[Endpoint; 2]> {
    let call = scene.call;
    let line = |object, offset| {
        Endpoint::Stored(Store::Gl(object, 0), Rows::line(word(call, offset), word(call, "size")))
    };
    let host = || Endpoint::Host(Rows::line(0, word(call, "size")));
    Some(match call.function.effect {
        Effect::BufferData | Effect::BufferStorage if call.arg("data")? == &Value::Null => return None,
        Effect::BufferData | Effect::BufferStorage | Effect::WriteBuffer => {
            [host(), line(scene.gl_object()?, "offset")]
        }
        Effect::ReadBuffer => [line(scene.gl_object()?, "offset"), host()],
        Effect::CopyBuffer => {
            let uses = scene.gl_uses();
            [line(uses.first()?.object, "readOffset"), line(uses.get(1)?.object, "writeOffset")]
        }
        Effect::TextureImage | Effect::WriteTexture => pixel_ends(scene)?,
        Effect::ReadTexture => pixel_ends(scene).map(|[memory, image]| [image, memory])?,
        Effect::ReadPixels => {
            let transfer = scene.transfer()?;
            let span = Rows::line(transfer.start, transfer.span?);
            [Endpoint::Unknown, Endpoint::Stored(Store::Gl(transfer.buffer?, 0), span)]
        }
        _ => return None,
    })
}

/// The memory and the texture of a pixel transfer that converts nothing.
fn pixel_ends(scene: &Scene) -> Option<[Endpoint; 2]> {
    let (call, transfer, id) = (scene.call, scene.transfer()?, scene.gl_object()?);
    let level = ImageLevel::of(&scene.gl.objects[id], call.number("level")? as u32)?;
    let (format, ty) = (call.number("format")? as u32, call.number("type")? as u32);
    if !level.is_exact || (format, ty) != (level.format, level.ty) {
        return None;
    }
    let (texel, store) = (pixels::texel_bytes(format, ty)?, transfer.store);
    let ([width, height, depth], has_depth) = scene.transferred_extent()?;
    let extent = [width.checked_mul(texel)?, height, depth];

    let or = |set: u64, default: u64| if set == 0 { default } else { set };
    let pitch = or(store.row_length, width).checked_mul(texel)?.checked_next_multiple_of(store.alignment)?;
    let skipped =
        [store.skip[0].checked_mul(texel)?, store.skip[1], if has_depth { store.skip[2] } else { 0 }];
    let in_memory = Rows::within(skipped, extent, pitch, or(store.image_height, height));
    let memory = match transfer.buffer {
        Some(buffer) => Endpoint::Stored(Store::Gl(buffer, 0), in_memory.after(transfer.start)),
        None => Endpoint::Host(in_memory),
    };

    let face = word(call, "target").wrapping_sub(gl::TEXTURE_CUBE_MAP_POSITIVE_X.into());
    let z = if face < 6 { face } else { word(call, "zoffset") };
    let origin = [word(call, "xoffset").checked_mul(texel)?, word(call, "yoffset"), z];
    Some([
        memory,
        Endpoint::Stored(
            Store::Gl(id, level.level),
            Rows::within(origin, extent, level.pitch(), level.extent[1]),
        ),
    ])
}

/// The objects that a GL call may write in ways that [`of`] does not list.
pub(super) fn written_otherwise(scene: &Scene, flows: &[[Endpoint; 2]]) -> Vec<ObjectId> {
    let is_listed = |object| {
        flows.iter().any(|[_, to]| matches!(to, Endpoint::Stored(Store::Gl(id, _), _) if *id == object))
    };
    let uses = scene.gl_uses().into_iter().filter(|used| used.writes);
    uses.map(|used| used.object).filter(|&object| !is_listed(object)).collect()
}

fn of_cuda(scene: &Scene) -> Vec<[Endpoint; 2]> {
    let (call, accesses) = (scene.call, scene.call.accesses());
    if call.function.effect != Effect::Fill {
        let ends = |pair: &[Access]| {
            [cuda_end(scene, &pair[0].region, false), cuda_end(scene, &pair[1].region, true)]
        };
        return accesses.chunks_exact(2).map(ends).collect();
    }
    let value = call.parameters().find(|(parameter, _)| parameter.name == "value");
    let size = value.and_then(|(parameter, _)| parameter.ty.scalar()).map_or(1, Scalar::size);
    let fill = |access: &Access| {
        [Endpoint::Pattern(word(call, "value"), size), cuda_end(scene, &access.region, true)]
    };
    accesses.iter().map(fill).collect()
}

fn cuda_end(scene: &Scene, window: &ByteRegion, writes: bool) -> Endpoint {
    let memory = &scene.cuda.memory;
    let host = Endpoint::Host(Rows::packed(0, window.extent));
    let (store, rows, resource) = match window.place {
        Place::Host => return host,
        Place::Device(address) | Place::Any(address) => {
            let Some(region) = memory.region(address) else {
                return if window.place == Place::Any(address) { host } else { Endpoint::Unknown };
            };
            // The program writes host and managed memory unseen.
            if region.is_host_visible {
                return if window.place == Place::Any(address) { host } else { Endpoint::Unknown };
            }
            let rows = Rows::within(window.origin, window.extent, window.pitch, window.rows);
            (
                Store::Device(region.start),
                rows.after(address - region.start),
                region.resource.map(|id| (id, 0)),
            )
        }
        Place::Array(handle) => {
            let Some((array, shape)) = memory.array(handle).and_then(|array| Some((array, array.shape?)))
            else {
                let object = memory
                    .array(handle)
                    .and_then(|array| scene.sharing.resources.get(array.resource?)?.object);
                return object.map_or(Endpoint::Unknown, |object| Endpoint::Within(Store::Gl(object, 0)));
            };
            let [pitch, height, _] = shape.bounds();
            let rows = Rows::within(window.origin, window.extent, pitch, height);
            let layer = shape.bytes().saturating_mul(array.layer.into());
            (Store::Array(handle), rows.after(layer), array.resource.map(|id| (id, array.level)))
        }
        Place::Levels(_) | Place::Word(_) => return Endpoint::Unknown,
    };
    let Some((id, level)) = resource else { return Endpoint::Stored(store, rows) };
    match scene.sharing.resources.get(id).and_then(|resource| resource.object) {
        Some(object) if is_coherent(scene, id, writes) && scene.sharing.resources[id].mapping().is_some() => {
            Endpoint::Stored(Store::Gl(object, level), rows)
        }
        Some(object) => Endpoint::Within(Store::Gl(object, level)),
        None => Endpoint::Unknown,
    }
}

/// Whether CUDA and GL are sure to see the same bytes in a resource, when CUDA reads or writes it.
pub(super) fn is_coherent(scene: &Scene, id: ResourceId, writes: bool) -> bool {
    let resource = &scene.sharing.resources[id];
    let forbidding =
        if writes { cuda::MAP_RESOURCE_FLAGS_READ_ONLY } else { cuda::MAP_RESOURCE_FLAGS_WRITE_DISCARD };
    let Some(object) = resource.object.map(|object| &scene.gl.objects[object]) else { return false };
    let is_mapped_by_gl =
        object.buffer().is_some_and(|buffer| buffer.mapping.is_some() || buffer.lost_mapping.is_some());
    resource.map_flags & forbidding == 0 && !is_mapped_by_gl && resource.shape == Shape::of(object)
}
