//! Lines up the calls of two runs.

use std::ops::Range;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag};

use super::run::{CallSummary, Run};

/// How many calls of each run are searched for the place where they agree again.
const WINDOW: usize = 2000;
/// How many of another run's threads are tried as a thread's counterpart.
const MOST_CANDIDATES: usize = 64;

/// Calls of one thread that differ between the runs. One side may have none.
pub(super) struct Hunk<'a> {
    /// The thread's calls before it, in the first run.
    pub(super) before: &'a [CallSummary],
    pub(super) sides: [&'a [CallSummary]; 2],
}

impl Hunk<'_> {
    /// About how far into the runs it is.
    fn place(&self) -> u64 {
        self.sides.iter().filter_map(|calls| calls.first()).map(|call| call.index).min().unwrap_or(0)
    }
}

/// The first differences, at most `most` from each thread, in order.
pub(super) fn hunks(runs: &[Run; 2], most: usize) -> Vec<Hunk<'_>> {
    let mut aligner = Aligner { runs, counterparts: Default::default(), hunks: Vec::new() };
    let mut unpaired: Vec<&[CallSummary]> = runs[1].threads.iter().rev().map(Vec::as_slice).collect();
    for thread in &runs[0].threads {
        // Threads may start in any order, so each gets the one that goes on most like it.
        let likeness = |other: &[CallSummary]| {
            let same = thread.iter().zip(other).take_while(|(left, right)| left.shape == right.shape).count();
            (same, other.len() == thread.len())
        };
        let candidates = unpaired.len().saturating_sub(MOST_CANDIDATES)..unpaired.len();
        let best = candidates.max_by_key(|&at| likeness(unpaired[at]));
        aligner.align([thread, best.map_or(&[], |at| unpaired.remove(at))], most);
    }
    for thread in unpaired.into_iter().rev() {
        aligner.align([&[], thread], most);
    }
    aligner.hunks.sort_by_key(Hunk::place);
    aligner.hunks
}

struct Aligner<'a> {
    runs: &'a [Run; 2],
    /// For each run's identities, the one in the other run that first stood in the same place.
    counterparts: [FxHashMap<u32, u32>; 2],
    hunks: Vec<Hunk<'a>>,
}

impl<'a> Aligner<'a> {
    fn align(&mut self, [left, right]: [&'a [CallSummary]; 2], most: usize) {
        let enough = self.hunks.len().saturating_add(most);
        let (mut at_left, mut at_right) = (0, 0);
        while self.hunks.len() < enough && (at_left < left.len() || at_right < right.len()) {
            let lengths = match left.get(at_left).zip(right.get(at_right)) {
                Some((one, other)) if one.shape == other.shape && self.name_the_same(one, other) => {
                    (at_left, at_right) = (at_left + 1, at_right + 1);
                    continue;
                }
                Some((one, other)) if one.shape == other.shape => [1, 1],
                Some(_) => until_agreement(&left[at_left..], &right[at_right..]),
                None if self.has_broken_off(usize::from(at_left < left.len())) => break,
                None => [left.len() - at_left, right.len() - at_right],
            };
            let sides = [&left[at_left..][..lengths[0]], &right[at_right..][..lengths[1]]];
            self.hunks.push(Hunk { before: &left[..at_left], sides });
            (at_left, at_right) = (at_left + lengths[0], at_right + lengths[1]);
        }
    }

    /// Whether a run's trace may lack the calls that the other goes on with.
    fn has_broken_off(&self, run: usize) -> bool {
        !self.runs[run].survey.is_complete()
    }

    fn name_the_same(&mut self, left: &CallSummary, right: &CallSummary) -> bool {
        let identities = |run: usize, call: &CallSummary| &self.runs[run].identities[call.identities.clone()];
        let [forward, backward] = &mut self.counterparts;
        identities(0, left).iter().zip(identities(1, right)).all(|(&one, &other)| {
            let agrees = forward.get(&one).is_none_or(|&known| known == other)
                && backward.get(&other).is_none_or(|&known| known == one);
            if agrees {
                forward.insert(one, other);
                backward.insert(other, one);
            }
            agrees
        })
    }
}

/// How many calls of each side pass before the two agree again. Their first calls differ.
fn until_agreement(left: &[CallSummary], right: &[CallSummary]) -> [usize; 2] {
    let shapes = |calls: &[CallSummary]| Vec::from_iter(calls.iter().take(WINDOW).map(|call| call.shape));
    let (left, right) = (shapes(left), shapes(right));
    let changes = similar::capture_diff_slices(Algorithm::Myers, &left, &right);
    let agreement = changes.iter().find(|change| change.tag() == DiffTag::Equal);
    let start = |range: Range<usize>| range.start;
    agreement.map_or([left.len(), right.len()], |equal| [start(equal.old_range()), start(equal.new_range())])
}
