//! The few things that need the processor's own instructions. Each processor has a file with the same items.

#![cfg_attr(
    windows,
    allow(dead_code, unused_imports, reason = "nothing is probed there, and no code is written over")
)]

mod frame;
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86", path = "x86.rs")]
#[cfg_attr(all(target_arch = "x86_64", unix), path = "x86_64.rs")]
#[cfg_attr(all(target_arch = "x86_64", windows), path = "win64.rs")]
mod processor;

pub use frame::{Frame, Handler, Intercepted, SavedCall};
pub(crate) use processor::jumps;
pub use processor::ticks;
#[cfg(unix)]
pub(crate) use processor::{failed_probe, probe};

/// Whether a structure of more than a word is passed as the address of a copy.
pub const PASSES_COPIES: bool = cfg!(all(target_arch = "x86_64", windows));

/// Whether a call leaves its return address in a register, for the callee to keep wherever it likes.
pub(crate) const HAS_LINK_REGISTER: bool = cfg!(target_arch = "aarch64");

/// The address that a saved return address stands for. On aarch64 it may be signed.
#[inline(always)]
pub(crate) fn code_address(saved: usize) -> usize {
    std::cfg_select! {
        target_arch = "aarch64" => processor::without_signature(saved),
        _ => saved,
    }
}

/// The bytes that a prefetch brings, at least.
pub const CACHE_LINE: usize = 64;

/// Has the processor bring an address into its second-level cache. Any address will do.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    let address = address as usize;
    // SAFETY: it is only a hint, and does not fault.
    unsafe {
        std::cfg_select! {
            target_arch = "aarch64" => std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, preserves_flags)),
            _ => std::arch::asm!("prefetcht1 [{}]", in(reg) address, options(nostack, preserves_flags)),
        }
    }
}

/// Has the processor bring an address into its cache, ready to be written. Any address will do.
#[inline(always)]
pub fn prefetch_for_writing(address: *mut u8) {
    let address = address as usize;
    // SAFETY: it is only a hint, and does not fault.
    unsafe {
        std::cfg_select! {
            target_arch = "aarch64" => std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, preserves_flags)),
            _ => std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags)),
        }
    }
}
