//! An EGL context, with no window, for each context of the trace, be that EGL's or GLX's.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::CStr;
use std::num::NonZeroU32;

use anyhow::{Context as _, Result, anyhow};
use cugltrace_model::gl::Gl;
use glutin::api::egl::config::Config;
use glutin::api::egl::context::PossiblyCurrentContext;
use glutin::api::egl::device::Device;
use glutin::api::egl::display::Display;
use glutin::api::egl::surface::Surface;
use glutin::config::{Api, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder, GlProfile, Version};
use glutin::prelude::*;
use glutin::surface::{PbufferSurface, SurfaceAttributesBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::machine::Flavour;

/// The side of the surface that stands in for a window. Nothing is drawn on it.
const SURFACE_SIDE: NonZeroU32 = NonZeroU32::new(64).unwrap();

thread_local! {
    /// The number of the context that is current.
    static CURRENT: Cell<Option<u32>> = const { Cell::new(None) };
}

/// A context of the trace, as it is to be made current.
#[derive(Clone, Copy)]
pub struct ContextRequest {
    pub number: u32,
    pub group: u32,
    pub flavour: Flavour,
    pub has_surface: bool,
}

struct Context {
    egl: PossiblyCurrentContext,
    surface: Option<Surface<PbufferSurface>>,
    request: ContextRequest,
}

pub struct Contexts {
    display: Display,
    config: Config,
    by_number: FxHashMap<u32, Context>,
    /// By share group, a context of replay's own, whose bindings the trace does not depend on.
    spares: FxHashMap<u32, PossiblyCurrentContext>,
}

// SAFETY: EGL's handles may be used on any thread, and EGL itself refuses a context that is current elsewhere.
unsafe impl Send for Contexts {}

impl Contexts {
    /// Opens the first device on which `probe` succeeds with a context current. NVIDIA's come first.
    pub fn open<T>(mut probe: impl FnMut(&Self) -> Result<T>) -> Result<(Self, T)> {
        let devices = Device::query_devices().map_err(|error| anyhow!("cannot use libEGL.so.1: {error}"))?;
        let mut devices: Vec<_> = devices.collect();
        devices.sort_by_key(|device| !device.extensions().contains("EGL_NV_device_cuda"));
        let mut first_error = None;
        for device in &devices {
            match Self::on_device(device, &mut probe) {
                Ok(opened) => return Ok(opened),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or_else(|| anyhow!("EGL has no device; Mesa's software renderer will do")))
    }

    fn on_device<T>(device: &Device, probe: impl FnOnce(&Self) -> Result<T>) -> Result<(Self, T)> {
        // SAFETY: no native display is involved.
        let display = unsafe { Display::with_device(device, None) }.context("cannot open EGL's device")?;
        let template =
            ConfigTemplateBuilder::new().with_surface_type(ConfigSurfaceTypes::PBUFFER).with_api(Api::OPENGL);
        // SAFETY: the template names no native window.
        let config = unsafe { display.find_configs(template.build()) }?.next();
        let config = config.context("EGL's device has no configuration for OpenGL")?;
        let contexts =
            Self { display, config, by_number: FxHashMap::default(), spares: FxHashMap::default() };
        let context =
            contexts.create(Flavour::Compatibility, None).context("cannot create an OpenGL context")?;
        context.make_current_surfaceless().context("cannot use an OpenGL context without a window")?;
        let found = probe(&contexts);
        context.make_not_current_in_place()?;
        Ok((contexts, found?))
    }

    pub fn address(&self, function: &CStr) -> usize {
        self.display.get_proc_address(function) as usize
    }

    /// The number of this thread's context.
    pub fn current() -> Option<u32> {
        CURRENT.get()
    }

    /// Makes a context current, or none, and says whether EGL agreed. `None` if the context cannot be created.
    pub fn switch(&mut self, request: Option<ContextRequest>) -> Option<bool> {
        let is_done = match request {
            Some(request) => self.ensure(request)?.make_current(),
            None => self.own().is_none_or(|context| context.egl.make_not_current_in_place().is_ok()),
        };
        if is_done {
            CURRENT.set(request.map(|request| request.number));
        }
        Some(is_done)
    }

    /// Runs `work` with the spare context of a share group current.
    pub fn in_spare<T>(&mut self, group: u32, work: impl FnOnce() -> Option<T>) -> Option<T> {
        let sibling = self.member_of(group)?;
        if !self.spares.contains_key(&group) {
            self.spares.insert(group, self.create(sibling.request.flavour, Some(sibling)).ok()?);
        }
        let spare = &self.spares[&group];
        spare.make_current_surfaceless().ok()?;
        let outcome = work();
        if !self.own().is_some_and(Context::make_current) {
            CURRENT.set(None);
            spare.make_not_current_in_place().ok()?;
        }
        outcome
    }

    /// Destroys the contexts that the model no longer has. If there were any, gives the numbers of
    /// the contexts and share groups that are left.
    pub fn retain(&mut self, model: &Gl) -> Option<FxHashSet<u32>> {
        let numbers: FxHashSet<_> = model.contexts().map(|context| context.number).collect();
        if self.by_number.keys().all(|number| numbers.contains(number)) {
            return None;
        }
        let groups: FxHashSet<_> = model.contexts().map(|context| context.group).collect();
        let living = self.by_number.values().filter(|context| numbers.contains(&context.request.number));
        let mut held: FxHashSet<_> = living.map(|context| context.request.group).collect();
        // One stays to hold a group's objects for contexts that have yet to be made current.
        self.by_number.retain(|number, Context { request, .. }| {
            numbers.contains(number) || groups.contains(&request.group) && held.insert(request.group)
        });
        self.spares.retain(|group, _| groups.contains(group));
        Some(&numbers | &groups)
    }

    fn own(&self) -> Option<&Context> {
        self.by_number.get(&Self::current()?)
    }

    fn member_of(&self, group: u32) -> Option<&Context> {
        self.by_number.values().find(|context| context.request.group == group)
    }

    /// A context is created when it is first made current, since only then does the trace say what it is.
    fn ensure(&mut self, request: ContextRequest) -> Option<&Context> {
        if !self.by_number.contains_key(&request.number) {
            let egl = self.create(request.flavour, self.member_of(request.group)).ok()?;
            self.by_number.insert(request.number, Context { egl, surface: None, request });
        }
        let context = self.by_number.get_mut(&request.number)?;
        context.request.has_surface = request.has_surface;
        if request.has_surface && context.surface.is_none() {
            let attributes =
                SurfaceAttributesBuilder::<PbufferSurface>::new().build(SURFACE_SIDE, SURFACE_SIDE);
            // SAFETY: a pbuffer refers to no native window.
            context.surface = unsafe { self.display.create_pbuffer_surface(&self.config, &attributes) }.ok();
        }
        Some(context)
    }

    /// Drivers give their latest version that is compatible with the one asked for.
    fn create(&self, flavour: Flavour, share: Option<&Context>) -> Result<PossiblyCurrentContext> {
        let (api, profile) = match flavour {
            Flavour::Compatibility => (ContextApi::OpenGl(None), GlProfile::Compatibility),
            Flavour::Core => (ContextApi::OpenGl(None), GlProfile::Core),
            Flavour::Es(major) => (ContextApi::Gles(Some(Version::new(major, 0))), GlProfile::Core),
        };
        let mut attributes = ContextAttributesBuilder::new().with_context_api(api).with_profile(profile);
        if let Some(share) = share {
            attributes = attributes.with_sharing(&share.egl);
        }
        // SAFETY: the attributes name no native window, and the context to share with is alive.
        Ok(unsafe { self.display.create_context(&self.config, &attributes.build(None)) }?
            .treat_as_possibly_current())
    }
}

impl Context {
    fn make_current(&self) -> bool {
        match self.surface.as_ref().filter(|_| self.request.has_surface) {
            Some(surface) => self.egl.make_current(surface).is_ok(),
            None => self.egl.make_current_surfaceless().is_ok(),
        }
    }
}
