//! Reading and writing a texture or renderbuffer, with its texels laid out as CUDA's array has them.

use std::ops::Range;

use cugltrace_format::names::gl;
use cugltrace_format::pixels::PixelStore;
use cugltrace_model::gl::Format;
use cugltrace_model::sharing::ImageShape;

use super::Reached;
use super::functions::{Changed, Temporary};

/// `GL_PACK_SWAP_BYTES` and `GL_UNPACK_SWAP_BYTES`
const SWAP_BYTES: [u32; 2] = [0x0D00, 0x0CF0];

/// Some slices, layers or faces of one level.
pub struct Slices<'a> {
    of: &'a Reached<'a>,
    target: u32,
    level: u32,
    internal_format: u32,
    size: [u32; 2],
    range: Range<u32>,
    format: u32,
    ty: u32,
}

impl Reached<'_> {
    /// None if GL lacks the level, or has it in another shape than CUDA does.
    pub(super) fn slices(&self, shape: &ImageShape, level: u32, range: Range<u64>) -> Option<Slices<'_>> {
        let [width, height, _] = shape.array(level, 0).extent;
        let present = self.object.image()?.levels.get(&level)?;
        let (format, ty) = Format::of(present.format).pixel_format();
        (present.extent[..2] == [width, height] && present.format == shape.base.format && !range.is_empty())
            .then_some(Slices {
                of: self,
                target: shape.target,
                level,
                internal_format: present.format,
                size: [width as u32, height as u32],
                range: range.start as u32..range.end as u32,
                format,
                ty,
            })
    }

    /// Makes transfers of one direction go to or from packed rows in host memory.
    fn plain_pixels(&self, buffer: u32, settings: [u32; 6], swap_bytes: u32) -> Vec<Changed> {
        let [alignment, rest @ ..] = settings;
        let plain = rest.into_iter().chain([swap_bytes]).map(|setting| self.gl.store_pixels(setting, 0));
        plain.chain([self.gl.store_pixels(alignment, 1), self.gl.bind_buffer(buffer, 0)]).collect()
    }
}

impl Slices<'_> {
    fn has_depth(&self) -> bool {
        matches!(self.target, gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY)
    }

    fn face(&self, slice: u32) -> u32 {
        if self.target == gl::TEXTURE_CUBE_MAP {
            gl::TEXTURE_CUBE_MAP_POSITIVE_X + slice
        } else {
            self.target
        }
    }

    pub fn read(&self, to: &mut [u8]) {
        let Self { of: &Reached { gl, object, is_es }, level, size: [width, height], format, ty, .. } = *self;
        let _plain = self.of.plain_pixels(gl::PIXEL_PACK_BUFFER, PixelStore::PACK, SWAP_BYTES[0]);
        for (to, slice) in to.chunks_exact_mut(to.len() / self.range.len()).zip(self.range.clone()) {
            let (room, to, name) = (to.len() as i32, to.as_mut_ptr(), object.name);
            if !is_es && self.target != gl::RENDERBUFFER {
                // SAFETY: `to` has room for one slice.
                unsafe {
                    (gl.glGetTextureSubImage)(
                        name, level, 0, 0, slice, width, height, 1, format, ty, room, to,
                    )
                };
                continue;
            }
            let framebuffer = Temporary::new(gl.glGenFramebuffers, gl.glDeleteFramebuffers);
            let _bound = gl.bind_read_framebuffer(framebuffer.name);
            let (read, colour) = (gl::READ_FRAMEBUFFER, gl::COLOR_ATTACHMENT0);
            // SAFETY: as above.
            unsafe {
                match self.target {
                    gl::RENDERBUFFER => (gl.glFramebufferRenderbuffer)(read, colour, self.target, name),
                    _ if self.has_depth() => (gl.glFramebufferTextureLayer)(read, colour, name, level, slice),
                    _ => (gl.glFramebufferTexture2D)(read, colour, self.face(slice), name, level),
                }
                (gl.glReadPixels)(0, 0, width, height, format, ty, to);
            }
        }
    }

    pub fn write(&self, from: &[u8]) {
        let Self {
            of: &Reached { gl, object, .. }, target, level, size: [width, height], format, ty, ..
        } = *self;
        let _plain = self.of.plain_pixels(gl::PIXEL_UNPACK_BUFFER, PixelStore::UNPACK, SWAP_BYTES[1]);
        if target == gl::RENDERBUFFER {
            return self.write_renderbuffer(from);
        }
        let _bound = gl.bind_texture(target, object.name);
        for (from, slice) in from.chunks_exact(from.len() / self.range.len()).zip(self.range.clone()) {
            // SAFETY: `from` holds one slice.
            unsafe {
                match self.has_depth() {
                    true => (gl.glTexSubImage3D)(
                        target,
                        level,
                        0,
                        0,
                        slice,
                        width,
                        height,
                        1,
                        format,
                        ty,
                        from.as_ptr(),
                    ),
                    false => (gl.glTexSubImage2D)(
                        self.face(slice),
                        level,
                        0,
                        0,
                        width,
                        height,
                        format,
                        ty,
                        from.as_ptr(),
                    ),
                }
            }
        }
    }

    /// A renderbuffer takes texels only from another image.
    fn write_renderbuffer(&self, from: &[u8]) {
        let Self { of: &Reached { gl, object, .. }, target, size: [width, height], format, ty, .. } = *self;
        let (staging, flat) = (Temporary::new(gl.glGenTextures, gl.glDeleteTextures), gl::TEXTURE_2D);
        let _bound = gl.bind_texture(flat, staging.name);
        // SAFETY: `from` holds the whole image.
        unsafe {
            (gl.glTexParameteri)(flat, gl::TEXTURE_MIN_FILTER, gl::NEAREST);
            (gl.glTexParameteri)(flat, gl::TEXTURE_MAG_FILTER, gl::NEAREST);
            (gl.glTexImage2D)(flat, 0, self.internal_format, width, height, 0, format, ty, from.as_ptr());
            (gl.glCopyImageSubData)(
                staging.name,
                flat,
                0,
                0,
                0,
                0,
                object.name,
                target,
                0,
                0,
                0,
                0,
                width,
                height,
                1,
            );
        }
    }
}
