//! The findings on traces from a real GPU, and on the same cases under `--simulate-cuda`.

use std::fs;

use serde_json::Value as Json;

use super::{faults, findings, recorded, simulate};
use crate::support::{cases, cugltrace, repository};

/// Where the runtime steps in before the driver, the rule that is left.
const IN_THE_RUNTIME_BUILD: [(&str, &str); 2] = [("no_cuda_context", "-"), ("map_flags", "already-mapped")];

/// Each case of `cases.c` or `variations.c` with the rule that it must raise, or `-`.
fn expected(table: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(repository(&format!("tests/programs/{table}.tsv"))).unwrap();
    let row = |line: &str| line.split('\t').map(str::to_owned).collect::<Vec<_>>();
    text.lines().skip(1).map(row).map(|row| (row[0].clone(), row[1].clone())).collect()
}

#[track_caller]
fn assert_raises(case: &str, rule: &str, findings: &[Json]) {
    let faults = faults(findings);
    assert!(if rule == "-" { faults.is_empty() } else { faults.contains(&rule) }, "{case}: {faults:?}");
}

/// What two runs of a case must agree on.
fn gist(findings: &[Json]) -> Vec<String> {
    findings
        .iter()
        .map(|found| format!("{} {} {}", found["severity"], found["rule"], found["count"]))
        .collect()
}

#[test]
fn every_case_gets_its_rule_in_both_builds() {
    let all = [expected("expected"), expected("expected-variations")].concat();
    assert_eq!(all.len(), fs::read_dir(repository("traces/driver")).unwrap().count());
    for (case, rule) in all {
        let [driver, runtime] =
            ["driver", "runtime"].map(|api| findings(&recorded(&format!("{api}/{case}"))));
        assert_raises(&case, &rule, &driver);
        match IN_THE_RUNTIME_BUILD.iter().find(|(name, _)| *name == case) {
            Some((_, rule)) => assert_raises(&case, rule, &runtime),
            None => assert_eq!(gist(&runtime), gist(&driver), "{case}"),
        }
    }
}

#[test]
fn every_simulated_case_gets_the_findings_of_the_real_one() {
    let folder = tempfile::tempdir().unwrap();
    for (source, table) in [("cases", "expected"), ("variations", "expected-variations")] {
        // A simulated kernel does not run, and so cannot fault.
        for (case, _) in expected(table).into_iter().filter(|(_, rule)| rule != "device-fault") {
            for api in ["driver", "runtime"] {
                let simulated = findings(&simulate(folder.path(), cases(source, api), &case));
                assert_eq!(
                    gist(&simulated),
                    gist(&findings(&recorded(&format!("{api}/{case}")))),
                    "{api} {case}"
                );
            }
        }
    }
}

#[test]
fn each_report_has_one_fault_and_its_fix() {
    for (case, fix) in [
        ("persistent_map_then_register", "copy from it with glCopyBufferSubData"),
        ("register_then_persistent_map", "copy from it with glCopyBufferSubData"),
        ("abort_in_debug_callback", "copy from it with glCopyBufferSubData"),
        ("texture_never_unregistered", "GraphicsUnregisterResource before deleting it"),
        ("legacy_register_in_second_thread", "give this thread a context"),
        ("registered_never_mapped", "--replay-mode application"),
        ("volumes_in_small_address_space", "raise the address-space limit"),
    ] {
        for api in ["driver", "runtime"] {
            let findings = findings(&recorded(&format!("{api}/report_{case}")));
            assert_eq!(faults(&findings).len(), 1, "{api} {case}");
            assert!(findings[0]["help"].as_str().unwrap().contains(fix), "{api} {case}: {}", findings[0]);
        }
    }
}

#[test]
fn the_leak_is_one_finding_with_its_count_and_bytes() {
    let [leak] = &findings(&recorded("runtime/report_texture_never_unregistered"))[..] else { panic!() };
    assert_eq!((&leak["count"], &leak["bytes"]), (&200.into(), &(200 * 500 * 500 * 4).into()));
    assert!(leak["message"].as_str().unwrap().contains("190.7 MiB"));
}

#[test]
fn ten_failed_calls_are_one_finding() {
    let [finding] = &findings(&recorded("driver/failed_register_ignored"))[..] else { panic!() };
    assert_eq!(
        (&finding["knock_on"], &finding["related"][0]["function"]),
        (&9.into(), &"glTexImage2D".into())
    );
}

#[test]
fn names_are_those_of_the_programs_own_api() {
    for (api, function, error) in [
        ("driver", "cuGraphicsMapResources", "CUDA_ERROR_ALREADY_MAPPED"),
        ("runtime", "cudaGraphicsMapResources", "cudaErrorAlreadyMapped"),
    ] {
        let text = cugltrace(&[&"lint", &recorded(&format!("{api}/map_twice"))]).exits(1).stdout;
        let advice = function.replace("Map", "Unmap");
        assert!([function, error, &advice].iter().all(|name| text.contains(name)), "{text}");
    }
}

#[test]
fn real_programs_raise_no_alarm() {
    for name in ["simpleGL", "simpleCUDA2GL", "torch_texture", "frame_loop", "shared_runtime", "idioms"] {
        assert_raises(name, "-", &findings(&recorded(&format!("programs/{name}"))));
    }
}

#[test]
fn gl_on_mesa_names_both_sides() {
    let [finding] = &findings(&recorded("programs/gl_on_mesa"))[..] else { panic!() };
    let message = finding["message"].as_str().unwrap();
    assert!(
        finding["rule"] == "gl-on-other-gpu" && message.contains("llvmpipe") && message.contains("NVIDIA H")
    );
}
