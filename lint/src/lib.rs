//! Finds the faults in a trace, and names the call that caused each.
//!
//! Feed a [`Linter`] the trace's entries. It shows each call to the [`RULES`] beside the model's
//! state, and folds repeats and knock-on failures into the [`Finding`] that they come from.

mod agenda;
mod blame;
mod config;
mod draft;
mod finding;
mod ledger;
mod linter;
mod rule;
mod rules;
mod unseen;
mod words;

pub use config::{Config, ConfigError, Level, Selector};
pub use finding::{Finding, Outcome, Severity, Step, Subject};
pub use linter::Linter;
pub use rule::{EXAMPLE_SETTING, Example, Rule};
pub use rules::RULES;
