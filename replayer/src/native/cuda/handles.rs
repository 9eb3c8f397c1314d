//! From the handles and device addresses in a trace to the ones that this driver gave.

use std::collections::BTreeMap;
use std::ops::Range;

use cugltrace_format::op::{MemoryOp, Property, Role, StreamHandle};
use cugltrace_format::{Effect, Scalar, Type};
use cugltrace_model::Scene;
use rustc_hash::FxHashMap;

use crate::native::arguments::Arguments;

struct Region {
    real: u64,
    size: u64,
    is_on_host: bool,
}

#[derive(Default)]
pub struct HandleMap {
    real: FxHashMap<(Scalar, u64), u64>,
    /// By recorded start.
    regions: BTreeMap<u64, Region>,
}

impl HandleMap {
    /// `None` for a handle or address that this driver never gave out, and for anything on the host.
    pub fn real(&self, scalar: Scalar, word: u64) -> Option<u64> {
        use Scalar::*;
        match scalar {
            _ if word == 0 => Some(0),
            Stream if matches!(word, StreamHandle::LEGACY | StreamHandle::PER_THREAD) => Some(word),
            DevicePointer => self.locate(word).map(|(real, _)| real),
            AnyPointer => self.locate(word).and_then(|(real, region)| (!region.is_on_host).then_some(real)),
            // Whatever type the call says it is, so that a wrong one fails again.
            Viewed => {
                [Array, MipmappedArray, DevicePointer].into_iter().find_map(|scalar| self.real(scalar, word))
            }
            Opaque => None,
            _ if scalar.handle().is_some() => self.real.get(&(scalar, word)).copied(),
            _ => Some(word),
        }
    }

    /// The name under which the deprecated interface knows a buffer, even after GL has deleted that.
    pub fn registered_buffer(&self, name: u64) -> Option<u64> {
        self.real.get(&(Scalar::Buffer, name)).copied()
    }

    pub fn learn(&mut self, scalar: Scalar, recorded: u64, real: u64) {
        self.real.insert((scalar, recorded), real);
    }

    /// Has scratch memory stand for a range of recorded addresses.
    pub fn lend(&mut self, range: Range<u64>, real: u64) {
        self.add_region(range.start, Region { real, size: range.end - range.start, is_on_host: false });
    }

    /// Undoes [`Self::lend`].
    pub fn take_back(&mut self, start: u64) {
        self.regions.remove(&start);
    }

    /// Takes in what a call that succeeded made or destroyed.
    pub fn follow(&mut self, scene: &Scene, arguments: &Arguments) {
        let (call, effect) = (scene.call, scene.call.function.effect);
        for (position, (parameter, value)) in call.parameters().enumerate() {
            let Some((scalar, word)) = parameter.ty.scalar().zip(value.number()) else { continue };
            if parameter.ty.is_output() {
                let Some(real) = arguments.outputs(position, scalar).next() else { continue };
                if call.resolve(position, scalar) == Scalar::DevicePointer {
                    let size = size_given(scene, arguments);
                    self.add_region(word, Region { real, size, is_on_host: effect == Effect::AllocateHost });
                } else if scalar.handle().is_some() {
                    self.learn(scalar, word, real);
                }
            } else if scalar == Scalar::Buffer && call.resources().is_legacy {
                if effect == Effect::Register {
                    self.learn(scalar, word, arguments.words[position]);
                } else if effect.is(Property::EndsHandle) {
                    self.real.remove(&(scalar, word));
                }
            }
        }
        for ended in call.handles().filter(|used| used.role == Role::Ended) {
            match ended.scalar {
                Scalar::DevicePointer => _ = self.regions.remove(&ended.value),
                // It is kept, so that a crash that it caused can happen again.
                Scalar::Resource => {}
                scalar => _ = self.real.remove(&(scalar, ended.value)),
            }
        }
    }

    fn locate(&self, address: u64) -> Option<(u64, &Region)> {
        let (start, region) = self.regions.range(..=address).next_back()?;
        (address - start < region.size.max(1)).then(|| (region.real + (address - start), region))
    }

    fn add_region(&mut self, start: u64, region: Region) {
        self.regions.extract_if(start..start.saturating_add(region.size), |_, _| true).for_each(drop);
        self.regions.insert(start, region);
    }
}

/// The bytes at the address that a call has just given: of an allocation, or else of a mapped buffer.
fn size_given(scene: &Scene, arguments: &Arguments) -> u64 {
    match MemoryOp::of(scene.call) {
        Some(MemoryOp::Allocate { size, .. }) => size.bytes(),
        Some(MemoryOp::AllocateHost { size, .. }) => size,
        _ => {
            let mut parameters = scene.call.function.parameters.iter();
            let position = parameters.position(|parameter| matches!(parameter.ty, Type::Out(Scalar::Size)));
            let written = position.and_then(|position| arguments.outputs(position, Scalar::Size).next());
            written
                .or_else(|| Some(scene.sharing.resources[scene.resources().next()?].shape.bytes()))
                .unwrap_or(0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_driver_gave_out_is_translated() {
        let mut handles = HandleMap::default();
        handles.add_region(0x1000, Region { real: 0x9000, size: 0x100, is_on_host: false });
        assert_eq!(handles.real(Scalar::DevicePointer, 0x10ff), Some(0x90ff));
        assert_eq!(handles.real(Scalar::DevicePointer, 0x1100), None);
        for scalar in [Scalar::Resource, Scalar::Stream, Scalar::Context, Scalar::Opaque, Scalar::Kernel] {
            assert_eq!((handles.real(scalar, 0), handles.real(scalar, 0x1000)), (Some(0), None));
        }
    }
}
