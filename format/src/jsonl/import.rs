//! Reads JSON lines into a trace.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, Read, Write};

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};

use super::{ENTERED, values};
use crate::limits::MAX_LINE_BYTES;
use crate::record::{Contents, DebugMessage, LibraryFrame, Recording, Signature, Site, Thread};
use crate::{Call, Details, Effect, Entry, Facts, Function, Record, Type, Value, Writer};

/// Why JSON lines could not be imported.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// A line is wrong.
    #[error("line {line}: {problem}")]
    Line {
        /// Its number, from 1.
        line: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// Reading failed.
    #[error(transparent)]
    Read(io::Error),
    /// Writing failed.
    #[error(transparent)]
    Write(#[from] io::Error),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallLine {
    #[serde(default, rename = "index", alias = "event")]
    _ignored: Option<IgnoredAny>,
    process: Option<u32>,
    #[serde(default)]
    thread: u32,
    #[serde(alias = "name")]
    function: String,
    #[serde(default)]
    args: Map<String, Json>,
    #[serde(default, deserialize_with = "present")]
    result: Option<Json>,
    #[serde(default, deserialize_with = "present")]
    returned: Option<Json>,
    #[serde(default)]
    started: u64,
    #[serde(default)]
    ended: u64,
    site: Option<Site>,
    #[serde(default)]
    library: Vec<LibraryFrame>,
    #[serde(default)]
    facts: Facts,
    #[serde(default)]
    messages: Vec<DebugMessage>,
    #[serde(default)]
    contents: Vec<Contents>,
}

/// Keeps `null` apart from a missing key.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

/// Writes the trace that `input` describes to `out`, and gives the number of calls in it.
pub fn import(mut input: impl BufRead, out: impl Write) -> Result<u64, ImportError> {
    let mut writer = Writer::checked(out)?;
    let mut parser = Parser::default();
    let mut calls = 0;
    let mut bytes = Vec::new();
    for line in 1.. {
        bytes.clear();
        let length = input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes);
        if length.map_err(ImportError::Read)? == 0 {
            break;
        }
        let entries = parser.parse(&bytes).map_err(|problem| ImportError::Line { line, problem })?;
        for entry in entries {
            calls += u64::from(matches!(entry, Entry::Call(_)));
            writer.entry(&entry).map_err(|error| match error.kind() {
                io::ErrorKind::InvalidInput => ImportError::Line { line, problem: error.to_string() },
                _ => error.into(),
            })?;
        }
    }
    writer.finish()?;
    Ok(calls)
}

#[derive(Default)]
struct Parser {
    started: bool,
    /// The last line was a gap, or an exit straight after one.
    is_after_gap: bool,
    /// Functions that the input describes itself.
    described: HashMap<String, &'static Function>,
    /// The function that each id stands for in the output.
    ids: BTreeMap<u16, &'static Function>,
    process_of: BTreeMap<u32, u32>,
    /// By thread, overlapped calls whose own line is still to come.
    entered: BTreeMap<u32, Call>,
}

