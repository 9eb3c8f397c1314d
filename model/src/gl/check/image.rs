//! The commonest errors of textures and renderbuffers (OpenGL 4.6, chapter 8), in the order of NVIDIA's checks.

use cugltrace_format::names::gl;
use cugltrace_format::names::gl::{INVALID_ENUM, INVALID_OPERATION, INVALID_VALUE};
use cugltrace_format::{Call, Effect};

use super::{pixel_format, sampling, transfer};
use crate::arguments::Arguments;
use crate::gl::context::GlContext;
use crate::gl::formats;
use crate::gl::formats::Format;
use crate::gl::image::{Image, Level, binding_target, dimensions, extent};
use crate::gl::scene::GlScene;
use crate::ids::ObjectId;
use crate::prediction::{Check, Prediction, Reason, require, require_known};

/// Every driver that has OpenGL 4.5 takes images this large: flat, and with depth or layers.
const SURE_SIZES: [u64; 2] = [16384, 2048];
/// An image with more texels may or may not fit in the device.
const SURE_TEXELS: u64 = 1 << 27;
const SURE_SAMPLES: u64 = 4;

/// A call, and the image that it acts on.
struct Subject<'a> {
    scene: &'a GlScene<'a>,
    call: &'a Call,
    context: &'a GlContext,
    /// `None` for a default texture.
    id: Option<ObjectId>,
    image: &'a Image,
}

pub(super) fn check(scene: &GlScene, context: &GlContext) -> Check {
    let (call, objects) = (scene.call, scene.objects);
    let untouched;
    let (id, image) = match context.default_texture_target(call) {
        Some(target) => {
            untouched = Image::new(target);
            (None, context.bindings.default_textures.get(&target).unwrap_or(&untouched))
        }
        None => {
            let id = context.subject(objects, call)?;
            (Some(id), objects[id].image().ok_or(Prediction::Unknown)?)
        }
    };
    let has_target = call.number("target").is_none_or(|it| binding_target(it as u32) == image.target);
    require_known(
        has_target && (image.target == gl::RENDERBUFFER || context.has_texture_target(image.target)),
    )?;
    if call.function.effect == Effect::TextureParameter {
        return sampling::check(scene, context, image);
    }
    // The rules of compression, of copies from a framebuffer, and of imported memory are not modelled.
    let is_plain = call.lacks(&["imageSize", "x", "memory", "attrib_list"]) && call.word("border") == 0;
    let subject = Subject { scene, call, context, id, image };
    if !is_plain || image.is_external || image.is_uncertain {
        return subject.require_unregistered().and(Err(Prediction::Unknown));
    }
    match call.function.effect {
        Effect::TextureImage => subject.check_image(),
        Effect::TextureStorage => subject.check_storage(),
        Effect::RenderbufferStorage => subject.check_renderbuffer(),
        Effect::GenerateMipmap => subject.check_mipmaps(),
        Effect::ReadTexture => subject.check_read(),
        _ if call.function.name.starts_with("glClear") => subject.check_clear(),
        _ => subject.check_write(),
    }
}

fn invalid(holds: bool, error: u32, clause: &'static str) -> Check {
    require(holds, error, Reason::Invalid(clause))
}

