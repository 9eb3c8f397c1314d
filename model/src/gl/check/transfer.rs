//! What a pixel transfer asks of its memory.

use cugltrace_format::names::gl;
use cugltrace_format::pixels;

use super::buffer::CheckedBuffer;
use crate::gl::scene::{GlScene, Transfer};
use crate::prediction::{Check, Prediction, require_known};

pub(super) fn check(scene: &GlScene) -> Check {
    let Some(Transfer { buffer, start, span, .. }) = scene.transfer() else { return Ok(()) };
    let room = scene.call.pixels().and_then(|pixels| pixels.room);
    let Some(id) = buffer else {
        return require_known(room.is_none_or(|room| span.is_some_and(|span| span as i64 <= room as i64)));
    };
    let buffer = CheckedBuffer::new(scene.objects, id)?;
    buffer.require_unmapped(None)?;
    match span.ok_or(Prediction::Unknown)? {
        0 => {}
        span => buffer.require_room(start.saturating_add(span), gl::INVALID_OPERATION)?,
    }
    // The offset must be a multiple of the type's size.
    let unit = scene.call.pixel_format().and_then(|format| pixels::texel_bytes(gl::RED, format.ty));
    require_known(start % unit.unwrap_or(1) == 0 && room.is_none())
}
