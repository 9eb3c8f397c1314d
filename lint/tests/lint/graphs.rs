//! What lint makes of a graph that the trace does not fully show. `tests/programs/graphs.c` has the rest.

use cugltrace_lint::Outcome;

use crate::script::assert_finds;

const POINTER: u64 = 0x7_0000_0000;
const MAP: &str = "cuGraphicsUnregisterResource(0xe)
    cuStreamCreate(0x51, 1)
    cuGraphicsMapResources(1, [0xb], 0x51)
    cuGraphicsResourceGetMappedPointer_v2(0x700000000, 4096, 0xb)";
const CAPTURE: &str = "cuStreamBeginCapture_v2(0x51, 0)
    cuMemsetD8Async(0x700000000, 0, 16, 0x51)
    cuStreamEndCapture(0x51, 0x61)";
const INSTANTIATE: &str = "cuGraphInstantiateWithFlags(0x62, 0x61, 0)";
const UPDATE: &str = "cuGraphExecUpdate_v2(0x62, 0x63, 0)";
const UNMAP: &str = "cuGraphicsUnmapResources(1, [0xb], 0x51)";
const LAUNCH: &str = "cuGraphLaunch(0x62, 0x51)";
const LATE: &[&str] = &["error[use-after-unmap]"];

/// The facts of two fills, of which the one at `position` writes the buffer and is the second to run.
fn two_fills(position: usize) -> String {
    let edge = [1 - position, position];
    let fill = [POINTER, 0, 0, 1, 16, 1];
    format!(
        r#" {{"facts": {{"graph_nodes": [1, 2, 2, 2], "graph_edges": {edge:?}, "node.{position}.fill": {fill:?}}}}}"#
    )
}

#[track_caller]
fn assert_launch(before_unmap: &[&str], expected: &[&str], is_counted: bool) {
    let Outcome { unseen, .. } =
        assert_finds(&[MAP, &before_unmap.join("\n"), UNMAP, LAUNCH].join("\n"), expected);
    let has_count = unseen.iter().any(|sentence| sentence.starts_with("1 graph launch could not be checked"));
    assert_eq!(has_count, is_counted, "{unseen:?}");
}

#[test]
fn a_graph_with_no_description_and_no_capture_is_counted() {
    assert_launch(&[INSTANTIATE], &[], true);
}

#[test]
fn a_capture_is_believed_until_the_program_has_something_to_update_it_with() {
    assert_launch(&[CAPTURE, INSTANTIATE], LATE, false);
    assert_launch(&[CAPTURE, INSTANTIATE, CAPTURE], &[], true);
    let another = "cuGraphInstantiateWithFlags(0x64, 0x61, 0)";
    assert_launch(&[CAPTURE, INSTANTIATE, CAPTURE, another], LATE, false);
    assert_launch(&[CAPTURE, INSTANTIATE, CAPTURE, CAPTURE, another], &[], true);
    let other_pointer = "glCreateBuffers(1, [2])
        glNamedBufferData(2, 4096, null, GL_DYNAMIC_DRAW)
        cuGraphicsGLRegisterBuffer(0xc, 2, 0)
        cuGraphicsMapResources(1, [0xc], 0x51)
        cuGraphicsResourceGetMappedPointer_v2(0x800000000, 4096, 0xc)
        cuGraphicsUnmapResources(1, [0xc], 0x51)";
    assert_launch(&[CAPTURE, INSTANTIATE, other_pointer], &[], true);
}

#[test]
fn a_description_counts_and_not_the_capture() {
    let edited = format!(r#"{INSTANTIATE} {{"facts": {{"graph_nodes": [1, 2]}}}}"#);
    assert_launch(&[CAPTURE, &edited], &[], false);
}

#[test]
fn conditional_unread_and_unknown_nodes_are_counted() {
    for nodes in ["[1, 13]", r#"[1, 0], "node.0.unread": 1"#, "[1, 99]", "[1, 4]"] {
        assert_launch(&[&format!(r#"{INSTANTIATE} {{"facts": {{"graph_nodes": {nodes}}}}}"#)], &[], true);
    }
}

#[test]
fn a_change_that_cannot_be_placed_is_no_proof() {
    let instantiate = INSTANTIATE.to_owned() + &two_fills(1);
    let (same, reordered) = (UPDATE.to_owned() + &two_fills(1), UPDATE.to_owned() + &two_fills(0));
    let disable = "cuGraphNodeSetEnabled(0x62, 2, 0)";
    let set = r#"cuGraphExecMemsetNodeSetParams(0x62, 2, 8, 0xd1) {"facts": {"graph_nodes": [2, 2]}}"#;
    assert_launch(&[&instantiate, &reordered], LATE, false);
    assert_launch(&[&instantiate, UPDATE], &[], true);
    for change in [disable, set] {
        assert_launch(&[&instantiate, &same, change], &[], false);
        assert_launch(&[&instantiate, &reordered, change], &[], true);
    }
    assert_launch(&[&instantiate, disable, &reordered], &[], true);
}

#[test]
fn a_node_keeps_its_address_after_the_resource_is_unregistered() {
    let (instantiate, unregister) =
        (INSTANTIATE.to_owned() + &two_fills(1), "cuGraphicsUnregisterResource(0xb)");
    assert_finds(&[MAP, &instantiate, UNMAP, unregister, LAUNCH].join("\n"), LATE);
    // The driver took this node later, so the address has gone to other memory.
    assert_finds(&[MAP, UNMAP, unregister, &instantiate, LAUNCH].join("\n"), &[]);
}

#[test]
fn a_graph_may_read_what_it_has_written_to_a_write_discard_buffer() {
    let script = |first: &str| {
        let flags = "cuGraphicsResourceSetMapFlags_v2(0xb, 2)";
        let (begin, end) = ("cuStreamBeginCapture_v2(0x51, 0)", "cuStreamEndCapture(0x51, 0x61)");
        let read = "cuMemcpyDtoHAsync_v2(_, 0x700000000, 16, 0x51)";
        [flags, MAP, begin, first, read, end, INSTANTIATE, LAUNCH, UNMAP].join("\n")
    };
    assert_finds(&script("cuMemsetD8Async(0x700000000, 0, 4096, 0x51)"), &[]);
    assert_finds(&script(""), &["warning[access-against-flags]"]);
}
