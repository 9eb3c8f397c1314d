//! The GL side: what the hooks report of the program's calls, and the simulator's own calls.
//!
//! The hooks hide from the program any GL error or debug message that the simulator's calls cause.

mod buffer;
mod functions;
mod image;

use std::ops::Range;
use std::slice;

use cugltrace_capture::Arguments;
use cugltrace_format::names::gl;
use cugltrace_format::{Effect, Function, Scalar, Value, facts};
use cugltrace_model::gl::{Kind, Object, ObjectId};
use cugltrace_model::sharing::Shape;
use cugltrace_model::{Prediction, Reason, Scene};

use self::functions::{Functions, hidden};
use crate::driver::{self, MEMORY};

/// # Safety
/// `words` must be the arguments of the function `id`, and last for `'a`.
unsafe fn arguments<'a>(id: u16, words: *const u64) -> Option<Arguments<'a>> {
    let function = Function::by_id(id)?;
    // SAFETY: the caller vouches for one word a parameter.
    let words = unsafe { slice::from_raw_parts(words, function.parameters.len()) };
    Some(Arguments { function, words, memory: MEMORY })
}

/// The program is about to make a GL call. Gives 0, or the error with which NVIDIA's driver refuses it
/// on CUDA's account. It then tells the program's debug callback why, and that may throw.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn cugltrace_before_gl(id: u16, words: *const u64) -> u32 {
    use Effect::*;
    // SAFETY: the hooks pass the call's own arguments.
    let Some(arguments) = (unsafe { arguments(id, words) }) else { return 0 };
    let effect = arguments.function.effect;
    let prediction = driver::with(|driver| {
        let is_watched =
            matches!(effect, Delete | MapBuffer | TextureImage | TextureStorage | RenderbufferStorage);
        if !is_watched && !driver.device.shared.is_anything_owed() {
            return Prediction::Unknown;
        }
        let call = driver.capture(&arguments);
        let (scene, shared) = (driver.model.scene(&call), &mut driver.device.shared);
        shared.catch_up(&scene);
        leaving_sight(&scene).into_iter().for_each(|object| shared.preserve(&scene, object));
        scene.predict()
    });
    let Some(Prediction::Fails(error, reason)) = prediction else { return 0 };
    if !reason.is_due_to_cuda() {
        return 0;
    }
    let why = match reason {
        Reason::MappedByCuda(_) => "simulated CUDA: the buffer cannot be mapped while CUDA has it mapped",
        _ => "simulated CUDA: a texture cannot get new storage while CUDA has it registered",
    };
    Functions::get().into_iter().for_each(|gl| gl.report_error(error, why));
    error
}

/// A GL, EGL or GLX call has returned `returned`, with this result.
#[unsafe(no_mangle)]
unsafe extern "C" fn cugltrace_after_gl(id: u16, words: *const u64, returned: u64, result: u32) {
    // SAFETY: the hooks pass the call's own arguments.
    let Some(arguments) = (unsafe { arguments(id, words) }) else { return };
    driver::with(|driver| {
        let mut call = driver.capture(&arguments);
        if result == 0 {
            arguments.outputs().for_each(|(position, value)| call.args[usize::from(position)] = value);
            call.returned = Value::Number(returned);
            if call.function.effect == Effect::MakeCurrent && call.number("context").is_some_and(|it| it != 0)
            {
                let facts = &mut call.details_mut().facts;
                for (key, name) in
                    [(facts::GL_VENDOR, functions::VENDOR), (facts::GL_VERSION, functions::VERSION)]
                {
                    facts.set(key, Functions::get().and_then(|gl| gl.string(name)).unwrap_or_default());
                }
            }
        }
        driver.model.apply(&call, result);
    });
}

/// The objects whose present bytes CUDA goes on seeing after this call, although GL will not.
fn leaving_sight(scene: &Scene) -> Vec<ObjectId> {
    let named = |(scalar, kind)| {
        let names = scene.call.of_type(scalar).unwrap_or_default().iter();
        names.filter_map(move |&name| scene.gl.objects.named(scene.gl_context()?.group, kind, name as u32))
    };
    match scene.call.function.effect {
        Effect::Delete => {
            let kinds = [Scalar::Buffer, Scalar::Texture, Scalar::Renderbuffer];
            kinds.into_iter().filter_map(|it| Some((it, Kind::named_by(it)?))).flat_map(named).collect()
        }
        Effect::MapBuffer | Effect::RenderbufferStorage => scene.gl_object().into_iter().collect(),
        _ => Vec::new(),
    }
}

/// An object that the calling thread's context has a name for.
pub struct Reached<'a> {
    gl: &'static Functions,
    object: &'a Object,
    is_es: bool,
}

impl<'a> Reached<'a> {
    pub fn new(scene: &Scene<'a>, id: Option<ObjectId>) -> Option<Self> {
        let context = scene.gl_context()?;
        let object =
            scene.gl.objects.get(id?).filter(|it| it.group == context.group && it.deleted.is_none())?;
        Some(Self {
            gl: Functions::get()?,
            object,
            is_es: context.driver.as_ref().is_some_and(|it| it.is_es()),
        })
    }

    /// Reads some bytes of a buffer, or some slices of a level, as far as GL still has them.
    pub fn read(&self, shape: &Shape, level: u32, units: Range<u64>, to: &mut [u8]) {
        hidden(|| match shape {
            Shape::Image(image) => _ = self.slices(image, level, units).map(|slices| slices.read(to)),
            _ => self.read_buffer(units.start, to),
        });
    }

    /// The opposite of [`Self::read`].
    pub fn write(&self, shape: &Shape, level: u32, units: Range<u64>, from: &[u8]) {
        hidden(|| {
            match shape {
                Shape::Image(image) => _ = self.slices(image, level, units).map(|slices| slices.write(from)),
                _ => self.write_buffer(units.start, from),
            }
            // SAFETY: it takes nothing. Other contexts of the group must see the bytes too.
            unsafe { (self.gl.glFinish)() };
        });
    }

    pub fn unmap(&self) {
        hidden(|| {
            let _bound = self.gl.bind_buffer(gl::COPY_WRITE_BUFFER, self.object.name);
            // SAFETY: it takes no pointer.
            unsafe { (self.gl.glUnmapBuffer)(gl::COPY_WRITE_BUFFER) };
        });
    }
}
