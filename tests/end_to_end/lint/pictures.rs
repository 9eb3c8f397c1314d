//! What the rules on wrong pictures say, beyond the tables of `reports`.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::simulate;
use crate::support::{Run, cases, command, findings, recorded};

fn of_rule(rule: &str, trace: &Path) -> Vec<Json> {
    findings(trace).into_iter().filter(|found| found["rule"] == rule).collect()
}

#[test]
fn a_mismatch_gives_both_layouts() {
    let folder = tempfile::tempdir().unwrap();
    let layout = |[pitch, texel_bytes, width, height]: [u64; 4]| json!({ "pitch": pitch, "texel_bytes": texel_bytes, "width": width, "height": height });
    for (case, written, read) in [
        ("padding_copied_flat", [512, 1, 100, 48], [100, 1, 100, 48]),
        ("padded_download_copied_flat", [152, 3, 50, 48], [150, 3, 50, 48]),
        ("bytes_into_floats", [1024, 4, 64, 64], [1024, 16, 64, 64]),
    ] {
        let found = of_rule("layout-mismatch", &simulate(folder.path(), cases("pictures", "driver"), case));
        assert_eq!(
            found[0]["layouts"],
            json!({ "written": layout(written), "read": layout(read) }),
            "{case}"
        );
    }
}

#[test]
fn only_a_misaligned_surface_is_told_that_x_counts_bytes() {
    let says_so =
        |trace| of_rule("device-fault", &recorded(trace))[0]["help"].to_string().contains("x counts bytes");
    assert!(says_so("programs/surface_x_in_texels"));
    assert!(!says_so("rules/device-fault-bad"));
}

#[test]
fn contents_are_not_judged_where_a_kernel_did_not_run() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.cugl");
    let notes = |case| {
        let mut record = command();
        record.args(["record", "--simulate-cuda", "--contents", "-o"]).arg(&trace);
        Run::of(record.arg(cases("pictures", "driver")).arg(case)).exits(0);
        of_rule("suspicious-contents", &trace).len()
    };
    assert_eq!((notes("ok_mapped_and_left"), notes("ok_kernel_rows_padded")), (1, 0));
}
