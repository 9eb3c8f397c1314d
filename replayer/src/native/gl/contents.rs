//! Reads and writes GL objects as the program's mappings and CUDA did: without a call in the trace.

use cugltrace_driver::gl::{Buffer, Current, Slices};

use crate::replay::{ImageLevel, ObjectPart};

/// No larger part is read or written.
const LARGEST: u64 = i32::MAX as u64;

/// Writes through the mapping that the driver says a buffer has, at `offset` in the buffer.
pub fn write_mapping(gl: Current, name: u32, offset: u64, bytes: &[u8]) -> Option<()> {
    let mapping = gl.writable_mapping(Buffer::Named(name));
    let error = gl.take_errors();
    let (mapping, end) = (mapping?, offset.checked_add(bytes.len() as u64)?);
    if error != 0 || offset < mapping.range.start || end > mapping.range.end {
        return None;
    }
    // SAFETY: the driver has just said that these bytes are mapped for writing.
    unsafe {
        mapping
            .address
            .add((offset - mapping.range.start) as usize)
            .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
    };
    Some(())
}

/// The bytes of a part, unless it is too large.
pub fn size_of(part: &ObjectPart) -> Option<usize> {
    let range = part.range();
    (range.start <= LARGEST && range.end - range.start <= LARGEST)
        .then_some((range.end - range.start) as usize)
}

pub fn read(gl: Current, name: u32, part: &ObjectPart, size: usize) -> Option<Vec<u8>> {
    match part {
        ObjectPart::Bytes(range) => gl.read_buffer(name, range.start, size, <[u8]>::to_vec),
        ObjectPart::Level(level) => {
            let mut bytes = vec![0; size];
            gl.read_image(&slices(name, level), &mut bytes).map(|()| bytes)
        }
    }
}

pub fn write(gl: Current, name: u32, part: &ObjectPart, bytes: &[u8]) -> Option<()> {
    match part {
        ObjectPart::Bytes(range) => gl.write_buffer(name, range.start, bytes),
        ObjectPart::Level(level) => gl.write_image(&slices(name, level), bytes),
    }
}

fn slices(name: u32, level: &ImageLevel) -> Slices {
    let ImageLevel { target, level, extent: [width, height, depth], internal_format, format, ty, .. } =
        *level;
    Slices {
        name,
        target,
        level,
        internal_format,
        size: [width, height],
        range: 0..depth,
        pixels: (format, ty),
    }
}
