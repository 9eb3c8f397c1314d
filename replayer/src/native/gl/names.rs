//! From the names in a trace to the names that this GL gave.

use cugltrace_model::gl::Object;
use rustc_hash::FxHashMap;

use crate::handles::Handle;

/// Stand-ins count down from here. Drivers count up, from 1 or from the highest name in use.
const STAND_INS: u64 = 1 << 24;

#[derive(Default)]
pub struct NameMap {
    real: FxHashMap<Handle, u64>,
    stand_ins: u64,
}

impl NameMap {
    /// A name that the trace never generated gets a stand-in that this GL has not generated either.
    pub fn real(&mut self, name: Handle) -> u64 {
        if name.value == 0 {
            return 0;
        }
        *self.real.entry(name).or_insert_with(|| {
            self.stand_ins += 1;
            STAND_INS - self.stand_ins % (STAND_INS / 2)
        })
    }

    pub fn known(&self, name: Handle) -> Option<u64> {
        self.real.get(&name).copied()
    }

    pub fn of_object(&self, object: &Object) -> Option<u32> {
        let name = self.known(Handle {
            scope: object.group,
            scalar: object.kind.scalar(),
            value: object.name.into(),
        })?;
        object.deleted.is_none().then_some(name as u32)
    }

    pub fn learn(&mut self, name: Handle, real: u64) {
        self.real.insert(name, real);
    }

    pub fn forget(&mut self, name: Handle) {
        self.real.remove(&name);
    }

    /// Keeps the names of the share groups and contexts that are alive.
    pub fn retain(&mut self, is_alive: impl Fn(u32) -> bool) {
        self.real.retain(|name, _| is_alive(name.scope));
    }
}
