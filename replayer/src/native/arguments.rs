//! Turns a recorded call's arguments into ones that a driver can be given.
//!
//! Every pointer leads to memory of replay's own, which is as large as the call says that it is.

use cugltrace_format::pixels::texel_bytes;
use cugltrace_format::table::Length;
use cugltrace_format::{Call, Scalar, Type, Value};
use cugltrace_sys::pages::Guarded;

/// The most elements that a call is given room to write.
const MOST_OUTPUTS: u64 = 1 << 20;
/// No texture parameter has more values.
const MOST_PARAMETER_VALUES: usize = 16;

/// A number, list, structure or text that a parameter points to.
#[derive(Default)]
struct Cell {
    /// Its bytes, aligned for any type that a driver takes.
    words: Vec<u64>,
    length: usize,
}

/// Zeroed memory that takes no room until it is written.
#[derive(Default)]
struct Scratch(Option<Guarded>);

impl Scratch {
    /// The first `size` bytes, or `None` if that is too many.
    fn first(&mut self, size: u64) -> Option<&mut [u8]> {
        const LARGEST: u64 = 8 << 30;
        let size = usize::try_from(size).ok().filter(|_| size <= LARGEST)?;
        if self.0.as_ref().is_none_or(|pages| pages.bytes().len() < size) {
            self.0 = Some(Guarded::new(size)?);
        }
        self.0.as_mut().map(|pages| &mut pages.bytes_mut()[..size])
    }
}

/// The arguments of one call at a time. Its memory is reused.
#[derive(Default)]
pub struct Arguments {
    /// One a parameter.
    pub words: Vec<u64>,
    /// By position, what a parameter points to.
    cells: Vec<Cell>,
    zeros: Scratch,
    output: Scratch,
    output_size: usize,
}

impl Arguments {
    /// Takes the arguments of `call`, or gives `None` if the trace lacks something that they need.
    /// `real` is given each input's position, type and value, and gives the driver's value.
    /// Pixels are left null, for the caller to fill in.
    pub fn fill(
        &mut self,
        call: &Call,
        contents: Option<&[u8]>,
        mut real: impl FnMut(usize, Scalar, u64) -> Option<u64>,
    ) -> Option<()> {
        self.words.clear();
        for (position, (parameter, value)) in call.parameters().enumerate() {
            let word = match (parameter.ty, value) {
                (Type::Scalar(scalar), value) => real(position, scalar, value.number()?)?,
                (Type::Pixels | Type::OutPixels, _) | (_, Value::Null) => 0,
                (Type::Bytes(_), _) => self.input(stated_length(call, position)?, contents)?,
                (Type::OutBytes(_), _) => self.output(stated_length(call, position)?)?,
                (Type::Texel, _) => {
                    let pixel = call.pixel_format()?;
                    self.input(texel_bytes(pixel.format, pixel.ty)?, contents)?
                }
                (ty, value) => {
                    let bytes = pointed_to(ty, value, stated_length(call, position), |scalar, word| {
                        real(position, scalar, word)
                    })?;
                    self.keep(position, &bytes)
                }
            };
            self.words.push(word);
        }
        Some(())
    }

    /// The address of `size` bytes to read: the trace's if it holds that many, and otherwise zeros.
    pub fn input(&mut self, size: u64, contents: Option<&[u8]>) -> Option<u64> {
        let bytes = match contents {
            Some(bytes) if bytes.len() as u64 >= size => bytes,
            _ => self.zeros.first(size)?,
        };
        Some(bytes.as_ptr() as u64)
    }

    /// The address of `size` bytes to write.
    pub fn output(&mut self, size: u64) -> Option<u64> {
        let bytes = self.output.first(size)?;
        self.output_size = bytes.len();
        Some(bytes.as_mut_ptr() as u64)
    }

    /// The bytes that [`Arguments::output`] last gave out.
    pub fn written(&self) -> &[u8] {
        self.output.0.as_ref().map_or(&[], |pages| &pages.bytes()[..self.output_size])
    }

    /// The numbers that the last call wrote through one of its output parameters.
    pub fn outputs(&self, position: usize, scalar: Scalar) -> impl Iterator<Item = u64> {
        let cell = self.cells.get(position).filter(|_| self.words[position] != 0);
        let (words, length) = cell.map_or((&[][..], 0), |cell| (&cell.words, cell.length));
        (0..length).step_by(scalar.size()).map(move |start| {
            let mut word = [0; 8];
            word[..scalar.size()]
                .copy_from_slice(&words[start / 8].to_le_bytes()[start % 8..][..scalar.size()]);
            u64::from_le_bytes(word)
        })
    }

