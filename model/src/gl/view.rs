//! Which part of a texture's storage a view shows, or a call reaches.

use std::ops::Range;

/// Some levels and layers of a texture. A cube's faces are layers, but a volume's slices are not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub levels: Range<u32>,
    pub layers: Range<u32>,
}

impl Part {
    pub const ALL: Self = Self { levels: 0..u32::MAX, layers: 0..u32::MAX };

    /// All layers of one level.
    pub fn level(level: u32) -> Self {
        Self { levels: span(level, 1), ..Self::ALL }
    }

    /// What `inner`, which counts from this part's first level and layer, leaves of it.
    pub fn narrowed(&self, inner: &Self) -> Self {
        let narrow = |outer: &Range<u32>, inner: &Range<u32>| {
            let place = |offset| outer.start.saturating_add(offset).min(outer.end);
            place(inner.start)..place(inner.end)
        };
        Self { levels: narrow(&self.levels, &inner.levels), layers: narrow(&self.layers, &inner.layers) }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let overlap = |first: &Range<u32>, second: &Range<u32>| {
            first.start.max(second.start) < first.end.min(second.end)
        };
        overlap(&self.levels, &other.levels) && overlap(&self.layers, &other.layers)
    }

    pub fn covers(&self, other: &Self) -> bool {
        let cover =
            |outer: &Range<u32>, inner: &Range<u32>| outer.start <= inner.start && inner.end <= outer.end;
        cover(&self.levels, &other.levels) && cover(&self.layers, &other.layers)
    }
}

pub(super) fn span(first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count)
}
