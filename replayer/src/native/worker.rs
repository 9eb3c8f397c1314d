//! The process that replays one recorded process on real drivers.
//!
//! Its standard input is the file that holds its [`Progress`]. Its standard output carries
//! [`Message`]s, each a line of JSON; a frame's pixels follow its line.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cugltrace_format::{Entry, Reader, Record};
use cugltrace_model::{Reorderer, Walk};
use serde::{Deserialize, Serialize};

use super::drivers::Drivers;
use super::relay::{self, Baton, Pause};
use super::system::{self, SharedProgress};
use crate::replay::{Backend, Engine, Event, Options, Progress, TraceSummary};

/// The first argument of a worker. An executable that uses this crate must pass the rest to [`serve`].
pub const WORKER_COMMAND: &str = "--replay-worker";

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub backend: Backend,
    pub process: u32,
    /// The index of the process's last call, if that is known.
    pub last_call: Option<u64>,
    pub options: Options,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// The drivers have started, with this GL renderer.
    Ready(String),
    /// This machine does not have the back end, for this reason.
    Unavailable(String),
    Event(Event),
    /// The worker itself failed.
    Failed(String),
    /// It has finished, having read the trace to its end or not.
    Done(Option<Overview>),
}

/// What has to be known of the whole trace.
#[derive(Serialize, Deserialize)]
pub(super) struct Overview {
    pub whole: TraceSummary,
    /// By process, the index of its last call.
    pub last_calls: BTreeMap<u32, u64>,
}

/// Does a worker's job and exits. It returns only if no supervisor can be told what went wrong.
pub fn serve(arguments: &[OsString]) -> Result<()> {
    let [job, trace, folder @ ..] = arguments else { bail!("{WORKER_COMMAND} is for cugltrace's own use") };
    let mut job: Job = serde_json::from_slice(job.as_encoded_bytes()).context("cannot read the job")?;
    job.options.save_resources = folder.first().map(Into::into);
    let (input, out) = system::become_worker()?;
    let progress: &'static SharedProgress = Box::leak(Box::new(SharedProgress::in_file(&input)?));
    let out: &'static File = Box::leak(Box::new(out));
    // A panic on any thread is the tool's fault, and must not pass for a crash or hang in the driver.
    std::panic::set_hook(Box::new(move |panic| {
        let _ = send(out, &Message::Failed(format!("internal error: {panic}")));
        system::exit_at_once();
    }));
    let last = match Drivers::start(job.backend) {
        Ok(drivers) => work(job, Path::new(trace), drivers, progress, out)
            .map_or_else(|error| Message::Failed(format!("{error:#}")), Message::Done),
        Err(error) => Message::Unavailable(format!("{error:#}")),
    };
    send(out, &last)?;
    system::exit_at_once()
}

fn send(mut out: &File, message: &Message) -> Result<()> {
    let mut bytes = serde_json::to_vec(message)?;
    bytes.push(b'\n');
    if let Message::Event(Event::Frame(frame)) = message {
        bytes.extend_from_slice(&frame.pixels);
    }
    Ok(out.write_all(&bytes)?)
}

fn work(
    job: Job,
    trace: &Path,
    drivers: Drivers,
    progress: &'static Progress,
    out: &'static File,
) -> Result<Option<Overview>> {
    send(out, &Message::Ready(drivers.renderer().to_owned()))?;
    let stage = Stage {
        last_call: job.last_call.into_iter().chain(job.options.until).min(),
        walk: Walk::default(),
        engine: Engine::new(drivers, Some(trace), job.options, progress),
        process: job.process,
        others: BTreeMap::new(),
        progress,
        out,
    };
    let replay = Replay {
        reader: Reader::open(trace)?,
        order: Reorderer::default(),
        waiting: None,
        has_ended: false,
        stage,
    };
    // Tearing down contexts could crash or hang as well, and would show nothing.
    let Replay { reader, stage, .. } = Box::leak(Box::new(relay::run(replay)?));
    progress.end_calls();
    stage.engine.finish(stage.walk.model())?;
    stage.tell()?;
    let overview = Overview { whole: reader.survey().into(), last_calls: std::mem::take(&mut stage.others) };
    Ok(stage.last_call.is_none().then_some(overview))
}

struct Replay {
    reader: Reader,
    /// Calls are put in order before the walk, since each must first be handed to its thread.
    order: Reorderer,
    /// A call that is waiting for its thread.
    waiting: Option<Entry>,
    /// No more of the trace is to be read.
    has_ended: bool,
    stage: Stage,
}

struct Stage {
    walk: Walk,
    engine: Engine<'static, Drivers>,
    process: u32,
    /// By process, the latest call that has been let go by.
    others: BTreeMap<u32, u64>,
    last_call: Option<u64>,
    progress: &'static Progress,
    out: &'static File,
}

impl Baton for Replay {
    fn run(&mut self, thread: Option<u32>) -> Result<Pause> {
        loop {
            let held = self.waiting.take().or_else(|| self.order.take(self.has_ended));
            let entry = match &held {
                Some(entry) => entry,
                None if self.has_ended => return Ok(Pause::End),
                None => {
                    let entry = self.reader.next_entry();
                    self.has_ended = entry.is_none_or(|entry| self.stage.is_last(entry));
                    match entry {
                        Some(entry) if self.order.lets_pass(entry) => entry,
                        _ => {
                            entry.into_iter().for_each(|entry| self.order.hold(entry.clone()));
                            continue;
                        }
                    }
                }
            };
            self.stage.progress.beat();
            match entry {
                Entry::Call(call) if call.process != self.stage.process => {
                    self.stage.others.insert(call.process, call.index);
                    self.stage.engine.pass();
                }
                Entry::Call(call) if Some(call.thread) != thread => {
                    self.waiting = Some(entry.clone());
                    return Ok(Pause::Turn(call.thread));
                }
                _ => {
                    self.stage.walk.push(entry, |step| self.stage.engine.step(step));
                    self.stage.tell()?;
                    if let Entry::Other(Record::ThreadExit(exit)) = entry {
                        return Ok(Pause::Exit(exit.thread));
                    }
                }
            }
        }
    }
}

impl Stage {
    fn is_last(&self, entry: &Entry) -> bool {
        matches!(entry, Entry::Call(call) if Some(call.index) == self.last_call)
    }

    /// Events are sent at once, since the next call may be the last.
    #[inline]
    fn tell(&mut self) -> Result<()> {
        if self.engine.events.is_empty() {
            return Ok(());
        }
        self.engine.events.drain(..).try_for_each(|event| send(self.out, &Message::Event(event)))
    }
}
