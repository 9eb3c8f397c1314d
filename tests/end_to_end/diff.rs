//! `diff`.

use serde_json::json;
use tempfile::tempdir;

use crate::sample;
use crate::support::{Run, command, cugltrace, import, recorded, repository};

const DRAW: &str =
    r#"{"thread":1,"function":"glDrawArrays","args":{"mode":"GL_POINTS","first":0,"count":256}}"#;

/// Compares the sample with an edited copy.
fn diff(edits: &[(&str, &str)], flags: &[&str]) -> Run {
    let folder = tempdir().unwrap();
    sample::trace(folder.path());
    sample::edited(folder.path(), "edited", edits);
    Run::of(command().current_dir(&folder).args(["diff", "sample.cugl", "edited.cugl"]).args(flags))
}

/// The indices of the calls that are marked, each after its sign.
fn marked(run: Run) -> Vec<String> {
    let mark = |line: &str| {
        let (sign, rest) = line.split_at_checked(1).filter(|(sign, _)| "+-".contains(sign))?;
        Some(format!("{sign}{}", rest.split_whitespace().next()?.parse::<u64>().ok()?))
    };
    run.exits(1).stdout.lines().filter_map(mark).collect()
}

#[test]
fn addresses_handles_names_and_times_are_ignored() {
    let edits = [
        ("\"0xa", "\"0x7fb"),
        ("[7,8]", "[3,7]"),
        ("\"buffer\":7", "\"buffer\":3"),
        ("\"name\":7", "\"name\":3"),
        ("\"thread\":1", "\"thread\":5"),
        ("\"ended\":500", "\"ended\":599"),
        ("\"pid\":70", "\"pid\":71"),
    ];
    assert_eq!(
        diff(&edits, &[]).exits(0).stdout,
        "--- sample.cugl\n+++ edited.cugl\n\nThe calls are the same.\n"
    );
}

#[test]
fn two_real_runs_of_one_program_are_the_same() {
    for program in ["simpleCUDA2GL", "torch_texture"] {
        let [first, second] =
            ["programs", "contents"].map(|folder| repository(&format!("traces/{folder}/{program}.cugl")));
        cugltrace(&[&"diff", &first, &second]).exits(0);
    }
}

#[test]
fn a_real_failure_shows_its_machine_and_its_first_call() {
    let [working, failing] = ["ok_volumes", "report_volumes_in_small_address_space"]
        .map(|case| repository(&format!("traces/driver/{case}.cugl")));
    let text = cugltrace(&[&"diff", &working, &failing]).exits(1).stdout;
    let (machine, calls) = text.split_once("Difference 1").unwrap();
    let added = calls.lines().find(|line| line.starts_with('+')).unwrap();
    assert!(
        machine.contains("+ address-space limit: ") && added.contains("CUDA_ERROR_OUT_OF_MEMORY"),
        "{text}"
    );
}

#[test]
fn machine_facts_come_first_and_then_the_calls() {
    let edits = [("NVIDIA T4", "llvmpipe"), ("\"started\":100", "\"result\":999,\"started\":100")];
    let text = diff(&edits, &[]).exits(1).stdout;
    let facts = text.find("- GL renderer: NVIDIA T4\n+ GL renderer: llvmpipe\n").expect(&text);
    let call = text.find("-> cudaErrorUnknown (999)").expect(&text);
    assert!(facts < call && !text.contains("GL vendor"), "{text}");
    diff(&edits[..1], &[]).exits(0);
}

