//! What the recorder knows about this process.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_channel::{Channel, ContentsMode, Header, KnownBlobs, Producer, RUNNER_VARIABLE, VARIABLE};
use cugltrace_format::{Record, record};
use cugltrace_sys::{children, log, process};
use once_cell::race::OnceBox;

use crate::lock::Lock;
use crate::simulator::Simulator;
use crate::{cuda, gl, vulkan};

pub struct Process {
    pub header: &'static Header,
    pub simulator: Option<Simulator>,
    pub gl: gl::ProcessState,
    pub cuda: cuda::ProcessState,
    pub vulkan: vulkan::ProcessState,
    /// There are none unless all contents are recorded.
    pub blobs: Option<Lock<KnownBlobs>>,
    channel: &'static Channel,
    /// Its number in the trace, once it has been announced.
    number: OnceLock<u32>,
    /// The rings of threads that have ended.
    spare_rings: Lock<Vec<Producer>>,
    has_lost_thread: AtomicBool,
}

impl Process {
    pub fn new(channel: &'static Channel) -> Self {
        Self {
            header: channel.header(),
            simulator: Simulator::find(),
            gl: gl::ProcessState::default(),
            cuda: cuda::ProcessState::new(channel),
            vulkan: vulkan::ProcessState::default(),
            blobs: (channel.header().contents() == ContentsMode::All).then(Lock::default),
            channel,
            number: OnceLock::new(),
            spare_rings: Lock::default(),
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
        let spare = self.spare_rings.lock().pop();
        let Some(mut ring) = spare.or_else(|| self.channel.claim()) else {
            self.lose_thread();
            return None;
        };
        let number = *self.number.get_or_init(|| self.announce(&mut ring));
        Some((ring, number))
    }

    pub fn return_ring(&self, ring: Producer) {
        self.spare_rings.lock().push(ring);
    }

    /// Has the launcher mark a gap.
    pub fn lose_thread(&self) {
        if !self.has_lost_thread.swap(true, Relaxed) {
            self.header.lost_threads.fetch_add(1, Relaxed);
        }
    }

    fn announce(&self, ring: &mut Producer) -> u32 {
        let process = self.header.processes.fetch_add(1, Relaxed);
        let mut bytes = Vec::new();
        Record::Process(record::Process {
            process,
            pid: std::process::id(),
            parent_pid: process::parent_id(),
            pointer_bits: usize::BITS,
            executable: process::executable(),
            command: record::shortened(process::command()),
        })
        .encode(&mut bytes);
        if let Some(runner_pid) = process::variable(RUNNER_VARIABLE).and_then(|pid| pid.parse().ok()) {
            Record::TestChild(record::TestChild { process, runner_pid }).encode(&mut bytes);
        }
        log!("recording {} as process {process}", process::executable());
        ring.order();
        ring.write(&bytes);
        process
    }
}

/// Joins the recording, before the program can change its environment or start a child.
pub fn start() {
    channel();
}

/// There is none unless something is recording this process.
pub fn channel() -> Option<&'static Channel> {
    static CHANNEL: OnceBox<Option<&Channel>> = OnceBox::new();
    *CHANNEL.get_or_init(|| Box::new(join()))
}

/// Threads that make their first calls together each do this, and one's channel is kept.
fn join() -> Option<&'static Channel> {
    static HAS_PANIC_HOOK: AtomicBool = AtomicBool::new(false);
    if !HAS_PANIC_HOOK.swap(true, Relaxed) {
        // This library has its own copy of the standard library, so the program's hook is untouched.
        std::panic::set_hook(Box::new(|panic| log!("the recorder {panic}")));
    }
    let Some(address) = process::variable(VARIABLE) else {
        log!("{} is not recorded: {VARIABLE} is not set", process::executable());
        return None;
    };
    let joined = Channel::join(&address).inspect_err(|error| {
        log!("{} is not recorded: cannot open the recording at {address}: {error}", process::executable());
    });
    let channel: &Channel = Box::leak(Box::new(joined.ok()?));
    children::watch(channel.header(), VARIABLE, address);
    Some(channel)
}
