//! What is recorded about a call besides its arguments.

use std::collections::BTreeMap;
use std::process::Command;

use cugltrace_format::names::{cuda, gl};
use cugltrace_format::record::{Owner, Site};
use cugltrace_format::{Call, Record, Value, facts};

use super::support::{Trace, argument, compile, line_of, record, record_unchanged, scenario, source};
use crate::support::cuda_folder;

const SECRET: &[u8] = b"not for a trace.";

fn site(call: &Call) -> &Site {
    call.details().site.as_ref().unwrap()
}

fn numbers<'a>(call: &'a Call, fact: &str) -> &'a [u64] {
    call.details().facts.get(fact).unwrap().numbers()
}

fn simulated(flags: &[&str], case: &str) -> Trace {
    let (run, trace) = record(&[&["--simulate-cuda"], flags].concat(), &scenario("calls", case));
    run.exits(0);
    trace
}

fn blobs(trace: &Trace) -> BTreeMap<u64, Vec<u8>> {
    let mut blobs = BTreeMap::<_, Vec<u8>>::new();
    for record in &trace.records {
        if let Record::Blob(piece) = record {
            blobs.entry(piece.blob).or_default().extend(&piece.bytes);
        }
    }
    blobs
}

#[test]
fn errors_and_messages_go_to_both_the_trace_and_the_program() {
    let (run, trace) = record_unchanged(&[], scenario("calls", "reads_errors_late"));
    assert!(run.stdout.contains("= first_error 1282") && run.stdout.contains("= own_callback 1"));
    for (function, error) in [("glUnmapBuffer", gl::INVALID_OPERATION), ("glBindBuffer", gl::INVALID_ENUM)] {
        let call = trace.last(function);
        assert_eq!(call.result, Some(error));
        assert!(run.stdout.contains(&call.details().messages[0].text));
    }
    let finish = trace.last("glFinish");
    assert_eq!(finish.result, Some(0));
    assert_eq!(numbers(finish, facts::GL_EARLIER_ERRORS), [u64::from(gl::INVALID_VALUE)]);
    assert!(run.stderr.contains(" 2 failed"));
}

#[test]
fn contexts_are_recorded_with_their_sharing_their_failures_and_their_renderer() {
    let (_, trace) = record_unchanged(&[], scenario("calls", "shares_contexts"));
    let [first, second] = trace.all("eglCreateContext")[..] else { panic!("two contexts are made") };
    assert_eq!(argument(second, "share").and_then(Value::number), first.returned.number());
    assert_eq!(argument(second, "attributes").unwrap().numbers().len(), 8);
    let [_, refused, taken] = trace.all("eglMakeCurrent")[..] else { panic!("three are made current") };
    assert_eq!((refused.result, taken.result), (Some(1), Some(0)));
    for fact in [facts::GL_VENDOR, facts::GL_RENDERER, facts::GL_VERSION] {
        assert_ne!(taken.details().facts.text(fact).unwrap(), "");
    }
    assert!(
        trace.records.iter().any(|it| matches!(it, Record::ThreadExit(exit) if exit.thread == taken.thread))
    );
}

#[test]
fn a_bad_pointer_is_left_for_the_driver_to_answer() {
    let (run, trace) = record_unchanged(&["--contents"], scenario("calls", "passes_bad_pointers"));
    assert!(run.exits(0).stderr.contains(" 3 failed"));
    assert!(blobs(&trace).is_empty());
}

#[test]
fn maps_and_failures_have_their_line_and_their_callers() {
    let (_, trace) = record(&[], &scenario("calls", "maps_from_two_places"));
    let line = |name| line_of("calls.c", name);
    let maps = trace.all("glMapBuffer").into_iter().map(site);
    let found = Vec::from_iter(maps.map(|it| (it.caller.as_str(), it.line, it.callers[0].line)));
    let expected =
        ["first", "first", "first", "second"].map(|it| ("map_in_a_helper", line("helper"), line(it)));
    assert_eq!(found, expected.repeat(2));
    let failure = site(trace.last("glBindBuffer"));
    assert_eq!((failure.file.as_ref(), failure.line), (source("calls.c").as_path(), line("failure")));
}

