//! Every finding of every recorded trace, word for word. `UPDATE_EXPECT=1` rewrites the snapshots.

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::expect_file;

use crate::support::{Run, command, repository};

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

#[test]
fn every_recorded_trace_has_exactly_its_findings() {
    let folders: Vec<_> =
        sorted_entries(&repository("traces")).into_iter().filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let mut printed = String::new();
        for trace in sorted_entries(&folder) {
            let name = trace.file_name().unwrap().to_str().unwrap();
            let Run { code, stdout, stderr } = Run::of(command().current_dir(&folder).args(["lint", name]));
            printed += &format!("==== {name}: exit {code}\n{stdout}{stderr}\n");
        }
        let snapshot =
            format!("tests/end_to_end/lint/snapshots/{}.txt", folder.file_name().unwrap().display());
        expect_file![repository(&snapshot)].assert_eq(&printed);
    }
}
