//! The embedded libraries, put where the program can load them and no other user can replace them.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use cugltrace_sys::files;
use cugltrace_sys::launch::{LIBRARY_NAMES, Library};
use cugltrace_sys::shared_memory::SharedMemory;
use twox_hash::XxHash3_128;

/// What `build.rs` has built: for each width of program, the first so many of [`LIBRARY_NAMES`].
static EMBEDDED: &[(u32, &[&[u8]])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// Why programs of this width cannot be recorded and what to do, unless they can be.
pub fn lack(pointer_bits: u32) -> Option<String> {
    let remedy = match std::env::consts::ARCH {
        _ if EMBEDDED.iter().any(|&(bits, _)| bits == pointer_bits) => return None,
        "x86_64" => concat!(
            "take a released cugltrace, or run `rustup target add ",
            env!("COMPANION_TARGET"),
            "` and install it again with `--features 32-bit`"
        ),
        "x86" => "take the 64-bit cugltrace, which can record both",
        _ => "build the program for 64 bits",
    };
    Some(format!("this build has no recorder for {pointer_bits}-bit programs; {remedy}"))
}

/// The libraries that a program and its children are to load.
pub struct Libraries {
    /// Those of one width are in the order of their loading.
    pub all: Vec<Library>,
    /// Where no folder would do, the files in memory that their paths lead to.
    _memory: Vec<SharedMemory>,
}

struct Embedded {
    pointer_bits: u32,
    name: &'static str,
    bytes: &'static [u8],
}

impl Libraries {
    /// Prefers lasting files, which children that outlive the recording can still load. Without those, only
    /// processes as wide as the program are served.
    pub fn unpack(simulates_cuda: bool, program_bits: u32) -> Result<Self> {
        let mut wanted = Vec::new();
        for &(pointer_bits, libraries) in EMBEDDED {
            let libraries = if simulates_cuda { libraries } else { &libraries[..1] };
            let named = LIBRARY_NAMES.into_iter().zip(libraries);
            wanted.extend(named.map(|(name, bytes)| Embedded { pointer_bits, name, bytes }));
        }
        // Each build has a folder of its own, so that two versions can run side by side.
        let build =
            wanted.iter().fold(0, |hash, library| XxHash3_128::oneshot_with_seed(hash, library.bytes) as u64);
        for folder in files::private_folders() {
            let write = |&Embedded { pointer_bits, name, bytes }: &Embedded| {
                let path = folder.join(format!("{build:016x}")).join(pointer_bits.to_string()).join(name);
                write(&path, bytes).map(|()| Library { pointer_bits, path, is_sought: simulates_cuda })
            };
            if let Some(all) = wanted.iter().map(write).collect() {
                return Ok(Self { all, _memory: Vec::new() });
            }
        }
        let (mut all, mut memory) = (Vec::new(), Vec::new());
        for Embedded { name, bytes, .. } in
            wanted.iter().filter(|library| library.pointer_bits == program_bits)
        {
            let file = SharedMemory::holding(name, bytes)
                .with_context(|| format!("cannot unpack {name}; set XDG_CACHE_HOME to a folder for it"))?;
            all.push(Library { pointer_bits: program_bits, path: file.path(), is_sought: false });
            memory.push(file);
        }
        Ok(Self { all, _memory: memory })
    }
}

fn write(path: &Path, bytes: &[u8]) -> Option<()> {
    if fs::read(path).is_ok_and(|found| found == bytes) {
        return Some(());
    }
    let folder = path.parent()?;
    fs::create_dir_all(folder).ok()?;
    let mut draft = tempfile::NamedTempFile::new_in(folder).ok()?;
    draft.write_all(bytes).ok()?;
    draft.persist(path).ok().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_copy_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("64/library");
        write(&path, b"code").unwrap();
        fs::write(&path, b"cod").unwrap();
        write(&path, b"code").unwrap();
        assert_eq!(fs::read(path).unwrap(), b"code");
    }
}
