//! The machine code of a [detour](crate::detour).

use std::arch::naked_asm;
use std::marker::PhantomData;

use super::Frame;

/// The length of [`near_jump`], and so the least that a detour overwrites.
pub(crate) const NEAR_JUMP_BYTES: usize = 5;
/// How far that reaches.
pub(crate) const NEAR_JUMP_REACH: usize = i32::MAX as usize;
/// The most that the code of one detour takes.
pub(crate) const STUB_BYTES: usize = 96;

/// Runs in a function's place. `original` does what the function did.
pub type Handler = unsafe extern "C-unwind" fn(context: usize, original: usize, call: Intercepted) -> u64;

/// `jmp to`, as an instruction at `from`, if it reaches.
pub(crate) fn near_jump(from: usize, to: usize) -> Option<[u8; NEAR_JUMP_BYTES]> {
    let distance = i32::try_from(to.wrapping_sub(from + NEAR_JUMP_BYTES) as isize).ok()?;
    let mut jump = [0xE9; NEAR_JUMP_BYTES];
    jump[1..].copy_from_slice(&distance.to_le_bytes());
    Some(jump)
}

/// `jmp [rip]` and its address, which changes no register.
pub(crate) fn far_jump(to: usize) -> Vec<u8> {
    [&[0xFF, 0x25, 0, 0, 0, 0][..], &to.to_le_bytes()].concat()
}

/// Code that has `handler` answer a call, with what follows this code as the original. It takes only
/// registers that hold nothing at the start of a function that is not variadic.
pub(crate) fn call_of_handler(handler: Handler, context: usize) -> Vec<u8> {
    const MOV_RAX: &[u8] = &[0x48, 0xB8];
    const MOV_R10: &[u8] = &[0x49, 0xBA];
    const LEA_R11: &[u8] = &[0x4C, 0x8D, 0x1D];
    let jump = far_jump(enter_handler as *const () as usize);
    let (handler, past_jump) = ((handler as usize).to_le_bytes(), (jump.len() as u32).to_le_bytes());
    [MOV_RAX, &handler, MOV_R10, &context.to_le_bytes(), LEA_R11, &past_jump, &jump].concat()
}

/// Lays out an [`Intercepted`], in a frame that unwinders can follow.
#[unsafe(naked)]
extern "C-unwind" fn enter_handler() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push r9; push r8; push rcx; push rdx; push rsi; push rdi",
        "mov rdi, r10; mov rsi, r11; mov rdx, rbp",
        "call rax",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// A call that a [`Handler`] has been given.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Intercepted<'call>(*const u64, PhantomData<&'call ()>);

impl<'call> Intercepted<'call> {
    /// The most words that a function with a handler may take.
    pub const MOST_WORDS: usize = 9;
    const REGISTERS: usize = 6;
    /// The frame pointer and the return address.
    const LINKS: usize = 2;

    /// The frame between the caller's and the handler's.
    #[inline(always)]
    pub fn frame(self) -> Frame<'call> {
        Frame(self.0.cast(), PhantomData)
    }

    /// The first `count` words of the arguments, and then zeros.
    ///
    /// # Safety
    /// The function must take so many, all of them integers or pointers.
    #[inline(always)]
    pub unsafe fn words(self, count: usize) -> [u64; Intercepted::MOST_WORDS] {
        // SAFETY: `enter_handler` has pushed the registers, and the caller vouches for those on the stack.
        unsafe {
            let [a, b, c, d, e, f] = *self.0.sub(Self::REGISTERS).cast::<[u64; 6]>();
            let stack = self.0.add(Self::LINKS);
            // Written out, since a loop that is not unrolled would triple the cost of a call.
            let g = if count > Self::REGISTERS { *stack } else { 0 };
            let h = if count > Self::REGISTERS + 1 { *stack.add(1) } else { 0 };
            let i = if count > Self::REGISTERS + 2 { *stack.add(2) } else { 0 };
            [a, b, c, d, e, f, g, h, i]
        }
    }

    /// Calls `original` with [`Self::words`]. The caller clears the stack here, so spare words do no harm.
    ///
    /// # Safety
    /// Both must be those of this call.
    #[inline(always)]
    pub unsafe fn proceed(self, original: usize, words: &[u64; Intercepted::MOST_WORDS]) -> u64 {
        type Function = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
        let [a, b, c, d, e, f, g, h, i] = *words;
        // SAFETY: the caller vouches for the function and its arguments.
        unsafe { std::mem::transmute::<usize, Function>(original)(a, b, c, d, e, f, g, h, i) }
    }
}

/// Whether a function's code starts with a [`near_jump`].
pub(crate) fn starts_with_jump(code: &[u8]) -> bool {
    code.first() == Some(&0xE9)
}

/// The whole instructions that a [`near_jump`] would overwrite at the start of a function, if they are sure
/// to do the same elsewhere.
///
/// Only those that build a frame or copy a register are known here. None of them depends on its own address,
/// and no compiler jumps back among them, since that would build the frame twice.
pub(crate) fn movable_start(code: &[u8]) -> Option<&[u8]> {
    let (mut length, mut ends_in_frame) = (0, false);
    // A copy of a register could be the head of a loop, unless the frame is still being built after it.
    while length < NEAR_JUMP_BYTES || !ends_in_frame {
        let (bytes, builds_frame) = match *code.get(length..).filter(|_| length < 4 * NEAR_JUMP_BYTES)? {
            // endbr64
            [0xF3, 0x0F, 0x1E, 0xFA, ..] => (4, false),
            // push register
            [0x50..=0x57, ..] => (1, true),
            [0x41, 0x50..=0x57, ..] => (2, true),
            // sub rsp, number
            [0x48, 0x83, 0xEC, _, ..] => (4, true),
            [0x48, 0x81, 0xEC, _, _, _, _, ..] => (7, true),
            // mov register, register
            [0x89, 0xC0..=0xFF, ..] => (2, false),
            [0x40..=0x4F, 0x89, 0xC0..=0xFF, ..] => (3, false),
            // pxor xmm, xmm
            [0x66, 0x0F, 0xEF, 0xC0..=0xFF, ..] => (4, false),
            _ => return None,
        };
        (length, ends_in_frame) = (length + bytes, builds_frame);
    }
    Some(&code[..length])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_start_that_builds_a_frame_is_moved() {
        let length = |code: &[u8]| movable_start(code).map(<[u8]>::len);
        // push rbp; mov rbp, rsp; push r15; push r14
        assert_eq!(length(&[0x55, 0x48, 0x89, 0xE5, 0x41, 0x57, 0x41, 0x56]), Some(6));
        // push r15; mov r15, rdi; push r14
        assert_eq!(length(&[0x41, 0x57, 0x49, 0x89, 0xFF, 0x41, 0x56]), Some(7));
        // push rbp; mov rbp, rsp; mov rax, [rip]
        assert_eq!(length(&[0x55, 0x48, 0x89, 0xE5, 0x48, 0x8B, 0x05, 0, 0, 0, 0]), None);
        // A debugger's breakpoint, and a function that ends too soon.
        assert_eq!(length(&[0x55, 0x48, 0x89, 0xE5, 0xCC, 0x57]), None);
        assert_eq!(length(&[0x55, 0x48, 0x89, 0xE5]), None);
    }
}
