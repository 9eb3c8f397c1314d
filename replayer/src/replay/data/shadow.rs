//! Memory in which each byte is either known or not. It refers to bytes, and copies none.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::replay::blobs::Bytes;

/// The known bytes of one buffer, level, allocation or array.
#[derive(Default)]
pub(super) struct Shadow {
    /// By offset. None is empty, and none overlap.
    runs: BTreeMap<u64, Bytes>,
}

impl Shadow {
    pub fn write(&mut self, offset: u64, bytes: Bytes) {
        if let Some(end) = offset.checked_add(bytes.len() as u64).filter(|&end| end > offset) {
            self.forget(offset..end);
            self.runs.insert(offset, bytes);
        }
    }

    pub fn forget(&mut self, range: Range<u64>) {
        while let Some((&start, run)) = self.runs.range(..range.end).next_back()
            && start + run.len() as u64 > range.start
            && !range.is_empty()
        {
            let (length, Some(run)) = (run.len() as u64, self.runs.remove(&start)) else { return };
            if range.end - start < length {
                self.runs.insert(range.end, run.part(range.end - start..length));
            }
            if start < range.start {
                self.runs.insert(start, run.part(0..range.start - start));
            }
            if start <= range.start {
                return;
            }
        }
    }

    /// Each run of known bytes within `range`, in order, with its distance from the range's start.
    pub fn runs(&self, range: Range<u64>) -> impl Iterator<Item = (usize, Bytes)> {
        let first = self.runs.range(..=range.start).next_back().map_or(range.start, |(&start, _)| start);
        self.runs.range(first..range.end.max(first)).filter_map(move |(&start, run)| {
            let (from, to) = (start.max(range.start), range.end.min(start + run.len() as u64));
            (from < to).then(|| ((from - range.start) as usize, run.part(from - start..to - start)))
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Bytes> {
        self.runs.values()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn runs_leave_out_what_was_forgotten_or_never_written() {
        let mut shadow = Shadow::default();
        shadow.write(10, Bytes::new(Arc::new(vec![1, 2, 3, 4, 5, 6, 7, 8])));
        shadow.write(17, Bytes::new(Arc::new(vec![9, 10])));
        shadow.forget(12..14);
        let runs: Vec<_> = shadow.runs(11..50).map(|(at, run)| (at, run.to_vec())).collect();
        assert_eq!(runs, [(0, vec![2]), (3, vec![5, 6, 7]), (6, vec![9, 10])]);
        shadow.forget(0..u64::MAX);
        assert_eq!(shadow.all().count(), 0);
    }
}
