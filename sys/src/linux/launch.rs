//! Starting a program with libraries loaded into it.

use std::env;
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// Has the program load `libraries`, in this order and before its own. It also looks in `folders` first
/// for any library that it opens by name.
pub fn preload(program: &mut Command, libraries: &[&Path], folders: &[&Path]) {
    prepend(program, "LD_PRELOAD", libraries);
    prepend(program, "LD_LIBRARY_PATH", folders);
    // AddressSanitizer otherwise refuses to start behind a preloaded library.
    prepend(program, "ASAN_OPTIONS", &["verify_asan_link_order=0"]);
    crate::log::share_with(program);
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
