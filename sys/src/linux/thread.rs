//! The calling thread.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

/// The system's id for it.
pub fn id() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// The name that debuggers show for it.
pub fn name() -> String {
    let mut name = [0u8; 17];
    // SAFETY: a name takes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// Runs a function when a thread that has armed it ends.
pub struct ExitHook(libc::pthread_key_t);

impl ExitHook {
    /// How often the system runs a hook that arms itself again.
    pub const ROUNDS: u32 = 4;

    /// `on_exit` must ignore its argument.
    pub fn new(on_exit: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: the pointer is to a key.
        (unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0).then_some(Self(key))
    }

    /// Has it run once for the calling thread.
    pub fn arm(&self) {
        // SAFETY: the key is never deleted, and the value is never read.
        unsafe { libc::pthread_setspecific(self.0, NonNull::dangling().as_ptr()) };
    }
}
