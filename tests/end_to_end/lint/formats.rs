//! What each output format holds, and the exit codes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::recorded;
use crate::support::{PYTHON, Run, command, cugltrace, dump, import, repository};

const AWKWARD: &str = "a\n::error::b\r\u{1b}[2J\u{9b}\u{202e}<x y=\"1\">&]]>%0A{0}[link](1)";
pub(super) const FORMATS: [&str; 5] = ["human", "json", "sarif", "github", "junit"];

/// Lints from the repository's root.
fn lint(format: &str, traces: &[&Path]) -> Run {
    Run::of(command().current_dir(repository("")).args(["lint", "--format", format]).args(traces))
}

/// A trace with one finding, in which the label, the source path and GL's messages are all [`AWKWARD`].
fn awkward_trace(folder: &Path) -> PathBuf {
    let mut lines = dump(&recorded("driver/map_while_gl_mapped"));
    for line in lines.iter_mut().filter(|line| line.get("site").is_some()) {
        line["site"] = json!({ "file": format!("{}/{AWKWARD},c", repository("").display()), "line": 7 });
        line["messages"] = json!([{ "type": 0x824C, "text": AWKWARD }]);
    }
    let storage = lines.iter().position(|line| line["function"] == "glBufferData").unwrap();
    let label = json!({ "identifier": "GL_BUFFER", "name": 1, "length": -1, "label": AWKWARD });
    lines.insert(storage + 1, json!({ "function": "glObjectLabel", "args": label }));
    import(folder, "awkward", &lines)
}

fn cut_short(folder: &Path) -> PathBuf {
    let mut bytes = fs::read(recorded("driver/ok_buffer_round_trip")).unwrap();
    bytes.pop();
    fs::write(folder.join("cut.cugl"), bytes).unwrap();
    folder.join("cut.cugl")
}

/// The output for a trace with each severity, an awkward one, one cut short and one missing, saved in `folder`.
fn of_every_kind(format: &str, folder: &Path) -> PathBuf {
    let traces = [
        recorded("driver/register_missing_texture"),
        awkward_trace(folder),
        cut_short(folder),
        folder.join("missing.cugl"),
    ];
    let run = lint(format, &traces.each_ref().map(PathBuf::as_path)).exits(2);
    fs::write(folder.join(format), run.stdout).unwrap();
    folder.join(format)
}

/// Debian's Python, which has the packages that `scripts/setup` installs.
fn python(program: &str, arguments: &[&Path]) -> String {
    Run::of(Command::new(PYTHON).args(["-c", program]).args(arguments)).exits(0).stdout
}

