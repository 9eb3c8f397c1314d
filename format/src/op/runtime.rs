//! What the arguments of a call that the CUDA runtime refused show.

use super::Effect;
use crate::table::Family;
use crate::{Call, Scalar, Type, runtime};

/// A pitch that is less than the rows that it is to separate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NarrowPitch {
    /// The parameter or field that holds it.
    pub name: &'static str,
    /// Its value.
    pub pitch: u64,
    /// The width of a row: in bytes, or for a 3D copy with an array in texels, which is no more.
    pub width: u64,
}

impl NarrowPitch {
    pub(super) fn of(call: &Call) -> Option<Self> {
        let number = |name| call.number(name).or_else(|| call.field(name));
        let width = number("width")?;
        // An array has no pitch.
        let fields = [("srcPitch", "srcArray"), ("dstPitch", "dstArray")];
        let fields =
            fields.into_iter().filter(|(_, array)| call.field(array) == Some(0)).map(|(pitch, _)| pitch);
        ["spitch", "dpitch", "pitch"].into_iter().chain(fields).find_map(|name| {
            number(name).filter(|&pitch| pitch < width).map(|pitch| Self { name, pitch, width })
        })
    }
}

impl Call {
    /// Its effect or, for a call that the runtime refused, that of the driver's call that it was to lead to.
    pub fn intended_effect(&self) -> Effect {
        let rows = if self.function.family == Family::Runtime { runtime::FUNCTIONS } else { &[] };
        let row = rows.iter().find(|row| row.name == self.function.name);
        row.map_or(self.function, |row| row.driver[0]).effect
    }

    /// Whether it is given null for a device address or an array.
    pub fn has_null_memory(&self) -> bool {
        let is_memory =
            |ty| matches!(ty, Type::Scalar(Scalar::DevicePointer | Scalar::AnyPointer | Scalar::Array));
        self.parameters().any(|(parameter, value)| is_memory(parameter.ty) && value.number() == Some(0))
    }
}
