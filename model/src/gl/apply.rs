//! How each GL call changes its context and objects.

use cugltrace_format::names::gl;
use cugltrace_format::op::{ObjectKind, ObjectOp};
use cugltrace_format::pixels::PixelStore;
use cugltrace_format::table::functions;
use cugltrace_format::{Call, Effect, Scalar, Value, facts};

use super::bindings::{Bindings, Feedback};
use super::buffer::{Buffer, Mapping, access_bits};
use super::context::GlContext;
use super::image::{Image, Level, extent};
use super::object::{MOST_LABEL_BYTES, Objects, binding_points, first_point, set};
use super::{framebuffer, image, uses};
use crate::arguments::Arguments;
use crate::ids::ObjectId;

/// What a call did to an object, as far as that bears on another API that shares it.
pub(crate) enum Change {
    /// The buffer was mapped.
    Mapped(ObjectId),
    /// The buffer was given new storage.
    NewStorage(ObjectId),
    /// NVIDIA refused the texture immutable storage that was valid in itself.
    StorageRefused(ObjectId),
}

pub(super) fn apply(
    objects: &mut Objects,
    context: &mut GlContext,
    call: &Call,
    result: u32,
) -> Option<Change> {
    use Effect::*;
    let effect = call.function.effect;
    if effect != GlOrdering {
        context.is_idle &= !uses::may_queue_work(effect);
    } else if *call.function == functions::glFinish {
        context.is_idle = true;
    }
    match effect {
        BufferData | BufferStorage | TextureImage | TextureStorage | RenderbufferStorage if result != 0 => {
            return apply_refusal(objects, context, call, result);
        }
        // The tracer cannot ask for errors in between, so `glEnd` gets them all.
        Begin | End => context.is_within_begin = effect == Begin,
        _ if result != 0 => {}
        Generate | Create | Delete | Label => apply_names(objects, context, call),
        BufferData | BufferStorage | MapBuffer | UnmapBuffer => {
            return apply_to_buffer(objects, context, call);
        }
        TextureImage | TextureStorage | RenderbufferStorage | GenerateMipmap | TextureBuffer
        | TextureView | ExternalImage | TextureParameter => _ = apply_to_image(objects, context, call),
        _ => apply_binding(objects, context, call),
    }
    None
}

/// The type of the names that a call generates, creates or deletes, and those names.
fn listed_names(call: &Call) -> Option<(Scalar, impl Iterator<Item = u32>)> {
    let (parameter, value) = call.parameters().last()?;
    Some((parameter.ty.scalar()?, value.numbers().iter().map(|&name| name as u32).filter(|&name| name != 0)))
}

fn apply_names(objects: &mut Objects, context: &mut GlContext, call: &Call) {
    let group = context.group;
    if call.function.effect == Effect::Label {
        let kind = if let Some(ObjectOp::Label { kind, .. }) = ObjectOp::of(call) { kind } else { None };
        if let Some(id) = kind.and_then(|kind| objects.named(group, kind, call.uint("name"))) {
            let label = call.arg("label").and_then(Value::text).filter(|label| !label.is_empty());
            objects[id].label =
                label.map(|label| label[..label.floor_char_boundary(MOST_LABEL_BYTES)].to_owned());
        }
        return;
    }
    let Some((scalar, names)) = listed_names(call) else { return };
    for name in names {
        match (call.function.effect, ObjectKind::named_by(scalar)) {
            (Effect::Generate, Some(kind)) => objects.reserve_name(group, kind, name),
            (Effect::Create, Some(kind)) => _ = objects.ensure(group, kind, name, call),
            (Effect::Delete, Some(kind)) => {
                if let Some(id) = objects.delete_name(group, kind, name, call) {
                    context.bindings.unbind(id);
                }
            }
            (effect @ (Effect::Generate | Effect::Create), None) => {
                _ = context.bindings.containers.insert((scalar, name), effect == Effect::Create)
            }
            (Effect::Delete, None) => context.bindings.delete_container(scalar, name),
            _ => {}
        }
    }
}

fn apply_to_buffer(objects: &mut Objects, context: &GlContext, call: &Call) -> Option<Change> {
    let id = context.ensure_subject(objects, call)?;

    let buffer = objects.buffer_mut(id)?;
    match call.function.effect {
        Effect::MapBuffer => {
            let start = call.word("offset");
            let range = start..start.saturating_add(call.number("length").unwrap_or(buffer.size));
            let access = access_bits(call)?;

            buffer.mapping = Some(Mapping { range, access, reaches_cuda: true, made: call.into() });
            buffer.lost_mapping = None;
            Some(Change::Mapped(id))
        }
        Effect::UnmapBuffer => {
            buffer.mapping = None;
            None
        }
        effect => {
            let immutable_flags = (effect == Effect::BufferStorage).then(|| call.uint("flags"));
            let size = call.word("size");
            *buffer = Buffer { size, immutable_flags, ..Buffer::default() };
            objects[id].note_storage(call);
            Some(Change::NewStorage(id))
        }
    }
}

/// In GLES an internal format with no size takes its size from the pixels' type.
fn effective_format(context: &GlContext, call: &Call) -> u32 {
    let is_es = context.is_es();
    match (call.uint("internalformat"), call.uint("type")) {
        (gl::RGBA, gl::FLOAT) if is_es => gl::RGBA32F,
        (gl::RGBA, gl::HALF_FLOAT_OES) if is_es => gl::RGBA16F,
        (format, _) => format,
    }
}

