//! Under `--simulate-cuda`, tells the simulated driver of each GL call, and lets it refuse one.

use std::ffi::c_void;

use cugltrace_capture::simulator::{SYMBOL, Table};

use crate::call::Call;
use crate::gl;
use crate::hook::Pending;
use crate::platform::{self, Library};
use crate::thread::Thread;

/// The simulated driver's entry points.
pub struct Simulator(&'static Table);

impl Simulator {
    /// The simulated driver, if the launcher has loaded it.
    pub fn find() -> Option<Self> {
        // SAFETY: that is the type of the simulator's export, which is built together with this.
        let table = unsafe { Library::GLOBAL.function::<&Table>(SYMBOL) };
        platform::clear_dlerror();
        table.inspect(|table| (table.connect)(hide_gl)).map(Self)
    }

    /// Makes a GL call, unless NVIDIA's driver would refuse it on CUDA's account.
    #[cold]
    pub fn proceed(&self, call: &Call, pending: &Pending) -> u64 {
        // SAFETY: the words are that function's arguments.
        match unsafe { (self.0.before_gl)(call.arguments.function.id, pending.words.as_ptr()) } {
            0 => pending.proceed(),
            error => {
                gl::raise(call.thread, error);
                0
            }
        }
    }

    /// Reports how a GL, EGL or GLX call ended.
    #[cold]
    pub fn report(&self, call: &Call, returned: u64, result: u32) {
        let arguments = &call.arguments;
        // SAFETY: the words are that function's arguments.
        unsafe { (self.0.after_gl)(arguments.function.id, arguments.words.as_ptr(), returned, result) };
    }
}

/// Runs the simulator's own GL calls, and hides from the program any error or debug message that they cause.
unsafe extern "C" fn hide_gl(work: unsafe extern "C" fn(*mut c_void), data: *mut c_void) {
    let Some(thread) = Thread::known() else { return };
    thread.guard(|| {
        let earlier_error = gl::take_error(thread);
        if earlier_error != 0 {
            gl::report_earlier_error(thread, earlier_error);
        }
        gl::ask(thread, |_| {
            // SAFETY: the caller vouches for the two.
            unsafe { work(data) };
            Some(())
        })
    });
}
