//! The memory for a pixel transfer.
//!
//! How many bytes that takes, and whether its pointer is an address at all, depend on GL's state.
//! A trace could mislead the model about that, so the driver itself is asked.

use cugltrace_driver::gl::{Current, Direction, Texture};
use cugltrace_format::op::PixelPointer;
use cugltrace_format::{Call, Effect, Scalar};

use crate::native::arguments::Arguments;

/// The value for a call's last parameter, whose others are in `arguments`. It may leave a GL error.
pub fn address(
    gl: Current,
    call: &Call,
    pixels: PixelPointer,
    arguments: &mut Arguments,
    contents: Option<&[u8]>,
) -> Option<u64> {
    let direction = if pixels.packs { Direction::Pack } else { Direction::Unpack };
    if pixels.start == 0 || gl.bound_buffer(direction.buffer_target()).is_some() {
        return Some(pixels.start);
    }
    let given = pixels.compressed_size.or(pixels.room).map(not_negative);
    let size = given.or_else(|| span(gl, call, &arguments.words, direction));
    if pixels.packs {
        return arguments.output(size?);
    }
    // Later calls need a new image's storage more than its pixels.
    let no_pixels = (call.function.effect == Effect::TextureImage).then_some(0);
    size.and_then(|size| arguments.input(size, contents)).or(no_pixels)
}

/// GL refuses a negative size, so such a call touches nothing.
fn not_negative(size: u64) -> u64 {
    (size as i64).max(0) as u64
}

fn span(gl: Current, call: &Call, words: &[u64], direction: Direction) -> Option<u64> {
    let (region, format) = (call.image_region(), call.pixel_format()?);
    let [width, height, depth] = region.extent.map(not_negative);
    let (width, height, depth) = if region.dimensions > 0 {
        (width, height, (region.dimensions == 3).then_some(depth))
    } else {
        let (width, height, depth) = gl.level_extent(real_texture(call, words)?, region.level as i32)?;
        // This leaves room for the image settings, in case the driver applies them to a flat level.
        (width, height, Some(depth.unwrap_or(1).max(1)))
    };
    gl.pixel_store(direction).span(format.format, format.ty, width, height, depth)
}

/// The texture that a call reads, under this driver's name, if the driver can be asked about it.
fn real_texture(call: &Call, words: &[u64]) -> Option<Texture> {
    let subject = call.subject().filter(|subject| subject.unit.is_none())?;
    match call.function.parameters.iter().position(|parameter| parameter.ty.scalar() == Some(Scalar::Texture))
    {
        Some(position) => {
            (words[position] != 0).then_some(Texture::Named(words[position] as u32, subject.target))
        }
        None => subject.target.map(Texture::BoundTo),
    }
}
