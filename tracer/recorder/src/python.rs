//! The Python frames of the calling thread.
//!
//! Bindings release the interpreter's lock around their calls, and taking it here could deadlock. So
//! this reads the interpreter's structures directly: a thread's own frames cannot change while it is
//! in a call. Every read is checked, so an unexpected layout gives no lines rather than a crash.

use std::ffi::{CStr, c_char, c_int};

use cugltrace_capture::Memory;
use cugltrace_format::Scalar;
use cugltrace_format::record::Caller;
use cugltrace_sys::loader::Library;
use once_cell::race::OnceBox;

/// Enough to get out of a package's wrappers.
const DEPTH: usize = 8;
/// In a string object: its flags, and among them "compact" and "ASCII".
const STRING_STATE: u64 = 32;
const COMPACT: u64 = 1 << 5;
const ASCII: u64 = 1 << 6;
/// The bits that give the bytes of a character.
const WIDTH: u64 = 7 << 2;
const STRING_LENGTH: u64 = 16;
const OBJECT_TYPE: u64 = 8;

/// Offsets in one version of CPython.
struct Layout {
    version: &'static str,
    /// The pointers to follow from the thread's state to its innermost frame.
    to_frame: &'static [u64],
    previous: u64,
    code: u64,
    instruction: Instruction,
    file: u64,
    name: u64,
    /// Where the characters of an ASCII string start, and of any other.
    characters: (u64, u64),
}

enum Instruction {
    /// An index at this offset in the frame, in units of this many bytes.
    Index(u64, u64),
    /// A pointer at this offset in the frame, into the bytecode at this offset in the code object.
    Pointer(u64, u64),
}

#[rustfmt::skip]
static LAYOUTS: [Layout; 7] = {
    use Instruction::*;
    [
        Layout { version: "3.8.", to_frame: &[24], previous: 24, code: 32, instruction: Index(104, 1), file: 104, name: 112, characters: (48, 72) },
        Layout { version: "3.9.", to_frame: &[24], previous: 24, code: 32, instruction: Index(104, 1), file: 104, name: 112, characters: (48, 72) },
        Layout { version: "3.10.", to_frame: &[24], previous: 24, code: 32, instruction: Index(96, 2), file: 104, name: 112, characters: (48, 72) },
        Layout { version: "3.11.", to_frame: &[56, 8], previous: 48, code: 32, instruction: Pointer(56, 184), file: 112, name: 120, characters: (48, 72) },
        Layout { version: "3.12.", to_frame: &[56, 0], previous: 8, code: 0, instruction: Pointer(56, 192), file: 112, name: 120, characters: (40, 56) },
        Layout { version: "3.13.", to_frame: &[72], previous: 8, code: 0, instruction: Pointer(56, 200), file: 112, name: 120, characters: (40, 56) },
        Layout { version: "3.14.", to_frame: &[72], previous: 8, code: 0, instruction: Pointer(56, 208), file: 112, name: 120, characters: (40, 56) },
    ]
};

struct Interpreter {
    layout: &'static Layout,
    code_type: u64,
    thread_state: extern "C" fn() -> usize,
    line_of: unsafe extern "C" fn(code: usize, offset: c_int) -> c_int,
}

