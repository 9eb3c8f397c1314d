//! Lint's findings, as `page/trace.js` takes them.

use cugltrace_format::names::printable;
use cugltrace_format::spell;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Finding {
    rule: &'static str,
    severity: String,
    message: String,
    call: u64,
    count: u64,
    steps: Vec<InvolvedCall>,
    notes: Vec<String>,
    help: String,
}

#[derive(Serialize)]
struct InvolvedCall {
    call: u64,
    function: String,
    site: String,
    note: String,
}

impl From<&cugltrace_lint::Finding> for Finding {
    fn from(finding: &cugltrace_lint::Finding) -> Self {
        let shown = |text: &String| printable(text).into_owned();
        let step = |step: &cugltrace_lint::Step| InvolvedCall {
            call: step.call.index,
            function: shown(&step.function),
            site: shown(&step.call.site.as_deref().map(spell::site).unwrap_or_default()),
            note: shown(&step.note),
        };
        let crash = finding.fault.as_deref().map(|site| format!("it crashed at {}", spell::site(site)));
        Self {
            rule: finding.rule.id,
            severity: finding.severity.to_string(),
            message: shown(&finding.message),
            call: finding.call,
            count: finding.count,
            steps: finding.steps.iter().map(step).collect(),
            notes: crash.iter().chain(&finding.notes).map(shown).collect(),
            help: shown(&finding.help),
        }
    }
}
