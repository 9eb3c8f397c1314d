//! Under `--simulate-cuda`, tells the simulated driver of each GL call, and lets it refuse one.

use cugltrace_capture::Arguments;
use cugltrace_capture::simulator::{HideGl, SYMBOL, Table};
use cugltrace_sys::loader::Library;
use cugltrace_sys::module;

pub struct Simulator(&'static Table);

impl Simulator {
    /// The simulated driver, if the launcher has loaded it.
    pub fn find() -> Option<Self> {
        let table = Library::GLOBAL.symbol(SYMBOL);
        // SAFETY: the symbol is a `Table`, in a preloaded library that was built together with this one.
        table.map(|table| Self(unsafe { &*(table as *const Table) }))
    }

    /// Whether an address lies in its library.
    pub fn holds(&self, address: usize) -> bool {
        module::are_together(address, &raw const *self.0 as usize)
    }

    pub fn connect(&self, hide_gl: HideGl) {
        (self.0.connect)(hide_gl);
    }

    /// The error with which NVIDIA's driver would refuse a GL call on CUDA's account, or 0.
    #[cold]
    pub fn refusal(&self, arguments: &Arguments) -> u32 {
        // SAFETY: the words are that function's arguments.
        unsafe { (self.0.before_gl)(arguments.function.id, arguments.words.as_ptr()) }
    }

    /// Reports how a GL, EGL or GLX call ended.
    #[cold]
    pub fn report(&self, arguments: &Arguments, returned: u64, result: u32) {
        // SAFETY: the words are that function's arguments.
        unsafe { (self.0.after_gl)(arguments.function.id, arguments.words.as_ptr(), returned, result) };
    }
}