/// Takes in a call that failed to give an object storage.
fn apply_refusal(objects: &mut Objects, context: &GlContext, call: &Call, error: u32) -> Option<Change> {
    let id = context.subject(objects, call).ok()?;
    objects[id].refused_storage = Some(call.into());
    let image = objects[id].image()?;
    let is_valid = !image.is_immutable && call.number("levels")? <= image.full_chain(extent(call)).into();
    (is_valid && error == gl::INVALID_OPERATION && context.is_nvidia()).then_some(Change::StorageRefused(id))
}

fn apply_to_image(objects: &mut Objects, context: &mut GlContext, call: &Call) -> Option<()> {
    let level = Level { format: effective_format(context, call), extent: extent(call) };
    let parent = match call.number("origtexture") {
        Some(name) => objects.named(context.group, ObjectKind::Texture, name as u32),
        None => objects.named(context.group, ObjectKind::Buffer, call.uint("buffer")),
    };
    if let Some(target) = context.default_texture_target(call) {
        let image = context.bindings.default_textures.entry(target).or_insert_with(|| Image::new(target));
        return image.apply(call, level, parent, None);
    }
    let id = context.ensure_subject(objects, call)?;
    let viewed =
        parent.and_then(|parent| objects[parent].image()?.levels.get(&call.uint("minlevel")).copied());
    objects.image_mut(id)?.apply(call, level, parent, viewed)?;
    objects[id].note_storage(call);
    Some(())
}

fn apply_binding(objects: &mut Objects, context: &mut GlContext, call: &Call) {
    let (group, bindings) = (context.group, &mut context.bindings);
    let mut object = |kind, name| objects.ensure(group, kind, name, call);
    match call.function.effect {
        Effect::BindBuffer => {
            bindings.bind_buffer(call.uint("target"), object(ObjectKind::Buffer, call.uint("buffer")))
        }
        Effect::BindIndexedBuffers => {
            let target = call.number("target").map(|target| target as u32);
            for (index, name) in binding_points(call, first_point(call), Scalar::Buffer) {
                let buffer = object(ObjectKind::Buffer, name);
                match target {
                    Some(gl::TRANSFORM_FEEDBACK_BUFFER) | None => {
                        let feedback = call.number("xfb").map_or(bindings.feedback, |name| name as u32);
                        set(&mut bindings.feedback_buffers, (feedback, index), buffer);
                    }
                    Some(target) => set(&mut bindings.slots, (target, index), buffer),
                }
                // The calls that take a list leave the target's general binding alone.
                if let Some(target) = target.filter(|_| call.arg("count").is_none()) {
                    bindings.bind_buffer(target, buffer);
                }
            }
        }
        Effect::ActiveTexture => bindings.texture_unit = call.uint("texture").wrapping_sub(gl::TEXTURE0),
        Effect::BindTextures if let Some(target) = call.number("target") => {
            let key = (target as u32, bindings.unit(call));
            set(&mut bindings.slots, key, object(ObjectKind::Texture, call.uint("texture")));
        }
        Effect::BindTextures => {
            for (unit, name) in binding_points(call, first_point(call), Scalar::Texture) {
                match objects
                    .named(group, ObjectKind::Texture, name)
                    .and_then(|id| Some((id, objects[id].image()?)))
                {
                    Some((id, image)) => _ = bindings.slots.insert((image.target, unit), id),
                    None => bindings.slots.retain(|&(target, at), _| at != unit || !image::is_target(target)),
                }
            }
        }
        Effect::BindImages => {
            for (unit, name) in binding_points(call, first_point(call), Scalar::Texture) {
                set(&mut bindings.slots, (facts::IMAGE_UNIT, unit), object(ObjectKind::Texture, name));
            }
        }
        Effect::PixelStore => store_pixel_setting(bindings, call),
        Effect::BindRenderbuffer => {
            bindings.renderbuffer = object(ObjectKind::Renderbuffer, call.uint("renderbuffer"))
        }
        Effect::BindFramebuffer => {
            bindings.framebuffers.bind(call);
            bindings.containers.insert((Scalar::Framebuffer, call.uint("framebuffer")), true);
        }
        Effect::Attach => {
            let (kind, name) = framebuffer::attached(call);
            bindings.framebuffers.attach(call, object(kind, name));
        }
        Effect::BindVertexArray => {
            bindings.vertex_arrays.bind(call.uint("array"));
            bindings.containers.insert((Scalar::VertexArray, call.uint("array")), true);
        }
        Effect::BeginFeedback => bindings.feedback_state = Feedback::Active,
        Effect::EndFeedback if *call.function == functions::glPauseTransformFeedback => {
            bindings.feedback_state = Feedback::Paused
        }
        Effect::EndFeedback => bindings.feedback_state = Feedback::Off,
        Effect::BindFeedback => bindings.feedback = call.uint("id"),
        _ => {
            let array_buffer = bindings.buffer(gl::ARRAY_BUFFER);
            bindings.vertex_arrays.apply(call, array_buffer, |name| object(ObjectKind::Buffer, name));
        }
    }
}

fn store_pixel_setting(bindings: &mut Bindings, call: &Call) {
    let value = call.parameter_value().unwrap_or(0) as u64;
    for (names, store) in [(PixelStore::PACK, &mut bindings.pack), (PixelStore::UNPACK, &mut bindings.unpack)]
    {
        if let Some(position) = names.iter().position(|&name| name == call.uint("pname")) {
            *store.fields_mut()[position] = value;
        }
    }
}
