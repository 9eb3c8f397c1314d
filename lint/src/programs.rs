//! What each process of a trace ran, so that a finding can say which it is in.

use std::sync::Arc;

use cugltrace_format::record::Process;
use rustc_hash::FxHashMap;

/// Limits that keep memory bounded, and a finding readable.
const MOST_PROCESSES: usize = 1 << 16;
const MOST_WORDS: usize = 12;
const LONGEST_WORD: usize = 120;

#[derive(Default)]
pub(crate) struct Programs(FxHashMap<u32, Arc<Process>>);

impl Programs {
    pub fn add(&mut self, process: &Process) {
        if self.0.len() == MOST_PROCESSES {
            return;
        }
        let mut command: Vec<_> =
            process.command.iter().take(MOST_WORDS).map(|word| shortened(word)).collect();
        if process.command.len() > MOST_WORDS {
            command.push("...".to_owned());
        }
        self.0.insert(
            process.process,
            Arc::new(Process { executable: shortened(&process.executable), command, ..*process }),
        );
    }

    /// A process, unless it is the only one.
    pub fn one_of_several(&self, number: u32) -> Option<Arc<Process>> {
        self.0.get(&number).filter(|_| self.0.len() > 1).cloned()
    }
}

fn shortened(word: &str) -> String {
    match word.char_indices().nth(LONGEST_WORD) {
        Some((end, _)) => format!("{}...", &word[..end]),
        None => word.to_owned(),
    }
}
