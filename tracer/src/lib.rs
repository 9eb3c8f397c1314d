//! Runs a program with the recorder loaded, and writes what that sends as a trace.
//!
//! `libraries` unpacks the embedded libraries for its `width`, and `program` starts it with them. `merge` puts the
//! `frames` of all rings into one order for `sink`, which copies them into the `trace_file`. On the way,
//! `sites` turns return addresses into source lines, `readings` makes blobs of what the GPU has copied, and
//! `children` words what became of other processes.
//! A `follower` may read the trace meanwhile, and have `breakpoint` stop the program. `replies` serves pytest.
//!
//! `docs/capture.md` describes what is recorded, and how.

mod breakpoint;
mod cached_records;
mod children;
mod follower;
mod frames;
mod libraries;
mod merge;
mod program;
mod readings;
mod replies;
mod sink;
mod sites;
mod threads;
mod trace_file;
mod width;

use std::ffi::OsString;
use std::fs::File;
use std::process::Child;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
pub use cugltrace_channel::frame::Topic;
use cugltrace_channel::{Channel, ContentsMode};
use cugltrace_format::record::{self, Exit, Recording};
use cugltrace_format::{Facts, facts};
use cugltrace_sys::process;
use cugltrace_sys::signals::{self, Signals, Witness};

use crate::breakpoint::Breakpoint;
pub use crate::follower::{Follower, Progress};
use crate::libraries::Libraries;
use crate::merge::Merger;
use crate::readings::Readings;
pub use crate::readings::{Chooser, ContentsWanted, LastHandOffs};
use crate::replies::Replies;
pub use crate::replies::Reply;
use crate::sink::Sink;
pub use crate::trace_file::Tally;
use crate::trace_file::TraceFile;

/// How long the launcher sleeps while no ring is filling up.
const IDLE: Duration = Duration::from_millis(20);
/// How often the file is brought up to date, and the rings of ended processes are freed.
const HOUSEKEEPING: Duration = Duration::from_millis(200);

/// What to record.
#[derive(Debug, Default)]
pub struct Options {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Whether to give the program a simulated CUDA driver in place of any real one.
    pub simulate_cuda: bool,
    /// The size in bytes at which to stop recording.
    pub max_size: Option<u64>,
    /// Whether to stop the program in the first call that the follower finds an error in.
    pub breaks: bool,
}

/// A finished recording.
pub struct Recorded {
    /// How the program ended.
    pub exit: Exit,
    /// What the trace holds.
    pub tally: Tally,
    /// Whether the program was stopped at an error.
    pub was_stopped: bool,
    /// The contents that are not in the trace yet.
    pub last_hand_offs: Option<LastHandOffs>,
}

impl Recorded {
    /// The program's exit code as a shell gives it. On Windows that is the exception's code, if one ended it.
    pub fn exit_code(&self) -> i32 {
        match self.exit.signal {
            0 => self.exit.code.cast_signed(),
            signal @ ..128 => 128 + signal.cast_signed(),
            exception => exception.cast_signed(),
        }
    }

    /// If a Ctrl-C has ended the program, ends this process by the same signal, so that a script stops too.
    pub fn pass_on_interrupt(&self) {
        signals::die_if_interrupted(self.exit.signal);
    }
}

