//! What a program repeats, and the time that it loses.

use crate::script::assert_finds;

/// The keys of a call that takes this many microseconds.
fn taking(microseconds: u32) -> String {
    format!(r#"{{"started": 1, "ended": {}}}"#, 1 + microseconds)
}

fn registrations(count: u32, between: impl Fn(u32) -> String, flags: impl Fn(u32) -> u32) -> String {
    let round = |round| {
        format!(
            "cuGraphicsUnregisterResource(0xb) {}\n{}\ncuGraphicsGLRegisterBuffer(0xb, 1, {}) {}\n",
            taking(200),
            between(round),
            flags(round),
            taking(300)
        )
    };
    (0..count).map(round).collect()
}

#[test]
fn registering_again_gives_the_time_of_both_calls() {
    let outcome =
        assert_finds(&registrations(20, |_| String::new(), |_| 0), &["warning[registered-every-frame]"]);
    assert_eq!(
        outcome.findings[0].message,
        "buffer 1 was registered again 20 times with no new storage: 10.0 ms lost, 0.500 ms each time"
    );
}

#[test]
fn registering_seldom_or_for_a_reason_is_no_habit() {
    let resize = |round| format!("glNamedBufferData(1, {}, null, GL_DYNAMIC_DRAW)", 64 + round);
    assert_finds(&registrations(9, |_| String::new(), |_| 0), &[]);
    assert_finds(&registrations(20, resize, |_| 0), &[]);
    assert_finds(&registrations(20, |_| String::new(), |round| round % 2), &[]);
}

const RELEASE: &str = "eglMakeCurrent(1, 0, 0, 0) = 1\n";

fn step(thread: u32, maps: usize) -> String {
    let hand_off = format!(
        "cuGraphicsMapResources(1, [0xb], 0) @{thread} {}\ncuGraphicsUnmapResources(1, [0xb], 0) @{thread}\n",
        taking(2000)
    );
    format!(
        "eglMakeCurrent(1, 0, 0, 0xc1) = 1 @{thread} {}\ncuCtxSetCurrent(0xd1) @{thread}\n{}eglMakeCurrent(1, 0, 0, 0) = 1 @{thread}\n",
        taking(1000),
        hand_off.repeat(maps)
    )
}

fn exit(thread: u32) -> String {
    format!("{{\"event\": \"thread_exit\", \"thread\": {thread}}}\n")
}

#[test]
fn each_new_thread_adds_its_setup_and_first_map() {
    let steps: String = (1..=7).map(|thread| step(thread, 2) + &exit(thread)).collect();
    let outcome = assert_finds(&format!("{RELEASE}{steps}"), &["note[mapped-on-new-threads]"]);
    assert_eq!(
        outcome.findings[0].message,
        "buffer 1 was mapped from 6 new threads in turn: 18.0 ms lost, 3.000 ms each time"
    );
}

#[test]
fn a_pool_and_long_lived_workers_are_no_habit() {
    let pool: String = (1..=8).map(|thread| step(thread, 1)).chain((1..=8).map(exit)).collect();
    let workers: String = (1..=8).map(|thread| step(thread, 20) + &exit(thread)).collect();
    for steps in [pool, workers] {
        assert_finds(&format!("{RELEASE}{steps}"), &[]);
    }
}
