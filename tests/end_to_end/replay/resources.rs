//! `--until`, `--save-resources` and `--window`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use super::{BACKENDS, column, edited, last, recorded, replay};
use crate::support::{Run, calls, command};

const TEXTURE: &str = "contents/ok_texture_round_trip";

fn index_of(trace: &str, function: &str) -> String {
    last(&mut calls(&recorded(trace)), function)["index"].to_string()
}

#[test]
fn until_stops_there_and_gives_each_resources_state() {
    let trace = "driver/report_persistent_map_then_register";
    for backend in BACKENDS {
        for (function, state) in
            [("cuGraphicsGLRegisterBuffer", "registered"), ("cuGraphicsMapResources", "mapped")]
        {
            let index = index_of(trace, function);
            let report = replay(backend, &recorded(trace), &[&"--until", &index]).exits(0).json();
            assert_eq!(column(&report, "resources", "state"), [state]);
            assert_eq!(report["resources"][0]["since"].to_string(), index);
            assert!(column(&report, "reproduced", "call").is_empty());
        }
        replay(backend, &recorded(trace), &[&"--until", &"9999"]).refuses(2, "past its last call");
    }
}

#[test]
fn saved_resources_hold_the_bytes_of_that_moment() {
    for backend in BACKENDS {
        let folder = tempfile::tempdir().unwrap();
        let save = |trace, function| {
            let flags: [&dyn AsRef<_>; 4] =
                [&"--until", &index_of(trace, function), &"--save-resources", &folder.path()];
            let report = replay(backend, &recorded(trace), &flags).exits(0).json();
            report["resources"][0]["files"][0].as_str().unwrap().to_owned()
        };
        for (function, byte) in [("cuGraphicsMapResources", 0x11), ("cuGraphicsUnmapResources", 0x22)] {
            let file = BufReader::new(File::open(save(TEXTURE, function)).unwrap());
            let mut pixels = vec![0; 64 * 64 * 4];
            let image = png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
            assert!((image.width, image.height) == (64, 64) && pixels.iter().all(|&pixel| pixel == byte));
        }
        assert_eq!(
            fs::read(save("contents/ok_buffer_round_trip", "cuGraphicsUnmapResources")).unwrap(),
            [0x22; 4096]
        );
    }
}

/// Ends its process, however the test ends.
struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        // SIGTERM lets an X server remove its socket.
        let _ = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
        let _ = self.0.wait();
    }
}

#[test]
fn the_window_shows_the_shared_texture() {
    let folder = tempfile::tempdir().unwrap();
    // Every texel that CUDA writes becomes orange.
    let trace = edited(folder.path(), &recorded(TEXTURE), |lines| {
        for line in lines.iter_mut().filter(|line| line["event"] == "blob") {
            line["bytes"] = line["bytes"].as_str().unwrap().replace("22222222", "f08010ff").into();
        }
    });
    let mut server = Command::new("Xvfb");
    server.args(["-displayfd", "1", "-screen", "0", "640x640x24", "-fbdir"]).arg(folder.path());
    let mut server = Started(server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let display = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let mut player = command();
    player.args(["replay", "--backend", "gl", "--window"]).arg(trace).env("DISPLAY", format!(":{display}"));
    let mut player = Started(player.stdout(Stdio::null()).spawn().unwrap());

    // The screenshot is an XWD file, whose pixels are blue, green, red and a spare byte.
    let is_shown = || {
        sleep(Duration::from_millis(100));
        assert_eq!(player.0.try_wait().unwrap(), None);
        let screen = fs::read(folder.path().join("Xvfb_screen0")).unwrap();
        screen.rchunks(4).filter(|pixel| pixel.starts_with(&[0x10, 0x80, 0xf0])).count() == 512 * 512
    };
    assert!(std::iter::repeat_with(is_shown).take(600).any(|is_shown| is_shown));
}

#[test]
fn a_window_needs_a_display() {
    Run::of(command().args(["replay", "--window"]).arg(recorded(TEXTURE)).env_remove("DISPLAY"))
        .refuses(2, "cannot open a window");
}
