//! The buffers and images that a call names or uses, and the state that each is in.

use cugltrace_format::names::cuda;
use cugltrace_format::op::ObjectKind;
use cugltrace_format::{Api, Call, Effect, Scalar, facts};
use cugltrace_model::gl::{Object, ObjectId, Role};
use cugltrace_model::sharing::{Resource, ResourceId, State};
use cugltrace_model::{Model, Scene};

/// A GL object or, where the trace shows none, a CUDA resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectKey {
    pub(crate) process: u32,
    id: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Id {
    Object(ObjectId),
    Resource(ResourceId),
}

/// An object that a call names or uses.
#[derive(Clone, Copy)]
pub(crate) struct ObjectUse {
    pub(crate) key: ObjectKey,
    /// The call reads or writes its contents.
    pub(crate) reaches_contents: bool,
}

/// Who has an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ownership {
    pub(crate) exists: bool,
    pub(crate) is_mapped_by_gl: bool,
    pub(crate) is_registered: bool,
    pub(crate) is_mapped_by_cuda: bool,
    /// The bytes that CUDA has registered.
    pub(crate) bytes: u64,
}

impl ObjectKey {
    pub(crate) fn object(self, model: &Model) -> Option<&Object> {
        if let Id::Object(id) = self.id { model.process(self.process).gl.objects.get(id) } else { None }
    }

    /// Its present registrations.
    pub(crate) fn resources(self, model: &Model) -> impl Iterator<Item = &Resource> {
        let resources = &model.process(self.process).sharing.resources;
        let (own, shared) = match self.id {
            Id::Resource(id) => (Some(id), &[][..]),
            Id::Object(id) => (None, resources.of_object(id)),
        };
        shared
            .iter()
            .copied()
            .chain(own)
            .filter_map(|id| resources.get(id))
            .filter(|resource| resource.ended().is_none())
    }

    pub(crate) fn ownership(self, model: &Model) -> Ownership {
        /// An object registered more often than this is judged by its first registrations.
        const MOST_REGISTRATIONS: usize = 64;
        let object = self.object(model);
        let mut ownership = Ownership {
            exists: object.is_some_and(|object| object.deleted.is_none()),
            is_mapped_by_gl: object.and_then(Object::buffer).is_some_and(|buffer| buffer.mapping.is_some()),
            ..Ownership::default()
        };
        for resource in self.resources(model).take(MOST_REGISTRATIONS) {
            ownership.exists |= object.is_none();
            ownership.is_registered = true;
            ownership.is_mapped_by_cuda |= !matches!(resource.state, State::Registered);
            ownership.bytes = ownership.bytes.max(resource.shape.bytes());
        }
        ownership
    }

    /// Whether it has this label, or `name` is such as `buffer3` or `resource1` and is its own.
    pub(crate) fn goes_by(self, scene: &Scene, label: &str, name: &str) -> bool {
        let is_numbered =
            |class: &str, number| name.strip_prefix(class).is_some_and(|digits| digits.parse() == Ok(number));
        let is_resource = |id| {
            scene.sharing.resources.get(id).is_some_and(|resource| is_numbered("resource", resource.number))
        };
        match self.id {
            Id::Resource(id) => is_resource(id),
            Id::Object(id) => scene.gl.objects.get(id).is_some_and(|object| {
                object.label.as_deref() == Some(label)
                    || is_numbered(&object.kind.to_string(), u64::from(object.name))
                    || scene.sharing.resources.of_object(id).last().copied().is_some_and(is_resource)
            }),
        }
    }

    pub(crate) fn of_object(scene: &Scene, id: ObjectId) -> Self {
        Self { process: scene.call.process, id: Id::Object(id) }
    }

    /// The object that a resource stands for.
    pub(crate) fn of_resource(scene: &Scene, id: ResourceId) -> Self {
        let id = scene.sharing.resources[id].object.map_or(Id::Resource(id), Id::Object);
        Self { process: scene.call.process, id }
    }
}

/// Whether a call can change objects that it does not name.
pub(crate) fn may_change_any(call: &Call) -> bool {
    use Effect::*;
    matches!(
        call.function.effect,
        DestroyGlContext | Terminate | DestroyCudaContext | ReleasePrimary | ResetPrimary
    )
}

