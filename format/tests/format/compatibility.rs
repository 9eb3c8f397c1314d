//! Old traces open for good, and newer ones open as far as they can.

use std::collections::BTreeSet;

use cugltrace_format::record::{Enter, Return, Signature, UnknownRecord};
use cugltrace_format::table::functions::{cuMemsetD8_v2, cuMemsetD16_v2, glFinish};
use cugltrace_format::{Effect, Entry, Function, Reader, Record, Value};

use crate::support::{Container, ZSTD, calls, data, encode, export, import, read, version_1_0};

#[test]
fn ids_and_signatures_never_change() {
    let spell = |function: &Function| {
        let Signature { id, name, parameters, returns } = function.signature();
        let parameters: Vec<_> = parameters.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        format!("{id} {name}({}) -> {returns}", parameters.join(", "))
    };
    let table: BTreeSet<_> = Function::all().map(spell).collect();
    let pinned = std::fs::read_to_string(data("signatures.txt")).unwrap();
    let pinned: BTreeSet<_> = pinned.lines().map(str::to_owned).collect();
    let lines = |of: &BTreeSet<String>, without| Vec::from_iter(of.difference(without).cloned()).join("\n");
    let (lost, new) = (lines(&pinned, &table), lines(&table, &pinned));
    assert!(lost.is_empty(), "existing traces rely on these:\n{lost}");
    assert!(new.is_empty(), "add these to signatures.txt:\n{new}");
}

#[test]
fn each_function_has_an_id_and_a_name_of_its_own() {
    for function in Function::all() {
        assert_eq!(Function::by_id(function.id), Some(function));
        assert_eq!(Function::by_name(function.name), Some(function));
    }
}

#[test]
fn a_version_1_0_trace_opens_whole() {
    let trace = version_1_0();
    assert_eq!(export(&trace), std::fs::read_to_string(data("version-1.0.jsonl")).unwrap());
    let (_, survey) = read(&trace);
    assert_eq!(survey.ending.unwrap().problem(), None);
}

#[test]
fn the_version_1_0_trace_has_every_kind_of_chunk_and_record() {
    let trace = version_1_0();
    let (mut rest, mut chunk_kinds, mut record_kinds) = (&trace[16..], BTreeSet::new(), BTreeSet::new());
    while let Some(header) = rest.split_off(..20) {
        let [kind, stored, plain] = [0, 1, 2].map(|field| u32::from_le_bytes(header.as_chunks().0[field]));
        let stored = rest.split_off(..stored as usize).unwrap();
        let records =
            if kind == ZSTD { &zstd::bulk::decompress(stored, plain as usize).unwrap() } else { stored };
        let mut records = records;
        chunk_kinds.insert(kind);
        while let Some(&kind) = records.first() {
            record_kinds.insert(kind);
            Record::decode(&mut records).unwrap();
        }
    }
    assert_eq!(chunk_kinds, (1..=3).collect());
    assert_eq!(record_kinds, (1..=16).collect());
}

#[test]
fn the_example_in_the_manual_is_a_trace() {
    let page = include_str!("../../../docs/format.md");
    let listing = page.split("```hex\n").nth(1).unwrap().split("```").next().unwrap();
    let digits = listing.lines().flat_map(|line| line.split('#').next().unwrap().split_whitespace());
    let trace: Vec<_> = digits.map(|pair| u8::from_str_radix(pair, 16).unwrap()).collect();
    let line = r#"{"index":0,"process":0,"thread":1,"function":"glUnmapBuffer","args":{"target":34962},"result":1282,"returned":0}"#;
    assert_eq!(export(&trace).trim_end(), line);
    assert!(page.contains(line));
}

fn from_a_newer_minor_version() -> Vec<u8> {
    let parameters = [("portal", "out Portal"), ("sizes", "[Quad; 2]"), ("name", "Text")];
    let parameters = parameters.map(|(name, ty)| (name.to_owned(), ty.to_owned())).to_vec();
    let leave = |result, outputs| Return { thread: 0, time: 0, result, returned: Value::Absent, outputs };
    let args = vec![Value::Absent, vec![1, 2].into(), "0x10".into()];
    let records = encode([
        Record::Signature(Signature {
            id: 60000,
            name: "cuTeleport".into(),
            parameters,
            returns: "Status".into(),
        }),
        Record::Enter(Enter { id: 60000, thread: 0, time: 0, args }),
        Record::Return(leave(999, vec![(0, 7.into())])),
        Record::Unknown(UnknownRecord { kind: 200, bytes: vec![0xFF; 300] }),
        Record::Signature(glFinish.signature()),
        Record::Enter(Enter { id: glFinish.id, thread: 0, time: 0, args: Vec::new() }),
        Record::Return(leave(0, Vec::new())),
    ]);
    Container::new(1, 9).plain(&records).end()
}

#[test]
fn a_newer_minor_version_is_read_by_stepping_over_what_is_new() {
    let (entries, survey) = read(&from_a_newer_minor_version());
    let [new, old] = calls(&entries)[..] else { panic!("{entries:?}") };
    assert!(matches!(new.function.effect, Effect::Unknown(_)));
    assert_eq!((new.function.name, new.args[0].number(), new.result), ("cuTeleport", Some(7), Some(999)));
    assert_eq!((old.index, old.function.effect), (1, Effect::GlOrdering));
    assert!(survey.is_complete());
    assert_eq!(
        survey.caveats(),
        [
            "stepped over 1 call(s) that this version does not know: cuTeleport",
            "stepped over 1 record(s) that this version does not know"
        ]
    );
}

#[test]
fn what_is_new_survives_json_lines() {
    let trace = from_a_newer_minor_version();
    let (again, _) = read(&import(export(&trace)).unwrap());
    assert!(matches!(again[0], Entry::Other(Record::Recording(_))));
    assert_eq!(again[1..], read(&trace).0);
}

#[test]
fn a_newer_major_version_is_refused_with_the_remedy() {
    let error = Reader::new(&Container::new(2, 0).end()[..]).err().unwrap();
    assert_eq!(
        error.to_string(),
        "its format version 2.0 is newer than this cugltrace reads (1.x); upgrade cugltrace"
    );
}

#[test]
fn a_byte_or_short_that_1_0_recorded_with_its_whole_register_is_narrowed() {
    for (function, narrow) in [(&cuMemsetD8_v2, 0xFF), (&cuMemsetD16_v2, 0xFFFF)] {
        let args = [4096, u32::MAX.into(), 64].map(Value::Number).into();
        let (entries, survey) = read(&Container::of([
            Record::Signature(function.signature()),
            Record::Enter(Enter { id: function.id, thread: 0, time: 0, args }),
            Record::Return(Return {
                thread: 0,
                time: 0,
                result: 0,
                returned: Value::Absent,
                outputs: Vec::new(),
            }),
        ]));
        assert!(survey.is_complete());
        assert_eq!(calls(&entries)[0].args[1], Value::Number(narrow));
    }
}
