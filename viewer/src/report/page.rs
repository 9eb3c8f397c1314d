//! Puts the page's files and a trace's data together as one HTML file.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;

const HTML: &str = include_str!("../../page/index.html");
const STYLE: &str = include_str!("../../page/style.css");
/// Each after those that it imports.
const MODULES: [&str; 21] = [
    include_str!("../../page/dom.js"),
    include_str!("../../page/track.js"),
    include_str!("../../page/trace.js"),
    include_str!("../../page/focus.js"),
    include_str!("../../page/pen.js"),
    include_str!("../../page/states.js"),
    include_str!("../../page/scale.js"),
    include_str!("../../page/lanes.js"),
    include_str!("../../page/timeline.js"),
    include_str!("../../page/memory.js"),
    include_str!("../../page/calls.js"),
    include_str!("../../page/panels.js"),
    include_str!("../../page/controls.js"),
    include_str!("../../page/types.js"),
    include_str!("../../page/numbers.js"),
    include_str!("../../page/raster.js"),
    include_str!("../../page/layouts.js"),
    include_str!("../../page/picture.js"),
    include_str!("../../page/contents.js"),
    include_str!("../../page/address.js"),
    include_str!("../../page/main.js"),
];
const COMPRESSION_LEVEL: u8 = 3;

/// Whether `text` starts as a page does.
pub fn is_start_of_page(text: &str) -> bool {
    text.starts_with("<!doctype html>") && text.contains("<title>cugltrace</title>\n    <style>")
}

/// A page that is being written. Whatever comes from a trace goes in as JSON or base64, never as markup.
pub(super) struct Page<W> {
    out: W,
    rest: &'static str,
}

impl<W: Write> Page<W> {
    pub(super) fn start(out: W) -> io::Result<Self> {
        let mut page = Self { out, rest: HTML };
        page.copy_up_to("<!-- style -->")?;
        write!(page.out, "<style>\n{STYLE}</style>")?;
        page.copy_up_to("<!-- data -->")?;
        Ok(page)
    }

    /// Adds bytes that `unpack(id)` gives the page's script.
    pub(super) fn embed(&mut self, id: &str, bytes: &[u8]) -> io::Result<()> {
        let text =
            BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, COMPRESSION_LEVEL));
        writeln!(self.out, r#"<script id="{id}" type="application/octet-stream">{text}</script>"#)
    }

    pub(super) fn embed_words(&mut self, id: &str, words: &[u32]) -> io::Result<()> {
        self.embed(id, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    pub(super) fn finish(mut self, report: &impl Serialize) -> io::Result<()> {
        // Only a `<` can end a script element.
        let json = serde_json::to_string(report)?.replace('<', r"\u003c");
        write!(self.out, r#"<script id="report" type="application/json">{json}</script>"#)?;
        self.copy_up_to("<!-- script -->")?;
        // The modules become one, which needs no bundler as long as their top-level names differ.
        writeln!(self.out, r#"<script type="module">"#)?;
        for line in
            MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "))
        {
            writeln!(self.out, "{}", line.strip_prefix("export ").unwrap_or(line))?;
        }
        write!(self.out, "</script>{}", self.rest)
    }

    fn copy_up_to(&mut self, marker: &str) -> io::Result<()> {
        let (before, after) = self.rest.split_once(marker).expect("index.html has each marker");
        self.rest = after;
        self.out.write_all(before.as_bytes())
    }
}
