//! The embedded libraries, put where the program can load them and no other user can replace them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cugltrace_sys::files;
use cugltrace_sys::shared_memory::SharedMemory;
use xxhash_rust::xxh3::xxh3_64;

/// A library that `build.rs` has built.
struct Embedded {
    /// The name that it is unpacked under.
    name: &'static str,
    bytes: &'static [u8],
    /// It stands in for one of NVIDIA's, under `--simulate-cuda`.
    is_simulated: bool,
}

/// In the order in which they are loaded.
static EMBEDDED: &[Embedded] = &[
    Embedded {
        name: "libcugltrace_hooks.so",
        bytes: include_bytes!(env!("cugltrace_preload")),
        is_simulated: false,
    },
    // Once loaded it answers to its own name, `libcuda.so.1`. The file has the other that programs try.
    Embedded { name: "libcuda.so", bytes: include_bytes!(env!("cugltrace_libcuda")), is_simulated: true },
    // These answer to `libcudart.so.13` and `libcudart.so.12`. A program that names no version gets the first.
    Embedded {
        name: "libcudart.so",
        bytes: include_bytes!(env!("cugltrace_libcudart13")),
        is_simulated: true,
    },
    Embedded {
        name: "libcudart.so.12",
        bytes: include_bytes!(env!("cugltrace_libcudart12")),
        is_simulated: true,
    },
];

/// The libraries that the program is to load.
pub fn unpack(simulates_cuda: bool) -> Result<Vec<Library>> {
    EMBEDDED.iter().filter(|library| simulates_cuda || !library.is_simulated).map(Library::unpack).collect()
}

pub struct Library {
    pub path: PathBuf,
    is_simulated: bool,
    /// Where no folder would do, the file in memory that `path` leads to.
    memory: Option<SharedMemory>,
}

impl Library {
    /// The folder that holds it alone, if programs open it by name.
    pub fn folder_to_search(&self) -> Option<&Path> {
        self.path.parent().filter(|_| self.is_simulated && self.memory.is_none())
    }

    /// Prefers a lasting file, which children that outlive the recording can still load.
    fn unpack(&Embedded { name, bytes, is_simulated }: &Embedded) -> Result<Self> {
        if let Some(path) = files::private_folders().find_map(|folder| write_into(&folder, name, bytes)) {
            return Ok(Self { path, is_simulated, memory: None });
        }
        let memory = SharedMemory::holding(name, bytes)
            .with_context(|| format!("cannot unpack {name}; set XDG_CACHE_HOME to a folder for it"))?;
        Ok(Self { path: memory.path(), is_simulated, memory: Some(memory) })
    }
}

/// Each build has a folder of its own, so that two versions can run side by side.
fn write_into(folder: &Path, name: &str, bytes: &[u8]) -> Option<PathBuf> {
    let folder = folder.join(format!("{:016x}", xxh3_64(bytes)));
    let path = folder.join(name);
    if fs::read(&path).is_ok_and(|found| found == bytes) {
        return Some(path);
    }
    fs::create_dir_all(&folder).ok()?;
    let mut draft = tempfile::NamedTempFile::new_in(&folder).ok()?;
    draft.write_all(bytes).ok()?;
    draft.persist(&path).ok()?;
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_copy_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = write_into(folder.path(), "library", b"code").unwrap();
        fs::write(&path, b"cod").unwrap();
        assert_eq!(fs::read(write_into(folder.path(), "library", b"code").unwrap()).unwrap(), b"code");
    }
}
