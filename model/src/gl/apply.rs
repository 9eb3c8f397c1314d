//! How each GL call changes its context and objects.

use cugltrace_format::names::gl::{self, INVALID_OPERATION};
use cugltrace_format::op::{
    BufferOp, BufferSource, ControlOp, FramebufferOp, GlOp, ImageOp, ListOp, ObjectKind, ObjectOp, ObjectRef,
    Op, Property, RenderOp, VertexArrayOp,
};
use cugltrace_format::{Call, Scalar, facts};

use super::buffer::{Buffer, Mapping};
use super::context::GlContext;
use super::framebuffer::Attached;
use super::image::{self, Image, Parent};
use super::list_runner::{self, Runner};
use super::lists::{List, OpenList};
use super::multi_bind;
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
    if let Some(open) = &mut context.open_list
        && call.is_compiled()
    {
        if result == 0 {
            open.add(call);
        }
        if !open.executes {
            return None;
        }
    }
    run(objects, context, call, op, result)
}

#[inline]
fn run(objects: &mut Objects, context: &mut GlContext, call: &Call, op: GlOp, result: u32) -> Option<Change> {
    use ControlOp::*;
    use RenderOp::*;
    let (group, bindings) = (context.group, &mut context.bindings);
    match op {
        // The tracer cannot ask for errors in between, so `glEnd` gets them all.
        GlOp::Render(BeginPrimitive) => {
            context.is_within_begin = true;
            context.primitive_inputs = call.details().facts.get(facts::VERTEX_INPUTS).cloned();
        }
        GlOp::Render(EndPrimitive) => (context.is_within_begin, context.primitive_inputs) = (false, None),
        GlOp::Render(
            ReadPixels
            | DrawPixels
            | CopyPixels { .. }
            | Blit { .. }
            | Clear { .. }
            | InvalidateFramebuffer { .. },
        ) => {}
        GlOp::Render(Draw { .. } | DrawShape { .. } | ArrayElement | Dispatch { .. }) => {}
        GlOp::Control(GlOrdering { .. } | QuerySync | DeleteSync | DebugGroup | DebugCallback)
        | GlOp::External(_) => {}
        GlOp::List(op) => apply_to_lists(objects, context, call, op, result),
        _ if result != 0 => {
            multi_bind::apply_valid_entries(objects, context, call, op);
            return apply_failure(objects, context, call, result);
        }
        GlOp::Object(op) => apply_to_names(objects, context, call, op),
        GlOp::Binding(op) => {
            bindings.apply(op, objects, group, |objects, object| objects.ensure(group, object, call))
        }
        GlOp::Stack(op) => bindings.apply_to_stack(op, objects),
        GlOp::Buffer(op) => return apply_to_buffer(objects, context, call, op),
        GlOp::Image(op) => return apply_to_image(objects, context, call, op),
        GlOp::Framebuffer(FramebufferOp::BindFramebuffer { target, framebuffer }) => {
            bindings.framebuffers.bind(target, framebuffer);
            bindings.containers.insert((Scalar::Framebuffer, framebuffer), true);
        }
        GlOp::Framebuffer(FramebufferOp::Attach { framebuffer, point, image }) => {
            let (kind, name) = image.object();
            let target = image.image_target().map(image::binding_target);
            let object = objects.ensure(group, ObjectRef::named(kind, name, target), call);
            bindings.framebuffers.attach(
                framebuffer,
                point,
                object.map(|id| Attached::new(id, objects[id].image(), image)),
            );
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

fn apply_to_lists(objects: &mut Objects, context: &mut GlContext, call: &Call, op: ListOp, result: u32) {
    match op {
        // A call that fails does not stop its list.
        ListOp::CallLists { .. } => {
            list_runner::run(&mut ListRun { objects, context, has_failed: result != 0 }, call)
        }
        _ if result != 0 => {}
        ListOp::NewList { list: name, executes } => {
            context.open_list =
                Some(OpenList { name, executes, is_within_begin: false, list: List::default() })
        }
        ListOp::EndList => {
            if let Some((mut open, lists)) = context.open_list.take().zip(objects.lists_mut(context.group)) {
                open.list.sets_state = call.details().facts.get(facts::LIST_SETS_STATE).is_some();
                lists.insert(open.name, open.list);
            }
        }
        ListOp::ListBase { base } => context.bindings.list_base = base,
        ListOp::DeleteLists { first, count } => {
            if let Some(lists) = objects.lists_mut(context.group) {
                lists.delete(first, count);
            }
        }
    }
}

/// Applies the calls of display lists.
struct ListRun<'a> {
    objects: &'a mut Objects,
    context: &'a mut GlContext,
    /// Some call among them fails. Any that gives storage may be that one.
    has_failed: bool,
}

impl Runner for ListRun<'_> {
    fn state(&self) -> (&Objects, &GlContext) {
        (self.objects, self.context)
    }

    fn run_call(&mut self, call: &Call) {
        let effect = call.function.effect;
        let is_passed_over =
            RenderOp::includes(effect) || self.has_failed && effect.is(Property::GivesStorage);
        if !is_passed_over && let Op::Gl(op) = call.op() {
            // Only a buffer's change bears on sharing, and lists hold no calls on buffers.
            run(self.objects, self.context, call, op, 0);
        }
    }
}

/// A call that would have given an object storage leaves a mark when it fails.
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
                    Some(kind) => {
                        objects.reserve_name(group, kind, name);
                        objects.ensure(group, ObjectRef::named(kind, name, target), call);
                    }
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
                objects.set_label(id, label);
            }
        }
    }
}

