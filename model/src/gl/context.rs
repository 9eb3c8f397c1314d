//! A context, and which object a call reaches through it.

use cugltrace_format::names::gl;
use cugltrace_format::op::ObjectKind;
use cugltrace_format::{Call, Effect, Facts, Type, facts};

use super::bindings::{BUFFER_TARGETS, Bindings};
use super::image;
use super::object::Objects;
use crate::arguments::Arguments;
use crate::ids::ObjectId;
use crate::moment::Moment;
use crate::prediction::{Check, Prediction, Reason, require, require_known};

/// `GL_CONTEXT_CORE_PROFILE_BIT`
const CORE_PROFILE: u64 = 1;

/// A GL context.
#[derive(Clone)]
pub struct GlContext {
    /// Its place among the process's contexts, from 1.
    pub number: u32,
    /// Contexts with the same group share objects.
    pub group: u32,
    /// The call that made it, or else the first that made it current.
    pub created: Moment,
    /// Who implements it, once it has been current.
    pub driver: Option<Driver>,
    /// The thread on which it is current, or was when that thread ended.
    pub thread: Option<u32>,
    /// Nothing has been queued since `glFinish`.
    pub(crate) is_idle: bool,
    /// Between `glBegin` and `glEnd`, drivers differ in what they allow.
    pub(super) is_within_begin: bool,
    pub(super) bindings: Bindings,
    pub(super) display: u64,
    /// It lives on until it is no longer current.
    pub(super) destroyed: Option<Moment>,
}

impl GlContext {
    pub(super) fn is_es(&self) -> bool {
        self.driver.as_ref().is_some_and(Driver::is_es)
    }

    pub(super) fn is_core(&self) -> bool {
        self.driver.as_ref().is_some_and(|driver| driver.is_core)
    }

    /// A trace that does not say is taken to be of NVIDIA's driver.
    pub(crate) fn is_nvidia(&self) -> bool {
        self.driver.as_ref().is_none_or(Driver::is_nvidia)
    }

    /// A check whose failure is NVIDIA's own way. What another driver does then is not known.
    pub(super) fn nvidia_only<T>(&self, check: Check<T>) -> Check<T> {
        check.map_err(|failure| if self.is_nvidia() { failure } else { Prediction::Unknown })
    }

    pub(super) fn has_fixed_function(&self) -> bool {
        !self.is_es() && !self.is_core()
    }
}

/// What a context says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Driver {
    /// `GL_VENDOR`
    pub vendor: String,
    /// `GL_RENDERER`
    pub renderer: String,
    /// `GL_VERSION`
    pub version: String,
    /// The UUID of its GPU.
    pub uuid: Option<String>,
    /// It has the core profile.
    pub is_core: bool,
}

impl Driver {
    /// What the facts of a call that makes a context current say of it.
    pub fn described_by(facts: &Facts) -> Option<Self> {
        let text = |key| facts.text(key).map(str::to_owned);
        Some(Self {
            vendor: text(facts::GL_VENDOR)?,
            renderer: text(facts::GL_RENDERER).unwrap_or_default(),
            version: text(facts::GL_VERSION).unwrap_or_default(),
            uuid: text(facts::GL_DEVICE_UUID),
            is_core: facts.number(facts::GL_PROFILE).is_some_and(|mask| mask & CORE_PROFILE != 0),
        })
    }

    /// Whether it is NVIDIA's own driver. Nouveau, Zink and WSL2 name NVIDIA in their renderer only.
    pub fn is_nvidia(&self) -> bool {
        self.vendor.starts_with("NVIDIA")
    }

    /// Whether it is OpenGL ES.
    pub fn is_es(&self) -> bool {
        self.version.starts_with("OpenGL ES")
    }
}

impl GlContext {
    /// Whether textures can be bound to a target.
    pub(super) fn has_texture_target(&self, target: u32) -> bool {
        let is_desktop_only = matches!(target, gl::TEXTURE_1D | gl::TEXTURE_1D_ARRAY | gl::TEXTURE_RECTANGLE);
        image::is_target(target) && !(is_desktop_only && self.is_es())
    }
}

impl GlContext {
    /// The buffer that is bound to a target. It may have been deleted through another context.
    pub fn bound_buffer(&self, target: u32) -> Option<ObjectId> {
        self.bindings.buffer(target)
    }

