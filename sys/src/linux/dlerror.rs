//! The loader's last error, which a guest in another program must leave as it found it.
//!
//! Every call of the loader frees the last message, and no function can put one back. So the word in which
//! glibc keeps a thread's message is set aside. It has had that word since 2.34; with an older one, the
//! program finds no error.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

/// Forgets any error since it was made, and puts back the one before.
pub struct KeptError(Option<(*mut *mut c_void, *mut c_void)>);

/// Sets the calling thread's error aside.
pub fn keep() -> KeptError {
    // SAFETY: the word is this thread's, and null means that there is no error.
    KeptError(word().map(|word| (word, unsafe { word.replace(ptr::null_mut()) })))
}

impl Drop for KeptError {
    fn drop(&mut self) {
        // SAFETY: `dlerror` takes nothing, and the word is as in `keep`.
        unsafe {
            // The first call gives a message, and the second frees it.
            libc::dlerror();
            libc::dlerror();
            if let Some((word, error)) = self.0 {
                word.write(error);
            }
        }
    }
}

/// Finding it costs the program the error of the moment, so a library does that as it is loaded.
fn word() -> Option<*mut *mut c_void> {
    const NOT_SOUGHT: isize = 1;
    /// From `errno`, which is the same on every thread, or 0 if there is no such word.
    static DISTANCE: AtomicIsize = AtomicIsize::new(NOT_SOUGHT);
    // SAFETY: one takes nothing, and the other C strings.
    let (errno, find) = unsafe {
        let find =
            || libc::dlvsym(libc::RTLD_DEFAULT, c"__libc_dlerror_result".as_ptr(), c"GLIBC_PRIVATE".as_ptr());
        (libc::__errno_location() as isize, find)
    };
    if DISTANCE.load(Relaxed) == NOT_SOUGHT {
        let found = find();
        DISTANCE.store(if found.is_null() { 0 } else { found as isize - errno }, Relaxed);
    }
    let distance = DISTANCE.load(Relaxed);
    (distance != 0).then_some((errno + distance) as *mut _)
}

// SAFETY: the section holds functions for the loader to run, and this one uses nothing but libc.
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = find_word;

extern "C" fn find_word() {
    drop(keep());
}
