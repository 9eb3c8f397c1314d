//! Building traces, including ones that no writer of this version would make.

use std::path::{Path, PathBuf};

use cugltrace_format::jsonl::{self, Exporter};
use cugltrace_format::{Call, Ending, Entry, Reader, Record, Survey};

pub const PLAIN: u32 = 1;
pub const ZSTD: u32 = 2;
pub const END: u32 = 3;

pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format/data").join(name)
}

/// A trace that version 1.0 wrote, with every kind of record in it.
pub fn version_1_0() -> Vec<u8> {
    std::fs::read(data("version-1.0.cugl")).unwrap()
}

pub fn read(trace: &[u8]) -> (Vec<Entry>, Survey) {
    let mut reader = Reader::new(trace).unwrap();
    (reader.by_ref().collect(), reader.survey().clone())
}

pub fn calls(entries: &[Entry]) -> Vec<&Call> {
    entries.iter().filter_map(|entry| if let Entry::Call(call) = entry { Some(call) } else { None }).collect()
}

pub fn export(trace: &[u8]) -> String {
    let (entries, survey) = read(trace);
    let mut exporter = Exporter::new(Vec::new());
    for entry in &entries {
        exporter.entry(entry).unwrap();
    }
    String::from_utf8(exporter.finish(&survey.ending.unwrap()).unwrap()).unwrap()
}

pub fn import(lines: impl AsRef<[u8]>) -> Result<Vec<u8>, String> {
    let mut trace = Vec::new();
    jsonl::import(lines.as_ref(), &mut trace).map_err(|error| error.to_string())?;
    Ok(trace)
}

/// Why the reader stops before the end of `trace`.
#[track_caller]
pub fn refusal(trace: &[u8]) -> String {
    let mut reader = Reader::new(trace).unwrap();
    while reader.next_entry().is_some() {}
    match &reader.survey().ending {
        Some(Ending::Damaged { reason, .. }) => reason.clone(),
        other => panic!("the trace ended as {other:?}"),
    }
}

pub fn encode(records: impl IntoIterator<Item = Record>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for record in records {
        record.encode(&mut bytes);
    }
    bytes
}

/// A file put together from the specification, without the crate's writer.
pub struct Container {
    pub bytes: Vec<u8>,
    chunks: u64,
}

impl Container {
    pub fn new(major: u16, minor: u16) -> Self {
        let mut bytes = [&b"\x89CUGL\r\n\x1a"[..], &major.to_le_bytes(), &minor.to_le_bytes()].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Self { bytes, chunks: 0 }
    }

    /// A version 1.0 file with these records, one to a chunk.
    pub fn of(records: impl IntoIterator<Item = Record>) -> Vec<u8> {
        records.into_iter().fold(Self::new(1, 0), |file, record| file.plain(&encode([record]))).end()
    }

    pub fn chunk(mut self, kind: u32, stored: &[u8], [stored_length, plain_length]: [usize; 2]) -> Self {
        let fields = [kind, stored_length as u32, plain_length as u32, crc32fast::hash(stored)];
        let header = fields.map(u32::to_le_bytes).concat();
        let checksum = crc32fast::hash(&[&self.chunks.to_le_bytes(), &header[..]].concat());
        self.bytes.extend([&header[..], &checksum.to_le_bytes(), stored].concat());
        self.chunks += 1;
        self
    }

    pub fn plain(self, records: &[u8]) -> Self {
        self.chunk(PLAIN, records, [records.len(); 2])
    }

    pub fn end(self) -> Vec<u8> {
        self.chunk(END, &[], [0; 2]).bytes
    }
}
