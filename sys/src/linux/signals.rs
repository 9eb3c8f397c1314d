//! Passing the signals that this process gets on to its child.

use std::ffi::{c_int, c_void};
use std::process::Child;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::{mem, ptr};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};

use crate::wait::Event;

const PASSED_ON: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// One bit for each signal that is waiting to be passed on.
static PENDING: AtomicU32 = AtomicU32::new(0);
static EVENT: AtomicPtr<Event> = AtomicPtr::new(ptr::null_mut());

/// While this lives, the process outlasts the signals that end its child. Handlers, unlike a mask or an
/// ignored signal, are not inherited by the child.
pub struct Signals {
    previous: Vec<(c_int, libc::sigaction)>,
}

impl Signals {
    /// Sets `event` at each signal, and when the child ends.
    pub fn catch(event: &'static Event) -> Self {
        EVENT.store(ptr::from_ref(event).cast_mut(), SeqCst);
        // SAFETY: zeros are a valid `sigaction`, and the handler touches only atomics and a futex.
        let catch = |signal| unsafe {
            let (mut previous, mut action): (libc::sigaction, libc::sigaction) = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut previous);
            // What `nohup` ignores stays ignored, for the child too.
            if previous.sa_sigaction != libc::SIG_IGN || signal == SIGCHLD {
                action.sa_sigaction = on_signal as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
            (signal, previous)
        };
        Self { previous: PASSED_ON.into_iter().chain([SIGCHLD, SIGXFSZ]).map(catch).collect() }
    }

    /// Sends the child the signals that other processes have sent to this one.
    pub fn pass_on(&self, child: &Child) {
        let pending = PENDING.swap(0, SeqCst);
        for signal in PASSED_ON.into_iter().filter(|signal| pending & 1 << signal != 0) {
            // SAFETY: it takes no pointer.
            unsafe { libc::kill(child.id() as i32, signal) };
        }
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for (signal, action) in &self.previous {
            // SAFETY: the action is the one that the system gave.
            unsafe { libc::sigaction(*signal, action, ptr::null_mut()) };
        }
    }
}

extern "C" fn on_signal(signal: c_int, information: &libc::siginfo_t, _: *mut c_void) {
    // A terminal's signals come from the kernel, and reach the child by themselves.
    if information.si_code <= libc::SI_USER {
        PENDING.fetch_or(1 << signal, SeqCst);
    }
    // SAFETY: `catch` stored a static reference before it installed this handler.
    unsafe { &*EVENT.load(SeqCst) }.set();
}
