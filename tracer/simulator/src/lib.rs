//! A `libcuda.so.1` made of the model, over the program's real GL context.
//!
//! The model decides what each call answers ([`driver`]). This library adds only what the model leaves
//! out: handles and addresses ([`device`]), the bytes behind them ([`work`], [`shared`]), and the
//! queries that are not traced ([`untraced`]). The hooks tell it of each GL call ([`gl`]).
//!
//! `docs/simulate.md` describes it for users.

#![allow(unsafe_code, reason = "this library is called from C, and calls GL")]

mod code;
mod device;
mod driver;
mod exports;
mod gl;
mod memory;
mod per_process;
mod shared;
mod untraced;
mod work;

use std::sync::Mutex;

use crate::per_process::PerProcess;

/// A value, or the `CUresult` of a failure.
type Status<T = ()> = Result<T, u32>;

/// Goes on if `holds`, and otherwise fails with `code`.
fn require(holds: bool, code: u32) -> Status {
    if holds { Ok(()) } else { Err(code) }
}

/// Tells the user something on standard error, once.
fn tell(message: String) {
    use std::io::Write;
    static TOLD: PerProcess<Mutex<Vec<String>>> = PerProcess::new(Mutex::default);
    if let Ok(mut told) = TOLD.get().lock()
        && !told.contains(&message)
    {
        _ = std::io::stderr().write_all(format!("cugltrace: {message}\n").as_bytes());
        told.push(message);
    }
}

/// Refuses a function that the simulated driver does not have.
fn not_simulated(function: &str) -> u32 {
    tell(format!("--simulate-cuda does not simulate {function}; it returns CUDA_ERROR_NOT_SUPPORTED"));
    cugltrace_format::names::cuda::ERROR_NOT_SUPPORTED
}
