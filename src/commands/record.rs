use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use cugltrace_format::names;
use cugltrace_tracer::{Options, Recorded};

use crate::output;

/// The exit code for "could not record", as `env` and `timeout` have it.
const NOT_RECORDED: u8 = 125;
const SMALLEST_MAX_SIZE: u64 = 4 << 10;

/// Run a program and record its GL and CUDA calls
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cugltrace record -o app.cugl -- ./my-app --its-flag")]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
}

// What to record, for every command that records.
#[derive(clap::Args)]
pub struct Flags {
    /// The trace to write [default: APP.cugl, or APP.1.cugl and so on if that exists]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// Record the data in buffers and textures too; this waits for the GPU at each hand-off
    #[arg(long)]
    contents: bool,
    /// Run without a GPU, on a simulated CUDA driver: copies work, kernels do not run
    #[arg(long)]
    simulate_cuda: bool,
    /// Stop recording at this size, such as 500M or 2G; the program runs on
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "APP")]
    command: Vec<OsString>,
}

impl Flags {
    /// Runs the program to its end, and tells the user of anything that limits its trace.
    pub fn record(self) -> Result<Recorded> {
        let Self { output, contents, simulate_cuda, max_size, command } = self;
        let recorded =
            cugltrace_tracer::record(&Options { command, output, contents, simulate_cuda, max_size })?;
        for remark in &recorded.tally.remarks {
            output::tell(remark);
        }
        if let Some(error) = &recorded.tally.write_error {
            let trace = recorded.trace.display();
            output::tell(format_args!("cannot write {trace}: {error}; the trace is incomplete"));
        }
        Ok(recorded)
    }
}

pub fn run(Arguments { flags }: Arguments) -> Result<u8> {
    Ok(match flags.record() {
        Ok(recorded) if recorded.tally.write_error.is_some() && recorded.tally.bytes == 0 => NOT_RECORDED,
        Ok(recorded) => {
            output::tell(summary(&recorded));
            recorded.exit_code()
        }
        Err(error) => {
            output::tell(format_args!("{error:#}"));
            NOT_RECORDED
        }
    })
}

/// One line on what was recorded and what to do next.
fn summary(Recorded { trace, exit, tally }: &Recorded) -> String {
    const REASONS: &str = "is static, setuid or 32-bit, or its environment was cleared";
    let trace = trace.display();
    let ending = match exit.signal {
        0 => String::new(),
        signal => format!("the program was killed by {}; ", names::signal(signal)),
    };
    let missing = match (tally.gl_calls, tally.cuda_calls) {
        (0, 0) => {
            return format!("{ending}saw no GL or CUDA calls for {trace}: the program makes none, {REASONS}");
        }
        (0, _) => format!("; saw no GL calls (it makes none, or the part that does {REASONS})"),
        (_, 0) => format!("; saw no CUDA calls (it makes none, or the part that does {REASONS})"),
        _ => String::new(),
    };
    let (calls, failures, size) = (
        names::counted(tally.gl_calls + tally.cuda_calls, "call"),
        tally.failures,
        names::bytes(tally.bytes),
    );
    format!("{ending}recorded {calls}, {failures} failed, {size}{missing}; next: cugltrace lint {trace}")
}

fn parse_size(text: &str) -> Result<u64, String> {
    let size = crate::size::parse(text)?;
    if size < SMALLEST_MAX_SIZE { Err("a trace needs at least 4K".to_owned()) } else { Ok(size) }
}
