//! The exports of the traced functions, made from the call table, and `cuGetProcAddress`'s choice.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "the signatures are the driver's")]

use cugltrace_format::table::{Word, abi, functions};

use crate::{driver, untraced};

/// An exported function.
pub struct Export {
    pub name: &'static str,
    /// The first CUDA version for which this is the variant to use.
    pub since: u32,
    pub address: *const (),
}

impl Export {
    fn has_per_thread_stream(&self) -> bool {
        self.name.ends_with("_ptsz") || self.name.ends_with("_ptds")
    }
}

/// The entry for a function in a list of exports.
macro_rules! export {
    ($name:ident $($since:literal)?) => {
        $crate::exports::Export { name: stringify!($name), since: 0 $(+ $since)?, address: $name as *const () }
    };
}
pub(crate) use export;

macro_rules! traced {
    ($($id:literal $name:ident $(@$since:literal)?
        ($($parameter:ident: $ty:ident $(($($detail:tt)*))?),*) -> Status => $effect:expr;)*) => {
        const TRACED: &[Export] = &[$(export!($name $($since)?)),*];
        $(
            #[unsafe(no_mangle)]
            extern "C" fn $name($($parameter: abi::$ty),*) -> abi::Status {
                driver::call(&functions::$name, &[$($parameter.to_word()),*])
            }
        )*
    };
}

cugltrace_format::cuda_functions!(traced);

/// The variant of a function that a program written for CUDA `version` means.
pub fn find(base_name: &str, version: u32, wants_per_thread_stream: bool) -> Option<&'static Export> {
    // Of equals the last wins, so a variant that is simulated comes after one that is not.
    let exports = untraced::EXPORTS.iter().copied().flatten().chain(TRACED);
    exports
        .filter(|export| export.name.split('_').next() == Some(base_name) && export.since <= version)
        .filter(|export| wants_per_thread_stream || !export.has_per_thread_stream())
        .max_by_key(|export| (export.has_per_thread_stream(), export.since))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_and_the_stream_flag_choose_the_variant() {
        let name = |base, version, per_thread| find(base, version, per_thread).map(|export| export.name);
        assert_eq!(name("cuCtxCreate", 11040, false), Some("cuCtxCreate_v3"));
        assert_eq!(name("cuCtxCreate", 13000, true), Some("cuCtxCreate_v4"));
        assert_eq!(name("cuMemcpyHtoD", 12000, true), Some("cuMemcpyHtoD_v2_ptds"));
        assert_eq!(name("cuMemcpyHtoD", 2000, false), Some("cuMemcpyHtoD"));
        assert_eq!(name("cuGetProcAddress", 11030, false), Some("cuGetProcAddress"));
        assert_eq!(name("cuGetProcAddress", 12000, false), Some("cuGetProcAddress_v2"));
        assert_eq!(name("cuMemcpyHtoD_v2", 12000, false), None);
    }
}
