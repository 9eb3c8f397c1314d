use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Error, Result, bail};
use cugltrace_format::Survey;
use cugltrace_lint::Config;
use cugltrace_viewer::Colour;
use cugltrace_viewer::findings::{self, Linted, Sources};

use crate::destination::{Destination, Kind};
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
    /// Go by the findings alone, even if the program fails
    #[arg(long)]
    pub ignore_exit_status: bool,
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
    let job = flags.prepare(&traces, &traces)?;
    let linted: Vec<_> = traces.iter().map(|trace| job.lint(trace)).collect();
    job.write(&linted)?;
    Ok(linted.iter().map(exit_code).max().unwrap_or(0))
}

/// Flags that have been checked, so that a mistake in them shows before any long work.
pub struct Job {
    flags: Flags,
    config: Config,
    sources: Sources,
    report: Option<Destination>,
    /// Whether a program's own output comes before the findings.
    follows_program: bool,
}

impl Flags {
    /// From now until the job is done, a report's file says that `subjects` were not checked. So an earlier
    /// report never stands for a run that failed or was killed.
    pub fn prepare(self, inputs: &[impl AsRef<Path>], subjects: &[impl AsRef<Path>]) -> Result<Job> {
        let here = env::current_dir().context("cannot find the current folder")?;
        let claim = |path| Destination::claim(path, Kind::Findings, inputs);
        let report = self.report.as_deref().map(claim).transpose()?;
        if let Some(report) = report.as_ref().filter(|report| report.is_file()) {
            let unfinished = |subject: &Path| Linted::refused(subject, "cugltrace did not finish".to_owned());
            let linted: Vec<_> = subjects.iter().map(|subject| unfinished(subject.as_ref())).collect();
            let sources = Sources::new(here.clone());
            report.write(|out| Ok(self.format.with(Colour(false)).write(&linted, &sources, out)?))?;
        }
        let root = self.source_root.as_deref().unwrap_or_else(|| repository_root(&here));
        let root = fs::canonicalize(root).with_context(|| root.display().to_string())?;
        let (config, sources) = (self.settings.load(&root)?, Sources::new(root));
        Ok(Job { config, flags: self, sources, report, follows_program: false })
    }
}

impl Job {
    pub fn after_program(self) -> Self {
        Self { follows_program: true, ..self }
    }

    /// Lints a trace. If it cannot be read, the result says why.
    pub fn lint(&self, trace: &Path) -> Linted {
        let mut reader = match input::open(trace) {
            Ok(reader) => reader,
            Err(error) => return Linted::refused(trace, told(&error)),
        };
        let mut linted = Linted::of(trace.to_owned(), &mut reader, self.config.clone());
        linted.ignores_exit = self.flags.ignore_exit_status;
        linted.refusal = self.require_checked(&linted, reader.survey()).err().as_ref().map(told);
        linted
    }

    fn require_checked(&self, linted: &Linted, survey: &Survey) -> Result<()> {
        let name = linted.trace.display();
        input::require_calls(&linted.trace, survey)?;
        if let Some(reason) = &linted.outcome.overflow {
            bail!("{name}: {reason}");
        }
        if let Some(loss) = survey.losses().first() {
            if !self.flags.allow_incomplete && !linted.has_errors() {
                bail!("{name}: {loss}; --allow-incomplete lets it pass");
            }
            output::tell(format_args!("{name}: {loss}"));
        }
        Ok(())
    }

    /// Writes the findings to the report and to standard output.
    pub fn write(&self, linted: &[Linted]) -> Result<()> {
        let mut shown = self.flags.format;
        if let Some(report) = &self.report {
            let written = report.write(|out| Ok(self.write_as(shown, Colour(false), linted, out)?));
            // The exit code must still be the verdict.
            written.or_else(|error| if output::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
            shown = Format::Human;
        }
        // The reason for a trace with nothing in it has been told, and text may have no more to add.
        if !matches!(shown, Format::Human) || !linted.iter().all(Linted::has_only_refusal) {
            output::unless_closed(self.write_as(shown, output::colour(), linted, &mut output::stdout()))?;
        }
        if linted.iter().all(|linted| linted.refusal.is_none()) {
            for sentence in
                self.config.idle_silences(&Vec::from_iter(linted.iter().map(|linted| &linted.outcome)))
            {
                output::tell(sentence);
            }
        }
        Ok(())
    }

    fn write_as(
        &self,
        format: Format,
        colour: Colour,
        linted: &[Linted],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        // GitHub takes a command only at the start of a line, and the program may have left one open.
        if self.follows_program && matches!(format, Format::Github) {
            writeln!(out)?;
        }
        format.with(colour).write(linted, &self.sources, out)
    }
}

/// Tells the user of an error, and gives its text for the report.
pub fn told(error: &Error) -> String {
    let text = format!("{error:#}");
    output::tell(&text);
    text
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
