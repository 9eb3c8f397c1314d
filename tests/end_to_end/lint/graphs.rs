//! Graphs that JAX builds, and launches that lint could not look into. `orderings.rs` checks the cases in C.

use crate::support::{Run, command, faults, findings, recorded};

#[test]
fn a_graph_that_xla_builds_is_checked_and_its_kernel_named() {
    let found = findings(&recorded("programs/jax_graph_after_unmap"));
    assert!(!found.is_empty() && faults(&found).iter().all(|rule| *rule == "use-after-unmap"), "{found:?}");
    assert!(found.iter().all(|finding| finding.to_string().contains("gemm_fusion_dot")), "{found:?}");
}

#[test]
fn its_updates_are_followed() {
    assert!(findings(&recorded("programs/jax_graph_updated")).is_empty());
}

#[test]
fn every_format_counts_a_launch_that_could_not_be_looked_into() {
    for format in ["human", "json", "sarif", "junit", "github"] {
        let counts = |trace| {
            let run = Run::of(command().args(["lint", "--format", format]).arg(recorded(trace))).exits(0);
            run.stdout.contains("1 graph launch could not be checked")
        };
        assert!(counts("graphs/ok_condition_never_true") && !counts("graphs/ok_kernel_node"), "{format}");
    }
}

#[test]
fn an_update_that_format_1_0_does_not_show_gives_no_error() {
    let run = Run::of(command().arg("lint").arg(recorded("programs/graph_update_in_format_1_0"))).exits(0);
    assert!(run.stdout.contains("no findings") && run.stdout.contains("1 graph launch could not"), "{run:?}");
}
