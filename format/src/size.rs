//! About how much memory an entry takes, for consumers that hold many.

use std::mem::{size_of, size_of_val};

use crate::record::{DebugMessage, Site};
use crate::{Call, Entry, Facts, Record, Value};

/// The most memory that a byte of a record turns into: an empty string takes one byte.
const MOST_EXPANSION: usize = size_of::<String>();

impl Entry {
    /// About how many bytes of memory it owns.
    pub fn size(&self) -> usize {
        match self {
            Self::Call(call) | Self::Entered(call) => of_call(call),
            Self::Other(Record::Blob(piece)) => piece.bytes.len(),
            Self::Other(record) => {
                let mut bytes = Vec::new();
                record.encode(&mut bytes);
                MOST_EXPANSION * bytes.len()
            }
        }
    }
}

fn of_call(call: &Call) -> usize {
    let details = call.details();
    let of_message = |message: &DebugMessage| size_of_val(message) + message.text.len();
    call.args.iter().chain([&call.returned]).map(of_value).sum::<usize>()
        + details.site.as_deref().map_or(0, of_site)
        + of_facts(&details.facts)
        + details.messages.iter().map(of_message).sum::<usize>()
        + size_of_val(&details.contents[..])
}

fn of_value(value: &Value) -> usize {
    size_of_val(value) + size_of_val(value.numbers()) + value.text().map_or(0, str::len)
}

fn of_facts(facts: &Facts) -> usize {
    facts.iter().map(|(key, value)| size_of::<String>() + key.len() + of_value(value)).sum()
}

fn of_site(site: &Site) -> usize {
    let callers = site.callers.iter().map(|outer| size_of_val(outer) + outer.file.len() + outer.caller.len());
    let library = site
        .library
        .iter()
        .map(|frame| size_of_val(frame) + frame.file.len() + frame.caller.len() + frame.module.len());
    site.file.len()
        + site.caller.len()
        + site.module.len()
        + site.runtime_function.len()
        + callers.chain(library).sum::<usize>()
}
