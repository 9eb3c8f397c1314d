//! A stand-in for the CUDA runtime: the documented `cuda*` API, made of calls to the driver.
//!
//! It finds the driver as any program would, so the recorder sees those calls, and the simulated driver
//! decides what they answer. The packages `12/` and `13/` each build these sources as one `libcudart.so`.
//!
//! | module | holds |
//! |---|---|
//! | `api` | the exported functions, by subject |
//! | `entry` | how those are declared, and what they all do first and last |
//! | `context` | starting the driver, and the primary context |
//! | `registry` | the kernels and variables that the compiler's code registers |
//! | `copy`, `channels`, `node`, `properties` | the runtime's descriptions, turned into the driver's and back |
//! | `driver` | the driver's functions and structures |
//! | `types`, `status` | the runtime's C types, and its results |

#![allow(unsafe_code, reason = "this library is called from C")]
#![allow(non_snake_case, clippy::too_many_arguments, reason = "the names and signatures are CUDA's")]

#[macro_use]
mod entry;

mod api;
mod channels;
mod context;
mod copy;
mod driver;
#[cfg(test)]
mod headers;
mod node;
mod properties;
mod registry;
mod status;
mod types;

/// What `cudaRuntimeGetVersion` gives.
const VERSION: i32 = if cfg!(cuda = "12") { 12090 } else { 13000 };
