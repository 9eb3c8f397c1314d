//! What is read from code.

use std::ops::Range;

/// What an image of code defines.
#[derive(Debug, Default, PartialEq)]
pub struct Symbols {
    /// Each kernel's name, and the bytes that each of its parameters takes in their buffer.
    pub kernels: Vec<(String, Vec<Range<u64>>)>,
    /// Each variable's name and size.
    pub variables: Vec<(String, u64)>,
    /// Part of the image could not be read, so it may define more.
    pub is_partial: bool,
}
