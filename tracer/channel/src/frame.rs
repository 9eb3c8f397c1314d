//! What a ring holds besides the trace's records. These are framed as records are, with kinds from
//! the top of the range, and never reach the file.

use cugltrace_format::paths;
use cugltrace_format::record::Owner;
use cugltrace_format::wire::{self, Buffer, Cursor, Packer};
use serde::{Deserialize, Serialize};

/// A ticket, in 8 bytes: the place of what follows among the records of all rings.
pub const TICKET: u8 = 0xF0;
/// A [`Stack`].
pub const STACK: u8 = 0xF1;
/// A [`key`] with a [`Stack::id`]: where the thread's current call was made.
pub const AT: u8 = 0xF2;
/// Nothing: the call that is about to return has failed.
pub const FAILED: u8 = 0xF3;
/// A [`key`], and then a whole record for the launcher to keep until the thread ends.
pub const KEEP: u8 = 0xF4;
/// A [`key`]: stands for the record that was kept under it.
pub const KEPT: u8 = 0xF5;
/// As [`AT`], for where the thread has had a fault.
pub const FAULT_AT: u8 = 0xF6;
/// A [`Reading`].
pub const READING: u8 = 0xF7;
/// A thread's number and a [`Topic`]: it is about to [wait for a reply](crate::Producer::receive).
pub const TOPIC: u8 = 0xFB;
/// A [`Stopped`].
pub const STOPPED: u8 = 0xFC;

/// A thread's number and an id.
#[inline]
pub fn key(thread: u32, id: u64) -> [u8; 12] {
    let mut key = [0; 12];
    key[..4].copy_from_slice(&thread.to_le_bytes());
    key[4..].copy_from_slice(&id.to_le_bytes());
    key
}

/// The parts of the [`key`] that `body` starts with, and what follows it.
#[inline]
pub fn split_key(body: &[u8]) -> Option<(u32, u64, &[u8])> {
    let (thread, rest) = body.split_first_chunk()?;
    let (id, rest) = rest.split_first_chunk()?;
    Some((u32::from_le_bytes(*thread), u64::from_le_bytes(*id), rest))
}

/// The callers of a traced function, from which the launcher picks the call's site.
#[derive(Debug, Default, Hash, Serialize, Deserialize)]
pub struct Stack {
    /// Tells it from the other stacks of the recording.
    pub id: u64,
    /// The executable and libraries that it goes through.
    pub modules: Vec<Module>,
    /// Innermost first: an index into `modules`, and a return address less that module's load address.
    pub native: Vec<(usize, u64)>,
    /// Python's frames, innermost first. They lie outside the native ones.
    pub python: Vec<PythonFrame>,
    /// The id of the CUDA runtime's function that it goes through, if the recorder saw that called.
    pub runtime_function: Option<u16>,
}

/// One build of an executable or library.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    /// Its path, which need not be text.
    pub path: Vec<u8>,
    /// The linker's id for the build, if it gave one.
    pub build_id: Vec<u8>,
}

impl Module {
    /// Whether it belongs to the system or to a Python package, and so is not the user's own code.
    pub fn is_installed(&self) -> bool {
        paths::is_installed(&String::from_utf8_lossy(&self.path))
    }
}

/// A call in Python.
#[derive(Debug, Default, Hash, Serialize, Deserialize)]
pub struct PythonFrame {
    /// The source file's path.
    pub file: String,
    /// The line of the call.
    pub line: u32,
    /// The function that it is in.
    pub function: String,
    /// The line on which that function starts.
    pub first_line: u32,
}

/// What a process that runs tests asks the launcher about.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Topic {
    /// How it is being recorded and linted.
    Recording,
    /// The findings of the test that it is in.
    Test,
    /// All its findings, now that the tests are over.
    Session,
}

impl Topic {
    /// As the pytest plug-in numbers them.
    pub const ALL: [Self; 3] = [Self::Recording, Self::Test, Self::Session];
}

/// Contents of a thread's current call, for the launcher to make a blob of.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reading {
    /// The thread.
    pub thread: u32,
    /// Whose bytes they are.
    pub of: Owner,
    /// How many there are.
    pub size: u64,
    /// The [`Slot`](crate::Slot) that they will be in. With none, they have just been sent as the pieces of a blob
    /// that has the thread's number.
    pub slot: Option<u32>,
    /// There is one if they are a shared resource's.
    pub hand_off: Option<HandOff>,
}

/// What the launcher needs to choose among the readings of shared resources.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HandOff {
    /// Stands for the resource in [`Header::decline`](crate::Header::decline), until anything gets a new name.
    pub key: u64,
    /// CUDA is handing the resource back.
    pub is_end: bool,
}

/// Where a thread is that has been told to [stop](crate::Answer::Stop).
#[derive(Debug, Serialize, Deserialize)]
pub struct Stopped {
    /// The system's id for it.
    pub tid: u32,
    /// Python's frames, innermost first.
    pub python: Vec<PythonFrame>,
}

impl Stack {
    /// Appends its frame.
    pub fn encode(&self, out: &mut Vec<u8>) {
        wire::frame(STACK, self, out);
    }

    /// Reads a frame's body.
    pub fn decode(body: &[u8]) -> Option<Self> {
        wire::parse(body).ok()
    }
}

/// Writes a frame with a short body, and gives its length.
#[inline]
pub fn put(out: &mut Buffer, kind: u8, body: &[u8]) -> usize {
    let mut frame = Packer::new(out);
    frame.bytes(body);
    frame.finish(kind)
}

/// The kind, body and whole length of the frame or record that `bytes` start with, if all of it is there.
#[inline(always)]
pub fn first(bytes: &[u8]) -> Option<(u8, &[u8], usize)> {
    let mut cursor = Cursor(bytes);
    let (kind, body) = (cursor.byte().ok()?, cursor.bytes().ok()?);
    Some((kind, body, bytes.len() - cursor.0.len()))
}

/// The whole length of the frame or record that `bytes` start with, if they get as far as giving it.
pub fn length(bytes: &[u8]) -> Option<usize> {
    let mut cursor = Cursor(bytes.get(1..)?);
    cursor.number::<usize>().ok()?.checked_add(bytes.len() - cursor.0.len())
}
