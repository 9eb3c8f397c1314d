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
    // The host's rows lie as the trace's contents do. A pitch that is too small stays so, to be refused again.
    let [width, height, depth] = extent;
    let packed = StridedSide {
        origin: [0; 3],
        pitch: side.pitch.min(width),
        height: side.height.min(height),
        ..cleared
    };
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
