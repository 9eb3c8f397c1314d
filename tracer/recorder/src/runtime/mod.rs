//! What is known of the CUDA runtime: where its entry points are, and which of them a thread is in.

pub mod current;
pub mod entry_points;
