//! Which checks a call that did not fail is shown to.

use cugltrace_format::{Api, Function};

use crate::rule::Check;
use crate::{RULES, Rule};

/// Every check, in the order of [`RULES`].
pub(crate) fn checks() -> impl Iterator<Item = (&'static Rule, &'static Check)> {
    RULES.iter().flat_map(|&rule| rule.checks.iter().map(move |check| (rule, check)))
}

/// The checks that can apply to one function.
pub(crate) struct Agenda {
    function: &'static Function,
    pub checks: Vec<(&'static Rule, &'static Check)>,
    /// Some of them ask for its effect, whatever memory or objects it uses.
    pub is_named: bool,
}

/// By function id, worked out at the first call.
#[derive(Default)]
pub(crate) struct Agendas(Vec<Option<Agenda>>);

impl Agendas {
    #[inline]
    pub fn of(&mut self, function: &'static Function) -> &Agenda {
        let id = usize::from(function.id);
        if self.0.len() <= id {
            self.0.resize_with(id + 1, || None);
        }
        self.0[id].take_if(|agenda| !std::ptr::eq(agenda.function, function));
        self.0[id].get_or_insert_with(|| Agenda::new(function))
    }
}

impl Agenda {
    #[cold]
    fn new(function: &'static Function) -> Self {
        let applies = |(_, check): &(_, &Check)| match check {
            Check::Call(effects, _) | Check::Resource(effects, _) => effects.contains(&function.effect),
            Check::Touch(_) => function.api() == Api::Cuda,
            Check::Use(_) => function.api() == Api::Gl,
            Check::Refusal(_) | Check::Failure(_) | Check::End(_) | Check::Fault(_) => false,
        };
        let checks: Vec<_> = checks().filter(applies).collect();
        let is_named = checks.iter().any(|(_, check)| matches!(check, Check::Call(..) | Check::Resource(..)));
        Self { function, checks, is_named }
    }
}