impl Subject<'_> {
    fn check_image(&self) -> Check {
        let (call, format) = (self.call, self.call.uint("internalformat"));
        self.require_dimensions(true)?;
        self.require_no_negative_size()?;
        self.require_square_faces()?;
        self.require_unregistered()?;
        self.require_level()?;
        require_known(call.arg("type").is_some())?;
        pixel_format::check(call, self.context, format)?;
        self.require_mutable()?;
        self.require_format_for_target(format)?;
        transfer::check(self.scene)?;
        self.require_sure_size()
    }

    fn check_storage(&self) -> Check {
        let (call, format, extent) = (self.call, self.call.uint("internalformat"), extent(self.call));
        self.require_dimensions(false)?;
        let levels = call.number("levels").ok_or(Prediction::Unknown)? as i64;
        require_known(formats::is_known(format))?;
        invalid(formats::is_sized(format), INVALID_ENUM, "the internal format has no size")?;
        invalid(
            levels > 0 && extent.iter().all(|&side| side as i64 > 0),
            INVALID_VALUE,
            "the storage is empty",
        )?;
        invalid(self.id.is_some(), INVALID_OPERATION, "the default texture cannot have immutable storage")?;
        let has_room = levels <= self.image.full_chain(extent).into();
        invalid(has_room, INVALID_OPERATION, "there are more levels than the size allows")?;
        self.require_square_faces()?;
        self.require_mutable()?;
        self.require_format_for_target(format)?;
        self.require_sure_size()
    }

    fn check_renderbuffer(&self) -> Check {
        let (internal_format, samples) = (self.call.uint("internalformat"), self.call.word("samples"));
        self.require_no_negative_size()?;
        let is_sure = match self.context.is_es() {
            true => matches!(
                internal_format,
                gl::RGBA4
                    | gl::RGBA8
                    | gl::RGB8
                    | gl::RGB565
                    | gl::DEPTH_COMPONENT16
                    | gl::DEPTH_COMPONENT24
                    | gl::DEPTH24_STENCIL8
            ),
            false => {
                formats::is_renderable(internal_format)
                    && (self.context.has_fixed_function() || !formats::is_legacy(internal_format))
            }
        };
        require_known(is_sure && samples <= SURE_SAMPLES)?;
        self.require_sure_size()
    }

    fn check_mipmaps(&self) -> Check {
        let has_mipmaps = self.image.full_chain([2; 3]) > 1
            && self.call.number("target").is_none_or(|it| it as u32 == self.image.target);
        let error = if self.call.arg("target").is_some() { INVALID_ENUM } else { INVALID_OPERATION };
        self.context.nvidia_only(invalid(has_mipmaps, error, "the target has no mipmaps"))?;
        let base = self.image.levels.get(&self.image.base_level);
        let is_cube = self.image.target == gl::TEXTURE_CUBE_MAP;
        self.context.nvidia_only(invalid(
            !is_cube || base.is_none() || self.image.has_whole_cube(self.image.base_level),
            INVALID_OPERATION,
            "the cube is not complete",
        ))?;
        let is_sure = base.is_some_and(|base| match self.context.is_es() {
            true => matches!(base.format, gl::RGB | gl::RGBA | gl::RGB8 | gl::RGBA8),
            false => Format::of(base.format).channels > 0 && !Format::of(base.format).is_integer,
        });
        require_known(is_sure || self.context.is_nvidia() && !self.context.is_es())
    }

    fn check_read(&self) -> Check {
        let call = self.call;
        let has_faces = self.image.target == gl::TEXTURE_CUBE_MAP;
        require_known(
            call.arg("type").is_some()
                && call.uint("target") != gl::TEXTURE_CUBE_MAP
                && self.has_plain_texels()
                && !self.context.is_es(),
        )?;
        require_known(
            !has_faces || call.arg("target").is_some() || self.image.has_whole_cube(call.uint("level")),
        )?;
        self.require_level()?;
        self.require_no_negative_size()?;
        let Some(level) = self.level() else {
            // NVIDIA reads nothing from a level that has no storage, but takes it to be RGBA.
            require_known(self.context.is_nvidia() && call.arg("target").is_some())?;
            pixel_format::check(call, self.context, gl::RGBA8)?;
            invalid(
                self.image.empty_levels >> call.uint("level") & 1 == 0,
                INVALID_VALUE,
                "that level is empty",
            )?;
            return require_known(self.scene.transfer().is_some_and(|it| it.buffer.is_none()));
        };
        pixel_format::check(call, self.context, level.format)?;
        self.require_region()?;
        transfer::check(self.scene)
    }

    fn check_clear(&self) -> Check {
        require_known(self.has_plain_texels())?;
        self.require_level()?;
        let level = self
            .level()
            .ok_or(Prediction::Fails(INVALID_OPERATION, Reason::Invalid("that level has no storage")));
        let level = self.context.nvidia_only(level)?;
        pixel_format::check(self.call, self.context, level.format)?;
        require_known(self.require_no_negative_size().and(self.require_region()).is_ok())
    }

    fn check_write(&self) -> Check {
        let is_by_layers = self.image.target == gl::TEXTURE_CUBE_MAP && self.call.arg("target").is_none();
        if is_by_layers {
            require_known(
                self.call.arg("depth").is_some()
                    && (self.level().is_none() || self.image.has_whole_cube(self.call.uint("level"))),
            )?;
        } else {
            self.require_dimensions(true)?;
        }
        self.require_level()?;
        self.require_no_negative_size()?;
        let source = transfer::check(self.scene);
        if matches!(source, Err(Prediction::Fails(..))) {
            return source;
        }
        let level = self
            .level()
            .ok_or(Prediction::Fails(INVALID_VALUE, Reason::Invalid("that level has no storage")));
        let level = self.context.nvidia_only(level)?;
        pixel_format::check(self.call, self.context, level.format)?;
        self.require_region().and(source)
    }

    fn level(&self) -> Option<Level> {
        self.image.level_for(self.call)
    }

    fn has_plain_texels(&self) -> bool {
        !matches!(
            self.image.target,
            gl::TEXTURE_BUFFER | gl::TEXTURE_2D_MULTISAMPLE | gl::TEXTURE_2D_MULTISAMPLE_ARRAY
        )
    }

    /// The function must have as many dimensions as the target, and take a cube `by_face` or whole.
    fn require_dimensions(&self, by_face: bool) -> Check {
        let call = self.call;
        require_known(self.has_plain_texels() && call.arg("samples").is_none())?;
        let given = ["width", "height", "depth"].iter().filter(|name| call.arg(name).is_some()).count();
        let fits = dimensions(self.image.target) == Some(given);
        let Some(target) = call.number("target") else { return require_known(fits) };
        let names_cube_aright =
            self.image.target != gl::TEXTURE_CUBE_MAP || by_face != (target as u32 == gl::TEXTURE_CUBE_MAP);
        invalid(fits && names_cube_aright, INVALID_ENUM, "the function does not take that target")
    }

    fn require_level(&self) -> Check {
        let level = self.call.int("level");
        invalid(
            level == 0 || level > 0 && self.image.target != gl::TEXTURE_RECTANGLE,
            INVALID_VALUE,
            "the target has no such level",
        )?;
        require_known(level <= SURE_SIZES[1].ilog2().into() || self.level().is_some())
    }

    fn require_no_negative_size(&self) -> Check {
        invalid(extent(self.call).iter().all(|&side| side as i64 >= 0), INVALID_VALUE, "the size is negative")
    }

    fn require_square_faces(&self) -> Check {
        let ([width, height, depth], target) = (extent(self.call), self.image.target);
        let is_cube = target == gl::TEXTURE_CUBE_MAP || target == gl::TEXTURE_CUBE_MAP_ARRAY;
        invalid(!is_cube || width == height, INVALID_VALUE, "a cube's faces are not square")?;
        invalid(
            target != gl::TEXTURE_CUBE_MAP_ARRAY || depth % 6 == 0,
            INVALID_VALUE,
            "the layers are not whole cubes",
        )
    }

    fn require_mutable(&self) -> Check {
        invalid(!self.image.is_immutable, INVALID_OPERATION, "the texture's storage is immutable")?;
        self.require_unregistered()
    }

    fn require_unregistered(&self) -> Check {
        let replaces = matches!(self.call.function.effect, Effect::TextureImage | Effect::TextureStorage);
        match self.id.and(self.scene.claims.registered).filter(|_| replaces) {
            Some(resource) => Err(Prediction::Fails(INVALID_OPERATION, Reason::TextureRegistered(resource))),
            None => Ok(()),
        }
    }

    fn require_format_for_target(&self, format: u32) -> Check {
        let is_volume = self.image.target == gl::TEXTURE_3D;
        invalid(
            !(is_volume && formats::is_depth(format)),
            INVALID_OPERATION,
            "a 3D texture cannot hold depth",
        )?;
        let is_in_profile = match self.context.is_es() {
            true => {
                self.call.arg("type").is_some()
                    || matches!(format, gl::R8 | gl::RG8 | gl::RGB8 | gl::RGBA8 | gl::RGBA16F | gl::RGBA32F)
            }
            false => self.context.has_fixed_function() || !formats::is_legacy(format),
        };
        require_known(is_in_profile && !formats::is_compressed(format))
    }

    fn require_sure_size(&self) -> Check {
        let (extent, level) = (extent(self.call), self.call.uint("level"));
        let is_flat = self.call.arg("depth").is_none() && self.image.target != gl::TEXTURE_1D_ARRAY;
        let largest = SURE_SIZES[usize::from(!is_flat)].checked_shr(level).unwrap_or(0);
        require_known(
            extent.iter().all(|&side| side <= largest) && extent.iter().product::<u64>() <= SURE_TEXELS,
        )
    }

    fn require_region(&self) -> Check {
        let bounds = self.image.extent_for(self.call).ok_or(Prediction::Unknown)?;
        let starts = ["xoffset", "yoffset", "zoffset"].map(|name| self.call.word(name));
        let fits = (0..3).all(|axis| starts[axis].saturating_add(extent(self.call)[axis]) <= bounds[axis]);
        require(
            fits,
            INVALID_VALUE,
            self.id.map_or(Reason::Invalid("the region is not within the texture"), Reason::PastImage),
        )
    }
}