impl Parser {
    /// The line's entry, after any that it takes for granted.
    fn parse(&mut self, bytes: &[u8]) -> Result<Vec<Entry>, String> {
        if bytes.len() > MAX_LINE_BYTES {
            return Err("it is longer than the limit of 32 MiB".into());
        }
        let text = str::from_utf8(bytes)
            .map_err(|_| "it is not UTF-8 text; import reads what `dump --format jsonl` writes")?;
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Ok(Vec::new());
        }
        if text.starts_with('[') {
            return Err("it is a JSON array; write one object a line, as `jq -c '.[]'` does".into());
        }
        let object: Map<String, Json> = serde_json::from_str(text).map_err(|error| {
            let reason = error.to_string();
            let reason = reason.rsplit_once(" at line ").map_or(&*reason, |(reason, _)| reason);
            format!("it is not a JSON object ({reason} at column {})", error.column())
        })?;
        let mut entries = Vec::new();
        let entry = match object.get("event") {
            Some(event) if event == ENTERED => self.entered(object, &mut entries)?,
            Some(_) => self.other(object)?,
            None => self.whole_call(object, &mut entries)?,
        };
        if !std::mem::replace(&mut self.started, true) && !matches!(entry, Entry::Other(Record::Recording(_)))
        {
            entries.insert(0, Entry::Other(Record::Recording(Recording::default())));
        }
        self.is_after_gap = match entry {
            Entry::Other(Record::Gap(_)) => true,
            Entry::Other(Record::Exit(_)) => self.is_after_gap,
            _ => false,
        };
        entries.push(entry);
        Ok(entries)
    }

    fn other(&mut self, object: Map<String, Json>) -> Result<Entry, String> {
        let record = Record::deserialize(Json::Object(object)).map_err(|error| error.to_string())?;
        match &record {
            Record::Enter(_) | Record::Return(_) => {
                return Err("write a call as one line with a \"function\"".into());
            }
            Record::Unknown(unknown) if Record::is_known_kind(unknown.kind) => {
                return Err(format!("record kind {} is known, so write it by its name", unknown.kind));
            }
            Record::Signature(signature) => self.describe(signature)?,
            Record::Thread(thread) => {
                let earlier = self.process_of.insert(thread.thread, thread.process);
                let left = self.entered.get(&thread.thread).filter(|_| earlier != Some(thread.process));
                left.map_or(Ok(()), |call| Err(unfinished(call)))?;
            }
            Record::ThreadExit(exit) => {
                self.process_of.remove(&exit.thread);
                self.entered.remove(&exit.thread).map_or(Ok(()), |call| Err(unfinished(&call)))?;
            }
            // A call that a gap cuts off has no line of its own.
            Record::Exit(_) if !self.is_after_gap => {
                self.entered.values().next().map_or(Ok(()), |call| Err(unfinished(call)))?
            }
            _ => {}
        }
        Ok(Entry::Other(record))
    }

    fn describe(&mut self, signature: &Signature) -> Result<(), String> {
        let function = Function::described_by(signature);
        self.described.insert(signature.name.clone(), function);
        self.claim_id(function)
    }

    fn claim_id(&mut self, function: &'static Function) -> Result<(), String> {
        let owner = *self.ids.entry(function.id).or_insert(function);
        if std::ptr::eq(owner, function) {
            return Ok(());
        }
        Err(format!("{:?} has the id {}, which {:?} already has", function.name, function.id, owner.name))
    }

    fn entered(&mut self, object: Map<String, Json>, before: &mut Vec<Entry>) -> Result<Entry, String> {
        let call = self.call(object, before)?;
        match self.entered.insert(call.thread, call.clone()) {
            Some(earlier) => Err(unfinished(&earlier)),
            None => Ok(Entry::Entered(call)),
        }
    }

    fn whole_call(&mut self, object: Map<String, Json>, before: &mut Vec<Entry>) -> Result<Entry, String> {
        let call = self.call(object, before)?;
        match self.entered.remove(&call.thread) {
            Some(start) if start.function != call.function => Err(unfinished(&start)),
            Some(start) if start.inputs() != call.inputs() => Err(format!(
                "its arguments differ from those on its \"{ENTERED}\" line; change both, or remove that line"
            )),
            _ => Ok(Entry::Call(call)),
        }
    }

    fn call(&mut self, object: Map<String, Json>, before: &mut Vec<Entry>) -> Result<Call, String> {
        let line = CallLine::deserialize(Json::Object(object)).map_err(|error| error.to_string())?;
        let function =
            self.described.get(&line.function).copied().or_else(|| function_meant_by(&line.function));
        let function = function.ok_or_else(|| unknown_function(&line.function))?;
        self.claim_id(function)?;
        before.extend(self.place_thread(line.thread, line.process)?);

        let mut call = Call::new(function, line.thread, arguments(function, &line.args)?);
        (call.started, call.ended) = (line.started, line.ended);
        call.result = match &line.result {
            None => Some(0),
            Some(Json::Null) => None,
            Some(json) => Some(values::result_from_json(function.api(), json)?),
        };
        if let Some(returned) = &line.returned {
            call.returned = values::from_json(function.return_type(), returned)
                .map_err(|problem| format!("\"returned\" {problem}"))?;
        }
        if line.site.is_none() && !line.library.is_empty() {
            return Err("\"library\" needs a \"site\"".into());
        }
        *call.details_mut() = Details {
            site: line.site.map(|site| Site { library: line.library, ..site }.into()),
            facts: line.facts,
            messages: line.messages,
            contents: line.contents,
        };
        Ok(call)
    }

    /// A thread that no line has introduced is in process 0, unless its first call says otherwise.
    fn place_thread(&mut self, thread: u32, process: Option<u32>) -> Result<Option<Entry>, String> {
        match (self.process_of.get(&thread), process) {
            (Some(known), Some(process)) if *known != process => Err(format!(
                "thread {thread} is in process {known}; threads of different processes need different numbers"
            )),
            (Some(_), _) => Ok(None),
            (None, process) => {
                let process = process.unwrap_or_default();
                self.process_of.insert(thread, process);
                Ok((process != 0)
                    .then(|| Entry::Other(Record::Thread(Thread { thread, process, ..Thread::default() }))))
            }
        }
    }
}

fn arguments(function: &Function, given: &Map<String, Json>) -> Result<Vec<Value>, String> {
    let name = function.name;
    if let Some(stray) =
        given.keys().find(|key| function.parameters.iter().all(|parameter| parameter.name != *key))
    {
        let known: Vec<_> = function.parameters.iter().map(|parameter| parameter.name).collect();
        return Err(format!("{name} has no parameter {stray:?}; it takes ({})", known.join(", ")));
    }
    let values =
        function.parameters.iter().map(|parameter| match (given.get(parameter.name), parameter.ty) {
            (Some(json), ty) => values::from_json(ty, json)
                .map_err(|problem| format!("{name}'s {:?} {problem}", parameter.name)),
            (None, Type::Scalar(_) | Type::Pixels | Type::OutPixels) => {
                Err(format!("{name} needs {:?}", parameter.name))
            }
            (None, _) => Ok(Value::Absent),
        });
    values.collect()
}

/// `cuda.h` gives a name such as `cuMemAlloc` to a later variant than the 32-bit one that is exported under it.
fn function_meant_by(name: &str) -> Option<&'static Function> {
    let exported = Function::by_name(name)?;
    if exported.effect == Effect::Obsolete {
        Function::by_name(&format!("{name}_v2"))
    } else {
        Some(exported)
    }
}

fn unknown_function(name: &str) -> String {
    match Function::all().find(|function| function.base_name().eq_ignore_ascii_case(name)) {
        Some(near) => format!("{name:?} is not a traced function; did you mean {:?}?", near.name),
        None => format!("{name:?} is not a traced function"),
    }
}

fn unfinished(call: &Call) -> String {
    format!(
        "thread {} has an \"{ENTERED}\" line for {:?} but no line for that call",
        call.thread, call.function.name
    )
}
