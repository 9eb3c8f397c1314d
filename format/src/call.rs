//! A call as its consumers see it: entering, returning and everything between, joined.

use std::sync::Arc;

use crate::record::{Contents, DebugMessage, Site};
use crate::table::Parameter;
use crate::{Facts, Function, Record, Value};

/// One step through a trace.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// A call, at the point where it returned or where it became clear that it never would.
    Call(Call),
    /// The start of a call during which something else happened. Its [`Entry::Call`] follows, and
    /// only that has its index, outputs and details.
    Entered(Call),
    /// A record that is not part of a call.
    Other(Record),
}

impl Entry {
    /// The call, if it is an [`Entry::Call`].
    #[inline]
    pub fn call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

/// One call of a traced function.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its position among the trace's calls, from 0, in the order in which they ended.
    pub index: u64,
    /// The process that made it.
    pub process: u32,
    /// The thread that made it.
    pub thread: u32,
    /// The function.
    pub function: &'static Function,
    /// One value a parameter, outputs included.
    pub args: Vec<Value>,
    /// The return value, unless that is `result` or there is none.
    pub returned: Value,
    /// As [`Return::result`](crate::record::Return::result); `None` if the call never returned.
    pub result: Option<u32>,
    /// Microseconds into the recording at which it started, or 0 if the clock was not read.
    pub started: u64,
    /// As `started`, for its return.
    pub ended: u64,
    /// Boxed, because most calls have none. An empty box is the same as none.
    details: Option<Box<Details>>,
}

/// What else was recorded during a call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// Where the program made it.
    pub site: Option<Arc<Site>>,
    /// Facts about the machine.
    pub facts: Facts,
    /// GL debug messages.
    pub messages: Vec<DebugMessage>,
    /// Data that it read, wrote or handed over.
    pub contents: Vec<Contents>,
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        let Self { index, process, thread, function, args, returned, result, started, ended, details: _ } =
            self;
        (index, process, thread, function) == (&other.index, &other.process, &other.thread, &other.function)
            && (args, returned, result) == (&other.args, &other.returned, &other.result)
            && (started, ended, self.details()) == (&other.started, &other.ended, other.details())
    }
}

impl Details {
    /// Empties it, keeping its memory.
    #[cfg(feature = "files")]
    #[inline]
    fn clear(&mut self) {
        let Self { site, facts, messages, contents } = self;
        *site = None;
        if !(facts.is_empty() && messages.is_empty()) {
            (*facts, *messages) = Default::default();
        }
        contents.clear();
    }
}

impl Call {
    /// A call that has not returned yet. `args` is cut or padded to one value a parameter.
    #[inline]
    pub fn new(function: &'static Function, thread: u32, mut args: Vec<Value>) -> Self {
        args.resize(function.parameters.len(), Value::Absent);
        Self {
            index: 0,
            process: 0,
            thread,
            function,
            args,
            returned: Value::Absent,
            result: None,
            started: 0,
            ended: 0,
            details: None,
        }
    }

    /// A call to be overwritten by [`Call::restart`]. It owns no memory.
    #[cfg(feature = "files")]
    #[inline]
    pub(crate) fn blank() -> Self {
        Self::new(&crate::table::functions::glFlush, 0, Vec::new())
    }

    /// Makes it a new call, keeping its memory. It has no details, and its arguments are yet to be overwritten.
    #[cfg(feature = "files")]
    #[inline(always)]
    pub(crate) fn restart(&mut self, function: &'static Function, thread: u32, started: u64) {
        (self.function, self.thread, self.started) = (function, thread, started);
        (self.returned, self.result, self.ended) = (Value::Absent, None, 0);
        self.details.iter_mut().for_each(|details| details.clear());
        if self.args.len() != function.parameters.len() {
            self.args.resize(function.parameters.len(), Value::Absent);
        }
    }

    /// Whether it returned without an error.
    pub fn succeeded(&self) -> bool {
        self.result == Some(0)
    }

    /// The error that it returned or raised. A query's "not ready" is an answer, not an error.
    pub fn failure(&self) -> Option<u32> {
        self.result.filter(|&result| self.function.is_failure(result))
    }

    /// Its site, facts, messages and contents.
    #[inline]
    pub fn details(&self) -> &Details {
        static NONE: Details =
            Details { site: None, facts: Facts::NONE, messages: Vec::new(), contents: Vec::new() };
        self.details.as_deref().unwrap_or(&NONE)
    }

    /// Its details, to add to.
    pub fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }

    /// Whether its site shows that the CUDA runtime made it for the program.
    pub fn is_via_runtime(&self) -> bool {
        self.details().site.as_ref().is_some_and(|site| site.via_runtime)
    }

    /// Each parameter with its value.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static Parameter, &Value)> {
        self.function.parameters.iter().zip(&self.args)
    }

    /// The value of the parameter called `name`.
    #[inline(always)]
    pub(crate) fn arg(&self, name: &str) -> Option<&Value> {
        self.args.get(self.function.position(name)?)
    }

    /// The parameter called `name`, if the function has one and it holds a number.
    #[inline(always)]
    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        self.arg(name)?.number()
    }

    /// The field called `name` of the first structure among the parameters that has such a field.
    pub(crate) fn field(&self, name: &str) -> Option<u64> {
        self.parameters().find_map(|(parameter, value)| {
            let position = parameter.ty.layout()?.position(name)?;
            value.numbers().get(position).copied()
        })
    }

    /// The arguments as they were on entry, before any output was written.
    pub fn inputs(&self) -> Vec<Value> {
        let on_entry = |(parameter, value): (&Parameter, &Value)| match value {
            Value::Null => Value::Null,
            _ if parameter.ty.is_output() => Value::Absent,
            _ => value.clone(),
        };
        self.parameters().map(on_entry).collect()
    }

    /// The outputs that were written, each with its parameter's position.
    pub fn outputs(&self) -> Vec<(u8, Value)> {
        (0..=u8::MAX)
            .zip(self.parameters())
            .filter(|(_, (parameter, value))| parameter.ty.is_output() && value.is_captured())
            .map(|(position, (_, value))| (position, value.clone()))
            .collect()
    }
}
