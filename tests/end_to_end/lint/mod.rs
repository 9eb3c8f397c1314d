//! `lint`, `check` and `explain`.

mod check;
mod formats;
mod recorded;
mod rule_pages;
mod settings;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::support::{Run, command, cugltrace, recorded};

/// A trace's findings, having checked that the exit code goes with them.
#[track_caller]
fn findings(trace: &Path) -> Vec<Json> {
    let run = cugltrace(&[&"lint", &"--format", &"json", &trace]);
    let findings = run.json()["findings"].as_array().unwrap().clone();
    run.exits(findings.iter().any(|finding| finding["severity"] == "error").into());
    findings
}

/// The rules of those that are errors or warnings.
fn faults(findings: &[Json]) -> Vec<&str> {
    let faults = findings.iter().filter(|finding| finding["severity"] != "note");
    faults.map(|finding| finding["rule"].as_str().unwrap()).collect()
}

/// Records a program under `--simulate-cuda` as `NAME.cugl` in `folder`.
fn simulate(folder: &Path, program: impl AsRef<OsStr>, name: &str) -> PathBuf {
    let trace = folder.join(format!("{name}.cugl"));
    let run = Run::of(command().args(["record", "--simulate-cuda", "-o"]).arg(&trace).arg(program).arg(name));
    assert!(trace.exists(), "{run:?}");
    trace
}
