//! The runtime's many ways to describe a copy, as the driver's one.

use cugltrace_format::names::cuda::{
    MEMORYTYPE_ARRAY, MEMORYTYPE_DEVICE, MEMORYTYPE_HOST, MEMORYTYPE_UNIFIED,
};

use crate::channels::Channels;
use crate::driver::{Copy2d, Copy3d, CopySide, Driver};
use crate::registry;
use crate::status::{ERROR_INVALID_DIRECTION, ERROR_INVALID_PITCH, ERROR_INVALID_VALUE, Status, require};
use crate::types::{Address, Extent, Handle, PitchedPointer, ask};

/// `cudaMemcpyKind`
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Direction(u32);

impl Direction {
    pub const DEVICE_TO_DEVICE: Self = Self(3);

    /// The types of memory that are read and written.
    fn memory_types(self) -> Status<[u32; 2]> {
        const TYPES: [[u32; 2]; 5] = [
            [MEMORYTYPE_HOST, MEMORYTYPE_HOST],
            [MEMORYTYPE_HOST, MEMORYTYPE_DEVICE],
            [MEMORYTYPE_DEVICE, MEMORYTYPE_HOST],
            [MEMORYTYPE_DEVICE, MEMORYTYPE_DEVICE],
            [MEMORYTYPE_UNIFIED, MEMORYTYPE_UNIFIED],
        ];
        TYPES.get(self.0 as usize).copied().ok_or(ERROR_INVALID_DIRECTION)
    }
}

/// Copies `size` bytes, in a stream if one is given.
pub fn bytes(
    driver: Driver,
    to: Address,
    from: Address,
    size: usize,
    direction: Direction,
    stream: Option<Handle>,
) -> Status {
    if size == 0 {
        return Ok(());
    }
    match (direction.memory_types()?, stream) {
        ([MEMORYTYPE_HOST, MEMORYTYPE_HOST], _) => {
            rows(driver, Side::Memory(to, size), Side::Memory(from, size), [size, 1], direction, stream)
        }
        ([MEMORYTYPE_HOST, MEMORYTYPE_DEVICE], None) => driver.cuMemcpyHtoD_v2(to, from, size),
        ([MEMORYTYPE_DEVICE, MEMORYTYPE_HOST], None) => driver.cuMemcpyDtoH_v2(to, from, size),
        ([MEMORYTYPE_DEVICE, MEMORYTYPE_DEVICE], None) => driver.cuMemcpyDtoD_v2(to, from, size),
        (_, None) => driver.cuMemcpy(to, from, size),
        ([MEMORYTYPE_HOST, MEMORYTYPE_DEVICE], Some(stream)) => {
            driver.cuMemcpyHtoDAsync_v2(to, from, size, stream)
        }
        ([MEMORYTYPE_DEVICE, MEMORYTYPE_HOST], Some(stream)) => {
            driver.cuMemcpyDtoHAsync_v2(to, from, size, stream)
        }
        ([MEMORYTYPE_DEVICE, MEMORYTYPE_DEVICE], Some(stream)) => {
            driver.cuMemcpyDtoDAsync_v2(to, from, size, stream)
        }
        (_, Some(stream)) => driver.cuMemcpyAsync(to, from, size, stream),
    }
}

/// The address of the bytes of a variable that a copy reads, or with `is_written` writes.
pub fn in_variable(
    driver: Driver,
    symbol: Address,
    offset: usize,
    size: usize,
    direction: Direction,
    is_written: bool,
) -> Status<Address> {
    let (address, room) = registry::variable(driver, symbol)?;
    require(offset.checked_add(size).is_some_and(|end| end <= room), ERROR_INVALID_VALUE)?;
    require(direction.memory_types()?[usize::from(is_written)] != MEMORYTYPE_HOST, ERROR_INVALID_DIRECTION)?;
    Ok(address + offset)
}

/// One end of a copy of rows.
#[derive(Clone, Copy)]
pub enum Side {
    /// An address and a pitch.
    Memory(Address, usize),
    /// An array, and the byte and row at which the copy starts.
    Array(Handle, [usize; 2]),
}

