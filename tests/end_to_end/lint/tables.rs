//! The tables in `tests/programs` that say what lint should find. A line is `case, builds, rule, names`.

use std::fs;

use serde_json::Value as Json;

use crate::support::repository;

/// Checks each line that `is_chosen` by its case, builds and rule, against what `lint` gives for its source and case.
/// `holds` takes the line's rule and names.
pub fn assert_lines_hold(
    sources: &[&str],
    is_chosen: impl Fn(&str, &str, &str) -> bool,
    holds: fn(&str, &str, &[Json]) -> bool,
    lint: impl Fn(&str, &str) -> Vec<Json>,
) {
    let mut wrong = Vec::new();
    for source in sources {
        let table = fs::read_to_string(repository(&format!("tests/programs/{source}.tsv"))).unwrap();
        for line in table.lines().skip(1) {
            let cells: Vec<_> = line.split('\t').collect();
            let (case, rule, names) = (cells[0], cells[2], cells.get(3).copied().unwrap_or_default());
            if !is_chosen(case, cells[1], rule) {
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
