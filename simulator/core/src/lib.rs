//! A CUDA driver made of the model, over the program's real GL context. It exports no symbol:
//! `simulator/libcuda` gives it the driver's C interface. `docs/simulate.md` describes it for users.
//!
//! The model decides what each call answers. This crate adds only what the model leaves out.
//!
//! | module | holds |
//! |---|---|
//! | `simulator` | one traced call: predict it, carry it out, apply it to the model |
//! | `lifetime` | the driver's end in the child of a `fork`, and at exit |
//! | `queries`, `new_nodes` | what the untraced functions ask of the model |
//! | `graphics_calls` | what the program's GL and Vulkan calls mean for CUDA |
//! | `device` | the handles and other outputs that calls give |
//! | `transfers`, `memory` | copies and fills, and the bytes behind device addresses |
//! | `shared`, `gl` | the bytes of registered objects, and their way to and from GL |
//! | `external` | EGL images, external memory and semaphores |
//! | [`graphs`] | graphs, their nodes, and capture |
//! | `views` | the descriptions of texture and surface objects |
//! | [`code`] | the kernels and variables of modules |
//! | [`limits`] | the device's attributes |

#![allow(unsafe_code, reason = "it works on the program's memory, and calls GL")]

pub mod code;
mod device;
mod external;
mod gl;
mod graphics_calls;
pub mod graphs;
mod handles;
mod host_function;
mod lifetime;
pub mod limits;
mod memory;
mod new_nodes;
mod queries;
mod settings;
mod shared;
mod simulator;
mod status;
mod transfers;
mod views;

pub use device::Device;
pub use external::vulkan::{create_device, describe_semaphores, list_extensions};
pub use gl::connect;
pub use graphics_calls::{after_gl, before_gl, before_vulkan};
pub use handles::Handles;
pub use memory::{Allocations, Kind};
pub use simulator::Simulator;
pub use status::{Status, not_simulated, require, tell};
pub use views::Description;
