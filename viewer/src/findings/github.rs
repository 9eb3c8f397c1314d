//! Findings as GitHub Actions' workflow commands, which become annotations.

use std::io::{self, Write};

use cugltrace_format::names::{counted, printable};
use cugltrace_lint::{Finding, Severity};

use super::{Linted, Sources, human};
use crate::Colour;

/// How many annotations of one severity GitHub shows for a step. It drops the rest without a word.
const MOST_SHOWN: usize = 10;
/// The title of an annotation that is not a finding.
const TOOL: &str = "cugltrace";

struct Annotation {
    severity: Severity,
    title: &'static str,
    place: Option<(String, u32)>,
    text: String,
}

pub(super) fn write(traces: &[Linted], sources: &Sources, out: &mut dyn Write) -> io::Result<()> {
    let mut all = Vec::new();
    for linted in traces {
        let name = linted.trace.to_string_lossy();
        let name = printable(&name);
        all.extend(linted.outcome.findings.iter().map(|finding| Annotation::of(finding, &name, sources)));
        let mut summary = format!("{name}: {}", linted.summary());
        for caveat in linted.caveats() {
            match (caveat.kind.severity(), printable(&caveat.text)) {
                (Severity::Note, text) => summary += &format!("\n  note: {text}"),
                (severity, text) => all.push(Annotation::of_run(severity, format!("{name}: {text}"))),
            }
        }
        all.push(Annotation::of_run(Severity::Note, summary));
    }
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        let annotations = all.extract_if(.., |annotation| annotation.severity == severity).collect();
        for annotation in within_limit(annotations) {
            annotation.write(out)?;
        }
    }
    Ok(())
}

/// Whether this is a line that [`write`] gives.
pub(super) fn is_own_line(line: &str) -> bool {
    let title = line.strip_prefix("::").and_then(|rest| rest.split_once("title=")?.1.split_once("::"));
    title.is_some_and(|(title, _)| title == TOOL || super::is_rule(title))
}

/// Folds annotations of one severity that would not be shown into one that is.
fn within_limit(mut annotations: Vec<Annotation>) -> Vec<Annotation> {
    if annotations.len() <= MOST_SHOWN {
        return annotations;
    }
    // That a run failed matters more than its tenth finding.
    annotations.sort_by_key(|annotation| annotation.title != TOOL);
    let rest = annotations.split_off(MOST_SHOWN - 1);
    let severity = rest[0].severity;
    let count = counted(rest.len() as u64, &format!("more {severity}"));
    let mut text = format!("{count}, as GitHub shows only {MOST_SHOWN}; `--format human` shows all in full");
    for annotation in &rest {
        let place = annotation.place.as_ref().map(|(path, line)| format!("{path}:{line}: "));
        let headline = annotation.text.lines().next().unwrap_or_default();
        text += &format!("\n  {}{}: {headline}", place.unwrap_or_default(), annotation.title);
    }
    annotations.push(Annotation::of_run(severity, text));
    annotations
}

impl Annotation {
    fn of(finding: &Finding, trace: &str, sources: &Sources) -> Self {
        let place = sources.anchor(finding);
        let details = human::details(finding, sources, Colour(false));
        Self {
            severity: finding.severity,
            title: finding.rule.id,
            place: place.map(|(path, line)| (printable(&path.to_string_lossy()).into_owned(), line.max(1))),
            text: format!("{}\n{details}  trace: {trace}", printable(&finding.message)),
        }
    }

    fn of_run(severity: Severity, text: String) -> Self {
        Self { severity, title: TOOL, place: None, text }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let command = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let place = self.place.as_ref().map(|(path, line)| format!("file={},line={line},", property(path)));
        writeln!(out, "::{command} {}title={}::{}", place.unwrap_or_default(), self.title, data(&self.text))
    }
}

/// Escapes a command's message, whose only control characters are line feeds.
fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
