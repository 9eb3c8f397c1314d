//! The size and the texels of a texture's level, or of a renderbuffer.

use std::ops::Range;

use cugltrace_format::names::gl::{self, COLOR_ATTACHMENT0, READ_FRAMEBUFFER, RENDERBUFFER, TEXTURE_2D};
use cugltrace_format::pixels::texel_bytes;

use super::current::{Current, answer};
use super::functions::Functions;
use super::state::Direction;
use super::version::Feature;

const CUBE_FACES: u64 = 6;

/// How a texture is found.
#[derive(Clone, Copy)]
pub enum Texture {
    /// It is bound to this target of the active unit.
    BoundTo(u32),
    /// It has this name, and this target if the call gives one.
    Named(u32, Option<u32>),
}

/// Some slices, layers or faces of one level of a texture, or a renderbuffer. In memory they lie one
/// after another, in packed rows.
#[derive(Clone)]
pub struct Slices {
    /// The object's name.
    pub name: u32,
    /// Its own target, which is `GL_RENDERBUFFER` for a renderbuffer.
    pub target: u32,
    /// The level.
    pub level: u32,
    /// The level's internal format.
    pub internal_format: u32,
    /// The level's width and height.
    pub size: [u64; 2],
    /// Which slices.
    pub range: Range<u64>,
    /// The pixel format and type of the texels in memory.
    pub pixels: (u32, u32),
}

impl Slices {
    /// The width, the height and the range as GL takes them, and the bytes of one slice, if there are
    /// some slices and they have `total` bytes in all.
    fn measure(&self, total: usize) -> Option<(i32, i32, Range<i32>, usize)> {
        let ([width, height], (format, ty)) = (self.size, self.pixels);
        let format = match format {
            gl::ALPHA_INTEGER => gl::ALPHA,
            gl::LUMINANCE_ALPHA_INTEGER_EXT => gl::LUMINANCE_ALPHA,
            _ => format,
        };
        let each = texel_bytes(format, ty)?.checked_mul(width)?.checked_mul(height)?;
        let count = self.range.end.checked_sub(self.range.start)?;
        let narrow = |number: u64| i32::try_from(number).ok();
        let range = narrow(self.range.start)?..narrow(self.range.end)?;
        (total != 0 && each.checked_mul(count)? == total as u64).then_some((
            narrow(width)?,
            narrow(height)?,
            range,
            each as usize,
        ))
    }

    fn has_depth(&self) -> bool {
        matches!(self.target, gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY)
    }

    /// The target through which a slice of a texture without depth is reached.
    fn face(&self, slice: i32) -> u32 {
        match self.target {
            gl::TEXTURE_CUBE_MAP => gl::TEXTURE_CUBE_MAP_POSITIVE_X + slice as u32,
            target => target,
        }
    }
}

