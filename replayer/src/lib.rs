//! Makes a trace's calls again: on a back end, as a smaller trace, or as a C program.
//!
//! | module | job |
//! |---|---|
//! | `native` | the back ends with real drivers, in a process of their own, and the window |
//! | [`replay`] | the engine that all back ends share, and the bytes that it follows |
//! | [`reduce`] | the fewest calls that still give a finding |
//! | [`export`] | the calls as C |
//! | `handles`, `machine` | what those have in common: a handle's scope, and facts to recreate |

pub mod export;
mod handles;
mod machine;
#[cfg(feature = "native")]
pub mod native;
pub mod reduce;
pub mod replay;
mod scratch;
