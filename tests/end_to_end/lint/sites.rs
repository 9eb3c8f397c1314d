//! Which lines a finding names, for programs whose calls go through libraries and wrappers.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::support::{PYTHON, Run, command, cuda_folder, findings, recorded, repository};

const NATIVE: &str = "app/main.cpp";
const SCRIPT: &str = "app/main.py";
const PACKAGE: &str = "site-packages/deep/__init__.py";

fn source(file: &str) -> PathBuf {
    repository("tests/programs/sites").join(file)
}

/// The line of a source file that ends in the comment `site: NAME`.
fn line_of(file: &str, name: &str) -> usize {
    let text = fs::read_to_string(source(file)).unwrap();
    1 + text.lines().position(|line| line.ends_with(&format!("site: {name}"))).unwrap()
}

/// A folder in which programs are built and recorded.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn compile(&self, file: &str, output: impl AsRef<Path>, flags: &str) {
        let mut compiler = Command::new(if file.ends_with(".c") { "cc" } else { "c++" });
        compiler.current_dir(&self.0).arg(source(file)).arg("-o").arg(output.as_ref());
        compiler.arg("-I").arg(source("kit/include")).arg(format!("-I{}/include", cuda_folder()));
        // CUDA's functions are found when the program runs.
        Run::of(compiler.args(flags.split(' ')).args([
            "-Wl,--unresolved-symbols=ignore-all",
            "-lEGL",
            "-lOpenGL",
        ]))
        .exits(0);
    }

    fn with_native_program(optimization: &str) -> Self {
        let project = Self::new();
        project.compile("kit/fill.c", "libkit.so", "-shared -fPIC -s");
        project.compile(
            NATIVE,
            "libmain.so",
            &format!("-g {optimization} -shared -fPIC -L. -lkit -Wl,-rpath,$ORIGIN"),
        );
        let link = ["-o", "app", "-L.", "-lmain", "-Wl,-rpath,$ORIGIN,--allow-shlib-undefined"];
        Run::of(Command::new("c++").current_dir(&project.0).args(link)).exits(0);
        project
    }

    /// Records a command, and gives its errors.
    fn check(&self, words: &[&dyn AsRef<OsStr>]) -> Vec<Json> {
        let mut recorder = command();
        recorder
            .current_dir(&self.0)
            .env("PYTHONPATH", source("site-packages"))
            .env("PYTHONDONTWRITEBYTECODE", "1");
        let run = Run::of(recorder.args(["record", "--simulate-cuda", "-o", "app.cugl", "--"]).args(words));
        let mut errors = findings(&self.path("app.cugl"));
        errors.retain(|finding| finding["severity"] == "error");
        assert!(!errors.is_empty(), "{run:?}");
        errors
    }

    fn check_script(&self, case: &str) -> Vec<Json> {
        self.check(&[&PYTHON, &source(SCRIPT), &case])
    }

    fn lint(&self, format: &str) -> Run {
        Run::of(command().current_dir(&self.0).args(["lint", "--format", format, "app.cugl"]))
    }

    fn lint_with_silence(&self, rule: &str, place: &str) -> Run {
        let settings = format!("\n[[silence]]\nrule = '{rule}'\n{place}\nreason = 'known'");
        fs::write(self.path("cugltrace.toml"), settings).unwrap();
        self.lint("human")
    }
}

#[track_caller]
fn assert_at(place: &Json, file: &str, mark: &str) {
    assert_eq!((&place["file"], &place["line"]), (&json!(source(file)), &json!(line_of(file, mark))));
}

#[track_caller]
fn only(findings: Vec<Json>) -> Json {
    let [finding] = findings.try_into().unwrap();
    finding
}

#[test]
fn a_native_site_is_outside_templates_and_stripped_libraries() {
    for optimization in ["-O0", "-O2"] {
        let project = Project::with_native_program(optimization);
        for (case, key, library) in [("templates", "file", "kit/fill.h"), ("stripped", "module", "libkit.so")]
        {
            let finding = only(project.check(&[&"./app", &case]));
            assert_at(&finding["cause"]["site"], NATIVE, case);
            assert!(finding["cause"]["library"][0][key].as_str().unwrap().ends_with(library), "{finding}");
            assert_eq!(finding["count"], 3);
            project.lint_with_silence("use-after-unmap", &format!("{key} = '{library}'")).exits(0);
        }
    }
}

#[test]
fn recursion_is_one_place_and_a_crash_has_its_line() {
    let project = Project::with_native_program("-O0");
    let finding = only(project.check(&[&"./app", &"recursion"]));
    assert_at(&finding["cause"]["site"], NATIVE, "recursion");
    for (case, mark) in [("crash", "crash"), ("crash_in_thread", "crash"), ("crash_in_driver", "upload")] {
        let findings = project.check(&[&"./app", &case]);
        let crash =
            findings.iter().find(|finding| finding["rule"] == "cpu-access-to-device-pointer").unwrap();
        assert_at(&crash["crash"]["site"], NATIVE, mark);
        assert!(project.lint("human").stdout.contains(&format!("main.cpp:{}", line_of(NATIVE, mark))));
    }
    assert_at(&only(project.check_script("crash"))["crash"]["site"], SCRIPT, "crash");
}

