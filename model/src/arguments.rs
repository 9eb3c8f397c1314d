//! Reads parameters by name.

use cugltrace_format::{Call, Effect, Scalar};

/// Reads the arguments that functions of one effect share, with 0 for any that this one lacks.
pub(crate) trait Arguments {
    fn word(&self, name: &str) -> u64;

    /// The first value that a `glTexParameter` or `glPixelStore` call gives, as a whole number.
    fn parameter_value(&self) -> Option<i64>;

    /// Whether the function has none of these parameters.
    fn lacks(&self, names: &[&str]) -> bool;

    fn uint(&self, name: &str) -> u32 {
        self.word(name) as u32
    }

    fn int(&self, name: &str) -> i64 {
        self.word(name) as i64
    }
}

impl Arguments for Call {
    #[inline]
    fn word(&self, name: &str) -> u64 {
        self.number(name).unwrap_or(0)
    }

    fn parameter_value(&self) -> Option<i64> {
        let (parameter, value) = self.parameters().last()?;
        let word = *value.numbers().first()?;
        let is_float = parameter.ty.scalar() == Some(Scalar::Float);
        Some(if is_float { f32::from_bits(word as u32).round() as i64 } else { word as i64 })
    }

    fn lacks(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.arg(name).is_none())
    }
}

pub(crate) fn is_interop(effect: Effect) -> bool {
    use Effect::*;
    matches!(
        effect,
        GlDevices
            | InitGl
            | Register
            | RegisterExternal
            | Unregister
            | SetMapFlags
            | Map
            | Unmap
            | MappedPointer
            | MappedArray
            | MappedLevels
    )
}
