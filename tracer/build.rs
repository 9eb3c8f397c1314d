//! Builds the libraries that are loaded into traced programs, for `src/libraries.rs` to embed.
//!
//! `cargo install` delivers only binaries, and Cargo cannot yet make one crate depend on another's
//! shared library, so this runs Cargo again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const PACKAGES: &[&str] =
    &["cugltrace-preload", "cugltrace-libcuda", "cugltrace-libcudart12", "cugltrace-libcudart13"];
const PROFILE: &str = "guest";

fn main() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. One folder in TARGET serves every profile and clippy.
    let is_usual_layout = out.ancestors().nth(2).is_some_and(|folder| folder.ends_with("build"));
    let folder = out.ancestors().nth(4).filter(|_| is_usual_layout).unwrap_or(&out).join("embedded");

    let status = Command::new(variable("CARGO"))
        .args(["build", "--profile", PROFILE, "--target", &target, "--target-dir"])
        .arg(&folder)
        .args(PACKAGES.iter().flat_map(|package| ["--package", package]))
        // Entry points find their caller through the frame pointer. Flags meant for the tool, such as a
        // sanitizer's, have no place in another program.
        .env("CARGO_ENCODED_RUSTFLAGS", "-Cforce-frame-pointers=yes")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .status()
        .expect("Cargo runs");
    assert!(status.success(), "the libraries for traced programs did not build");

    let mut inputs = BTreeSet::from([PathBuf::from("../Cargo.lock")]);
    for name in PACKAGES.iter().map(|package| package.replace('-', "_")) {
        let library = folder.join(&target).join(PROFILE).join(format!("lib{name}.so"));
        println!("cargo::rustc-env={name}={}", library.display());
        for source in sources_of(&library) {
            inputs.extend(
                source.ancestors().map(|folder| folder.join("Cargo.toml")).filter(|path| path.is_file()),
            );
            inputs.insert(source);
        }
    }
    for input in inputs {
        println!("cargo::rerun-if-changed={}", input.display());
    }
}

/// The workspace's files that a library was built from. Cargo lists them beside it, as a rule for `make`.
fn sources_of(library: &Path) -> Vec<PathBuf> {
    let rule = fs::read_to_string(library.with_extension("d")).expect("Cargo lists a library's sources");
    let words = rule.replace("\\ ", "\0");
    words.split_whitespace().skip(1).map(|word| word.replace('\0', " ").into()).collect()
}
