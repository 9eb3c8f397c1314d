//! The program gets, inherits and handles signals as it does alone.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use cugltrace_format::Value;

use super::support::{Running, TOOL, Tape, record_unchanged, scenario, source, within};
use crate::support::{PYTHON, Run};

const SIGRTMAX: i32 = 64;

/// `target` is a process that the test has started, or its group.
fn send(signal: i32, target: &str) {
    Run::of(Command::new("sh").args(["-c", &format!("kill -{signal} {target}")])).exits(0);
}

#[test]
fn each_signal_arrives_once_whether_it_is_sent_to_the_launcher_or_its_group() {
    let tape = Tape::new();
    let mut running = Running::start(tape.recorder(&[], &scenario("signals", "counts")));
    running.expect("ready");
    let launcher = running.launcher.id().to_string();
    // SIGTERM, SIGINT, SIGABRT, SIGSEGV, SIGALRM, SIGXCPU, SIGWINCH and a real-time signal.
    for signal in [15, 2, 6, 11, 14, 24, 28, 40] {
        for target in [launcher.clone(), format!("-{launcher}")] {
            send(signal, &target);
            running.expect(&format!("signal {signal}"));
        }
    }
    send(SIGRTMAX, &launcher);
    assert_eq!(running.finish().0, "");
    assert!(tape.read().is_whole());
}

#[test]
fn what_the_parent_ignores_or_blocks_is_inherited() {
    let mut program = Command::new("grep");
    program.args(["^Sig[IB]", "/proc/self/status"]);
    for settings in
        [["--ignore-signal=PIPE,CHLD,HUP", "--block-signal=USR1,TERM"], ["--default-signal", "--"]]
    {
        let (tape, [first, second]) = (Tape::new(), settings);
        let run = |program| Run::of(&mut within(&[&"env", &first, &second], program)).exits(0).stdout;
        assert_eq!(run(&tape.recorder(&[], &program)), run(&program));
    }
}

#[test]
fn an_interrupt_ends_a_script() {
    for command in ["record", "check"] {
        let tape = Tape::new();
        let script: [&dyn AsRef<_>; _] =
            [&"bash", &"-c", &"\"$@\"; echo next", &"-", &TOOL, &command, &"-o", &tape.path, &"--"];
        let mut running = Running::start(within(&script, &scenario("survival", "waits_for_input")));
        running.expect("ready");
        send(2, &format!("-{}", running.launcher.id()));
        assert_eq!(running.launcher.wait().unwrap().signal(), Some(2));
        assert!(!running.finish().0.contains("next") && tape.read().is_whole());
    }
}

#[test]
fn the_launcher_stops_and_goes_on_with_the_program() {
    const SIGCONT: i32 = 18;
    for continued in ["group", "launcher", "program"] {
        let tape = Tape::new();
        let mut running = Running::start(tape.recorder(&[], &scenario("signals", "stops_itself")));
        let (launcher, program, started) = (running.launcher.id(), running.line(), Instant::now());
        let is_stopped = || fs::read_to_string(format!("/proc/{launcher}/stat")).unwrap().contains(") T ");
        while !is_stopped() && started.elapsed() < Duration::from_secs(20) {
            thread::sleep(Duration::from_millis(10));
        }
        let has_stopped = is_stopped();
        let target = match continued {
            "group" => format!("-{launcher}"),
            "launcher" => launcher.to_string(),
            _ => program,
        };
        send(SIGCONT, &target);
        assert_eq!((has_stopped, running.finish().0.as_str()), (true, "continued\n"));
        assert!(tape.read().is_whole());
    }
}

#[test]
fn the_child_of_a_vfork_leaves_its_parents_handlers_alone() {
    let program = within(&[&PYTHON], &Command::new(source("handler_after_subprocess.py")));
    let run = Run::of(&mut Tape::new().recorder(&[], &program)).exits(139);
    assert!(run.stderr.contains("handler_after_subprocess.py\", line"), "{run:?}");
}

#[test]
fn a_bad_pointer_is_harmless_where_a_fault_cannot_be_handled() {
    let (run, trace) = record_unchanged(&[], scenario("signals", "gives_bad_pointers_with_no_handler"));
    assert_eq!(run.exits(0).stdout, "= errno 77\n");
    let lists: Vec<_> = trace.all("glDeleteBuffers").iter().map(|call| call.args[1].clone()).collect();
    assert_eq!(lists, [vec![7].into(), Value::Absent, vec![7].into(), Value::Absent, Value::Absent]);
}
