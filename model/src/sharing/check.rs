//! What the driver answers to registering, mapping, unmapping and unregistering.
//!
//! The checks come in the driver's order, as measured: see `tests/programs/measured`.

use cugltrace_format::names::cuda::*;
use cugltrace_format::names::gl;
use cugltrace_format::op::ObjectKind;
use cugltrace_format::{Call, Effect};
use rustc_hash::FxHashSet;

use super::registered::{ACCESS_FLAGS, name_to_register, object_to_register};
use super::resource::{State, handles};
use super::shape::{ImageShape, Shape};
use super::state::Sharing;
use super::support::{Support, format_support, target_support};
use crate::arguments::Arguments;
use crate::cuda::{CudaScene, has_address_space};
use crate::gl::{Gl, GlContext, Image};
use crate::ids::{ObjectId, ResourceId};
use crate::prediction::{Check, Prediction, Reason, require, require_known};

/// `CUGLDeviceList`
const DEVICE_LISTS: std::ops::RangeInclusive<u32> = 1..=3;

const IMAGE_FLAGS: u32 = ACCESS_FLAGS | REGISTER_FLAGS_SURFACE_LDST | REGISTER_FLAGS_TEXTURE_GATHER;

/// An interop call, and the state of both APIs before it.
pub(crate) struct InteropScene<'a> {
    pub call: &'a Call,
    pub gl: &'a Gl,
    pub cuda: CudaScene<'a>,
    pub sharing: &'a Sharing,
    pub is_simulated: bool,
}