impl Side {
    fn in_memory_of(self, memory_type: u32) -> Status<CopySide> {
        let side = CopySide { memory_type, ..CopySide::default() };
        match (self, memory_type) {
            (Self::Memory(host, pitch), MEMORYTYPE_HOST) => Ok(CopySide { host, pitch, ..side }),
            (Self::Memory(device, pitch), _) => Ok(CopySide { device, pitch, ..side }),
            (Self::Array(..), MEMORYTYPE_HOST) => Err(ERROR_INVALID_DIRECTION),
            (Self::Array(array, [byte, row]), _) => {
                Ok(CopySide { memory_type: MEMORYTYPE_ARRAY, array, origin: [byte, row, 0], ..side })
            }
        }
    }
}

/// The bytes of an array's element, and of its rows.
fn array_bytes(driver: Driver, array: Handle) -> Status<(usize, usize)> {
    let description = ask(|description| driver.cuArray3DGetDescriptor_v2(description, array))?;
    let element = Channels::of(description.element)?.bytes();
    Ok((element, element * description.extent[0]))
}

impl Copy3d {
    fn between(to: Side, from: Side, extent: [usize; 3], direction: Direction) -> Status<Self> {
        let [read, written] = direction.memory_types()?;
        Ok(Self { from: from.in_memory_of(read)?, to: to.in_memory_of(written)?, extent })
    }

    pub fn of_bytes(to: Address, from: Address, size: usize, direction: Direction) -> Status<Self> {
        Self::between(Side::Memory(to, size), Side::Memory(from, size), [size, 1, 1], direction)
    }

    /// Makes the copy, in a stream if one is given.
    pub fn run(&self, driver: Driver, stream: Option<Handle>) -> Status {
        match stream {
            _ if self.extent.contains(&0) => Ok(()),
            Some(stream) => driver.cuMemcpy3DAsync_v2(self, stream),
            None => driver.cuMemcpy3D_v2(self),
        }
    }
}

/// Copies `height` rows of `width` bytes.
pub fn rows(
    driver: Driver,
    to: Side,
    from: Side,
    [width, height]: [usize; 2],
    direction: Direction,
    stream: Option<Handle>,
) -> Status {
    if width == 0 || height == 0 {
        return Ok(());
    }
    for side in [to, from] {
        if let Side::Memory(_, pitch) = side {
            require(height == 1 || width <= pitch, ERROR_INVALID_PITCH)?;
        }
    }
    let copy = Copy3d::between(to, from, [width, height, 1], direction)?;
    if let (Side::Array(array, _), _) | (_, Side::Array(array, _)) = (to, from) {
        return array_bytes(driver, array).and_then(|_| copy.run(driver, stream));
    }
    match stream {
        Some(stream) => driver.cuMemcpy2DAsync_v2(&Copy2d::of(copy), stream),
        None => driver.cuMemcpy2DUnaligned_v2(&Copy2d::of(copy)),
    }
}

/// Copies `size` bytes, which run on from each row of an array into the next. The pitch of memory is not used.
pub fn wrapping(
    driver: Driver,
    to: Side,
    from: Side,
    mut size: usize,
    direction: Direction,
    stream: Option<Handle>,
) -> Status {
    if size == 0 {
        return Ok(());
    }
    Copy3d::between(to, from, [size, 1, 1], direction)?;
    let mut ends = [Cursor::new(driver, to)?, Cursor::new(driver, from)?];
    require(ends.iter().all(Cursor::is_within_row), ERROR_INVALID_VALUE)?;
    let pitch = ends.iter().find_map(|end| end.row_bytes).unwrap_or(size);
    while size > 0 {
        let width = ends.iter().filter_map(Cursor::rest_of_row).fold(size, usize::min);
        let has_whole_rows = ends.iter().all(|end| end.row_bytes.is_none_or(|bytes| bytes == width));
        let height = if has_whole_rows { size / width } else { 1 };
        let [to, from] = ends.each_mut().map(|end| end.take([width, height], pitch));
        Copy3d::between(to, from, [width, height, 1], direction)?.run(driver, stream)?;
        size -= width * height;
    }
    Ok(())
}

