//! Display lists: which calls go into one, and how calls name them.

use super::Effect;
use crate::Call;
use crate::names::gl;
use crate::table::Variant;

/// `GL_2_BYTES` to `GL_4_BYTES`: names of that many bytes, the highest first.
const TWO_BYTES: u32 = 0x1407;
const THREE_BYTES: u32 = 0x1408;
const FOUR_BYTES: u32 = 0x1409;

/// The bytes of the names that `glCallLists` takes. GL reads none if the count or the type is wrong.
pub fn list_bytes(count: u64, ty: u32) -> u64 {
    let each = match ty {
        gl::BYTE | gl::UNSIGNED_BYTE => 1,
        gl::SHORT | gl::UNSIGNED_SHORT | TWO_BYTES => 2,
        THREE_BYTES => 3,
        gl::INT | gl::UNSIGNED_INT | gl::FLOAT | FOUR_BYTES => 4,
        _ => 0,
    };
    (count as i32).max(0) as u64 * each
}

/// The lists that a call runs.
#[derive(Clone, Copy, Debug)]
pub enum ListNames<'a> {
    /// The list of this name.
    One(u32),
    /// Offsets from the list base.
    Offsets {
        /// Their type.
        ty: u32,
        /// Their bytes, as they lay in memory.
        bytes: &'a [u64],
    },
}

impl<'a> ListNames<'a> {
    pub(super) fn of(call: &'a Call) -> Self {
        let offsets = || Self::Offsets { ty: call.uint("type"), bytes: call.any_list(&["lists"]) };
        call.optional_uint("list").map_or_else(offsets, Self::One)
    }

    /// Each name, while the list base is `base`.
    pub fn iter(self, base: u32) -> impl Iterator<Item = u32> + 'a {
        let (one, ty, bytes) = match self {
            Self::One(name) => (Some(name), gl::UNSIGNED_BYTE, &[][..]),
            Self::Offsets { ty, bytes } => (None, ty, bytes),
        };
        let offsets = bytes.chunks_exact(list_bytes(1, ty).max(1) as usize);
        one.into_iter().chain(offsets.map(move |bytes| base.wrapping_add(offset(ty, bytes))))
    }
}

fn offset(ty: u32, bytes: &[u64]) -> u32 {
    let append = |number: u32, &byte: &u64| number << 8 | byte as u32;
    let little_endian = bytes.iter().rev().fold(0, append);
    match ty {
        TWO_BYTES..=FOUR_BYTES => bytes.iter().fold(0, append),
        gl::BYTE => little_endian as i8 as u32,
        gl::SHORT => little_endian as i16 as u32,
        gl::FLOAT => f32::from_bits(little_endian) as i32 as u32,
        _ => little_endian,
    }
}

impl Call {
    /// Whether it goes into a display list that is being made. Any other call runs at once (OpenGL 4.6
    /// compatibility profile, section 21.4.1).
    pub fn is_compiled(&self) -> bool {
        use Effect::*;
        match self.function.effect {
            TextureImage => !self.has("samples"),
            WriteTexture => !self.has_variant(Variant::Clear),
            ActiveTexture | BindTextures | BindImages | TextureParameter | CopyImage => true,
            BindFeedback | BeginFeedback | EndFeedback | Condition => true,
            PushAttributes | PopAttributes | CallLists | ListBase => true,
            DrawPixels | CopyPixels | Clear | Draw | DrawShape | Dispatch => true,
            BeginPrimitive | ArrayElement | EndPrimitive => true,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_have_the_sign_and_byte_order_of_their_type() {
        let names = |ty, bytes| Vec::from_iter(ListNames::Offsets { ty, bytes }.iter(1000));
        assert_eq!(names(gl::BYTE, &[1, 0xff]), [1001, 999]);
        assert_eq!(names(gl::UNSIGNED_SHORT, &[1, 2]), [1000 + 0x201]);
        assert_eq!(names(TWO_BYTES, &[1, 2]), [1000 + 0x102]);
        assert_eq!(names(gl::FLOAT, &[0, 0, 0x40, 0x40]), [1003]);
        assert_eq!(Vec::from_iter(ListNames::One(7).iter(1000)), [7]);
    }
}
