//! Turns any bytes into a well-formed trace that is nearly a real one.
//!
//! Random calls would seldom get as far as a mapped resource. Real ones get there, and the changes
//! made to them take their values from the same trace, or from the edges of each type.

use arbitrary::{Result, Unstructured};
use cugltrace_format::record::{Exit, Fault, Remark, Site, Thread, ThreadExit};
use cugltrace_format::{Call, Entry, Function, Record, Scalar, Type, Value, Writer, facts};
use cugltrace_model::Model;

use crate::samples::TRACES;

const MOST_CHANGES: usize = 200;
const EDGES: [u64; 14] =
    [0, 1, 2, 3, 6, 31, 32, 64, 4096, i32::MAX as u64, 1 << 31, u32::MAX as u64, i64::MAX as u64, 1 << 63];
const NUMERIC_FACTS: [&str; 10] = [
    facts::KERNEL_WORDS,
    facts::KERNEL_WORD_POSITIONS,
    facts::KERNEL_OTHER_ADDRESSES,
    facts::PROGRAM_BINDINGS,
    facts::CUDA_DEVICE_MEMORY,
    facts::DEVICE_MEMORY_FREE,
    facts::ADDRESS_SPACE_LIMIT,
    facts::ADDRESS_SPACE_USED,
    facts::ADDRESS_SPACE_GAP,
    facts::GL_PROFILE,
];
const TEXTUAL_FACTS: [&str; 6] = [
    facts::GL_VENDOR,
    facts::GL_RENDERER,
    facts::GL_VERSION,
    facts::GL_DEVICE_UUID,
    facts::CUDA_DEVICE_UUIDS,
    facts::KERNEL_NAME,
];

pub(crate) fn altered_trace(recipe: &[u8]) -> Vec<u8> {
    let mut mutator = Mutator { choices: Unstructured::new(recipe), entries: Vec::new() };
    // A recipe that runs out has simply made fewer changes.
    _ = mutator.run();
    let believes_model = recipe.last().is_some_and(|last| last % 2 == 0);
    let (mut writer, mut model) = (Writer::new(Vec::new()).unwrap(), Model::default());
    for mut entry in mutator.entries {
        if let Entry::Call(call) = &mut entry {
            call.process = model.process_of(call.thread);
            if believes_model && call.result.is_some() {
                call.result = model.scene(call).predict().result().or(call.result);
            }
        }
        model.follow(&entry);
        writer.entry(&entry).unwrap();
    }
    writer.finish().unwrap()
}

struct Mutator<'a> {
    choices: Unstructured<'a>,
    entries: Vec<Entry>,
}

