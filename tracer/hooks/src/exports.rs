//! The entry points, made from the call table.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "the signatures are the drivers'")]

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;

use cugltrace_format::table::{Word, abi, functions};

use crate::call::Traced;
use crate::hook::{EXPORTED, Hook, Role, SLOTS};
use crate::platform::Frame;

/// Makes the exported symbol `$name`, and a module of that name with its `HOOK`.
///
/// Entry points may unwind: a C++ program may throw from its debug callback, or cancel a thread.
macro_rules! hook {
    ($name:ident($($parameter:ident: $ty:ident),*) $(-> $returns:ident)? => $role:expr) => {
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $name($($parameter: abi::$ty),*) $(-> abi::$returns)? {
            Word::from_word($name::HOOK.intercept(EXPORTED, &[$($parameter.to_word()),*], Frame::current()))
        }

        mod $name {
            use super::*;

            type Signature = extern "C-unwind" fn($(abi::$ty),*) $(-> abi::$returns)?;

            extern "C-unwind" fn entry<const SLOT: usize>($($parameter: abi::$ty),*) $(-> abi::$returns)? {
                Word::from_word(HOOK.intercept(SLOT, &[$($parameter.to_word()),*], Frame::current()))
            }

            unsafe fn invoke(function: usize, words: &[u64]) -> u64 {
                let &[$($parameter),*] = words else { return 0 };
                // SAFETY: the caller gives a function of this signature.
                let function = unsafe { std::mem::transmute::<usize, Signature>(function) };
                function($(Word::from_word($parameter)),*).to_word()
            }

            static ENTRIES: [Signature; SLOTS - 1] = [entry::<1>, entry::<2>, entry::<3>, entry::<4>];

            pub static HOOK: Hook = Hook {
                name: c_name(concat!(stringify!($name), "\0")),
                role: $role,
                entry: |slot| ENTRIES[slot - 1] as usize,
                invoke,
                reals: [const { AtomicUsize::new(0) }; SLOTS],
                evictions: AtomicUsize::new(0),
            };
        }
    };
}

macro_rules! traced {
    ($($id:literal $name:ident $(@$since:literal)?
        ($($parameter:ident: $ty:ident $(($($detail:tt)*))?),*) $(-> $returns:ident)? => $effect:expr;)*) => {
        use super::*;

        pub static ALL: &[&Hook] = &[$(&$name::HOOK),*];
        $(hook!($name($($parameter: $ty),*) $(-> $returns)? => Role::Traced(Traced::new(&functions::$name)));)*
    };
}

macro_rules! watched {
    ($($name:ident $parameters:tt $(-> $returns:ident)? => $watch:path;)*) => {
        pub static ALL: &[&Hook] = &[$(&$name::HOOK),*];
        $(hook!($name $parameters $(-> $returns)? => Role::Watched($watch));)*
    };
}

mod egl {
    cugltrace_format::egl_functions!(traced);
}

mod glx {
    cugltrace_format::glx_functions!(traced);
}

mod gl {
    cugltrace_format::gl_functions!(traced);
}

mod cuda {
    cugltrace_format::cuda_functions!(traced);
}

mod unrecorded {
    use super::*;
    use crate::{cuda, gl, lookup};

    watched! {
        eglGetProcAddress(name: Text) -> Opaque => lookup::gl_address;
        glXGetProcAddress(name: Text) -> Opaque => lookup::gl_address;
        glXGetProcAddressARB(name: Text) -> Opaque => lookup::gl_address;
        cuGetProcAddress(name: Text, found: Out, version: Int, flags: Uint64) -> Status => lookup::cuda_address;
        cuGetProcAddress_v2(name: Text, found: Out, version: Int, flags: Uint64, status: Out) -> Status
            => lookup::cuda_address;
        glGetError() -> Enum => gl::get_error;
        glGetPointerv(name: Enum, found: Out) => gl::debug::get_pointer;
        glGetPointervKHR(name: Enum, found: Out) => gl::debug::get_pointer;
        cuKernelGetFunction(function: Out, kernel: Kernel) -> Status => cuda::kernels::get_function;
        cuLibraryUnload(library: Opaque) -> Status => cuda::kernels::unload_library;
    }
}

const fn c_name(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a function's name has no zero byte in it"),
    }
}

/// The hook for the symbol `name`. It takes no lock and allocates nothing, as `dlsym`'s callers need.
pub fn by_name(name: &CStr) -> Option<&'static Hook> {
    let traced = match name.to_bytes() {
        [b'e', b'g', b'l', ..] => egl::ALL,
        [b'g', b'l', b'X', ..] => glx::ALL,
        [b'g', b'l', ..] => gl::ALL,
        [b'c', b'u', ..] => cuda::ALL,
        _ => return None,
    };
    traced.iter().chain(unrecorded::ALL).copied().find(|hook| hook.name == name)
}

/// Every traced CUDA function.
pub fn cuda_hooks() -> &'static [&'static Hook] {
    cuda::ALL
}
