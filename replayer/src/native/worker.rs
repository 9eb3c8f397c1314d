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
use cugltrace_format::{Api, Call, Effect, Entry, Reader, Record};
use cugltrace_model::{Reorderer, Walk};
use cugltrace_sys::worker::{become_worker, exit_at_once};
use serde::{Deserialize, Serialize};

use super::drivers::Drivers;
use super::scheduler::{self, Pause, Task};
use super::shared_progress::SharedProgress;
use crate::replay::{Backend, Engine, Event, NoDriver, Options, Progress, RealDriver, TraceSummary};

/// The first argument of a worker. An executable that uses this crate must pass the rest to [`serve`].
pub const WORKER_COMMAND: &str = "--replay-worker";

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub backend: Backend,
    pub process: u32,
    /// What the process does, if that is known.
    pub extent: Option<Extent>,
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
    /// By process.
    pub extents: BTreeMap<u32, Extent>,
}

/// How much a worker has to do for one process.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Extent {
    last_call: u64,
    /// Starting the drivers takes a tenth of a second, so it is left out where no call would reach them.
    needs_drivers: bool,
}

impl Extent {
    pub fn add(&mut self, call: &Call, backend: Backend) {
        self.last_call = self.last_call.max(call.index);
        // No GL call is run until a context is current.
        self.needs_drivers |= call.function.effect == Effect::MakeCurrent
            || backend == Backend::Nvidia && call.function.api() == Api::Cuda;
    }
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
    let trace = Path::new(trace);
    let outcome = if job.extent.is_none_or(|extent| extent.needs_drivers) {
        Drivers::start(job.backend)
            .map(|drivers| work(job, trace, drivers.renderer().to_owned(), drivers, progress, out))
    } else {
        Ok(work(job, trace, String::new(), NoDriver, progress, out))
    };
    let last = match outcome {
        Ok(Ok(overview)) => Message::Done(overview),
        Ok(Err(error)) => Message::Failed(format!("{error:#}")),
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
    renderer: String,
    drivers: impl RealDriver + Send + 'static,
    progress: &'static Progress,
    out: &'static File,
) -> Result<Option<Overview>> {
    send(out, &Message::Ready(renderer))?;
    let executor = Executor {
        backend: job.backend,
        last_call: job.extent.map(|extent| extent.last_call).into_iter().chain(job.options.until).min(),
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
    let overview = Overview { whole: reader.survey().into(), extents: std::mem::take(&mut executor.others) };
    Ok(executor.last_call.is_none().then_some(overview))
}

struct Replay<D> {
    reader: Reader,
    /// Calls are put in order before the walk, since each must first be handed to its thread.
    order: Reorderer,
    /// A call that is waiting for its thread.
    waiting: Option<Entry>,
    /// No more of the trace is to be read.
    has_ended: bool,
    executor: Executor<D>,
}

struct Executor<D> {
    backend: Backend,
    walk: Walk,
    engine: Engine<'static, D>,
    process: u32,
    /// By process, the calls that have been skipped.
    others: BTreeMap<u32, Extent>,
    last_call: Option<u64>,
    progress: &'static Progress,
    out: &'static File,
}

impl<D: RealDriver + Send + 'static> Task for Replay<D> {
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
                    self.executor.others.entry(call.process).or_default().add(call, self.executor.backend);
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

impl<D: RealDriver> Executor<D> {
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
