//! Recognises Python frames that have been seen before, without reading them afresh.

use cugltrace_capture::Memory;

use super::{FRAMES_WITH_FILES, Instruction, Interpreter, OBJECT_TYPE, STRING_LENGTH, Stack};

const WORD: usize = size_of::<usize>();

/// The words of the interpreter's that decide what a thread's frames are.
#[derive(Default)]
pub struct Snapshot {
    thread_state: usize,
    /// Each with its address. A word lies in the thread's state, or in an object that an earlier one points to.
    words: Vec<(usize, usize)>,
    /// Whether every word could be read, and the layout has proved right.
    is_whole: bool,
}

/// The calling thread's state, or 0 if it has never run Python.
#[inline(always)]
pub fn thread_state() -> usize {
    Interpreter::get().map_or(0, |interpreter| (interpreter.thread_state)())
}

impl Snapshot {
    /// Whether the thread with this state, which is the calling one, has the same frames now.
    #[inline(always)]
    pub fn holds(&self, thread_state: usize) -> bool {
        // SAFETY: each word lies in the live state, or in an object that a word just compared keeps alive.
        let is_same =
            |&(address, word): &(usize, usize)| unsafe { (address as *const usize).read_unaligned() } == word;
        self.is_whole && self.thread_state == thread_state && self.words.iter().all(is_same)
    }

    /// Makes this one of the calling thread's frames.
    pub fn retake(&mut self, memory: Memory) {
        self.words.clear();
        self.thread_state = thread_state();
        self.is_whole = match Interpreter::get().filter(|_| self.thread_state != 0) {
            Some(interpreter) => self.add_frames(interpreter, memory).is_some(),
            None => true,
        };
    }

    /// How many words it has.
    pub fn size(&self) -> usize {
        self.words.len()
    }

    fn add_frames(&mut self, interpreter: &Interpreter, memory: Memory) -> Option<()> {
        let layout = interpreter.layout;
        let (Instruction::Index(instruction, _) | Instruction::Pointer(instruction, _)) = layout.instruction;
        let mut address = self.thread_state as u64;
        for offset in layout.to_frame {
            address = self.add(memory, address + offset)?;
            if address == 0 {
                return Some(());
            }
        }
        let (mut files, mut has_code) = (Vec::new(), false);
        for (depth, frame) in Stack::current(memory)?.frames().enumerate() {
            self.add(memory, address + instruction)?;
            self.add(memory, address + layout.code)?;
            // Other code may come to have this one's address.
            if depth < FRAMES_WITH_FILES && interpreter.is_code(memory, frame.code) {
                has_code = true;
                self.add(memory, frame.code + OBJECT_TYPE)?;
                match layout.code_version {
                    Some(version) => _ = self.add(memory, frame.code + version)?,
                    None => self.add_file(interpreter, memory, frame.code, &mut files)?,
                }
            }
            address = self.add(memory, address + layout.previous)?;
        }
        has_code.then_some(())
    }

    /// Adds the name of a code object's file. Its characters are left out if it is among the `added` ones.
    fn add_file(
        &mut self,
        interpreter: &Interpreter,
        memory: Memory,
        code: u64,
        added: &mut Vec<u64>,
    ) -> Option<()> {
        let reference = code + interpreter.layout.file;
        let file = self.add(memory, reference)?;
        if !added.contains(&file) {
            added.push(file);
            self.add(memory, file + STRING_LENGTH as u64)?;
            // A zero follows the characters, so their last word lies within the string.
            for characters in interpreter.characters(memory, reference)?.0.chunks(WORD) {
                self.add(memory, characters.as_ptr() as u64)?;
            }
        }
        Some(())
    }

    fn add(&mut self, memory: Memory, address: u64) -> Option<u64> {
        let word = memory.word(address)?;
        self.words.push((address as usize, word as usize));
        Some(word)
    }
}
