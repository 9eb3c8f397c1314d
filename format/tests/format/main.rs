//! The promises of `docs/format.md`, tested through the crate's public interface.

mod compatibility;
mod cuda_variants;
mod damage;
mod headers;
mod json_lines;
mod khronos;
mod limits;
mod round_trip;
mod support;
mod wire;
