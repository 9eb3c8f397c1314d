//! What the recorder knows about the calling thread.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_capture::Memory;
use cugltrace_channel::{Header, Producer};
use cugltrace_format::record::{self, Remark, ThreadExit};
use cugltrace_format::table::functions;
use cugltrace_format::{Call, Record};
use cugltrace_sys::arch::Frame;
use cugltrace_sys::errno::{self, Errno};
use cugltrace_sys::fork::{self, PerProcess};
use cugltrace_sys::thread::{self as system_thread, ExitHook};
use cugltrace_sys::{faults, log, readable};
use once_cell::race::OnceBox;

use crate::blobs::Blobs;
use crate::cuda::{kernels, mapped_span};
use crate::gl;
use crate::process::{self, Process};
use crate::sites::Sites;
use crate::writer::Writer;

#[derive(Clone, Copy)]
enum State {
    New,
    /// Being set up, ended, or without a recording to join.
    Untraced,
    /// A box that `on_exit` frees.
    Traced(NonNull<Thread>),
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State::New) };
}

static EXIT_HOOK: OnceBox<Option<ExitHook>> = OnceBox::new();

pub struct Thread {
    pub process: &'static Process,
    pub gl: gl::ThreadState,
    pub kernels: RefCell<kernels::ThreadState>,
    pub sites: RefCell<Sites>,
    pub blobs: Option<Blobs>,
    pub writer: RefCell<Writer>,
    pub decoded: RefCell<Call>,
    errno: Errno,
    /// The [`Frame::position`] of the traced call that the thread is in, or 0.
    call: Cell<usize>,
    is_lost: Cell<bool>,
    exit_rounds: Cell<u32>,
}

/// Marks its thread as being in a traced call, however that call ends.
pub struct InCall(&'static Thread);

impl Drop for InCall {
    #[inline]
    fn drop(&mut self) {
        self.0.call.set(0);
    }
}

impl Thread {
    /// The calling thread, which joins the recording if this is its first call.
    #[inline]
    pub fn current() -> Option<&'static Self> {
        match STATE.get() {
            State::Traced(_) => Self::known(),
            State::Untraced => None,
            State::New => Self::join(),
        }
    }

    /// The calling thread, if it has made a call.
    #[inline]
    pub fn known() -> Option<&'static Self> {
        // SAFETY: a `Thread` cannot be shared with another, and is freed only as its own ends, outside any call.
        if let State::Traced(thread) = STATE.get() { Some(unsafe { thread.as_ref() }) } else { None }
    }

    /// In the child of a `fork`: the ring is still the parent's.
    extern "C" fn forget() {
        if let Some(thread) = Self::known() {
            thread.is_lost.set(true);
        }
        STATE.set(State::New);
    }

    /// Tells the trace's reader something.
    pub fn remark(text: String) {
        if let Some(thread) = Self::current() {
            thread.guard(|| thread.writer().remark(text));
        }
    }

    /// Says that the program's calls from here on are not those that it would make alone.
    pub fn gap(text: &str) {
        if let Some(thread) = Self::current() {
            thread.guard(|| thread.writer().send(&Record::Gap(Remark { text: text.to_owned() })));
        }
    }

    /// Starts a traced call, unless it is made within another: a driver's own calls are not the program's.
    #[inline]
    pub fn enter(&'static self, frame: Frame) -> Option<InCall> {
        // A call that seems to be within a deeper one follows a `longjmp` out of that one.
        let is_nested = frame.position() < self.call.get();
        if is_nested || self.process.is_done() {
            return None;
        }
        self.call.set(frame.position());
        Some(InCall(self))
    }

    /// Whether the innermost traced call is still the one at `frame`.
    #[inline]
    pub fn is_in(&self, frame: Frame) -> bool {
        self.call.get() == frame.position()
    }

    pub fn is_in_any_call(&self) -> bool {
        self.call.get() != 0
    }

    #[inline]
    pub fn writer(&self) -> RefMut<'_, Writer> {
        self.writer.borrow_mut()
    }

    /// The writer, for work that cannot panic and so needs no [`Thread::guard`].
    #[inline]
    pub fn writer_if_usable(&self) -> Option<RefMut<'_, Writer>> {
        self.writer.try_borrow_mut().ok().filter(|_| !self.is_lost.get())
    }

    /// Runs the tracer's own work. It leaves `errno` alone, and a panic only ends this thread's recording.
    #[inline(always)]
    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if self.is_lost.get() {
            return None;
        }
        let _errno = self.errno.keep();
        let outcome = panic::catch_unwind(AssertUnwindSafe(work)).ok();
        if outcome.is_none() {
            self.lose();
        }
        outcome
    }

    #[cold]
    fn lose(&self) {
        log!("this thread is not recorded from here on, since the recorder has failed");
        self.is_lost.set(true);
        self.process.lose_thread();
    }

    #[cold]
    fn join() -> Option<&'static Self> {
        STATE.set(State::Untraced);
        let thread = guarded(|| {
            let process = this_process()?;
            if process.is_done() {
                log!("this thread is not recorded: the recording has ended");
                return None;
            }
            let (ring, number) = process.take_ring()?;
            if let Some(simulator) = &process.simulator {
                simulator.connect(hide_gl);
            }
            Some(Box::leak(Box::new(Self::new(process, number, ring))))
        })??;
        let exit_hook = EXIT_HOOK.get_or_init(|| {
            fork::in_every_child(Self::forget);
            Box::new(ExitHook::new(on_exit))
        });
        if let Some(hook) = exit_hook {
            hook.arm();
        }
        STATE.set(State::Traced(thread.into()));
        Self::known()
    }

    fn new(process: &'static Process, process_number: u32, ring: Producer) -> Self {
        let number = process.header.threads.fetch_add(1, Relaxed);
        let mut writer = Writer::new(number, process.header, ring);
        let (tid, name) = (system_thread::id(), system_thread::name());
        writer.send(&Record::Thread(record::Thread { thread: number, process: process_number, tid, name }));
        Self {
            process,
            errno: Errno::of_this_thread(),
            gl: gl::ThreadState::default(),
            kernels: RefCell::default(),
            sites: RefCell::new(Sites::new(process_number)),
            blobs: process.blobs.as_ref().map(Blobs::new),
            writer: RefCell::new(writer),
            decoded: RefCell::new(Call::new(&functions::glFlush, number, Vec::new())),
            call: Cell::new(0),
            is_lost: Cell::new(false),
            exit_rounds: Cell::new(0),
        }
    }
}

