//! Compares each recorded result in some traces with the model's prediction. `scripts/compare-model` runs it.
//!
//! After each call the model goes on from the recorded result. A call that it cannot predict counts against it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cugltrace_format::{Call, Entry, OpenError, Reader};
use cugltrace_model::{InEffectOrder, Model, Prediction};

const WANTED_PERCENT: f64 = 99.0;

#[derive(Clone, Copy, Default)]
struct Score {
    agreed: u64,
    unknown: u64,
    wrong: u64,
}

impl Score {
    fn add(&mut self, predicted: Option<u32>, recorded: u32) {
        *match predicted {
            None => &mut self.unknown,
            Some(result) if result == recorded => &mut self.agreed,
            Some(_) => &mut self.wrong,
        } += 1;
    }

    fn calls(self) -> u64 {
        self.agreed + self.unknown + self.wrong
    }

    fn percent(self) -> f64 {
        100.0 * self.agreed as f64 / self.calls() as f64
    }

    fn columns(self) -> String {
        match self.calls() {
            0 => "0 | | |".to_owned(),
            calls => format!("{calls} | {:.2}% | {} | {}", self.percent(), self.unknown, self.wrong),
        }
    }
}

#[derive(Default)]
struct Row {
    all: Score,
    failing: Score,
}

#[derive(Default)]
struct Comparison {
    total: Row,
    by_function: BTreeMap<&'static str, Row>,
    /// Each kind of disagreement, with how often and where first it came.
    disagreements: BTreeMap<String, (u64, String)>,
}

impl Comparison {
    fn read(&mut self, trace: &Path) -> Result<(), OpenError> {
        let mut model = Model::default();
        for entry in InEffectOrder::new(Reader::open(trace)?) {
            if let Entry::Call(call) = &entry {
                self.add(trace, call, model.scene(call).predict());
            }
            model.follow(&entry);
        }
        Ok(())
    }

    fn add(&mut self, trace: &Path, call: &Call, prediction: Prediction) {
        let (function, predicted) = (call.function, prediction.result());
        let Some(recorded) = call.result else { return };
        for row in [&mut self.total, self.by_function.entry(function.base_name()).or_default()] {
            row.all.add(predicted, recorded);
            if function.is_failure(recorded) {
                row.failing.add(predicted, recorded);
            }
        }
        if predicted != Some(recorded) {
            let predicted = predicted.map_or("unknown".to_owned(), |result| function.result_name(result));
            let message = call.details().messages.first().map_or("", |message| &message.text);
            let kind = format!(
                "{} | {} | {predicted} | {message}",
                function.base_name(),
                function.result_name(recorded)
            );
            let first = || (0, format!("{} call {}", trace.display(), call.index));
            self.disagreements.entry(kind).or_insert_with(first).0 += 1;
        }
    }

    fn print(&self) {
        println!("| function | calls | agree | unknown | wrong | failing calls | agree | unknown | wrong |");
        println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
        for (name, row) in [(&"all", &self.total)].into_iter().chain(&self.by_function) {
            println!("| {name} | {} | {} |", row.all.columns(), row.failing.columns());
        }
        if !self.disagreements.is_empty() {
            println!(
                "\n| count | function | recorded | predicted | driver's message | first at |\n|--:|---|---|---|---|---|"
            );
        }
        let mut kinds: Vec<_> = self.disagreements.iter().collect();
        kinds.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
        for (kind, (count, first)) in kinds {
            println!("| {count} | {kind} | {first} |");
        }
    }
}

fn main() -> ExitCode {
    let mut comparison = Comparison::default();
    for trace in std::env::args_os().skip(1).map(PathBuf::from) {
        if let Err(error) = comparison.read(&trace) {
            eprintln!("{}: {error}", trace.display());
            return 2.into();
        }
    }
    if comparison.total.all.calls() == 0 {
        eprintln!("there are no calls to compare; usage: compare TRACE...");
        return 2.into();
    }
    comparison.print();
    u8::from(comparison.total.all.percent() < WANTED_PERCENT).into()
}