/// Replaces `found` with the call's objects, each once.
pub(crate) fn find_uses(scene: &Scene, found: &mut Vec<ObjectUse>) {
    /// Keeps the search for repeats from growing with the square of a long list.
    const MOST_COMPARED: usize = 64;
    found.clear();
    let call = scene.call;
    let object = |id| ObjectKey::of_object(scene, id);
    let mut add = |key, reaches_contents| {
        if !found.iter().take(MOST_COMPARED).any(|known| known.key == key) {
            found.push(ObjectUse { key, reaches_contents });
        }
    };
    if call.function.api() == Api::Gl {
        let knows_program = call.details().facts.get(facts::PROGRAM_BINDINGS).is_some();
        for used in scene.gl_uses() {
            let is_idle = knows_program && matches!(used.role, Role::OnlyBound(..));
            add(object(used.object), !is_idle && call.function.effect != Effect::MapBuffer);
        }
        if let Some(id) = scene.gl_object() {
            add(object(id), false);
        }
    } else {
        for touch in &scene.touches() {
            add(ObjectKey::of_resource(scene, touch.resource), true);
        }
        if call.succeeded() || !matches!(call.function.effect, Effect::Register | Effect::RegisterExternal) {
            let resources = scene.named_resources().filter_map(|(_, id)| id);
            for id in resources {
                add(ObjectKey::of_resource(scene, id), false);
            }
        }
        let freed = call.number("pointer").filter(|_| call.function.effect == Effect::Free);
        let region = freed.and_then(|address| scene.cuda.memory.region(address));
        let array = call.number("array").and_then(|handle| scene.cuda.memory.array(handle));
        let owner = region.and_then(|region| region.resource).or(array.and_then(|array| array.resource));
        if let Some(id) = owner.filter(|&id| scene.sharing.resources.get(id).is_some()) {
            add(ObjectKey::of_resource(scene, id), false);
        }
    }
    for (position, (parameter, value)) in call.parameters().enumerate() {
        let Some(scalar) = parameter.ty.scalar() else { continue };
        let named = value.numbers().iter().filter_map(|&name| named_object(scene, position, scalar, name));
        for id in named {
            add(object(id), false);
        }
    }
}

/// The object that a number in the parameter at `position` names.
#[inline]
pub(crate) fn named_object(scene: &Scene, position: usize, scalar: Scalar, name: u64) -> Option<ObjectId> {
    let beside = |position: usize| Some(scene.call.args.get(position)?.number()? as u32);
    let kind = match scalar {
        Scalar::Image => ObjectKind::of_image(beside(position + 1)?),
        Scalar::Labelled => ObjectKind::identified_by(beside(position.checked_sub(1)?)?)?,
        _ => ObjectKind::named_by(scalar)?,
    };
    let named = |group| scene.gl.objects.named(group, kind, name as u32);
    match scene.gl_context() {
        Some(context) => named(context.group),
        // The program most likely meant another thread's object.
        None if scene.call.function.api() == Api::Cuda => scene.gl.contexts().find_map(|c| named(c.group)),
        None => None,
    }
}

/// What a structure's field holds, where that depends on another field.
pub(crate) fn field_scalar(call: &Call, scalar: Scalar) -> Scalar {
    match (
        scalar,
        (scalar == Scalar::Viewed).then(|| call.field("resType")).flatten().map(|kind| kind as u32),
    ) {
        (Scalar::Viewed, Some(cuda::RESOURCE_TYPE_ARRAY)) => Scalar::Array,
        (Scalar::Viewed, Some(cuda::RESOURCE_TYPE_MIPMAPPED_ARRAY)) => Scalar::MipmappedArray,
        (Scalar::Viewed, _) => Scalar::DevicePointer,
        _ => scalar,
    }
}

/// Whether a field of a copy belongs to a kind of memory that its side is not, and so may hold anything.
pub(crate) fn is_unused_field(call: &Call, field: &str) -> bool {
    let (kind, suffix) = match field.split_at_checked(3) {
        Some(("src", suffix)) => (call.field("srcMemoryType"), suffix),
        Some(("dst", suffix)) => (call.field("dstMemoryType"), suffix),
        _ => return false,
    };
    match (suffix, kind.unwrap_or(0) as u32) {
        ("Host", kind) => kind != cuda::MEMORYTYPE_HOST,
        ("Device", kind) => kind != cuda::MEMORYTYPE_DEVICE && kind != cuda::MEMORYTYPE_UNIFIED,
        ("Array", kind) => kind != cuda::MEMORYTYPE_ARRAY,
        _ => false,
    }
}
