//! From the handles and device addresses in a trace to the ones that this driver gave.

use std::collections::BTreeMap;

use cugltrace_format::{Effect, Scalar};
use cugltrace_model::Scene;
use rustc_hash::FxHashMap;

use crate::native::arguments::Arguments;

/// `CU_STREAM_PER_THREAD`, the highest of the streams that always exist.
const LAST_BUILT_IN_STREAM: u64 = 2;

struct Region {
    real: u64,
    size: u64,
    is_on_host: bool,
}

#[derive(Default)]
pub struct Handles {
    real: FxHashMap<(Scalar, u64), u64>,
    /// By recorded start.
    regions: BTreeMap<u64, Region>,
}

fn is_handle(scalar: Scalar) -> bool {
    use Scalar::*;
    matches!(
        scalar,
        Context | Stream | Event | Graph | Resource | Array | MipmappedArray | SurfaceObject | TextureObject
    )
}

impl Handles {
    /// `None` for a handle or address that this driver never gave out, and for anything on the host.
    pub fn real(&self, scalar: Scalar, word: u64) -> Option<u64> {
        use Scalar::*;
        match scalar {
            _ if word == 0 => Some(0),
            Stream if word <= LAST_BUILT_IN_STREAM => Some(word),
            DevicePointer => self.locate(word).map(|(real, _)| real),
            AnyPointer => self.locate(word).and_then(|(real, region)| (!region.is_on_host).then_some(real)),
            Viewed => {
                [Array, MipmappedArray, DevicePointer].into_iter().find_map(|scalar| self.real(scalar, word))
            }
            Opaque | Module | Kernel | GraphExecutable => None,
            _ if is_handle(scalar) => self.real.get(&(scalar, word)).copied(),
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

    /// Takes in what a call that succeeded made or destroyed.
    pub fn follow(&mut self, scene: &Scene, arguments: &Arguments) {
        use Effect::*;
        let (call, effect) = (scene.call, scene.call.function.effect);
        let mapped_size = scene.resources().next().map_or(0, |id| scene.sharing.resources[id].shape.bytes());
        let output = |name, scalar| arguments.outputs(call.function.position(name)?, scalar).next();
        for (position, (parameter, value)) in call.parameters().enumerate() {
            let Some((scalar, word)) = parameter.ty.scalar().zip(value.number()) else { continue };
            let real = || arguments.outputs(position, scalar).next();
            match (parameter.ty.is_output(), effect) {
                (true, _) if is_handle(scalar) => self.real.extend(real().map(|real| ((scalar, word), real))),
                (true, Allocate | AllocateHost | Map | MappedPointer) if parameter.name == "pointer" => {
                    let size = match effect {
                        Map | MappedPointer => output("size", Scalar::Size).unwrap_or(mapped_size),
                        _ => call
                            .number("size")
                            .or_else(|| call.number("pitch")?.checked_mul(call.number("height")?))
                            .unwrap_or(0),
                    };
                    let is_on_host = effect == AllocateHost;
                    real()
                        .into_iter()
                        .for_each(|real| self.add_region(word, Region { real, size, is_on_host }));
                }
                (false, Register) if scalar == Scalar::Buffer && call.arg("resource").is_none() => {
                    self.real.insert((scalar, word), arguments.words[position]);
                }
                (false, Unregister) if scalar == Scalar::Buffer => _ = self.real.remove(&(scalar, word)),
                (false, Free | FreeHost) if parameter.name == "pointer" => _ = self.regions.remove(&word),
                // An unregistered resource is kept, so that the crash that it caused can happen again.
                (false, DestroyCudaContext | DestroyStream | DestroyEvent | DestroyArray | DestroyView) => {
                    self.real.remove(&(scalar, word));
                }
                _ => {}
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_driver_gave_out_is_translated() {
        let mut handles = Handles::default();
        handles.add_region(0x1000, Region { real: 0x9000, size: 0x100, is_on_host: false });
        assert_eq!(handles.real(Scalar::DevicePointer, 0x10ff), Some(0x90ff));
        assert_eq!(handles.real(Scalar::DevicePointer, 0x1100), None);
        for scalar in [Scalar::Resource, Scalar::Stream, Scalar::Context, Scalar::Opaque, Scalar::Kernel] {
            assert_eq!((handles.real(scalar, 0), handles.real(scalar, 0x1000)), (Some(0), None));
        }
    }
}
