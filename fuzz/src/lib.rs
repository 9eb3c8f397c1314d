//! What must hold for any input. Each function here is one fuzz target, and panics if it does not.

mod commands;
mod mutator;
mod samples;

use cugltrace_format::jsonl::{self, Exporter};
use cugltrace_format::{Ending, Entry, Reader, Writer};
use cugltrace_lint::{Config, Linter, Outcome};
use cugltrace_model::{InEffectOrder, Model};

pub use samples::seeds;

/// Any bytes are refused or read as a file. So are they as the records inside sound chunks, which
/// is where a search gets past the checksums. What is read survives `dump` and `import`.
pub fn reader(input: &[u8]) {
    if let Ok(reader) = Reader::new(input) {
        return reader.for_each(drop);
    }
    let mut writer = Writer::new(Vec::new()).unwrap();
    writer.encoded(input).unwrap();
    let trace = writer.finish().unwrap();
    survives_json_lines(&trace);
    commands::run_one(&trace, lint(&trace, Config::default()), input.len());
}

/// Any text is refused by line, or gives a trace that opens to its end.
pub fn import(input: &[u8]) {
    let mut trace = Vec::new();
    match jsonl::import(input, &mut trace) {
        Ok(_) => assert_eq!(survives_json_lines(&trace), Ending::Whole),
        Err(error) => assert!(error.to_string().contains("line"), "{error}"),
    }
}

/// Any calls can be predicted, linted, shown and replayed. The input is a recipe for altering a real trace.
pub fn model(input: &[u8]) {
    let trace = mutator::altered_trace(input);
    let mut model = Model::default();
    for entry in InEffectOrder::new(open(&trace)) {
        if let Entry::Call(call) = &entry {
            model.scene(call).predict();
        }
        model.follow(&entry);
    }
    commands::run_one(&trace, lint(&trace, Config::default()), input.len());
}

/// Any settings are refused with a line that they have, or can be linted with.
pub fn config(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match Config::parse(&text) {
        Ok(config) => drop(lint(&samples::FAULTY, config)),
        Err(error) => assert!((1..=text.lines().count() + 1).contains(&error.line), "{error}"),
    }
}

fn open(trace: &[u8]) -> Reader<&[u8]> {
    Reader::new(trace).expect("a writer made the header")
}

fn export(trace: &[u8]) -> (Vec<u8>, Ending) {
    let (mut reader, mut exporter) = (open(trace), Exporter::new(Vec::new()));
    for entry in reader.by_ref() {
        exporter.entry(&entry).unwrap();
    }
    let ending = reader.survey().ending.clone().expect("it was read to its end");
    (exporter.finish(&ending).unwrap(), ending)
}

fn survives_json_lines(trace: &[u8]) -> Ending {
    let (lines, ending) = export(trace);
    let mut imported = Vec::new();
    if let Err(error) = jsonl::import(lines.as_slice(), &mut imported) {
        panic!("{error}\n{}", String::from_utf8_lossy(&lines));
    }
    let calls = |trace| Vec::from_iter(open(trace).filter(|entry| matches!(entry, Entry::Call(_))));
    assert!(calls(trace) == calls(&imported), "{}", String::from_utf8_lossy(&lines));
    ending
}

fn lint(trace: &[u8], config: Config) -> Outcome {
    let mut reader = open(trace);
    let outcome = Linter::with_config(config).run(&mut reader);
    for finding in &outcome.findings {
        assert_eq!(finding.primary().call.index, finding.call);
        assert!(finding.steps.iter().all(|step| step.call.index < reader.survey().calls));
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A short, seeded run of each target, on its seeds with a few bytes changed.
    fn try_out(name: &str, target: fn(&[u8])) {
        let (seeds, mut random) = (seeds(name).unwrap(), fastrand::Rng::with_seed(1));
        for _ in 0..200 {
            let mut input = seeds[random.usize(..seeds.len())].clone();
            for _ in 0..random.usize(..4) {
                let at = random.usize(..input.len());
                input[at] = input[random.usize(..input.len())];
            }
            target(&input);
        }
    }

    #[test]
    fn altered_records_are_read_or_refused() {
        try_out("reader", reader);
    }

    #[test]
    fn altered_lines_are_imported_or_refused() {
        try_out("import", import);
    }

    #[test]
    fn altered_settings_are_taken_or_refused() {
        try_out("config", config);
    }

    #[test]
    fn altered_calls_are_linted_and_shown() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..500 {
            model(&Vec::from_iter((0..length).map(|_| random.u8(..))));
        }
    }
}
