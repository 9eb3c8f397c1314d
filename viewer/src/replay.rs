//! A replay's report as text.

use cugltrace_format::Function;
use cugltrace_format::names::{self, counted, printable};
use cugltrace_replayer::replay::{Crash, Diverged, Report, Reproduced, ResourceState, Tally};

/// How many calls of each list are shown. The JSON report has them all.
const MOST_CALLS: usize = 20;
const MOST_FUNCTIONS: usize = 4;

/// One labelled line for each thing that the replay found, and then its verdict.
pub fn text(report: &Report) -> String {
    let renderer = report.renderer.as_ref().map(|renderer| format!(", on {renderer}")).unwrap_or_default();
    let mut lines = vec![("back end", format!("{}{renderer}", report.backend))];
    lines.extend(report.chosen_because.clone().map(|reason| ("chosen", reason)));
    lines.push(("executed", tally(&report.executed)));
    lines.push(("modelled", tally(&report.modelled)));
    lines.push(("skipped", tally(&report.skipped)));
    if report.compared_bytes > 0 {
        lines.push(("compared", format!("{} read back or handed over", names::bytes(report.compared_bytes))));
    }
    lines.extend(first_few(&report.reproduced, reproduced).map(|text| ("reproduced", text)));
    lines.extend(first_few(&report.diverged, diverged).map(|text| ("diverged", text)));
    lines.extend(report.recorded_ending.clone().map(|ending| ("recorded", ending)));
    lines.extend(report.notes.iter().map(|note| ("note", note.clone())));
    if report.resources.as_ref().is_some_and(Vec::is_empty) {
        lines.push(("resource", "none is registered".to_owned()));
    }
    for state in report.resources.iter().flatten() {
        lines.push(("resource", resource(state)));
        lines.extend(state.files.iter().map(|file| ("  saved", file.clone())));
    }
    let verdict = match (report.diverged.len() as u64, report.reproduced.len() as u64) {
        (0, 0) => "no divergence".to_owned(),
        (0, count) => format!("no divergence; {} happened again", counted(count, "recorded failure")),
        (count, _) => format!("{} diverged", counted(count, "call")),
    };
    let lines: String =
        lines.iter().map(|(label, text)| format!("{label:<11}{}\n", printable(text))).collect();
    lines + &verdict + "\n"
}

fn first_few<T>(calls: &[T], spell: fn(&T) -> String) -> impl Iterator<Item = String> {
    let more = calls.len().saturating_sub(MOST_CALLS);
    let rest = (more > 0).then(|| format!("and {more} more, which --format json lists"));
    calls.iter().take(MOST_CALLS).map(spell).chain(rest)
}

fn tally(tally: &Tally) -> String {
    let (total, cuda) = (tally.total(), tally.cuda);
    if total == 0 {
        return counted(0, "call");
    }
    let mut functions: Vec<_> = tally.functions.iter().collect();
    functions.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut listed: Vec<_> = functions.iter().take(MOST_FUNCTIONS).map(|(name, _)| **name).collect();
    listed.extend((functions.len() > MOST_FUNCTIONS).then_some("..."));
    format!("{} ({} GL, {cuda} CUDA): {}", counted(total, "call"), total - cuda, listed.join(", "))
}

fn ending(function: &str, result: Option<u32>, crash: Option<Crash>) -> String {
    match (crash, Function::by_name(function).zip(result)) {
        (Some(crash), _) => crash.to_string(),
        (None, Some((function, result))) => function.result_name(result),
        (None, None) => format!("result {}", result.unwrap_or_default()),
    }
}

fn reproduced(Reproduced { call, function, result, executed, crash }: &Reproduced) -> String {
    let source = if *executed { "executed" } else { "modelled" };
    format!("call {call}, {function}: {}, {source}", ending(function, *result, *crash))
}

fn diverged(Diverged { call, function, recorded, replayed, crash, bytes, reason }: &Diverged) -> String {
    let difference = match bytes {
        Some(bytes) => format!(
            "offset {} of {} was {:#04x} in the recording, and is {:#04x} here",
            bytes.offset, bytes.bytes_of, bytes.recorded_byte, bytes.replayed_byte
        ),
        None => {
            let recorded = ending(function, Some(*recorded), None);
            format!("{recorded} in the recording, {} here", ending(function, *replayed, *crash))
        }
    };
    with_remarks(format!("call {call}, {function}: {difference}"), reason.as_slice())
}

fn resource(state: &ResourceState) -> String {
    let ResourceState { process, resource, object, dimensions, state, since, remarks, .. } = state;
    let text =
        format!("{resource} of process {process}: {object} ({dimensions}), {state} since call {since}");
    with_remarks(text, remarks)
}

fn with_remarks(text: String, remarks: &[String]) -> String {
    remarks.iter().fold(text, |text, remark| text + "; " + remark)
}
