//! Reads and writes GL objects as the program's mappings and CUDA did: without a call in the trace.

use std::ffi::c_void;
use std::num::NonZeroU32;
use std::{mem, ptr, slice};

use cugltrace_model::Scene;
use cugltrace_model::gl::Object;
use glow::{
    COLOR_ATTACHMENT0, COPY_READ_BUFFER, COPY_WRITE_BUFFER, HasContext, NativeBuffer, NativeRenderbuffer,
    NativeTexture, PixelPackData, PixelUnpackData, READ_FRAMEBUFFER, RENDERBUFFER, TEXTURE_2D,
    TEXTURE_2D_ARRAY, TEXTURE_3D, TEXTURE_CUBE_MAP, TEXTURE_CUBE_MAP_POSITIVE_X,
};

use super::contexts::Contexts;
use super::{RealGl, take_error};
use crate::machine::Flavour;
use crate::replay::{ImageLevel, ObjectPart};

impl RealGl {
    /// Writes through the mapping that the driver says a buffer has, at `offset` in the buffer.
    pub fn write_mapping(&mut self, buffer: &Object, offset: u64, bytes: &[u8]) -> Option<()> {
        let (gl, name) = (&self.own, NonZeroU32::new(self.names.of_object(buffer)?)?);
        Contexts::current().filter(|_| self.get_buffer_pointer != 0)?;
        let mut address = ptr::null_mut::<c_void>();
        // SAFETY: a context is current, each query writes one value, and the binding is put back.
        let [start, length, access] = unsafe {
            let get_pointer: unsafe extern "C" fn(u32, u32, *mut *mut c_void) =
                mem::transmute(self.get_buffer_pointer);
            let before = gl.get_parameter_buffer(glow::COPY_READ_BUFFER_BINDING);
            gl.bind_buffer(COPY_READ_BUFFER, Some(NativeBuffer(name)));
            get_pointer(COPY_READ_BUFFER, glow::BUFFER_MAP_POINTER, &mut address);
            let values = [glow::BUFFER_MAP_OFFSET, glow::BUFFER_MAP_LENGTH, glow::BUFFER_ACCESS_FLAGS]
                .map(|name| gl.get_buffer_parameter_i32(COPY_READ_BUFFER, name).max(0) as u64);
            gl.bind_buffer(COPY_READ_BUFFER, before);
            values
        };
        let is_writable =
            take_error(gl) == 0 && !address.is_null() && access as u32 & glow::MAP_WRITE_BIT != 0;
        // The offset is given in 31 bits, so the largest may stand for any larger.
        let within = offset.checked_sub(start).filter(|_| is_writable && start < i32::MAX as u64)?;
        (within.checked_add(bytes.len() as u64)? <= length).then_some(())?;
        // SAFETY: the driver has just said that these bytes are mapped for writing.
        unsafe {
            ptr::copy_nonoverlapping(bytes.as_ptr(), address.cast::<u8>().add(within as usize), bytes.len())
        };
        Some(())
    }

    /// Ends the GL mappings that the model says a CUDA map has just ended.
    pub fn end_lost_mappings(&mut self, scene: &Scene) {
        for id in scene.resources().filter_map(|id| scene.sharing.resources[id].object) {
            let object = &scene.gl.objects[id];
            let lost = object.buffer().and_then(|buffer| buffer.lost_mapping.as_ref());
            if lost.is_some_and(|lost| lost.ended.index == scene.call.index) {
                self.aside(object, |aside| aside.unmap());
            }
        }
    }

    pub fn read(&mut self, object: &Object, part: &ObjectPart) -> Option<Vec<u8>> {
        let range = part.range();
        let (start, size) = (i32::try_from(range.start).ok()?, i32::try_from(range.end - range.start).ok()?);
        self.aside(object, |aside| match part {
            ObjectPart::Bytes(_) => aside.read_buffer(start, size),
            ObjectPart::Level(level) => aside.read_level(level),
        })
    }

    pub fn write(&mut self, object: &Object, part: &ObjectPart, bytes: &[u8]) -> Option<()> {
        let range = Some(part.range()).filter(|range| range.end - range.start == bytes.len() as u64)?;
        let (start, size) = (i32::try_from(range.start).ok()?, i32::try_from(bytes.len()).ok()?);
        self.aside(object, |aside| match part {
            ObjectPart::Bytes(_) => aside.write_buffer(start, size, bytes),
            ObjectPart::Level(level) => aside.write_level(level, bytes),
        })
    }

