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
use cugltrace_sys::worker::{become_worker, exit_at_once};
use serde::{Deserialize, Serialize};

use super::drivers::Drivers;
use super::scheduler::{self, Pause, Task};
use super::shared_progress::SharedProgress;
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
    let (input, out) = become_worker()?;
    let progress: &'static SharedProgress = Box::leak(Box::new(SharedProgress::in_file(&input)?));
    let out: &'static File = Box::leak(Box::new(out));
    // A panic on any thread is the tool's fault, and must not pass for a crash or hang in the driver.
    std::panic::set_hook(Box::new(move |panic| {
        let _ = send(out, &Message::Failed(format!("internal error: {panic}")));
        exit_at_once();
    }));
    let last = match Drivers::start(job.backend) {
        Ok(drivers) => work(job, Path::new(trace), drivers, progress, out)
            .map_or_else(|error| Message::Failed(format!("{error:#}")), Message::Done),
        Err(error) => Message::Unavailable(format!("{error:#}")),
    };
    send(out, &last)?;
    exit_at_once()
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
    let executor = Executor {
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
        executor,
    };
    // Tearing down contexts could crash or hang as well, and would show nothing.
    let Replay { reader, executor, .. } = Box::leak(Box::new(scheduler::run(replay)?));
    progress.end_calls();
    executor.engine.finish(executor.walk.model())?;
    executor.send_events()?;
    let overview =
        Overview { whole: reader.survey().into(), last_calls: std::mem::take(&mut executor.others) };
    Ok(executor.last_call.is_none().then_some(overview))
}

struct Replay {
    reader: Reader,
    /// Calls are put in order before the walk, since each must first be handed to its thread.
    order: Reorderer,
    /// A call that is waiting for its thread.
    waiting: Option<Entry>,
    /// No more of the trace is to be read.
    has_ended: bool,
    executor: Executor,
}

struct Executor {
    walk: Walk,
    engine: Engine<'static, Drivers>,
    process: u32,
    /// By process, the latest call that has been skipped.
    others: BTreeMap<u32, u64>,
    last_call: Option<u64>,
    progress: &'static Progress,
    out: &'static File,
}

impl Task for Replay {
    fn run(&mut self, thread: Option<u32>) -> Result<Pause> {
        loop {
            let held = self.waiting.take().or_else(|| self.order.take(self.has_ended));
            let entry = match &held {
                Some(entry) => entry,
                None if self.has_ended => return Ok(Pause::End),
                None => {
                    let entry = self.reader.next_entry();
                    self.has_ended = entry.is_none_or(|entry| self.executor.is_last(entry));
                    match entry {
                        Some(entry) if self.order.lets_pass(entry) => entry,
                        _ => {
                            if let Some(entry) = entry {
                                self.order.hold(entry.clone());
                            }
                            continue;
                        }
                    }
                }
            };
            self.executor.progress.beat();
            match entry {
                Entry::Call(call) if call.process != self.executor.process => {
                    self.executor.others.insert(call.process, call.index);
                    self.executor.engine.pass();
                }
                Entry::Call(call) if Some(call.thread) != thread => {
                    self.waiting = Some(entry.clone());
                    return Ok(Pause::SwitchTo(call.thread));
                }
                _ => {
                    self.executor.walk.push(entry, |step| self.executor.engine.step(step));
                    self.executor.send_events()?;
                    if let Entry::Other(Record::ThreadExit(exit)) = entry {
                        return Ok(Pause::ThreadExit(exit.thread));
                    }
                }
            }
        }
    }
}

impl Executor {
    fn is_last(&self, entry: &Entry) -> bool {
        matches!(entry, Entry::Call(call) if Some(call.index) == self.last_call)
    }

    /// Events are sent at once, since the next call may be the last.
    #[inline]
    fn send_events(&mut self) -> Result<()> {
        if self.engine.events.is_empty() {
            return Ok(());
        }
        self.engine.events.drain(..).try_for_each(|event| send(self.out, &Message::Event(event)))
    }
}
