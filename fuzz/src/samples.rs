//! Real input to start from.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cugltrace_format::record::{Enter, OnThread, Return};
use cugltrace_format::{Entry, Reader, Record, jsonl};

/// Later entries of a sample mostly repeat earlier ones, and slow the search.
const MOST_ENTRIES: usize = 120;

const LINES: [&str; 2] = [
    include_str!("../../tests/end_to_end/data/two-frames.jsonl"),
    include_str!("../../format/tests/format/data/version-1.0.jsonl"),
];

const SETTINGS: &str = include_str!("settings.toml");

/// A short trace with findings.
pub(crate) static FAULTY: LazyLock<Vec<u8>> = LazyLock::new(|| imported(LINES[0]));

/// The start of each trace in `traces/` and of the samples here, without the bytes of large contents.
pub(crate) static TRACES: LazyLock<Vec<Vec<Entry>>> = LazyLock::new(|| {
    let files = traces_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../traces"));
    let traces = LINES.map(imported).into_iter().chain(files.iter().map(|path| fs::read(path).unwrap()));
    let is_small =
        |entry: &Entry| !matches!(entry, Entry::Other(Record::Blob(piece)) if piece.bytes.len() > 4096);
    let start =
        |trace: Vec<u8>| Reader::new(&trace[..]).unwrap().filter(is_small).take(MOST_ENTRIES).collect();
    traces.map(start).collect()
});

fn imported(lines: &str) -> Vec<u8> {
    let mut trace = Vec::new();
    jsonl::import(lines.as_bytes(), &mut trace).unwrap();
    trace
}

fn traces_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths =
        Vec::from_iter(fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()));
    paths.sort();
    let is_trace = |path: &Path| path.extension().is_some_and(|extension| extension == "cugl");
    paths
        .into_iter()
        .flat_map(|path| if is_trace(&path) { vec![path] } else { traces_under(&path) })
        .collect()
}

/// The inputs that the target called `name` starts from, if there is such a target.
pub fn seeds(name: &str) -> Option<Vec<Vec<u8>>> {
    Some(match name {
        "reader" => TRACES.iter().map(|entries| records(entries)).chain([FAULTY.clone()]).collect(),
        "import" => LINES.iter().flat_map(|&text| text.lines().chain([text])).map(Vec::from).collect(),
        "model" => (0..=u8::MAX).take(TRACES.len()).map(|first| vec![first]).collect(),
        "config" => vec![SETTINGS.into()],
        _ => return None,
    })
}

/// The records of `entries`, in no container.
fn records(entries: &[Entry]) -> Vec<u8> {
    let (mut records, mut described) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Other(record) => records.push(record.clone()),
            Entry::Entered(_) => {}
            Entry::Call(call) => {
                let (id, thread, details) = (call.function.id, call.thread, call.details().clone());
                if !described.contains(&id) {
                    described.push(id);
                    records.push(Record::Signature(call.function.signature()));
                }
                records.push(Record::Enter(Enter { id, thread, time: call.started, args: call.inputs() }));
                let contents = details.contents.into_iter().map(|detail| OnThread { thread, detail });
                records.extend(contents.map(Record::Contents));
                let (time, returned, outputs) = (call.ended, call.returned.clone(), call.outputs());
                let leave = |result| Record::Return(Return { thread, time, result, returned, outputs });
                records.extend(call.result.map(leave));
            }
        }
    }
    let mut bytes = Vec::new();
    for record in &records {
        record.encode(&mut bytes);
    }
    bytes
}
