//! Records a program's calls from inside it. `tracer/preload` holds the entry points that lead here.
//!
//! | layer | modules | job |
//! |---|---|---|
//! | entry | [`lookup`], [`hook`], `detours`, [`suite`] | hand out hooks, find the real function behind each, divert the CUDA runtime, and serve pytest |
//! | calls | `trace`, `breakpoint`, `host_functions`, [`watched`] | what happens around a recorded call, and around one that is only followed |
//! | owners | `thread`, `process` | join the recording, and own the state of the layer below |
//! | features | `gl`, `cuda`, `vulkan`, `external`, `sites`, `python`, `runtime`, `simulator`, `address_space` | what is recorded besides arguments |
//! | output | `call`, `blobs`, `writer` | turn it into records in the thread's ring |
//!
//! Imports point down this table, and `gl` and `cuda` do not know each other.
//!
//! The recorder is a guest. It loads nothing, starts no thread, keeps no descriptor, and until the first
//! traced call only looks out for children.
//!
//! The program may fork while another thread is anywhere in here. So no static holds a lock or makes
//! a thread wait: locks live in the `Process`, which a child does not inherit.

#![allow(unsafe_code, reason = "this library is the edge between a C program and its drivers")]

mod address_space;
mod blobs;
mod breakpoint;
mod call;
mod cuda;
mod detours;
mod external;
mod gl;
pub mod hook;
mod host_functions;
mod lock;
pub mod lookup;
mod process;
mod python;
mod runtime;
pub mod simulator;
mod sites;
pub mod suite;
mod thread;
mod trace;
mod vulkan;
pub mod watched;
mod writer;

pub use detours::stand_in::report_bypassed;
