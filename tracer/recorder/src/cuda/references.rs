//! The words among a kernel's parameters that could refer to a resource. Any other word is the program's
//! data, and stays out of the trace, but for an address just before one of these.

use std::collections::BTreeMap;

use cugltrace_capture::Memory;
use cugltrace_format::Scalar;
use cugltrace_format::op::{KernelWord, KernelWords, WordPosition};
use rustc_hash::FxHashSet;

/// The keys of a launch's `extra` list: `CU_LAUNCH_PARAM_*`.
const END: u64 = 0;
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;
const POINTER_BYTES: u64 = size_of::<usize>() as u64;
const MOST_BYTES_AROUND_SMALL_VIEW: u64 = 64;

/// What a kernel's parameters may refer to.
#[derive(Default)]
pub struct Targets {
    /// The device addresses that resources have ever had: disjoint ranges, from start to end.
    ranges: BTreeMap<u64, u64>,
    /// The surface and texture objects that exist.
    pub views: FxHashSet<u64>,
}

impl Targets {
    pub fn add_range(&mut self, mut start: u64, mut end: u64) {
        while let Some((&before, &reach)) = self.ranges.range(..=end).next_back()
            && reach >= start
        {
            self.ranges.remove(&before);
            (start, end) = (start.min(before), end.max(reach));
        }
        self.ranges.insert(start, end);
    }

    /// The words among a kernel's parameters that point into a resource, or could be a surface or texture object.
    pub fn references_in(&self, parameters: &[&[u8]]) -> KernelWords {
        let (mut words, mut other_addresses, mut previous) = (Vec::new(), 0, 0);
        for (parameter, bytes) in (0..).zip(parameters) {
            let size = bytes.len() as u64;
            for (index, &word) in (0..).zip(bytes.as_chunks().0) {
                let value = u64::from_ne_bytes(word);
                let could_be_address = KernelWord::could_be_address(value);
                if self.is_target(value, size) {
                    let position = WordPosition { parameter, offset: index * KernelWord::BYTES, size };
                    words.push(KernelWord { value, position: Some(position), previous });
                } else if could_be_address {
                    other_addresses += 1;
                }
                previous = if could_be_address { value } else { 0 };
            }
        }
        KernelWords { words, other_addresses: Some(other_addresses) }
    }

    fn is_target(&self, word: u64, parameter_bytes: u64) -> bool {
        // Objects are small numbers, and so are the sizes and counts that fill a large structure.
        let may_be_view = parameter_bytes <= MOST_BYTES_AROUND_SMALL_VIEW || word > u8::MAX.into();
        may_be_view && self.views.contains(&word)
            || self.ranges.range(..=word).next_back().is_some_and(|(_, &end)| word < end)
    }
}

/// The bytes of each parameter of a launch. They are given as a `list` of pointers, as one buffer in
/// `extra`, or not at all. `layout` has the offset and size of each, if the driver gave them.
pub fn parameters<'call>(
    memory: Memory<'call>,
    list: u64,
    extra: u64,
    layout: Option<&[(u64, u64)]>,
) -> Option<Vec<&'call [u8]>> {
    let entry = |list: u64, index: u64| memory.number(list + index * POINTER_BYTES, Scalar::Opaque);
    if list != 0 {
        let parameter = |(index, &(_, size))| memory.bytes(entry(list, index)?, size);
        return (0..).zip(layout?).map(parameter).collect();
    }
    if extra == 0 {
        return Some(Vec::new());
    }
    let value = |wanted| {
        let keys = (0..).step_by(2).map_while(|index| Some((index, entry(extra, index)?)));
        let (index, _) = keys.take_while(|&(_, key)| key != END).find(|&(_, key)| key == wanted)?;
        entry(extra, index + 1)
    };
    let whole = [(0, memory.number(value(BUFFER_SIZE)?, Scalar::Size)?)];
    let buffer = value(BUFFER_POINTER)?;
    layout.unwrap_or(&whole).iter().map(|&(offset, size)| memory.bytes(buffer + offset, size)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(words: &[u64]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_ne_bytes()).collect()
    }

    fn references(targets: &Targets, words: &[u64]) -> Vec<u64> {
        targets.references_in(&[&bytes(words)]).words.iter().map(|word| word.value).collect()
    }

    #[test]
    fn a_word_comes_with_its_position_and_the_address_before_it() {
        let (shared, own) = (7 << 40, 6 << 40);
        let mut targets = Targets::default();
        targets.add_range(shared, shared + 16);
        let found = targets.references_in(&[&bytes(&[own]), &[0; 4], &bytes(&[shared, 5, shared + 8])]);
        let at = |offset| Some(WordPosition { parameter: 2, offset, size: 24 });
        let words = vec![
            KernelWord { value: shared, position: at(0), previous: own },
            KernelWord { value: shared + 8, position: at(16), previous: 0 },
        ];
        assert_eq!(found, KernelWords { words, other_addresses: Some(1) });
    }

    #[test]
    fn a_range_within_another_does_not_hide_the_rest_of_it() {
        let mut targets = Targets::default();
        for (start, end) in [(1000, 2000), (1100, 1200), (3000, 3100), (2900, 3050)] {
            targets.add_range(start, end);
        }
        let words = [999, 1000, 1500, 2000, 2900, 3099, 3100];
        assert_eq!(references(&targets, &words), [1000, 1500, 2900, 3099]);
    }

    #[test]
    fn a_small_number_is_taken_for_a_view_only_in_a_small_parameter() {
        let targets = Targets { views: [3, 0x400].into_iter().collect(), ..Targets::default() };
        assert_eq!(references(&targets, &[2, 3]), [3]);
        assert_eq!(references(&targets, &[3, 0x400, 0x500, 0, 0, 0, 0, 0, 0]), [0x400]);
    }

    #[test]
    fn parameters_are_found_in_a_list_or_in_one_buffer() {
        let (buffer, size, layout) = (*b"abcdefgh", 8usize, [(0, 2), (4, 4)]);
        let start = buffer.as_ptr() as usize;
        let list = [start + 1, start + 3];
        let extra =
            [BUFFER_SIZE as usize, &raw const size as usize, BUFFER_POINTER as usize, start, END as usize];
        let (list, extra) = (list.as_ptr() as u64, extra.as_ptr() as u64);
        // SAFETY: every pointer is to one of the locals above.
        let memory = unsafe { Memory::trusted(&buffer) };
        let found =
            |list, extra, layout| parameters(memory, list, extra, layout).map(|parts| parts.join(&b' '));
        assert_eq!(found(list, 0, Some(&layout[..])).unwrap(), b"bc defg");
        assert_eq!(found(list, 0, None), None);
        assert_eq!(found(0, extra, Some(&layout[..])).unwrap(), b"ab efgh");
        assert_eq!(found(0, extra, None).unwrap(), b"abcdefgh");
    }
}
