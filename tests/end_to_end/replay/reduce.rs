//! `reduce`.

use std::path::Path;

use cugltrace_format::{Entry, Reader, Record};
use cugltrace_lint::{Linter, Severity};
use cugltrace_replayer::{reduce, replay};
use serde_json::Value as Json;

use super::{check_each, column, faulty_cases, recorded};
use crate::support::{calls, cases, cugltrace, dump, faults, findings};

/// Reduces a trace to each of its findings in turn, and gives the size of each result.
fn reduce_every_finding(trace: &Path) -> Result<Vec<usize>, String> {
    let open = || Ok(Reader::open(trace)?);
    let outcome = Linter::new().run(&mut open().unwrap());
    let reduce_one = |finding: &cugltrace_lint::Finding| {
        let (reduced, mut bytes) = (reduce::reduce(open, &outcome, finding)?, Vec::new());
        reduced.write(&mut bytes)?;
        let kept = Linter::new().run(&mut Reader::new(&bytes[..])?).findings;
        let is_same = |kept: &cugltrace_lint::Finding| {
            let [was, is] = [finding, kept]
                .map(|one| (one.rule, one.severity, one.primary().call.function, one.primary().call.result));
            was == is
        };
        anyhow::ensure!(kept.iter().any(is_same), "the finding is lost");
        let report =
            replay::on_model(&mut Reader::new(&bytes[..])?, None, &Default::default(), &mut |_| Ok(()))?;
        let has_failed = |entry: &Entry| matches!(entry, Entry::Call(call) if call.failure().is_some());
        // The trace has a remark for each failure that the model cannot predict.
        let is_remark = |entry: &Entry| matches!(entry, Entry::Other(Record::Remark(_)));
        let entries: Vec<_> = Reader::new(&bytes[..])?.collect();
        let failures = entries.iter().filter(|entry| has_failed(entry)).count()
            - entries.iter().filter(|entry| is_remark(entry)).count();
        anyhow::ensure!(
            report.diverged.is_empty() && report.reproduced.len() >= failures,
            "it replays otherwise"
        );
        Ok(reduced.calls())
    };
    let faults = outcome.findings.iter().filter(|finding| finding.severity > Severity::Note);
    faults
        .map(|fault| {
            reduce_one(fault).map_err(|error| format!("{}, call {}: {error}", trace.display(), fault.call))
        })
        .collect()
}

#[test]
fn every_finding_of_every_faulty_case_needs_fewer_than_25_calls() {
    let traces = faulty_cases()
        .into_iter()
        .flat_map(|(case, _)| ["driver", "runtime"].map(|api| recorded(&format!("{api}/{case}"))));
    check_each(&Vec::from_iter(traces), |trace| match reduce_every_finding(trace)?.into_iter().max() {
        Some(25..) => Err(format!("{}: too many calls are left", trace.display())),
        _ => Ok(()),
    });
}

#[test]
fn any_finding_of_a_seeded_random_program_is_kept() {
    let program = cases("random_calls", "driver");
    check_each(&["1", "2", "3", "4"], |seed| {
        let folder = tempfile::tempdir().unwrap();
        let trace = folder.path().join(format!("seed-{seed}.cugl"));
        cugltrace(&[&"record", &"--simulate-cuda", &"-o", &trace, &"--", &program, seed, &"200"]).exits(0);
        let sizes = reduce_every_finding(&trace)?;
        assert!(sizes.len() >= 5 && sizes.iter().all(|&size| size < 50), "seed {seed}: {sizes:?}");
        Ok(())
    });
}

#[test]
fn the_result_is_marked_as_derived_and_fails_on_real_gl() {
    let folder = tempfile::tempdir().unwrap();
    let small = folder.path().join("small.cugl");
    super::reduce(&recorded("contents/report_persistent_map_then_register"), "gl-mapping-lost", &small);
    assert_eq!((&dump(&small)[0]["derived"], calls(&small).len()), (&Json::Bool(true), 12));
    let report = super::replay("gl", &small, &[]).exits(0).json();
    assert_eq!(column(&report, "reproduced", "function"), ["glUnmapBuffer"]);
    assert_eq!(column(&report, "reproduced", "executed"), [true]);
}

#[test]
fn a_list_loses_the_resources_that_do_not_matter() {
    let folder = tempfile::tempdir().unwrap();
    let small = folder.path().join("small.cugl");
    super::reduce(&recorded("driver/wrong_accessor"), "wrong-accessor", &small);
    let counts = calls(&small).into_iter().filter_map(|call| call["args"]["count"].as_u64());
    assert_eq!(Vec::from_iter(counts), [1]);
}

#[test]
fn with_no_rule_it_takes_the_first_error_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, small) = (recorded("driver/map_flags"), folder.path().join("small.cugl"));
    assert_eq!(faults(&findings(&trace)), ["invalid-flags", "already-mapped"]);
    let said = cugltrace(&[&"reduce", &trace, &"-o", &small]).exits(0).stderr;
    assert!(said.contains("of 2 findings, took the first error: invalid-flags"), "{said}");
    assert_eq!(faults(&findings(&small)), ["invalid-flags"]);
}

#[test]
fn with_nothing_to_keep_it_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (faulty, small) = (recorded("driver/map_twice"), folder.path().join("small.cugl"));
    cugltrace(&[&"reduce", &recorded("driver/ok_legacy"), &"-o", &small]).refuses(2, "no error or warning");
    cugltrace(&[&"reduce", &"--rule", &"not-mapped", &faulty, &"-o", &small])
        .refuses(2, "it has already-mapped");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    std::fs::copy(faulty, &small).unwrap();
    cugltrace(&[&"reduce", &small, &"-o", &small]).refuses(2, "it is the input");
}
