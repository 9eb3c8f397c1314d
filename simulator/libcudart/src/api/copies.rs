//! Copies.

use super::devices::require_device;
use crate::context;
use crate::copy::Side::{Array, Memory};
use crate::copy::{self, Direction, VolumeCopy, VolumeSide};
use crate::driver::{Copy3d, Driver};
use crate::status::Status;
use crate::types::{Address, Extent, Handle, given};

/// `cudaMemcpy3DPeerParms`
#[repr(C)]
pub struct PeerCopy {
    from: VolumeSide,
    from_device: i32,
    to: VolumeSide,
    to_device: i32,
    extent: Extent,
}

impl PeerCopy {
    fn for_driver(&self, driver: Driver) -> Status<Copy3d> {
        let Self { from, from_device, to, to_device, extent } = *self;
        context_of(driver, [to_device, from_device])?;
        VolumeCopy { from, to, extent, direction: Direction::DEVICE_TO_DEVICE }.for_driver(driver)
    }
}

/// The primary context of both devices, which can only be the same one.
fn context_of(driver: Driver, devices: [i32; 2]) -> Status<Handle> {
    devices.into_iter().try_for_each(|device| require_device(driver, device))?;
    context::primary(driver)
}

functions! { Context, driver;
    cudaMemcpy | cudaMemcpy_ptds(to: Address, from: Address, size: usize, direction: Direction) {
        copy::bytes(driver, to, from, size, direction, None)
    }
    cudaMemcpyAsync | cudaMemcpyAsync_ptsz(to: Address, from: Address, size: usize, direction: Direction, stream: Handle) {
        copy::bytes(driver, to, from, size, direction, Some(stream))
    }
    cudaMemcpyPeer(to: Address, to_device: i32, from: Address, from_device: i32, size: usize) {
        let context = context_of(driver, [to_device, from_device])?;
        driver.cuMemcpyPeer(to, context, from, context, size)
    }
    cudaMemcpyPeerAsync(to: Address, to_device: i32, from: Address, from_device: i32, size: usize, stream: Handle) {
        let context = context_of(driver, [to_device, from_device])?;
        driver.cuMemcpyPeerAsync(to, context, from, context, size, stream)
    }

    cudaMemcpyToSymbol | cudaMemcpyToSymbol_ptds(
        symbol: Address, from: Address, size: usize, offset: usize, direction: Direction
    ) {
        copy::bytes(driver, copy::in_variable(driver, symbol, offset, size, direction, true)?, from, size, direction, None)
    }
    cudaMemcpyToSymbolAsync | cudaMemcpyToSymbolAsync_ptsz(
        symbol: Address, from: Address, size: usize, offset: usize, direction: Direction, stream: Handle
    ) {
        let to = copy::in_variable(driver, symbol, offset, size, direction, true)?;
        copy::bytes(driver, to, from, size, direction, Some(stream))
    }
    cudaMemcpyFromSymbol | cudaMemcpyFromSymbol_ptds(
        to: Address, symbol: Address, size: usize, offset: usize, direction: Direction
    ) {
        copy::bytes(driver, to, copy::in_variable(driver, symbol, offset, size, direction, false)?, size, direction, None)
    }
    cudaMemcpyFromSymbolAsync | cudaMemcpyFromSymbolAsync_ptsz(
        to: Address, symbol: Address, size: usize, offset: usize, direction: Direction, stream: Handle
    ) {
        let from = copy::in_variable(driver, symbol, offset, size, direction, false)?;
        copy::bytes(driver, to, from, size, direction, Some(stream))
    }

    cudaMemcpy2D | cudaMemcpy2D_ptds(
        to: Address, to_pitch: usize, from: Address, from_pitch: usize, width: usize, height: usize, direction: Direction
    ) {
        copy::rows(driver, Memory(to, to_pitch), Memory(from, from_pitch), [width, height], direction, None)
    }
    cudaMemcpy2DAsync | cudaMemcpy2DAsync_ptsz(
        to: Address, to_pitch: usize, from: Address, from_pitch: usize, width: usize, height: usize, direction: Direction,
        stream: Handle
    ) {
        copy::rows(driver, Memory(to, to_pitch), Memory(from, from_pitch), [width, height], direction, Some(stream))
    }
    cudaMemcpy2DToArray | cudaMemcpy2DToArray_ptds(
        to: Handle, x: usize, y: usize, from: Address, pitch: usize, width: usize, height: usize, direction: Direction
    ) {
        copy::rows(driver, Array(to, [x, y]), Memory(from, pitch), [width, height], direction, None)
    }
    cudaMemcpy2DToArrayAsync | cudaMemcpy2DToArrayAsync_ptsz(
        to: Handle, x: usize, y: usize, from: Address, pitch: usize, width: usize, height: usize, direction: Direction,
        stream: Handle
    ) {
        copy::rows(driver, Array(to, [x, y]), Memory(from, pitch), [width, height], direction, Some(stream))
    }
    cudaMemcpy2DFromArray | cudaMemcpy2DFromArray_ptds(
        to: Address, pitch: usize, from: Handle, x: usize, y: usize, width: usize, height: usize, direction: Direction
    ) {
        copy::rows(driver, Memory(to, pitch), Array(from, [x, y]), [width, height], direction, None)
    }
    cudaMemcpy2DFromArrayAsync | cudaMemcpy2DFromArrayAsync_ptsz(
        to: Address, pitch: usize, from: Handle, x: usize, y: usize, width: usize, height: usize, direction: Direction,
        stream: Handle
    ) {
        copy::rows(driver, Memory(to, pitch), Array(from, [x, y]), [width, height], direction, Some(stream))
    }
    cudaMemcpy2DArrayToArray | cudaMemcpy2DArrayToArray_ptds(
        to: Handle, to_x: usize, to_y: usize, from: Handle, from_x: usize, from_y: usize, width: usize, height: usize,
        direction: Direction
    ) {
        copy::rows(driver, Array(to, [to_x, to_y]), Array(from, [from_x, from_y]), [width, height], direction, None)
    }

    cudaMemcpyToArray | cudaMemcpyToArray_ptds(
        to: Handle, x: usize, y: usize, from: Address, size: usize, direction: Direction
    ) {
        copy::wrapping(driver, Array(to, [x, y]), Memory(from, 0), size, direction, None)
    }
    cudaMemcpyToArrayAsync | cudaMemcpyToArrayAsync_ptsz(
        to: Handle, x: usize, y: usize, from: Address, size: usize, direction: Direction, stream: Handle
    ) {
        copy::wrapping(driver, Array(to, [x, y]), Memory(from, 0), size, direction, Some(stream))
    }
    cudaMemcpyFromArray | cudaMemcpyFromArray_ptds(
        to: Address, from: Handle, x: usize, y: usize, size: usize, direction: Direction
    ) {
        copy::wrapping(driver, Memory(to, 0), Array(from, [x, y]), size, direction, None)
    }
    cudaMemcpyFromArrayAsync | cudaMemcpyFromArrayAsync_ptsz(
        to: Address, from: Handle, x: usize, y: usize, size: usize, direction: Direction, stream: Handle
    ) {
        copy::wrapping(driver, Memory(to, 0), Array(from, [x, y]), size, direction, Some(stream))
    }
    cudaMemcpyArrayToArray | cudaMemcpyArrayToArray_ptds(
        to: Handle, to_x: usize, to_y: usize, from: Handle, from_x: usize, from_y: usize, size: usize, direction: Direction
    ) {
        copy::wrapping(driver, Array(to, [to_x, to_y]), Array(from, [from_x, from_y]), size, direction, None)
    }

    cudaMemcpy3D | cudaMemcpy3D_ptds(copy: Option<&VolumeCopy>) { given(copy)?.for_driver(driver)?.run(driver, None) }
    cudaMemcpy3DAsync | cudaMemcpy3DAsync_ptsz(copy: Option<&VolumeCopy>, stream: Handle) {
        given(copy)?.for_driver(driver)?.run(driver, Some(stream))
    }
    cudaMemcpy3DPeer | cudaMemcpy3DPeer_ptds(copy: Option<&PeerCopy>) { given(copy)?.for_driver(driver)?.run(driver, None) }
    cudaMemcpy3DPeerAsync | cudaMemcpy3DPeerAsync_ptsz(copy: Option<&PeerCopy>, stream: Handle) {
        given(copy)?.for_driver(driver)?.run(driver, Some(stream))
    }

    cudaMemcpyBatchAsync @12 | cudaMemcpyBatchAsync_ptsz @12 (
        to: Address, from: Address, sizes: Address, count: usize, attributes: Address, firsts: Address,
        attribute_count: usize, failed: Address, stream: Handle
    ) => cuMemcpyBatchAsync;
    cudaMemcpyBatchAsync @13 | cudaMemcpyBatchAsync_ptsz @13 (
        to: Address, from: Address, sizes: Address, count: usize, attributes: Address, firsts: Address,
        attribute_count: usize, stream: Handle
    ) => cuMemcpyBatchAsync_v2;
    cudaMemcpy3DBatchAsync @12 | cudaMemcpy3DBatchAsync_ptsz @12 (
        count: usize, copies: Address, failed: Address, flags: u64, stream: Handle
    ) => cuMemcpy3DBatchAsync;
    cudaMemcpy3DBatchAsync @13 | cudaMemcpy3DBatchAsync_ptsz @13 (count: usize, copies: Address, flags: u64, stream: Handle)
        => cuMemcpy3DBatchAsync_v2;
}
