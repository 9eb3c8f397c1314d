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
/// How most `Return` records end: an absent value, and no outputs.
const NOTHING_RETURNED: [u8; 2] = [0, 0];

/// Overwrites `call` with the start of a new one. `functions` holds the described ones by id.
#[inline(always)]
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
    for (parameter, argument) in function.parameters.iter().zip(&mut call.args) {
        if let Type::Scalar(scalar) = parameter.ty
            && let Some(word) = cursor.number_value()
        {
            let word =
                if scalar.holds(word) { word } else { narrowed(scalar, word).ok_or(ARGUMENTS_DIFFER)? };
            *argument = Value::Number(word);
        } else {
            cursor = read_input(cursor, parameter.ty, argument)?;
        }
    }
    Ok(cursor.finish()?)
}

/// Reads an `argument` of any type, and gives what follows it.
#[inline(never)]
fn read_input<'a>(mut cursor: Cursor<'a>, ty: Type, argument: &mut Value) -> Result<Cursor<'a>, Refusal> {
    let value = cursor.value()?;
    let fits = if ty.is_output() { !value.is_captured() } else { ty.admits(&value) };
    if !fits {
        return Err(ARGUMENTS_DIFFER);
    }
    *argument = value;
    Ok(cursor)
}

/// The thread of a `Return` record, and the rest of its body for [`read_return`].
#[inline(always)]
pub(super) fn returning_thread(body: &[u8]) -> Result<(u32, Cursor<'_>), Malformed> {
    let mut cursor = Cursor(body);
    Ok((cursor.number()?, cursor))
}

/// Completes a `call` that [`read_enter`] has begun.
#[inline(always)]
pub(super) fn read_return(mut cursor: Cursor, call: &mut Call) -> Result<(), Refusal> {
    call.ended = cursor.number()?;
    call.result = Some(cursor.number()?);
    if cursor.0 == NOTHING_RETURNED { Ok(()) } else { read_outputs(cursor, call) }
}

/// Takes the return value, and the outputs.
#[inline(never)]
fn read_outputs(mut cursor: Cursor, call: &mut Call) -> Result<(), Refusal> {
    call.returned = cursor.value()?;
    if call.returned != Value::Absent && !call.function.return_type().admits(&call.returned) {
        let returned = call.function.returns.zip(call.returned.number());
        call.returned =
            returned.and_then(|(scalar, word)| narrowed(scalar, word)).ok_or(OUTPUTS_DIFFER)?.into();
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
fn narrowed(scalar: Scalar, word: u64) -> Option<u64> {
    matches!(scalar, Scalar::Byte | Scalar::Short).then(|| scalar.widen(word))
}
