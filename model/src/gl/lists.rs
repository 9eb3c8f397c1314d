//! Display lists, as the traced calls that were compiled into them.

use std::collections::BTreeMap;
use std::sync::Arc;

use cugltrace_format::op::{ListOp, RenderOp};
use cugltrace_format::{Call, Effect};

use super::context::GlContext;
use super::object::Objects;

/// The least `GL_MAX_LIST_NESTING`, which is also what drivers have. They ignore deeper calls.
const MOST_NESTING: usize = 64;
/// Lists that call each other can run for ever, so no more of one call's lists and steps are followed.
const MOST_STEPS: usize = 1 << 16;

/// A share group's lists, by name.
#[derive(Clone, Default)]
pub(super) struct Lists(BTreeMap<u32, Arc<List>>);

#[derive(Clone, Default)]
pub(super) struct List {
    calls: Vec<Call>,
    /// It has an untraced call that changes what draws touch.
    pub sets_state: bool,
}

/// A list that a context is making.
#[derive(Clone)]
pub(super) struct OpenList {
    pub name: u32,
    /// Its calls also run as they are made.
    pub executes: bool,
    /// It has a `glBegin` with no `glEnd` yet.
    pub is_within_begin: bool,
    pub list: List,
}

impl OpenList {
    pub fn add(&mut self, call: &Call) {
        if let effect @ (Effect::BeginPrimitive | Effect::EndPrimitive) = call.function.effect {
            self.is_within_begin = effect == Effect::BeginPrimitive;
        }
        self.list.add(call);
    }
}

impl Lists {
    pub fn size(&self) -> usize {
        self.0.values().map(|list| list.size()).sum()
    }

    pub fn insert(&mut self, name: u32, list: List) {
        self.0.insert(name, Arc::new(list));
    }

    pub fn delete(&mut self, first: u32, count: u32) {
        self.0.extract_if(first..first.saturating_add(count), |_, _| true).for_each(drop);
    }
}

impl List {
    pub fn size(&self) -> usize {
        1 + self.calls.len()
    }

    /// Keeps a call, unless it can make no difference to what the list touches.
    fn add(&mut self, call: &Call) {
        let effect = call.function.effect;
        let is_draw = |effect| matches!(effect, Effect::Draw | Effect::BeginPrimitive);
        let is_repeat =
            is_draw(effect) && self.calls.last().is_some_and(|last| is_draw(last.function.effect));
        let is_idle = matches!(effect, Effect::ArrayElement | Effect::EndPrimitive)
            || RenderOp::includes(effect) && call.is_given_nothing();
        if !is_repeat && !is_idle {
            self.calls.push(call.clone());
        }
    }
}

/// What takes the calls of lists as they run.
pub(super) trait Runner {
    /// The state after the calls so far.
    fn state(&self) -> (&Objects, &GlContext);

    fn begin_list(&mut self, _list: &List) {}

    /// Takes a call that does not itself run lists.
    fn run_call(&mut self, call: &Call);
}

/// Gives `runner` each call of the lists that `call` runs.
pub(super) fn run(runner: &mut impl Runner, call: &Call) {
    let mut steps_left = MOST_STEPS;
    run_nested(runner, call, 0, &mut steps_left);
}

fn run_nested(runner: &mut impl Runner, call: &Call, depth: usize, steps_left: &mut usize) {
    let Some(ListOp::CallLists { lists }) = ListOp::of(call) else { return runner.run_call(call) };
    for name in lists.iter(runner.state().1.bindings.list_base) {
        if depth == MOST_NESTING || *steps_left == 0 {
            return;
        }
        *steps_left -= 1;
        let (objects, context) = runner.state();
        let Some(list) = objects.lists(context.group).and_then(|lists| lists.0.get(&name)).cloned() else {
            continue;
        };
        *steps_left = steps_left.saturating_sub(list.calls.len());
        runner.begin_list(&list);
        for call in &list.calls {
            run_nested(runner, call, depth + 1, steps_left);
        }
    }
}
