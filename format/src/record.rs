//! The records that a trace is made of.
//!
//! The order and types of these fields are the file format. A later minor version adds kinds of
//! record, functions and facts; it never changes a record that is here.

use serde::{Deserialize, Serialize};

pub use crate::limits::{MAX_PIECE_BYTES, MAX_RECORD_BYTES};
use crate::wire::{self, Cursor, Malformed};
use crate::{Facts, Value};

mod hex;
mod suite;

pub use suite::{Phase, Test, TestChild};

macro_rules! records {
    ($($(#[$doc:meta])* $constant:ident = $kind:literal, $name:ident($body:ty);)*) => {
        /// The byte that each record starts with.
        pub mod kind {
            $(#[doc = concat!("[`Record::", stringify!($name), "`](super::Record::", stringify!($name), ").")]
            pub const $constant: u8 = $kind;)*
        }

        /// One item of a trace file.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(tag = "event", rename_all = "snake_case")]
        pub enum Record {
            $($(#[$doc])* $name($body),)*
            /// A kind that a later version added, kept as it is.
            Unknown(UnknownRecord),
        }

        impl Record {
            /// Appends the record, with its kind and length, to `out`.
            pub fn encode(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$name(body) => wire::frame($kind, body, out),)*
                    Self::Unknown(unknown) => wire::frame_bytes(unknown.kind, &unknown.bytes, out),
                }
            }

            /// Takes one record off the front of `bytes`.
            pub fn decode(bytes: &mut &[u8]) -> Result<Self, Malformed> {
                let mut cursor = Cursor(bytes);
                let (kind, body) = cursor.record()?;
                *bytes = cursor.0;
                Self::from_body(kind, body)
            }

            pub(crate) fn from_body(kind: u8, body: &[u8]) -> Result<Self, Malformed> {
                Ok(match kind {
                    $($kind => Self::$name(wire::parse(body)?),)*
                    _ => Self::Unknown(UnknownRecord { kind, bytes: body.to_vec() }),
                })
            }

            /// Whether this version gives `kind` a meaning.
            pub fn is_known_kind(kind: u8) -> bool {
                [$($kind),*].contains(&kind)
            }
        }
    };
}

records! {
    /// How the trace was made. It comes first.
    RECORDING = 1, Recording(Recording);
    /// Describes a function before its first call.
    SIGNATURE = 2, Signature(Signature);
    /// A thread entered a function.
    ENTER = 3, Enter(Enter);
    /// A thread returned from the function that it last entered.
    RETURN = 4, Return(Return);
    /// A process is about to make its first call.
    PROCESS = 5, Process(Process);
    /// A thread is about to make its first call.
    THREAD = 6, Thread(Thread);
    /// A thread ended.
    THREAD_EXIT = 7, ThreadExit(ThreadExit);
    /// Facts learned during the thread's current call.
    FACTS = 8, Facts(OnThread<Facts>);
    /// GL gave the program a debug message, as a rule during the thread's current call.
    MESSAGE = 9, Message(OnThread<DebugMessage>);
    /// Where the program made the thread's current call.
    SITE = 10, Site(OnThread<Site>);
    /// Data that the thread's current call read, wrote or handed over.
    CONTENTS = 11, Contents(OnThread<Contents>);
    /// Part of the bytes that [`Contents`] refer to.
    BLOB = 12, Blob(BlobPiece);
    /// Calls are missing from here on.
    GAP = 13, Gap(Remark);
    /// Something about the recording that its reader should be told.
    REMARK = 14, Remark(Remark);
    /// A thread received a fault signal.
    FAULT = 15, Fault(Fault);
    /// The recorded program ended.
    EXIT = 16, Exit(Exit);
    /// The [`Site::library`] of the site just before it.
    LIBRARY = 17, Library(OnThread<Vec<LibraryFrame>>);
    /// Where a thread was when it got the [`Fault`] that follows.
    FAULT_SITE = 18, FaultSite(FaultSite);
    /// One of the program's descendants ended badly.
    CHILD_EXIT = 19, ChildExit(ChildExit);
    /// A process that runs tests reached a phase of one.
    TEST = 20, Test(Test);
    /// A process was started by one that runs tests.
    TEST_CHILD = 21, TestChild(TestChild);
}

/// Appends an [`Enter`] record without building one.
pub fn encode_enter(id: u16, thread: u32, time: u64, args: &[Value], out: &mut Vec<u8>) {
    wire::frame_with(kind::ENTER, out, |out| {
        for number in [id.into(), thread.into(), time, args.len() as u64] {
            wire::push_number(out, number);
        }
        for value in args {
            wire::push_value(out, value);
        }
    });
}

/// Appends a [`Return`] record without building one.
pub fn encode_return(
    thread: u32,
    time: u64,
    result: u32,
    returned: &Value,
    outputs: &[(u8, Value)],
    out: &mut Vec<u8>,
) {
    wire::frame_with(kind::RETURN, out, |out| {
        for number in [thread.into(), time, result.into()] {
            wire::push_number(out, number);
        }
        wire::push_value(out, returned);
        wire::push_number(out, outputs.len() as u64);
        for (position, value) in outputs {
            out.push(*position);
            wire::push_value(out, value);
        }
    });
}

/// As much of a command line as surely fits in a record.
pub fn shortened(mut command: Vec<String>) -> Vec<String> {
    /// The most that the length before a word takes.
    const LENGTH_BYTES: usize = 5;
    let mut bytes = 0;
    command.retain(|word| {
        bytes += LENGTH_BYTES + word.len();
        bytes <= MAX_RECORD_BYTES / 2
    });
    command
}

/// How a trace was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    /// The name and version of the writer.
    pub tool: String,
    /// The operating system: `linux` or `windows`.
    pub system: String,
    /// The processor, such as `x86_64`.
    pub architecture: String,
    /// The width of a pointer.
    pub pointer_bits: u32,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The start, in seconds since 1970.
    pub started: u64,
    /// CUDA was simulated, so its results are the model's.
    pub simulated: bool,
    /// Buffer and texture contents were recorded.
    pub contents: bool,
    /// The trace was made from another one, so its results are the model's.
    pub derived: bool,
    /// Other facts about the machine.
    pub facts: Facts,
}

impl Default for Recording {
    fn default() -> Self {
        Self {
            tool: String::new(),
            system: String::new(),
            architecture: String::new(),
            pointer_bits: 64,
            command: Vec::new(),
            started: 0,
            simulated: false,
            contents: false,
            derived: false,
            facts: Facts::default(),
        }
    }
}

/// A function's name and types, for readers that do not know its id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    /// The id that [`Enter`] uses.
    pub id: u16,
    /// The exported name.
    pub name: String,
    /// Each parameter's name and type.
    pub parameters: Vec<(String, String)>,
    /// The type of the return value.
    pub returns: String,
}

