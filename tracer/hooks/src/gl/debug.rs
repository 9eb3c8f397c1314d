//! Records the messages that GL gives to the program's debug callback.

use std::ffi::c_char;

use cugltrace_format::Record;
use cugltrace_format::record::DebugMessage;
use rustc_hash::FxHashMap;

use crate::hook::Pending;
use crate::platform::MEMORY;
use crate::process::lock;
use crate::thread::Thread;

const DEBUG_CALLBACK_FUNCTION: u64 = 0x8244;
const DEBUG_CALLBACK_USER_PARAM: u64 = 0x8245;

type Function = extern "C-unwind" fn(u32, u32, u32, u32, i32, *const c_char, u64);

/// The program's callback and its parameter.
type Callback = [u64; 2];

/// A driver may call back from a thread of its own at any time, so these are never freed.
pub type Callbacks = FxHashMap<Callback, &'static Callback>;

/// `glDebugMessageCallback`. Without a callback of the program's, messages must go on to GL's own log.
pub fn set_callback(thread: &Thread, call: &Pending) -> u64 {
    let callback = [call.words[0], call.words[1]];
    let keep = || {
        *lock(&thread.process.debug_callbacks)
            .entry(callback)
            .or_insert_with(|| Box::leak(Box::new(callback)))
    };
    match thread.guard(|| (callback[0] != 0).then(keep)).flatten() {
        // SAFETY: `on_message` is a debug callback that takes this as its parameter.
        Some(kept) => unsafe { call.proceed_with(&[on_message as *const () as u64, kept.as_ptr() as u64]) },
        None => call.proceed(),
    }
}

/// `glGetPointerv`, which must give the program its own callback.
pub fn get_pointer(call: &Pending) -> u64 {
    call.proceed();
    let (name, found) = (call.words[0], call.words[1] as *mut u64);
    if matches!(name, DEBUG_CALLBACK_FUNCTION | DEBUG_CALLBACK_USER_PARAM) && !found.is_null() {
        // SAFETY: each query writes one pointer, and the parameter of `on_message` is a `Callback`.
        unsafe {
            let installed =
                |name| super::context::answer(|it: *mut u64| _ = call.proceed_with(&[name, it as u64]));
            if *found != 0 && installed(DEBUG_CALLBACK_FUNCTION) == on_message as *const () as u64 {
                let callback = &*(installed(DEBUG_CALLBACK_USER_PARAM) as *const Callback);
                *found = callback[(name - DEBUG_CALLBACK_FUNCTION) as usize];
            }
        }
    }
    0
}

extern "C-unwind" fn on_message(
    source: u32,
    kind: u32,
    id: u32,
    severity: u32,
    length: i32,
    text: *const c_char,
    &[function, parameter]: &Callback,
) {
    if let Some(thread) = Thread::current() {
        if thread.is_querying.get() {
            return;
        }
        // First, since the callback may well abort.
        thread.guard(|| {
            let text = MEMORY.text(text as u64).unwrap_or_default();
            thread.link().attach(Record::Message, DebugMessage { source, kind, id, severity, text });
        });
    }
    // SAFETY: the program gave this address as its debug callback.
    let function = unsafe { std::mem::transmute::<usize, Function>(function as usize) };
    function(source, kind, id, severity, length, text, parameter);
}
