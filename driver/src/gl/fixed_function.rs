//! What draws use in a compatibility context where they have no GLSL shader.

use cugltrace_format::names::gl;

use super::current::{Current, answer};

/// Fixed-function texturing uses the first of these that is enabled.
const BY_PRIORITY: [u32; 5] =
    [gl::TEXTURE_CUBE_MAP, gl::TEXTURE_3D, gl::TEXTURE_RECTANGLE, gl::TEXTURE_2D, gl::TEXTURE_1D];

impl Current<'_> {
    /// The target and unit of each texture that is enabled.
    pub fn enabled_textures(self) -> Vec<[u32; 2]> {
        // Selecting each unit in turn would go into a display list that the program is making.
        // SAFETY: it takes no pointer.
        let is_enabled = |target, unit| unsafe { self.glIsEnabledIndexedEXT(target, unit) } != 0;
        let enabled = |unit| Some([BY_PRIORITY.into_iter().find(|&target| is_enabled(target, unit))?, unit]);
        // SAFETY: it is one number.
        (0..unsafe { self.integer(gl::MAX_TEXTURE_UNITS) } as u32).filter_map(enabled).collect()
    }

    /// The target and unit of each texture that the bound `ARB_fragment_program` samples.
    pub fn fragment_program_textures(self) -> Vec<[u32; 2]> {
        let target = gl::FRAGMENT_PROGRAM_ARB;
        // SAFETY: the length is one number, and the text has that length.
        unsafe {
            let length = answer(|to| self.glGetProgramivARB(target, gl::PROGRAM_LENGTH_ARB, to));
            // Some drivers end the text with a zero byte.
            let mut text = vec![0; length.max(0) as usize + 1];
            self.glGetProgramStringARB(target, gl::PROGRAM_STRING_ARB, text.as_mut_ptr());
            sampled_by(&String::from_utf8_lossy(&text))
        }
    }

    /// Whether primitives go to a selection or feedback array, and make no fragments.
    pub fn is_selecting(self) -> bool {
        // SAFETY: it is one number.
        unsafe { self.integer(gl::RENDER_MODE) as u32 != gl::RENDER }
    }

    /// Whether pixel rectangles and bitmaps have a place to go.
    pub fn has_raster_position(self) -> bool {
        // SAFETY: it is one number.
        unsafe { self.integer(gl::CURRENT_RASTER_POSITION_VALID) != 0 }
    }
}

/// An instruction that samples ends in `texture[UNIT], TARGET`, or for unit 0 in `texture, TARGET`.
fn sampled_by(text: &str) -> Vec<[u32; 2]> {
    let code = text.lines().flat_map(|line| line.split('#').take(1));
    let words =
        code.flat_map(|line| line.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_'));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).take_while(|&word| word != "END").collect();
    let sampled = |rest: &[&str]| match *rest {
        ["texture", unit, target, ..] if let Ok(unit) = unit.parse() => Some([target_named(target)?, unit]),
        ["texture", target, ..] => Some([target_named(target)?, 0]),
        _ => None,
    };
    (0..words.len()).filter_map(|at| sampled(&words[at..])).collect()
}

fn target_named(name: &str) -> Option<u32> {
    Some(match name.strip_prefix("SHADOW").unwrap_or(name) {
        "1D" => gl::TEXTURE_1D,
        "2D" => gl::TEXTURE_2D,
        "3D" => gl::TEXTURE_3D,
        "CUBE" => gl::TEXTURE_CUBE_MAP,
        "RECT" => gl::TEXTURE_RECTANGLE,
        "ARRAY1D" => gl::TEXTURE_1D_ARRAY,
        "ARRAY2D" => gl::TEXTURE_2D_ARRAY,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_program_samples_what_its_instructions_name() {
        let text = "!!ARBfp1.0 TEMP my_texture; # TEX a, b, texture[5], 2D;
            TEX my_texture, fragment.texcoord[1], texture [ 2 ], RECT;
            TXP result.color, state.matrix.texture[3].row[0], texture, SHADOW2D;
            END texture[4], 2D";
        assert_eq!(sampled_by(text), [[gl::TEXTURE_RECTANGLE, 2], [gl::TEXTURE_2D, 0]]);
    }
}