    /// Works on an object from a spare context, so that the trace's own bindings and errors stay as they are.
    fn aside<T>(&mut self, object: &Object, work: impl FnOnce(Aside) -> Option<T>) -> Option<T> {
        let (gl, name) = (&self.own, NonZeroU32::new(self.names.of_object(object)?)?);
        // SAFETY: it is called only with a context current, and takes no pointer.
        let finish = || unsafe { gl.finish() };
        Contexts::current().into_iter().for_each(|_| finish());
        self.contexts.in_spare(object.group, |flavour| {
            let outcome = work(Aside { gl, name, is_es: matches!(flavour, Flavour::Es(_)) });
            finish();
            (take_error(gl) == 0).then_some(outcome?)
        })
    }
}

/// An object, while a spare context is current. Each method leaves nothing bound.
#[derive(Clone, Copy)]
struct Aside<'a> {
    gl: &'a glow::Context,
    name: NonZeroU32,
    is_es: bool,
}

impl Aside<'_> {
    fn unmap(self) -> Option<()> {
        // SAFETY: none takes a pointer.
        unsafe {
            self.gl.bind_buffer(COPY_READ_BUFFER, Some(NativeBuffer(self.name)));
            self.gl.unmap_buffer(COPY_READ_BUFFER);
            self.gl.bind_buffer(COPY_READ_BUFFER, None);
        }
        Some(())
    }

    /// Binds the buffer for reading and a new one for writing. A copy works whatever the storage's flags.
    fn with_staging<T>(self, work: impl FnOnce() -> Option<T>) -> Option<T> {
        // SAFETY: none takes a pointer.
        unsafe {
            let staging = self.gl.create_buffer().ok()?;
            self.gl.bind_buffer(COPY_READ_BUFFER, Some(NativeBuffer(self.name)));
            self.gl.bind_buffer(COPY_WRITE_BUFFER, Some(staging));
            let outcome = work();
            self.gl.bind_buffer(COPY_READ_BUFFER, None);
            self.gl.delete_buffer(staging);
            outcome
        }
    }

    fn read_buffer(self, start: i32, size: i32) -> Option<Vec<u8>> {
        // SAFETY: the driver maps `size` bytes or none.
        self.with_staging(|| unsafe {
            self.gl.buffer_data_size(COPY_WRITE_BUFFER, size, glow::STREAM_READ);
            self.gl.copy_buffer_sub_data(COPY_READ_BUFFER, COPY_WRITE_BUFFER, start, 0, size);
            let mapped = self.gl.map_buffer_range(COPY_WRITE_BUFFER, 0, size, glow::MAP_READ_BIT);
            (!mapped.is_null()).then(|| slice::from_raw_parts(mapped, size as usize).to_vec())
        })
    }

    fn write_buffer(self, start: i32, size: i32, bytes: &[u8]) -> Option<()> {
        // SAFETY: the upload takes its size from the slice.
        self.with_staging(|| unsafe {
            self.gl.buffer_data_u8_slice(COPY_WRITE_BUFFER, bytes, glow::STREAM_COPY);
            self.gl.copy_buffer_sub_data(COPY_WRITE_BUFFER, COPY_READ_BUFFER, 0, start, size);
            Some(())
        })
    }

    /// Every GL can read a framebuffer, and that takes an extent. But not every format can be attached to one.
    fn read_level(self, level: &ImageLevel) -> Option<Vec<u8>> {
        let (gl, mut bytes) = (self.gl, vec![0; level.size() as usize]);
        // SAFETY: it takes no pointer.
        unsafe { gl.pixel_store_i32(glow::PACK_ALIGNMENT, 1) };
        if self.is_es || level.target == RENDERBUFFER {
            self.read_attached(level, &mut bytes)?;
        } else {
            let (images, number) = (images(level), level.level as i32);
            let (size, depth) = (bytes.len() / images.len(), level.extent[2] / images.len() as u64);
            self.with_texture(level.target, NativeTexture(self.name), || {
                for (target, bytes) in images.zip(bytes.chunks_exact_mut(size.max(1))) {
                    // SAFETY: the driver is first asked whether the image has the extent that `bytes` has room for.
                    unsafe {
                        let extent = [glow::TEXTURE_WIDTH, glow::TEXTURE_HEIGHT, glow::TEXTURE_DEPTH]
                            .map(|name| gl.get_tex_level_parameter_i32(target, number, name) as u64);
                        (extent == [level.extent[0], level.extent[1], depth]).then_some(())?;
                        gl.get_tex_image(
                            target,
                            number,
                            level.format,
                            level.ty,
                            PixelPackData::Slice(Some(bytes)),
                        );
                    }
                }
                Some(())
            })?;
        }
        Some(bytes)
    }

    fn read_attached(self, level: &ImageLevel, bytes: &mut [u8]) -> Option<()> {
        let (gl, texture, number) = (self.gl, Some(NativeTexture(self.name)), level.level as i32);
        let (renderbuffer, [width, height, _]) = (Some(NativeRenderbuffer(self.name)), sides(level)?);
        let layers = (0..).zip(bytes.chunks_exact_mut((level.pitch() * level.extent[1]).max(1) as usize));
        // SAFETY: each read is of one layer's extent, packed, which is the size of its slice.
        unsafe {
            let framebuffer = gl.create_framebuffer().ok()?;
            gl.bind_framebuffer(READ_FRAMEBUFFER, Some(framebuffer));
            for (layer, bytes) in layers {
                match level.target {
                    RENDERBUFFER => gl.framebuffer_renderbuffer(
                        READ_FRAMEBUFFER,
                        COLOR_ATTACHMENT0,
                        RENDERBUFFER,
                        renderbuffer,
                    ),
                    TEXTURE_3D | TEXTURE_2D_ARRAY => {
                        gl.framebuffer_texture_layer(
                            READ_FRAMEBUFFER,
                            COLOR_ATTACHMENT0,
                            texture,
                            number,
                            layer,
                        );
                    }
                    _ => {
                        let target = images(level).start + layer as u32;
                        gl.framebuffer_texture_2d(
                            READ_FRAMEBUFFER,
                            COLOR_ATTACHMENT0,
                            target,
                            texture,
                            number,
                        );
                    }
                }
                gl.read_pixels(
                    0,
                    0,
                    width,
                    height,
                    level.format,
                    level.ty,
                    PixelPackData::Slice(Some(bytes)),
                );
            }
            gl.delete_framebuffer(framebuffer);
        }
        Some(())
    }

    fn write_level(self, level: &ImageLevel, bytes: &[u8]) -> Option<()> {
        if level.target == RENDERBUFFER {
            return self.write_renderbuffer(level, bytes);
        }
        let (gl, number, [width, height, depth]) = (self.gl, level.level as i32, sides(level)?);
        let (size, ImageLevel { format, ty, .. }) = (bytes.len() / images(level).len(), *level);
        // SAFETY: each upload is of one image's extent, packed, which is the size of its slice.
        self.with_texture(level.target, NativeTexture(self.name), || unsafe {
            gl.pixel_store_i32(glow::UNPACK_ALIGNMENT, 1);
            for (target, bytes) in images(level).zip(bytes.chunks_exact(size.max(1))) {
                let pixels = PixelUnpackData::Slice(Some(bytes));
                match target {
                    TEXTURE_3D | TEXTURE_2D_ARRAY => {
                        gl.tex_sub_image_3d(
                            target, number, 0, 0, 0, width, height, depth, format, ty, pixels,
                        );
                    }
                    _ => gl.tex_sub_image_2d(target, number, 0, 0, width, height, format, ty, pixels),
                }
            }
            Some(())
        })
    }

    /// Nothing can be uploaded into a renderbuffer, but a texture can be copied into one.
    fn write_renderbuffer(self, level: &ImageLevel, bytes: &[u8]) -> Option<()> {
        let (gl, [width, height, _]) = (self.gl, sides(level)?);
        // SAFETY: none takes a pointer.
        unsafe {
            let staging = gl.create_texture().ok()?;
            self.with_texture(TEXTURE_2D, staging, || {
                gl.tex_storage_2d(TEXTURE_2D, 1, level.internal_format, width, height);
                Some(())
            });
            let outcome = Self { name: staging.0, ..self }
                .write_level(&ImageLevel { target: TEXTURE_2D, ..*level }, bytes);
            let renderbuffer = NativeTexture(self.name);
            gl.copy_image_sub_data(
                staging,
                TEXTURE_2D,
                0,
                0,
                0,
                0,
                renderbuffer,
                RENDERBUFFER,
                0,
                0,
                0,
                0,
                width,
                height,
                1,
            );
            gl.delete_texture(staging);
            outcome
        }
    }

    fn with_texture(
        self,
        target: u32,
        texture: NativeTexture,
        work: impl FnOnce() -> Option<()>,
    ) -> Option<()> {
        // SAFETY: it takes no pointer.
        let bind = |texture| unsafe { self.gl.bind_texture(target, texture) };
        bind(Some(texture));
        let outcome = work();
        bind(None);
        outcome
    }
}

/// The targets through which a level's images are reached: a cube's faces, or else the texture's own.
fn images(level: &ImageLevel) -> std::ops::Range<u32> {
    match level.target {
        TEXTURE_CUBE_MAP => TEXTURE_CUBE_MAP_POSITIVE_X..TEXTURE_CUBE_MAP_POSITIVE_X + 6,
        target => target..target + 1,
    }
}

fn sides(level: &ImageLevel) -> Option<[i32; 3]> {
    let [width, height, depth] = level.extent.map(|side| i32::try_from(side).ok());
    Some([width?, height?, depth?])
}
