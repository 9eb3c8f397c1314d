//! What the hooks know about this process.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, fs, ptr};

use cugltrace_channel::{Channel, Header, Producer, VARIABLE};
use cugltrace_format::{Record, record};
use once_cell::race::OnceBox;
use rustc_hash::FxHashMap;

use crate::blobs::KnownBlobs;
use crate::platform::{self, faults};
use crate::simulator::Simulator;
use crate::thread::Thread;
use crate::{cuda, gl};

/// Replaced after `fork`, when any lock in the old one may be held by a thread that is gone.
static PROCESS: AtomicPtr<Process> = AtomicPtr::new(ptr::null_mut());

pub struct Process {
    pub header: &'static Header,
    pub records_contents: bool,
    pub simulator: Option<Simulator>,
    pub gl_contexts: Mutex<FxHashMap<u64, Arc<gl::Context>>>,
    pub debug_callbacks: Mutex<gl::debug::Callbacks>,
    pub cuda: cuda::State,
    pub blobs: Mutex<KnownBlobs>,
    channel: &'static Channel,
    /// Its number in the trace, once it has been announced.
    number: OnceLock<u32>,
    /// The rings of threads that have ended.
    spare_rings: Mutex<Vec<Producer>>,
    has_lost_thread: AtomicBool,
}

impl Process {
    /// This process, unless nothing is recording it.
    pub fn get() -> Option<&'static Self> {
        if PROCESS.load(Acquire).is_null() {
            let new = Box::into_raw(Box::new(Self::new(channel()?)));
            // The loser of a race leaks a few empty tables.
            let _ = PROCESS.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire);
        }
        // SAFETY: a process is never freed.
        unsafe { PROCESS.load(Acquire).as_ref() }
    }

    fn new(channel: &'static Channel) -> Self {
        Self {
            header: channel.header(),
            records_contents: channel.header().contents.load(Relaxed) != 0,
            simulator: Simulator::find(),
            gl_contexts: Mutex::default(),
            debug_callbacks: Mutex::default(),
            cuda: cuda::State::default(),
            blobs: Mutex::new(KnownBlobs::of_process()),
            channel,
            number: OnceLock::new(),
            spare_rings: Mutex::default(),
            has_lost_thread: AtomicBool::new(false),
        }
    }

    /// Whether calls need no more attention. A simulated driver must hear of them even after the recording.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.header.is_closed() && self.simulator.is_none()
    }

    /// A ring for a new thread, and the process's number.
    pub fn take_ring(&self) -> Option<(Producer, u32)> {
        let spare = lock(&self.spare_rings).pop();
        let Some(mut ring) = spare.or_else(|| self.channel.claim()) else {
            self.lose_thread();
            return None;
        };
        let number = *self.number.get_or_init(|| self.announce(&mut ring));
        Some((ring, number))
    }

    pub fn return_ring(&self, ring: Producer) {
        lock(&self.spare_rings).push(ring);
    }

    /// Has the launcher mark a gap.
    pub fn lose_thread(&self) {
        if !self.has_lost_thread.swap(true, Relaxed) {
            self.header.lost_threads.fetch_add(1, Relaxed);
        }
    }

    fn announce(&self, ring: &mut Producer) -> u32 {
        let process = self.header.processes.fetch_add(1, Relaxed);
        let command = fs::read("/proc/self/cmdline").unwrap_or_default();
        let words = command.strip_suffix(b"\0").unwrap_or(&command).split(|&byte| byte == 0);
        let mut bytes = Vec::new();
        Record::Process(record::Process {
            process,
            pid: std::process::id(),
            parent_pid: std::os::unix::process::parent_id(),
            pointer_bits: usize::BITS,
            executable: platform::executable(),
            command: words.map(|word| String::from_utf8_lossy(word).into_owned()).collect(),
        })
        .encode(&mut bytes);
        ring.order();
        ring.write(&bytes);
        process
    }
}

fn channel() -> Option<&'static Channel> {
    static CHANNEL: OnceBox<Option<&Channel>> = OnceBox::new();
    *CHANNEL.get_or_init(|| Box::new(join()))
}

/// Threads that make their first calls together each do this, and one's channel is kept.
fn join() -> Option<&'static Channel> {
    static IS_QUIET: AtomicBool = AtomicBool::new(false);
    let channel: &Channel = Box::leak(Box::new(Channel::join(&address()?)?));
    if !IS_QUIET.swap(true, Relaxed) {
        // This library has its own copy of the standard library, so the program's hook is untouched.
        std::panic::set_hook(Box::new(|_| {}));
    }
    platform::after_fork(start_afresh);
    faults::watch(channel.header());
    Some(channel)
}

/// A program may clear its environment after it has started.
fn address() -> Option<String> {
    env::var(VARIABLE).ok().or_else(|| {
        let at_start = fs::read("/proc/self/environ").ok()?;
        let at_start = String::from_utf8_lossy(&at_start);
        at_start.split('\0').find_map(|pair| Some(pair.strip_prefix(VARIABLE)?.strip_prefix('=')?.to_owned()))
    })
}

extern "C" fn start_afresh() {
    PROCESS.store(ptr::null_mut(), Release);
    Thread::forget();
}

/// A lock is only poisoned by a panic that has already cost its thread the recording.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
