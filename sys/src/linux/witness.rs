//! A second process in this one's group, which tells a signal to the whole group from one to this process.
//!
//! Nothing in a signal says which it was. The witness blocks them all, and is asked whether it has one too.

use std::ffi::{c_char, c_int};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;
use std::{fs, mem, ptr};

use crate::process;

/// How long the witness waits for a signal that may still be on its way round the group.
const DELIVERY: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 10_000_000 };
/// How long an answer may take. A witness that has been stopped gives none.
const PATIENCE: Duration = Duration::from_secs(2);
/// How often the witness looks whether a stopped child has gone on.
const STOP_CHECK: Duration = Duration::from_millis(50);

/// A request is one of these, and a number.
const HAS_GOT: u32 = 0;
const CONTINUE_PARENT_WITH: u32 = 1;

/// The parent's end. The witness ends when this is dropped, or its parent is killed.
pub struct Witness {
    pid: libc::pid_t,
    socket: UnixStream,
}

impl Witness {
    /// Forks. The witness keeps whatever is open or mapped now, so start it first.
    pub fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(PATIENCE))?;
        // SAFETY: zeros are a valid set. The child takes no lock but malloc's, which `fork` frees, and never returns.
        let pid = unsafe {
            let (mut all, mut mask) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut all);
            libc::sigprocmask(libc::SIG_SETMASK, &all, &mut mask);
            let pid = libc::fork();
            if pid == 0 {
                drop(socket);
                rename();
                let _ = serve(theirs);
                libc::_exit(0);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            pid
        };
        if pid < 0 { Err(io::Error::last_os_error()) } else { Ok(Self { pid, socket }) }
    }

    pub(crate) fn is(&self, pid: libc::pid_t) -> bool {
        self.pid == pid
    }

    /// Whether the witness has got `signal` since it was last asked.
    pub(crate) fn has_got(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        let outcome = self.send(HAS_GOT, signal as u32).and_then(|()| self.socket.read_exact(&mut answer));
        if outcome.is_err() {
            // A late answer would be taken for that to the next question.
            let _ = self.socket.shutdown(std::net::Shutdown::Both);
        }
        answer != [0]
    }

    /// This process is about to stop. Has the witness continue it, should `child` alone be continued or killed.
    pub(crate) fn continue_parent_with(&mut self, child: u32) {
        let _ = self.send(CONTINUE_PARENT_WITH, child);
    }

    fn send(&mut self, request: u32, number: u32) -> io::Result<()> {
        self.socket.write_all([request, number].map(u32::to_ne_bytes).as_flattened())
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // SAFETY: neither is given a pointer.
        unsafe {
            if libc::waitpid(self.pid, ptr::null_mut(), libc::WNOHANG) == 0 {
                libc::kill(self.pid, libc::SIGKILL);
                libc::waitpid(self.pid, ptr::null_mut(), 0);
            }
        }
    }
}

/// `pkill` must not find the witness by its parent's name or arguments: that would pass for a signal to the group.
unsafe fn rename() {
    const NAME: &std::ffi::CStr = c"signal-witness";
    unsafe extern "C" {
        static program_invocation_name: *mut c_char;
    }
    let length = fs::read("/proc/self/cmdline").map_or(0, |arguments| arguments.len());
    // SAFETY: the arguments lie together from the first on, and this process no longer reads them.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, NAME.as_ptr());
        program_invocation_name.write_bytes(0, length);
        program_invocation_name.copy_from(NAME.as_ptr(), NAME.count_bytes().min(length.saturating_sub(1)));
    }
}

fn serve(mut socket: UnixStream) -> io::Result<()> {
    let (parent, mut stopped_child) = (process::parent_id(), None);
    loop {
        let mut request = [[0; size_of::<u32>()]; 2];
        socket.set_read_timeout(stopped_child.and(Some(STOP_CHECK)))?;
        match socket.read_exact(request.as_flattened_mut()) {
            Ok(()) => match request.map(u32::from_ne_bytes) {
                [HAS_GOT, signal] => socket.write_all(&[take(signal as c_int).into()])?,
                [_, child] => stopped_child = Some(child),
            },
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                if stopped_child
                    .take_if(|child| !process::is_stopped(*child) && process::is_stopped(parent))
                    .is_some()
                {
                    // SAFETY: it takes no pointer.
                    unsafe { libc::kill(parent as i32, libc::SIGCONT) };
                }
            }
            Err(error) => return Err(error),
        }
    }
}

/// Takes `signal`, if it is pending.
fn take(signal: c_int) -> bool {
    // SAFETY: zeros are an empty set.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&mut set, signal);
        libc::sigtimedwait(&set, ptr::null_mut(), &DELIVERY) == signal
    }
}
