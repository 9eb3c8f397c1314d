//! What orders work between a map and its unmap.

use crate::script::{assert_finds, functions, launch};

const RACE: &[&str] = &["error[unsynchronized-stream]"];

/// Maps and unmaps in `outer`, around a launch in `inner`. Streams 0x51 and 0x52 are non-blocking, and 0x53 blocks.
fn frame(outer: &str, before: &str, inner: &str, after: &str) -> String {
    format!(
        "cuGraphicsUnregisterResource(0xe)
        cuStreamCreate(0x51, 1)
        cuStreamCreate(0x52, 1)
        cuStreamCreate(0x53, 0)
        cuEventCreate(0xe1, 0)
        cuGraphicsMapResources(1, [0xb], {outer})
        cuGraphicsResourceGetMappedPointer_v2(0x700000000, 4096, 0xb)
        {before}
        {}
        {after}
        cuGraphicsUnmapResources(1, [0xb], {outer})",
        launch(0x7_0000_0100, inner)
    )
}

#[test]
fn the_default_stream_orders_only_blocking_streams() {
    for (outer, inner, expected) in [
        ("0", "0x53", &[][..]),
        ("0x53", "0", &[]),
        ("0", "2", &[]),
        ("0", "0x51", RACE),
        ("2", "0x53", RACE),
    ] {
        assert_finds(&frame(outer, "", inner, ""), expected);
    }
}

#[test]
fn both_ends_need_ordering() {
    let fork = "cuEventRecord(0xe1, 0x51)\ncuStreamWaitEvent(0x52, 0xe1, 0)";
    let join = "cuEventRecord(0xe1, 0x52)\ncuStreamWaitEvent(0x51, 0xe1, 0)";
    assert_finds(&frame("0x51", fork, "0x52", join), &[]);
    assert_finds(&frame("0x51", fork, "0x52", ""), RACE);
    assert_finds(&frame("0x51", "", "0x52", join), RACE);
    assert_finds(
        &frame(
            "0x51",
            &format!("{fork}\ncuEventRecord(0xe1, 0x52)"),
            "0x52",
            "cuStreamWaitEvent(0x51, 0xe1, 0)",
        ),
        RACE,
    );
}

#[test]
fn a_race_at_both_ends_is_one_occurrence_that_shows_both() {
    let outcome = assert_finds(&frame("0x51", "", "0x52", ""), RACE);
    assert_eq!(
        functions(&outcome.findings[0]),
        ["cuGraphicsMapResources", "cuLaunchKernel", "cuGraphicsUnmapResources"]
    );
}

#[test]
fn a_wait_orders_only_what_has_finished() {
    for (after, expected) in [
        ("cuStreamSynchronize(0x52)", &[][..]),
        ("cuCtxSynchronize()", &[]),
        ("cuEventRecord(0xe1, 0x52)\ncuEventSynchronize(0xe1)", &[]),
        ("cuStreamQuery(0x52)", &[]),
        ("cuStreamQuery(0x52) -> 600", RACE),
        ("cuStreamSynchronize(0x53)", RACE),
    ] {
        assert_finds(&frame("0x51", "cuStreamSynchronize(0x51)", "0x52", after), expected);
    }
}

#[test]
fn order_carries_through_a_third_stream() {
    let relay = "cuEventRecord(0xe1, 0x52)\ncuStreamWaitEvent(0x53, 0xe1, 0)\ncuEventRecord(0xe1, 0x53)\ncuStreamWaitEvent(0x51, 0xe1, 0)";
    assert_finds(&frame("0x51", "cuCtxSynchronize()", "0x52", relay), &[]);
}

#[test]
fn work_in_a_chain_of_streams_is_ordered_by_its_last_link() {
    let chain = |links: u64, is_linked: bool| {
        let mut script = "cuEventRecord(0xe1, 0x52)\n".to_owned();
        for stream in 0x100..0x100 + links {
            let wait =
                if is_linked { format!("cuStreamWaitEvent({stream}, 0xe1, 0)") } else { String::new() };
            let work = launch(0x7_0000_0100, &stream.to_string());
            script +=
                &format!("cuStreamCreate({stream}, 1)\n{wait}\n{work}\ncuEventRecord(0xe1, {stream})\n");
        }
        script
    };
    let run =
        |after: &str, expected| assert_finds(&frame("0x51", "cuCtxSynchronize()", "0x52", after), expected);
    let join = "cuStreamWaitEvent(0x51, 0xe1, 0)";
    run(&(chain(3, true) + join), &[]);
    run(&chain(3, true), RACE);
    run(&(chain(1, false) + join), RACE);
    // A clock for each link that named all those before it would pass the limit on objects.
    assert_eq!(run(&(chain(10_000, true) + join), &[]).overflow, None);
}

#[test]
fn captured_work_counts_when_its_graph_is_launched() {
    let script = |order: [&str; 2]| {
        format!(
            "cuGraphicsUnregisterResource(0xe)
            cuStreamCreate(0x51, 1)
            cuGraphicsMapResources(1, [0xb], 0x51)
            cuGraphicsResourceGetMappedPointer_v2(0x700000000, 4096, 0xb)
            cuStreamBeginCapture_v2(0x51, 0)
            cuMemsetD8Async(0x700000000, 0, 16, 0x51)
            cuStreamEndCapture(0x51, 0x61)
            cuGraphInstantiateWithFlags(0x62, 0x61, 0)
            {}",
            order.join("\n")
        )
    };
    let (run, unmap) = ("cuGraphLaunch(0x62, 0x51)", "cuGraphicsUnmapResources(1, [0xb], 0x51)");
    assert_finds(&script([run, unmap]), &[]);
    assert_finds(&script([unmap, run]), &["error[use-after-unmap]"]);
}
