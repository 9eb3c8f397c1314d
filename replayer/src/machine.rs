//! Facts about the recording machine that a replay or a reproducer recreates.

use cugltrace_format::names::cuda;
use cugltrace_format::{Api, Call};
use cugltrace_model::gl::Driver;

/// Whether CUDA's own exit handler had run by the time of a call. No traced call brings that about.
pub(crate) fn comes_after_shutdown(call: &Call) -> bool {
    call.result == Some(cuda::ERROR_DEINITIALIZED) && call.function.api() == Api::Cuda
}

/// The kind of GL that a context has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    Compatibility,
    Core,
    Es(u8),
}

impl Flavour {
    pub fn of(driver: Option<&Driver>) -> Self {
        match driver {
            Some(driver) if driver.version.starts_with("OpenGL ES-C") => Self::Es(1),
            Some(driver) if driver.is_es() => Self::Es(2),
            Some(driver) if driver.is_core => Self::Core,
            _ => Self::Compatibility,
        }
    }
}
