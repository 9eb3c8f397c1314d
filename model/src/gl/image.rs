//! The storage of textures and renderbuffers.

use std::collections::BTreeMap;
use std::fmt;

use cugltrace_format::names::gl;
use cugltrace_format::{Call, Effect};

use super::formats::Format;
use crate::arguments::Arguments;
use crate::ids::ObjectId;

/// No driver has as many levels.
const MOST_LEVELS: u32 = 32;

/// A texture's or renderbuffer's storage.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// Its target, such as `GL_TEXTURE_2D` or `GL_RENDERBUFFER`.
    pub target: u32,
    /// The levels that have storage. The faces of a cube count as one.
    pub levels: BTreeMap<u32, Level>,
    /// Its samples per texel, or 0.
    pub samples: u32,
    /// Its storage cannot be replaced.
    pub is_immutable: bool,
    /// Its storage comes from outside GL, so its levels are not known.
    pub is_external: bool,
    /// The buffer or texture whose storage it shows.
    pub parent: Option<ObjectId>,
    /// It has a border, is sparse or a view, or makes its own mipmaps, so `levels` may not be the whole truth.
    pub(super) is_uncertain: bool,
    /// A bit for each level that was given a size with no texels in it.
    pub(super) empty_levels: u64,
    /// NVIDIA dropped its levels before it refused `glTexStorage`. CUDA goes on seeing them.
    pub(crate) has_lost_levels: bool,
    pub(super) base_level: u32,
    max_level: Option<u32>,
    /// By level and face, a cube's faces that were given storage one at a time.
    faces: BTreeMap<(u32, u32), Level>,
}

/// One level of an image. It displays as `64x64 GL_RGBA8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// Its internal format.
    pub format: u32,
    /// Width, height, and depth or layers; 1 where it has none.
    pub extent: [u64; 3],
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [width, height, depth] = self.extent;
        write!(f, "{width}x{height}")?;
        if depth > 1 {
            write!(f, "x{depth}")?;
        }
        write!(f, " {}", gl::ENUMS.spell(self.format))
    }
}

impl Image {
    pub(super) fn new(target: u32) -> Self {
        Self { target: binding_target(target), ..Self::default() }
    }

    /// Its largest level.
    pub fn base(&self) -> Option<&Level> {
        self.levels.values().next()
    }

    /// How many of the three dimensions shrink from level to level.
    fn shrinking_dimensions(&self) -> usize {
        match self.target {
            gl::TEXTURE_1D | gl::TEXTURE_1D_ARRAY => 1,
            gl::TEXTURE_3D => 3,
            _ => 2,
        }
    }

    /// How many levels lead from `extent` down to one texel.
    pub(crate) fn full_chain(&self, extent: [u64; 3]) -> u32 {
        match self.target {
            gl::TEXTURE_RECTANGLE
            | gl::TEXTURE_BUFFER
            | gl::TEXTURE_2D_MULTISAMPLE
            | gl::TEXTURE_2D_MULTISAMPLE_ARRAY => 1,
            _ => extent[..self.shrinking_dimensions()]
                .iter()
                .max()
                .and_then(|side| side.checked_ilog2())
                .map_or(0, |log| log + 1),
        }
    }

    fn fill_levels(&mut self, mut level: Level, first: u32, count: u32) {
        for number in (first..MOST_LEVELS).take(count.min(self.full_chain(level.extent)) as usize) {
            self.levels.insert(number, level);
            self.faces.retain(|&(of, _), _| of != number);
            level.extent[..self.shrinking_dimensions()]
                .iter_mut()
                .for_each(|side| *side = (*side / 2).max(1));
        }
    }

    fn set_level(&mut self, call: &Call, level: Level) {
        let (number, level) =
            (call.uint("level").min(MOST_LEVELS), Some(level).filter(|it| !it.extent.contains(&0)));
        self.empty_levels |= u64::from(level.is_none()) << number;
        let mut kept = level;
        if let Some(face) = face(call) {
            let before: Vec<_> = (0..6).map(|face| self.face(number, face)).collect();
            for (at, before) in (0..6).zip(before) {
                match if at == face { level } else { before } {
                    Some(level) => self.faces.insert((number, at), level),
                    None => self.faces.remove(&(number, at)),
                };
            }
            kept = self.faces.range((number, 0)..(number, 6)).next().map(|(_, level)| *level);
        }
        match kept {
            Some(level) => self.levels.insert(number, level),
            None => self.levels.remove(&number),
        };
    }

    fn face(&self, level: u32, face: u32) -> Option<Level> {
        let is_by_face = self.faces.range((level, 0)..(level, 6)).next().is_some();
        if is_by_face { self.faces.get(&(level, face)) } else { self.levels.get(&level) }.copied()
    }

