//! Runs a trace's GL calls on this machine's GL.
#![allow(unsafe_code)]

mod contents;
mod contexts;
mod names;
mod pixels;

use std::mem::transmute;

use anyhow::Result;
use cugltrace_format::names::gl;
use cugltrace_format::op::Property;
use cugltrace_format::pixels::PixelStore;
use cugltrace_format::{Call, Effect, Scalar, Type};
use cugltrace_model::gl::{Driver, GlContext};
use cugltrace_model::{Prediction, Scene};
use glow::HasContext;

use contexts::{Contexts, Wanted};
pub use names::Names;

use super::arguments::Arguments;
use super::dispatch::Entries;
use crate::handles::Handle;
use crate::machine::Flavour;

/// Stands for any vertex pointer that is not null. No draw is run, so none is followed.
const SOME_OFFSET: u64 = 16;

pub struct RealGl {
    pub names: Names,
    contexts: Contexts,
    entries: Entries,
    /// For replay's own calls. EGL's functions serve every context.
    own: glow::Context,
    /// The address of `glGetBufferPointerv`, which glow lacks.
    get_buffer_pointer: usize,
    vendor: String,
    renderer: String,
    /// A context of the trace was not known to be this vendor's.
    is_other_vendor: bool,
}

impl RealGl {
    /// Starts GL on the first device that passes `check`, which is given its UUID while a context is current.
    pub fn start(check: impl Fn(Option<[u8; 16]>) -> Result<()>) -> Result<Self> {
        let (contexts, (own, [vendor, renderer])) = Contexts::open(|contexts| {
            // SAFETY: a context is current, and the addresses are its display's.
            unsafe {
                let own = glow::Context::from_loader_function(|name| contexts.address(name) as *const _);
                let strings = [glow::VENDOR, glow::RENDERER].map(|name| own.get_parameter_string(name));
                check(device_uuid(&own, contexts))?;
                Ok((own, strings))
            }
        })?;
        let get_buffer_pointer = contexts.address("glGetBufferPointerv");
        let (names, entries) = Default::default();
        Ok(Self {
            names,
            contexts,
            entries,
            own,
            get_buffer_pointer,
            vendor,
            renderer,
            is_other_vendor: false,
        })
    }

    pub fn renderer(&self) -> &str {
        &self.renderer
    }

    /// Whether a call could end otherwise here than it did in the recording, through no fault of the trace.
    pub fn is_unlike_recording(&self, scene: &Scene) -> bool {
        use Effect::*;
        // Windows and `glReadBuffer` are not traced.
        let reads_framebuffer =
            matches!(scene.call.function.effect, ReadPixels | TextureImage | WriteTexture)
                && scene.call.arg("x").is_some();
        reads_framebuffer || self.is_other_vendor
    }

    /// Gives the GL error.
    pub fn run(&mut self, scene: &Scene, arguments: &mut Arguments, contents: Option<&[u8]>) -> Option<u32> {
        let call = scene.call;
        let context = scene.gl_context().filter(|context| Contexts::current() == Some(context.number))?;
        let entry =
            self.entries.get(call.function, |name| self.contexts.address(name)).filter(|_| is_run(call))?;
        arguments.fill(call, contents, |position, scalar, word| {
            match Handle::of(Some(context), call, position, scalar, word) {
                // A fence is a pointer, so it cannot have a stand-in.
                Some(name) if scalar == Scalar::Sync && word != 0 => self.names.known(name),
                Some(name) => Some(self.names.real(name)),
                None if scalar == Scalar::Pointer => Some(word.min(1) * SOME_OFFSET),
                None => (!matches!(scalar, Scalar::Opaque | Scalar::Labelled)).then_some(word),
            }
        })?;
        if let Some(Type::Pixels | Type::OutPixels) = call.function.parameters.last().map(|last| last.ty) {
            let pixels = pixels::address(&self.own, call, arguments, contents);
            self.take_error();
            *arguments.words.last_mut()? = pixels?;
        }
        // SAFETY: a context is current, and `arguments` has sized the memory behind every pointer.
        let returned = unsafe { entry.call(&arguments.words) };
        let error = self.take_error();
        if error == 0 {
            self.follow_names(context, call, arguments, returned);
        }
        Some(error)
    }

    /// Of EGL's and GLX's calls, only those that change a thread's context are run.
    pub fn run_window_call(&mut self, scene: &Scene) -> Option<u32> {
        let call = scene.call;
        // The program's surfaces and displays are not here to be refused again.
        if call.function.effect != Effect::MakeCurrent
            || scene.predict() == Prediction::Unknown && !call.succeeded()
        {
            return None;
        }
        let wanted = match call.number("context").unwrap_or(0) {
            0 => None,
            handle => Some(wanted(scene.gl.context(handle)?, call)),
        };
        self.contexts.switch(wanted).map(|is_done| (!is_done).into())
    }

