//! The `cugltrace` command.

mod commands;
mod destination;
mod input;
mod out_of_memory;
mod output;
mod progress;
mod settings;
mod size;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;
use cugltrace_replayer::native;

use crate::commands::Command;
use crate::output::UNABLE;

/// Record, lint and replay programs that share buffers and textures between OpenGL and CUDA.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  cugltrace check -- ./my-app --its-flag")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let outcome = match &arguments[..] {
        [_, first, job @ ..] if first == native::WORKER_COMMAND => native::serve(job).map(|()| 0),
        _ => Cli::parse().command.run(),
    };
    match outcome {
        Ok(code) => ExitCode::from(code),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(format_args!("{error:#}"));
            ExitCode::from(UNABLE)
        }
    }
}

/// A reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