    fn keep(&mut self, position: usize, bytes: &[u8]) -> u64 {
        self.cells.resize_with(self.cells.len().max(position + 1), Cell::default);
        let (cell, (whole, rest)) = (&mut self.cells[position], bytes.as_chunks());
        // There is always a last word, so even an empty list has an address.
        let mut last = [0; 8];
        last[..rest.len()].copy_from_slice(rest);
        cell.words.clear();
        cell.words.extend(whole.iter().copied().chain([last]).map(u64::from_le_bytes));
        cell.length = bytes.len();
        cell.words.as_mut_ptr() as u64
    }
}

/// As [`Call::stated_length`], but an unsigned length with its top bit set is not taken for 0: a driver could obey it.
fn stated_length(call: &Call, position: usize) -> Option<u64> {
    let stating = call.function.length_parameter(position)?;
    let is_signed = call.function.parameters[stating].ty.scalar()?.is_signed();
    let huge = call.args[stating].number().filter(|&length| !is_signed && (length as i64) < 0);
    huge.or(call.stated_length(position))
}

fn pointed_to(
    ty: Type,
    value: &Value,
    stated_length: Option<u64>,
    mut real: impl FnMut(Scalar, u64) -> Option<u64>,
) -> Option<Vec<u8>> {
    match (ty, value) {
        (Type::Out(scalar), _) => Some(vec![0; scalar.size()]),
        (Type::OutStruct(layout), _) => Some(vec![0; layout.size]),
        (Type::OutList(scalar, _), _) => {
            let room = stated_length?;
            (room <= MOST_OUTPUTS).then(|| vec![0; room as usize * scalar.size()])
        }
        (Type::List(scalar, length), value) => {
            let (words, mut bytes) = (value.numbers(), Vec::new());
            for &word in words {
                bytes.extend_from_slice(&real(scalar, word)?.to_le_bytes()[..scalar.size()]);
            }
            match length {
                Length::Parameter(_) if stated_length? <= words.len() as u64 => {}
                Length::OfTextureParameter => bytes.resize(MOST_PARAMETER_VALUES * scalar.size(), 0),
                Length::Parameter(_) | Length::OfDisplayLists | Length::PairsUntil(_) => return None,
            }
            Some(bytes)
        }
        (Type::Struct(layout), Value::List(words)) => {
            let fields = layout.fields.iter().zip(words).map(|(field, &word)| real(field.scalar, word));
            Some(layout.pack(&fields.collect::<Option<Vec<_>>>()?))
        }
        (Type::Text(_), Value::Text(text)) => {
            let length = stated_length.unwrap_or(0);
            (length <= text.len() as u64).then(|| [text.as_bytes(), &[0]].concat())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use cugltrace_format::Function;

    use super::*;

    fn words(name: &str, args: Vec<Value>, contents: Option<&[u8]>) -> Option<Vec<u64>> {
        let (call, mut arguments) =
            (Call::new(Function::by_name(name).unwrap(), 1, args), Arguments::default());
        arguments.fill(&call, contents, |_, _, word| Some(word)).map(|()| arguments.words)
    }

    #[test]
    fn a_count_may_not_exceed_its_list_or_text() {
        let deleting = |count: u64| words("glDeleteBuffers", vec![count.into(), vec![1, 2].into()], None);
        assert!(deleting(2).is_some() && deleting(3).is_none());
        let label = |length: u64| vec![0.into(), 1.into(), length.into(), "abc".into()];
        assert!(words("glObjectLabel", label(3), None).is_some());
        assert!(words("glObjectLabel", label(4), None).is_none());
    }

    #[test]
    fn outputs_are_read_back_at_their_own_size() {
        let mut arguments = Arguments::default();
        let names: Vec<u8> = [7u32, 8, 9].into_iter().flat_map(u32::to_le_bytes).collect();
        arguments.words = vec![arguments.keep(0, &names)];
        assert_eq!(arguments.outputs(0, Scalar::Buffer).collect::<Vec<_>>(), [7, 8, 9]);
    }

    #[test]
    fn contents_are_passed_only_if_they_are_as_long_as_the_call_says() {
        let contents = [7; 8];
        let data = |size: u64| {
            let args = vec![0.into(), 0.into(), size.into(), Value::Absent];
            words("glBufferSubData", args, Some(&contents)).map(|words| words[3] == contents.as_ptr() as u64)
        };
        assert_eq!([data(8), data(9), data(1 << 50)], [Some(true), Some(false), None]);
        assert_eq!(words("cuMemcpyHtoD_v2", vec![0.into(), Value::Absent, u64::MAX.into()], None), None);
    }
}
