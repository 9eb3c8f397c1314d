//! Errors that the CUDA runtime raises by itself.

use crate::script::{assert_finds, functions, lint_shared};

const MAP: &str =
    "cuGraphicsMapResources(1, [0xb], 0)\ncuGraphicsResourceGetMappedPointer_v2(0x7000, 4096, 0xb)";
const UNMAP: &str = "cuGraphicsUnmapResources(1, [0xb], 0)";
const VIA_RUNTIME: &str = r#"{"site": {"via_runtime": true}}"#;

#[test]
fn a_refused_copy_is_a_finding_only_on_shared_memory() {
    let copy_to = |address| format!("{MAP}\ncudaMemcpy2D({address}, 16, 0x100, 64, 64, 4, 1) -> 12\n{UNMAP}");
    let outcome = assert_finds(&copy_to("0x7010"), &["error[failed-call]"]);
    assert!(outcome.findings[0].message.ends_with("its dpitch is 16, which is less than its width of 64"));
    assert_finds(&copy_to("0x900000"), &[]);
}

#[test]
fn the_last_error_joins_a_finding_only_after_other_work() {
    let is_blamed = |between| {
        let script = format!("{UNMAP} -> 211 {VIA_RUNTIME}\n{between}\ncudaGetLastError() -> 211");
        functions(&assert_finds(&script, &["error[not-mapped]"]).findings[0]).contains(&"cudaGetLastError")
    };
    assert!(is_blamed("cuMemsetD8_v2(0x9000, 0, 4)"));
    assert!(!is_blamed(""));
}

#[test]
fn a_runtime_that_was_not_observed_is_mentioned() {
    let is_mentioned = |details| {
        let outcome = lint_shared(&format!("cuGraphicsGLRegisterBuffer(0xf, 1, 0) {details}"));
        outcome.unseen.iter().any(|sentence| sentence.contains("raises by itself"))
    };
    assert!(is_mentioned(r#"{"facts": {"runtime_unobserved": 1}}"#));
    assert!(!is_mentioned(VIA_RUNTIME));
}
