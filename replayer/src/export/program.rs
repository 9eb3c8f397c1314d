//! The statements of a program, thread by thread, and what they need declared.

use std::collections::{BTreeMap, BTreeSet};

use cugltrace_format::Call;
use cugltrace_lint::Finding;
use cugltrace_model::Scene;
use cugltrace_model::cuda::CudaContextId;
use rustc_hash::FxHashMap;

use super::contexts::Contexts;
use super::exports::Exports;
use super::text;
use super::variables::{Api, Variables};

/// Some C that a program has only if it needs it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Helper {
    Gl,
    Egl,
    Shader,
    Driver,
    Allocation,
    Vulkan,
    Runtime,
    Context,
    Kernel,
    Limit,
    Threads,
}

/// What one thread does before another does anything.
pub(super) struct ThreadStep {
    pub thread: u32,
    /// None if the thread ends.
    pub lines: Option<Vec<String>>,
}

pub(super) struct Program<'a> {
    pub api: Api,
    pub findings: &'a [Finding],
    pub steps: Vec<ThreadStep>,
    pub helpers: BTreeSet<Helper>,
    pub variables: Variables,
    pub contexts: Contexts,
    pub exports: Exports,
    /// The null stream is each thread's own.
    pub has_per_thread_streams: bool,
    /// The context in which the stand-in kernels are loaded.
    pub kernel_context: Option<CudaContextId>,
    /// The bytes of host memory that its calls need, if any does.
    pub host_size: Option<u64>,
    /// How many calls could not be written.
    pub left_out: u64,
    /// By call, what the findings say of it.
    pub remarks: BTreeMap<u64, Vec<String>>,
    /// By thread, whether it is still alive.
    threads: FxHashMap<u32, bool>,
}

impl<'a> Program<'a> {
    pub fn new(api: Api, calls: &[&Call], findings: &'a [Finding], exports: Exports) -> Self {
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
            exports,
            has_per_thread_streams: calls.iter().any(|call| call.function.has_per_thread_stream()),
            kernel_context: None,
            host_size: None,
            left_out: 0,
            remarks,
            threads: FxHashMap::default(),
        }
    }

    pub fn end_thread(&mut self, thread: u32) {
        if self.threads.insert(thread, false) == Some(true) && Some(thread) != self.main_thread() {
            self.steps.push(ThreadStep { thread, lines: None });
        }
    }

    /// The recorded thread whose calls the program's main thread makes.
    pub fn main_thread(&self) -> Option<u32> {
        self.steps.first().map(|step| step.thread)
    }

    pub fn line(&mut self, line: String) {
        if let Some(ThreadStep { lines: Some(lines), .. }) = self.steps.last_mut() {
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

    pub fn begin_step(&mut self, thread: u32) {
        self.threads.insert(thread, true);
        if self.steps.last().is_none_or(|step| step.thread != thread || step.lines.is_none()) {
            if self.main_thread().is_some_and(|main| main != thread) {
                self.helpers.insert(Helper::Threads);
            }
            self.steps.push(ThreadStep { thread, lines: Some(Vec::new()) });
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
