//! Which colour attachments a call would reach. These need [`Feature::DRAW_BUFFER_MASKS`](super::Feature).

use cugltrace_format::names::gl;

use super::current::{Current, answer};

impl Current<'_> {
    /// The attachment of each draw buffer of a framebuffer, or else of the bound one.
    pub fn draw_buffers(self, framebuffer: Option<u32>) -> Option<Vec<u32>> {
        // SAFETY: each piece of state is one number.
        self.with_framebuffer(gl::DRAW_FRAMEBUFFER, framebuffer, || unsafe {
            let indices = 0..self.integer(gl::MAX_DRAW_BUFFERS) as u32;
            indices.map(|index| self.integer(gl::DRAW_BUFFER0 + index) as u32).collect()
        })
    }

    /// The attachment that is read of a framebuffer, or else of the bound one.
    pub fn read_attachment(self, framebuffer: Option<u32>) -> Option<u32> {
        // SAFETY: it is one number.
        self.with_framebuffer(gl::READ_FRAMEBUFFER, framebuffer, || unsafe { self.integer(gl::READ_BUFFER) }
            as u32)
    }

    /// Whether a draw buffer's colour mask lets no channel through.
    pub fn is_masked(self, index: u32) -> bool {
        // SAFETY: a mask is four booleans.
        answer(|mask: *mut [u8; 4]| unsafe { self.glGetBooleani_v(gl::COLOR_WRITEMASK, index, mask.cast()) })
            == [0; 4]
    }

    /// Whether the scissor lets no pixel through.
    pub fn has_empty_scissor(self) -> bool {
        // SAFETY: a box is four numbers.
        let [_, _, width, height] =
            answer(|to: *mut [i32; 4]| unsafe { self.glGetIntegerv(gl::SCISSOR_BOX, to.cast()) });
        self.is_enabled(gl::SCISSOR_TEST) && (width == 0 || height == 0)
    }

    fn with_framebuffer<T>(self, target: u32, name: Option<u32>, query: impl FnOnce() -> T) -> Option<T> {
        // Binding a name that is no framebuffer's would make one.
        // SAFETY: it takes no pointer.
        if name.is_some_and(|name| unsafe { self.glIsFramebuffer(name) } == 0) {
            return None;
        }
        let _bound = name.map(|name| self.bind_framebuffer(target, name));
        Some(query())
    }
}
