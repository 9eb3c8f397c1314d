//! The few things that need the processor's own instructions.

#[path = "x86_64/jumps.rs"]
pub(crate) mod jumps;

use std::arch::{asm, naked_asm};
use std::ffi::CStr;
use std::marker::PhantomData;

/// The end of a process's own addresses.
pub(crate) const ADDRESS_SPACE_END: u64 = 1 << 47;
/// The version of glibc's first `dlsym` on this processor.
pub(crate) const DLSYM_VERSION: &CStr = c"GLIBC_2.2.5";
/// How ELF names the processor.
pub(crate) const ELF_MACHINE: u16 = libc::EM_X86_64;
/// `R_X86_64_JUMP_SLOT`: a word that only calls go through, which the loader may fill in at the first.
pub(crate) const CALL_RELOCATION: u32 = 7;
/// `R_X86_64_64` and `R_X86_64_GLOB_DAT`: words that the loader fills in with a symbol's address.
pub(crate) const ADDRESS_RELOCATIONS: [u32; 2] = [1, 6];

/// The stack frame of a function that is running on this thread.
#[derive(Clone, Copy)]
pub struct Frame<'call>(*const usize, PhantomData<&'call ()>);

impl<'call> Frame<'call> {
    /// The frame of the function that this is written in.
    ///
    /// # Safety
    /// That function must be built with a frame pointer, and `_call` must be one of its locals.
    #[inline(always)]
    pub unsafe fn current<T: ?Sized>(_call: &'call T) -> Self {
        let base;
        // SAFETY: it only copies a register.
        unsafe { asm!("mov {}, rbp", out(reg) base, options(nomem, preserves_flags)) };
        Self(base, PhantomData)
    }

    /// Where it lies on the stack. A deeper frame has a lower position, and none has 0.
    #[inline(always)]
    pub fn position(self) -> usize {
        self.0 as usize
    }

    /// Where its return address is kept.
    #[inline]
    pub(crate) fn return_slot(self) -> usize {
        self.0.wrapping_add(1) as usize
    }

    /// An address in its caller.
    #[inline]
    pub fn return_address(self) -> usize {
        // SAFETY: the function is still running, and keeps its return address above its frame pointer.
        unsafe { *self.0.add(1) }
    }
}

/// The processor's time-stamp counter.
#[inline(always)]
pub fn ticks() -> u64 {
    // SAFETY: it only reads a register.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// The body of a naked function of two arguments. It asks `$route`, with its caller's address as a third
/// argument, where to go, and jumps there with the same three. The stack is left as it was, so the
/// function that is jumped to sees the same caller.
#[doc(hidden)]
#[macro_export]
macro_rules! route_with_caller {
    ($route:path) => {
        std::arch::naked_asm!(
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
            route = sym $route,
        )
    };
}

/// A call as [`route_call!`](crate::route_call!) has it on the stack.
#[repr(transparent)]
pub struct SavedCall(*const usize);

impl SavedCall {
    const REGISTERS: usize = 6;
    /// After the registers comes `rax`, which a variadic function reads.
    const RETURN_ADDRESS: usize = Self::REGISTERS + 1;

    /// An address in the caller.
    pub fn return_address(&self) -> usize {
        // SAFETY: the stub that made this has the address there.
        unsafe { *self.0.add(Self::RETURN_ADDRESS) }
    }

    /// # Safety
    /// The call must have so many arguments, all of them integers or pointers.
    pub(crate) unsafe fn argument(&self, position: usize) -> usize {
        let index =
            position.checked_sub(Self::REGISTERS).map_or(position, |rest| Self::RETURN_ADDRESS + 1 + rest);
        // SAFETY: the caller vouches for the position.
        unsafe { *self.0.add(index) }
    }
}

/// The body of a naked function of any number of integers and pointers. It shows its [`SavedCall`] to
/// `$route`, and jumps where that says with the arguments and the stack as they were.
#[doc(hidden)]
#[macro_export]
macro_rules! route_call {
    ($route:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "push rax; push r9; push r8; push rcx; push rdx; push rsi; push rdi",
            ".cfi_adjust_cfa_offset 56",
            "mov rdi, rsp",
            "call {route}",
            "mov r11, rax",
            "pop rdi; pop rsi; pop rdx; pop rcx; pop r8; pop r9; pop rax",
            ".cfi_adjust_cfa_offset -56",
            "jmp r11",
            ".cfi_endproc",
            route = sym $route,
        )
    };
}

/// Whether the byte at `address` can be read. If not, [`recover_from_probe`] answers.
///
/// # Safety
/// A fault on this thread must reach a handler that calls that.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn probe(address: usize) -> bool {
    naked_asm!("mov al, [rdi]", "mov eax, 1", "ret")
}

#[unsafe(naked)]
extern "C" fn failed_probe() -> bool {
    naked_asm!("xor eax, eax", "ret")
}

/// If the fault is [`probe`]'s, makes that return false, and says so.
pub(crate) fn recover_from_probe(context: &mut libc::ucontext_t) -> bool {
    let instruction = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    let is_probe = *instruction as usize == probe as *const () as usize;
    if is_probe {
        *instruction = failed_probe as *const () as i64;
    }
    is_probe
}