    /// Whether a level of a cube has six faces that are alike.
    pub(crate) fn has_whole_cube(&self, level: u32) -> bool {
        (0..6).all(|face| self.face(level, face).is_some_and(|it| Some(it) == self.face(level, 0)))
    }

    /// The level, or the face of it, that a call names.
    pub(super) fn level_for(&self, call: &Call) -> Option<Level> {
        if self.has_lost_levels {
            return None;
        }
        let level = call.number("level").unwrap_or_else(|| call.word("lod")) as u32;
        face(call).map_or(self.levels.get(&level).copied(), |face| self.face(level, face))
    }

    /// The extent of a level as `call` sees it: without a target, a cube's faces are layers.
    pub(super) fn extent_for(&self, call: &Call) -> Option<[u64; 3]> {
        let [width, height, depth] = self.level_for(call)?.extent;
        let has_faces = self.target == gl::TEXTURE_CUBE_MAP && call.arg("target").is_none();
        Some([width, height, if has_faces { 6 } else { depth }])
    }

    fn set_parameter(&mut self, call: &Call) {
        /// `GL_TEXTURE_SPARSE_ARB`
        const SPARSE: u32 = 0x91A6;
        let value = call.parameter_value().unwrap_or(0) as u32;
        match call.uint("pname") {
            gl::TEXTURE_BASE_LEVEL => self.base_level = value,
            gl::TEXTURE_MAX_LEVEL => self.max_level = Some(value),
            gl::GENERATE_MIPMAP | SPARSE => self.is_uncertain |= value != 0,
            _ => {}
        }
    }

    /// Gives `Some` if the call gave it storage. `viewed` is the level at which a view starts.
    pub(super) fn apply(
        &mut self,
        call: &Call,
        level: Level,
        parent: Option<ObjectId>,
        viewed: Option<Level>,
    ) -> Option<()> {
        match call.function.effect {
            Effect::TextureParameter => {
                self.set_parameter(call);
                return None;
            }
            Effect::GenerateMipmap => {
                let base = *self
                    .levels
                    .get(&self.base_level)
                    .filter(|base| !self.is_immutable && !Format::of(base.format).is_integer)?;
                let count = self
                    .max_level
                    .map_or(u32::MAX, |last| last.saturating_add(1).saturating_sub(self.base_level));
                self.fill_levels(base, self.base_level, count);
                return None;
            }
            Effect::TextureBuffer => self.parent = parent,
            Effect::TextureView => {
                (self.parent, self.is_immutable, self.is_uncertain) = (parent, true, true);
                self.fill_levels(Level { extent: viewed?.extent, ..level }, 0, call.uint("numlevels"));
            }
            Effect::ExternalImage => *self = Self { is_external: true, ..Self::new(self.target) },
            Effect::TextureStorage => {
                (self.levels, self.faces, self.is_immutable, self.is_external) =
                    (BTreeMap::new(), BTreeMap::new(), true, false);
                self.fill_levels(level, 0, call.number("levels").unwrap_or(1) as u32);
            }
            _ => {
                self.is_uncertain |= call.word("border") != 0;
                self.set_level(call, level);
            }
        }
        (self.samples, self.has_lost_levels) = (call.uint("samples"), false);
        Some(())
    }
}

/// The face of a cube that a call's target names.
fn face(call: &Call) -> Option<u32> {
    call.uint("target").checked_sub(gl::TEXTURE_CUBE_MAP_POSITIVE_X).filter(|&face| face < 6)
}

/// The number of dimensions of a texture target's images, layers included.
pub(super) fn dimensions(target: u32) -> Option<usize> {
    match binding_target(target) {
        gl::TEXTURE_1D | gl::TEXTURE_BUFFER => Some(1),
        gl::TEXTURE_2D | gl::TEXTURE_1D_ARRAY | gl::TEXTURE_RECTANGLE | gl::TEXTURE_CUBE_MAP => Some(2),
        gl::TEXTURE_2D_MULTISAMPLE => Some(2),
        gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY | gl::TEXTURE_CUBE_MAP_ARRAY => Some(3),
        gl::TEXTURE_2D_MULTISAMPLE_ARRAY => Some(3),
        _ => None,
    }
}

/// Whether textures can be bound to it.
pub(super) fn is_target(target: u32) -> bool {
    target == binding_target(target) && dimensions(target).is_some()
}

/// A cube's faces are reached through the cube's binding.
pub(super) fn binding_target(target: u32) -> u32 {
    match target {
        gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z => gl::TEXTURE_CUBE_MAP,
        _ => target,
    }
}

/// The extent that a call gives, with 1 for each dimension that it lacks.
pub(super) fn extent(call: &Call) -> [u64; 3] {
    ["width", "height", "depth"].map(|name| call.number(name).unwrap_or(1))
}
