//! The trace outlasts the program, and the program outlasts the recording.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};

use cugltrace_format::Record;
use cugltrace_format::record::Exit;

use super::support::{Running, Tape, Trace, record, record_unchanged, scenario, within};
use crate::support::{Run, cugltrace};

fn faults(trace: &Trace) -> Vec<(u32, u64)> {
    let fault =
        |record: &Record| if let Record::Fault(it) = record { Some((it.signal, it.address)) } else { None };
    trace.records.iter().filter_map(fault).collect()
}

#[track_caller]
fn assert_incomplete(tape: &Tape) {
    let trace = tape.read();
    assert!(!trace.is_whole() && !trace.marks().is_empty());
    let lint = cugltrace(&[&"lint", &tape.path]).exits(2);
    assert!(lint.stderr.contains("incomplete"), "{lint:?}");
}

#[test]
fn however_the_program_dies_every_call_is_kept_with_the_one_in_progress() {
    for (case, code, signal) in [("faults", 0, 11), ("aborts", 0, 6), ("leaves", 7, 0), ("is_killed", 0, 9)] {
        let (run, trace) = record(&[], &scenario("survival", case));
        run.exits(if signal == 0 { code } else { 128 + signal } as i32);
        trace.assert_marks_up_to(10_000);
        let last = trace.calls.last().unwrap();
        assert_eq!((last.function.name, last.result), ("glUnmapBuffer", None));
        assert_eq!(last.details().messages.len(), 1);
        assert_eq!(trace.records.last(), Some(&Record::Exit(Exit { code, signal })));
        assert_eq!(faults(&trace), if case == "faults" { vec![(11, 0x1234)] } else { vec![] });
        assert!(trace.is_whole());
    }
}

#[test]
fn a_fault_within_a_shell_wrapper_is_kept() {
    let (run, trace) =
        record(&[], &within(&[&"sh", &"-c", &"\"$@\"; true", &"-"], &scenario("survival", "faults")));
    run.exits(0);
    assert_eq!(faults(&trace), [(11, 0x1234)]);
}

#[test]
fn the_programs_own_handlers_work() {
    let (run, trace) = record_unchanged(&[], scenario("survival", "handles_its_own_faults"));
    assert!(!run.exits(0).stdout.contains(" 0\n"));
    assert_eq!((trace.marks(), faults(&trace)), (vec![0, 1], vec![]));

    let (run, trace) = record_unchanged(&[], scenario("survival", "reports_its_crash"));
    assert_eq!((run.exits(139).stdout.as_str(), faults(&trace)), ("= caught 11\n", vec![(11, 0x1234)]));
}

#[test]
fn an_interrupt_or_a_request_to_end_leaves_a_whole_trace() {
    // A terminal signals the whole group; a supervisor may signal the launcher alone.
    for (signal, group) in [(2, "-"), (15, "")] {
        let tape = Tape::new();
        let mut running = Running::start(tape.recorder(&[], &scenario("survival", "waits_for_input")));
        running.expect("ready");
        let kill = format!("kill -{signal} {group}{}", running.launcher.id());
        Run::of(Command::new("sh").args(["-c", &kill])).exits(0);
        // A shell must see that an interrupt was fatal.
        let (status, is_interrupt) = (running.launcher.wait().unwrap(), signal == 2);
        let expected = if is_interrupt { (None, Some(signal)) } else { (Some(128 + signal), None) };
        assert_eq!((status.code(), status.signal()), expected);
        assert!(running.finish().1.contains("recorded 100 calls"));
        assert!(tape.read().is_whole());
        tape.read().assert_marks_up_to(100);
    }
}

#[test]
fn the_program_runs_on_when_the_launcher_is_killed() {
    let tape = Tape::new();
    let mut running = Running::start(tape.recorder(&[], &scenario("survival", "waits_for_input")));
    running.expect("ready");
    let started = Instant::now();
    while tape.calls_so_far() < 100 {
        assert!(started.elapsed() < Duration::from_secs(30), "the calls never reached the file");
        std::thread::sleep(Duration::from_millis(100));
    }
    running.launcher.kill().unwrap();
    assert_eq!(running.finish().0, "finished\n");
    tape.read().assert_marks_up_to(100);
    assert_incomplete(&tape);
}

#[test]
fn the_program_runs_on_when_the_file_can_grow_no_more() {
    let tape = Tape::new();
    let recorder = tape.recorder(&[], &scenario("survival", "is_busy"));
    let run = Run::of(&mut within(&[&"prlimit", &"--fsize=300000"], &recorder)).exits(0);
    assert_eq!(run.stdout, "finished\n");
    assert!(run.stderr.contains("the trace is incomplete"), "{run:?}");
    assert_incomplete(&tape);
}

#[test]
fn recording_stops_cleanly_at_the_size_limit() {
    let tape = Tape::new();
    let run = Run::of(&mut tape.recorder(&["--max-size", "100K"], &scenario("survival", "is_busy"))).exits(0);
    assert_eq!(run.stdout, "finished\n");
    assert!((90 << 10..=100 << 10).contains(&tape.path.metadata().unwrap().len()));
    let trace = tape.read();
    let says_why =
        |record: &Record| matches!(record, Record::Gap(gap) if gap.text.contains("size limit of 100 KiB"));
    assert!(trace.records.iter().any(says_why) && run.stderr.contains("size limit"));
    assert!(run.stderr.contains(&format!("recorded {} calls", trace.calls.len())), "{run:?}");
    assert_eq!(trace.records.last(), Some(&Record::Exit(Exit::default())));
    assert_incomplete(&tape);
}
