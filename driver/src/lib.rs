//! The calls that cugltrace itself makes into GL and CUDA, for the recorder, the simulator and the replayer.
//!
//! - [`gl::Functions`] and [`cuda::Functions`] hold the functions that a closure has looked up.
//! - [`gl::Current`] asks a context about its state, and reads and writes its buffers and images.
//! - [`cuda::Functions`] also describes devices, arrays and kernels, and reads device memory.
//! - [`cuda::variants`] says which variant of a function `cuGetProcAddress` means.
//!
//! It runs inside traced programs, so it opens no library and keeps no state. That also rules out
//! glow and cudarc, which panic on a function that the driver lacks.

#![allow(unsafe_code, reason = "this crate is the boundary with the drivers")]

use std::ffi::{CStr, c_char};

/// Declares `Functions`, a table of a driver's functions, with a method that calls each. A method gives
/// `$absent` if the driver lacks the function, and otherwise what `$convert` makes of its result.
macro_rules! functions {
    (absent: $absent:expr, convert: $convert:path;
        $($name:ident($($parameter:ident: $ty:ty),*) $(-> $returns:ty)? $(as $converted:ty)?;)*) => {
        /// The driver's functions that cugltrace calls.
        pub struct Functions {
            // One that raises a GL error runs the program's debug callback, which may throw.
            $(pub(super) $name: Option<unsafe extern "system-unwind" fn($($ty),*) $(-> $returns)?>,)*
        }

        #[allow(clippy::too_many_arguments, reason = "the signatures are the driver's")]
        impl Functions {
            /// Looks each function up with `find`.
            ///
            /// # Safety
            /// `find` must give 0 or the address of the function of that name, which must stay loaded.
            pub unsafe fn load(mut find: impl FnMut(&std::ffi::CStr) -> usize) -> Self {
                Self {$($name: {
                    let name = concat!(stringify!($name), "\0").as_bytes();
                    let address = std::ffi::CStr::from_bytes_with_nul(name).map_or(0, &mut find);
                    // SAFETY: the field has the type of the function of that name, and 0 is `None`.
                    unsafe { std::mem::transmute_copy(&address) }
                },)*}
            }

            $(
                #[doc = concat!("Calls `", stringify!($name), "`.")]
                ///
                /// # Safety
                /// The arguments must be as the driver's documents ask.
                #[inline]
                pub unsafe fn $name(&self, $($parameter: $ty),*) -> functions!(@first $($converted,)? $($returns,)? (),) {
                    // SAFETY: the caller vouches for the arguments.
                    self.$name.map_or($absent, |function| $convert(unsafe { function($($parameter),*) }))
                }
            )*
        }
    };
    (@first $first:ty, $($rest:ty,)*) => { $first };
}

pub mod cuda;
pub mod gl;

/// # Safety
/// `text` must be null or a C string.
unsafe fn owned_text(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}