/// As [`Thread::guard`], for work that belongs to no traced thread.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = errno::keep();
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

/// This process, unless nothing is recording it.
fn this_process() -> Option<&'static Process> {
    static PROCESS: PerProcess<Option<Process>> = PerProcess::new(|| {
        let channel = process::channel()?;
        faults::watch(Box::leak(Box::new(FaultSites(channel.header()))));
        Some(Process::new(channel))
    });
    PROCESS.get().as_ref()
}

/// Passes each fault on to the header. If the CPU has touched a device pointer, it also sends where, from the
/// signal handler of the thread that did.
struct FaultSites(&'static Header);

impl faults::Observer for FaultSites {
    fn faulted(&self, signal: u32, address: u64) {
        self.0.faulted(signal, address);
        // Any other fault may be within `malloc`, where a stack cannot be taken.
        if mapped_span::contains(address)
            && let Some(thread) = Thread::current()
            && let Some(mut writer) = thread.writer_if_usable()
            && let Ok(sites) = thread.sites.try_borrow()
        {
            // SAFETY: only the interpreter's frames are read, which last until this thread goes on.
            let memory = unsafe { Memory::checked(&address, readable::is_readable) };
            thread.guard(|| sites.send_fault(&mut writer, memory));
        }
    }

    fn recovered(&self) {
        self.0.recovered();
    }

    fn dying(&self, signal: u32) {
        self.0.dying(signal);
    }
}

/// The recorder's side of [`cugltrace_capture::simulator::HideGl`].
unsafe extern "C" fn hide_gl(work: unsafe extern "C" fn(*mut c_void), data: *mut c_void) {
    let Some(thread) = Thread::known() else { return };
    thread.guard(|| {
        let earlier_error = thread.gl.take_error();
        if earlier_error != 0 {
            thread.writer().earlier_gl_error(earlier_error);
        }
        thread.gl.ask(|_| {
            // SAFETY: the simulator gives a function with its own argument.
            unsafe { work(data) };
            Some(())
        })
    });
}

extern "C" fn on_exit(_: *mut c_void) {
    let (State::Traced(pointer), Some(thread)) = (STATE.get(), Thread::known()) else { return };
    // The program's own destructors may still make calls, so stay until the last round of them.
    thread.exit_rounds.set(thread.exit_rounds.get() + 1);
    if let Some(Some(hook)) = EXIT_HOOK.get()
        && thread.exit_rounds.get() + 1 < ExitHook::ROUNDS
    {
        return hook.arm();
    }
    STATE.set(State::Untraced);
    // SAFETY: `join` leaked this box, and the only pointer to it has just been dropped from `STATE`.
    let Thread { process, writer, is_lost, .. } = *unsafe { Box::from_raw(pointer.as_ptr()) };
    let mut writer = writer.into_inner();
    if !is_lost.get() {
        writer.send(&Record::ThreadExit(ThreadExit { thread: writer.thread }));
        process.return_ring(writer.into_ring());
    }
}
