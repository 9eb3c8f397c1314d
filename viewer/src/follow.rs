//! What the viewer adds to a walk through a trace: names for handles, and the calls' recorded order.

use std::collections::BTreeMap;
use std::io::{self, Read};

use cugltrace_format::Reader;
use cugltrace_format::op::Property;
use cugltrace_lint::Suite;
use cugltrace_model::{CallStep, Model, Scene, Step, Walk};
use rustc_hash::FxHashMap;

use crate::handles::HandleNames;

/// The program has more objects at once than the model keeps.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TooManyObjects(String);

impl TooManyObjects {
    /// Fails once the model has stopped following.
    #[inline]
    pub(crate) fn check(model: &Model) -> Result<(), Self> {
        model.overflow().map_or(Ok(()), |reason| Err(Self(reason)))
    }
}

/// Names the handles of the calls that a [`Walk`](cugltrace_model::Walk) meets.
#[derive(Default)]
pub(crate) struct Follower {
    handles: FxHashMap<u32, HandleNames>,
}

impl Follower {
    /// Applies the call, and lets `look` see it at the moment when all that it names exists: before a
    /// call that ends something, and after any other.
    #[inline]
    pub(crate) fn follow<T>(
        &mut self,
        step: &mut CallStep,
        look: impl FnOnce(&Scene, &mut HandleNames) -> T,
    ) -> T {
        let call = step.call;
        let ends_something = call.function.effect.is(Property::EndsHandle);
        let handles = self.handles.entry(call.process).or_default();
        handles.note_outputs(call);
        step.apply(call.result.filter(|_| !ends_something));
        let seen = look(&step.scene(), handles);
        step.apply(call.result.filter(|_| ends_something));
        seen
    }
}

/// Puts what was made of each call back in the order of the calls' indices.
pub(crate) struct InIndexOrder<T> {
    next: u64,
    early: BTreeMap<u64, T>,
}

impl<T> InIndexOrder<T> {
    pub(crate) fn new() -> Self {
        Self { next: 0, early: BTreeMap::new() }
    }

    /// Whether it is this call's turn, which then passes. If not, the caller must [`hold`](Self::hold) it.
    #[inline]
    pub(crate) fn take_turn(&mut self, index: u64) -> bool {
        let is_next = index == self.next;
        self.next += u64::from(is_next);
        is_next
    }

    pub(crate) fn hold(&mut self, index: u64, item: T) {
        self.early.insert(index, item);
    }

    /// A held item whose turn has come.
    #[inline]
    pub(crate) fn release(&mut self) -> Option<T> {
        let first = self.early.first_entry().filter(|first| *first.key() == self.next)?;
        self.next += 1;
        Some(first.remove())
    }
}

/// Shows `visit` each step of a [`Walk::best_effort`] through the rest of a trace, until that fails. Gives the
/// state at the end.
pub(crate) fn walk(
    reader: &mut Reader<impl Read>,
    mut visit: impl FnMut(Step, &Suite) -> io::Result<()>,
) -> io::Result<Model> {
    let (mut walk, mut suite, mut failure) = (Walk::best_effort(), Suite::default(), None);
    let mut take = |step: Step, suite: &Suite, failure: &mut Option<io::Error>| {
        if failure.is_none() {
            *failure = visit(step, suite).err();
        }
    };
    while failure.is_none()
        && let Some(entry) = reader.next_entry()
    {
        suite.entry(entry);
        walk.push(entry, |step| take(step, &suite, &mut failure));
    }
    walk.finish(|step| take(step, &suite, &mut failure));
    failure.map_or(Ok(walk.into_model()), Err)
}
