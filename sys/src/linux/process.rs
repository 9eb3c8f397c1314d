//! This process and others.

use std::{env, fs, io};

pub use std::os::unix::process::parent_id;

/// The path of this process's executable.
pub fn executable() -> String {
    env::current_exe().unwrap_or_default().to_string_lossy().into_owned()
}

/// This process's command line.
pub fn command() -> Vec<String> {
    strings("/proc/self/cmdline")
}

/// A variable of the environment, even if the program has cleared that since it started.
pub fn variable(name: &str) -> Option<String> {
    let value = |pair: &String| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned());
    env::var(name).ok().or_else(|| strings("/proc/self/environ").iter().find_map(value))
}

/// Whether a process is running, or has ended and not been waited for.
pub fn exists(pid: u32) -> bool {
    // SAFETY: signal 0 sends nothing.
    let found = unsafe { libc::kill(pid as i32, 0) } == 0;
    found || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// Whether a process has been stopped by a signal or a debugger.
pub(crate) fn is_stopped(pid: u32) -> bool {
    const STATE: usize = 0;
    status_field(pid, STATE).is_some_and(|state| state.eq_ignore_ascii_case("t"))
}

/// The names and ids of the other running processes that have `variable` set to `value`, or that map a
/// file with `file_name` in its name. A process may write over its environment.
pub fn marked_by(variable: &str, value: &str, file_name: &str) -> Vec<(String, u32)> {
    let pair = format!("{variable}={value}");
    let own_start = start_time(std::process::id());
    let describe = |entry: fs::DirEntry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        if pid == std::process::id() || start_time(pid) < own_start {
            return None;
        }
        let maps_file = || {
            fs::read(entry.path().join("maps"))
                .is_ok_and(|maps| String::from_utf8_lossy(&maps).contains(file_name))
        };
        if !strings(&format!("/proc/{pid}/environ")).contains(&pair) && !maps_file() {
            return None;
        }
        Some((String::from_utf8_lossy(&fs::read(entry.path().join("comm")).ok()?).trim_end().to_owned(), pid))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect()
}

/// In clock ticks since the system started.
fn start_time(pid: u32) -> Option<u64> {
    const START_TIME: usize = 19;
    status_field(pid, START_TIME)?.parse().ok()
}

/// A field of `/proc/PID/stat`, counted from the one after the name, which may hold anything.
fn status_field(pid: u32, index: usize) -> Option<String> {
    let status = fs::read(format!("/proc/{pid}/stat")).ok()?;
    Some(String::from_utf8_lossy(&status).rsplit_once(") ")?.1.split(' ').nth(index)?.to_owned())
}

/// The version of the running kernel.
pub fn system_release() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/osrelease").ok()?.trim().to_owned())
}

/// One of this process's `RLIMIT_` limits, if it is set.
pub(crate) fn limit(resource: libc::__rlimit_resource_t) -> Option<u64> {
    let mut limit = libc::rlimit64 { rlim_cur: libc::RLIM64_INFINITY, rlim_max: libc::RLIM64_INFINITY };
    // SAFETY: the pointer is to an `rlimit64`.
    unsafe { libc::getrlimit64(resource, &mut limit) };
    Some(limit.rlim_cur).filter(|&limit| limit != libc::RLIM64_INFINITY)
}

/// The zero-terminated strings of a file.
fn strings(path: &str) -> Vec<String> {
    let bytes = fs::read(path).unwrap_or_default();
    let strings = bytes.strip_suffix(b"\0").unwrap_or(&bytes).split(|&byte| byte == 0);
    strings.map(|string| String::from_utf8_lossy(string).into_owned()).collect()
}

/// Runs `handler` when the process exits, before any that was registered earlier.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function, and glibc runs it before its library is unloaded.
    unsafe { libc::atexit(handler) };
}
