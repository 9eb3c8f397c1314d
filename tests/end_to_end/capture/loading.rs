//! The dynamic loader answers as it does without the tracer.

use std::fs;
use std::process::Command;

use super::support::{build_folder, compile, record, record_unchanged, scenario, source};
use crate::support::cuda_folder;

const RTLD_LAZY: u32 = 1;
const RTLD_NOW: u32 = 2;
const RTLD_DEEPBIND: u32 = 8;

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
    assert_eq!(trace.all("glFinish").len(), 2);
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

#[test]
fn the_loaders_error_outlasts_the_first_calls() {
    let (run, _) = record_unchanged(&[], scenario("loader_error", "asks_afterwards"));
    assert!(run.stdout.starts_with("libno-such-library.so: "), "{run:?}");
}

/// A shared library made of one part of `symbols.c`.
fn library(name: &str, flags: &[&str]) -> String {
    let flags = [&["-shared", "-fPIC"], flags].concat();
    compile(&source("symbols.c"), name, &flags).to_str().unwrap().to_owned()
}

/// A plug-in with a GL library of its own, whose `glFlush` prints `name`.
fn gl_user(name: &str, binding: &str) -> String {
    let gl = library(&format!("{name}_gl.so"), &[&format!("-DGL_LIBRARY=\"{name}\"")]);
    library(&format!("{name}_user.so"), &["-DGL_USER", binding, &gl])
}

fn host(flags: u32, plugins: &[&str]) -> Command {
    let mut program = Command::new(compile(&source("symbols.c"), "host", &["-DHOST"]));
    program.arg(flags.to_string()).args(plugins);
    program
}

#[test]
fn a_variable_may_have_the_name_of_a_hooked_function() {
    let name = format!("-DLOADER=\"{}\"", build_folder().join("loader.so").display());
    let loader = library("loader.so", &[&name]);
    let (run, _) = record_unchanged(&[], host(RTLD_NOW, &[&loader]));
    assert!(run.exits(0).stdout.ends_with("finds its variable 1\n"));

    let (run, trace) = record(&["--simulate-cuda"], &host(RTLD_NOW, &[&loader]));
    assert_eq!(run.exits(0).stdout, "cuInit 0\nfinds its variable 1\n");
    assert_eq!(trace.all("cuInit").len(), 1);
}

#[test]
fn a_weak_reference_is_null_where_no_library_has_the_function() {
    let program =
        Command::new(compile(&source("symbols.c"), "weak_probe", &["-DWEAK_PROBE", "-fPIE", "-pie"]));
    for program in [program, host(RTLD_NOW, &[&library("weak_probe.so", &["-DWEAK_PROBE"])])] {
        assert_eq!(record_unchanged(&[], program).0.stdout, "no CUDA\n");
    }
}

#[test]
fn each_plugin_calls_its_own_gl_and_is_recorded_however_it_is_opened() {
    let (first, second) = (gl_user("first", "-Wl,-z,lazy"), gl_user("second", "-Wl,-z,now"));
    for flags in [RTLD_LAZY, RTLD_NOW, RTLD_LAZY | RTLD_DEEPBIND, RTLD_NOW | RTLD_DEEPBIND] {
        let (run, trace) = record_unchanged(&[], host(flags, &[&first, &second]));
        assert_eq!(run.stdout, "first\nfirst\nran\nsecond\nsecond\nran\n");
        assert_eq!(trace.all("glFlush").len(), 4);
    }
}

#[test]
fn with_more_gl_libraries_than_hooks_each_is_still_called_and_the_trace_says_what_it_lacks() {
    let plugins = ["a", "b", "c", "d", "e"].map(|name| gl_user(name, "-Wl,-z,now"));
    let (_, trace) = record_unchanged(&[], host(RTLD_NOW, &plugins.each_ref().map(String::as_str)));
    assert_eq!(trace.all("glFlush").len(), 8);
    assert_eq!(
        trace.survey.remarks(),
        ["some calls of glFlush are missing: too many libraries have that function"]
    );
}