#[test]
fn runs_line_up_again_after_a_difference() {
    let flush = format!(r#"{{"thread":1,"function":"glFlush"}}{DRAW}"#);
    assert_eq!(marked(diff(&[(DRAW, "")], &[])), ["-17"]);
    assert_eq!(marked(diff(&[(DRAW, &flush)], &[])), ["+17"]);
    let edits = [("\"value\":255", "\"value\":0"), (DRAW, &flush), ("\"size\":64", "\"size\":65")];
    assert_eq!(marked(diff(&edits, &[])), ["-15", "+15", "+17", "-21", "+22"]);
    assert_eq!(marked(diff(&edits, &["--limit", "1"])), ["-15", "+15"]);
}

#[test]
fn another_object_or_offset_in_the_same_place_is_a_difference() {
    assert_eq!(marked(diff(&[("\"0xa00100\"", "\"0xa00200\"")], &[])), ["-15", "+15"]);
    assert_eq!(marked(diff(&[("\"pointer\":16", "\"pointer\":32")], &[])), ["-9", "+9"]);
    assert_eq!(marked(diff(&[("\"name\":7", "\"name\":8")], &[])), ["-8", "+8"]);
}

#[test]
fn another_ending_is_a_difference() {
    let text = diff(&[("\"signal\":6", "\"code\":0")], &[]).exits(1).stdout;
    assert!(text.ends_with("- outcome: killed by SIGABRT\n+ outcome: exited with code 0\n"), "{text}");
}

#[test]
fn the_order_of_threads_and_the_number_of_polls_are_ignored() {
    let folder = tempdir().unwrap();
    let call = |thread, function| json!({"thread": thread, "function": function});
    let poll = |result| json!({"function": "cuStreamQuery", "args": {"stream": 0}, "result": result});
    let first = import(folder.path(), "a", &[call(1, "glFlush"), call(2, "glFinish"), poll(0)]);
    let second = import(folder.path(), "b", &[poll(600), poll(0), call(1, "glFinish"), call(2, "glFlush")]);
    cugltrace(&[&"diff", &first, &second]).exits(0);
}

#[test]
fn contents_are_compared_on_request() {
    let folder = tempdir().unwrap();
    let [first, second] = ["00", "ff"].map(|bytes| {
        let contents = json!([{"of": {"parameter": {"position": 1}}, "blob": 1, "size": 1}]);
        let lines = [
            json!({"event": "recording", "contents": true}),
            json!({"event": "blob", "blob": 1, "offset": 0, "bytes": bytes}),
            json!({"function": "cuMemcpyHtoD_v2", "args": {"dst": 4096, "size": 1}, "contents": contents}),
        ];
        import(folder.path(), bytes, &lines)
    });
    cugltrace(&[&"diff", &first, &second]).exits(0);
    assert_eq!(marked(cugltrace(&[&"diff", &"--contents", &first, &second])), ["-0", "+0"]);
    diff(&[], &["--contents"]).refuses(2, "it was recorded without --contents");
}

#[test]
fn an_incomplete_trace_is_never_called_the_same() {
    let gap = r#"{"event":"gap","text":"the disk was full"}{"event":"exit""#;
    let run = diff(&[(r#"{"event":"exit""#, gap)], &[]);
    assert!(!run.stdout.contains("The calls are the same."), "{}", run.stdout);
    run.refuses(2, "the disk was full");
}

#[test]
fn a_cut_trace_agrees_with_the_whole_one_as_far_as_it_goes() {
    let folder = tempdir().unwrap();
    let (whole, cut) = (recorded("programs/simpleGL"), folder.path().join("cut.cugl"));
    let bytes = std::fs::read(&whole).unwrap();
    for length in [bytes.len() / 4, bytes.len() / 2, bytes.len() - 1] {
        std::fs::write(&cut, &bytes[..length]).unwrap();
        cugltrace(&[&"diff", &cut, &whole]).refuses(2, "cut short");
        cugltrace(&[&"diff", &whole, &cut]).refuses(2, "cut short");
        cugltrace(&[&"diff", &cut, &recorded("driver/map_twice")]).exits(1);
    }
}

#[test]
fn it_can_be_limited_to_interop_calls() {
    let (fill, map) =
        (("\"value\":255", "\"value\":0"), ("\"started\":100", "\"result\":999,\"started\":100"));
    diff(&[fill, (DRAW, "")], &["--interop"]).exits(0);
    let marks = marked(diff(&[fill, map, (DRAW, "")], &["--interop"]));
    assert!(marks[0] == "-11" && !marks.iter().any(|mark| mark == "-15" || mark == "-17"), "{marks:?}");
}
