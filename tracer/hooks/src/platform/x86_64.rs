//! The few things that need the processor's own instructions.

use std::arch::{asm, naked_asm};
use std::ffi::{CStr, c_char, c_void};

use crate::lookup;

/// The version of glibc's first `dlsym` on this processor.
pub const DLSYM_VERSION: &CStr = c"GLIBC_2.2.5";

/// The stack frame of a hook's entry point. The library is built with frame pointers.
#[derive(Clone, Copy, PartialEq)]
pub struct Frame(usize);

impl Frame {
    /// The frame of the function that this is written in.
    #[inline(always)]
    pub fn current() -> Self {
        let base;
        // SAFETY: it only copies a register.
        unsafe { asm!("mov {}, rbp", out(reg) base, options(nomem, preserves_flags)) };
        Self(base)
    }

    /// Where its return address is kept.
    #[inline]
    pub fn return_slot(self) -> usize {
        self.0 + size_of::<usize>()
    }

    pub fn return_address(self) -> usize {
        // SAFETY: a `Frame` is only used while its function runs.
        unsafe { *(self.return_slot() as *const usize) }
    }

    /// Whether it is deeper in the stack than `outer`.
    #[inline]
    pub fn is_within(self, outer: Self) -> bool {
        self.0 < outer.0
    }
}

/// The processor's time-stamp counter.
#[inline(always)]
pub fn ticks() -> u64 {
    // SAFETY: it only reads a register.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// Jumps to whatever [`lookup::route_dlsym`] names, with the caller's address as a third argument.
/// The stack is left as it was, so the real `dlsym` sees the program as its caller.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    naked_asm!(
        ".cfi_startproc",
        "mov rdx, [rsp]",
        "push rdi",
        "push rsi",
        "push rdx",
        ".cfi_adjust_cfa_offset 24",
        "call {route}",
        "pop rdx",
        "pop rsi",
        "pop rdi",
        ".cfi_adjust_cfa_offset -24",
        "jmp rax",
        ".cfi_endproc",
        route = sym lookup::route_dlsym,
    )
}

/// Whether the byte at `address` can be read. If not, [`recover_from_probe`] answers.
#[unsafe(naked)]
pub extern "C" fn probe(address: usize) -> bool {
    naked_asm!("mov al, [rdi]", "mov eax, 1", "ret")
}

#[unsafe(naked)]
extern "C" fn failed_probe() -> bool {
    naked_asm!("xor eax, eax", "ret")
}

/// If the fault is [`probe`]'s, makes that return false, and says so.
pub fn recover_from_probe(context: &mut libc::ucontext_t) -> bool {
    let instruction = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    let is_probe = *instruction as usize == probe as *const () as usize;
    if is_probe {
        *instruction = failed_probe as *const () as i64;
    }
    is_probe
}