#[test]
fn a_python_site_is_outside_packages_and_generated_code() {
    let project = Project::new();
    assert_at(&only(project.check_script("generated"))["cause"]["site"], SCRIPT, "generated");
    let finding = only(project.check_script("deep"));
    assert_at(&finding["cause"]["site"], SCRIPT, "deep");
    assert_at(&finding["cause"]["library"][0], PACKAGE, "fill");
    for format in ["human", "sarif", "github", "junit"] {
        let text = project.lint(format).stdout;
        assert!(text.contains(&format!("via deep/__init__.py:{}", line_of(PACKAGE, "fill"))), "{text}");
    }
}

#[test]
fn a_packages_own_faults_stay_apart_and_can_be_silenced() {
    let project = Project::new();
    let findings = project.check_script("package");
    assert_eq!(findings.len(), 2);
    assert_at(&findings[1]["cause"]["site"], SCRIPT, "package");
    for place in ["file = 'deep/'", "module = 'deep'"] {
        assert_eq!(project.lint_with_silence("gl-buffer-misuse", place).exits(0).stderr, "");
    }
    let idle = "the silence of gl-buffer-misuse on line 2 of the settings matches nothing";
    project.lint_with_silence("gl-buffer-misuse", "file = 'other/'").refuses(1, idle);
}

#[test]
fn two_bugs_through_one_wrapper_are_two_findings_however_often_they_happen() {
    let findings = Project::new().check_script("two_bugs");
    assert_eq!(findings.len(), 2);
    for (finding, mark) in findings.iter().zip(["first", "second"]) {
        assert_at(&finding["cause"]["site"]["callers"][2], SCRIPT, mark);
        assert_eq!(finding["count"], 3);
    }
}

fn lines(findings: &[Json]) -> Vec<&Json> {
    findings.iter().map(|finding| &finding["cause"]["site"]["line"]).collect()
}

#[test]
fn code_that_takes_the_place_of_other_code_has_its_own_lines() {
    for build_id in ["sha1", "none"] {
        let project = Project::new();
        let plugin = format!("-g -shared -fPIC -Wl,--build-id={build_id}");
        project.compile("plugin_host.c", "host", "-g");
        project.compile("reloaded_plugin.c", "1.so", &plugin);
        project.compile("reloaded_plugin.c", "2.so", &format!("{plugin} -DSECOND"));
        assert_eq!(lines(&project.check(&[&"./host", &"./1.so", &"./2.so"])), [102, 202]);

        let rebuilt = "for build in 1 2; do cp $build.so 0.so; ./host ./0.so; sleep 1; done";
        let findings = project.check(&[&"sh", &"-c", &rebuilt]);
        assert_eq!(lines(&findings), [102, 202]);
        assert_eq!(findings[1]["command"], json!(["./host", "./0.so"]));
        for format in ["human", "junit"] {
            let text = project.lint(format).stdout;
            assert!(text.contains("process: 1 (pid ") && text.contains("), ./host ./0.so"), "{text}");
        }
    }
}

#[test]
fn a_program_has_lines_in_a_folder_whose_name_is_not_text() {
    let (project, folder) = (Project::new(), Path::new(OsStr::from_bytes(b"caf\xe9")));
    fs::create_dir(project.path(folder)).unwrap();
    project.compile("plugin_host.c", folder.join("host"), "-g");
    project.compile("reloaded_plugin.c", folder.join("1.so"), "-g -shared -fPIC");
    let finding = only(project.check(&[&folder.join("host"), &folder.join("1.so")]));
    let site = &finding["cause"]["site"];
    assert_eq!((&site["line"], &site["callers"][0]["caller"]), (&json!(102), &json!("main")));
    assert_eq!(finding["command"], Json::Null);

    fs::copy(source(SCRIPT), project.path(folder.join("main.py"))).unwrap();
    let finding = only(project.check(&[&PYTHON, &folder.join("main.py"), &"deep"]));
    assert_eq!(finding["cause"]["site"]["line"], line_of(SCRIPT, "deep"));
}

#[test]
fn real_libraries_give_one_finding_on_the_programs_line() {
    for (name, file, line, library) in [
        ("compile_site", "compile_site.py", 10, "/torch/"),
        ("thrust_site", "thrust_site.cu", 21, "/thrust/"),
    ] {
        let finding = only(findings(&recorded(&format!("programs/{name}"))));
        let cause = &finding["cause"];
        assert!(
            cause["site"]["file"].as_str().unwrap().ends_with(file) && cause["site"]["line"] == line,
            "{cause}"
        );
        assert!(cause["library"].to_string().contains(library), "{cause}");
    }
}
