//! Levels and silences, from flags and from `cugltrace.toml`.

use std::fs;

use serde_json::json;

use super::recorded;
use crate::support::{Run, command, dump, import};

/// Lints in a subfolder of a repository that has these settings.
fn lint_with(settings: &[u8], flags: &str, trace: &std::path::Path) -> Run {
    let folder = tempfile::tempdir().unwrap();
    [".git", "build"].iter().for_each(|name| fs::create_dir(folder.path().join(name)).unwrap());
    fs::write(folder.path().join("cugltrace.toml"), settings).unwrap();
    Run::of(
        command()
            .current_dir(folder.path().join("build"))
            .arg("lint")
            .args(flags.split_whitespace())
            .arg(trace),
    )
}

#[test]
fn flags_set_levels_over_the_file_and_the_last_wins() {
    let (warning, error) = (recorded("driver/register_twice"), recorded("driver/map_twice"));
    for (settings, flags, trace, code, summary) in [
        ("", "", &warning, 0, "1 warning in"),
        ("", "--deny warnings", &warning, 1, "1 error in"),
        ("", "--deny not-mapped,register-twice", &warning, 1, "1 error in"),
        ("", "--deny warnings --allow register-twice", &warning, 0, "1 silenced"),
        ("", "--warn already-mapped", &error, 0, "1 warning in"),
        ("", "--allow already-mapped --deny already-mapped", &error, 1, "1 error in"),
        ("", "--deny already-mapped --allow already-mapped", &error, 0, "1 silenced"),
        ("deny = ['warnings']", "", &warning, 1, "1 error in"),
        ("allow = ['already-mapped']", "", &error, 0, "1 silenced"),
        ("allow = ['already-mapped']", "--deny already-mapped", &error, 1, "1 error in"),
    ] {
        let text = lint_with(settings.as_bytes(), flags, trace).exits(code).stdout;
        assert!(text.contains(summary), "{settings} {flags}: {text}");
    }
}

#[test]
fn a_silence_matches_by_file_module_or_label() {
    let folder = tempfile::tempdir().unwrap();
    let mut lines = dump(&recorded("driver/map_twice"));
    let storage = lines.iter().position(|line| line["function"] == "glBufferData").unwrap();
    let label = json!({ "identifier": "GL_BUFFER", "name": 1, "length": -1, "label": "points" });
    lines.insert(storage + 1, json!({ "function": "glObjectLabel", "args": label }));
    let trace = import(folder.path(), "labelled", &lines);
    for (rule, place, code) in [
        ("already-mapped", "file = 'programs/harness.h'", 0),
        ("already-mapped", "file = 'cases.c'", 0),
        ("already-mapped", "module = 'cases-driver'", 0),
        ("already-mapped", "label = 'points'", 0),
        ("already-mapped", "file = 'other.c'", 1),
        ("already-mapped", "module = 'cases-driver'\nlabel = 'lines'", 1),
        ("not-mapped", "label = 'points'", 1),
    ] {
        let settings = format!("[[silence]]\nrule = '{rule}'\n{place}\nreason = 'known'");
        let report = lint_with(settings.as_bytes(), "--format json", &trace).exits(code).json();
        assert_eq!(report["summary"]["silenced"], 1 - code, "{settings}");
    }
}

#[test]
fn the_file_reads_the_same_however_it_was_saved() {
    let text = "\u{feff}# settings\r\nallow = [\"Already-Mapped\"]\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        lint_with(bytes, "", &recorded("driver/map_twice")).exits(0);
    }
}

#[test]
fn a_mistake_gets_its_line_and_the_nearest_name() {
    let trace = recorded("driver/map_twice");
    let reason = "cugltrace.toml: line 2: there is no rule `not-maped`; did you mean `not-mapped`?";
    lint_with(b"\nallow = ['not-maped']", "", &trace).refuses(2, reason);
    lint_with(b"\n# caf\xe9", "", &trace).refuses(2, "line 2: this is not UTF-8");
    lint_with(b"", "--config absent.toml", &trace).refuses(2, "absent.toml: No such file");
    assert!(
        lint_with(b"", "--deny not-maped", &trace).exits(2).stderr.contains("did you mean `not-mapped`?")
    );
}