    /// The buffer, texture or renderbuffer that a call names, or reaches through its target.
    pub(super) fn subject(&self, objects: &Objects, call: &Call) -> Check<ObjectId> {
        let kind = subject_kind(call).ok_or(Prediction::Unknown)?;
        if let Some(name) = subject_name(call, kind) {
            return self.named(objects, call, kind, name);
        }
        let target = call.uint("target");
        let bound = match kind {
            ObjectKind::Buffer => return self.buffer_at(objects, target),
            ObjectKind::Texture => {
                self.bindings.slots.get(&(image::binding_target(target), self.bindings.unit(call))).copied()
            }
            ObjectKind::Renderbuffer if target != gl::RENDERBUFFER => None,
            ObjectKind::Renderbuffer => Some(self.bindings.renderbuffer.ok_or(Prediction::Fails(
                gl::INVALID_OPERATION,
                Reason::Invalid("no renderbuffer is bound"),
            ))?),
        };
        bound.filter(|&id| objects.get(id).is_some()).ok_or(Prediction::Unknown)
    }

    /// The target of the texture of name 0, if that is what a call acts on.
    pub(super) fn default_texture_target(&self, call: &Call) -> Option<u32> {
        let target = image::binding_target(call.number("target")? as u32);
        let is_default = match subject_name(call, ObjectKind::Texture) {
            Some(name) => name == 0,
            None => !self.bindings.slots.contains_key(&(target, self.bindings.unit(call))),
        };
        (is_default && image::is_target(target)).then_some(target)
    }

    /// As [`Self::subject`], for a call that has succeeded: `EXT_direct_state_access` makes objects on first use.
    pub(super) fn ensure_subject(&self, objects: &mut Objects, call: &Call) -> Option<ObjectId> {
        let kind = subject_kind(call)?;
        match subject_name(call, kind) {
            Some(name) => objects.ensure(self.group, kind, name, call),
            None => self.subject(objects, call).ok(),
        }
    }

    pub(super) fn named(
        &self,
        objects: &Objects,
        call: &Call,
        kind: ObjectKind,
        name: u32,
    ) -> Check<ObjectId> {
        objects.named(self.group, kind, name).ok_or_else(|| {
            let reason = Reason::Invalid("no object has that name");
            match call.function.effect {
                _ if call.function.name.ends_with("EXT") => Prediction::Unknown,
                Effect::InvalidateBuffer => Prediction::Fails(gl::INVALID_VALUE, reason),
                _ => Prediction::Fails(gl::INVALID_OPERATION, reason),
            }
        })
    }

    pub(super) fn buffer_at(&self, objects: &Objects, target: u32) -> Check<ObjectId> {
        require_buffer_target(target)?;
        let unbound =
            Prediction::Fails(gl::INVALID_OPERATION, Reason::Invalid("no buffer is bound to the target"));
        let id = self.bindings.buffer(target).ok_or(unbound)?;
        require_known(objects.get(id).is_some()).and(Ok(id))
    }
}

pub(super) fn require_buffer_target(target: u32) -> Check {
    // Extensions add targets, but none among GL 1.1's enumerants.
    require(target >= 0x8000, gl::INVALID_ENUM, Reason::Invalid("that is not a buffer target"))?;
    require_known(BUFFER_TARGETS.contains(&target))
}

fn subject_kind(call: &Call) -> Option<ObjectKind> {
    use Effect::*;
    match call.function.effect {
        BufferData | BufferStorage | WriteBuffer | ReadBuffer | ClearBuffer | InvalidateBuffer
        | StoreQuery | MapBuffer | FlushBuffer | UnmapBuffer | QueryBuffer => Some(ObjectKind::Buffer),
        TextureImage | TextureStorage | WriteTexture | InvalidateTexture | ReadTexture | GenerateMipmap
        | TextureParameter | TextureBuffer | TextureView => Some(ObjectKind::Texture),
        RenderbufferStorage => Some(ObjectKind::Renderbuffer),
        ExternalImage => Some(ObjectKind::of_image(call.uint("target"))),
        _ => None,
    }
}

fn subject_name(call: &Call, kind: ObjectKind) -> Option<u32> {
    let is_name = |ty| matches!(ty, Type::Scalar(scalar) if ObjectKind::named_by(scalar) == Some(kind));
    let (_, value) = call.parameters().find(|(parameter, _)| is_name(parameter.ty))?;
    Some(value.number().unwrap_or(0) as u32)
}

/// The source and destination of a copy between buffers.
pub(super) fn copied(objects: &Objects, context: &GlContext, call: &Call) -> Check<[ObjectId; 2]> {
    let side = |name, target| match call.number(name) {
        Some(name) => context.named(objects, call, ObjectKind::Buffer, name as u32),
        None => context.buffer_at(objects, call.uint(target)),
    };
    Ok([side("readBuffer", "readTarget")?, side("writeBuffer", "writeTarget")?])
}
