//! The facts that show whether a call failed for want of address space.

use cugltrace_format::{Facts, facts};
use cugltrace_sys::address_space;

/// For before a call that takes some. There are none unless it is limited.
pub fn under_limit() -> Facts {
    let Some(limit) = address_space::limit() else { return Facts::default() };
    known([(facts::ADDRESS_SPACE_LIMIT, Some(limit)), (facts::ADDRESS_SPACE_USED, address_space::used())])
}

/// For after a call that has run out of memory.
pub fn exhausted() -> Facts {
    let gap = address_space::largest_gap();
    // Under a limit, the use before the call has been sent.
    let used = if address_space::limit().is_none() { address_space::used() } else { None };
    known([(facts::ADDRESS_SPACE_GAP, gap), (facts::ADDRESS_SPACE_USED, used)])
}

fn known(numbers: [(&str, Option<u64>); 2]) -> Facts {
    let mut facts = Facts::default();
    for (key, number) in numbers {
        if let Some(number) = number {
            facts.set(key, number);
        }
    }
    facts
}
