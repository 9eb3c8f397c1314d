//! Drops ever smaller runs of calls, and then pairs, for as long as the finding stays.

use cugltrace_format::Entry;
use cugltrace_lint::{Finding, Linter, Outcome, Rule, Severity};

use super::slice::{Circumstances, Slice};

/// Pairs are tried among at most this many items.
const MOST_FOR_PAIRS: usize = 100;
/// How many items may be looked at in all. It takes some tens of seconds, and the result is then valid but not minimal.
const EFFORT: usize = 100_000_000;

pub(super) struct Search<'a> {
    slice: &'a Slice,
    finding: &'a Finding,
    /// The rules that may have findings. Dropping calls must not make up faults.
    tolerated: Vec<&'static Rule>,
    /// Positions in the slice, in order.
    kept: Vec<usize>,
    effort: usize,
}

impl<'a> Search<'a> {
    /// Fails if the slice does not give the finding, with the index of any call that lacks something.
    pub fn start(slice: &'a Slice, original: &Outcome, finding: &'a Finding) -> Result<Self, Option<u64>> {
        let kept: Vec<_> = (0..slice.items.len()).collect();
        let mut search = Self { slice, finding, tolerated: Vec::new(), kept, effort: 0 };
        let outcome = loop {
            // A call that was taken only in case it mattered need not be made to work.
            match search.lint(&search.kept) {
                Ok(outcome) => break outcome,
                Err(misfit) => {
                    let left = search.without(|place| search.kept[place] == misfit);
                    search.kept = left
                        .filter(|left| left.len() < search.kept.len())
                        .ok_or(slice.items[misfit].index())?;
                }
            }
        };
        search.tolerated =
            original.findings.iter().chain(&outcome.findings).map(|finding| finding.rule).collect();
        if search.is_acceptable(&outcome) { Ok(search) } else { Err(None) }
    }

    /// Gives the positions that are left.
    pub fn run(mut self) -> Vec<usize> {
        // Most findings need nothing after the last call that they name.
        let is_named = |&at: &usize| self.slice.items[at].is_pinned && self.slice.items[at].index().is_some();
        let last = self.kept.iter().rposition(is_named).unwrap_or(0);
        self.try_without(|place| place > last);
        loop {
            let mut length = self.kept.len().next_power_of_two();
            let before = self.kept.len();
            while length > 1 {
                length /= 2;
                self.drop_runs(length);
            }
            if self.kept.len() == before && !self.drop_a_pair() {
                return self.kept;
            }
        }
    }

    /// From the end, so that a call goes before those that it needs.
    fn drop_runs(&mut self, length: usize) {
        let mut end = self.kept.len();
        while end > 0 {
            let start = end.saturating_sub(length);
            self.try_without(|place| (start..end).contains(&place));
            end = start;
        }
    }

    /// Some calls, such as a map and its unmap, can only go together.
    fn drop_a_pair(&mut self) -> bool {
        let count = if self.kept.len() <= MOST_FOR_PAIRS { self.kept.len() } else { 0 };
        let mut pairs = (0..count).flat_map(|second| (0..second).map(move |first| [first, second]));
        pairs.any(|pair| self.try_without(|place| pair.contains(&place)))
    }

    /// Drops the items at some places in `kept`, if that keeps the finding.
    fn try_without(&mut self, is_dropped: impl Fn(usize) -> bool) -> bool {
        if self.effort > EFFORT {
            return false;
        }
        self.effort += self.kept.len();
        let is_better = |left: &Vec<usize>| {
            left.len() < self.kept.len() && self.lint(left).is_ok_and(|outcome| self.is_acceptable(&outcome))
        };
        let Some(left) = self.without(is_dropped).filter(is_better) else { return false };
        self.kept = left;
        true
    }

    /// What is left without the items at some places in `kept`, and those that they made handles for.
    /// `None` if that would take a pinned call's handle.
    fn without(&self, is_dropped: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
        let mut left = Vec::with_capacity(self.kept.len());
        for (place, &at) in self.kept.iter().enumerate() {
            let item = &self.slice.items[at];
            let has_makers = item.makers.iter().all(|maker| left.binary_search(maker).is_ok());
            match (item.is_pinned, has_makers) {
                (true, false) => return None,
                (true, true) => left.push(at),
                (false, _) => left.extend((has_makers && !is_dropped(place)).then_some(at)),
            }
        }
        Some(left)
    }

    /// Fails with the first item that would meet other circumstances than it did, and so could end otherwise.
    fn lint(&self, kept: &[usize]) -> Result<Outcome, usize> {
        let mut linter = Linter::new();
        for entry in self.slice.preamble(kept) {
            linter.entry(&entry);
        }
        for &at in kept {
            let entry = self.slice.entry(at, kept);
            if let Entry::Call(call) = &*entry
                && self.slice.items[at].circumstances != Some(Circumstances::of(&linter.model().scene(call)))
            {
                return Err(at);
            }
            linter.entry(&entry);
        }
        Ok(linter.finish(true))
    }

    fn is_acceptable(&self, outcome: &Outcome) -> bool {
        let Finding { rule, severity, call, .. } = *self.finding;
        let is_tolerated =
            |found: &Finding| found.severity == Severity::Note || self.tolerated.contains(&found.rule);
        outcome
            .findings
            .iter()
            .any(|found| (found.rule, found.severity, found.call) == (rule, severity, call))
            && outcome.findings.iter().all(is_tolerated)
    }
}
