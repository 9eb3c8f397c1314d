//! The trace tells of children that end badly, and of those whose calls it lacks.

use std::process::Command;

use cugltrace_format::Record;

use super::support::{
    Running, Tape, Trace, build_folder, compile, record, record_unchanged, scenario, within,
};
use crate::support::{PYTHON, Run};

/// The file name, exit code and signal of each.
fn ends(program: Command) -> Vec<(String, u32, u32)> {
    let (run, trace) = record_unchanged(&[], program);
    run.exits(0);
    let mut ends = Vec::new();
    for record in &trace.records {
        if let Record::ChildExit(child) = record {
            ends.push((child.name.rsplit('/').next().unwrap().to_owned(), child.code, child.signal));
        }
    }
    assert_eq!(trace.survey.crashes().len(), ends.len());
    ends.sort();
    ends
}

fn end(name: &str, code: u32, signal: u32) -> (String, u32, u32) {
    (name.to_owned(), code, signal)
}

#[track_caller]
fn assert_remarks(trace: &Trace, part: &str) {
    let remarks = trace.survey.remarks();
    assert!(
        matches!(&remarks[..], [remark] if remark.contains(part) && remark.contains("missing")),
        "{remarks:?}"
    );
}

#[test]
fn a_childs_crash_or_failure_is_recorded_once_though_its_parent_exits_with_0() {
    let expected = [end("", 0, 6), end("children", 0, 6), end("children", 0, 11), end("children", 3, 0)];
    assert_eq!(ends(scenario("children", "has_children_that_crash")), expected);
    assert_eq!(ends(scenario("children", "never_learns_of_a_crash")), [end("children", 0, 6)]);
    assert_eq!(ends(scenario("children", "has_a_shell_run_a_crash")), [end("kill -SEGV $$", 0, 11)]);
}

#[test]
fn a_parent_that_makes_no_call_tells_of_a_crash_too() {
    let script = "import subprocess, sys; subprocess.run(sys.argv[1:])";
    let program = within(&[&PYTHON, &"-c", &script], &scenario("children", "overflows"));
    assert_eq!(ends(program), [end("children", 0, 11)]);
}

#[test]
fn children_that_are_dismissed_or_make_no_call_may_end_as_they_like() {
    assert_eq!(ends(scenario("children", "has_children_that_end_as_usual")), []);
}

#[test]
fn a_recording_inside_another_is_pointed_out() {
    let inner = Tape::new();
    let (_, outer) = record(&[], &inner.recorder(&[], &scenario("processes", "after_exec")));
    assert_remarks(&outer, "another cugltrace recorded it");
    assert_eq!((outer.marks(), inner.read().marks()), (vec![], vec![2]));
}

#[test]
fn a_child_that_cannot_be_recorded_is_pointed_out() {
    let (run, trace) = record_unchanged(&[], scenario("children", "starts_a_child_without_environment"));
    assert_eq!(run.stdout, "1 2 3 4 5\n");
    assert_remarks(&trace, "/bin/echo made are missing: it was started without");

    let program = within(&[&"env", &"-u", &"LD_PRELOAD"], &scenario("processes", "after_exec"));
    assert_remarks(&record_unchanged(&[], program).1, "without the recording's LD_PRELOAD");

    let file = build_folder().join("nothing.c");
    std::fs::write(&file, "int main(void) {}\n").unwrap();
    let program = Command::new(compile(&file, "static", &["-static"]));
    assert_remarks(&record_unchanged(&[], within(&[&"env"], &program)).1, "statically linked");
}

#[test]
fn ordinary_children_and_the_systems_tools_get_no_remark() {
    let script = "import ctypes.util, os; ctypes.util.find_library('c'); os.system('ls / | cat')";
    let mut program = Command::new(PYTHON);
    program.args(["-c", script]);
    assert_eq!(record_unchanged(&[], program).1.survey.caveats(), [""; 0]);
}

#[test]
fn a_child_that_outlives_the_program_is_found_without_its_environment() {
    let (tape, program) =
        (Tape::new(), scenario("children", "leaves_a_child_that_overwrites_its_environment"));
    let mut running = Running::start(tape.recorder(&[], &program));
    assert!(running.launcher.wait().unwrap().success());
    running.finish();
    assert_remarks(&tape.read(), "run on untraced: children (");
}

#[test]
fn the_log_says_why_a_thread_could_not_be_recorded() {
    let script = "import ctypes, resource; gl = ctypes.CDLL('libOpenGL.so.0')
resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0)); gl.glFlush()";
    let (tape, reason) = (Tape::new(), "cannot map its ring");
    let mut recorder = tape.recorder(&[], Command::new(PYTHON).args(["-c", script]));
    let quiet = Run::of(&mut recorder).exits(0).stderr;
    assert!(quiet.contains("could not be recorded; CUGLTRACE_LOG=1") && !quiet.contains(reason), "{quiet}");
    let logged = Run::of(recorder.env("CUGLTRACE_LOG", "1")).exits(0).stderr;
    assert!(logged.contains(reason) && logged.contains("Too many open files"), "{logged}");
}
