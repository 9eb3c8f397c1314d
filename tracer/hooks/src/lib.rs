//! The library that is preloaded into a traced program.
//!
//! It exports every function of the call table ([`exports`]) and answers the ways in which programs
//! look functions up ([`lookup`]). Either way a call reaches [`call::trace`], which sends its records
//! to the launcher around the real function.
//!
//! The library is a guest. It loads nothing, starts no thread, keeps no descriptor, and does nothing at
//! all until the first traced call.
//!
//! The program may fork while another thread is anywhere in here. So no static holds a lock or makes
//! a thread wait: locks live in the [`process::Process`], which a child does not inherit.

#![allow(unsafe_code, reason = "this library is the edge between a C program and its drivers")]

mod blobs;
mod call;
mod cuda;
mod exports;
mod gl;
mod hook;
mod link;
mod lookup;
mod platform;
mod process;
mod python;
mod simulator;
mod sites;
mod thread;
