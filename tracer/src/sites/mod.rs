//! Picks a call's site from the stack that the recorder sent, and names it.

mod symbols;

use std::path::Path;

use cugltrace_channel::frame::{self, Stack};
use cugltrace_format::Record;
use cugltrace_format::record::{Caller, OnThread, Site};
use rustc_hash::FxHashMap;

use self::symbols::Symbols;

/// Libraries that stand between a program and the driver, by the start of their file names.
const LOADER_MODULES: [&str; 12] = [
    "libGL.so",
    "libGLX",
    "libEGL",
    "libOpenGL.so",
    "libGLEW",
    "libepoxy",
    "libglbinding",
    "libglfw",
    "libglut",
    "libSDL",
    "libwaffle",
    "libffi",
];
/// The same, when they are linked into the program, by the start of their functions' names.
const LOADER_FUNCTIONS: [&str; 10] =
    ["glad_", "epoxy_", "glfw", "_glfw", "gl::", "glow::", "glutin::", "glutin_", "cudarc::", "glbinding::"];
/// The same, by part of their sources' paths: Rust's library, crates from a registry, and generated bindings.
const LOADER_SOURCES: [&str; 3] = ["/rustc/", "/registry/src/", "bindings.rs"];
/// The shared CUDA runtime, and the module of cuda-bindings that has the static one in it.
const RUNTIME_MODULES: [&str; 2] = ["libcudart", "cyruntime."];
/// Functions within the static CUDA runtime, in its various releases.
const RUNTIME_FUNCTIONS: [&str; 4] = ["libcudart_static_", "__cudart", "__cuda", "cudart::"];

/// Enough to tell apart the uses of a wrapper, or of a wrapper's wrapper.
const CALLERS: usize = 2;

#[derive(Default)]
pub struct Sites {
    symbols: Symbols,
    /// By stack id, the site and its last record, which will do again for the same thread.
    known: FxHashMap<u64, (OnThread<Site>, Vec<u8>)>,
}

impl Sites {
    /// Takes the body of a `STACK` frame.
    pub fn learn(&mut self, body: &[u8]) {
        if let Some(stack) = Stack::decode(body).filter(|stack| !self.known.contains_key(&stack.id)) {
            let detail = choose(self.frames(&stack.native), &stack.python);
            self.known.insert(stack.id, (OnThread { thread: 0, detail }, Vec::new()));
        }
    }

    /// Names no more frames than a site can use, since a module's symbols may take much time and memory.
    fn frames(&mut self, addresses: &[(String, u64)]) -> Vec<Site> {
        let mut frames: Vec<Site> = Vec::new();
        for (module, offset) in addresses {
            if frames.get(foreign_frames(&frames)).is_some_and(|own| own.line == 0 || own.module != *module) {
                break;
            }
            frames.extend(self.symbols.frames(module, *offset));
        }
        frames
    }

    /// The `Site` record for the body of an `AT` frame.
    pub fn record(&mut self, body: &[u8]) -> Option<&[u8]> {
        let (thread, id, _) = frame::split_key(body)?;
        let (site, record) = self.known.get_mut(&id)?;
        if std::mem::replace(&mut site.thread, thread) != thread || record.is_empty() {
            record.clear();
            Record::Site(site.clone()).encode(record);
        }
        Some(record)
    }
}

/// The innermost frame that is the program's own, and the next few.
fn choose(native: impl IntoIterator<Item = Site>, python: &[Caller]) -> Site {
    let native: Vec<_> = native.into_iter().collect();
    let (skipped, own) = native.split_at(foreign_frames(&native));
    let via_runtime = skipped.iter().any(is_runtime);
    let runtime_function = skipped.iter().rev().find_map(entry_point).unwrap_or_default().to_owned();
    let site = Site {
        via_runtime,
        runtime_function,
        ..own.first().or(skipped.first()).cloned().unwrap_or_default()
    };

    // An extension that the user built with debug information says more than the line that called it.
    let is_users_extension = site.line != 0 && !is_installed_python(&site.module);
    let own_line = python.iter().position(|frame| !is_installed_python(&frame.file)).unwrap_or(0);
    match python.get(own_line).filter(|_| !is_users_extension).cloned() {
        Some(Caller { file, line, caller }) => {
            let callers = python.iter().skip(own_line + 1).take(CALLERS).cloned().collect();
            Site { file, line, caller, callers, module: String::new(), offset: 0, ..site }
        }
        None => {
            let outer = own.windows(2).take_while(|pair| pair[0].caller != "main").map(|pair| &pair[1]);
            let outer = outer.take_while(|frame| frame.line != 0 && !is_loader(frame));
            let caller = |frame: &Site| Caller {
                file: frame.file.clone(),
                line: frame.line,
                caller: frame.caller.clone(),
            };
            Site { callers: outer.take(CALLERS).map(caller).collect(), ..site }
        }
    }
}

