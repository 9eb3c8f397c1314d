//! The calls that cugltrace itself makes into GL and CUDA, for the recorder, the simulator and the replayer.
//!
//! - [`gl::Functions`] and [`cuda::Functions`] hold the functions that a closure has looked up.
//! - [`gl::Current`] asks a context about its state, and reads and writes its buffers and images.
//! - [`cuda::Functions`] also describes devices, arrays and kernels, and reads device memory.
//! - [`cuda::variants`] says which variant of a function `cuGetProcAddress` means.
//!
//! It runs inside traced programs, so it opens no library and keeps no state. That also rules out
//! glow and cudarc, which panic on a function that the driver lacks.

#![allow(unsafe_code, reason = "this crate is the boundary with the drivers")]

pub mod cuda;
mod ffi;
pub mod gl;
