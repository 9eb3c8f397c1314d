//! Calls that are followed or corrected, for a [`Role::Watched`](crate::hook::Role::Watched), and the debug callback.

use std::ffi::{c_char, c_void};

use cugltrace_capture::Memory;
use cugltrace_driver::gl::answer;
use cugltrace_format::Scalar;
use cugltrace_format::names::gl::{DEBUG_CALLBACK_FUNCTION, DEBUG_CALLBACK_USER_PARAM};
use cugltrace_format::record::DebugMessage;
use cugltrace_sys::readable;

use crate::call::Pending;
use crate::gl::{DRAW_CAPABILITIES, DebugCallback};
use crate::thread::Thread;

/// `glGetError`
pub fn get_error(call: &Pending) -> u64 {
    let latest = call.proceed() as u32;
    Thread::known().map_or(latest, |thread| thread.gl.error_for_program(latest)).into()
}

/// A call that changes what draws touch. Outside a display list that can be asked later; inside, it cannot.
pub fn set_draw_state(call: &Pending) -> u64 {
    if let Some(thread) = Thread::known() {
        thread.gl.note_draw_state();
    }
    call.proceed()
}

/// `glEnable`, `glDisable` and their kin.
pub fn set_capability(call: &Pending) -> u64 {
    if DRAW_CAPABILITIES.contains(&(call.words()[0] as u32)) { set_draw_state(call) } else { call.proceed() }
}

/// `cuKernelGetFunction`
pub fn get_function(call: &Pending) -> u64 {
    let result = call.proceed();
    if let Some(thread) = Thread::current()
        && result == 0
    {
        thread.guard(|| {
            if let Some(function) = call.memory().number(call.words()[0], Scalar::Kernel) {
                thread.process.cuda.kernels.add_function(function, None);
            }
        });
    }
    result
}

/// `cuLibraryUnload`
pub fn unload_library(call: &Pending) -> u64 {
    if let Some(thread) = Thread::current() {
        thread.process.cuda.kernels.forget_handles();
    }
    call.proceed()
}

/// `glGetPointerv`, which must give the program its own debug callback.
///
/// # Safety
/// The call must be to that function.
pub unsafe fn get_pointer(call: &Pending) -> u64 {
    call.proceed();
    let (name, found) = (call.words()[0] as u32, call.words()[1] as *mut usize);
    if matches!(name, DEBUG_CALLBACK_FUNCTION | DEBUG_CALLBACK_USER_PARAM) && !found.is_null() {
        // SAFETY: each query writes one pointer, and the parameter of `on_message` is a `DebugCallback`.
        unsafe {
            let installed =
                |name: u32| answer(|to: *mut usize| _ = call.proceed_with(&[name.into(), to as u64]));
            if *found != 0 && installed(DEBUG_CALLBACK_FUNCTION) == on_message as *const () as usize {
                let callback = &*(installed(DEBUG_CALLBACK_USER_PARAM) as *const DebugCallback);
                *found = if name == DEBUG_CALLBACK_FUNCTION { callback.function } else { callback.parameter };
            }
        }
    }
    0
}

/// Makes a `glDebugMessageCallback`, with the recorder's callback in front of the program's. If the
/// program has none, messages must go on to GL's own log.
///
/// # Safety
/// The call must be to that function.
pub(crate) unsafe fn set_debug_callback(thread: &Thread, call: &Pending) -> u64 {
    let callback = DebugCallback { function: call.words()[0] as usize, parameter: call.words()[1] as usize };
    if callback.function != 0
        && let Some(kept) = thread.guard(|| thread.process.gl.keep_callback(callback))
    {
        // SAFETY: `on_message` is a debug callback that takes this as its parameter.
        return unsafe { call.proceed_with(&[on_message as *const () as u64, &raw const *kept as u64]) };
    }
    call.proceed()
}

unsafe extern "system-unwind" fn on_message(
    source: u32,
    kind: u32,
    id: u32,
    severity: u32,
    length: i32,
    text: *const c_char,
    callback: &DebugCallback,
) {
    type Function = extern "system-unwind" fn(u32, u32, u32, u32, i32, *const c_char, *const c_void);
    if let Some(thread) = Thread::current() {
        if thread.gl.is_querying() {
            return;
        }
        // SAFETY: every page is tried, and the driver leaves the text alone until this returns.
        let memory = unsafe { Memory::checked(&text, readable::is_readable) };
        // First, since the callback may well abort.
        thread.guard(|| {
            let text = memory.text(text as u64).unwrap_or_default();
            thread
                .writer()
                .message(DebugMessage { source, kind, id, severity, text }, thread.is_in_any_call());
        });
    }
    // SAFETY: the program gave this address as its debug callback.
    let function = unsafe { std::mem::transmute::<usize, Function>(callback.function) };
    function(source, kind, id, severity, length, text, callback.parameter as *const c_void);
}