fn apply_to_buffer(objects: &mut Objects, context: &GlContext, call: &Call, op: BufferOp) -> Option<Change> {
    use BufferOp::*;
    let mut subject = || context.ensure(objects, call, call.subject()?);
    let (id, size, immutable_flags, source) = match op {
        BufferData { size, source, .. } => (subject()?, size, None, source),
        BufferStorage { size, flags, source, .. } => (subject()?, size, Some(flags), source),
        WriteBuffer { .. } => {
            let id = subject()?;
            objects.buffer_mut(id)?.has_had_data = true;
            return None;
        }
        MapBuffer { range, access } => {
            let id = subject()?;
            let buffer = objects.buffer_mut(id)?;
            let (start, size) =
                range.map_or((0, buffer.size), |range| (range.offset as u64, range.size as u64));
            let range = start..start.saturating_add(size);
            buffer.mapping = Some(Mapping { range, access: access?, reaches_cuda: true, made: call.into() });
            (buffer.lost_mapping, buffer.has_had_data) = (None, true);
            return Some(Change::Mapped(id));
        }
        UnmapBuffer | FlushBuffer { .. } => {
            let id = subject()?;
            let buffer = objects.buffer_mut(id)?;
            if let Some(lost) = buffer.lost_mapping.take_if(|_| !context.hides_errors()) {
                (buffer.mapping, buffer.keeps_mapping) = (Some(lost.mapping), true);
            }
            if matches!(op, UnmapBuffer) {
                buffer.mapping = None;
            }
            return None;
        }
        ReadBuffer { .. } | ClearBuffer { .. } | InvalidateBuffer { .. } => return None,
        StoreQuery | CopyBuffer { .. } | QueryBuffer { .. } => return None,
    };
    let has_had_data = source != BufferSource::Undefined;
    *objects.buffer_mut(id)? =
        Buffer { size: size as u64, immutable_flags, has_had_data, ..Buffer::default() };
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
        InvalidateTexture | ReadTexture | CopyImage { .. } => return None,
        WriteTexture { .. } => {
            let id = context.resolve(objects, call, call.subject()?).ok()?;
            objects.image_mut(id)?.note_write(call);
            return None;
        }
        TextureBuffer { buffer } => objects
            .named(context.group, ObjectKind::Buffer, buffer)
            .map(|owner| Parent { owner, original: None }),
        TextureView { original, first_level, .. } => {
            objects.named(context.group, ObjectKind::Texture, original).and_then(|id| {
                let image = objects[id].image()?;
                let original = image.levels.get(&first_level).map(|&level| (level, image.window()));
                Some(Parent { owner: image.parent.unwrap_or(id), original })
            })
        }
        TextureImage { .. } | TextureStorage { .. } | RenderbufferStorage { .. } | ExternalImage { .. } => {
            None
        }
        TextureParameter { .. } | GenerateMipmap => None,
    };
    let (subject, is_es) = (call.subject()?, context.is_es());
    if let Some(target) = context.default_texture_target(subject) {
        let image = context.bindings.default_textures.entry(target).or_insert_with(|| Image::new(target));
        image.apply(op, call, is_es, parent);
        return None;
    }
    let id = context.ensure(objects, call, subject)?;
    if let (TextureView { .. }, Some(parent)) = (op, &parent) {
        objects.add_view(parent.owner, id);
    }
    if !objects.image_mut(id)?.apply(op, call, is_es, parent) {
        return None;
    }
    objects[id].note_storage(call);
    Some(Change::NewStorage(id))
}