/// The start of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enter {
    /// The function's id. (JSON keeps the key `function` for whole calls.)
    pub id: u16,
    /// The calling thread.
    pub thread: u32,
    /// Microseconds since the recording started, or 0 if the clock was not read.
    pub time: u64,
    /// One value a parameter. Outputs are [`Value::Absent`] or [`Value::Null`].
    pub args: Vec<Value>,
}

/// The end of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Return {
    /// The calling thread.
    pub thread: u32,
    /// As [`Enter::time`].
    pub time: u64,
    /// The number that CUDA returned, the GL error raised, 1 if EGL, GLX or WGL reported failure, or 0.
    pub result: u32,
    /// The return value, unless that is `result` or there is none.
    pub returned: Value,
    /// The outputs that the call wrote, each with its parameter's position.
    pub outputs: Vec<(u8, Value)>,
}

/// A process image: a `fork` or an `exec` starts a new one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Process {
    /// Its number in this trace.
    pub process: u32,
    /// The system's id for it.
    pub pid: u32,
    /// The system's id for its parent.
    pub parent_pid: u32,
    /// The width of its pointers.
    pub pointer_bits: u32,
    /// The path of its program.
    pub executable: String,
    /// Its command line.
    pub command: Vec<String>,
}

/// A thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thread {
    /// Its number in this trace, which no other thread of any process has.
    pub thread: u32,
    /// The [`Process::process`] that it belongs to.
    pub process: u32,
    /// The system's id for it.
    pub tid: u32,
    /// Its name, if it has one.
    pub name: String,
}

/// The end of a thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ThreadExit {
    /// The thread.
    pub thread: u32,
}

/// Something that belongs to the call that a thread is in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OnThread<T> {
    /// The thread.
    pub thread: u32,
    /// What belongs to its call.
    pub detail: T,
}

/// The arguments of a GL debug callback.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DebugMessage {
    /// A `GL_DEBUG_SOURCE_*`.
    pub source: u32,
    /// A `GL_DEBUG_TYPE_*`.
    #[serde(rename = "type")]
    pub kind: u32,
    /// The driver's number for the message.
    pub id: u32,
    /// A `GL_DEBUG_SEVERITY_*`.
    pub severity: u32,
    /// The message.
    pub text: String,
}

