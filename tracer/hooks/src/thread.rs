//! What the hooks know about the calling thread.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_channel::Producer;
use cugltrace_format::Record;
use cugltrace_format::record::{self, Remark, ThreadExit};
use once_cell::race::OnceBox;

use crate::blobs::KnownBlobs;
use crate::cuda::kernels::Kernels;
use crate::gl;
use crate::link::Link;
use crate::platform::{self, Errno, ExitHook, Frame};
use crate::process::Process;
use crate::sites::Sites;

#[derive(Clone, Copy)]
enum State {
    New,
    /// Being set up, ended, or without a recording to join.
    Untraced,
    Traced(&'static Thread),
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State::New) };
}

static EXIT_HOOK: OnceBox<Option<ExitHook>> = OnceBox::new();

pub struct Thread {
    pub process: &'static Process,
    pub errno: Errno,
    pub context: RefCell<Option<Arc<gl::Context>>>,
    pub sites: RefCell<Sites>,
    pub kernels: RefCell<Kernels>,
    pub small_blobs: RefCell<KnownBlobs>,
    /// The tracer is asking the driver for something, and any complaint is not the program's.
    pub is_querying: Cell<bool>,
    /// The error that the program read, from its debug callback, during the current call.
    pub error_taken: Cell<u32>,
    link: RefCell<Link>,
    /// The frame of the traced call that the thread is in.
    call: Cell<Option<Frame>>,
    is_lost: Cell<bool>,
    exit_rounds: Cell<u32>,
}

/// Marks its thread as being in a traced call, however that call ends.
pub struct InCall(&'static Thread);

impl Drop for InCall {
    #[inline]
    fn drop(&mut self) {
        self.0.call.set(None);
    }
}

impl Thread {
    /// The calling thread, which joins the recording if this is its first call.
    #[inline]
    pub fn current() -> Option<&'static Self> {
        match STATE.get() {
            State::Traced(thread) => Some(thread),
            State::Untraced => None,
            State::New => Self::join(),
        }
    }

    /// The calling thread, if it has made a call.
    #[inline]
    pub fn known() -> Option<&'static Self> {
        if let State::Traced(thread) = STATE.get() { Some(thread) } else { None }
    }

    /// In the child of a `fork`: the ring is still the parent's.
    pub fn forget() {
        if let Some(thread) = Self::known() {
            thread.is_lost.set(true);
        }
        STATE.set(State::New);
    }

    /// Tells the trace's reader something.
    pub fn remark(text: String) {
        if let Some(thread) = Self::current() {
            thread.guard(|| thread.link().send(&Record::Remark(Remark { text })));
        }
    }

    /// Starts a traced call, unless it is made within another: a driver's own calls are not the program's.
    #[inline]
    pub fn enter(&'static self, frame: Frame) -> Option<InCall> {
        // A call that seems to be within a deeper one follows a `longjmp` out of that one.
        let is_nested = self.call.get().is_some_and(|outer| frame.is_within(outer));
        if is_nested || self.process.is_done() {
            return None;
        }
        self.call.set(Some(frame));
        Some(InCall(self))
    }

    /// Whether the innermost traced call is still the one at `frame`.
    #[inline]
    pub fn is_in(&self, frame: Frame) -> bool {
        self.call.get() == Some(frame)
    }

    #[inline]
    pub fn link(&self) -> RefMut<'_, Link> {
        self.link.borrow_mut()
    }

    /// The link, for work that cannot panic and so needs no [`Thread::guard`].
    #[inline]
    pub fn link_if_usable(&self) -> Option<RefMut<'_, Link>> {
        self.link.try_borrow_mut().ok().filter(|_| !self.is_lost.get())
    }

    /// Runs the tracer's own work. It leaves `errno` alone, and a panic only ends this thread's recording.
    #[inline(always)]
    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if self.is_lost.get() {
            return None;
        }
        let errno = self.errno.get();
        let outcome = panic::catch_unwind(AssertUnwindSafe(work)).ok();
        if outcome.is_none() {
            self.is_lost.set(true);
            self.process.lose_thread();
        }
        self.errno.set(errno);
        outcome
    }

    #[cold]
    fn join() -> Option<&'static Self> {
        STATE.set(State::Untraced);
        let thread: &Self = guarded(|| {
            let process = Process::get().filter(|process| !process.is_done())?;
            let (ring, number) = process.take_ring()?;
            Some(Box::leak(Box::new(Self::new(process, number, ring))))
        })??;
        if let Some(hook) = EXIT_HOOK.get_or_init(|| Box::new(ExitHook::new(on_exit))) {
            hook.arm(ptr::from_ref(thread).cast());
        }
        STATE.set(State::Traced(thread));
        Some(thread)
    }

    fn new(process: &'static Process, process_number: u32, ring: Producer) -> Self {
        let number = process.header.threads.fetch_add(1, Relaxed);
        let mut link = Link::new(number, ring);
        let (tid, name) = (platform::thread_id(), platform::thread_name());
        link.send(&Record::Thread(record::Thread { thread: number, process: process_number, tid, name }));
        Self {
            process,
            errno: Errno::of_this_thread(),
            context: RefCell::default(),
            sites: RefCell::new(Sites::new(process_number)),
            kernels: RefCell::default(),
            small_blobs: RefCell::new(KnownBlobs::of_thread()),
            is_querying: Cell::new(false),
            error_taken: Cell::new(0),
            link: RefCell::new(link),
            call: Cell::new(None),
            is_lost: Cell::new(false),
            exit_rounds: Cell::new(0),
        }
    }
}

/// As [`Thread::guard`], for work that belongs to no traced thread.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = Errno::keep();
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

extern "C" fn on_exit(value: *mut c_void) {
    let Some(thread) = Thread::known() else { return };
    // The program's own destructors may still make calls, so stay until the last round of them.
    thread.exit_rounds.set(thread.exit_rounds.get() + 1);
    if let Some(Some(hook)) = EXIT_HOOK.get().filter(|_| thread.exit_rounds.get() < ExitHook::ROUNDS - 1) {
        return hook.arm(value);
    }
    STATE.set(State::Untraced);
    // SAFETY: `join` leaked this box, and the only reference to it has just been dropped from `STATE`.
    let Thread { process, link, is_lost, .. } = *unsafe { Box::from_raw(value.cast::<Thread>()) };
    let mut link = link.into_inner();
    if !is_lost.get() {
        link.send(&Record::ThreadExit(ThreadExit { thread: link.thread }));
        process.return_ring(link.into_ring());
    }
}
