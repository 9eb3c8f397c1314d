//! Programs that come close to a rule from either side, each against its line of a table.
//!
//! A line is `case, builds, rule, names`. The rule must be among the case's errors and warnings, and that
//! finding must contain `names`. `-` stands for no error or warning, and `~` for no error.
//! `note` is `-` with a note that contains `names`. A case whose build is `gpu` cannot be simulated.

use serde_json::Value as Json;

use super::simulate;
use super::tables::assert_lines_hold;
use crate::support::{cases, findings, recorded};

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
    assert_lines_hold(sources, |_, build, _| builds.contains(&build), holds, lint);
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
    let sources = ["egl_images", "external", "gl_state", "graphs", "orderings", "waits"];
    assert_tables_hold(&sources, &["driver", "gpu"], |source, case| {
        findings(&recorded(&format!("{source}/{case}")))
    });
}

#[test]
fn a_wait_for_a_host_function_leaves_no_doubt_on_a_gpu() {
    for trace in ["waits/ok_host_function", "waits/ok_callback", "programs/jax_dlpack"] {
        assert_eq!(findings(&recorded(trace)), [] as [Json; 0], "{trace}");
    }
}
