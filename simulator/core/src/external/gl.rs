//! What GL's and EGL's calls mean for memory that has no map or unmap, and those that are made in GL's place.
//!
//! No real driver can import what the simulator exports, or see its signals. Mesa's software renderer imports Vulkan's
//! memory, but puts each object at its start, and refuses a buffer that fills it. So GL is told of no import, and its
//! objects get storage of their own.

use std::ffi::CString;
use std::mem::transmute;

use cugltrace_capture::simulator::Verdict;
use cugltrace_format::geometry::ArrayShape;
use cugltrace_format::names::cuda::*;
use cugltrace_format::names::gl;
use cugltrace_format::op::{ControlOp, GlExternalOp, GlOp, ImageSource, Op, Ordering, Property, WindowOp};
use cugltrace_format::table::functions::{glCreateSemaphoresNV, glGenSemaphoresEXT};
use cugltrace_format::{Call, Effect, Function, Scalar};
use cugltrace_model::Scene;
use cugltrace_model::sharing::Shape;
use cugltrace_sys::drivers::any_get_proc_address;

use super::cuda::take;
use super::semaphores::Import;
use super::{External, Image, Part};
use crate::device::Device;

/// Whether [`External::before_gl`] may have something to do with a call.
pub fn is_watched(effect: Effect) -> bool {
    GlExternalOp::includes(effect)
        || matches!(effect, Effect::CreateEglImage | Effect::BufferStorage | Effect::TextureStorage)
}

impl External {
    /// # Safety
    /// The thread must be making the call, with these `words`.
    pub unsafe fn before_gl(&mut self, scene: &Scene, words: &[u64]) -> Verdict {
        use GlExternalOp::*;
        let (call, external) = (scene.call, &scene.sharing.external);
        let Some(context) = scene.gl_context() else { return Verdict::Proceed };
        if let Some(range) = external.imported_range(scene.gl, call) {
            for &object in &range.storage.objects {
                self.shadows.preserve(scene, object);
            }
            if !range.fits() {
                return Verdict::Refused(gl::INVALID_VALUE);
            }
            // SAFETY: the thread has a context.
            return unsafe { give_own_storage(call) }.map_or(Verdict::Proceed, |()| Verdict::Served(0));
        }
        let import = |name| Import::Gl { group: context.group, name };
        match GlExternalOp::of(call) {
            Some(ImportMemoryObject { descriptor, .. }) => {
                // SAFETY: an import takes its descriptor.
                if unsafe { take(descriptor) }.is_err() {
                    return Verdict::Refused(gl::OUT_OF_MEMORY);
                }
            }
            Some(ImportGlSemaphore { semaphore, descriptor, .. }) => {
                // SAFETY: as above.
                self.semaphores.import(import(semaphore), unsafe { take(descriptor) }.ok().flatten())
            }
            Some(SemaphoreParameter {
                semaphore,
                name: gl::TIMELINE_SEMAPHORE_VALUE_NV,
                value: Some(value),
            }) => self.semaphores.set_value(import(semaphore), value),
            Some(SemaphoreParameter { .. }) => {}
            // Mesa may have only the function that makes binary semaphores.
            Some(CreateExternalNames { .. }) if call.function.id == glCreateSemaphoresNV.id => {
                // SAFETY: the two have one signature.
                unsafe { call_gl(&glGenSemaphoresEXT, words) };
            }
            Some(SignalGlSemaphore { semaphore }) => {
                crate::gl::finish();
                self.semaphores.signal(import(semaphore), None)
            }
            Some(WaitGlSemaphore { semaphore }) => self.semaphores.wait(import(semaphore), None),
            Some(DeleteExternalNames { names }) if names.scalar == Scalar::GlSemaphore => {
                for &name in names.names {
                    self.semaphores.forget(import(name as u32));
                }
                return Verdict::Proceed;
            }
            _ => return Verdict::Proceed,
        }
        Verdict::Served(0)
    }
}

