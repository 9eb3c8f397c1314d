//! Programs that come close to a rule from either side, each against its line of a table.
//!
//! A line is `case, builds, rule, names`. The rule must be among the case's errors and warnings, and that
//! finding must contain `names`. `-` stands for no error or warning, and `~` for no error.
//! `note` is `-` with a note that contains `names`. A case whose build is `gpu` cannot be simulated.

use std::fs;

use serde_json::Value as Json;

use super::simulate;
use crate::support::{cases, findings, recorded, repository};

/// Each has `NAME.c` and `NAME.tsv` in `tests/programs`.
const SOURCES: &[&str] = &["gl_state", "graphs", "kernel_parameters", "orderings", "waits"];

fn holds(rule: &str, names: &str, findings: &[Json]) -> bool {
    let has = |severity: &str| findings.iter().any(|found| found["severity"] == severity);
    match rule {
        "-" => !has("error") && !has("warning"),
        "note" => holds("-", "", findings) && findings.iter().any(|found| found.to_string().contains(names)),
        "~" => !has("error"),
        _ => findings.iter().any(|found| {
            found["rule"] == rule && found["severity"] != "note" && found.to_string().contains(names)
        }),
    }
}

/// Checks every line of these builds against the findings that `lint` gives for a source and a case.
fn assert_tables_hold(sources: &[&str], builds: &[&str], lint: impl Fn(&str, &str) -> Vec<Json>) {
    let mut wrong = Vec::new();
    for source in sources {
        let table = fs::read_to_string(repository(&format!("tests/programs/{source}.tsv"))).unwrap();
        for line in table.lines().skip(1) {
            let cells: Vec<_> = line.split('\t').collect();
            let (case, rule, names) = (cells[0], cells[2], cells.get(3).copied().unwrap_or_default());
            if !builds.contains(&cells[1]) {
                continue;
            }
            let findings = lint(source, case);
            if !holds(rule, names, &findings) {
                let found: Vec<_> =
                    findings.iter().map(|found| format!("{} {}", found["severity"], found["rule"])).collect();
                wrong.push(format!("{source} {case}: expected {rule} {names}, found {}", found.join(", ")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_line_holds_under_the_simulator() {
    let folder = tempfile::tempdir().unwrap();
    assert_tables_hold(SOURCES, &["driver"], |source, case| {
        findings(&simulate(folder.path(), cases(source, "driver"), case))
    });
}

#[test]
fn every_line_holds_as_recorded_on_a_gpu() {
    assert_tables_hold(&["gl_state", "graphs", "orderings", "waits"], &["driver", "gpu"], |source, case| {
        findings(&recorded(&format!("{source}/{case}")))
    });
}

#[test]
fn a_wait_for_a_host_function_leaves_no_doubt_on_a_gpu() {
    for trace in ["waits/ok_host_function", "waits/ok_callback", "programs/jax_dlpack"] {
        assert_eq!(findings(&recorded(trace)), [] as [Json; 0], "{trace}");
    }
}
