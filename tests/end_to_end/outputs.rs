//! Where commands write, and the files that they leave alone.

use std::fs;
use std::process::Command;

use tempfile::{TempDir, tempdir};

use crate::support::{Run, command, recorded};

/// Every way to name an output. `$1` is the output.
const WRITERS: [&str; 13] = [
    "record -o $1 -- true",
    "check --report $1 -- true",
    "check -o $1 -- true",
    "lint --report $1 ok.cugl",
    "lint --report $1 bad.cugl ok.cugl",
    "lint --format json --report $1 bad.cugl",
    "lint --format sarif --report $1 bad.cugl",
    "lint --format github --report $1 bad.cugl",
    "lint --format junit --report $1 bad.cugl",
    "view bad.cugl -o $1",
    "export bad.cugl -o $1",
    "reduce bad.cugl -o $1",
    "import lines.jsonl -o $1",
];

/// A folder with a clean trace, a faulty one and some JSON lines.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempdir().unwrap());
        folder.write("ok.cugl", fs::read(recorded("contents/ok_texture_round_trip")).unwrap());
        folder.write("bad.cugl", fs::read(recorded("driver/map_twice")).unwrap());
        folder.write("lines.jsonl", r#"{"function": "glFlush"}"#);
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// Runs a shell script there, in which `$0` is the binary.
    fn shell(&self, script: &str) -> Run {
        Run::of(Command::new("sh").current_dir(&self.0).args(["-c", script, env!("CARGO_BIN_EXE_cugltrace")]))
    }

    fn run(&self, writer: &str, output: &str) -> Run {
        self.shell(&format!("$0 {}", writer.replace("$1", output)))
    }
}

#[test]
fn no_command_replaces_a_file_of_the_users() {
    let folder = Folder::new();
    let files = [
        ("app.py", "print(1)\n"),
        ("main.c", "// The program.\nint main(void) {}\n"),
        ("index.html", "<!doctype html>\n<title>cugltrace</title>\n"),
        ("build.log", "error[E0308]: mismatched types\n"),
        ("tests.xml", "<?xml version=\"1.0\"?>\n<testsuites name=\"pytest\">\n"),
        ("audit.json", "{\n  \"findings\": []\n}\n"),
    ];
    folder.shell("ln -s app.py link").exits(0);
    for (name, text) in files {
        folder.write(name, text);
    }
    for writer in WRITERS {
        for name in files.iter().map(|(name, _)| *name).chain(["link"]) {
            let run = folder.run(writer, name);
            assert!(
                [2, 125].contains(&run.code) && run.stderr.contains("it exists and is not"),
                "{writer}: {run:?}"
            );
        }
    }
    for (name, text) in files {
        assert_eq!(folder.read(name), text.as_bytes());
    }
}

#[test]
fn no_command_replaces_its_input_or_an_output_of_another_kind() {
    let folder = Folder::new();
    let trace = folder.read("ok.cugl");
    folder.shell("$0 lint --report ok.cugl bad.cugl").refuses(2, "is not a report");
    folder.shell("$0 view bad.cugl -o ok.cugl").refuses(2, "is not a page");
    folder.shell("$0 record -o ok.cugl -- cat ok.cugl").refuses(125, "it is the input");
    folder
        .shell("ln ok.cugl twin; $0 lint --report /dev/stdout ok.cugl >> twin")
        .refuses(2, "it is the input");
    assert_eq!(folder.read("ok.cugl"), trace);
    folder.shell("$0 check -o both --report both -- true").refuses(2, "is not a trace");
    let run = folder.shell("$0 check --report theirs -- sh -c 'echo mine > theirs'").exits(2);
    assert!(run.stderr.contains("is not a report") && folder.read("theirs") == b"mine\n", "{run:?}");
}