/// Runs the program to its end. An error means that it was not started. Once it has been, `begin` gives the
/// file for the trace.
///
/// While it runs, signals that are sent to this process are passed on to it.
pub fn record(
    options: &Options,
    contents: ContentsWanted,
    begin: impl FnOnce() -> File,
    follower: Option<&mut dyn Follower>,
    reply: Reply,
) -> Result<Recorded> {
    ensure!(!options.command.is_empty(), "there is no program to record");
    let pointer_bits = width::of(&options.command[0]);
    if let Some(reason) = libraries::lack(pointer_bits) {
        bail!("cannot record {}: {reason}", options.command[0].display());
    }
    let witness = Witness::start().context("cannot start a process")?;
    let channel = Channel::create(contents.mode()).context("cannot share memory with the program")?;
    let channel: &Channel = Box::leak(Box::new(channel));
    let mut breakpoint = (options.breaks && follower.is_some()).then(|| Breakpoint::set(channel.header()));
    let libraries = Libraries::unpack(options.simulate_cuda, pointer_bits)?;

    let mut signals = Signals::catch(channel.header().launcher(), witness);
    let mut child =
        program::start(&options.command, &libraries.all, options.simulate_cuda, channel, &signals)?;
    let recording = description(options, pointer_bits, contents.mode() != ContentsMode::None);
    let mut file = TraceFile::new(begin(), recording, options.max_size, follower.is_some(), contents.mode());
    let readings = Readings::new(channel, contents, &mut file);
    let mut sink = Sink::new(file, readings);
    let exit = follow(&mut child, channel, &mut sink, &mut signals, follower, breakpoint.as_mut(), reply);
    let was_stopped = breakpoint.is_some_and(|breakpoint| breakpoint.was_hit());
    Ok(Recorded { exit, tally: sink.file.finish(exit), was_stopped, last_hand_offs: sink.readings.last })
}

/// Moves records into the trace until the program ends.
fn follow(
    child: &mut Child,
    channel: &Channel,
    sink: &mut Sink,
    signals: &mut Signals,
    mut follower: Option<&mut dyn Follower>,
    mut breakpoint: Option<&mut Breakpoint>,
    reply: Reply,
) -> Exit {
    let header = channel.header();
    let mut merger = Merger::new(channel);
    let mut replies = Replies::new(reply);
    let mut tidied = Instant::now();
    let exit = loop {
        header.launcher().wait(IDLE);
        signals.pass_on(child);
        if let Some(exit) = program::exit_of(child) {
            break exit;
        }
        merger.drain(sink);
        sink.notices(header, child.id());
        signals.stop_with(child);
        if tidied.elapsed() >= HOUSEKEEPING {
            merger.free_ended(sink, child.id());
            sink.file.flush();
            tidied = Instant::now();
        }
        replies.send(&mut merger, sink, child.id());
        sink.readings.catch_up(&mut sink.file);
        if let (Some(follower), Some(unshown)) = (follower.as_deref_mut(), &mut sink.file.for_follower) {
            unshown.show(|entry| follower.entry(entry));
            let progress = follower.catch_up();
            if let Some(breakpoint) = &mut breakpoint {
                breakpoint.answer(&merger, progress, sink.stopped.take(), follower);
            }
        }
        if sink.file.has_stopped() {
            header.close();
        }
    };
    sink.readings.stop_waiting();
    merger.drain(sink);
    merger.free_ended(sink, child.id());
    header.close();
    merger.drain_all(sink);
    sink.readings.catch_up(&mut sink.file);
    sink.notices(header, child.id());
    if exit != Exit::default() {
        sink.faults(header, child.id());
    }
    let survivors = program::survivors(channel);
    if !survivors.is_empty() {
        sink.file.remark(format!(
            "calls may be missing, since these processes outlived the program and run on untraced: {}",
            survivors.join(", ")
        ));
    }
    exit
}

fn description(options: &Options, pointer_bits: u32, contents: bool) -> Recording {
    let mut facts = Facts::default();
    if let Some(release) = process::system_release() {
        facts.set(facts::SYSTEM_RELEASE, release);
    }
    Recording {
        tool: format!("cugltrace {}", env!("CARGO_PKG_VERSION")),
        system: std::env::consts::OS.to_owned(),
        architecture: if pointer_bits == 32 { "x86" } else { std::env::consts::ARCH }.to_owned(),
        pointer_bits,
        command: record::shortened(
            options.command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
        ),
        started: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs()),
        simulated: options.simulate_cuda,
        contents,
        facts,
        ..Recording::default()
    }
}
