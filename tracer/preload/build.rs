//! Tells the crate whether it is being built with frame pointers.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(frame_pointers)");
    let flags = std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if flags.contains("force-frame-pointers=yes") {
        println!("cargo::rustc-cfg=frame_pointers");
    }
}
