//! The dynamic loader answers as it does without the tracer.

use std::fs;
use std::process::Command;

use super::support::{build_folder, compile, record_unchanged, scenario, source};
use crate::support::cuda_folder;

#[test]
fn lookups_scopes_and_errno_are_as_they_are_alone() {
    fs::create_dir_all(build_folder().join("hidden")).unwrap();
    compile(&source("overlay.c"), "hidden/libhidden.so", &["-shared", "-fPIC"]);
    let runpath = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/hidden";
    let plugin = compile(&source("plugin.c"), "plugin.so", &["-shared", "-fPIC", runpath, "-lOpenGL"]);
    let mut program = Command::new(compile(&source("loading.c"), "loading", &["-rdynamic"]));
    program.arg(plugin);
    let (run, trace) = record_unchanged(&[], program);
    for line in ["default cuInit: found 0, error 1", "errno 77", "owner program", "owner plugin", "runpath 1"]
    {
        assert!(run.stdout.contains(line), "{line}: {run:?}");
    }
    assert!(!run.stdout.contains("loaded"));
    assert_eq!(trace.all("glFlush").len(), 1);
    assert!(!trace.all("glFinish").is_empty());
}

#[test]
fn a_library_that_is_already_preloaded_still_gets_its_calls() {
    let mut program = scenario("processes", "forks_and_execs");
    program.env("LD_PRELOAD", compile(&source("overlay.c"), "overlay.so", &["-shared", "-fPIC"]));
    let (run, trace) = record_unchanged(&[], program);
    assert_eq!(run.stdout.matches("overlay saw").count(), 4);
    trace.assert_marks_up_to(4);
}

#[test]
fn sanitizers_start_and_find_nothing_of_the_tracers() {
    let headers = format!("-I{}/include", cuda_folder());
    for sanitizer in ["address", "thread"] {
        let flags = [&headers, &format!("-fsanitize={sanitizer}"), "-lEGL", "-lOpenGL"];
        let mut program = Command::new(compile(&source("processes.c"), sanitizer, &flags));
        program.arg("many_threads");
        record_unchanged(&[], program).1.assert_marks_up_to(6400);
    }
}
