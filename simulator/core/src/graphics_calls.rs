//! The program's GL and Vulkan calls, which the recorder reports. [`Table`](cugltrace_capture::simulator::Table) describes them.

use std::slice;

use cugltrace_capture::simulator::Verdict;
use cugltrace_capture::{Arguments, Memory};
use cugltrace_format::names::gl;
use cugltrace_format::op::{ObjectKind, ObjectOp, WindowOp};
use cugltrace_format::{Effect, Function, Value, facts};
use cugltrace_model::gl::ObjectId;
use cugltrace_model::{Prediction, Reason, Scene};

use crate::device::Device;
use crate::external;
use crate::gl::unhidden;
use crate::simulator::Simulator;

/// # Safety
/// `words` must be the arguments of a call of the function `id` that is in progress.
unsafe fn arguments(id: u16, words: &*const u64) -> Option<Arguments<'_>> {
    let function = Function::by_id(id)?;
    // SAFETY: the caller vouches for one word a parameter, and for what they point to.
    let (words, memory) =
        unsafe { (slice::from_raw_parts(*words, function.parameters.len()), Memory::trusted(words)) };
    Some(Arguments { function, words, memory })
}

/// Says what becomes of a GL or EGL call.
///
/// # Safety
/// `words` must be the arguments with which this thread is calling the function `id`.
pub unsafe extern "C-unwind" fn before_gl(id: u16, words: *const u64) -> Verdict {
    use Effect::*;
    // SAFETY: the caller vouches for them.
    let Some(arguments) = (unsafe { arguments(id, &words) }) else { return Verdict::Proceed };
    let effect = arguments.function.effect;
    let outcome = Simulator::with(|simulator| {
        let is_watched = external::is_watched(effect)
            || matches!(
                effect,
                DeleteObjects | MapBuffer | TextureImage | TextureStorage | RenderbufferStorage
            );
        let has_pending =
            simulator.device.shared.has_pending() || simulator.device.external.shadows.has_pending();
        if !is_watched && !has_pending {
            return None;
        }
        let mut call = simulator.next_call(arguments.function, arguments.inputs().collect());
        arguments.memory.describe_and_identify(&mut call, false);
        if !call.details().facts.is_empty() {
            simulator.gl_facts.insert(call.thread, call.details().facts.clone());
        }
        let (scene, Device { shared, external, .. }) = (simulator.model.scene(&call), &mut simulator.device);
        shared.flush(&scene);
        external.shadows.flush(&scene);
        for object in becoming_unreadable(&scene) {
            shared.preserve(&scene, object);
            external.shadows.preserve(&scene, object);
        }
        Some(match scene.predict() {
            Prediction::Fails(error, reason) if reason.is_due_to_cuda() => Err((error, reason)),
            // SAFETY: the caller vouches for the call.
            _ => Ok(unsafe { external.before_gl(&scene, arguments.words) }),
        })
    });
    let (error, reason) = match outcome.flatten() {
        None => return Verdict::Proceed,
        Some(Ok(verdict)) => return verdict,
        Some(Err(refusal)) => refusal,
    };
    let why = match reason {
        Reason::MappedByCuda(_) => "simulated CUDA: the buffer cannot be mapped while CUDA has it mapped",
        _ => "simulated CUDA: a texture cannot get new storage while CUDA has it registered",
    };
    // SAFETY: the call names a shared object, so the thread has a context.
    if let Some(context) = unsafe { unhidden() } {
        context.report_error(error, why);
    }
    Verdict::Refused(error)
}

/// Follows a GL, EGL or GLX call that has returned `returned`, with this result.
///
/// # Safety
/// As for [`before_gl`].
pub unsafe extern "C" fn after_gl(id: u16, words: *const u64, returned: u64, result: u32) {
    // SAFETY: the caller vouches for them.
    let Some(arguments) = (unsafe { arguments(id, &words) }) else { return };
    Simulator::with(|simulator| {
        let mut call = simulator.next_call(arguments.function, arguments.inputs().collect());
        if let Some(facts) = simulator.gl_facts.remove(&call.thread) {
            call.details_mut().facts = facts;
        }
        if result == 0 {
            for (position, value) in arguments.outputs() {
                call.args[usize::from(position)] = value;
            }
            call.returned = Value::Number(returned);
            if let Some(WindowOp::MakeCurrent { context: 1.., .. }) = WindowOp::of(&call) {
                // SAFETY: the call has just made a context current.
                let context = unsafe { unhidden() };
                for (key, name) in [(facts::GL_VENDOR, gl::VENDOR), (facts::GL_VERSION, gl::VERSION)] {
                    let text = context.and_then(|context| context.string(name));
                    call.details_mut().facts.set(key, text.unwrap_or_default());
                }
            }
        }
        simulator.model.apply(&call, result);
        let scene = simulator.model.scene(&call);
        if call.function.effect == Effect::EndList {
            simulator.device.shared.flush(&scene);
            simulator.device.external.shadows.flush(&scene);
        }
        if result == 0 {
            simulator.device.follow_gl(&scene);
        }
    });
}

/// See [`Table::before_vulkan`](cugltrace_capture::simulator::Table::before_vulkan).
///
/// # Safety
/// `words` must be the arguments with which this thread is calling the function `id`, which is at `real`.
pub unsafe extern "C" fn before_vulkan(id: u16, words: *const u64, real: usize) -> Verdict {
    // SAFETY: the caller vouches for them.
    let Some(arguments) = (unsafe { arguments(id, &words) }) else { return Verdict::Proceed };
    let served = Simulator::with(|simulator| {
        // SAFETY: as above.
        unsafe { simulator.device.external.semaphores.vulkan.before(&arguments, real) }
    });
    served.flatten().map_or(Verdict::Proceed, |result| Verdict::Served(result.into()))
}

/// The objects whose present bytes CUDA goes on seeing after this call, although GL can no longer read them.
fn becoming_unreadable(scene: &Scene) -> Vec<ObjectId> {
    if let Some(ObjectOp::DeleteObjects { names }) = ObjectOp::of(scene.call) {
        let named = |&name| {
            scene.gl.objects.named(
                scene.gl_context()?.group,
                ObjectKind::named_by(names.scalar)?,
                name as u32,
            )
        };
        names.names.iter().filter_map(named).collect()
    } else if matches!(scene.call.function.effect, Effect::MapBuffer | Effect::RenderbufferStorage) {
        scene.gl_object().into_iter().collect()
    } else if matches!(scene.call.function.effect, Effect::TextureImage | Effect::TextureStorage) {
        // New storage takes a texture out of its EGL image.
        scene
            .gl_object()
            .filter(|&id| scene.sharing.external.storages.of_object(id).is_some())
            .into_iter()
            .collect()
    } else {
        Vec::new()
    }
}
