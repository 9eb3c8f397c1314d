//! Help, completions, colour and the progress bar.

use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use crate::sample;
use crate::support::{Run, cugltrace};

const BINARY: &str = env!("CARGO_BIN_EXE_cugltrace");

fn commands() -> Vec<String> {
    let help = cugltrace(&[&"--help"]).exits(0).stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let names = Vec::from_iter(names.map(str::to_owned));
    assert!(names.len() >= 7, "{help}");
    names
}

/// What a shell command puts on a terminal. In it, `$BINARY` is cugltrace.
fn on_terminal(folder: &Path, script: &str) -> String {
    let mut terminal = Command::new("script");
    terminal.args(["--quiet", "--return", "--command", script, "/dev/null"]).current_dir(folder);
    terminal.envs([("BINARY", BINARY), ("TERM", "xterm"), ("SHELL", "/bin/sh")]);
    for name in &["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"] {
        terminal.env_remove(name);
    }
    Run::of(&mut terminal).stdout
}

#[test]
fn each_commands_help_has_an_example_that_uses_its_own_flags() {
    for name in commands() {
        let help = cugltrace(&[&name, &"--help"]).exits(0).stdout;
        let (usage, examples) =
            help.split_once("\nExample").unwrap_or_else(|| panic!("{name} has no example"));
        let start = format!("cugltrace {name}");
        let own = Vec::from_iter(examples.lines().filter_map(|line| Some(line.split_once(&start)?.1)));
        assert!(!own.is_empty(), "{help}");
        for words in own.iter().map(|line| line.split(' ').take_while(|word| !["--", "|"].contains(word))) {
            for flag in words.filter(|word| word.starts_with("--")) {
                assert!(usage.contains(flag), "{flag}");
            }
        }
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let script = r#"source <("$0" completions bash)
        COMP_WORDS=(cugltrace "$@") COMP_CWORD=$#
        _cugltrace cugltrace "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
        echo "${COMPREPLY[@]}""#;
    let complete =
        |words: &[&str]| Run::of(Command::new("bash").args(["-c", script, BINARY]).args(words)).stdout;
    assert_eq!(complete(&["du"]), "dump\n");
    assert_eq!(complete(&["dump", "--fai"]), "--failures\n");
    assert_eq!(complete(&["dump", "--format", "j"]), "jsonl\n");
}

#[test]
fn other_shells_get_every_command() {
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        let script = cugltrace(&[&"completions", &shell]).exits(0).stdout;
        for name in &commands() {
            assert!(script.contains(name), "{shell} lacks {name}");
        }
    }
}

#[test]
fn colour_is_for_terminals_and_obeys_no_color() {
    let folder = tempdir().unwrap();
    sample::trace(folder.path());
    sample::edited(folder.path(), "other", &[("\"value\":255", "\"value\":0")]);
    for arguments in ["dump sample.cugl", "info sample.cugl", "diff sample.cugl other.cugl", "--help"] {
        let has_colour = |before: &str, after: &str| {
            let text = on_terminal(folder.path(), &format!("{before} \"$BINARY\" {arguments} {after}"));
            assert!(text.lines().count() > 5, "{text}");
            text.contains('\x1b')
        };
        let seen = [("", ""), ("NO_COLOR=1", ""), ("", "| cat"), ("CLICOLOR_FORCE=1", "| cat")];
        assert_eq!(
            seen.map(|(before, after)| has_colour(before, after)),
            [true, false, false, true],
            "{arguments}"
        );
    }
}

#[test]
fn only_long_work_on_a_terminal_shows_a_progress_bar() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("long.jsonl"), "{\"function\":\"glFlush\"}\n".repeat(2000)).unwrap();
    // Opening a pipe waits for its reader, which makes the work long on any machine.
    let slowly = |redirection: &str| {
        let import = format!("\"$BINARY\" import long.jsonl -o pipe {redirection}");
        let script = format!("rm -f pipe; mkfifo pipe; {import} & sleep 2; cat pipe >long.cugl; wait");
        on_terminal(folder.path(), &script)
    };
    let shown = slowly("");
    assert!(shown.contains("reading long.jsonl [") && shown.contains('%'), "{shown:?}");
    assert_eq!(slowly("2>&1 | cat"), "");
    assert!(!on_terminal(folder.path(), "\"$BINARY\" info long.cugl").contains("reading"));
}
