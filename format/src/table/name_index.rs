//! Finds a parameter by its name in a few instructions, since every call is decoded that way.

use super::Parameter;

/// Well above the most parameters that a function has, so that most lookups end at their first slot.
const SLOTS: usize = 64;
const EMPTY: u8 = u8::MAX;

/// A hash table of a function's parameters, made at compile time.
#[derive(Debug)]
pub(super) struct NameIndex([u8; SLOTS]);

impl NameIndex {
    /// For a function whose calls are never decoded.
    pub(super) const NONE: Self = Self([EMPTY; SLOTS]);

    pub(super) const fn new(names: &[&str]) -> Self {
        let (mut slots, mut position) = ([EMPTY; SLOTS], 0);
        while position < names.len() {
            let mut slot = first_slot(names[position]);
            while slots[slot] != EMPTY {
                slot = (slot + 1) % SLOTS;
            }
            slots[slot] = position as u8;
            position += 1;
        }
        Self(slots)
    }

    /// Inlined, so that a literal's slot is a constant.
    #[inline(always)]
    pub(super) fn position(&self, parameters: &[Parameter], name: &str) -> Option<usize> {
        let mut slot = first_slot(name);
        loop {
            let position = usize::from(self.0[slot]);
            if parameters.get(position)?.name == name {
                return Some(position);
            }
            slot = (slot + 1) % SLOTS;
        }
    }
}

#[inline(always)]
const fn first_slot(name: &str) -> usize {
    match name.as_bytes() {
        [first, .., last] => (*first as usize * 7 + *last as usize * 3 + name.len() * 11) % SLOTS,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use crate::Function;

    #[test]
    fn every_parameter_is_found_and_no_other() {
        for function in Function::all() {
            for (position, parameter) in function.parameters.iter().enumerate() {
                assert_eq!(function.position(parameter.name), Some(position), "{}", function.name);
            }
            assert_eq!(function.position("absent"), None);
        }
    }
}
