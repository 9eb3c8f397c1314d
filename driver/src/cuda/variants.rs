//! Which variant of a function `cuGetProcAddress` means. `cuMemcpyHtoD`, for one, may be answered with
//! `cuMemcpyHtoD_v2` or `cuMemcpyHtoD_v2_ptds`, and variants may differ in their parameters.

use cugltrace_format::Function;

/// From this version on, `cuGetProcAddress` stands for `cuGetProcAddress_v2`.
pub const SECOND_GET_PROC_ADDRESS: u32 = 12000;
/// `CU_GET_PROC_ADDRESS_LEGACY_STREAM`
const LEGACY_STREAM_FLAG: u64 = 1;
/// `CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM`
const PER_THREAD_STREAM_FLAG: u64 = 2;

/// The arguments of `cuGetProcAddress` that choose among variants.
#[derive(Clone, Copy)]
pub struct Request {
    /// The version of CUDA that the caller was written for.
    pub version: u32,
    /// `CUdriverProcAddress_flags`
    pub flags: u64,
}

impl Request {
    /// How well a variant suits it: the greatest wins, and `None` cannot be the answer.
    pub fn rank(self, since: u32, has_per_thread_stream: bool) -> Option<impl Ord + use<>> {
        let is_old_enough = since <= self.version;
        let suits =
            if has_per_thread_stream { self.flags & PER_THREAD_STREAM_FLAG != 0 } else { is_old_enough };
        suits.then_some((has_per_thread_stream, is_old_enough, since))
    }

    /// Which of the `variants` of one function a driver has answered this with. One is believed only if
    /// `gives_same_address` holds for the request that means that very variant.
    pub fn identify(
        self,
        variants: impl IntoIterator<Item = &'static Function>,
        mut gives_same_address: impl FnMut(Self) -> bool,
    ) -> Option<&'static Function> {
        let rank = |variant: &Function| self.rank(variant.since, variant.has_per_thread_stream());
        let mut variants: Vec<_> = variants.into_iter().filter(|variant| rank(variant).is_some()).collect();
        variants.sort_by_key(|variant| rank(variant));
        variants.into_iter().rev().find(|variant| {
            let flags =
                if variant.has_per_thread_stream() { PER_THREAD_STREAM_FLAG } else { LEGACY_STREAM_FLAG };
            gives_same_address(Self { version: variant.since, flags })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_is_believed_only_if_the_driver_confirms_it() {
        let identify = |version, flags, confirms: fn(Request) -> bool| {
            let variants = Function::all().filter(|function| function.base_name() == "cuMemcpyHtoD");
            Request { version, flags }.identify(variants, confirms).map(|variant| variant.name)
        };
        assert_eq!(identify(12000, 0, |_| true), Some("cuMemcpyHtoD_v2"));
        assert_eq!(identify(12000, PER_THREAD_STREAM_FLAG, |_| true), Some("cuMemcpyHtoD_v2_ptds"));
        let is_legacy = |request: Request| request.flags == LEGACY_STREAM_FLAG;
        assert_eq!(identify(12000, PER_THREAD_STREAM_FLAG, is_legacy), Some("cuMemcpyHtoD_v2"));
        assert_eq!(identify(12000, 0, |_| false), None);
        assert_eq!(identify(2000, 0, |_| true), Some("cuMemcpyHtoD"));
    }
}