#[test]
fn text_shows_the_cause_with_the_symptom_under_it() {
    let text = lint("human", &[&recorded("rules/gl-mapping-lost-bad")]).exits(1).stdout;
    let words = |line: &str| {
        line.split_whitespace().map(|word| word.split(':').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        text.lines().filter(|line| !line.contains("came through")).take(6).map(words).collect::<Vec<_>>(),
        [
            "error[gl-mapping-lost] mapping buffer 2 for CUDA ended its OpenGL mapping",
            "call 15 glMapNamedBufferRange docs/rules.md mapped persistently here",
            "call 17 cuGraphicsMapResources docs/rules.md the driver dropped that mapping, without an error",
            "call 20 glUnmapNamedBuffer docs/rules.md so this failed with GL_INVALID_OPERATION",
            "object buffer 2, 4 KiB",
            "help keep the persistent mapping on a second buffer and copy from it with glCopyBufferSubData",
        ]
    );
}

#[test]
fn json_has_the_promised_keys_and_points_at_calls_by_index() {
    let trace = recorded("driver/report_persistent_map_then_register");
    let finding = &lint("json", &[&trace]).exits(1).json()["findings"][0];
    for key in ["rule", "severity", "call", "message", "count", "related", "help"] {
        assert!(!finding[key].is_null(), "{key}");
    }
    let function = |index: &serde_json::Value| {
        dump(&trace).into_iter().find(|line| line["index"] == *index).unwrap()["function"].clone()
    };
    assert_eq!(function(&finding["call"]), "cuGraphicsMapResources");
    assert_eq!(function(&finding["related"][1]["call"]), "glUnmapBuffer");
}

#[test]
fn text_from_a_trace_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let trace = awkward_trace(folder.path());
    for format in FORMATS {
        let output = lint(format, &[&trace]).exits(1).stdout;
        assert!(output.contains("link"), "{output}");
        assert!(!output.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{output}");
        assert!(!output.contains("\n::error::b"), "{output}");
    }
    assert_eq!(lint("json", &[&trace]).json()["findings"][0]["label"], AWKWARD);
    let sarif = lint("sarif", &[&trace]).json();
    assert!(
        sarif["runs"][0]["results"][0]["message"]["text"].as_str().unwrap().contains(r"{{0}}\[link\](1)")
    );
    let github = lint("github", &[&trace]).stdout;
    assert!(
        github.starts_with(r"::error file=a\n%3A%3Aerror%3A%3Ab") && github.contains("%250A{0}"),
        "{github}"
    );
}

#[test]
fn sarif_is_valid_and_its_paths_are_the_repositorys() {
    let folder = tempfile::tempdir().unwrap();
    let log = of_every_kind("sarif", folder.path());
    let schema = Run::of(&mut Command::new(repository("scripts/sarif-schema"))).exits(0).stdout;
    let validate =
        "import json, jsonschema, sys; jsonschema.validate(*(json.load(open(p)) for p in sys.argv[1:]))";
    python(validate, &[&log, Path::new(schema.trim())]);

    let run = &serde_json::from_slice::<serde_json::Value>(&fs::read(log).unwrap()).unwrap()["runs"][0];
    let place = &run["results"][0]["locations"][0]["physicalLocation"];
    let source = fs::read_to_string(repository(place["artifactLocation"]["uri"].as_str().unwrap())).unwrap();
    assert!(place["artifactLocation"]["uri"].as_str().unwrap().starts_with("tests/programs/"));
    assert!(place["region"]["startLine"].as_u64().unwrap() < source.lines().count() as u64);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    for result in run["results"].as_array().unwrap() {
        for location in
            ["locations", "relatedLocations"].iter().flat_map(|key| result[key].as_array().unwrap())
        {
            let place = &location["physicalLocation"];
            assert!(
                place["artifactLocation"]["uri"].is_string()
                    && place["region"]["startLine"].as_u64() > Some(0)
            );
        }
    }
}

#[test]
fn a_fault_in_a_foreign_wrapper_is_pinned_on_its_caller() {
    let folder = tempfile::tempdir().unwrap();
    let mut lines = dump(&recorded("driver/map_twice"));
    let callers = json!([{ "file": "/ci/lib/outer.c", "line": 5 }, { "file": "/ci/app/examples/lost_mapping.c", "line": 9 }]);
    lines.iter_mut().find(|line| line["result"] == 208).unwrap()["site"] =
        json!({ "file": "/ci/lib/wrap.h", "line": 3, "callers": callers });
    let output = lint("github", &[&import(folder.path(), "wrapped", &lines)]).exits(1).stdout;
    assert!(output.starts_with("::error file=examples/lost_mapping.c,line=9,"), "{output}");
    assert!(
        output.contains("wrap.h:3")
            && output.contains("came through outer.c:5 and examples/lost_mapping.c:9")
    );
}

#[test]
fn junit_parses_and_its_counts_add_up() {
    let folder = tempfile::tempdir().unwrap();
    let count = "import sys, xml.etree.ElementTree as xml
root = xml.parse(sys.argv[1]).getroot()
for total, tag in ('tests', 'testcase'), ('failures', 'failure'), ('errors', 'error'):
    print(root.get(total), len(list(root.iter(tag))))";
    assert_eq!(python(count, &[&of_every_kind("junit", folder.path())]), "10 10\n4 4\n2 2\n");
}

#[test]
fn github_gets_one_command_a_line() {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(of_every_kind("github", folder.path())).unwrap();
    let count = |start: &str| text.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!([count("::error "), count("::warning file=tests/programs/"), count("::notice ")], [6, 1, 5]);
    assert_eq!(text.lines().count(), 12);
}

#[test]
fn github_is_told_of_what_it_would_not_show() {
    let (faulty, crashed) =
        (recorded("driver/gl_buffer_misused"), recorded("driver/cpu_reads_mapped_pointer"));
    let text = lint("github", &[&faulty, &crashed]).exits(1).stdout;
    let errors: Vec<_> = text.lines().filter(|line| line.starts_with("::error ")).collect();
    assert_eq!(errors.len(), 10);
    assert!(errors[0].contains("killed by SIGSEGV"), "{text}");
    assert!(
        errors[9].contains("7 more errors") && errors[9].contains("cpu-access-to-device-pointer"),
        "{text}"
    );
}

#[test]
fn a_trace_cut_short_does_not_pass_unless_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let cut = cut_short(folder.path());
    for format in FORMATS {
        let run = lint(format, &[&cut]);
        assert!(run.stdout.contains("cut short"), "{}", run.stdout);
        run.refuses(2, "cut short");
    }
    assert!(cugltrace(&[&"lint", &"--allow-incomplete", &cut]).exits(0).stdout.contains("incomplete"));
}

#[test]
fn a_file_that_cannot_be_linted_gets_one_line_and_stops_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let empty = folder.path().join("empty.cugl");
    cugltrace(&[&"record", &"-o", &empty, &"true"]).exits(0);
    for (trace, reason) in
        [(empty, "no calls"), (repository("Cargo.toml"), "not a"), ("absent".into(), "No such")]
    {
        cugltrace(&[&"lint", &"--allow-incomplete", &trace]).refuses(2, reason);
        let both = lint("json", &[&trace, &recorded("driver/map_twice")]).exits(2).json();
        assert_eq!(both["findings"][0]["rule"], "already-mapped");
    }
}

#[test]
fn a_report_goes_to_its_file_and_never_over_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    let (report, trace) = (folder.path().join("report.json"), awkward_trace(folder.path()));
    let run = cugltrace(&[&"lint", &"--format=json", &"--report", &report, &trace]).exits(1);
    assert!(run.stdout.starts_with("error[") && fs::read_to_string(report).unwrap().starts_with('{'));
    cugltrace(&[&"lint", &"--report", &trace, &recorded("driver/map_twice"), &trace])
        .refuses(2, "it is the input");
}
