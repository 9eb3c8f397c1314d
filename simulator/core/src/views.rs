//! Texture and surface objects, with the descriptions that the program can ask to have back.

use cugltrace_capture::Arguments;
use cugltrace_format::names::cuda::ERROR_INVALID_VALUE;
use cugltrace_format::table::layouts::{RESOURCE, SAMPLING};
use rustc_hash::FxHashMap;

use crate::status::Status;

/// One of the structures that an object is made from, in the order of the parameters that follow the object.
#[derive(Clone, Copy)]
pub enum Description {
    /// `CUDA_RESOURCE_DESC`
    Resource,
    /// `CUDA_TEXTURE_DESC`
    Sampling,
}

#[derive(Default)]
pub struct Views {
    made: u64,
    descriptions: FxHashMap<u64, Vec<Vec<u8>>>,
}

impl Views {
    /// Gives the new object.
    pub(crate) fn create(&mut self, arguments: &Arguments) -> u64 {
        let given = arguments.words[1..].iter().zip([RESOURCE.size, SAMPLING.size]);
        let copies =
            given.map_while(|(&address, size)| Some(arguments.memory.bytes(address, size as u64)?.to_vec()));
        self.made += 1;
        self.descriptions.insert(self.made, copies.collect());
        self.made
    }

    pub(crate) fn destroy(&mut self, object: u64) {
        self.descriptions.remove(&object);
    }

    /// The bytes of a structure that an object was made from.
    pub fn description(&self, object: u64, which: Description) -> Status<&[u8]> {
        Ok(self
            .descriptions
            .get(&object)
            .and_then(|all| all.get(which as usize))
            .ok_or(ERROR_INVALID_VALUE)?)
    }
}
