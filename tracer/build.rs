//! Builds the libraries that are loaded into traced programs, for `src/libraries.rs` to embed.
//!
//! `cargo install` delivers only binaries, and Cargo cannot yet make one crate depend on another's
//! shared library, so this runs Cargo again.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const PACKAGES: [&str; 2] = ["cugltrace-hooks", "cugltrace-simulator"];
/// What they are made from, relative to this crate.
const SOURCES: &[&str] = &[
    "hooks",
    "simulator",
    "capture",
    "channel",
    "../driver",
    "../format/src",
    "../model/src",
    "../Cargo.toml",
    "../Cargo.lock",
];
const PROFILE: &str = "guest";

fn main() {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. One folder in TARGET serves every profile and clippy.
    let is_usual_layout = out.ancestors().nth(2).is_some_and(|folder| folder.ends_with("build"));
    let folder = out.ancestors().nth(4).filter(|_| is_usual_layout).unwrap_or(&out).join("embedded");

    let status = Command::new(variable("CARGO"))
        .args(["build", "--profile", PROFILE, "--target", &target, "--target-dir"])
        .arg(&folder)
        .args(PACKAGES.iter().flat_map(|package| ["--package", package]))
        // Hooks find their caller through the frame pointer. Flags meant for the tool, such as a
        // sanitizer's, have no place in another program.
        .env("CARGO_ENCODED_RUSTFLAGS", "-Cforce-frame-pointers=yes")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .status()
        .expect("Cargo runs");
    assert!(status.success(), "the libraries for traced programs did not build");
    println!("cargo::rustc-env=GUEST_LIBRARIES={}", folder.join(target).join(PROFILE).display());
}