    /// Catches up with the contexts that the model has after an EGL or GLX call.
    pub fn follow_contexts(&mut self, scene: &Scene) {
        let vendor = scene.gl_context().map(|context| context.driver.as_ref().map(|driver| &driver.vendor));
        self.is_other_vendor |= vendor.is_some_and(|vendor| vendor != Some(&self.vendor));
        if scene.gl_context().map(|context| context.number) != Contexts::current() {
            self.contexts.switch(scene.gl_context().map(|context| wanted(context, scene.call)));
        }
        if let Some(alive) = self.contexts.retain(scene.gl) {
            self.names.retain(|scope| alive.contains(&scope));
        }
    }

    fn follow_names(&mut self, context: &GlContext, call: &Call, arguments: &Arguments, returned: u64) {
        use Effect::*;
        if !matches!(call.function.effect, Generate | Create | Delete | GlOrdering | DeleteSync) {
            return;
        }
        if let (Some(Scalar::Sync), Some(fence)) = (call.function.returns, call.returned.number()) {
            self.names.learn(Handle { scope: context.group, scalar: Scalar::Sync, value: fence }, returned);
        }
        let deletes = call.function.effect.is(Property::EndsHandle);
        for (position, (parameter, value)) in call.parameters().enumerate() {
            let Some(scalar) = parameter.ty.scalar() else { continue };
            let names = value
                .numbers()
                .iter()
                .filter_map(|&word| Handle::of(Some(context), call, position, scalar, word));
            if parameter.ty.is_output() {
                names
                    .zip(arguments.outputs(position, scalar))
                    .for_each(|(name, real)| self.names.learn(name, real));
            } else if deletes {
                names.for_each(|name| self.names.forget(name));
            }
        }
    }

    fn take_error(&self) -> u32 {
        take_error(&self.own)
    }
}

/// A context must be current.
fn device_uuid(gl: &glow::Context, contexts: &Contexts) -> Option<[u8; 16]> {
    const DEVICE_UUID_EXT: u32 = 0x9597;
    gl.supported_extensions().get("GL_EXT_memory_object")?;
    let address = Some(contexts.address("glGetUnsignedBytei_vEXT")).filter(|&address| address != 0)?;
    let mut uuid = [0; 16];
    // SAFETY: that is its signature, and a UUID has 16 bytes.
    unsafe {
        transmute::<usize, unsafe extern "C" fn(u32, u32, *mut u8)>(address)(
            DEVICE_UUID_EXT,
            0,
            uuid.as_mut_ptr(),
        )
    };
    Some(uuid)
}

/// Gives the first of GL's errors, and clears the rest.
fn take_error(gl: &glow::Context) -> u32 {
    /// A lost context reports an error for ever.
    const MOST_FLAGS: usize = 8;
    // SAFETY: it takes no pointer.
    let errors = std::iter::repeat_with(|| unsafe { gl.get_error() });
    errors.take(MOST_FLAGS).take_while(|&error| error != 0).reduce(|first, _| first).unwrap_or(0)
}

fn wanted(context: &GlContext, call: &Call) -> Wanted {
    let described = Driver::described_by(&call.details().facts);
    Wanted {
        number: context.number,
        group: context.group,
        flavour: Flavour::of(described.as_ref().or(context.driver.as_ref())),
        has_surface: call.number("draw").is_some_and(|surface| surface != 0),
    }
}

/// Whether a call needs nothing that a trace lacks, such as shaders, queries or memory from outside GL.
fn is_run(call: &Call) -> bool {
    use Effect::*;
    match call.function.effect {
        Draw | Begin | End | Dispatch | DrawPixels | Blit | Clear | BeginFeedback | EndFeedback
        | BindFeedback => false,
        StoreQuery | ExternalImage | GlExternal | DebugCallback | Unknown(_) => false,
        BufferStorage | TextureStorage => call.arg("memory").is_none(),
        BindIndexedBuffers => call.arg("xfb").is_none(),
        // Any other setting could change how many bytes a transfer takes.
        PixelStore => call.number("pname").is_some_and(|name| is_plain_setting(name as u32)),
        _ => true,
    }
}

fn is_plain_setting(name: u32) -> bool {
    PixelStore::PACK.contains(&name)
        || PixelStore::UNPACK.contains(&name)
        || [gl::PACK_SWAP_BYTES, gl::UNPACK_SWAP_BYTES, gl::PACK_LSB_FIRST, gl::UNPACK_LSB_FIRST]
            .contains(&name)
}