impl Current<'_> {
    /// The width, height and, if it has one, depth of a level, as a read of the whole level lays it out.
    pub fn level_extent(self, texture: Texture, level: i32) -> Option<(u64, u64, Option<u64>)> {
        // SAFETY: each query writes one number.
        let side = |side| unsafe {
            let value = answer(|value| match texture {
                Texture::BoundTo(target) => self.glGetTexLevelParameteriv(target, level, side, value),
                Texture::Named(name, _) => self.glGetTextureLevelParameteriv(name, level, side, value),
            });
            value.max(0) as u64
        };
        let target = match texture {
            Texture::Named(..) if !self.has(Feature::DIRECT_STATE_ACCESS) => return None,
            Texture::BoundTo(target) | Texture::Named(_, Some(target)) => target,
            Texture::Named(name, None) => {
                // SAFETY: it writes one number.
                answer(|target| unsafe { self.glGetTextureParameteriv(name, gl::TEXTURE_TARGET, target) })
                    as u32
            }
        };
        let depth = match target {
            gl::TEXTURE_CUBE_MAP => Some(CUBE_FACES),
            gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY | gl::TEXTURE_CUBE_MAP_ARRAY => {
                Some(side(gl::TEXTURE_DEPTH))
            }
            _ => None,
        };
        Some((side(gl::TEXTURE_WIDTH), side(gl::TEXTURE_HEIGHT), depth))
    }

    /// Reads slices into `bytes`, unless that is not their size. A refusal by GL shows only in its error.
    pub fn read_image(self, slices: &Slices, bytes: &mut [u8]) -> Option<()> {
        let (width, height, range, each) = slices.measure(bytes.len())?;
        let (name, level, (format, ty)) = (slices.name, slices.level as i32, slices.pixels);
        let (room, parts) = (i32::try_from(each).ok()?, range.zip(bytes.chunks_exact_mut(each)));
        let _packed = self.use_packed_rows(Direction::Pack);
        if !self.version().is_es && self.glGetTextureSubImage.is_some() && slices.target != RENDERBUFFER {
            for (z, part) in parts {
                let to = part.as_mut_ptr();
                // SAFETY: `part` has room for one slice.
                unsafe {
                    self.glGetTextureSubImage(name, level, 0, 0, z, width, height, 1, format, ty, room, to)
                };
            }
            return Some(());
        }
        // Every GL can read a framebuffer, but not every format can be attached to one.
        let (framebuffer, _deleted) =
            self.temporary(Functions::glGenFramebuffers, Functions::glDeleteFramebuffers);
        let _bound = self.bind_framebuffer(READ_FRAMEBUFFER, framebuffer);
        for (z, part) in parts {
            // SAFETY: `part` has room for one slice.
            unsafe {
                if slices.target == RENDERBUFFER {
                    self.glFramebufferRenderbuffer(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, name);
                } else if slices.has_depth() {
                    self.glFramebufferTextureLayer(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, name, level, z);
                } else {
                    self.glFramebufferTexture2D(
                        READ_FRAMEBUFFER,
                        COLOR_ATTACHMENT0,
                        slices.face(z),
                        name,
                        level,
                    );
                }
                self.glReadPixels(0, 0, width, height, format, ty, part.as_mut_ptr());
            }
        }
        Some(())
    }

    /// The opposite of [`Current::read_image`].
    #[rustfmt::skip]
    pub fn write_image(self, slices: &Slices, bytes: &[u8]) -> Option<()> {
        let (width, height, range, each) = slices.measure(bytes.len())?;
        let Slices { name, target, pixels: (format, ty), .. } = *slices;
        let (level, internal_format, from) = (slices.level as i32, slices.internal_format as i32, bytes.as_ptr());
        let _packed = self.use_packed_rows(Direction::Unpack);
        if target == RENDERBUFFER {
            // Nothing can be uploaded into a renderbuffer, but a complete texture can be copied into one.
            let (staging, _deleted) = self.temporary(Functions::glGenTextures, Functions::glDeleteTextures);
            let _bound = self.bind_texture(TEXTURE_2D, staging);
            // SAFETY: `bytes` holds at least one slice.
            unsafe {
                self.glTexParameteri(TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
                self.glTexParameteri(TEXTURE_2D, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
                self.glTexImage2D(TEXTURE_2D, 0, internal_format, width, height, 0, format, ty, from);
                self.glCopyImageSubData(staging, TEXTURE_2D, 0, 0, 0, 0, name, target, 0, 0, 0, 0, width, height, 1);
            }
            return Some(());
        }
        let _bound = self.bind_texture(target, name);
        if slices.has_depth() {
            let depth = range.end - range.start;
            // SAFETY: `bytes` holds that many slices.
            unsafe { self.glTexSubImage3D(target, level, 0, 0, range.start, width, height, depth, format, ty, from) };
        } else {
            for (z, part) in range.zip(bytes.chunks_exact(each)) {
                // SAFETY: `part` holds one slice.
                unsafe { self.glTexSubImage2D(slices.face(z), level, 0, 0, width, height, format, ty, part.as_ptr()) };
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_must_be_exactly_as_large_as_the_slices() {
        let (target, internal_format, pixels) = (gl::TEXTURE_3D, gl::RG16F, (gl::RG, gl::HALF_FLOAT));
        let slices = Slices { name: 1, target, level: 0, internal_format, size: [3, 2], range: 1..3, pixels };
        assert_eq!([47, 48, 49].map(|total| slices.measure(total)), [None, Some((3, 2, 1..3, 24)), None]);
        assert_eq!(Slices { range: 1..1, ..slices }.measure(0), None);
    }
}
