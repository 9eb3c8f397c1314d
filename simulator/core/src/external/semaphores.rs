//! The semaphores that GL and CUDA have imported.
//!
//! The work of each is done by the time that it signals, so neither is held up by a wait for the other. Only Vulkan,
//! which made the semaphore, has to hear of their signals and waits.

use cugltrace_format::names::cuda::ERROR_INVALID_VALUE;
use rustc_hash::FxHashMap;

use super::vulkan::Exports;
use crate::status::{Status, require};

/// What an importer calls a semaphore.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Import {
    Cuda(u64),
    Gl { group: u32, name: u32 },
}

struct Imported {
    /// Its handle in Vulkan, if this process has exported it.
    exporter: Option<u64>,
    /// What GL signals and waits for next.
    value: u64,
}

#[derive(Default)]
pub struct Semaphores {
    pub(crate) vulkan: Exports,
    imports: FxHashMap<Import, Imported>,
}

impl Semaphores {
    /// `identity` is that of the descriptor.
    pub(super) fn import(&mut self, import: Import, identity: Option<u64>) {
        let exporter = identity.and_then(|identity| self.vulkan.exporter(identity));
        self.imports.insert(import, Imported { exporter, value: 0 });
    }

    /// Says whether there was one.
    pub(super) fn forget(&mut self, import: Import) -> bool {
        self.imports.remove(&import).is_some()
    }

    pub(super) fn set_value(&mut self, import: Import, value: u64) {
        self.imports.entry(import).and_modify(|imported| imported.value = value);
    }

    pub(super) fn signal(&mut self, import: Import, value: Option<u64>) {
        if let Some(&Imported { exporter: Some(handle), value: own }) = self.imports.get(&import) {
            self.vulkan.signal(handle, value.unwrap_or(own));
        }
    }

    pub(super) fn wait(&mut self, import: Import, value: Option<u64>) {
        if let Some(&Imported { exporter: Some(handle), value: own }) = self.imports.get(&import) {
            self.vulkan.wait(handle, value.unwrap_or(own));
        }
    }

    /// Signals or waits for each of CUDA's semaphores, with its value.
    pub fn run(&mut self, steps: impl Iterator<Item = (u64, u64)>, waits: bool) -> Status {
        for (handle, value) in steps {
            let import = Import::Cuda(handle);
            require(self.imports.contains_key(&import), ERROR_INVALID_VALUE)?;
            if waits { self.wait(import, Some(value)) } else { self.signal(import, Some(value)) }
        }
        Ok(())
    }
}
