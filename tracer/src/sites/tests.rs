use cugltrace_format::spell;

use super::*;

fn choose(native: impl IntoIterator<Item = Site>, python: &[PythonFrame]) -> Site {
    let mut passed: Vec<_> = native.into_iter().collect();
    let rest = passed.split_off(bindings::count(&passed));
    let is_installed = |place: &Site| {
        frame::Module { path: place.module.clone().into(), build_id: Vec::new() }.is_installed()
    };
    let rest = rest.iter().map(|place| (place.clone(), is_installed(place))).collect();
    Sites::default().choose(&passed, rest, python)
}

fn native(frames: impl IntoIterator<Item = Site>) -> Site {
    choose(frames, &[])
}

/// The site of a call through the runtime from these files and lines. Each function starts on line 1.
fn python(calls: &[(&str, u32)]) -> String {
    let call = |(depth, &(file, line)): (usize, &(&str, u32))| PythonFrame {
        file: file.into(),
        line,
        function: format!("f{depth}"),
        first_line: 1,
    };
    let site =
        choose([frame("/lib/libcudart.so.13", "", "")], &Vec::from_iter(calls.iter().enumerate().map(call)));
    assert!(site.via_runtime);
    spell::site(&site)
}

fn frame(module: &str, caller: &str, file: &str) -> Site {
    let (module, caller, line) = (module.to_owned(), caller.to_owned(), u32::from(!file.is_empty()));
    Site { module, caller, file: file.to_owned(), line, ..Site::default() }
}

#[test]
fn the_static_runtime_is_skipped_but_not_a_function_named_like_it() {
    let frames = [
        frame("/app", "libcudart_static_5f3a", ""),
        frame("/app", "cudaGraphicsMapResources", ""),
        frame("/app", "cudaProcess", "main.c"),
    ];
    let site = native(frames);
    assert_eq!((site.caller.as_str(), site.via_runtime), ("cudaProcess", true));
    assert_eq!(site.runtime_function, "cudaGraphicsMapResources");
}

#[test]
fn a_launch_is_placed_at_its_chevrons_and_not_at_the_kernel() {
    let frames = [
        frame("/app", "__cudaLaunchKernel", ""),
        frame("/app", "__device_stub__ZN2fx5paintEyi(unsigned long long, int)", "app.stub.c"),
        frame("/app", "fx::paint(unsigned long long, int)", "app.cu"),
        frame("/app", "run()", "app.cu"),
    ];
    assert_eq!(native(frames.clone()).caller, "run()");
    let without_host_function = frames.into_iter().filter(|frame| !frame.caller.starts_with("fx"));
    assert_eq!(native(without_host_function).caller, "run()");
}

#[test]
fn callers_end_at_main() {
    let frames = ["map", "main", "_start"].map(|function| frame("/app", function, "app.c"));
    let callers = native(frames).callers;
    assert_eq!(Vec::from_iter(callers.iter().map(|frame| &frame.caller)), ["main"]);
}

#[test]
fn loaders_are_skipped() {
    let frames = [
        frame("/app", "glow::gl46::GlFns::MapBufferRange", "gl46.rs"),
        frame("/app", "<glow::native::Context as glow::HasContext>::map_buffer_range", "native.rs"),
        frame("/app", "app::upload", "main.rs"),
    ];
    let site = native(frames);
    assert_eq!((site.caller.as_str(), site.via_runtime), ("app::upload", false));
}

#[test]
fn a_header_is_the_users_own_only_within_the_project() {
    for (header, source, site) in [
        ("/work/app/include/buffer.h", "/work/app/src/main.cpp", "buffer.h:1 in fill < main.cpp:1"),
        ("/work/app/build/../include/buffer.h", "/work/app/src/main.cpp", "buffer.h:1 in fill < main.cpp:1"),
        ("include/buffer.h", "src/main.cpp", "buffer.h:1 in fill < main.cpp:1"),
        ("/opt/kit/bin/../include/kit/fill.h", "/opt/app/main.cpp", "main.cpp:1 in main via kit/fill.h:1"),
        ("/usr/include/c++/12/vector", "/usr/src/app/main.cpp", "main.cpp:1 in main via c++/12/vector:1"),
    ] {
        assert_eq!(
            spell::site(&native([frame("/app", "fill", header), frame("/app", "main", source)])),
            site
        );
    }
}

#[test]
fn without_any_lines_the_site_is_in_the_program_and_not_in_the_systems_library() {
    let frames = [("/usr/lib/libplot.so", "plot"), ("/app", "draw"), ("/app", "main"), ("/app", "_start")];
    let site = native(frames.map(|(module, function)| frame(module, function, "")));
    assert_eq!(spell::site(&site), "app+0x0 in draw < app+0x0 (main) via libplot.so+0x0");
}

#[test]
fn a_python_program_gets_its_own_line_with_the_packages_beside_it() {
    let calls = [("/venv/site-packages/plot/draw.py", 9), ("app.py", 4)];
    assert_eq!(python(&calls), "app.py:4 in f1 via plot/draw.py:9");
    assert_eq!(python(&[calls[0], ("<string>", 4)]), "<string>:4 in f1 via plot/draw.py:9");
}

#[test]
fn generated_code_and_the_function_that_it_replaces_are_not_the_users() {
    let (package, cached) = ("/venv/site-packages/jit/run.py", "/tmp/jit/c5ezlvhw3fdg6pqx2mtnyk4u7ab.py");
    let calls = [
        (package, 9),
        ("<string>", 5),
        (cached, 70),
        (package, 20),
        ("app.py", 1),
        (package, 30),
        ("app.py", 8),
    ];
    assert_eq!(python(&calls), "app.py:8 in f6 via jit/run.py:9");
    // A callback has lines of its own.
    assert_eq!(
        python(&[(package, 9), ("app.py", 2), (package, 30), ("app.py", 8)]),
        "app.py:2 in f1 < app.py:8 via jit/run.py:9"
    );
}