impl Interpreter {
    #[inline]
    fn get() -> Option<&'static Self> {
        static INTERPRETER: OnceBox<Option<Interpreter>> = OnceBox::new();
        INTERPRETER.get_or_init(|| Box::new(Self::find())).as_ref()
    }

    fn find() -> Option<Self> {
        let global = Library::GLOBAL;
        // SAFETY: these are the signatures of CPython's functions, none of which needs its lock.
        unsafe {
            let version: extern "C" fn() -> *const c_char = global.function(c"Py_GetVersion")?;
            let version = CStr::from_ptr(version())
                .to_str()
                .ok()
                .filter(|version| !version.contains("free-threading"))?;
            Some(Self {
                layout: LAYOUTS.iter().find(|layout| version.starts_with(layout.version))?,
                code_type: global.symbol(c"PyCode_Type")? as u64,
                thread_state: global.function(c"PyGILState_GetThisThreadState")?,
                line_of: global.function(c"PyCode_Addr2Line")?,
            })
        }
    }

    /// A frame's code object, and the offset of its current instruction.
    fn position(&self, memory: Memory, frame: u64) -> Option<(u64, u64)> {
        // From 3.14 the low bits of a reference are flags.
        let code = pointer(memory, frame + self.layout.code)? & !3;
        pointer(memory, code + OBJECT_TYPE).filter(|&found| found == self.code_type)?;
        let offset = match self.layout.instruction {
            Instruction::Index(at, unit) => memory.number(frame + at, Scalar::Int)?.checked_mul(unit)?,
            Instruction::Pointer(at, bytecode) => {
                pointer(memory, frame + at)?.checked_sub(code + bytecode)?
            }
        };
        Some((code, offset))
    }

    fn string(&self, memory: Memory, reference: u64) -> Option<String> {
        let string = pointer(memory, reference)?;
        let state =
            memory.number(string + STRING_STATE, Scalar::Byte).filter(|state| state & COMPACT != 0)?;
        let (ascii, other) = self.layout.characters;
        let start = string + if state & ASCII != 0 { ascii } else { other };
        let width = (state & WIDTH) >> WIDTH.trailing_zeros();
        let bytes = memory.bytes(start, pointer(memory, string + STRING_LENGTH)?.checked_mul(width)?)?;
        let character = |bytes: &[u8]| bytes.iter().rev().fold(0, |code, &byte| code << 8 | u32::from(byte));
        bytes.chunks(width.max(1) as usize).map(|bytes| char::from_u32(character(bytes))).collect()
    }
}

fn pointer(memory: Memory, address: u64) -> Option<u64> {
    memory.number(address, Scalar::Opaque).filter(|&pointer| pointer != 0)
}

/// The innermost frames, which last as long as the call.
pub struct Stack<'call> {
    positions: [(u64, u64); DEPTH],
    memory: Memory<'call>,
}

impl<'call> Stack<'call> {
    #[inline]
    pub fn current(memory: Memory<'call>) -> Option<Self> {
        let interpreter = Interpreter::get()?;
        let layout = interpreter.layout;
        let state = Some((interpreter.thread_state)() as u64).filter(|&state| state != 0)?;
        let innermost = layout.to_frame.iter().try_fold(state, |at, offset| pointer(memory, at + offset));
        let frames = std::iter::successors(innermost, |frame| pointer(memory, frame + layout.previous));
        let mut positions = frames.take(2 * DEPTH).filter_map(|frame| interpreter.position(memory, frame));
        Some(Self { positions: std::array::from_fn(|_| positions.next().unwrap_or_default()), memory })
    }

    /// Each frame as a code object and an instruction's offset in it.
    pub fn positions(&self) -> &[(u64, u64); DEPTH] {
        &self.positions
    }

    /// Each frame's file, line and function.
    pub fn lines(&self) -> Vec<Caller> {
        let Some(interpreter) = Interpreter::get() else { return Vec::new() };
        let describe = |&(code, offset): &(u64, u64)| {
            let file = interpreter
                .string(self.memory, code + interpreter.layout.file)
                .filter(|file| file != "<shim>")?;
            // SAFETY: `position` checked that this is a code object, and its frame keeps it alive.
            let line = unsafe { (interpreter.line_of)(code as usize, offset.try_into().ok()?) };
            let caller = interpreter.string(self.memory, code + interpreter.layout.name)?;
            Some(Caller { file, line: line.try_into().ok()?, caller })
        };
        self.positions.iter().filter(|(code, _)| *code != 0).filter_map(describe).collect()
    }
}
