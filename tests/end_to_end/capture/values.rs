//! No value that a program passes makes its trace unreadable.

use std::ffi::OsStr;
use std::fmt::Write as _;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use cugltrace_format::table::Family;
use cugltrace_format::{Function, Scalar, Type, Value};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::support::{Tape, build_folder, compile, record, record_unchanged, scenario, source, within};
use crate::support::{PYTHON, Run, cugltrace};

/// As in `any_values.c`.
const WORDS: usize = 24;
const CALLS_OF_EACH: usize = 12;
/// Where the program maps what its arguments point to.
const ADDRESS: u64 = 0x2000_0000_0000;
/// That memory has four parts of this size: any bytes, bytes of all ones, small numbers and text.
const PART: u64 = 4 << 20;
/// A count at which the lists of one call are too long together, though none is alone.
const LARGE_COUNT: u64 = 1 << 17;

/// What a caller may leave in a register, whatever the parameter's type.
fn any_word() -> impl Strategy<Value = u64> + Clone {
    let upper_bits = |shift: u32| (any::<u64>(), 0..8u64).prop_map(move |(upper, low)| upper << shift | low);
    prop_oneof![
        4 => 0..8u64,
        2 => any::<u64>(),
        2 => prop_oneof![upper_bits(8), upper_bits(16), upper_bits(32)],
        2 => (0..64u32, -1..=1i64).prop_map(|(power, step)| (1u64 << power).wrapping_add_signed(step)),
        1 => Just(u64::MAX),
    ]
}

fn any_pointer() -> impl Strategy<Value = u64> {
    let end = ADDRESS + 4 * PART;
    prop_oneof![6 => ADDRESS..end, 1 => end - 64..end, 2 => any_word()]
}

fn sample<T>(strategy: impl Strategy<Value = T>, runner: &mut TestRunner) -> T {
    strategy.new_tree(runner).unwrap().current()
}

fn memory(runner: &mut TestRunner) -> Vec<u8> {
    let bytes = sample(prop::collection::vec(any::<u8>(), 4099), runner);
    let numbers = sample(prop::collection::vec(0..6u32, 1021), runner);
    let numbers = numbers.into_iter().flat_map(u32::to_le_bytes).collect();
    let parts: [Vec<u8>; 4] = [bytes, vec![0xFF], numbers, "\"caf\u{e9}\"\n\x1b".into()];
    parts.iter().flat_map(|part| part.iter().cycle().take(PART as usize).copied()).collect()
}

/// The words of each call of `function`. Floats have registers of their own, and take none.
fn calls_of(function: &Function, runner: &mut TestRunner) -> Vec<Vec<u64>> {
    let types = || function.parameters.iter().map(|parameter| parameter.ty).filter(|ty| !is_float(*ty));
    let mut calls = vec![Vec::new(); CALLS_OF_EACH];
    for words in &mut calls {
        for ty in types() {
            let is_number = matches!(ty, Type::Scalar(_));
            words.push(if is_number { sample(any_word(), runner) } else { sample(any_pointer(), runner) });
        }
    }
    if types().filter(|ty| matches!(ty, Type::List(..))).count() > 2 {
        let largest = |ty| if matches!(ty, Type::Scalar(_)) { LARGE_COUNT } else { ADDRESS + PART };
        calls.push(types().map(largest).collect());
    }
    calls
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::Float))
}

/// The runtime's functions are hooked within the program.
fn exported() -> impl Iterator<Item = &'static Function> {
    Function::all().filter(|function| function.family != Family::Runtime && !function.is_windows_only())
}

/// The program, linked to a driver that has every function of the table.
fn program() -> PathBuf {
    let mut driver = String::from("unsigned long result;\n");
    for function in exported() {
        writeln!(driver, "unsigned long {}(void) {{ return result; }}", function.name).unwrap();
    }
    let file = build_folder().join("any_driver.c");
    fs::write(&file, driver).unwrap();
    let driver = compile(&file, "any_driver.so", &["-shared", "-fPIC", "-O0"]);
    compile(&source("any_values.c"), "any_values", &[driver.to_str().unwrap()])
}

