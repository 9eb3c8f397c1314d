//! How the exported functions are declared, and what they all do first and last.

use crate::context;
use crate::driver::Driver;
use crate::status::{ERROR_DEINITIALIZED, Status, require};

/// What must be there before a function's body runs.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    /// The driver has been initialized.
    Driver,
    /// The thread has a context too.
    Context,
}

/// Prepares a call of the function `name`.
pub fn begin(name: &str, needs: Needs) -> Status<Driver> {
    require(!context::is_exiting(), ERROR_DEINITIALIZED)?;
    let driver = Driver::for_call(name.ends_with("_ptsz") || name.ends_with("_ptds"));
    match needs {
        Needs::Nothing => {}
        Needs::Driver => context::initialize(driver)?,
        Needs::Context => context::bind(driver)?,
    }
    Ok(driver)
}

/// Exports functions that return a `cudaError_t`, each under all its names. A name with `@12` or `@13` means that
/// function in only that version of CUDA.
///
/// A body gets the driver. In its place, `=> NAME;` passes the arguments on to that function of the driver.
macro_rules! functions {
    ($needs:ident, $driver:ident;
        $($($name:ident $(@$version:tt)?)|+ ($($parameters:tt)*) $(=> $target:ident;)? $({$($body:tt)*})?)*
    ) => {
        $(functions!(@names $needs $driver [$($name [$($version)?])+] ($($parameters)*) [$($target)? $({$($body)*})?]);)*
    };
    (@names $needs:ident $driver:ident [$($name:ident $version:tt)+] $parameters:tt $body:tt) => {
        $(in_version!($version functions!(@one $needs $driver $name $parameters $body););)+
    };
    (@one $needs:ident $driver:ident $name:ident ($($parameter:ident: $ty:ty),*) [$target:ident]) => {
        functions!(@one $needs $driver $name ($($parameter: $ty),*) [{
            call_driver!($driver, $target($($parameter: $ty),*))
        }]);
    };
    (@one $needs:ident $driver:ident $name:ident ($($parameter:ident: $ty:ty),*) [$body:block]) => {
        // Calls get their runtime function's name from this frame, so nothing here may be a tail call.
        #[unsafe(no_mangle)]
        unsafe extern "system-unwind" fn $name($($parameter: $ty),*) -> u32 {
            signature!($name($($ty),*));

            #[allow(unused_variables)]
            #[inline(always)]
            fn body($driver: $crate::driver::Driver, $($parameter: $ty),*) -> $crate::status::Status $body

            let status = match $crate::entry::begin(stringify!($name), $crate::entry::Needs::$needs) {
                Ok(driver) => body(driver, $($parameter),*),
                Err(code) => Err(code),
            };
            std::hint::black_box($crate::status::conclude(status))
        }
    };
}

/// Calls the driver's function `$name`, which has parameters of these types.
macro_rules! call_driver {
    ($driver:expr, $name:ident($($argument:ident: $ty:ty),*)) => {{
        signature!($name($($ty),*));
        static SYMBOL: $crate::driver::Symbol = $crate::driver::Symbol::new(stringify!($name));
        // SAFETY: the tests check the types against `cuda.h`. Addresses are the program's, which answers for them.
        let result = unsafe {
            SYMBOL.get::<unsafe extern "system-unwind" fn($($ty),*) -> u32>($driver)?($($argument),*)
        };
        $crate::status::require(result == $crate::status::SUCCESS, result)
    }};
}

/// Keeps an item if the brackets are empty, or hold the version of CUDA that is being built.
macro_rules! in_version {
    ([] $item:item) => {
        $item
    };
    ([12] $item:item) => {
        #[cfg(cuda = "12")]
        $item
    };
    ([13] $item:item) => {
        #[cfg(cuda = "13")]
        $item
    };
}

/// Has the tests check a function's parameters against NVIDIA's headers.
macro_rules! signature {
    ($name:ident($($ty:ty),*)) => {
        #[cfg(test)]
        #[linkme::distributed_slice($crate::headers::SIGNATURES)]
        static SIGNATURE: $crate::headers::Signature = $crate::headers::Signature(
            stringify!($name),
            &[$((size_of::<$ty>(), <$ty as $crate::headers::Parameter>::TARGET)),*],
        );
    };
}