impl<'a> InteropScene<'a> {
    /// The thread's GL context, which must be NVIDIA's. A simulated device takes any for its own.
    fn require_gl_context(&self) -> Check<&'a GlContext> {
        let context = self
            .gl
            .current(self.call.thread)
            .ok_or(Prediction::Fails(ERROR_INVALID_GRAPHICS_CONTEXT, Reason::NoGlContext))?;
        let is_nvidia = self.is_simulated || context.is_nvidia();
        require(is_nvidia, ERROR_OPERATING_SYSTEM, Reason::OtherGpu).and(Ok(context))
    }

    /// The driver follows a handle without checking that it is still one.
    fn require_no_dangling_handle(&self) -> Check {
        for id in self
            .sharing
            .resources
            .named_by(self.cuda.cuda, self.call)
            .filter_map(|(_, id)| id)
            .filter(|&id| !self.sharing.resources[id].is_legacy)
        {
            let resource = &self.sharing.resources[id];
            match resource.state {
                State::Unregistered(_) => return Err(Prediction::Crashes(Reason::Unregistered(id))),
                // The handle outlives a reset, as one of a context that has been destroyed.
                State::Orphaned(_) if self.cuda.cuda.contexts[resource.context].destroyed.is_none() => {
                    return Err(Prediction::Fails(
                        ERROR_CONTEXT_IS_DESTROYED,
                        Reason::CudaContextDestroyed(resource.context),
                    ));
                }
                State::Orphaned(_) => {
                    return Err(Prediction::Crashes(Reason::CudaContextDestroyed(resource.context)));
                }
                _ if resource.is_half_freed && self.call.function.effect == Effect::Unregister => {
                    return Err(Prediction::Crashes(Reason::HalfFreed(id)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn require_resources(&self) -> Check<Vec<ResourceId>> {
        let (is_legacy, listed) = handles(self.call);
        require(!listed.is_empty(), ERROR_INVALID_VALUE, Reason::Invalid("the list of resources is empty"))?;
        let resources = &self.sharing.resources;
        let living = |(handle, id): (u64, Option<ResourceId>)| match id {
            Some(id) if resources[id].ended().is_none() => Ok(id),
            Some(id) => Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::Unregistered(id))),
            None if is_legacy => Err(Prediction::Fails(ERROR_INVALID_VALUE, Reason::UnknownResource(handle))),
            None if handle == 0 => Err(Prediction::Fails(ERROR_INVALID_HANDLE, Reason::UnknownResource(0))),
            None => Err(Prediction::Crashes(Reason::UnknownResource(handle))),
        };
        resources.named_by(self.cuda.cuda, self.call).map(living).collect()
    }

    fn require_mapped(&self, id: ResourceId) -> Check {
        require(self.sharing.resources[id].mapping().is_some(), ERROR_NOT_MAPPED, Reason::NotMapped(id))
    }

    fn require_unmapped(&self, id: ResourceId) -> Check {
        require(
            matches!(self.sharing.resources[id].state, State::Registered),
            ERROR_ALREADY_MAPPED,
            Reason::Mapped(id),
        )
    }
}

pub(crate) fn check(scene: &InteropScene) -> Check {
    let call = scene.call;
    if matches!(
        call.function.effect,
        Effect::GlDevices | Effect::InitGl | Effect::Register | Effect::RegisterExternal
    ) {
        return check_register(scene);
    }
    scene.cuda.require_initialized()?;
    scene.require_no_dangling_handle()?;
    if handles(call).0 {
        check_legacy_setting(scene)?;
    }
    if matches!(call.function.effect, Effect::Map | Effect::Unmap) {
        return check_hand_off(scene);
    }
    scene.cuda.require_no_fault()?;
    let id = scene.require_resources()?[0];
    match call.function.effect {
        Effect::Unregister => scene
            .require_unmapped(id)
            .and(scene.require_gl_context())
            .and(scene.cuda.require_no_strict_capture()),
        Effect::SetMapFlags => {
            let is_flag = call.uint("flags") <= MAP_RESOURCE_FLAGS_WRITE_DISCARD;
            require(is_flag, ERROR_INVALID_VALUE, Reason::InvalidFlags)?;
            require(scene.sharing.resources[id].mapping().is_none(), ERROR_ALREADY_MAPPED, Reason::Mapped(id))
        }
        _ => scene.require_mapped(id).and(check_accessor(scene, id)),
    }
}

/// The deprecated interface checks the context and the stream before it looks the buffer up.
fn check_legacy_setting(scene: &InteropScene) -> Check {
    let context = scene.cuda.require_context()?;
    let is_here = scene.cuda.cuda.streams.owner(scene.call).is_none_or(|owner| owner == context);
    require(is_here, ERROR_INVALID_HANDLE, Reason::Invalid("the stream belongs to another context"))?;
    scene.cuda.require_no_strict_capture()
}

/// A list is all or nothing.
fn check_hand_off(scene: &InteropScene) -> Check {
    let (ids, resources) = (scene.require_resources()?, &scene.sharing.resources);
    let first = &resources[ids[0]];
    if let Some(&odd) = ids.iter().find(|&&id| resources[id].context != first.context) {
        let foreign = if Some(first.context) == scene.cuda.context() { odd } else { ids[0] };
        return Err(Prediction::Fails(ERROR_INVALID_HANDLE, Reason::WrongCudaContext(foreign)));
    }
    let is_alike = ids.iter().all(|&id| resources[id].gl_context == first.gl_context);
    require(
        is_alike,
        ERROR_INVALID_HANDLE,
        Reason::Invalid("the resources were registered in different GL contexts"),
    )?;
    let context = scene.cuda.require_work_context()?;
    scene.cuda.require_uncaptured_stream().and(scene.cuda.require_no_strict_capture())?;
    require(first.context == context, ERROR_INVALID_HANDLE, Reason::WrongCudaContext(ids[0]))?;
    let is_map = scene.call.function.effect == Effect::Map;
    let mut listed = FxHashSet::default();
    for &id in &ids {
        if is_map { scene.require_unmapped(id) } else { scene.require_mapped(id) }?;
        let twice = if is_map { ERROR_ALREADY_MAPPED } else { ERROR_NOT_MAPPED };
        require(ids.len() == 1 || listed.insert(id), twice, Reason::ListedTwice(id))?;
    }
    scene.require_gl_context()?;
    let is_empty = |&id: &ResourceId| {
        let buffer = resources[id].object.and_then(|object| scene.gl.objects[object].buffer());
        buffer.is_some_and(|buffer| buffer.size == 0)
    };
    require(
        !is_map || !ids.iter().any(is_empty),
        ERROR_OUT_OF_MEMORY,
        Reason::Invalid("the buffer has lost its storage since it was registered"),
    )
}

fn check_accessor(scene: &InteropScene, id: ResourceId) -> Check {
    let call = scene.call;
    match (scene.sharing.resources[id].shape, call.function.effect == Effect::MappedPointer) {
        (Shape::Buffer(_), true) => Ok(()),
        (Shape::Buffer(_), false) => {
            Err(Prediction::Fails(ERROR_NOT_MAPPED_AS_ARRAY, Reason::WrongAccessor(id)))
        }
        (Shape::Image(_), true) => {
            Err(Prediction::Fails(ERROR_NOT_MAPPED_AS_POINTER, Reason::WrongAccessor(id)))
        }
        (Shape::Image(image), false) => {
            // The driver counts layers by the target that it was given, even a wrong one.
            let layers = ImageShape { target: scene.sharing.resources[id].register_target, ..image }.layers();
            let exists = call.word("layer") < layers && call.uint("level") < image.allocated_levels;
            require(exists, ERROR_INVALID_VALUE, Reason::NoSuchSubresource(id))
        }
        (Shape::Unknown, _) => require_known(false),
    }
}

fn check_register(scene: &InteropScene) -> Check {
    let call = scene.call;
    if call.function.effect == Effect::GlDevices {
        scene.cuda.require_initialized()?;
        require(
            DEVICE_LISTS.contains(&call.uint("list")),
            ERROR_INVALID_VALUE,
            Reason::Invalid("there is no such list of devices"),
        )?;
        return scene.require_gl_context().map(drop);
    }
    let context = scene.cuda.require_context()?;
    // Once the driver has met GL, it reports the lack of a GL context differently.
    let is_missed_late = scene.gl.current(scene.call.thread).is_none() && scene.sharing.has_met_gl;
    let require_gl =
        || require(!is_missed_late, ERROR_INVALID_VALUE, Reason::NoGlContext).and(scene.require_gl_context());
    if call.function.effect == Effect::InitGl {
        return require_gl().map(drop);
    }
    require_known(call.function.effect == Effect::Register)?;
    scene.gl.current(scene.call.thread).map_or(Ok(()), |_| scene.cuda.require_no_strict_capture())?;
    let ((kind, name), flags, target) = (name_to_register(call), call.uint("flags"), call.uint("target"));
    if kind == ObjectKind::Buffer {
        require(flags < ACCESS_FLAGS, ERROR_INVALID_VALUE, Reason::InvalidFlags)?;
    } else {
        require(flags <= IMAGE_FLAGS, ERROR_INVALID_VALUE, Reason::InvalidFlags)?;
        require_target(target)?;
    }
    let (resources, is_legacy) = (&scene.sharing.resources, handles(call).0);
    require(name != 0 || is_legacy, ERROR_INVALID_VALUE, Reason::NoSuchObject)?;
    require_gl()?;
    let earlier = resources.with_name(context, name.into()).filter(|&id| resources[id].ended().is_none());
    if let Some(earlier) = earlier.filter(|_| is_legacy) {
        return Err(Prediction::Fails(ERROR_ALREADY_MAPPED, Reason::AlreadyRegistered(earlier)));
    }
    let id = object_to_register(scene.gl, call)
        .ok_or(Prediction::Fails(ERROR_INVALID_HANDLE, Reason::NoSuchObject))?;
    let object = &scene.gl.objects[id];
    let bytes = Shape::of(object).bytes();
    match object.image() {
        Some(image) => {
            check_image(id, image)?;
            let can_gather = flags & REGISTER_FLAGS_TEXTURE_GATHER == 0
                || !matches!(target, gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY);
            require(can_gather, ERROR_INVALID_VALUE, Reason::InvalidFlags)?;
            require(has_address_space(call, bytes), ERROR_OUT_OF_MEMORY, Reason::AddressSpace(bytes))
        }
        None => {
            require(bytes > 0, ERROR_OUT_OF_MEMORY, Reason::NoStorage(id))?;
            require_known(has_address_space(call, bytes))
        }
    }
}

fn require_target(target: u32) -> Check {
    require(
        target_support(target) != Support::Refused,
        ERROR_INVALID_VALUE,
        Reason::UnsupportedTarget(target),
    )
}

fn check_image(id: ObjectId, image: &Image) -> Check {
    require_known(!image.is_external)?;
    if image.has_lost_levels || image.target == gl::RENDERBUFFER && image.base().is_none() {
        return Err(Prediction::Crashes(Reason::NoStorage(id)));
    }
    let base = image.base().ok_or(Prediction::Fails(ERROR_INVALID_VALUE, Reason::NoStorage(id)))?;
    let is_whole = image.target != gl::TEXTURE_CUBE_MAP || image.has_whole_cube(0);
    require(is_whole, ERROR_INVALID_VALUE, Reason::Invalid("the faces of the cube are not all alike"))?;
    require(image.samples == 0, ERROR_INVALID_VALUE, Reason::Multisampled(id))?;
    let support = format_support(base.format);
    require(support != Support::Refused, ERROR_INVALID_VALUE, Reason::UnsupportedFormat(id))?;
    require_known(support != Support::Unmeasured)
}
