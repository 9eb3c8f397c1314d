//! The work of each command that reads a trace.

use std::io::{Cursor, Read, sink};
use std::path::PathBuf;

use cugltrace_format::Reader;
use cugltrace_lint::{Config, Outcome};
use cugltrace_replayer::{export, reduce, replay};
use cugltrace_viewer::diff::{Compared, Comparison, Run};
use cugltrace_viewer::dump::{self, Filter};
use cugltrace_viewer::findings::{Format, Linted, Sources};
use cugltrace_viewer::report::{Limits, Plan};
use cugltrace_viewer::{Colour, info};

use crate::{open, samples};

const PLAIN: Colour = Colour(false);

/// Takes a trace and what lint made of it, and gives what would reach the terminal.
type Command = fn(&[u8], Outcome) -> Vec<u8>;

/// Runs the command that `choice` picks. No text from the trace may reach a terminal as a control.
pub(crate) fn run_one(trace: &[u8], outcome: Outcome, choice: usize) {
    let commands: [Command; 8] = [dump, info, diff, view, lint, replay, reduce, export];
    let text = String::from_utf8(commands[choice % commands.len()](trace, outcome)).unwrap();
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}

fn dump(trace: &[u8], _: Outcome) -> Vec<u8> {
    let mut text = Vec::new();
    dump::text(&mut open(trace), &Filter::default(), PLAIN, &mut text).unwrap();
    text
}

fn info(trace: &[u8], _: Outcome) -> Vec<u8> {
    let mut text = Vec::new();
    info::Summary::of(&mut open(trace)).unwrap().write(true, PLAIN, &mut text).unwrap();
    text
}

fn diff(trace: &[u8], _: Outcome) -> Vec<u8> {
    let run = |trace| Run::of(&mut open(trace), Compared { contents: true, only_interop: false }).unwrap();
    assert!(Comparison::of(&[trace, trace].map(run), 1).is_same());
    let (traces, mut text) = ([trace, &samples::FAULTY], Vec::new());
    Comparison::of(&traces.map(run), 3).write(traces.map(open), PLAIN, &mut text).unwrap();
    text
}

fn view(trace: &[u8], outcome: Outcome) -> Vec<u8> {
    let limits = Limits { calls: 40, contents: 1 << 10 };
    let plan = Plan::of(&mut open(trace), outcome).unwrap();
    plan.write(open(trace), "", limits, sink()).unwrap().concat().into()
}

fn lint(trace: &[u8], _: Outcome) -> Vec<u8> {
    let linted = [Linted::of(PathBuf::new(), &mut open(trace), Config::default())];
    let (sources, mut text) = (Sources::new(PathBuf::from(env!("CARGO_MANIFEST_DIR"))), Vec::new());
    for format in [Format::Human(PLAIN), Format::Github, Format::Junit] {
        format.write(&linted, &sources, &mut text).unwrap();
    }
    for format in [Format::Json, Format::Sarif] {
        format.write(&linted, &sources, &mut sink()).unwrap();
    }
    text
}

fn replay(trace: &[u8], _: Outcome) -> Vec<u8> {
    let options = replay::Options { until: Some(60), frames: true, ..replay::Options::default() };
    let report = replay::on_model(&mut open(trace), None, &options, &mut |_| Ok(())).unwrap();
    cugltrace_viewer::replay::text(&report).into()
}

/// It may refuse. If it does not, the smaller trace has the finding.
fn reduce(trace: &[u8], outcome: Outcome) -> Vec<u8> {
    let open = || Ok(Reader::new(Box::new(Cursor::new(trace.to_vec())) as Box<dyn Read + Send>)?);
    if let Ok(finding) = reduce::choose(&outcome, None)
        && let Ok(reduced) = reduce::reduce(open, &outcome, finding)
    {
        reduced.finding(finding.rule).unwrap();
    }
    Vec::new()
}

fn export(trace: &[u8], _: Outcome) -> Vec<u8> {
    for api in [export::Api::Driver, export::Api::Runtime] {
        _ = export::export(&mut open(trace), api, "repro.c");
    }
    Vec::new()
}
