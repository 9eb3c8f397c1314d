//! What a worker and its supervisor need of the operating system.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::os::fd::AsFd;

use memmap2::{MmapMut, MmapOptions, MmapRaw};

use crate::replay::Progress;

/// Counters in a file that a worker and its supervisor have both mapped.
pub(crate) struct SharedProgress(MmapRaw);

impl SharedProgress {
    /// Maps `file`, which must be new or have been mapped in this way before.
    pub fn in_file(file: &File) -> io::Result<Self> {
        file.set_len(size_of::<Progress>() as u64)?;
        MmapRaw::map_raw(file).map(Self)
    }
}

impl Deref for SharedProgress {
    type Target = Progress;

    fn deref(&self) -> &Progress {
        // SAFETY: the mapping is large enough and aligned, and `Progress` holds only atomic integers.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// Zeroed memory that takes no room until it is written. The page after it cannot be touched.
#[derive(Default)]
pub struct Scratch(Option<MmapMut>);

impl Scratch {
    /// At least a page on every system.
    const GUARD: usize = 64 << 10;
    const LARGEST: u64 = 8 << 30;

    /// The first `size` bytes, or `None` if that is too many.
    pub fn first(&mut self, size: u64) -> Option<&mut [u8]> {
        let size = usize::try_from(size).ok().filter(|_| size <= Self::LARGEST)?;
        if self.0.as_ref().is_none_or(|mapping| mapping.len() - Self::GUARD < size) {
            let usable = size.max(1).next_multiple_of(Self::GUARD);
            let mut mapping =
                MmapOptions::new().len(usable + Self::GUARD).no_reserve_swap().map_anon().ok()?;
            let guard = mapping[usable..].as_mut_ptr().cast();
            // SAFETY: the guard is whole pages of this mapping, and no slice that is given out reaches it.
            (unsafe { libc::mprotect(guard, Self::GUARD, libc::PROT_NONE) } == 0).then_some(())?;
            self.0 = Some(mapping);
        }
        self.0.as_mut().map(|mapping| &mut mapping[..size])
    }

    /// What [`Scratch::first`] last gave out, if that was `size` bytes.
    pub fn written(&self, size: usize) -> &[u8] {
        self.0.as_ref().map_or(&[], |mapping| &mapping[..size])
    }
}

/// While this lives, the process can map only so much more.
pub struct AddressLimit(libc::rlimit);

impl AddressLimit {
    pub fn leaving(room: u64) -> Option<Self> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        let size = status.lines().find_map(|line| line.strip_prefix("VmSize:"))?;
        let used = size.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10;
        let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: each call reads or writes one `rlimit`.
        let is_set = unsafe {
            libc::getrlimit(libc::RLIMIT_AS, &mut before) == 0 && {
                let rlim_cur = before.rlim_cur.min(used.saturating_add(room));
                libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur, ..before }) == 0
            }
        };
        is_set.then(|| Self(before))
    }
}

impl Drop for AddressLimit {
    fn drop(&mut self) {
        // SAFETY: it reads one `rlimit`.
        unsafe { libc::setrlimit(libc::RLIMIT_AS, &self.0) };
    }
}

/// Makes this process die with its parent and leave no core file, and gives its standard input and
/// output. What a driver prints from now on goes to standard error.
pub fn become_worker() -> io::Result<(File, File)> {
    let (input, output) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: these change only the process's own settings, and read one `rlimit`.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
    }
    Ok((input.into(), output.into()))
}

/// Ends the process without the drivers' exit handlers, which a faulty trace can leave to crash or hang.
pub fn exit_at_once() -> ! {
    // SAFETY: it does not return.
    unsafe { libc::_exit(0) }
}
