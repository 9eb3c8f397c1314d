//! What `record` says, where it writes, and the machines that it runs on.

use std::fs;
use std::process::Command;

use super::support::{Running, TOOL, Tape, Trace, record, scenario, within};
use crate::support::{Run, cugltrace, recorded};

#[test]
fn the_last_line_sums_up_and_says_what_to_run() {
    let tape = Tape::new();
    let run = Run::of(&mut tape.recorder(&["--simulate-cuda"], &scenario("calls", "moves_data"))).exits(0);
    let size = cugltrace_format::names::bytes(tape.path.metadata().unwrap().len());
    let (calls, trace) = (tape.read().calls.len(), tape.path.display());
    let line = format!("cugltrace: recorded {calls} calls, 0 failed, {size}; next: cugltrace lint {trace}");
    assert_eq!(run.stderr.lines().last(), Some(line.as_str()));
}

#[test]
fn missing_calls_are_pointed_out_with_the_likely_reasons() {
    let cleared = within(&[&"env", &"-i"], &scenario("processes", "after_exec"));
    let (run, trace) = record(&[], &cleared);
    assert!(trace.calls.is_empty() && run.stderr.contains("saw no GL or CUDA calls"));
    let messages = run.exits(0).stderr;
    let [remark, summary] = messages.lines().collect::<Vec<_>>()[..] else { panic!("{messages}") };
    assert!(remark.contains("processes made are missing: it was started without"), "{remark}");
    assert!(summary.contains("static, setuid or 32-bit, or its environment was cleared"), "{summary}");
    record(&[], &scenario("processes", "after_exec")).0.refuses(0, "saw no CUDA calls");
}

#[test]
fn a_program_that_cannot_start_leaves_files_as_they_were() {
    let tape = Tape::new();
    let missing = || Run::of(&mut tape.recorder(&[], &Command::new("./no-such-program")));
    missing().refuses(125, "cannot run ./no-such-program");
    assert!(!tape.path.exists());
    let earlier = fs::read(recorded("driver/map_twice")).unwrap();
    fs::write(&tape.path, &earlier).unwrap();
    missing().refuses(125, "cannot run");
    assert_eq!(fs::read(&tape.path).unwrap(), earlier);
}

#[test]
fn a_file_that_the_system_cannot_run_is_not_taken_for_a_script() {
    let (tape, program) = (Tape::new(), tempfile::NamedTempFile::new().unwrap().into_temp_path());
    Run::of(Command::new("sh").args(["-c", "echo true > \"$0\"; chmod +x \"$0\""]).arg(&program)).exits(0);
    Run::of(&mut tape.recorder(&[], &Command::new(&program))).refuses(125, "Exec format error");
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_program_runs() {
    for output in ["/no-such-folder/trace.cugl", "/"] {
        let run = cugltrace(&[&"record", &"-o", &output, &"--", &"echo", &"ran"]);
        assert_eq!(run.stdout, "");
        run.refuses(125, &format!("cannot write {output}"));
    }
}

#[test]
fn a_trace_of_which_nothing_could_be_written_fails_the_command() {
    cugltrace(&[&"record", &"-o", &"/dev/full", &"--", &"true"]).refuses(125, "No space left on device");
}

#[test]
fn the_program_is_never_overwritten() {
    let tape = Tape::new();
    fs::copy("/bin/true", &tape.path).unwrap();
    Run::of(&mut tape.recorder(&[], &Command::new(&tape.path))).refuses(125, "it is the program");
}

#[test]
fn parallel_runs_in_one_folder_keep_their_own_traces() {
    let folder = tempfile::tempdir().unwrap();
    let start = |flags: &[&str]| {
        let mut recorder = Command::new(TOOL);
        let program = scenario("survival", "waits_for_input");
        recorder.current_dir(&folder).args(["record", "--max-size", "8K"]).args(flags);
        recorder.arg(program.get_program()).args(program.get_args());
        recorder
    };
    let mut runs = [(); 4].map(|()| Running::start(start(&[])));
    runs.iter_mut().for_each(|run| run.expect("ready"));
    Run::of(&mut start(&["-o", "survival.cugl"])).refuses(125, "another recording is writing it");
    runs.into_iter().for_each(|run| drop(run.finish()));
    for name in ["survival", "survival.1", "survival.2", "survival.3"] {
        let marks = Trace::read(&folder.path().join(format!("{name}.cugl"))).marks();
        assert!(marks[..100].iter().copied().eq(0..100));
    }
}

#[test]
fn no_home_folder_is_needed() {
    let tape = Tape::new();
    let mut recorder = tape.recorder(&[], &scenario("processes", "forks_and_execs"));
    Run::of(recorder.env_clear().env("HOME", "/proc/no-such-folder")).exits(0);
    tape.read().assert_marks_up_to(4);
}

#[test]
#[ignore = "needs the right to make a mount namespace"]
fn it_works_with_nowhere_to_execute_from_and_a_disk_that_fills() {
    let script = "for folder in /var/tmp /dev/shm; do mount -t tmpfs -o noexec,size=64k none $folder; done
        mount --rbind /tmp /tmp; mount -o remount,bind,noexec /tmp; for keep in \"$0\" \"$1\"; do
            mount --bind \"$keep\" \"$keep\"; mount -o remount,bind,exec \"$keep\"
        done
        env -i \"$0\" record -o /var/tmp/trace.cugl -- \"$@\"; \"$0\" info /var/tmp/trace.cugl";
    let wrapper: [&dyn AsRef<_>; _] =
        [&"unshare", &"--map-root-user", &"--mount", &"sh", &"-ec", &script, &TOOL];
    let run = Run::of(&mut within(&wrapper, &scenario("survival", "is_busy")));
    assert!(run.stdout.starts_with("finished\n") && run.stdout.contains("glPixelStorei"), "{run:?}");
    assert!(run.stderr.contains("No space left on device") && run.stderr.contains("cut short"), "{run:?}");
}
