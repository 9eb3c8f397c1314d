//! The Python frames of the calling thread.
//!
//! Bindings release the interpreter's lock around their calls, and taking it here could deadlock. So
//! this reads the interpreter's structures directly: a thread's own frames cannot change while it is
//! in a call. Every read is checked, so an unexpected layout gives no lines rather than a crash.

mod snapshot;

use std::ffi::{CStr, c_char, c_int};
use std::hash::{Hash, Hasher};

use cugltrace_capture::Memory;
use cugltrace_channel::frame::PythonFrame;
use cugltrace_sys::images;
use cugltrace_sys::loader::Library;
use once_cell::race::OnceBox;

pub use snapshot::{Snapshot, thread_state};

/// Beyond the interpreter's own limit on recursion, unless a program raises that.
const DEPTH: usize = 4096;
/// How many of the innermost frames are told apart by their files too.
const FRAMES_WITH_FILES: usize = 4;
/// The instruction offset that stands for the start of a function.
const START: c_int = -1;
/// In a string object: its flags, and among them "compact" and "ASCII".
const STRING_STATE: usize = 32;
const COMPACT: u64 = 1 << 5;
const ASCII: u64 = 1 << 6;
/// The bits that give the bytes of a character.
const WIDTH: u64 = 7 << 2;
const STRING_LENGTH: usize = 16;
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
    /// The word of a code object that holds `co_version`, which no other has had.
    code_version: Option<u64>,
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
        Layout { version: "3.8.", to_frame: &[24], previous: 24, code: 32, instruction: Index(104, 1), file: 104, name: 112, code_version: None, characters: (48, 72) },
        Layout { version: "3.9.", to_frame: &[24], previous: 24, code: 32, instruction: Index(104, 1), file: 104, name: 112, code_version: None, characters: (48, 72) },
        Layout { version: "3.10.", to_frame: &[24], previous: 24, code: 32, instruction: Index(96, 2), file: 104, name: 112, code_version: None, characters: (48, 72) },
        Layout { version: "3.11.", to_frame: &[56, 8], previous: 48, code: 32, instruction: Pointer(56, 184), file: 112, name: 120, code_version: None, characters: (48, 72) },
        Layout { version: "3.12.", to_frame: &[56, 0], previous: 8, code: 0, instruction: Pointer(56, 192), file: 112, name: 120, code_version: Some(88), characters: (40, 56) },
        Layout { version: "3.13.", to_frame: &[72], previous: 8, code: 0, instruction: Pointer(56, 200), file: 112, name: 120, code_version: Some(88), characters: (40, 56) },
        Layout { version: "3.14.", to_frame: &[72], previous: 8, code: 0, instruction: Pointer(56, 208), file: 112, name: 120, code_version: Some(88), characters: (40, 56) },
    ]
};