impl Mutator<'_> {
    fn run(&mut self) -> Result<()> {
        self.entries = self.choices.choose(&TRACES)?.clone();
        for _ in 0..MOST_CHANGES {
            if self.choices.is_empty() {
                break;
            }
            self.change()?;
        }
        Ok(())
    }

    fn change(&mut self) -> Result<()> {
        // The first entry says how the trace was made, and stays first.
        let at = 1 + self.choices.choose_index(self.entries.len() - 1)?;
        let added = match (self.choices.int_in_range(0..=15)?, self.entries[at].clone()) {
            (0, _) => {
                self.entries.remove(at);
                return Ok(());
            }
            (1 | 2, _) => self.choices.choose(&self.entries[1..])?.clone(),
            (3, _) => {
                let other = self.choices.choose(&TRACES)?;
                self.choices.choose(&other[1..])?.clone()
            }
            (4, _) => Entry::Other(self.record()?),
            (5, Entry::Call(call)) => Entry::Entered(call),
            (6..=9, Entry::Call(call)) => {
                return self.altered(call).map(|call| self.entries[at] = Entry::Call(call));
            }
            (_, Entry::Call(call)) => Entry::Call(self.call(call.thread)?),
            _ => return Ok(()),
        };
        self.entries.insert(at, added);
        Ok(())
    }

    fn record(&mut self) -> Result<Record> {
        let thread = self.choices.int_in_range(0..=3)?;
        Ok(match self.choices.int_in_range(0..=4)? {
            0 => Record::ThreadExit(ThreadExit { thread }),
            1 => Record::Thread(Thread {
                thread,
                process: self.choices.int_in_range(0..=2)?,
                ..Thread::default()
            }),
            2 => Record::Fault(Fault { thread, signal: 11, address: self.word(Scalar::DevicePointer)? }),
            3 => Record::Exit(Exit { code: 0, signal: self.choices.int_in_range(0..=11)? }),
            _ => Record::Gap(Remark { text: self.text()? }),
        })
    }

    fn call(&mut self, thread: u32) -> Result<Call> {
        let function = *self.choices.choose(&Vec::from_iter(Function::all()))?;
        let args = function.parameters.iter().map(|parameter| self.value(parameter.ty));
        let mut call = Call::new(function, thread, args.collect::<Result<_>>()?);
        (call.returned, call.result) = (self.value(function.return_type())?, Some(0));
        Ok(call)
    }

    fn altered(&mut self, mut call: Call) -> Result<Call> {
        match self.choices.int_in_range(0..=10)? {
            0 => call.thread = self.choices.int_in_range(0..=3)?,
            1 => {
                call.result =
                    *self.choices.choose(&[None, Some(0), Some(1), Some(2), Some(700), Some(0x502)])?
            }
            2 => call.result = Some(self.word(Scalar::Status)? as u32),
            3 => {
                let (key, value) = match self.choices.int_in_range(0..=2)? {
                    0 => (self.choices.choose(&TEXTUAL_FACTS)?, self.text()?.into()),
                    1 => (self.choices.choose(&NUMERIC_FACTS)?, self.word(Scalar::Size)?.into()),
                    _ => (self.choices.choose(&NUMERIC_FACTS)?, self.words(Scalar::DevicePointer)?),
                };
                call.details_mut().facts.set(key, value);
            }
            4 => {
                let [file, caller, runtime_function] = [self.text()?, self.text()?, self.text()?];
                let site = Site { file, caller, runtime_function, via_runtime: true, ..Site::default() };
                call.details_mut().site = Some(site.into());
            }
            _ if call.args.is_empty() => {}
            _ => {
                let position = self.choices.choose_index(call.args.len())?;
                let ty = call.function.parameters[position].ty;
                match (ty.layout(), &mut call.args[position]) {
                    (Some(layout), Value::List(words)) => {
                        let field = self.choices.choose_index(words.len())?;
                        words[field] = self.word(layout.fields[field].scalar)?;
                    }
                    (_, value) => *value = self.value(ty)?,
                }
            }
        }
        Ok(call)
    }

    fn value(&mut self, ty: Type) -> Result<Value> {
        if ty.admits(&Value::Null) && self.choices.ratio(1, 16)? {
            return Ok(self.choices.choose(&[Value::Null, Value::Absent])?.clone());
        }
        Ok(match (ty, ty.scalar(), ty.layout()) {
            (Type::Text(_), ..) => self.text()?.into(),
            (Type::List(scalar, _) | Type::OutList(scalar, _), ..) => self.words(scalar)?,
            (_, Some(scalar), _) => self.word(scalar)?.into(),
            (.., Some(layout)) => {
                Value::List(layout.fields.iter().map(|field| self.word(field.scalar)).collect::<Result<_>>()?)
            }
            _ => Value::Absent,
        })
    }

    fn words(&mut self, scalar: Scalar) -> Result<Value> {
        let count = self.choices.int_in_range(0..=4)?;
        Ok(Value::List((0..count).map(|_| self.word(scalar)).collect::<Result<_>>()?))
    }

    fn word(&mut self, scalar: Scalar) -> Result<u64> {
        let word = match self.choices.int_in_range(0..=7)? {
            0 => *self.choices.choose(&EDGES)?,
            1 => self.choices.choose(&EDGES)?.wrapping_neg(),
            2 => self.choices.arbitrary::<u16>()?.into(),
            3 => self.seen(scalar)?.wrapping_add(*self.choices.choose(&EDGES)?),
            _ => self.seen(scalar)?,
        };
        Ok(scalar.widen(word))
    }

    /// A number of this type that the trace already has, if there is one.
    fn seen(&mut self, scalar: Scalar) -> Result<u64> {
        let is_alike = |other| match scalar {
            Scalar::Viewed => matches!(other, Scalar::Array | Scalar::MipmappedArray | Scalar::DevicePointer),
            Scalar::AnyPointer => other == Scalar::DevicePointer,
            Scalar::Image | Scalar::Labelled => other == Scalar::Texture || other == Scalar::Buffer,
            _ => other == scalar,
        };
        let calls = self
            .entries
            .iter()
            .filter_map(|entry| if let Entry::Call(call) = entry { Some(call) } else { None });
        let alike = calls
            .flat_map(Call::parameters)
            .filter(|(parameter, _)| parameter.ty.scalar().is_some_and(is_alike));
        let mut words = Vec::from_iter(alike.flat_map(|(_, value)| value.numbers()).copied().chain([1]));
        words.sort_unstable();
        words.dedup();
        self.choices.choose(&words).copied()
    }

    fn text(&mut self) -> Result<String> {
        let length = self.choices.int_in_range(0..=12)?;
        Ok(String::from_utf8_lossy(self.choices.bytes(length)?).into_owned())
    }
}