#[test]
fn without_debug_information_a_site_is_a_module_and_an_offset() {
    let headers = format!("-I{}/include", cuda_folder());
    let stripped = compile(&source("calls.c"), "stripped", &[&headers, "-s", "-lEGL", "-lOpenGL"]);
    let (_, trace) = record(&[], Command::new(&stripped).arg("maps_from_two_places"));
    let found = site(trace.last("glMapBuffer"));
    assert_eq!((found.module.as_ref(), found.line, found.caller.as_str()), (stripped.as_path(), 0, ""));
    assert!((1..stripped.metadata().unwrap().len()).contains(&found.offset));
}

#[test]
fn contents_are_what_each_call_consumes_and_are_stored_once() {
    let trace = simulated(&["--contents"], "moves_data");
    let blobs = blobs(&trace);
    let contents = |function| {
        let contents = &trace.last(function).details().contents[0];
        (contents.of.clone(), &blobs[&contents.blob][..])
    };
    for function in ["glBufferSubData", "glClearNamedBufferSubData", "glTexSubImage2D", "cuMemcpyHtoD_v2"] {
        assert_eq!(contents(function).1, SECRET, "{function}");
    }
    assert_eq!(contents("glUnmapBuffer"), (Owner::Mapping { buffer: 1, offset: 32 }, SECRET));
    assert_eq!(contents("glCopyNamedBufferSubData"), (Owner::Mapping { buffer: 2, offset: 64 }, SECRET));
    let secrets = |function| {
        let starts = contents(function).1.windows(SECRET.len()).enumerate();
        Vec::from_iter(starts.filter(|(_, bytes)| *bytes == SECRET).map(|(at, _)| at))
    };
    assert_eq!(secrets("cuGraphicsMapResources"), [0, 32, 128, 256]);
    assert_eq!(secrets("cuGraphicsUnmapResources"), [0, 32, 128, 256, 512]);
    assert_eq!(blobs.values().filter(|bytes| *bytes == SECRET).count(), 1);
}

#[test]
fn without_the_flag_a_trace_holds_no_data_not_even_a_kernels() {
    let trace = simulated(&[], "moves_data");
    assert!(blobs(&trace).is_empty() && trace.calls.iter().all(|call| call.details().contents.is_empty()));
    let pointer = argument(trace.last("cuGraphicsResourceGetMappedPointer_v2"), "pointer")
        .and_then(Value::number)
        .unwrap();
    let launch = trace.last("cuLaunchKernel");
    assert_eq!(numbers(launch, facts::KERNEL_WORDS), [pointer + 8]);
    assert_eq!(launch.details().facts.text(facts::KERNEL_NAME), Some("poke"));
}

#[test]
fn a_repeated_launch_has_its_name_times_and_failure_like_the_first() {
    let trace = simulated(&[], "launches_before_and_after_sharing");
    let launches = trace.all("cuLaunchKernel");
    let results = Vec::from_iter(launches.iter().map(|launch| launch.result.unwrap()));
    assert_eq!(results, [0, 0, 0, cuda::ERROR_STREAM_CAPTURE_IMPLICIT, 0]);
    assert!(launches.iter().all(|launch| launch.details().facts.text(facts::KERNEL_NAME) == Some("poke")));
    let times = Vec::from_iter(launches.iter().flat_map(|launch| [launch.started, launch.ended]));
    assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
    assert_eq!(site(launches[3]).caller, "launch");
    let pointer = argument(trace.last("cuGraphicsResourceGetMappedPointer_v2"), "pointer")
        .and_then(Value::number)
        .unwrap();
    assert_eq!(numbers(launches[4], facts::KERNEL_WORDS), [pointer]);
}

#[test]
fn a_dispatch_has_the_bindings_that_its_program_really_uses() {
    let trace = simulated(&[], "dispatches_while_cuda_has_a_buffer");
    let used = [gl::TEXTURE_2D, 5, gl::SHADER_STORAGE_BUFFER, 2].map(u64::from);
    assert_eq!(numbers(trace.last("glDispatchCompute"), facts::PROGRAM_BINDINGS), used);
}

#[test]
fn a_looked_up_function_is_recorded_as_the_variant_that_the_driver_gave() {
    let trace = simulated(&[], "asks_for_variants");
    let fills = trace.calls.iter().map(|call| call.function.name).filter(|name| name.starts_with("cuMemset"));
    assert_eq!(Vec::from_iter(fills), ["cuMemsetD8", "cuMemsetD8_v2", "cuMemsetD8_v2_ptds"]);
}