/// How many of the innermost frames are not the program's own.
fn foreign_frames(frames: &[Site]) -> usize {
    let mut via_runtime = false;
    let is_foreign = |&index: &usize| {
        let frame = &frames[index];
        via_runtime |= is_runtime(frame);
        // `nvcc` gives each kernel a host function of the same name, which only calls its stub.
        let is_launcher = is_launch_stub(frame) || index > 0 && is_stub_of(&frames[index - 1], frame);
        is_runtime(frame) || is_loader(frame) || via_runtime && is_launcher
    };
    (0..frames.len()).take_while(is_foreign).count()
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// The name of the runtime's public function, if the frame is in one.
fn entry_point(frame: &Site) -> Option<&str> {
    // A program's own function may well be called `cudaProcess`, but the runtime's come without lines.
    let is_runtimes =
        frame.line == 0 && !frame.caller.contains('(') || file_name(&frame.file).starts_with("cuda_");
    let name = frame.caller.split(['_', '<', '(']).next()?;
    (is_runtimes && name.strip_prefix("cuda")?.starts_with(char::is_uppercase)).then_some(name)
}

fn is_runtime(frame: &Site) -> bool {
    entry_point(frame).is_some()
        || RUNTIME_MODULES.iter().any(|start| file_name(&frame.module).starts_with(start))
        || RUNTIME_FUNCTIONS.iter().any(|start| frame.caller.starts_with(start))
}

/// A stub's name holds its kernel's mangled name, and so its plain one.
fn is_stub_of(stub: &Site, kernel: &Site) -> bool {
    let path = kernel.caller.trim_start_matches("void ").replace("(anonymous namespace)", "");
    let name = path.split(['<', '(']).next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    !name.is_empty() && stub.caller.split_once("__device_stub_").is_some_and(|(_, rest)| rest.contains(name))
}

/// What `nvcc` generates for `<<<>>>`.
fn is_launch_stub(frame: &Site) -> bool {
    frame.caller.contains("__device_stub_")
        || frame.file.ends_with(".stub.c")
        || ["cuda_runtime.h", "device_functions.h"].contains(&file_name(&frame.file))
}

fn is_loader(frame: &Site) -> bool {
    let caller = frame.caller.trim_start_matches('<');
    LOADER_MODULES.iter().any(|start| file_name(&frame.module).starts_with(start))
        || LOADER_FUNCTIONS.iter().any(|start| caller.starts_with(start))
        || LOADER_SOURCES.iter().any(|part| frame.file.contains(part))
}

fn is_installed_python(path: &str) -> bool {
    ["-packages/", "/lib/python3", "<frozen "].iter().any(|part| path.contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let site = choose(frames, &[]);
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
        assert_eq!(choose(frames.clone(), &[]).caller, "run()");
        let without_host_function = frames.into_iter().filter(|frame| !frame.caller.starts_with("fx"));
        assert_eq!(choose(without_host_function, &[]).caller, "run()");
    }

    #[test]
    fn callers_end_at_main() {
        let frames = ["map", "main", "_start"].map(|function| frame("/app", function, "app.c"));
        let callers = choose(frames, &[]).callers;
        assert_eq!(Vec::from_iter(callers.iter().map(|frame| &frame.caller)), ["main"]);
    }

    #[test]
    fn loaders_are_skipped() {
        let frames = [
            frame("/app", "glow::gl46::GlFns::MapBufferRange", "gl46.rs"),
            frame("/app", "<glow::native::Context as glow::HasContext>::map_buffer_range", "native.rs"),
            frame("/app", "app::upload", "main.rs"),
        ];
        let site = choose(frames, &[]);
        assert_eq!((site.caller.as_str(), site.via_runtime), ("app::upload", false));
    }

    #[test]
    fn a_python_program_gets_its_own_line_rather_than_a_packages() {
        let python = [("/venv/site-packages/OpenGL/wrapper.py", 9, "call"), ("app.py", 4, "upload")];
        let python =
            python.map(|(file, line, function)| Caller { file: file.into(), line, caller: function.into() });
        let frames = [frame("/lib/libcudart.so.13", "", ""), frame("/usr/bin/python3", "", "")];
        let site = choose(frames, &python);
        assert_eq!((site.file.as_str(), site.line, site.via_runtime), ("app.py", 4, true));
    }
}
