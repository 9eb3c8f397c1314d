//! Starting a program with libraries loaded into it.

use std::ffi::{CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{env, io, iter};

/// Has the program load `libraries`, in this order and before its own. It also looks in `folders` first
/// for any library that it opens by name.
pub fn preload(program: &mut Command, libraries: &[&Path], folders: &[&Path]) {
    prepend(program, "LD_PRELOAD", libraries);
    prepend(program, "LD_LIBRARY_PATH", folders);
    // AddressSanitizer otherwise refuses to start behind a preloaded library.
    prepend(program, "ASAN_OPTIONS", &["verify_asan_link_order=0"]);
    crate::log::share_with(program);
}

/// Has a program that is named by its path fail to start if the system cannot run it. After a `pre_exec`,
/// the standard library would hand such a file to `/bin/sh`. This must be the last change to `program`.
pub fn forbid_shell(program: &mut Command) -> io::Result<()> {
    if !program.get_program().as_bytes().contains(&b'/') {
        return Ok(());
    }
    let changed = || program.get_envs();
    let inherited = env::vars_os().filter(|(name, _)| changed().all(|(other, _)| other != name));
    let set = changed().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
    let environment =
        CStrings::new(inherited.chain(set).map(|(name, value)| [name, value].join(OsStr::new("="))))?;
    let arguments = CStrings::new(iter::once(program.get_program()).chain(program.get_args()))?;
    // SAFETY: `execve` may be called after `fork`, and is given a C string and two lists of them.
    unsafe {
        program.pre_exec(move || {
            libc::execve(arguments.strings[0].as_ptr(), arguments.as_ptr(), environment.as_ptr());
            Err(io::Error::last_os_error())
        })
    };
    Ok(())
}

/// A list of strings as C has it.
struct CStrings {
    strings: Vec<CString>,
    /// Those of the strings, and then 0.
    addresses: Vec<usize>,
}

impl CStrings {
    fn new(items: impl Iterator<Item = impl AsRef<OsStr>>) -> io::Result<Self> {
        let strings: Vec<_> =
            items.map(|item| CString::new(item.as_ref().as_bytes())).collect::<Result<_, _>>()?;
        let addresses = strings.iter().map(|string| string.as_ptr() as usize).chain([0]).collect();
        Ok(Self { strings, addresses })
    }

    fn as_ptr(&self) -> *const *const c_char {
        self.addresses.as_ptr().cast()
    }
}

/// Puts `items` first in a variable that holds a list.
fn prepend(program: &mut Command, variable: &str, items: &[impl AsRef<OsStr>]) {
    if !items.is_empty() {
        let rest = env::var_os(variable).filter(|rest| !rest.is_empty());
        let list: Vec<&OsStr> = items.iter().map(AsRef::as_ref).chain(rest.as_deref()).collect();
        program.env(variable, list.join(OsStr::new(":")));
    }
}

/// The signal that ended a process, if one did.
pub fn fatal_signal(status: ExitStatus) -> Option<u32> {
    status.signal().map(|signal| signal as u32)
}
