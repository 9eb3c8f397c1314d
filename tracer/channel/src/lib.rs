//! The shared memory that carries records from a traced program to its launcher.
//!
//! It is one anonymous file: a [`Header`], then rings. Each thread writes a stream of bytes into a
//! ring of its own, so a call takes no lock, and what was written outlives the program. The stream
//! holds the trace's own records, and the [`frame`]s that only the launcher reads.

#![allow(unsafe_code, reason = "shared memory is reached through raw pointers")]

mod clock;
pub mod frame;
mod header;
mod memory;
mod ring;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

pub use clock::Clock;
pub use header::{Blobs, FaultNote, Header};
pub use memory::anonymous_file;
pub use ring::{Consumer, Producer, SHORT_WRITE};

use crate::header::MAX_RINGS;
use crate::memory::{Mapping, PAGE};

/// The environment variable that gives a traced program the channel's [`Channel::address`].
pub const VARIABLE: &str = "CUGLTRACE_CHANNEL";

const HEADER_BYTES: usize = size_of::<Header>().next_multiple_of(PAGE);
const RING_BYTES: usize = 1 << 20;
/// Under a limit on file sizes, rings shrink until this many fit.
const FEWEST_RINGS: u64 = 256;

/// Either end's view of the shared memory.
pub struct Channel {
    header: Mapping,
    launcher: u32,
    descriptor: i32,
    /// The file's name, which tells it from whatever else may come to have that descriptor.
    name: String,
    /// The launcher keeps the file open. The program opens it briefly, so it may close what it likes.
    file: Option<File>,
}

impl Channel {
    /// Makes the channel, as its launcher.
    pub fn create() -> io::Result<Self> {
        let started = memory::monotonic_nanoseconds();
        let name = format!("cugltrace-{started:x}");
        let room = memory::file_size_limit().saturating_sub(HEADER_BYTES as u64);
        let ring_bytes = 1 << (room / FEWEST_RINGS).clamp(PAGE as u64, RING_BYTES as u64).ilog2();
        let ring_count = (room / (PAGE as u64 + ring_bytes)).min(MAX_RINGS as u64);
        if ring_count == 0 {
            return Err(io::Error::other("the limit on file sizes (ulimit -f) is too low"));
        }
        let file = memory::anonymous_file(&name)?;
        file.set_len(HEADER_BYTES as u64 + ring_count * (PAGE as u64 + ring_bytes))?;
        let channel = Self {
            header: Mapping::of(&file, 0, HEADER_BYTES)?,
            launcher: std::process::id(),
            descriptor: file.as_raw_fd(),
            name,
            file: Some(file),
        };
        let header = channel.header();
        header.started.store(started, Relaxed);
        header.ring_bytes.store(ring_bytes as u32, Relaxed);
        header.ring_count.store(ring_count as u32, Relaxed);
        Ok(channel)
    }

    /// Joins the channel at `address`, as a traced process.
    pub fn join(address: &str) -> Option<Self> {
        let [launcher, descriptor, name] = address.split(':').collect::<Vec<_>>().try_into().ok()?;
        let (launcher, descriptor) = (launcher.parse().ok()?, descriptor.parse().ok()?);
        let header = Mapping::of(&open(launcher, descriptor, name).ok()?, 0, HEADER_BYTES).ok()?;
        Some(Self { header, launcher, descriptor, name: name.to_owned(), file: None })
    }

    /// What [`Channel::join`] needs.
    pub fn address(&self) -> String {
        format!("{}:{}:{}", self.launcher, self.descriptor, self.name)
    }

    /// What all processes share.
    #[inline]
    pub fn header(&self) -> &Header {
        // SAFETY: the mapping is aligned and large enough, and a header is all atomics.
        unsafe { &*self.header.start().cast() }
    }

    /// Takes a free ring for this process, which keeps it until it ends.
    pub fn claim(&'static self) -> Option<Producer> {
        let header = self.header();
        let pid = std::process::id();
        let mut owners = header.owners.iter().take(header.ring_count.load(Relaxed) as usize);
        let index = owners.position(|owner| owner.compare_exchange(0, pid, Acquire, Relaxed).is_ok())?;
        header.rings_used.fetch_max(index as u32 + 1, SeqCst);
        let mapping = self.map_ring(index).inspect_err(|_| self.release(index)).ok()?;
        Some(Producer::new(self, mapping))
    }

    /// How many rings have ever been claimed.
    pub fn rings_used(&self) -> usize {
        (self.header().rings_used.load(SeqCst) as usize).min(MAX_RINGS)
    }

    /// The reading end of a ring.
    pub fn consumer(&self, index: usize) -> io::Result<Consumer> {
        self.map_ring(index).map(Consumer::new)
    }

    /// The process that has a ring.
    pub fn owner(&self, index: usize) -> Option<u32> {
        Some(self.header().owners[index].load(Acquire)).filter(|&pid| pid != 0)
    }

    /// Frees the ring of a process that has ended.
    pub fn release(&self, index: usize) {
        self.header().owners[index].store(0, Release);
    }

    fn map_ring(&self, index: usize) -> io::Result<Mapping> {
        let largest = self.header().ring_bytes.load(Relaxed) as usize;
        // Later rings use less of their room: many threads cannot all be fast, and memory stays modest.
        let share = match index {
            ..8 => 1,
            8..64 => 4,
            _ => 16,
        };
        let (offset, length) = (HEADER_BYTES + index * (PAGE + largest), PAGE + (largest / share).max(PAGE));
        match &self.file {
            Some(file) => Mapping::of(file, offset, length),
            None => Mapping::of(&open(self.launcher, self.descriptor, &self.name)?, offset, length),
        }
    }

    fn launcher_lives(&self) -> bool {
        // A process that has changed its user or root cannot see the launcher's descriptors.
        match locate(self.launcher, self.descriptor, &self.name) {
            Ok(_) => true,
            Err(error)
                if error.kind() == ErrorKind::NotFound && fs::exists("/proc/self").unwrap_or(false) =>
            {
                false
            }
            Err(_) => process_exists(self.launcher),
        }
    }
}

/// Whether a process is running, or has ended and not been waited for.
pub fn process_exists(pid: u32) -> bool {
    // SAFETY: signal 0 sends nothing.
    let found = unsafe { libc::kill(pid as i32, 0) } == 0;
    found || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

fn locate(launcher: u32, descriptor: i32, name: &str) -> io::Result<String> {
    let path = format!("/proc/{launcher}/fd/{descriptor}");
    let is_ours = fs::read_link(&path)?.to_string_lossy().contains(name);
    if is_ours { Ok(path) } else { Err(ErrorKind::NotFound.into()) }
}

fn open(launcher: u32, descriptor: i32, name: &str) -> io::Result<File> {
    File::options().read(true).write(true).open(locate(launcher, descriptor, name)?)
}
