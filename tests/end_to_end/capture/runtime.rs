//! The CUDA runtime's entry points, however a program has them. These hold with a GPU or without.

use std::path::PathBuf;
use std::process::Command;

use cugltrace_format::Call;
use cugltrace_format::table::Family;

use super::support::{TOOL, Tape, compile, line_of, source, within};
use crate::support::{Run, repository};

/// How `runtime.c` is built: a name, the arguments of `scripts/cuda-headers`, and the compiler's flags.
const BUILDS: [(&str, &[&str], &[&str]); 6] = [
    ("static", &[], &[]),
    ("static-12", &["12"], &[]),
    ("fixed-address", &[], &["-no-pie", "-Wl,--gc-sections"]),
    ("per-thread", &[], &["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]),
    ("shared", &[], &["-l:libcudart.so.13"]),
    ("plugin", &[], &["-DPLUGIN", "-shared", "-fPIC"]),
];

fn wheels(arguments: &[&str]) -> String {
    let run = Run::of(Command::new(repository("scripts/cuda-headers")).args(arguments)).exits(0);
    run.stdout.trim_end().to_owned()
}

fn build(name: &str, release: &[&str], flags: &[&str]) -> PathBuf {
    let folder = wheels(release);
    let paths =
        [format!("-I{folder}/include"), format!("-L{folder}/lib"), format!("-Wl,-rpath,{folder}/lib")];
    let libraries = ["-lcudart_static", "-lstdc++", "-lrt", "-ldl", "-lpthread"];
    let flags = [&paths.each_ref().map(String::as_str), flags, &libraries].concat();
    compile(&source("runtime.c"), &format!("runtime-{name}"), &flags)
}

fn program(name: &str, release: &[&str], flags: &[&str]) -> Command {
    let built = build(name, release, flags);
    if !flags.contains(&"-DPLUGIN") {
        return Command::new(built);
    }
    let mut host = Command::new(compile(&source("runtime.c"), "runtime-host", &["-DHOST", "-ldl"]));
    host.arg(built);
    host
}

/// What a program printed, and the runtime's own calls in its trace.
fn record(flags: &[&str], program: &Command) -> (String, Vec<Call>) {
    let tape = Tape::new();
    let run = Run::of(&mut tape.recorder(flags, program)).exits(0);
    let calls = tape.read().calls.into_iter().filter(|call| call.function.family == Family::Runtime);
    (run.stdout, calls.collect())
}

fn numbers(call: &Call) -> Vec<u64> {
    call.args.iter().map(|value| value.number().unwrap()).collect()
}

#[track_caller]
fn assert_has_the_refusals(build: &str, printed: &str, calls: &[Call]) {
    let [copy, peek, last, ..] = calls else { panic!("{build}: {calls:?}") };
    let names = [copy, peek, last].map(|call| call.function.name);
    assert_eq!(names, ["cudaMemcpy2DAsync", "cudaPeekAtLastError", "cudaGetLastError"], "{build}");
    let result = copy.result.unwrap();
    assert!(
        printed.starts_with(&format!("own 42\ncopy {result}\npeek {result}\nlast {result}\n")),
        "{build}: {printed}"
    );
    assert_eq!([peek.result, last.result], [copy.result; 2], "{build}");
    assert_eq!(numbers(copy)[3..], [0, 48, 7, 0, 2], "{build}");
    assert_eq!(copy.details().site.as_ref().unwrap().line, line_of("runtime.c", "copy"), "{build}");
    // With a driver, it may be the one to refuse this.
    if let Some(launch) = calls.get(3) {
        assert_eq!(numbers(launch), [0, 1, 2, 3, 4, 5, 6, 0, 7, 1], "{build}");
    }
}

#[test]
fn nvidias_runtime_answers_as_it_does_alone_and_its_errors_are_recorded() {
    for (name, release, flags) in BUILDS {
        let mut program = program(name, release, flags);
        let (printed, calls) = record(&[], &program);
        assert_eq!(printed, Run::of(&mut program).exits(0).stdout, "{name}");
        assert_has_the_refusals(name, &printed, &calls);
    }
}

#[test]
fn the_stand_in_takes_its_place_and_has_its_errors_recorded_too() {
    for (name, release, flags) in BUILDS {
        let (printed, calls) = record(&["--simulate-cuda"], &program(name, release, flags));
        assert_has_the_refusals(name, &printed, &calls);
        assert_eq!(calls[0].result, Some(12), "{name}");
    }
}

#[test]
fn a_stripped_runtime_is_left_alone_and_never_passes_a_simulated_check() {
    let mut program = program("stripped", &[], &["-s"]);
    let (printed, calls) = record(&[], &program);
    assert_eq!((printed, calls.len()), (Run::of(&mut program).exits(0).stdout, 0));
    let tape = Tape::new();
    let mut check = within(&[&TOOL, &"check", &"--simulate-cuda", &"-o", &tape.path, &"--"], &program);
    let run = Run::of(&mut check).exits(2);
    assert_eq!(run.stderr.matches("do not strip the program").count(), 1, "{run:?}");
}

#[test]
fn pythons_bindings_run_on_the_stand_in() {
    let mut python = Command::new("python3");
    python.arg(source("runtime_bindings.py")).env("PYTHONPATH", wheels(&["bindings"]));
    let (printed, calls) = record(&["--simulate-cuda"], &python);
    assert_eq!(printed, "0 32\n12\n");
    let [copy] = &calls[..] else { panic!("{calls:?}") };
    let line = copy.details().site.as_ref().unwrap().line;
    assert_eq!((copy.function.name, line), ("cudaMemcpy2D", line_of("runtime_bindings.py", "copy")));
}
