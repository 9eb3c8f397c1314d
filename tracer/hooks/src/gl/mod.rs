//! What is recorded about GL calls besides their arguments: errors, contexts, bindings and contents.

mod bindings;
pub mod contents;
mod context;
pub mod debug;
mod functions;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_format::names::gl;
use cugltrace_format::{Effect, Facts, Scalar, facts};

pub use self::context::{Context, ask};
use crate::call::{Call, Traced};
use crate::cuda;
use crate::hook::Pending;
use crate::process::lock;
use crate::thread::Thread;

/// Reads the context's error. That clears it, so it is kept for the program.
#[inline]
pub fn take_error(thread: &Thread) -> u32 {
    thread.error_taken.set(0);
    thread.context.try_borrow().map_or(0, |context| context.as_ref().map_or(0, |it| it.take_error()))
}

/// The error that the call just made has raised.
#[inline]
pub fn error_of_call(thread: &Thread) -> u32 {
    match (thread.error_taken.get(), take_error(thread)) {
        (0, error) | (error, _) => error,
    }
}

/// Makes the current call fail with `error`, as if the driver had refused it.
pub fn raise(thread: &Thread, error: u32) {
    thread.error_taken.set(error);
    thread.context.borrow().iter().for_each(|context| context.keep_error(error));
}

#[cold]
pub fn report_earlier_error(thread: &Thread, error: u32) {
    let mut facts = Facts::default();
    facts.set(facts::GL_EARLIER_ERRORS, vec![error.into()]);
    thread.link().facts(facts);
}

/// The program's `glGetError`. Drivers keep the first error and drop the rest, and so does this.
pub fn get_error(call: &Pending) -> u64 {
    let latest = call.proceed() as u32;
    let Some(thread) = Thread::known() else { return latest.into() };
    if latest != 0 {
        thread.error_taken.set(latest);
    }
    let context = thread.context.try_borrow();
    let kept = context.ok().and_then(|context| context.as_ref()?.give_back_error());
    kept.unwrap_or(latest).into()
}

#[inline]
pub fn before(traced: &Traced, call: &Call) {
    let process = call.thread.process;
    if matches!(call.effect(), Effect::Draw | Effect::Begin | Effect::Dispatch) && process.cuda.has_mapping()
    {
        bindings::send(call);
    }
    if process.records_contents {
        contents::send_consumed_mapping(call);
        if traced.has_data {
            contents::send_uploads(call);
        }
    }
}

/// Gives the call's result.
#[inline]
pub fn after(traced: &Traced, call: &Call) -> u32 {
    let thread = call.thread;
    if let effect @ (Effect::Begin | Effect::End) = call.effect()
        && let Some(context) = &*thread.context.borrow()
    {
        context.is_within_begin.store(effect == Effect::Begin, Relaxed);
    }
    let error = error_of_call(thread);
    match error {
        0 if thread.process.records_contents && traced.has_data => contents::send_downloads(call),
        gl::OUT_OF_MEMORY => thread.link().facts(cuda::exhaustion_facts()),
        _ => {}
    }
    error
}

/// Follows which context is current, and gives the result of an EGL or GLX call that returned `word`.
pub fn after_window_call(call: &Call, real: usize, word: u64) -> u32 {
    let (thread, function) = (call.thread, call.arguments.function);
    if matches!(function.returns, Some(Scalar::Success | Scalar::GlContext)) && word == 0 {
        return 1;
    }
    let contexts = &thread.process.gl_contexts;
    let handle = call.word("context").unwrap_or(0);
    match function.effect {
        // The handle may be that of a context that was destroyed with its display.
        Effect::CreateGlContext => drop(lock(contexts).remove(&word)),
        Effect::DestroyGlContext => drop(lock(contexts).remove(&handle)),
        Effect::MakeCurrent if handle == 0 => drop(thread.context.take()),
        Effect::MakeCurrent => {
            let known = lock(contexts).get(&handle).cloned();
            thread.context.replace(known.or_else(|| {
                let (context, facts) = Context::of_current(thread, function.name.starts_with("egl"), real)?;
                thread.link().facts(facts);
                let context = Arc::new(context);
                lock(contexts).insert(handle, context.clone());
                Some(context)
            }));
        }
        _ => {}
    }
    0
}
