//! How each GL call changes its context and objects.

use cugltrace_format::names::gl::{self, INVALID_OPERATION};
use cugltrace_format::op::{
    BufferOp, ControlOp, FramebufferOp, FramebufferRef, GlOp, ImageOp, ObjectKind, ObjectOp, ObjectRef,
    Property, RenderOp, VertexArrayOp,
};
use cugltrace_format::{Call, Scalar};

use super::buffer::{Buffer, Mapping};
use super::context::GlContext;
use super::image::Image;
use super::object::Objects;
use crate::ids::ObjectId;

/// What a call did to an object, as far as that bears on another API that shares it.
pub(crate) enum Change {
    /// The buffer was mapped.
    Mapped(ObjectId),
    /// The object was given new storage.
    NewStorage(ObjectId),
    /// NVIDIA refused the texture immutable storage that was valid in itself.
    StorageRefused(ObjectId),
}

#[inline]
pub(super) fn apply(
    objects: &mut Objects,
    context: &mut GlContext,
    call: &Call,
    op: GlOp,
    result: u32,
) -> Option<Change> {
    use ControlOp::*;
    use RenderOp::*;
    let (group, bindings) = (context.group, &mut context.bindings);
    match op {
        // The tracer cannot ask for errors in between, so `glEnd` gets them all.
        GlOp::Render(BeginPrimitive) => context.is_within_begin = true,
        GlOp::Render(EndPrimitive) => context.is_within_begin = false,
        GlOp::Render(
            ReadPixels | DrawPixels | Blit { .. } | Clear { .. } | Draw { .. } | Dispatch { .. },
        ) => {}
        GlOp::Control(
            GlOrdering { .. } | QuerySync | DeleteSync | GlExternal | DebugGroup | DebugCallback,
        ) => {}
        _ if result != 0 => return apply_failure(objects, context, call, result),
        GlOp::Object(op) => apply_to_names(objects, context, call, op),
        GlOp::Binding(op) => bindings.apply(op, objects, group, call),
        GlOp::Buffer(op) => return apply_to_buffer(objects, context, call, op),
        GlOp::Image(op) => return apply_to_image(objects, context, call, op),
        GlOp::Framebuffer(FramebufferOp::BindFramebuffer { target, framebuffer }) => {
            bindings.framebuffers.bind(target, framebuffer);
            bindings.containers.insert((Scalar::Framebuffer, framebuffer), true);
        }
        GlOp::Framebuffer(FramebufferOp::Attach { framebuffer, point, image }) => {
            let (kind, name) = image.object();
            let target = if let FramebufferRef::Bound(target) = framebuffer { Some(target) } else { None };
            let image = objects.ensure(group, ObjectRef::named(kind, name, target), call);
            bindings.framebuffers.attach(framebuffer, point, image);
        }
        GlOp::VertexArray(op) => {
            if let VertexArrayOp::BindVertexArray { array } = op {
                bindings.containers.insert((Scalar::VertexArray, array), true);
            }
            let array_buffer = bindings.buffer(gl::ARRAY_BUFFER);
            let mut named =
                |name| objects.ensure(group, ObjectRef::named(ObjectKind::Buffer, name, None), call);
            bindings
                .vertex_arrays
                .apply(op, call.vertex_array(), |name| name.map_or(array_buffer, &mut named));
        }
    }
    None
}

/// Of the calls that fail, only those that would have given an object storage leave a mark.
fn apply_failure(objects: &mut Objects, context: &GlContext, call: &Call, error: u32) -> Option<Change> {
    let effect = call.function.effect;
    if !effect.is(Property::GivesStorage) || effect.is(Property::External) {
        return None;
    }
    let id = context.resolve(objects, call, call.subject()?).ok()?;
    objects[id].refused_storage = Some(call.into());
    let ImageOp::TextureStorage { levels, .. } = ImageOp::of(call)? else { return None };
    let image = objects[id].image()?;
    let is_valid = !image.is_immutable && levels? <= image.full_chain(call.image_region().extent).into();
    (is_valid && error == INVALID_OPERATION && context.is_nvidia()).then_some(Change::StorageRefused(id))
}

