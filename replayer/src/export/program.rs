//! The statements of a program, thread by thread, and what they need declared.

use std::collections::{BTreeMap, BTreeSet};

use cugltrace_format::record::Fault;
use cugltrace_format::{Api as Interface, Call, Effect, Scalar, names, spell};
use cugltrace_lint::Finding;
use cugltrace_model::cuda::address_room;
use cugltrace_model::{Model, Scene};
use rustc_hash::FxHashMap;

use super::contexts::Contexts;
use super::values::Variables;
use super::{Api, text};
use crate::handles::Handle;
use crate::machine;

/// Some C that a program has only if it needs it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Helper {
    Gl,
    Surface,
    Shader,
    Driver,
    Runtime,
    Context,
    Kernel,
    Limit,
    Threads,
}

/// What one thread does before another does anything.
pub(super) struct Step {
    pub thread: u32,
    /// None if the thread ends.
    pub lines: Option<Vec<String>>,
}

pub(super) struct Program<'a> {
    pub api: Api,
    pub findings: &'a [Finding],
    pub steps: Vec<Step>,
    pub helpers: BTreeSet<Helper>,
    pub variables: Variables,
    pub contexts: Contexts,
    /// The null stream is each thread's own.
    pub has_per_thread_streams: bool,
    /// The bytes of host memory that its calls need, if any does.
    pub host_size: Option<u64>,
    /// How many calls could not be written.
    pub left_out: u64,
    /// By call, what the findings say of it.
    remarks: BTreeMap<u64, Vec<String>>,
    /// By thread, whether it is still alive.
    threads: FxHashMap<u32, bool>,
}

impl<'a> Program<'a> {
    pub fn new(api: Api, calls: &[&Call], findings: &'a [Finding]) -> Self {
        let mut remarks = BTreeMap::<u64, Vec<String>>::new();
        for Finding { rule, severity, message, call, steps, .. } in findings {
            for step in steps {
                remarks.entry(step.call.index).or_default().push(match step.call.index == *call {
                    true => format!(">>> {severity}[{}]: {message}", rule.id),
                    false => format!("{}: {}", rule.id, step.note),
                });
            }
        }
        Self {
            api,
            findings,
            steps: Vec::new(),
            helpers: BTreeSet::new(),
            variables: Variables::default(),
            contexts: Contexts::of(calls),
            has_per_thread_streams: calls.iter().any(|call| call.function.has_per_thread_stream()),
            host_size: None,
            left_out: 0,
            remarks,
            threads: FxHashMap::default(),
        }
    }

    pub fn call(&mut self, scene: &Scene) {
        use Effect::*;
        let call = scene.call;
        let is_scaffolding = matches!(call.function.effect, BindApi | Swap | DebugCallback | LoadCode)
            || machine::comes_after_shutdown(call);
        let remarks = self.remarks.remove(&call.index).unwrap_or_default();
        if is_scaffolding && remarks.is_empty() {
            return;
        }
        self.begin_step(call.thread);
        remarks.iter().for_each(|remark| self.comment(remark));
        if call.result.is_none() {
            self.comment("In the recording, this call never returned.");
        }
        let room = address_room(call);
        if let Some(room) = room {
            self.helpers.insert(Helper::Limit);
            self.line(format!("limit_address_space({room}u); // {}", names::bytes(room)));
        }
        let statement = match call.function.api() {
            _ if is_scaffolding || matches!(call.function.effect, Unknown(_)) => None,
            Interface::Window => self.window_call(scene),
            Interface::Gl => self.gl_call(scene),
            Interface::Cuda => self.cuda_call(scene),
        };
        match statement {
            Some(statement) if statement.is_empty() => {}
            Some(statement) => self.line(statement + ";" + &site(call)),
            None => {
                self.left_out += 1;
                self.comment(&format!(
                    "Left out: {}, which needs what a trace does not hold.",
                    call.function.name
                ));
            }
        }
        if room.is_some() {
            self.line("restore_address_space();".to_owned());
        }
    }

    /// The CPU touched a device pointer.
    pub fn fault(&mut self, fault: &Fault, model: &Model, process: u32) {
        let region = model.process(process).cuda.memory.region(fault.address);
        let Some(region) =
            region.filter(|region| !region.is_host_visible && model.process_of(fault.thread) == process)
        else {
            return;
        };
        if let Some(pointer) =
            self.variables.get(Handle { scope: 0, scalar: Scalar::DevicePointer, value: region.start })
        {
            let read =
                format!("printf(\"%d\\n\", ((volatile char *){pointer})[{}]);", fault.address - region.start);
            self.begin_step(fault.thread);
            self.comment(&format!("The recorded program got {} here.", names::signal(fault.signal)));
            self.line(read);
        }
    }

    pub fn end_thread(&mut self, thread: u32) {
        if self.threads.insert(thread, false) == Some(true) && Some(thread) != self.main_thread() {
            self.steps.push(Step { thread, lines: None });
        }
    }

    /// The recorded thread whose calls the program's main thread makes.
    pub fn main_thread(&self) -> Option<u32> {
        self.steps.first().map(|step| step.thread)
    }

    pub fn line(&mut self, line: String) {
        if let Some(Step { lines: Some(lines), .. }) = self.steps.last_mut() {
            lines.push(line);
        }
    }

    pub fn comment(&mut self, comment: &str) {
        self.line(format!("// {}", text::comment(comment)));
    }

    /// The variable for at least `size` bytes of zeros on the host.
    pub fn host(&mut self, call: &Call, size: u64) -> String {
        /// A call that was refused may have been refused for an absurd size.
        const MOST_IF_REFUSED: u64 = 1 << 30;
        let size = if call.succeeded() { size } else { size.min(MOST_IF_REFUSED) };
        self.host_size = self.host_size.max(Some(size.max(1)));
        "host".to_owned()
    }

    fn begin_step(&mut self, thread: u32) {
        self.threads.insert(thread, true);
        if self.steps.last().is_none_or(|step| step.thread != thread || step.lines.is_none()) {
            self.helpers.extend(self.main_thread().filter(|&main| main != thread).map(|_| Helper::Threads));
            self.steps.push(Step { thread, lines: Some(Vec::new()) });
        }
    }
}

/// A use of the macro `checker`, or of `checker_FAILS` if the call is to give an `error`.
pub(super) fn checked(checker: &str, error: Option<String>, function: &str, arguments: &[String]) -> String {
    let start = error.map_or_else(|| format!("{checker}("), |error| format!("{checker}_FAILS({error}, "));
    arguments.iter().fold(start + function, |call, argument| call + ", " + argument) + ")"
}

/// The result that a call is checked against, unless that is success.
pub(super) fn expected_error(scene: &Scene) -> Option<u32> {
    scene.call.result.or_else(|| scene.predict().result()).filter(|&result| result != 0)
}

fn site(call: &Call) -> String {
    let site = call.details().site.as_ref().filter(|site| site.line > 0);
    site.map(|site| format!(" // {}", text::comment(&spell::line(&site.file, site.line)))).unwrap_or_default()
}