impl Device {
    /// Takes in a GL or EGL call that has succeeded. `scene` is the state after it.
    pub(crate) fn follow_gl(&mut self, scene: &Scene) {
        let (call, storages, external) = (scene.call, &scene.sharing.external.storages, &mut self.external);
        if storages.is_empty() {
            return;
        }
        match call.op() {
            Op::Window(WindowOp::CreateEglImage { image: Some(image), context, source, .. }) => {
                external.images.remove(&image);
                external
                    .images
                    .extend(source.and_then(|source| Some((image, image_of(scene, context, source)?))));
            }
            Op::Window(WindowOp::DestroyEglImage { image }) => _ = external.images.remove(&image),
            Op::Gl(GlOp::External(GlExternalOp::ImportMemoryObject { .. })) => _ = self.share_mappings(scene),
            _ if let Some(object) = call.imported_storage().and_then(|_| scene.gl_object()) => {
                external.shadows.give(scene, object)
            }
            _ => {}
        }
        if may_hand_over(call) {
            for &object in storages.held().flat_map(|storage| &storage.objects) {
                self.external.shadows.preserve(scene, object);
            }
        } else if call.function.effect.is(Property::EndsHandle) {
            self.external.shadows.prune(scene);
        }
    }
}

/// Whether another thread may go on from a call to read what GL has written.
fn may_hand_over(call: &Call) -> bool {
    use Effect::*;
    matches!(call.function.effect, SignalGlSemaphore | CreateEglSync | CreateEglImage)
        || matches!(call.op(), Op::Window(WindowOp::AwaitGl { sync: None, .. }))
        || matches!(
            call.op(),
            Op::Gl(GlOp::Control(ControlOp::GlOrdering { ordering: Ordering::Finish | Ordering::Fence }))
        )
}

fn image_of(scene: &Scene, context: u64, source: ImageSource) -> Option<Image> {
    let object = scene.gl.objects.named(scene.gl.context(context)?.group, source.kind, source.name)?;
    let (_, offset) = scene.sharing.external.storages.of_object(object)?;
    let texture = Shape::of(&scene.gl.objects[object]).image()?;
    let whole = texture.array(source.level, REGISTER_FLAGS_SURFACE_LDST | REGISTER_FLAGS_TEXTURE_GATHER);
    let shape = ArrayShape { extent: [whole.extent[0], whole.extent[1], 0], ..whole };
    let refusal = match texture.base.format {
        _ if texture.target == gl::TEXTURE_CUBE_MAP => Some(ERROR_UNKNOWN),
        gl::RG8 | gl::R16 => Some(ERROR_NOT_SUPPORTED),
        gl::RGB | gl::RGB8 | gl::SRGB8_ALPHA8 | gl::R16F => Some(ERROR_INVALID_VALUE),
        _ => (shape.texel_bytes() == 0).then_some(ERROR_INVALID_VALUE),
    };
    let start = u64::from(source.slice) * shape.bytes();
    Some(Image { shape, refusal, part: Part::Level { offset, level: source.level }, start })
}

/// Makes the plain twin of a call that takes its storage from a memory object. Any error is the program's.
///
/// # Safety
/// The thread must have a context.
unsafe fn give_own_storage(call: &Call) -> Option<()> {
    let plain = call.without_import()?;
    let words: Vec<_> = plain.args.iter().map(|value| value.number().unwrap_or(0)).collect();
    // SAFETY: the caller vouches for the context, and the only pointer is null.
    unsafe { call_gl(plain.function, &words) }
}

/// Calls one of those twins, or a function that makes names.
///
/// # Safety
/// The thread must have a context, and the words must be valid arguments.
unsafe fn call_gl(function: &Function, words: &[u64]) -> Option<()> {
    let name = CString::new(function.name).ok()?;
    // SAFETY: these are the signatures of all such functions.
    unsafe {
        let address = Some(any_get_proc_address()?(name.as_ptr())).filter(|&address| address != 0)?;
        macro_rules! call {
            ($($word:ident: $ty:ty),*) => {
                transmute::<usize, extern "system" fn($($ty),*)>(address)($($word as $ty),*)
            };
        }
        match (function.effect, words) {
            (Effect::CreateExternalNames, &[a, b]) => call!(a: u32, b: usize),
            (Effect::BufferStorage, &[a, b, c, d]) => call!(a: u32, b: isize, c: usize, d: u32),
            (_, &[a, b, c, d]) => call!(a: u32, b: u32, c: u32, d: u32),
            (_, &[a, b, c, d, e]) => call!(a: u32, b: u32, c: u32, d: u32, e: u32),
            (_, &[a, b, c, d, e, f]) => call!(a: u32, b: u32, c: u32, d: u32, e: u32, f: u32),
            (_, &[a, b, c, d, e, f, g]) => call!(a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, g: u32),
            _ => return None,
        }
    }
    Some(())
}