#[test]
fn each_command_replaces_its_own_output_and_follows_a_dangling_link() {
    let folder = Folder::new();
    for writer in WRITERS {
        folder.shell("rm -f link out; ln -s out link").exits(0);
        let first = folder.run(writer, "link");
        assert!(!folder.read("out").is_empty() && folder.0.path().join("link").is_symlink(), "{writer}");
        let second = folder.run(writer, "link");
        assert!(second.code == first.code && !second.stderr.contains("cannot write"), "{writer}: {second:?}");
    }
}

#[test]
fn a_descriptor_is_written_from_where_it_is() {
    let folder = Folder::new();
    for writer in WRITERS.iter().filter(|writer| !writer.contains(" -- ")) {
        for (output, redirection) in [("/dev/stdout", ">>"), ("-", ">>"), ("/dev/fd/3", "3>>")] {
            folder.write("log", "before\n");
            folder.run(&format!("{writer} {redirection} log"), output);
            let log = folder.read("log");
            assert!(log.starts_with(b"before\n") && log.len() > 30, "{writer} to {output}");
        }
    }
    assert!(!folder.0.path().join("-").exists());
}

#[test]
fn a_report_that_nobody_reads_does_not_make_lint_pass() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut lint = command();
    lint.args(["lint", "--report", "-"]).arg(recorded("driver/map_twice")).stdout(writer);
    Run::of(&mut lint).exits(1);
}

#[test]
fn a_trace_that_could_not_be_read_back_is_refused_before_the_run() {
    let folder = Folder::new();
    folder.shell("mkfifo pipe").exits(0);
    for output in ["pipe", "/dev/null", "/dev/stdout", "-"] {
        let run = folder.run("check -o $1 -- echo ran", output);
        assert_eq!(run.stdout, "");
        run.refuses(2, "cannot write");
    }
    folder.run("record -o $1 -- true", "-").refuses(125, "standard output");
    folder.shell("cat pipe > copy & $0 record -o pipe -- true && wait").exits(0);
    assert!(folder.read("copy").starts_with(b"\x89CUGL"));
}

#[test]
fn a_trace_that_the_program_removes_is_an_error() {
    let folder = Folder::new();
    for (recorder, code) in [("record", 125), ("check", 2)] {
        for script in ["rm -r build", "rm -r build; mkdir build; cp ok.cugl build/app.cugl"] {
            let line = format!("mkdir -p build; $0 {recorder} -o build/app.cugl -- sh -c '{script}'");
            folder.shell(&line).refuses(code, "was removed or replaced");
        }
    }
}

#[test]
fn a_saved_resource_replaces_only_a_saved_resource() {
    let folder = Folder::new();
    let save = "$0 replay --backend model --until 16 --save-resources shots ok.cugl";
    folder.shell(&format!("{save} && {save}")).exits(0);
    let picture = format!("shots/{}", folder.shell("ls shots").stdout.trim());
    assert!(picture.ends_with(".png"), "{picture}");
    folder.write("mine.png", b"\x89PNG of my own");
    folder.shell(&format!("ln -sf ../mine.png {picture} && {save}")).exits(0);
    assert_eq!(folder.read("mine.png"), b"\x89PNG of my own");
    folder.write(&picture, "notes");
    folder.shell(save).refuses(2, "is not a saved resource");
}

#[test]
fn hints_and_build_lines_quote_their_paths() {
    let folder = Folder::new();
    let hint = folder.shell("$0 reduce bad.cugl -o 'my small.cugl'").exits(0).stderr;
    assert!(hint.contains("next: cugltrace export 'my small.cugl' -o"), "{hint}");
    let hint = folder.shell("$0 record -o 'my $trace' -- $0 replay --backend gl ok.cugl").exits(0).stderr;
    assert!(hint.ends_with("next: cugltrace lint 'my $trace'\n"), "{hint}");

    folder.shell(r#"$0 export bad.cugl -o "Ann's repro.c""#).exits(0);
    let show = r#"cc() { printf '%s\n' "$@"; }; eval "$(head -n 1 "Ann's repro.c" | cut -c 4-)""#;
    let words = folder.shell(show).exits(0).stdout;
    assert!(words.starts_with("-g\nAnn's repro.c\n-o\nAnn's repro\n"), "{words}");
}
