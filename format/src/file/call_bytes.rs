//! Decodes the bodies of `Enter` and `Return` records straight into a [`Call`].
//!
//! Nearly every record is one of these two, so they bypass serde and allocate nothing for numbers.
//! Every value is checked against its parameter's type, so consumers can rely on the table.

use crate::wire::{Cursor, Malformed};
use crate::{Call, Function, Scalar, Type, Value};

/// Why a record cannot be part of a trace.
#[derive(Debug)]
pub(super) struct Refusal(pub(super) &'static str);

impl From<Malformed> for Refusal {
    fn from(_: Malformed) -> Self {
        Self("a record is malformed")
    }
}

const ARGUMENTS_DIFFER: Refusal = Refusal("a call's arguments do not match its signature");
const OUTPUTS_DIFFER: Refusal = Refusal("a call's outputs do not match its signature");

/// Overwrites `call` with the start of a new one. `functions` holds the described ones by id.
#[inline]
pub(super) fn read_enter(
    body: &[u8],
    functions: &[Option<&'static Function>],
    call: &mut Call,
) -> Result<(), Refusal> {
    let mut cursor = Cursor(body);
    let described = functions.get(cursor.number::<usize>()?).copied().flatten();
    let function = described.ok_or(Refusal("a call's function has no signature"))?;
    call.restart(function, cursor.number()?, cursor.number()?);
    if cursor.number::<usize>()? != function.parameters.len() {
        return Err(ARGUMENTS_DIFFER);
    }
    for parameter in function.parameters {
        let mut value = cursor.value()?;
        let fits = if parameter.ty.is_output() { !value.is_captured() } else { parameter.ty.admits(&value) };
        if !fits {
            value = narrowed(parameter.ty, &value).ok_or(ARGUMENTS_DIFFER)?;
        }
        call.args.push(value);
    }
    Ok(cursor.finish()?)
}

/// The thread of a `Return` record, and the rest of its body for [`read_return`].
#[inline]
pub(super) fn returning_thread(body: &[u8]) -> Result<(u32, Cursor<'_>), Malformed> {
    let mut cursor = Cursor(body);
    Ok((cursor.number()?, cursor))
}

/// Completes `call`.
#[inline]
pub(super) fn read_return(mut cursor: Cursor, call: &mut Call) -> Result<(), Refusal> {
    call.ended = cursor.number()?;
    call.result = Some(cursor.number()?);
    call.returned = cursor.value()?;
    if call.returned != Value::Absent && !call.function.return_type().admits(&call.returned) {
        let ty = call.function.returns.map(Type::Scalar);
        call.returned = ty.and_then(|ty| narrowed(ty, &call.returned)).ok_or(OUTPUTS_DIFFER)?;
    }
    for _ in 0..cursor.number::<u64>()? {
        let (position, value) = (usize::from(cursor.byte()?), cursor.value()?);
        let ty = call.function.parameters.get(position).ok_or(OUTPUTS_DIFFER)?.ty;
        if !ty.is_output() || !ty.admits(&value) {
            return Err(OUTPUTS_DIFFER);
        }
        // Nothing can have been written through a null pointer.
        if value.is_captured() && call.args[position] != Value::Null {
            call.args[position] = value;
        }
    }
    Ok(cursor.finish()?)
}

/// The recorder of format 1.0 kept all 32 bits of the register that held a byte or a short.
#[cold]
fn narrowed(ty: Type, value: &Value) -> Option<Value> {
    match (ty, value.number()?) {
        (Type::Scalar(scalar @ (Scalar::Byte | Scalar::Short)), word) => Some(scalar.widen(word).into()),
        _ => None,
    }
}
