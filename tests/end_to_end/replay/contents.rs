//! Comparing the bytes that are read back.

use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};

use super::{BACKENDS, edited, last, recorded, replay, written};
use crate::support::{Run, calls, cugltrace, repository};

/// Gives the last call of `function` contents of its own, with one bit flipped.
fn flip_byte(lines: &mut Vec<Json>, function: &str, offset: usize) {
    const UNUSED_BLOB: u64 = 1 << 40;
    let blob = std::mem::replace(&mut last(lines, function)["contents"][0]["blob"], UNUSED_BLOB.into());
    let mut copy = lines.iter().find(|line| line["event"] == "blob" && line["blob"] == blob).unwrap().clone();
    let mut hex = copy["bytes"].as_str().unwrap().to_owned();
    let byte = u8::from_str_radix(&hex[2 * offset..][..2], 16).unwrap();
    hex.replace_range(2 * offset..2 * offset + 2, &format!("{:02x}", byte ^ 1));
    (copy["blob"], copy["bytes"]) = (UNUSED_BLOB.into(), hex.into());
    lines.insert(1, copy);
}

#[track_caller]
fn names_the_flipped_byte(trace: &Path, function: &str, offset: usize) {
    let folder = tempfile::tempdir().unwrap();
    let flipped = edited(folder.path(), trace, |lines| flip_byte(lines, function, offset));
    for backend in BACKENDS {
        assert!(
            replay(backend, trace, &[]).exits(0).json()["compared_bytes"].as_u64().unwrap() > offset as u64
        );
        let report = replay(backend, &flipped, &[]).exits(1).json();
        assert_eq!(report["diverged"][0]["call"], last(&mut calls(trace), function)["index"], "{report}");
        assert_eq!(report["diverged"][0]["offset"], offset, "{report}");
    }
}

#[test]
fn a_difference_is_named_by_call_and_offset() {
    names_the_flipped_byte(&recorded("contents/ok_texture_round_trip"), "glGetTexImage", 1000);
    names_the_flipped_byte(&recorded("contents/ok_buffer_round_trip"), "cuGraphicsUnmapResources", 77);
    names_the_flipped_byte(&recorded("contents/ok_persistent_staging_copy"), "cuMemcpyDtoH_v2", 0);
}

#[test]
fn what_a_kernel_wrote_is_restored_and_not_compared() {
    let folder = tempfile::tempdir().unwrap();
    let trace = recorded("contents/ok_kernel_on_stream");
    // The byte that GL reads back is the kernel's, so it is right only if it was restored.
    names_the_flipped_byte(&trace, "glGetNamedBufferSubData", 0);
    let flipped = edited(folder.path(), &trace, |lines| flip_byte(lines, "cuGraphicsUnmapResources", 9));
    for backend in BACKENDS {
        replay(backend, &flipped, &[]).exits(0);
    }
}

#[test]
fn contents_from_far_back_are_read_again_from_the_trace() {
    const PIECE: usize = 64 << 10;
    // The first spans chunks, and the second lies between its pieces.
    let sizes = [40 * PIECE + 5, 7, 3 * PIECE, 3 * PIECE];
    let pieces = |blob: usize| {
        (0..sizes[blob]).step_by(PIECE).map(move |offset| {
            let bytes = format!("{:02x}", 1 + blob + offset / PIECE).repeat(PIECE.min(sizes[blob] - offset));
            json!({"event": "blob", "blob": blob, "offset": offset, "bytes": bytes})
        })
    };
    let transfer = |function: &str, blob: usize| {
        let contents = json!([{"of": {"parameter": {"position": 3}}, "blob": blob, "size": sizes[blob]}]);
        json!({"function": function, "args": {"buffer": 1, "offset": 0, "size": sizes[blob]}, "contents": contents})
    };
    let mut lines = vec![
        json!({"function": "glCreateBuffers", "args": {"n": 1, "buffers": [1]}}),
        json!({"function": "glNamedBufferData", "args": {"buffer": 1, "size": sizes[0], "data": null, "usage": "GL_STATIC_DRAW"}}),
    ];
    lines.extend(pieces(0).take(2).chain(pieces(1)).chain(pieces(0).skip(2)));
    for blob in [2, 3] {
        lines.extend(pieces(blob).chain([transfer("glNamedBufferSubData", blob)]));
    }
    for blob in [0, 1] {
        lines.extend(
            ["glNamedBufferSubData", "glGetNamedBufferSubData"].map(|function| transfer(function, blob)),
        );
    }
    let folder = tempfile::tempdir().unwrap();
    let trace = edited(folder.path(), &written(folder.path(), ""), |start| {
        start[0]["contents"] = true.into();
        start.extend(lines);
    });
    for backend in BACKENDS {
        assert_eq!(replay(backend, &trace, &[]).exits(0).json()["compared_bytes"], sizes[0] + sizes[1]);
    }
}

#[test]
fn writes_through_mappings_replay_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let (program, trace) = (folder.path().join("glbench"), folder.path().join("glbench.cugl"));
    Run::of(Command::new("cc").arg(repository("bench/glbench.c")).arg("-o").arg(&program).args([
        "-lEGL",
        "-lGL",
        "-lpthread",
    ]))
    .exits(0);
    let record =
        |mode| cugltrace(&[&"record", &"--contents", &"-o", &trace, &"--", &program, &mode, &"50"]).exits(0);
    record("b");
    names_the_flipped_byte(&trace, "glGetBufferSubData", 200);
    // The page that is read back was written through a persistent mapping, and copied while that was open.
    record("d");
    assert_eq!(replay("gl", &trace, &[]).exits(0).json()["compared_bytes"], 4096);
}