/// A place in the program. What is not known is empty or 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    /// The source file's path.
    pub file: String,
    /// The line in it, from 1.
    pub line: u32,
    /// The calling function.
    pub caller: String,
    /// The path of the executable or library.
    pub module: String,
    /// The return address, less the module's load address.
    pub offset: u64,
    /// The call came through the CUDA runtime, so the program spells it `cuda...`.
    pub via_runtime: bool,
    /// The runtime function that the program called, if its symbols say.
    pub runtime_function: String,
    /// The calls that led to [`Site::caller`], innermost first.
    pub callers: Vec<Caller>,
    /// The libraries that made the call for this line, innermost first. A record of its own holds them.
    #[serde(skip)]
    pub library: Vec<LibraryFrame>,
}

impl Site {
    /// Appends the records that make it the site of the current call of `thread`.
    pub fn encode(&self, thread: u32, out: &mut Vec<u8>) {
        wire::frame(kind::SITE, &(thread, self), out);
        if !self.library.is_empty() {
            wire::frame(kind::LIBRARY, &(thread, &self.library), out);
        }
    }

    /// The place to show beside it: the library's innermost line, or else its innermost address.
    pub fn library_line(&self) -> Option<&LibraryFrame> {
        self.library.iter().find(|frame| frame.line != 0).or(self.library.first())
    }
}

/// A place in a library, between a [`Site`] and its call. What is not known is empty or 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LibraryFrame {
    /// The source file's path.
    pub file: String,
    /// The line in it, from 1.
    pub line: u32,
    /// The function that the line is in.
    pub caller: String,
    /// The path of the executable or library.
    pub module: String,
    /// The return address, less the module's load address.
    pub offset: u64,
}

/// A call further out than a [`Site`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Caller {
    /// The source file's path.
    pub file: String,
    /// The line in it, from 1.
    pub line: u32,
    /// The function that the line is in. Where there is no line, its module and offset come first.
    pub caller: String,
}

/// Bytes that a call read, wrote or handed over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    /// Whose bytes they are.
    pub of: Owner,
    /// The blob that holds them. All its pieces come before this record.
    pub blob: u64,
    /// The blob's length.
    pub size: u64,
}

/// Whose bytes some [`Contents`] are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Owner {
    /// The host memory that a parameter points to: before the call for an input, after it for an
    /// output. For a 2D or 3D CUDA copy, the host side's rows, packed.
    Parameter {
        /// The parameter's position.
        position: u8,
    },
    /// Part of a GL mapping, just before the call consumed it.
    Mapping {
        /// The buffer's name in the thread's current context.
        buffer: u32,
        /// Where the bytes start in the buffer.
        offset: u64,
    },
    /// A whole shared buffer, just after CUDA's map or just before its unmap.
    SharedBuffer {
        /// The resource's handle, or the GL name if the deprecated interface registered it.
        resource: u64,
    },
    /// One level of one layer of a shared image, taken as [`Owner::SharedBuffer`] is. Rows are packed.
    SharedImage {
        /// The resource's handle.
        resource: u64,
        /// The array layer or cube face.
        layer: u32,
        /// The mipmap level.
        level: u32,
        /// Width, height and depth in texels, each at least 1.
        extent: [u32; 3],
        /// A `CUarray_format`.
        format: u32,
        /// Channels in a texel.
        channels: u32,
    },
}

/// At most [`MAX_PIECE_BYTES`] of a blob. A blob's pieces come in order, and an empty blob has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlobPiece {
    /// The blob's number in this trace.
    pub blob: u64,
    /// Where the piece starts in the blob.
    pub offset: u64,
    /// The piece.
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
}

/// A sentence for the reader of the trace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remark {
    /// The sentence, without a capital or a full stop.
    pub text: String,
}

/// A signal or exception raised by an instruction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// The thread that ran the instruction.
    pub thread: u32,
    /// The signal's number, or on Windows the exception's code.
    pub signal: u32,
    /// The address that could not be reached.
    pub address: u64,
}

/// The place of a [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FaultSite {
    /// The thread that ran the instruction.
    pub thread: u32,
    /// The program's own line.
    pub site: Site,
    /// The site's [`Site::library`].
    #[serde(default)]
    pub library: Vec<LibraryFrame>,
}

/// How the recorded program ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Exit {
    /// Its exit code, if `signal` is 0.
    pub code: u32,
    /// The signal or exception that killed it, or 0.
    pub signal: u32,
}

/// How a descendant of the program ended: any that crashed, and one that made calls and then failed or was killed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChildExit {
    /// The system's id for it, or 0 if that is not known.
    pub pid: u32,
    /// Its executable or command, if that is known.
    pub name: String,
    /// Its exit code, if `signal` is 0.
    pub code: u32,
    /// The signal or exception that killed it, or 0.
    pub signal: u32,
}

/// A record that this version cannot interpret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnknownRecord {
    /// Its kind.
    pub kind: u8,
    /// Its body.
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
}
