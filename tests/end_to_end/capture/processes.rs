//! One trace, in a true order, for a whole tree of threads and processes.

use std::collections::BTreeSet;
use std::process::Command;

use cugltrace_format::Record;

use super::support::{Running, Tape, Trace, record, scenario, source, within};
use crate::support::PYTHON;

/// Records a program whose marks count up to `marks`.
#[track_caller]
fn in_order(program: Command, marks: u64) -> Trace {
    in_order_with(&[], program, marks)
}

#[track_caller]
fn in_order_with(flags: &[&str], program: Command, marks: u64) -> Trace {
    let (run, trace) = record(flags, &program);
    run.exits(0);
    assert!(trace.is_whole());
    trace.assert_marks_up_to(marks);
    trace
}

fn processes(trace: &Trace) -> Vec<u32> {
    trace.all("glPixelStorei").iter().map(|call| call.process).collect()
}

#[test]
fn sixty_four_threads_keep_their_order() {
    let trace = in_order(scenario("processes", "many_threads"), 6400);
    assert_eq!(BTreeSet::from_iter(trace.calls.iter().map(|call| call.thread)).len(), 64);
    assert_eq!(trace.all("glFlush").len(), 6400);
}

#[test]
fn threads_that_fill_their_rings_keep_their_order() {
    let trace = in_order(scenario("processes", "busy_threads"), 60_000);
    assert_eq!(trace.all("glActiveTexture").len(), 600_000);
}

#[test]
fn more_threads_than_rings_come_and_go() {
    let trace = in_order(scenario("processes", "short_lived_threads"), 10_000);
    assert_eq!(trace.records.iter().filter(|record| matches!(record, Record::ThreadExit(_))).count(), 10_000);
}

#[test]
fn fork_and_exec_each_start_a_process() {
    assert_eq!(processes(&in_order(scenario("processes", "forks_and_execs"), 4)), [0, 1, 2, 0]);
}

#[track_caller]
fn assert_every_child_is_recorded(case: &str) {
    for flags in [&[][..], &["--simulate-cuda"]] {
        let trace = in_order_with(flags, scenario("forks", case), 100);
        assert_eq!(BTreeSet::from_iter(processes(&trace)).len(), 100);
    }
}

#[test]
fn a_fork_beside_calls_is_safe() {
    assert_every_child_is_recorded("beside_calls");
}

#[test]
fn a_fork_beside_lookups_is_safe() {
    assert_every_child_is_recorded("beside_lookups");
}

#[test]
fn a_fork_beside_the_first_call_is_safe() {
    assert_every_child_is_recorded("beside_the_first_call");
}

#[test]
fn shell_wrappers_are_followed() {
    let script = "cd / && bash -c '\"$@\"; exit' - \"$@\" | cat";
    in_order(within(&[&"sh", &"-c", &script, &"-"], &scenario("processes", "forks_and_execs")), 4);
}

#[test]
fn python_multiprocessing_is_followed() {
    let trace = in_order(within(&[&PYTHON], &Command::new(source("workers.py"))), 4);
    assert_eq!(processes(&trace), [0, 1, 2, 3]);
}

#[test]
fn closing_every_descriptor_and_clearing_the_environment_lose_nothing() {
    in_order(scenario("processes", "closes_every_descriptor"), 3);
}

#[test]
fn a_child_that_outlives_the_program_is_named_and_runs_on() {
    let tape = Tape::new();
    let mut running = Running::start(tape.recorder(&[], &scenario("processes", "leaves_a_child")));
    assert!(running.launcher.wait().unwrap().success());
    let (output, messages) = running.finish();
    assert_eq!(output, "finished\n");
    assert!(messages.contains("run on untraced: processes ("), "{messages}");
    tape.read().assert_marks_up_to(1);
}
