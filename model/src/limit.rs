//! Bounds the model's memory, whatever a trace holds.

use cugltrace_format::Call;

/// The most objects that the model keeps at once, over all processes. Anything that it has an entry
/// for counts: a GL object, name or binding, a resource, an allocation, a stream, an event, a thread.
pub const MAX_OBJECTS: usize = 500_000;
/// Even at the limit, this many numbers pass between two counts.
const LEAST_CREDIT: usize = MAX_OBJECTS / 8;
/// A process's empty tables take as much memory as this many objects.
pub(crate) const OBJECTS_IN_A_PROCESS: usize = 4;

/// Says when it is worth counting the objects again, so that counting costs each call little.
#[derive(Clone, Default)]
pub(crate) struct ObjectLimit {
    /// The next count is due when calls have passed this many more numbers. A number makes at most a few objects.
    credit: usize,
    /// The index of the call at which there were too many.
    pub full_at: Option<u64>,
}

impl ObjectLimit {
    #[inline]
    pub fn is_due_after(&mut self, call: &Call) -> bool {
        let numbers = call.args.iter().map(|value| value.numbers().len()).sum::<usize>();
        self.spend(1 + numbers);
        self.credit == 0
    }

    /// Brings the next count nearer by so many objects.
    #[inline]
    pub fn spend(&mut self, objects: usize) {
        self.credit = self.credit.saturating_sub(objects);
    }

    pub fn set_count(&mut self, call: &Call, objects: usize) {
        self.full_at = (objects > MAX_OBJECTS).then_some(call.index);
        self.credit = MAX_OBJECTS.checked_sub(objects).map_or(usize::MAX, |room| LEAST_CREDIT + room / 2);
    }
}
