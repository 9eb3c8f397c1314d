//! Calling C: tables of functions, and the text that they give.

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
pub(crate) use functions;

/// # Safety
/// `text` must be null or a C string.
pub unsafe fn owned_text(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}
