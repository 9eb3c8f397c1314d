//! What a pixel transfer asks of its memory.

use cugltrace_format::names::gl;
use cugltrace_format::pixels;

use super::buffer::Subject;
use crate::arguments::Arguments;
use crate::gl::scene::{GlScene, Transfer};
use crate::prediction::{Check, Prediction, require_known};

pub(super) fn check(scene: &GlScene) -> Check {
    let Some(Transfer { buffer, start, span, .. }) = scene.transfer() else { return Ok(()) };
    let Some(id) = buffer else {
        let room = scene.call.number("bufSize");
        return require_known(room.is_none_or(|room| span.is_some_and(|span| span as i64 <= room as i64)));
    };
    let buffer = Subject::new(scene.objects, id)?;
    buffer.require_unmapped(None)?;
    match span.ok_or(Prediction::Unknown)? {
        0 => {}
        span => buffer.require_room(start.saturating_add(span), gl::INVALID_OPERATION)?,
    }
    // The offset must be a multiple of the type's size.
    let unit = pixels::texel_bytes(gl::RED, scene.call.uint("type")).unwrap_or(1);
    require_known(start % unit == 0 && scene.call.arg("bufSize").is_none())
}
