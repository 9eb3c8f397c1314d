//! Makes running out of memory a one-line refusal, where Rust would abort.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::process;

use crate::output::UNABLE;

#[global_allocator]
static ALLOCATOR: Refusing = Refusing;

struct Refusing;

#[inline]
fn or_exit(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        // Neither of these allocates.
        _ = io::stderr().write_all(b"cugltrace: out of memory: this needs more than the process may have\n");
        process::exit(UNABLE.into());
    }
    block
}

// SAFETY: each method hands its arguments to the system's allocator, and its result back.
unsafe impl GlobalAlloc for Refusing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract, and the block came from `System`.
        or_exit(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract, and the block came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}