#[test]
fn any_values_for_any_function_give_a_whole_trace() {
    let (folder, mut runner) = (tempfile::tempdir().unwrap(), TestRunner::deterministic());
    let (mut script, mut made) = (String::new(), Vec::new());
    for function in exported() {
        for words in calls_of(function, &mut runner) {
            let result = sample(prop_oneof![Just(0), any_word()], &mut runner);
            let slots = words.iter().chain(&[u64::MAX; WORDS]).take(WORDS).map(u64::to_string);
            writeln!(script, "{} {result} {}", function.name, slots.collect::<Vec<_>>().join(" ")).unwrap();
            if !function.is_rarely_recorded() {
                made.push((function, words));
            }
        }
    }
    fs::write(folder.path().join("memory"), memory(&mut runner)).unwrap();
    fs::write(folder.path().join("script"), script).unwrap();
    let mut program = Command::new(program());
    program.arg(folder.path().join("memory")).arg(ADDRESS.to_string()).arg(folder.path().join("script"));
    program.env("CUGLTRACE_LOG", folder.path().join("log"));

    for flags in [&[][..], &["--contents"]] {
        let tape = Tape::new();
        Run::of(&mut tape.recorder(flags, &program)).exits(0);
        let (trace, log) = (tape.read(), fs::read_to_string(folder.path().join("log")).unwrap_or_default());
        assert!(
            trace.is_whole(),
            "{:?}\n{}",
            trace.survey.losses(),
            &log[log.find("panicked").unwrap_or(log.len())..]
        );
        let calls: Vec<_> = trace.calls.iter().filter(|call| !call.function.is_rarely_recorded()).collect();
        assert_eq!(calls.len(), made.len());
        for (call, (function, words)) in calls.iter().zip(&made) {
            assert!(call.function == *function && call.result.is_some(), "{}", function.name);
            let values =
                function.parameters.iter().zip(&call.args).filter(|(parameter, _)| !is_float(parameter.ty));
            for ((parameter, value), word) in values.zip(words) {
                if let Type::Scalar(scalar) = parameter.ty {
                    assert_eq!(
                        *value,
                        Value::Number(scalar.widen(*word)),
                        "{} of {}",
                        parameter.name,
                        function.name
                    );
                }
            }
        }
        cugltrace(&[&"info", &tape.path]).exits(0);
    }
}

#[test]
fn minus_one_for_a_byte_is_recorded_as_that_byte() {
    let (run, trace) =
        record(&["--simulate-cuda"], &within(&[&PYTHON], &Command::new(source("wide_argument.py"))));
    assert_eq!(run.exits(0).stdout, "0\n");
    assert!(trace.is_whole());
    assert_eq!(trace.last("cuMemsetD8_v2").args[1], Value::Number(0xFF));
}

#[test]
fn python_code_at_the_address_of_earlier_code_has_its_own_site() {
    for python in [PYTHON, "python3"] {
        let script = Command::new(source("short_lived_code.py"));
        let (_, trace) = record(&["--simulate-cuda"], &within(&[&python], &script));
        let calls = trace.all("cuCtxSynchronize");
        let files = calls.iter().map(|call| call.details().site.as_ref().unwrap().file.clone());
        assert_eq!(
            Vec::from_iter(files),
            Vec::from_iter((10..40).map(|number| format!("/scripts/{number}.py")))
        );
    }
}

#[test]
fn calls_in_progress_stay_within_what_a_reader_keeps() {
    for case in ["on_many_threads", "with_many_messages"] {
        let (run, trace) = record_unchanged(&[], scenario("large_calls", case));
        run.exits(0);
        trace.assert_marks_up_to(1);
    }
}

#[test]
fn a_command_line_that_is_too_long_for_a_record_is_cut() {
    // Each byte that is not UTF-8 takes three.
    let word = OsStr::from_bytes(&[0xFF; 100_000]);
    let mut program = scenario("processes", "after_exec");
    program.args([word; 15]);
    assert_eq!(record_unchanged(&[], program).1.marks(), [2]);
}
