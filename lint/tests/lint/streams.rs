//! What orders work between a map and its unmap.

use cugltrace_lint::Severity;

use crate::script::{assert_finds, functions, launch, lint_shared, tags};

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

const MAY_RACE: &[&str] = &["note[unsynchronized-stream]"];

#[test]
fn a_host_function_orders_work_once_it_has_started() {
    let watched = r#"cuLaunchHostFunc(0x51, 1, 0) {"facts": {"host_function": 7}}"#;
    let starts = |number| {
        format!(r#"{{"event": "facts", "thread": 9, "detail": {{"host_function_starts": {number}}}}}"#)
    };
    for (after, expected) in [
        (format!("{watched}\n{}", starts(7)), &[][..]),
        (format!("{watched}\n{}", starts(8)), RACE),
        ("cuLaunchHostFunc(0x51, 1, 0)".to_owned(), MAY_RACE),
        ("cuLaunchHostFunc(0x52, 1, 0)".to_owned(), RACE),
    ] {
        assert_finds(&frame("0", "glFinish()", "0x51", &after), expected);
    }
}

#[test]
fn other_processes_and_apis_may_order_work() {
    for (after, expected) in [
        ("cuSignalExternalSemaphoresAsync([5], 0, 1, 0x51)", MAY_RACE),
        ("cuWaitExternalSemaphoresAsync([5], 0, 1, 0)", MAY_RACE),
        ("cuWaitExternalSemaphoresAsync([5], 0, 1, 0x51)", RACE),
        ("cuEventCreate(0xe2, 6)\ncuEventRecord(0xe2, 0x51)", MAY_RACE),
        ("cuStreamWaitEvent(0, 0xe9, 0)", MAY_RACE),
    ] {
        assert_finds(&frame("0", "glFinish()", "0x51", after), expected);
    }
}

#[test]
fn a_download_into_memory_of_unknown_kind_may_have_waited() {
    let download = "cuMemAlloc_v2(0x800000000, 64)\ncuMemcpyDtoHAsync_v2(_, 0x800000000, 64, 0x51)";
    for (facts, expected) in
        [("", MAY_RACE), (r#""memory_types": [2, 0]"#, &[]), (r#""memory_types": [2, 1]"#, RACE)]
    {
        assert_finds(
            &frame("0", "glFinish()", "0x51", &format!(r#"{download} {{"facts": {{{facts}}}}}"#)),
            expected,
        );
    }
}

#[test]
fn a_result_that_ends_the_use_of_cuda_is_not_blamed_on_later_calls() {
    for (result, is_kernels) in [(226, true), (721, true), (810, false), (911, false)] {
        let script = format!(
            "{}
            cuCtxSynchronize() -> {result}
            cuGraphicsMapResources(1, [0xb], 0) -> {result}
            cuGraphicsMapResources(1, [0xe], 0) -> {result}",
            launch(0, "0")
        );
        let outcome = lint_shared(&script);
        let errors: Vec<_> =
            outcome.findings.iter().filter(|finding| finding.severity == Severity::Error).collect();
        let [error] = errors[..] else { panic!("{result}: {:?}", tags(&outcome)) };
        assert_eq!((error.rule.id, error.message.contains("kernel")), ("device-fault", is_kernels));
    }
}
