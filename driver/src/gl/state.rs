//! Bindings and pixel-store settings: reading them, and changing them for a while.

use cugltrace_format::names::gl;
use cugltrace_format::pixels::PixelStore;

use super::current::{Current, answer};
use super::functions::Functions;
use super::version::Feature;

/// The direction of a pixel transfer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Out of GL.
    Pack,
    /// Into GL.
    Unpack,
}

impl Direction {
    /// The target of the buffer that such transfers use in place of host memory.
    pub fn buffer_target(self) -> u32 {
        match self {
            Self::Pack => gl::PIXEL_PACK_BUFFER,
            Self::Unpack => gl::PIXEL_UNPACK_BUFFER,
        }
    }

    fn settings(self) -> [u32; 6] {
        match self {
            Self::Pack => PixelStore::PACK,
            Self::Unpack => PixelStore::UNPACK,
        }
    }
}

/// Runs its closure when it is dropped.
pub(super) struct Undo<F: FnMut()>(F);

impl<F: FnMut()> Drop for Undo<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Current<'_> {
    /// The buffer that is bound to `target`, if any is.
    pub fn bound_buffer(self, target: u32) -> Option<u32> {
        let binding = match target {
            gl::PIXEL_PACK_BUFFER | gl::PIXEL_UNPACK_BUFFER if !self.has(Feature::PIXEL_BUFFERS) => {
                return None;
            }
            gl::ARRAY_BUFFER => gl::ARRAY_BUFFER_BINDING,
            gl::ELEMENT_ARRAY_BUFFER => gl::ELEMENT_ARRAY_BUFFER_BINDING,
            gl::PIXEL_PACK_BUFFER => gl::PIXEL_PACK_BUFFER_BINDING,
            gl::PIXEL_UNPACK_BUFFER => gl::PIXEL_UNPACK_BUFFER_BINDING,
            gl::UNIFORM_BUFFER => gl::UNIFORM_BUFFER_BINDING,
            gl::TRANSFORM_FEEDBACK_BUFFER => gl::TRANSFORM_FEEDBACK_BUFFER_BINDING,
            gl::DRAW_INDIRECT_BUFFER => gl::DRAW_INDIRECT_BUFFER_BINDING,
            gl::DISPATCH_INDIRECT_BUFFER => gl::DISPATCH_INDIRECT_BUFFER_BINDING,
            gl::SHADER_STORAGE_BUFFER => gl::SHADER_STORAGE_BUFFER_BINDING,
            gl::ATOMIC_COUNTER_BUFFER => gl::ATOMIC_COUNTER_BUFFER_BINDING,
            gl::QUERY_BUFFER => gl::QUERY_BUFFER_BINDING,
            gl::PARAMETER_BUFFER => gl::PARAMETER_BUFFER_BINDING,
            // These are the names of their own bindings.
            gl::COPY_READ_BUFFER | gl::COPY_WRITE_BUFFER | gl::TEXTURE_BUFFER => target,
            _ => return None,
        };
        // SAFETY: a binding is one number.
        Some(unsafe { self.integer(binding) } as u32).filter(|&buffer| buffer != 0)
    }

    /// The settings that decide how many bytes a transfer touches.
    pub fn pixel_store(self, direction: Direction) -> PixelStore {
        let mut store = PixelStore::default();
        for (field, setting) in store.fields_mut().into_iter().zip(direction.settings()) {
            if let Some(value) = self.pixel_setting(setting) {
                *field = value.max(0) as u64;
            }
        }
        store
    }

    fn pixel_setting(self, setting: u32) -> Option<i32> {
        let is_known = match setting {
            gl::PACK_ALIGNMENT | gl::UNPACK_ALIGNMENT => true,
            gl::PACK_SWAP_BYTES | gl::UNPACK_SWAP_BYTES => self.has(Feature::SWAP_BYTES),
            gl::PACK_IMAGE_HEIGHT | gl::PACK_SKIP_IMAGES => self.has(Feature::PACK_IMAGES),
            _ => self.has(Feature::PIXEL_SUBIMAGES),
        };
        // SAFETY: a setting is one number.
        is_known.then(|| unsafe { self.integer(setting) })
    }

    /// Until the result is dropped, transfers go to or from packed rows in host memory.
    pub(super) fn use_packed_rows(self, direction: Direction) -> impl Sized {
        let [alignment, others @ ..] = direction.settings();
        let swap = if direction == Direction::Pack { gl::PACK_SWAP_BYTES } else { gl::UNPACK_SWAP_BYTES };
        // SAFETY: it takes no pointer.
        let set = move |setting, value| unsafe { self.glPixelStorei(setting, value) };
        let mut undo = Vec::new();
        for (setting, value) in others.into_iter().map(|other| (other, 0)).chain([(swap, 0), (alignment, 1)])
        {
            if let Some(before) = self.pixel_setting(setting).filter(|&before| before != value) {
                set(setting, value);
                undo.push(Undo(move || set(setting, before)));
            }
        }
        (undo, self.has(Feature::PIXEL_BUFFERS).then(|| self.bind_buffer(direction.buffer_target(), 0)))
    }

    /// Binds a buffer until the result is dropped.
    pub(super) fn bind_buffer(self, target: u32, name: u32) -> impl Sized {
        self.bind(Functions::glBindBuffer, target, name, self.bound_buffer(target).unwrap_or(0))
    }

    /// Binds a texture, of a target that CUDA can share, until the result is dropped.
    pub(super) fn bind_texture(self, target: u32, name: u32) -> impl Sized {
        let binding = match target {
            gl::TEXTURE_3D => gl::TEXTURE_BINDING_3D,
            gl::TEXTURE_2D_ARRAY => gl::TEXTURE_BINDING_2D_ARRAY,
            gl::TEXTURE_CUBE_MAP => gl::TEXTURE_BINDING_CUBE_MAP,
            gl::TEXTURE_RECTANGLE => gl::TEXTURE_BINDING_RECTANGLE,
            _ => gl::TEXTURE_BINDING_2D,
        };
        // SAFETY: a binding is one number.
        self.bind(Functions::glBindTexture, target, name, unsafe { self.integer(binding) } as u32)
    }

    /// Binds a framebuffer for reading, or else for drawing, until the result is dropped.
    pub(super) fn bind_framebuffer(self, target: u32, name: u32) -> impl Sized {
        let is_read = target == gl::READ_FRAMEBUFFER;
        let binding = if is_read { gl::READ_FRAMEBUFFER_BINDING } else { gl::DRAW_FRAMEBUFFER_BINDING };
        // SAFETY: a binding is one number.
        self.bind(Functions::glBindFramebuffer, target, name, unsafe { self.integer(binding) } as u32)
    }

    fn bind(self, bind: unsafe fn(&Functions, u32, u32), target: u32, name: u32, before: u32) -> impl Sized {
        // SAFETY: it takes no pointer.
        let bind = move |name| unsafe { bind(&self, target, name) };
        bind(name);
        Undo(move || bind(before))
    }

    /// Makes an object. Gives its name, and a value that deletes it when dropped.
    pub(super) fn temporary(
        self,
        generate: unsafe fn(&Functions, i32, *mut u32),
        delete: unsafe fn(&Functions, i32, *const u32),
    ) -> (u32, impl Sized) {
        // SAFETY: there is room for one name.
        let name = answer(|name| unsafe { generate(&self, 1, name) });
        // SAFETY: there is one name.
        (name, Undo(move || unsafe { delete(&self, 1, &name) }))
    }
}
