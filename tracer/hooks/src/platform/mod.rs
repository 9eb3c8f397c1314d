//! Everything that is specific to Linux with glibc, and in [`x86_64`], to the processor.

mod address_space;
pub mod faults;
mod loader;
mod module;
mod x86_64;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::{mem, ptr};

use cugltrace_capture::Memory;

pub use self::address_space::{address_space_gap, address_space_limit, address_space_used};
pub use self::loader::{Library, clear_dlerror, real_dlsym};
pub use self::module::{Module, is_ours};
pub use self::x86_64::{Frame, ticks};

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
compile_error!("programs can be captured only on x86-64 Linux with glibc");

const PAGE: usize = 4096;

/// The program's memory. A bad pointer in it reads as nothing.
// SAFETY: `is_readable` tries every page.
pub const MEMORY: Memory = unsafe { Memory::checked(&(), is_readable) };

fn is_readable(address: usize, length: usize) -> bool {
    let later_pages = ((address + 1).next_multiple_of(PAGE)..address + length).step_by(PAGE);
    x86_64::probe(address) && later_pages.into_iter().all(|page| x86_64::probe(page))
}

/// ThreadSanitizer sees this library's copies but not its locks, and would report races in it.
#[unsafe(no_mangle)]
extern "C" fn __tsan_default_suppressions() -> *const c_char {
    c"called_from_lib:libcugltrace_hooks.so".as_ptr()
}

/// One thread's `errno`.
#[derive(Clone, Copy)]
pub struct Errno(*mut c_int);

/// Puts `errno` back when dropped.
pub struct KeptErrno(Errno, c_int);

impl Errno {
    pub fn of_this_thread() -> Self {
        // SAFETY: it takes nothing and cannot fail.
        Self(unsafe { libc::__errno_location() })
    }

    pub fn keep() -> KeptErrno {
        let errno = Self::of_this_thread();
        KeptErrno(errno, errno.get())
    }

    #[inline]
    pub fn get(self) -> c_int {
        // SAFETY: the pointer cannot leave its thread, and lasts as long.
        unsafe { *self.0 }
    }

    #[inline]
    pub fn set(self, value: c_int) {
        // SAFETY: as in `get`.
        unsafe { *self.0 = value }
    }
}

impl Drop for KeptErrno {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

/// Runs a function when a thread that has armed it ends.
pub struct ExitHook(libc::pthread_key_t);

impl ExitHook {
    /// How often the system runs a hook that arms itself again.
    pub const ROUNDS: u32 = 4;

    pub fn new(on_exit: unsafe extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: the pointer is to a key.
        (unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0).then_some(Self(key))
    }

    pub fn arm(&self, value: *const c_void) {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_setspecific(self.0, value) };
    }
}

/// Runs `in_child` in the child of every `fork`.
pub fn after_fork(in_child: unsafe extern "C" fn()) {
    // SAFETY: a preloaded library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

pub fn executable() -> String {
    std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn thread_id() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

pub fn thread_name() -> String {
    let mut name = [0u8; 17];
    // SAFETY: a name takes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// The addresses of the calling thread's stack, or none if they are not known.
pub fn thread_stack() -> Range<usize> {
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read only once they have been filled in.
    unsafe {
        let mut attributes = mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    start as usize..start as usize + size
}

/// From `frame` outwards: where each return address lies on the stack, and that address.
pub fn unwind(frame: Frame, most: usize) -> Vec<(usize, usize)> {
    struct Walk {
        first_slot: usize,
        most: usize,
        found: Vec<(usize, usize)>,
    }
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
            walk: *mut c_void,
        ) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    }
    extern "C" fn visit(context: *mut c_void, walk: *mut c_void) -> c_int {
        // SAFETY: the unwinder gives its own context, and the `Walk` that it was given.
        let (walk, address, stack_pointer) =
            unsafe { (&mut *walk.cast::<Walk>(), _Unwind_GetIP(context), _Unwind_GetCFA(context)) };
        let slot = stack_pointer.wrapping_sub(size_of::<usize>());
        if slot >= walk.first_slot && address != 0 {
            walk.found.push((slot, address));
        }
        (walk.found.len() >= walk.most).into()
    }
    let mut walk = Walk { first_slot: frame.return_slot(), most, found: Vec::with_capacity(most) };
    // SAFETY: `visit` takes the pointer as a `Walk`.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk.found
}
