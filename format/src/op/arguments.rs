//! Reading a call's arguments by name, for the decoders.
//!
//! `word`, `uint`, `int`, `output` and `text` are for parameters that every function of the effect
//! has. A test decodes the whole table, so a name that one lacks does not pass for a 0.

use crate::table::{Length, Scalar, Type, Variant};
use crate::{Call, Value};

impl Call {
    /// How many elements or bytes the call says that the pointer at `position` has room for, if another
    /// parameter says so. A negative number counts as 0.
    pub fn stated_length(&self, position: usize) -> Option<u64> {
        let holder = match self.function.parameters[position].ty {
            Type::List(_, Length::OfTextureParameter) => None,
            Type::List(_, Length::OfDisplayLists) => {
                return Some(super::list_bytes(self.word("n"), self.uint("type")));
            }
            Type::OutList(..) if let Some(capacity) = self.function.capacity_parameter() => Some(capacity),
            _ => self.function.length_parameter(position),
        };
        Some((self.args[holder?].number()? as i64).max(0) as u64)
    }

    #[inline(always)]
    fn required(&self, name: &str) -> &Value {
        let value = self.arg(name);
        debug_assert!(value.is_some(), "{} has no parameter {name}", self.function.name);
        value.unwrap_or(&Value::Absent)
    }

    #[inline(always)]
    pub(super) fn word(&self, name: &str) -> u64 {
        self.output(name).unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn uint(&self, name: &str) -> u32 {
        self.word(name) as u32
    }

    #[inline(always)]
    pub(super) fn int(&self, name: &str) -> i64 {
        self.word(name) as i64
    }

    /// An output, if the call wrote it.
    #[inline(always)]
    pub(super) fn output(&self, name: &str) -> Option<u64> {
        self.required(name).number()
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.required(name).text()
    }

    /// A parameter that only some functions of the effect have.
    #[inline(always)]
    pub(super) fn optional_uint(&self, name: &str) -> Option<u32> {
        self.number(name).map(|word| word as u32)
    }

    /// The numbers of whichever of these parameters the function has.
    #[inline]
    pub(super) fn any_list(&self, names: &[&str]) -> &[u64] {
        names.iter().find_map(|name| self.arg(name)).map_or(&[], Value::numbers)
    }

    #[inline(always)]
    pub(super) fn has(&self, name: &str) -> bool {
        self.function.position(name).is_some()
    }

    #[inline]
    pub(super) fn has_variant(&self, variant: Variant) -> bool {
        self.function.variant == Some(variant)
    }

    pub(super) fn type_of(&self, name: &str) -> Option<Type> {
        Some(self.function.parameters[self.function.position(name)?].ty)
    }

    /// The numbers in the first parameter whose type is made of `scalar`, if there is one.
    #[inline]
    pub(super) fn numbers_of(&self, scalar: Scalar) -> Option<&[u64]> {
        let (_, value) = self.parameters().find(|(parameter, _)| parameter.ty.scalar() == Some(scalar))?;
        Some(value.numbers())
    }
}