/// How far one end of a wrapping copy has got.
struct Cursor {
    side: Side,
    /// Those of its array.
    row_bytes: Option<usize>,
}

impl Cursor {
    fn new(driver: Driver, side: Side) -> Status<Self> {
        let Side::Array(array, _) = side else { return Ok(Self { side, row_bytes: None }) };
        Ok(Self { side, row_bytes: Some(array_bytes(driver, array)?.1) })
    }

    fn is_within_row(&self) -> bool {
        !matches!((self.side, self.row_bytes), (Side::Array(_, [byte, _]), Some(bytes)) if byte > bytes || bytes == 0)
    }

    fn rest_of_row(&self) -> Option<usize> {
        let Side::Array(_, [byte, _]) = self.side else { return None };
        Some(self.row_bytes?.saturating_sub(byte))
    }

    /// Gives the start of the next rows, and moves past them.
    fn take(&mut self, [width, height]: [usize; 2], pitch: usize) -> Side {
        let (start, next) = match self.side {
            Side::Memory(address, _) => {
                (Side::Memory(address, pitch), Side::Memory(address.wrapping_add(width * height), pitch))
            }
            Side::Array(array, [_, row]) if self.rest_of_row() == Some(width) => {
                (self.side, Side::Array(array, [0, row.wrapping_add(height)]))
            }
            Side::Array(array, [byte, row]) => (self.side, Side::Array(array, [byte + width, row])),
        };
        self.side = next;
        start
    }
}

/// One end of a `cudaMemcpy3DParms`: an array or memory, but not both.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VolumeSide {
    array: Handle,
    /// Its first number counts what the width of the copy does.
    position: [usize; 3],
    memory: PitchedPointer,
}

impl VolumeSide {
    /// An array is taken for one whatever the direction says.
    fn in_memory_of(&self, memory_type: u32) -> Status<CopySide> {
        require((self.array == 0) != (self.memory.address == 0), ERROR_INVALID_VALUE)?;
        let PitchedPointer { address, pitch, height, .. } = self.memory;
        let side = match self.array {
            0 => CopySide { height, ..Side::Memory(address, pitch).in_memory_of(memory_type)? },
            array => Side::Array(array, [0, 0]).in_memory_of(MEMORYTYPE_ARRAY)?,
        };
        Ok(CopySide { origin: self.position, ..side })
    }

    fn element_bytes(&self, driver: Driver) -> Status<Option<usize>> {
        (self.array != 0).then(|| Ok(array_bytes(driver, self.array)?.0)).transpose()
    }
}

/// `cudaMemcpy3DParms`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VolumeCopy {
    pub from: VolumeSide,
    pub to: VolumeSide,
    /// Its width counts elements if either end is an array, and otherwise bytes.
    pub extent: Extent,
    pub direction: Direction,
}

impl VolumeCopy {
    pub fn for_driver(&self, driver: Driver) -> Status<Copy3d> {
        let [read, written] = self.direction.memory_types()?;
        let (mut from, mut to) = (self.from.in_memory_of(read)?, self.to.in_memory_of(written)?);
        let elements = (self.from.element_bytes(driver)?, self.to.element_bytes(driver)?);
        let element = match elements {
            (Some(read), Some(written)) if read != written => return Err(ERROR_INVALID_VALUE),
            (read, written) => read.or(written).unwrap_or(1),
        };
        let [width, height, depth] = self.extent.0;
        for side in [&mut from, &mut to] {
            side.origin[0] = side.origin[0].saturating_mul(element);
            let has_room =
                (width <= side.pitch || height <= 1 && depth <= 1) && (height <= side.height || depth <= 1);
            require(has_room || side.memory_type == MEMORYTYPE_ARRAY, ERROR_INVALID_PITCH)?;
        }
        Ok(Copy3d { from, to, extent: [width.saturating_mul(element), height, depth] })
    }
}