fn apply_to_names(objects: &mut Objects, context: &mut GlContext, call: &Call, op: ObjectOp) {
    let (group, bindings) = (context.group, &mut context.bindings);
    match op {
        ObjectOp::GenerateNames { names } => {
            for name in names.iter() {
                match ObjectKind::named_by(names.scalar) {
                    Some(kind) => objects.reserve_name(group, kind, name),
                    None => _ = bindings.containers.insert((names.scalar, name), false),
                }
            }
        }
        ObjectOp::CreateObjects { names, target } => {
            for name in names.iter() {
                match ObjectKind::named_by(names.scalar) {
                    Some(kind) => _ = objects.ensure(group, ObjectRef::named(kind, name, target), call),
                    None => _ = bindings.containers.insert((names.scalar, name), true),
                }
            }
        }
        ObjectOp::DeleteObjects { names } => {
            for name in names.iter() {
                match ObjectKind::named_by(names.scalar) {
                    Some(kind) if let Some(id) = objects.delete_name(group, kind, name, call) => {
                        bindings.unbind(id)
                    }
                    Some(_) => {}
                    None => bindings.delete_container(names.scalar, name),
                }
            }
        }
        ObjectOp::Label { kind, name, label } => {
            if let Some(id) = kind.and_then(|kind| objects.named(group, kind, name)) {
                objects[id].set_label(label);
            }
        }
    }
}

fn apply_to_buffer(objects: &mut Objects, context: &GlContext, call: &Call, op: BufferOp) -> Option<Change> {
    use BufferOp::*;
    let mut subject = || context.ensure(objects, call, call.subject()?);
    let (id, size, immutable_flags) = match op {
        BufferData { size, .. } => (subject()?, size, None),
        BufferStorage { size, flags, .. } => (subject()?, size, Some(flags)),
        MapBuffer { range, access } => {
            let id = subject()?;
            let buffer = objects.buffer_mut(id)?;
            let (start, size) =
                range.map_or((0, buffer.size), |range| (range.offset as u64, range.size as u64));
            let range = start..start.saturating_add(size);
            buffer.mapping = Some(Mapping { range, access: access?, reaches_cuda: true, made: call.into() });
            buffer.lost_mapping = None;
            return Some(Change::Mapped(id));
        }
        UnmapBuffer => {
            let id = subject()?;
            objects.buffer_mut(id)?.mapping = None;
            return None;
        }
        WriteBuffer { .. } | ReadBuffer { .. } | ClearBuffer { .. } | InvalidateBuffer { .. } => return None,
        StoreQuery | CopyBuffer { .. } | FlushBuffer { .. } | QueryBuffer { .. } => return None,
    };
    *objects.buffer_mut(id)? = Buffer { size: size as u64, immutable_flags, ..Buffer::default() };
    objects[id].note_storage(call);
    Some(Change::NewStorage(id))
}

fn apply_to_image(
    objects: &mut Objects,
    context: &mut GlContext,
    call: &Call,
    op: ImageOp,
) -> Option<Change> {
    use ImageOp::*;
    let parent = match op {
        WriteTexture { .. } | InvalidateTexture | ReadTexture | CopyImage { .. } => return None,
        TextureBuffer { buffer } => {
            objects.named(context.group, ObjectKind::Buffer, buffer).map(|id| (id, None))
        }
        TextureView { original, first_level, .. } => objects
            .named(context.group, ObjectKind::Texture, original)
            .map(|id| (id, objects[id].image().and_then(|image| image.levels.get(&first_level).copied()))),
        TextureImage { .. } | TextureStorage { .. } | RenderbufferStorage { .. } | ExternalImage => None,
        TextureParameter { .. } | GenerateMipmap => None,
    };
    let (subject, is_es) = (call.subject()?, context.is_es());
    if let Some(target) = context.default_texture_target(subject) {
        let image = context.bindings.default_textures.entry(target).or_insert_with(|| Image::new(target));
        image.apply(op, call, is_es, parent);
        return None;
    }
    let id = context.ensure(objects, call, subject)?;
    if !objects.image_mut(id)?.apply(op, call, is_es, parent) {
        return None;
    }
    objects[id].note_storage(call);
    Some(Change::NewStorage(id))
}
