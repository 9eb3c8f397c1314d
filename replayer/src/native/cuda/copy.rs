//! Gives the host side of a copy memory of replay's own.

use cugltrace_format::geometry::Place;
use cugltrace_format::names::cuda;
use cugltrace_format::op::{StridedSide, WorkOp};
use cugltrace_format::{Call, Scalar};

use super::handles::HandleMap;
use crate::native::arguments::Arguments;

/// Translates the memory that a copy names. Its other arguments are left as they are.
pub fn place_sides(
    call: &mut Call,
    handles: &HandleMap,
    arguments: &mut Arguments,
    contents: Option<&[u8]>,
) -> Option<()> {
    const IS_SOURCE: [bool; 2] = [true, false];
    let mut host =
        |is_source, size| if is_source { arguments.input(size, contents) } else { arguments.output(size) };
    if let Some(mut copy) = call.strided_copy() {
        for (side, is_source) in copy.sides.iter_mut().zip(IS_SOURCE) {
            *side = place(*side, copy.extent, handles, |size| host(is_source, size))?;
        }
        let mut parameters = call.function.parameters.iter().zip(&mut call.args);
        let (layout, value) =
            parameters.find_map(|(parameter, value)| Some((parameter.ty.layout()?, value)))?;
        *value = copy.to_fields(layout).into();
    } else if let Some(WorkOp::CopyMemory { transfer: Some(transfer), .. }) = WorkOp::of(call) {
        for ((region, position), is_source) in
            transfer.regions.into_iter().zip(transfer.parameters).zip(IS_SOURCE)
        {
            if let Place::Any(address) = region.place {
                let real = handles.real(Scalar::AnyPointer, address);
                call.args[position] = real.or_else(|| host(is_source, region.extent[0]))?.into();
            }
        }
    }
    Some(())
}

/// One side of a 2D or 3D copy, with this driver's address or replay's own. An array is left to be translated.
fn place(
    side: StridedSide,
    extent: [u64; 3],
    handles: &HandleMap,
    host: impl FnOnce(u64) -> Option<u64>,
) -> Option<StridedSide> {
    // The fields that the memory's type does not select may hold anything.
    let cleared = StridedSide { host: 0, device: 0, array: 0, ..side };
    let (packed, [width, height, depth]) = (pack(cleared, extent), extent);
    let host = || host(width.checked_mul(height)?.checked_mul(depth.max(1))?);
    Some(match side.memory_type {
        cuda::MEMORYTYPE_ARRAY => StridedSide { array: side.array, ..cleared },
        cuda::MEMORYTYPE_DEVICE => {
            StridedSide { device: handles.real(Scalar::DevicePointer, side.device)?, ..cleared }
        }
        cuda::MEMORYTYPE_UNIFIED => match handles.real(Scalar::AnyPointer, side.device) {
            Some(device) => StridedSide { device, ..cleared },
            None => StridedSide { device: host()?, ..packed },
        },
        cuda::MEMORYTYPE_HOST if side.host != 0 => StridedSide { host: host()?, ..packed },
        _ => cleared,
    })
}

/// A host side whose rows lie as the trace's contents do. A pitch or height that is too small for the
/// box at its origin stays so, to be refused again.
fn pack(side: StridedSide, [width, height, depth]: [u64; 3]) -> StridedSide {
    let is_short = |given: u64, start: u64, size: u64| (1..start.saturating_add(size)).contains(&given);
    let is_narrow = is_short(side.pitch, side.origin[0], width);
    let is_low = depth > 1 && is_short(side.height, side.origin[1], height);
    let origin = [is_narrow.into(), is_low.into(), 0];
    StridedSide { origin, pitch: side.pitch.min(width), height: side.height.min(height), ..side }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_a_side_that_is_too_small_for_its_origin_too_small() {
        let fits = |origin, pitch, height| {
            let side = pack(StridedSide { origin, pitch, height, ..Default::default() }, [16, 3, 2]);
            side.origin[0] + 16 <= side.pitch && side.origin[1] + 3 <= side.height
        };
        assert!(fits([8, 2, 1], 24, 5));
        assert!(!fits([8, 0, 0], 16, 3));
        assert!(!fits([0, 2, 0], 32, 3));
    }
}
