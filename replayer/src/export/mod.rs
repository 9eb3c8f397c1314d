//! Writes a trace's calls as a C program that needs no window and no cugltrace.

mod calls;
mod contexts;
mod driver;
mod exports;
mod external;
mod gl;
mod graph;
mod layout;
mod program;
mod runtime;
mod scratch;
mod shader;
mod text;
mod values;
mod variables;
mod window;

use std::io::Read;

use anyhow::{Result, ensure};
use cugltrace_format::{Api as Interface, Call, Entry, Reader, Record};
use cugltrace_lint::{Finding, Linter, Severity};
use cugltrace_model::{InEffectOrder, Model};

use exports::Exports;
pub use layout::is_start_of_program;
use program::Program;
pub use variables::Api;

/// A C compiler takes minutes over more.
const MOST_CALLS: u64 = 100_000;
/// With the records between the calls.
const MOST_ENTRIES: usize = 10 * MOST_CALLS as usize;

/// A C program.
pub struct Exported {
    /// Its source.
    pub source: String,
    /// How it falls short of the trace, one sentence each.
    pub caveats: Vec<String>,
}

/// Writes the rest of `reader` as a program, whose compile command calls it `file_name`.
pub fn export(reader: &mut Reader<impl Read>, api: Api, file_name: &str) -> Result<Exported> {
    let (mut linter, mut entries) = (Linter::new(), Vec::new());
    for entry in InEffectOrder::new(reader.by_ref()) {
        let is_short =
            entries.len() < MOST_ENTRIES && !matches!(&entry, Entry::Call(call) if call.index >= MOST_CALLS);
        ensure!(is_short, "it has more than {MOST_CALLS} calls; shrink it with `cugltrace reduce` first");
        linter.entry(&entry);
        if !matches!(entry, Entry::Other(Record::Blob(_))) {
            entries.push(entry);
        }
    }
    let mut findings = linter.finish(reader.survey().is_complete()).findings;
    findings.retain(|finding| finding.severity > Severity::Note);

    let mut caveats = Vec::new();
    let all = entries.iter().filter_map(Entry::call);
    let process = main_process(&findings, all.clone());
    let calls: Vec<_> = all.clone().filter(|call| call.process == process).collect();
    let exports = Exports::new(process, all.clone());
    if calls.len() < all.count() {
        caveats
            .push(format!("it has several processes, and only the calls of process {process} are exported"));
    }
    findings.retain(|finding| finding.process == process);

    let (mut model, mut program) = (Model::default(), Program::new(api, &calls, &findings, exports));
    for entry in &entries {
        match entry {
            Entry::Call(call) if call.process == process => program.call(&model.scene(call)),
            Entry::Other(Record::Fault(fault)) => program.fault(fault, &model, process),
            Entry::Other(Record::ThreadExit(exit)) => program.end_thread(exit.thread),
            _ => {}
        }
        model.follow(entry);
    }
    if program.left_out > 0 {
        caveats.push(format!(
            "{} call(s) need what a trace does not hold, and are only comments",
            program.left_out
        ));
    }
    Ok(Exported { source: layout::source(&program, &model, file_name), caveats })
}

/// The process of the worst finding, or else the first to use CUDA, or else the first.
fn main_process<'a>(findings: &[Finding], mut calls: impl Iterator<Item = &'a Call> + Clone) -> u32 {
    let first = calls.clone().find(|call| call.function.api() == Interface::Cuda).or_else(|| calls.next());
    findings.first().map(|finding| finding.process).or(first.map(|call| call.process)).unwrap_or_default()
}
