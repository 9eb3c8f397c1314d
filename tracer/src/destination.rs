//! The trace's file, held from before the program starts but changed only once it has.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cugltrace_sys::files::identity;

pub struct Destination {
    path: PathBuf,
    file: File,
    is_new: bool,
}

impl Destination {
    pub fn open(path: Option<&Path>, program: &OsStr) -> Result<Self> {
        let destination = match path {
            Some(path) => {
                Self::at(path, program).with_context(|| format!("cannot write {}", path.display()))?
            }
            None => Self::named_after(program)?,
        };
        let is_file = destination.file.metadata().is_ok_and(|metadata| metadata.is_file());
        if is_file && let Err(TryLockError::WouldBlock) = destination.file.try_lock() {
            bail!("cannot write {}: another recording is writing it", destination.path.display());
        }
        Ok(destination)
    }

    /// Leaves things as they were.
    pub fn abandon(self) {
        if self.is_new {
            let _ = fs::remove_file(self.path);
        }
    }

    /// Empties the file for the trace.
    pub fn commit(self) -> (PathBuf, File) {
        // A pipe or device has no length to set, and ext4 makes closing a truncated file wait for the disk.
        if !self.is_new {
            let _ = self.file.set_len(0);
        }
        (self.path, self.file)
    }

    fn at(path: &Path, program: &OsStr) -> Result<Self> {
        let existing = identity(path);
        ensure!(existing.is_none() || existing != identity(program.as_ref()), "it is the program");
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        Ok(Self { path: path.to_owned(), file, is_new: existing.is_none() })
    }

    /// The first of `APP.cugl`, `APP.1.cugl` and so on that does not exist.
    fn named_after(program: &OsStr) -> Result<Self> {
        let name = Path::new(program).file_name().unwrap_or("trace".as_ref());
        let mut taken = 0;
        loop {
            let mut path = name.to_owned();
            path.push(if taken == 0 { ".cugl".to_owned() } else { format!(".{taken}.cugl") });
            match File::create_new(&path) {
                Ok(file) => return Ok(Self { path: path.into(), file, is_new: true }),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => taken += 1,
                Err(error) => bail!("cannot write {}: {error}; name another place with -o", path.display()),
            }
        }
    }
}
