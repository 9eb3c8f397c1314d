//! Public bug reports, each rewritten as a faulty case and its fixed twin, against their table.
//!
//! A line is `case, builds, rule, names`. The rule must be among the case's findings, and that finding must
//! contain `names`. `-` stands for no error or warning, `*` for any, `none` for not even a note,
//! and `?` for a fault that has no safe rule.

use serde_json::Value as Json;

use super::simulate;
use super::tables::assert_lines_hold;
use crate::support::{cases, cugltrace, findings, recorded};

/// Each has `NAME.c` and `NAME.tsv` in `tests/programs`.
const SOURCES: &[&str] = &["reports", "more_reports", "pictures"];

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
    let folder = tempfile::tempdir().unwrap();
    // A simulated kernel does not run, and so cannot fault.
    let is_chosen = |_: &str, build: &str, rule: &str| {
        [api, "both"].contains(&build) && !["?", "device-fault"].contains(&rule)
    };
    assert_lines_hold(SOURCES, is_chosen, holds, |source, case| {
        findings(&simulate(folder.path(), cases(source, api), case))
    });
}

/// Takes either the cases whose kernels fault, or all the others.
fn assert_real_build_holds(api: &str, faults: bool) {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("case.cugl");
    let is_chosen = |case: &str, build: &str, rule: &str| {
        [api, "both"].contains(&build) && rule != "?" && case.ends_with("_faults") == faults
    };
    assert_lines_hold(&["reports"], is_chosen, holds, |source, case| {
        // A run that is cut short still shows how far it got.
        eprintln!("{api} {case}");
        cugltrace(&[&"record", &"-o", &trace, &cases(source, api), &case]);
        findings(&trace)
    });
}

#[test]
fn every_line_holds_in_the_driver_build() {
    assert_simulated_build_holds("driver");
}

#[test]
fn every_line_holds_in_the_runtime_build() {
    assert_simulated_build_holds("runtime");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_line_holds_on_a_gpu() {
    // After a kernel's fault, any program's rendering on that GPU may hang.
    for faults in [false, true] {
        assert_real_build_holds("driver", faults);
        assert_real_build_holds("runtime", faults);
    }
}

#[test]
fn the_lines_on_egl_images_and_descriptors_hold_as_recorded_on_a_gpu() {
    for (case, rule, names) in [
        ("egl_image_read_before_gl_finished", "unsynchronized-sharing", "eglCreateImage"),
        ("memory_egl_image_never_unregistered", "resource-leak", "144 MiB"),
        ("ok_descriptor_closed_after_import", "none", ""),
        ("ok_egl_image", "none", ""),
        ("ok_egl_image_flags_read_only", "none", ""),
        ("ok_memory_egl_image_never_unregistered", "none", ""),
    ] {
        assert!(holds(rule, names, &findings(&recorded(&format!("reports/{case}")))), "{case}");
    }
}
