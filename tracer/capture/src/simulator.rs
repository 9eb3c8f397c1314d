//! How the recorder and the simulated driver, which are separate libraries in one process, call each other.

use std::ffi::{CStr, c_void};

/// The name under which the simulated driver exports its [`Table`], as a static.
pub const SYMBOL: &CStr = c"cugltrace_simulator";

/// The name of the recorder's function, with no arguments or result, that the simulated driver calls when NVIDIA's
/// own runtime code reaches it. That may be before any traced call.
pub const RUNTIME_BYPASSED: &CStr = c"cugltrace_runtime_bypassed";

/// Runs `work(data)`, and hides from the program any GL error or debug message that it causes. It runs
/// nothing on a thread that has made no traced call.
pub type HideGl = unsafe extern "C" fn(work: unsafe extern "C" fn(*mut c_void), data: *mut c_void);

/// The simulated driver's entry points. `words` holds one word for each parameter of the function `id`.
#[repr(C)]
pub struct Table {
    /// Gives the simulator the recorder's side. Each process calls it before its first traced call.
    pub connect: extern "C" fn(hide_gl: HideGl),
    /// The program is about to make a GL call. Gives 0, or the error with which NVIDIA's driver refuses it
    /// on CUDA's account. It then tells the program's debug callback why, and that may throw.
    pub before_gl: unsafe extern "C-unwind" fn(id: u16, words: *const u64) -> u32,
    /// A GL, EGL or GLX call has returned `returned`, with this result.
    pub after_gl: unsafe extern "C" fn(id: u16, words: *const u64, returned: u64, result: u32),
}
