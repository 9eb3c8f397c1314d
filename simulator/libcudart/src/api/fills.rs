//! Fills. Each sets bytes to the low byte of its value.

use crate::driver::Driver;
use crate::status::{ERROR_INVALID_VALUE, Status, require};
use crate::types::{Address, Extent, Handle, PitchedPointer};

fn fill_bytes(driver: Driver, to: Address, value: i32, size: usize, stream: Option<Handle>) -> Status {
    match stream {
        _ if size == 0 => Ok(()),
        Some(stream) => driver.cuMemsetD8Async(to, value as u8, size, stream),
        None => driver.cuMemsetD8_v2(to, value as u8, size),
    }
}

fn fill_rows(
    driver: Driver,
    to: Address,
    pitch: usize,
    value: i32,
    [width, height]: [usize; 2],
    stream: Option<Handle>,
) -> Status {
    match stream {
        _ if width == 0 || height == 0 => Ok(()),
        Some(stream) => driver.cuMemsetD2D8Async(to, pitch, value as u8, width, height, stream),
        None => driver.cuMemsetD2D8_v2(to, pitch, value as u8, width, height),
    }
}

fn fill_volume(
    driver: Driver,
    to: PitchedPointer,
    value: i32,
    extent: Extent,
    stream: Option<Handle>,
) -> Status {
    let [width, height, depth] = extent.0;
    require(depth <= 1 || height <= to.height, ERROR_INVALID_VALUE)?;
    if height == to.height {
        return fill_rows(driver, to.address, to.pitch, value, [width, height.saturating_mul(depth)], stream);
    }
    let mut slice = to.address;
    for _ in 0..depth {
        fill_rows(driver, slice, to.pitch, value, [width, height], stream)?;
        slice = slice.wrapping_add(to.pitch.wrapping_mul(to.height));
    }
    Ok(())
}

functions! { Context, driver;
    cudaMemset | cudaMemset_ptds(to: Address, value: i32, size: usize) { fill_bytes(driver, to, value, size, None) }
    cudaMemsetAsync | cudaMemsetAsync_ptsz(to: Address, value: i32, size: usize, stream: Handle) {
        fill_bytes(driver, to, value, size, Some(stream))
    }
    cudaMemset2D | cudaMemset2D_ptds(to: Address, pitch: usize, value: i32, width: usize, height: usize) {
        fill_rows(driver, to, pitch, value, [width, height], None)
    }
    cudaMemset2DAsync | cudaMemset2DAsync_ptsz(
        to: Address, pitch: usize, value: i32, width: usize, height: usize, stream: Handle
    ) {
        fill_rows(driver, to, pitch, value, [width, height], Some(stream))
    }
    cudaMemset3D | cudaMemset3D_ptds(to: PitchedPointer, value: i32, extent: Extent) {
        fill_volume(driver, to, value, extent, None)
    }
    cudaMemset3DAsync | cudaMemset3DAsync_ptsz(to: PitchedPointer, value: i32, extent: Extent, stream: Handle) {
        fill_volume(driver, to, value, extent, Some(stream))
    }
}
