use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cugltrace_lint::Config;
use cugltrace_viewer::Colour;
use cugltrace_viewer::findings::{self, Linted, Sources};

use crate::settings::{Settings, repository_root};
use crate::{input, output};

/// Find the faults in traces, and the calls that caused them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cugltrace lint --deny warnings app.cugl")]
pub struct Arguments {
    /// The traces to check
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

// How to lint, for every command that lints.
#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// How to write the findings
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Write the findings in that format to this file, and print them as text
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Let a trace that is damaged or incomplete pass, if it has no errors
    #[arg(long)]
    allow_incomplete: bool,
    /// The folder that source paths are given relative to [default: the repository around this folder]
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Text for people
    Human,
    /// One JSON object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    /// JUnit XML
    Junit,
}

pub fn run(Arguments { traces, flags }: Arguments) -> Result<u8> {
    Ok(flags.prepare()?.lint(&traces)?.iter().map(exit_code).max().unwrap_or(0))
}

/// Flags that have been checked, so that a mistake in them shows before any long work.
pub struct Job {
    flags: Flags,
    config: Config,
    sources: Sources,
}

impl Flags {
    pub fn prepare(self) -> Result<Job> {
        let here = env::current_dir().context("cannot find the current folder")?;
        let root = self.source_root.as_deref().unwrap_or_else(|| repository_root(&here));
        let sources = Sources::new(fs::canonicalize(root).with_context(|| root.display().to_string())?);
        if let Some(report) = &self.report {
            let has_folder = here.join(report).parent().is_some_and(Path::is_dir);
            ensure!(has_folder, "cannot write {}: there is no such folder", report.display());
        }
        Ok(Job { config: self.settings.load()?, flags: self, sources })
    }
}

impl Job {
    /// Lints each trace, and writes the findings. One that cannot be read does not stop the others.
    pub fn lint(&self, traces: &[PathBuf]) -> Result<Vec<Linted>> {
        let linted: Vec<_> = traces.iter().map(|trace| self.lint_one(trace)).collect();
        let mut shown = self.flags.format;
        if let Some(report) = &self.flags.report {
            output::write_whole(report, traces, |out| {
                Ok(shown.with(Colour(false)).write(&linted, &self.sources, out)?)
            })?;
            shown = Format::Human;
        }
        // The reason for a trace with nothing in it has been told, and text has no more to add.
        if !matches!(shown, Format::Human) || linted.iter().any(|linted| linted.calls > 0) {
            let format = shown.with(output::colour());
            output::unless_closed(format.write(&linted, &self.sources, &mut output::stdout()))?;
        }
        Ok(linted)
    }

    fn lint_one(&self, trace: &Path) -> Linted {
        self.read(trace).unwrap_or_else(|error| {
            output::tell(format_args!("{error:#}"));
            Linted { trace: trace.to_owned(), refusal: Some(format!("{error:#}")), ..Linted::default() }
        })
    }

    fn read(&self, trace: &Path) -> Result<Linted> {
        let mut reader = input::open(trace)?;
        let mut linted = Linted::of(trace.to_owned(), &mut reader, self.config.clone());
        input::require_calls(trace, reader.survey())?;
        if let Some(reason) = &linted.outcome.overflow {
            let message = format!("{}: {reason}", trace.display());
            output::tell(&message);
            linted.refusal = Some(message);
        } else if let Some(loss) = reader.survey().losses().first() {
            let is_refused = !self.flags.allow_incomplete && !linted.has_errors();
            let remedy = if is_refused { "; --allow-incomplete lets it pass" } else { "" };
            let message = format!("{}: {loss}{remedy}", trace.display());
            output::tell(&message);
            linted.refusal = is_refused.then_some(message);
        }
        Ok(linted)
    }
}

pub fn exit_code(linted: &Linted) -> u8 {
    if linted.refusal.is_some() { output::UNABLE } else { linted.has_errors().into() }
}

impl Format {
    fn with(self, colour: Colour) -> findings::Format {
        match self {
            Self::Human => findings::Format::Human(colour),
            Self::Json => findings::Format::Json,
            Self::Sarif => findings::Format::Sarif,
            Self::Github => findings::Format::Github,
            Self::Junit => findings::Format::Junit,
        }
    }
}
