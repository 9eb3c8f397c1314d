//! Public bug reports, each rewritten as a faulty case and its fixed twin, against their table.
//!
//! A line is `case, builds, rule, names`. The rule must be among the case's findings, and that finding must
//! contain `names`. `-` stands for no error or warning, `*` for any, `none` for not even a note,
//! and `?` for a fault that has no safe rule.

use std::fs;

use serde_json::Value as Json;

use super::simulate;
use crate::support::{cases, findings, repository};

/// Each has `NAME.c` and `NAME.tsv` in `tests/programs`.
const SOURCES: &[&str] = &["reports", "pictures"];

fn holds(rule: &str, names: &str, findings: &[Json]) -> bool {
    let is_fault = |found: &Json| found["severity"] != "note";
    let has_names = |found: &Json| found.to_string().contains(names);
    match rule {
        "-" => !findings.iter().any(is_fault),
        "none" => findings.is_empty(),
        "*" => findings.iter().any(|found| is_fault(found) && has_names(found)),
        _ => findings.iter().any(|found| found["rule"] == rule && has_names(found)),
    }
}

fn assert_simulated_build_holds(api: &str) {
    let (folder, mut wrong) = (tempfile::tempdir().unwrap(), Vec::new());
    for source in SOURCES {
        let table = fs::read_to_string(repository(&format!("tests/programs/{source}.tsv"))).unwrap();
        for line in table.lines().skip(1) {
            let cells: Vec<_> = line.split('\t').collect();
            let (case, rule, names) = (cells[0], cells[2], cells.get(3).copied().unwrap_or_default());
            // A simulated kernel does not run, and so cannot fault.
            if ![api, "both"].contains(&cells[1]) || ["?", "device-fault"].contains(&rule) {
                continue;
            }
            let findings = findings(&simulate(folder.path(), cases(source, api), case));
            if !holds(rule, names, &findings) {
                let found: Vec<_> =
                    findings.iter().map(|found| format!("{} {}", found["severity"], found["rule"])).collect();
                wrong.push(format!("{case}: expected {rule} {names}, found {}", found.join(", ")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_line_holds_in_the_driver_build() {
    assert_simulated_build_holds("driver");
}

#[test]
fn every_line_holds_in_the_runtime_build() {
    assert_simulated_build_holds("runtime");
}