struct Interpreter {
    layout: &'static Layout,
    code_type: u64,
    /// The load address of the executable or library that it is in.
    bias: usize,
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
                layout: LAYOUTS
                    .iter()
                    .find(|layout| version.starts_with(layout.version) && usize::BITS == 64)?,
                code_type: global.symbol(c"PyCode_Type")? as u64,
                bias: images::bias(global.symbol(c"PyEval_EvalCode")?)?,
                thread_state: global.function(c"PyGILState_GetThisThreadState")?,
                line_of: global.function(c"PyCode_Addr2Line")?,
            })
        }
    }

    /// The calling thread's.
    #[inline(always)]
    fn innermost_frame(&self, memory: Memory) -> Option<Frame> {
        let state = Some((self.thread_state)() as u64).filter(|&state| state != 0)?;
        let address =
            self.layout.to_frame.iter().try_fold(state, |at, offset| pointer(memory, at + offset))?;
        self.frame(memory, address)
    }

    /// Reads a frame in one piece, since checking a read costs more than making it.
    #[inline]
    fn frame(&self, memory: Memory, address: u64) -> Option<Frame> {
        let Layout { previous, code, ref instruction, .. } = *self.layout;
        let (Instruction::Index(at, _) | Instruction::Pointer(at, _)) = *instruction;
        let bytes = memory.bytes(address, at + size_of::<u64>() as u64)?;
        let word = |offset: u64| Some(u64::from_ne_bytes(*bytes.get(offset as usize..)?.first_chunk()?));
        // From 3.14 the low bits of a reference are flags.
        let code = word(code)? & !3;
        let offset = match *instruction {
            Instruction::Index(_, unit) => u64::from(word(at)? as u32) * unit,
            Instruction::Pointer(_, bytecode) => word(at)?.wrapping_sub(code.wrapping_add(bytecode)),
        };
        Some(Frame { previous: word(previous)?, code, offset })
    }

    fn is_code(&self, memory: Memory, object: u64) -> bool {
        object != 0 && pointer(memory, object.wrapping_add(OBJECT_TYPE)) == Some(self.code_type)
    }

    fn describe(&self, memory: Memory, Frame { code, offset, .. }: Frame) -> Option<PythonFrame> {
        let offset = c_int::try_from(offset).ok()?;
        if !self.is_code(memory, code) {
            return None;
        }
        let file = self.string(memory, code + self.layout.file).filter(|file| file != "<shim>")?;
        // SAFETY: this is a code object, and its frame keeps it alive.
        let line_at = |offset| unsafe { (self.line_of)(code as usize, offset) }.try_into().ok();
        let function = self.string(memory, code + self.layout.name)?;
        Some(PythonFrame { file, line: line_at(offset)?, function, first_line: line_at(START)? })
    }

    /// A string's characters, and how many bytes each takes.
    fn characters<'call>(&self, memory: Memory<'call>, reference: u64) -> Option<(&'call [u8], u64)> {
        let string = pointer(memory, reference)?;
        let head = memory.bytes(string, STRING_STATE as u64 + 1)?;
        let state = Some(u64::from(head[STRING_STATE])).filter(|state| state & COMPACT != 0)?;
        let length = u64::from_ne_bytes(*head[STRING_LENGTH..].first_chunk()?);
        let (ascii, other) = self.layout.characters;
        let start = string + if state & ASCII != 0 { ascii } else { other };
        let width = (state & WIDTH) >> WIDTH.trailing_zeros();
        Some((memory.bytes(start, length.checked_mul(width)?)?, width))
    }

    fn string(&self, memory: Memory, reference: u64) -> Option<String> {
        let (bytes, width) = self.characters(memory, reference)?;
        let character = |bytes: &[u8]| {
            let code = bytes.iter().rev().fold(0, |code, &byte| code << 8 | u32::from(byte));
            // Python keeps the bytes of a path that is not UTF-8 as surrogates.
            char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        Some(bytes.chunks(width.max(1) as usize).map(character).collect())
    }
}

#[inline(always)]
fn pointer(memory: Memory, address: u64) -> Option<u64> {
    memory.word(address).filter(|&pointer| pointer != 0)
}

/// What is read of each frame on every call. The interpreter also has frames whose `code` is something else.
#[derive(Clone, Copy)]
struct Frame {
    previous: u64,
    code: u64,
    /// That of the current instruction, in the code.
    offset: u64,
}

/// The calling thread's frames, which last as long as the call.
#[derive(Clone, Copy)]
pub struct Stack<'call> {
    interpreter: &'static Interpreter,
    memory: Memory<'call>,
    innermost: Frame,
}

impl<'call> Stack<'call> {
    /// There is none unless the thread is running Python.
    #[inline]
    pub fn current(memory: Memory<'call>) -> Option<Self> {
        let interpreter = Interpreter::get()?;
        Some(Self { interpreter, memory, innermost: interpreter.innermost_frame(memory)? })
    }

    /// Innermost first.
    fn frames(self) -> impl Iterator<Item = Frame> {
        let outer = move |frame: &Frame| self.interpreter.frame(self.memory, frame.previous);
        std::iter::successors(Some(self.innermost), outer).take(DEPTH)
    }

    /// Each frame's file, line and function.
    pub fn lines(self) -> Vec<PythonFrame> {
        self.frames().filter_map(|frame| self.interpreter.describe(self.memory, frame)).collect()
    }

    /// Whether an address lies in the interpreter.
    pub fn is_interpreter(self, address: usize) -> bool {
        images::bias(address) == Some(self.interpreter.bias)
    }
}

/// Tells stacks apart, at a fraction of the cost of their [lines](Stack::lines).
impl Hash for Stack<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { interpreter, memory, .. } = *self;
        for (depth, Frame { code, offset, .. }) in self.frames().enumerate() {
            (code, offset).hash(hasher);
            // A script's code is freed once it has run, and the next one's may get its address.
            if depth < FRAMES_WITH_FILES && interpreter.is_code(memory, code) {
                interpreter.characters(memory, code + interpreter.layout.file).hash(hasher);
            }
        }
    }
}
