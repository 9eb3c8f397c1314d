//! Failing, and telling the user why.

use std::io::Write;
use std::sync::Mutex;

pub use cugltrace_driver::cuda::Status;
use cugltrace_format::names::cuda::ERROR_NOT_SUPPORTED;
use cugltrace_sys::fork::PerProcess;

/// Goes on if `holds`, and otherwise fails with `code`.
pub fn require(holds: bool, code: u32) -> Status {
    if holds { Ok(()) } else { Err(code) }
}

/// Tells the user something on standard error, once.
pub fn tell(message: String) {
    static TOLD: PerProcess<Mutex<Vec<String>>> = PerProcess::new(Mutex::default);
    if let Ok(mut told) = TOLD.get().lock()
        && !told.contains(&message)
    {
        _ = std::io::stderr().write_all(format!("cugltrace: {message}\n").as_bytes());
        told.push(message);
    }
}

/// Refuses a function that the simulated driver does not have.
pub fn not_simulated(function: &str) -> u32 {
    tell(format!("--simulate-cuda does not simulate {function}; it returns CUDA_ERROR_NOT_SUPPORTED"));
    ERROR_NOT_SUPPORTED
}
