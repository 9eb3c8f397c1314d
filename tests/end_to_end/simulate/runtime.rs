//! The stand-in for the runtime against what NVIDIA's was measured to do, however a program reaches it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{assert_program_as_measured, simulate};
use crate::support::{PYTHON, Run, calls, cases, findings, repository};

/// The folder that `scripts/cuda-headers` gives for these arguments.
fn toolkit(arguments: &[&str]) -> PathBuf {
    let run = Run::of(Command::new(repository("scripts/cuda-headers")).args(arguments)).exits(0);
    run.stdout.trim_end().into()
}

/// Builds `tests/programs/SOURCE.cu` in `folder`.
fn nvcc(folder: &Path, source: &str, flags: &[&str]) -> PathBuf {
    let (toolkit, program) = (toolkit(&["nvcc"]), folder.join(source));
    let mut nvcc = Command::new(toolkit.join("bin/nvcc"));
    nvcc.arg("-g").arg(repository(&format!("tests/programs/{source}.cu"))).arg("-o").arg(&program);
    Run::of(nvcc.arg("-L").arg(toolkit.join("lib")).args(flags).args(["-lEGL", "-lOpenGL"])).exits(0);
    program
}

/// The program gets no path to NVIDIA's library, as on a machine with no toolkit.
const SHARED: [&str; 2] = ["-cudart=none", "-l:libcudart.so.13"];

#[test]
fn every_case_and_variation_prints_what_it_printed_on_the_gpu() {
    assert_program_as_measured(&cases("cases", "runtime"), "runtime.txt", &[], |_| true);
    assert_program_as_measured(&cases("variations", "runtime"), "variations-runtime.txt", &[], |_| true);
}

#[test]
fn so_do_the_other_builds() {
    for build in ["runtime-shared", "runtime-per-thread", "runtime-12", "runtime-12-shared-per-thread"] {
        assert_program_as_measured(&cases("cases", build), "runtime.txt", &[], |case| {
            case.starts_with("ok_")
        });
    }
}

#[test]
fn the_runtimes_own_checks_and_conversions_are_those_of_cuda_13() {
    for build in ["runtime", "runtime-shared-per-thread"] {
        assert_program_as_measured(&cases("runtime_api", build), "runtime_api-13.txt", &[], |_| true);
    }
}

#[test]
fn the_runtimes_own_checks_and_conversions_are_those_of_cuda_12() {
    for build in ["runtime-12-shared", "runtime-12-per-thread"] {
        assert_program_as_measured(&cases("runtime_api", build), "runtime_api-12.txt", &[], |_| true);
    }
}

#[test]
fn a_per_thread_default_stream_reaches_the_driver_as_one() {
    let simulated = simulate(&[], &[&cases("runtime_api", "runtime-shared-per-thread"), &"fills"]);
    let calls = calls(&simulated.trace);
    for function in ["cuMemsetD8_v2_ptds", "cuMemsetD8Async_ptsz"] {
        assert!(calls.iter().any(|call| call["function"] == function), "{function}");
    }
}

#[test]
fn what_nvcc_generates_prints_what_it_printed_on_the_gpu() {
    let folder = tempfile::tempdir().unwrap();
    let measured = fs::read_to_string(repository("tests/programs/measured/chevrons.txt")).unwrap();
    for flags in [&[][..], &SHARED, &["-default-stream=per-thread", "-rdc=true"]] {
        let program = nvcc(folder.path(), "chevrons", flags);
        assert_eq!(simulate(&[], &[&program]).run.exits(0).stdout, measured, "{flags:?}");
    }
}

#[test]
fn a_kernels_name_and_pointers_reach_lint_however_its_code_is_packed() {
    let source = fs::read_to_string(repository("tests/programs/stale_pointer.cu")).unwrap();
    let line = source.lines().position(|line| line.ends_with("// stale")).unwrap() + 1;
    let (zstandard, lz4) = ("-compress-mode=size", "-compress-mode=speed");
    for flags in
        [&[][..], &["-gencode=arch=compute_75,code=compute_75", zstandard], &["-Xfatbin=-compress-all", lz4]]
    {
        let folder = tempfile::tempdir().unwrap();
        let program = nvcc(folder.path(), "stale_pointer", flags);
        let correct = simulate(&[], &[&program]);
        assert!(correct.run.code == 0 && findings(&correct.trace).is_empty(), "{flags:?}: {:?}", correct.run);

        let [finding] = &findings(&simulate(&[], &[&program, &"stale"]).trace)[..] else {
            panic!("{flags:?}")
        };
        let text = finding.to_string();
        assert!(finding["rule"] == "use-after-unmap" && finding["severity"] == "error", "{text}");
        assert!(text.contains("advance") && text.contains(&format!("\"line\":{line}")), "{text}");
    }
}

#[test]
fn a_program_that_opens_the_library_gets_every_function_of_its_version() {
    const SCRIPT: &str = "import ctypes, sys
library, number = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
print([name for name in sys.argv[2:] if not hasattr(library, name)])
print(library.cudaRuntimeGetVersion(ctypes.byref(number)), number.value // 1000, library.cudaFree(None))
print(library.cudaIpcGetMemHandle(None, None), library.cudaGetLastError())";
    for (version, arguments) in [(12, &["12"][..]), (13, &[])] {
        let name = format!("libcudart.so.{version}");
        let nvidias = toolkit(arguments).join("lib").join(&name);
        let symbols =
            Run::of(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(&nvidias)).exits(0).stdout;
        let names: Vec<_> = symbols
            .split([' ', '@'])
            .filter(|word| word.trim_start_matches('_').starts_with("cuda"))
            .collect();
        assert!(names.len() > 400);
        for library in [Path::new(&name), &nvidias] {
            let mut program: Vec<&dyn AsRef<_>> = vec![&PYTHON, &"-c", &SCRIPT, &library];
            program.extend(names.iter().map(|name| name as &dyn AsRef<_>));
            let run = simulate(&[], &program).run;
            assert_eq!(run.stdout, format!("[]\n0 {version} 0\n801 801\n"), "{library:?}: {}", run.stderr);
            assert!(run.stderr.contains("does not simulate cudaIpcGetMemHandle"), "{}", run.stderr);
        }
    }
}
