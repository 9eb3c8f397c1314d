//! Arrays and their levels.

use cugltrace_format::names::cuda::{ARRAY3D_CUBEMAP, ARRAY3D_LAYERED};

use crate::channels::Channels;
use crate::driver::ArrayDescriptor;
use crate::status::{ERROR_INVALID_VALUE, Status, require};
use crate::types::{Extent, Handle, Out, ask, given};

const FACES: usize = 6;

#[unsafe(no_mangle)]
extern "system" fn cudaCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, kind: u32) -> Channels {
    Channels { bits: [x, y, z, w], kind }
}

fn describe(channels: Option<&Channels>, extent: [usize; 3], flags: u32) -> Status<ArrayDescriptor> {
    let (element, [width, height, depth]) = (given(channels)?.element()?, extent);
    let has_shape = match (flags & ARRAY3D_CUBEMAP != 0, flags & ARRAY3D_LAYERED != 0) {
        (true, true) => width == height && depth > 0 && depth % FACES == 0,
        (true, false) => width == height && depth == FACES,
        (false, true) => depth > 0,
        (false, false) => height > 0 || depth == 0,
    };
    require(width > 0 && has_shape, ERROR_INVALID_VALUE)?;
    Ok(ArrayDescriptor { extent, element, flags })
}

functions! { Context, driver;
    cudaMallocArray(array: Out<Handle>, channels: Option<&Channels>, width: usize, height: usize, flags: u32) {
        driver.cuArray3DCreate_v2(array, &describe(channels, [width, height, 0], flags)?)
    }
    cudaMalloc3DArray(array: Out<Handle>, channels: Option<&Channels>, extent: Extent, flags: u32) {
        driver.cuArray3DCreate_v2(array, &describe(channels, extent.0, flags)?)
    }
    cudaMallocMipmappedArray(levels: Out<Handle>, channels: Option<&Channels>, extent: Extent, count: u32, flags: u32) {
        driver.cuMipmappedArrayCreate(levels, &describe(channels, extent.0, flags)?, count)
    }
    cudaGetMipmappedArrayLevel(array: Out<Handle>, levels: Handle, level: u32) => cuMipmappedArrayGetLevel;
    cudaFreeArray(array: Handle) { if array == 0 { Ok(()) } else { driver.cuArrayDestroy(array) } }
    cudaFreeMipmappedArray(levels: Handle) { if levels == 0 { Ok(()) } else { driver.cuMipmappedArrayDestroy(levels) } }

    cudaArrayGetInfo(channels: Out<Channels>, extent: Out<Extent>, flags: Out<u32>, array: Handle) {
        let found = ask(|found| driver.cuArray3DGetDescriptor_v2(found, array))?;
        channels.offer(Channels::of(found.element)?).and(extent.offer(Extent(found.extent))).and(flags.offer(found.flags))
    }
    cudaGetChannelDesc(channels: Out<Channels>, array: Handle) {
        channels.set(Channels::of(ask(|found| driver.cuArray3DGetDescriptor_v2(found, array))?.element)?)
    }
}
