//! Standing between a program and its drivers, as a preloaded library.
//!
//! The library exports the hooked functions, and its own `dlsym` for programs that look them up. It
//! leaves `dlopen` alone: a wrapper would change the caller's address, which decides `RUNPATH`.

use std::ffi::{CStr, c_char, c_void};

use crate::errno;
use crate::loader::{Library, clear_dlerror, real_dlsym};
use crate::module::{Module, is_ours};

/// How the file names of drivers start.
const DRIVERS: [&str; 8] = [
    "libcuda.so",
    "libnvidia-",
    "libnvcuvid",
    "libGLX_",
    "libEGL_",
    "libGLdispatch",
    "libGLX.so",
    "libgallium",
];
/// The libraries that export hooked functions.
const PROVIDERS: [&CStr; 7] = [
    c"libGL.so.1",
    c"libOpenGL.so.0",
    c"libGLESv2.so.2",
    c"libGLESv1_CM.so.1",
    c"libEGL.so.1",
    c"libGLX.so.0",
    c"libcuda.so.1",
];

/// The functions that the library hooks. Both methods run inside the program's `dlsym`.
pub trait Hooks {
    /// Whether there is a hook for `name`. It must take no lock and allocate nothing.
    fn has(name: &CStr) -> bool;

    /// What the code at `caller` gets in place of `real`.
    ///
    /// # Safety
    /// `real` must be the function called `name`.
    unsafe fn substitute(name: &CStr, real: usize, caller: usize) -> usize;
}

/// Exports the system's functions that the library replaces. It takes the library's [`Hooks`], and its file's name.
#[macro_export]
macro_rules! interpose {
    (hooks: $hooks:ty, file: $file_name:literal) => {
        const _: () = {
            use std::ffi::{c_char, c_int, c_void};

            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
                $crate::route_with_caller!($crate::interpose::route_dlsym::<$hooks>)
            }

            $crate::interpose!(@forward sigaction(new: *const c_void, old: *mut c_void) -> c_int, (new.cast(), old.cast()));
            $crate::interpose!(@forward signal(handler: usize) -> usize, (handler));
            $crate::interpose!(@forward __sysv_signal(handler: usize) -> usize, (handler));

            /// ThreadSanitizer sees the library's copies but not its locks, and would report races in it.
            #[unsafe(no_mangle)]
            extern "C" fn __tsan_default_suppressions() -> *const c_char {
                concat!("called_from_lib:", $file_name, "\0").as_ptr().cast()
            }
        };
    };
    (@forward $name:ident($($parameter:ident: $ty:ty),*) -> $returns:ty, ($($argument:expr),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(number: c_int, $($parameter: $ty),*) -> $returns {
            // SAFETY: the arguments are the program's, for the function of this name.
            unsafe { $crate::faults::$name(number, $($argument),*) }
        }
    };
}

/// Decides who answers a `dlsym`: the address of the real one, or of `answer_dlsym`.
///
/// The real one takes its scope from its return address, so it must be jumped to, not called.
///
/// # Safety
/// As for `dlsym`.
#[doc(hidden)]
pub unsafe extern "C" fn route_dlsym<H: Hooks>(
    handle: *mut c_void,
    name: *const c_char,
    caller: usize,
) -> usize {
    // SAFETY: `dlsym` takes a C string.
    let is_hooked = !name.is_null() && H::has(unsafe { CStr::from_ptr(name) });
    // Only from the executable does RTLD_NEXT reach this library. From others it starts behind it.
    let is_answered = is_hooked
        && (handle != libc::RTLD_NEXT
            || Module::containing(caller).is_some_and(|module| module.is_executable()));
    if is_answered { answer_dlsym::<H> as *const () as usize } else { real_dlsym() as usize }
}

unsafe extern "C" fn answer_dlsym<H: Hooks>(
    handle: *mut c_void,
    name: *const c_char,
    caller: usize,
) -> usize {
    // SAFETY: `route_dlsym` has read the name, and the handle is the program's.
    let (name, library) = unsafe { (CStr::from_ptr(name), Library::borrowed(handle)) };
    let library = if handle == libc::RTLD_NEXT { Library::NEXT } else { library };
    let is_global = handle == libc::RTLD_DEFAULT;
    match library.symbol(name) {
        // This library exports the name whether or not a driver does, and a probe must not notice.
        Some(found) if is_ours(found) => {
            let local = || Module::containing(caller)?.library()?.symbol(name).filter(|_| is_global);
            let real = Library::NEXT.symbol(name).or_else(local).filter(|&real| !is_ours(real));
            // The last lookup decides what `dlerror` says.
            let Some(real) = real else { return Library::NEXT.symbol(name).unwrap_or(0) };
            library.symbol(name);
            if is_driver(caller) { real } else { found }
        }
        Some(found) if is_global => found,
        // SAFETY: it was found under that name.
        Some(found) => unsafe { H::substitute(name, found, caller) },
        None => 0,
    }
}

/// The function that the program would have been linked to without this library.
pub fn behind_export(name: &CStr, caller: usize) -> Option<usize> {
    let _errno = errno::keep();
    // A library opened with RTLD_LOCAL binds to these exports, while its own GL is out of the global
    // scope. Whichever has the function is kept loaded, since its address is kept.
    let callers = std::iter::once_with(|| Module::containing(caller)?.library());
    let libraries = callers.chain(PROVIDERS.into_iter().map(Library::loaded)).flatten();
    let mut local = libraries.filter_map(|library| library.symbol(name)).filter(|&real| !is_ours(real));
    let real = Library::NEXT.symbol(name).or_else(|| local.next());
    std::mem::forget(real.and_then(Module::containing).and_then(|module| module.library()));
    clear_dlerror();
    real
}

/// Whether the code at `caller` belongs to a driver, whose lookups are for its own use.
pub fn is_driver(caller: usize) -> bool {
    let has_driver_name =
        |module: Module| DRIVERS.iter().any(|start| module.file_name().starts_with(start.as_bytes()));
    Module::containing(caller).is_some_and(has_driver_name)
}
