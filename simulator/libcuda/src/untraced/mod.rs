//! The functions that are not traced: queries, settings that change nothing here, and all the rest,
//! which are refused.

/// Exports each function under all its names. The types in brackets after a name are those of its last
/// parameters, which are ignored. Its body gets [`Argument`](crate::arguments::Argument) values, the
/// simulator and the program's memory.
macro_rules! untraced {
    ($simulator:ident, $memory:ident;
        $($($name:ident $(@$since:literal)? $([$($ignored:ty),*])?)|+ ($($parameters:tt)*) $body:block)*) => {
        pub const EXPORTS: &[$crate::export::Export] = &[$($($crate::export::export!($name $($since)?),)+)*];
        $(untraced!(@each $simulator $memory [$($name [$($($ignored),*)?])+] ($($parameters)*) $body);)*
    };
    (@each $simulator:ident $memory:ident [$($name:ident $ignored:tt)+] $parameters:tt $body:block) => {
        $(untraced!(@one $simulator $memory $name $ignored $parameters $body);)+
    };
    (@one $simulator:ident $memory:ident $name:ident [$($ignored:ty),*] ($($parameter:ident: $ty:ty),*) $body:block) => {
        #[unsafe(no_mangle)]
        #[allow(unused_variables)]
        unsafe extern "system" fn $name($($parameter: $ty,)* $(_: $ignored),*) -> u32 {
            let call = 0;
            // SAFETY: the program keeps the function's contract. Like a real driver, this one crashes if not.
            let $memory = unsafe { cugltrace_capture::Memory::trusted(&call) };
            $(
                // SAFETY: as above.
                let $parameter = unsafe { $crate::arguments::Argument::value($parameter, $memory) };
            )*
            $crate::export::answer(|$simulator| $body)
        }
    };
}

mod capture;
mod code;
mod context;
mod device;
mod graph;
mod memory;
mod missing;

use std::ffi::c_char;

use cugltrace_driver::cuda::variants::Request;
use cugltrace_format::names::cuda::*;
use cugltrace_simulator::{Status, limits, require};

use crate::export::{self, Export};
use crate::traced;

/// A function that is simulated comes after a variant of it that is not, and so wins.
const ALL: &[&[Export]] = &[
    missing::EXPORTS,
    capture::EXPORTS,
    code::EXPORTS,
    context::EXPORTS,
    device::EXPORTS,
    graph::EXPORTS,
    memory::EXPORTS,
    EXPORTS,
    traced::EXPORTS,
];

/// `CUdriverProcAddressQueryResult`
const FOUND: u32 = 0;
const NOT_FOUND: u32 = 1;
const VERSION_NOT_SUFFICIENT: u32 = 2;

/// A function's address, or 0, and how the search went.
fn address_of(name: Option<String>, version: i32, flags: u64) -> Status<(usize, u32)> {
    let name = name.filter(|_| version <= limits::VERSION).ok_or(ERROR_INVALID_VALUE)?;
    let choose = |version| export::choose(ALL, &name, Request { version: version as u32, flags });
    Ok(match choose(version) {
        Some(export) => (export.address as usize, FOUND),
        None if choose(limits::VERSION).is_some() => (0, VERSION_NOT_SUFFICIENT),
        None => (0, NOT_FOUND),
    })
}

untraced! { simulator, memory;
    cuGetProcAddress(name: *const c_char, found: *mut usize, version: i32, flags: u64) {
        let (address, _) = address_of(name, version, flags)?;
        found.set(address).and(require(address != 0, ERROR_NOT_FOUND))
    }
    cuGetProcAddress_v2 @12000 (name: *const c_char, found: *mut usize, version: i32, flags: u64, status: *mut u32) {
        let (address, outcome) = address_of(name, version, flags)?;
        found.set(address).and(status.offer(outcome))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_is_too_old_is_told_from_an_unknown_name() {
        let outcome = |name: &str, version| address_of(Some(name.to_owned()), version, 0).unwrap().1;
        assert_eq!(outcome("cuMemAllocAsync", 11020), FOUND);
        assert_eq!(outcome("cuMemAllocAsync", 10000), VERSION_NOT_SUFFICIENT);
        assert_eq!(outcome("cuNothing", 13000), NOT_FOUND);
    }

    #[test]
    fn the_version_and_the_stream_flag_choose_the_variant() {
        const PER_THREAD: u64 = 2;
        let name = |base, version, flags| {
            export::choose(ALL, base, Request { version, flags }).map(|export| export.name)
        };
        assert_eq!(name("cuCtxCreate", 11040, 0), Some("cuCtxCreate_v3"));
        assert_eq!(name("cuCtxCreate", 13000, PER_THREAD), Some("cuCtxCreate_v4"));
        assert_eq!(name("cuMemcpyHtoD", 12000, PER_THREAD), Some("cuMemcpyHtoD_v2_ptds"));
        assert_eq!(name("cuMemcpyHtoD", 2000, 0), Some("cuMemcpyHtoD"));
        assert_eq!(name("cuGetProcAddress", 11030, 0), Some("cuGetProcAddress"));
        assert_eq!(name("cuGetProcAddress", 12000, 0), Some("cuGetProcAddress_v2"));
        assert_eq!(name("cuMemcpyHtoD_v2", 12000, 0), None);
    }
}
