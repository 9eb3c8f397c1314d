//! Results. The runtime shares the driver's numbers, and has some of its own.

use std::cell::Cell;

pub use cugltrace_format::names::cuda::{
    ERROR_DEINITIALIZED, ERROR_INVALID_VALUE, ERROR_NOT_READY, ERROR_NOT_SUPPORTED,
    ERROR_PEER_ACCESS_NOT_ENABLED, ERROR_PEER_ACCESS_UNSUPPORTED, SUCCESS,
};

pub const ERROR_INVALID_CONFIGURATION: u32 = 9;
pub const ERROR_INVALID_PITCH: u32 = 12;
pub const ERROR_INVALID_SYMBOL: u32 = 13;
pub const ERROR_INVALID_CHANNELS: u32 = 20;
pub const ERROR_INVALID_DIRECTION: u32 = 21;
pub const ERROR_INVALID_FILTER: u32 = 26;
pub const ERROR_INVALID_NORMALIZATION: u32 = 27;
pub const ERROR_MISSING_CONFIGURATION: u32 = 52;
pub const ERROR_INVALID_KERNEL: u32 = 98;

/// A value, or the `cudaError_t` of a failure.
pub type Status<T = ()> = Result<T, u32>;

thread_local! {
    /// What `cudaGetLastError` gives.
    pub static LAST_ERROR: Cell<u32> = const { Cell::new(SUCCESS) };
}

/// Goes on if `holds`, and otherwise fails with `code`.
pub fn require(holds: bool, code: u32) -> Status {
    if holds { Ok(()) } else { Err(code) }
}

/// The result of a call that ended so. A failure becomes the thread's last error.
pub fn conclude(status: Status) -> u32 {
    let result = status.err().unwrap_or(SUCCESS);
    if result != SUCCESS && result != ERROR_NOT_READY {
        LAST_ERROR.set(result);
    }
    result
}
