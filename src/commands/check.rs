use anyhow::Result;
use cugltrace_format::names;
use cugltrace_viewer::findings::Linted;

use super::{lint, record};
use crate::output;

/// Record a program and lint its trace: the one line for CI
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cugltrace check --deny warnings -- ./my-app --its-flag")]
pub struct Arguments {
    #[command(flatten)]
    lint_flags: lint::Flags,
    #[command(flatten)]
    record_flags: record::Flags,
}

pub fn run(Arguments { lint_flags, record_flags }: Arguments) -> Result<u8> {
    let ignores_exit = lint_flags.ignore_exit_status;
    let program = record_flags.program();
    let job = lint_flags.prepare(&record_flags.command, &[&program])?.after_program();
    let (trace, recorded) = match record_flags.record_to_read() {
        Ok(recorded) => recorded,
        Err(error) => {
            job.write(&[Linted::refused(&program, lint::told(&error))])?;
            return Ok(output::UNABLE);
        }
    };
    let mut linted = job.lint(&trace);
    // A refusal has already told its reason.
    let refusal = linted.refusal.as_deref().unwrap_or_default();
    recorded.tally.remarks.iter().filter(|remark| !refusal.contains(*remark)).for_each(output::tell);
    // A trace that is cut short does not say.
    linted.exit = Some(recorded.exit);
    job.write(std::slice::from_ref(&linted))?;
    match (recorded.exit.signal, recorded.exit_code()) {
        (0, 0) => {}
        (0, code) => output::tell(format_args!("the program exited with {code}")),
        (signal, _) => output::tell(format_args!("the program was killed by {}", names::signal(signal))),
    }
    recorded.pass_on_interrupt();
    let has_failed = recorded.exit_code() != 0 && !ignores_exit;
    Ok(if has_failed { 1 } else { lint::exit_code(&linted) })
}
