//! The interactive report: one HTML file that opens offline.
//!
//! The trace is read twice. The first reading finds its shared resources and what they held, and
//! so settles what the page keeps. The second writes that.

mod budget;
mod contents;
mod findings;
mod page;
mod rows;
mod shape;

use std::collections::BTreeSet;
use std::io::{self, Read, Write};

use cugltrace_format::names::{self, counted, printable};
use cugltrace_format::record::BlobPiece;
use cugltrace_format::{Reader, Record, Survey, spell};
use cugltrace_lint::Outcome;
use cugltrace_model::{Scene, Step};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::inventory::{Inventory, Observer, Time};
use crate::objects::ObjectUse;
use crate::overview::{self, Row};
use crate::{TooManyObjects, follow};
use contents::{HandOff, HandOffs, Observation};
use findings::Finding;
use page::Page;
pub use page::is_start_of_page;
use rows::{Builder, Columns, Omission};
use shape::Shape;

/// Later resources get no lane unless a finding is about them.
const MOST_LANES: usize = 10_000;

/// How much of a trace a page holds.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The most calls.
    pub calls: u64,
    /// The most bytes of contents, before compression.
    pub contents: u64,
}

/// What a first reading of a trace has found.
pub struct Plan {
    outcome: Outcome,
    inventory: Inventory,
    survey: Survey,
    first_pass: FirstPass,
}

struct FirstPass {
    /// The calls that findings and observations point to.
    notable: BTreeSet<u64>,
    hand_offs: HandOffs,
}

impl Observer for FirstPass {
    fn call(&mut self, scene: &Scene, _: &[ObjectUse]) -> bool {
        self.hand_offs.note_call(scene);
        self.notable.contains(&scene.call.index)
    }

    fn record(&mut self, record: &Record) {
        if let Record::Blob(piece) = record {
            self.hand_offs.note_piece(piece);
        }
    }
}

/// As `Report` in `page/trace.js`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    title: String,
    summary: String,
    caveats: Vec<String>,
    facts: Vec<Row>,
    has_contents: bool,
    findings: Vec<Finding>,
    silenced: usize,
    resources: Vec<Resource>,
    threads: Vec<String>,
    streams: Vec<String>,
    omissions: Vec<Omission>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    name: String,
    storage: String,
    times: [Time; 4],
    /// What GL takes a pixel buffer for.
    picture: Option<Shape>,
    hand_offs: Vec<HandOff>,
    observations: Vec<Observation>,
}

impl Plan {
    /// Reads the trace to its end. `outcome` is what lint made of it.
    pub fn of(reader: &mut Reader<impl Read>, outcome: Outcome) -> Result<Self, TooManyObjects> {
        let steps = outcome.findings.iter().flat_map(|finding| &finding.steps);
        let notable = steps.map(|step| step.call.index).collect();
        let mut first_pass = FirstPass { notable, hand_offs: HandOffs::default() };
        let inventory = Inventory::of(reader, &mut first_pass)?;
        Ok(Self { outcome, inventory, survey: reader.survey().clone(), first_pass })
    }

    /// Writes the page from the same trace, opened again. `name` is its title if the trace has no
    /// command. Gives a sentence for each thing that was left out.
    pub fn write(
        mut self,
        mut reader: Reader<impl Read>,
        name: &str,
        limits: Limits,
        out: impl Write,
    ) -> io::Result<Vec<String>> {
        let listed = self.inventory.listed.iter().enumerate();
        let lanes: Vec<_> =
            listed.filter(|(at, listed)| *at < MOST_LANES || listed.is_wanted).map(|(at, _)| at).collect();
        let mut resources = self.resources(&lanes);
        let notable = &mut self.first_pass.notable;
        notable.extend(resources.iter().flat_map(|resource| &resource.observations).map(|seen| seen.call));
        let kept_calls = budget::calls_to_keep(self.survey.calls, limits.calls, notable);
        let mut hand_offs: Vec<_> = resources.iter_mut().map(|resource| &mut resource.hand_offs).collect();
        let kept = budget::keep_hand_offs(&mut hand_offs, limits.contents, notable);

        let mut page = Page::start(out)?;
        let mut builder = Builder::new(&self.inventory, &lanes, &kept_calls);
        let mut blobs = Blobs { sizes: kept.blobs, unfinished: FxHashMap::default() };
        follow::walk(&mut reader, |step, suite| {
            match step {
                // A trace that is still being recorded has grown since the first reading.
                Step::Call(step) if step.call.index < self.survey.calls => builder.call(step, suite),
                Step::Record { record: Record::Blob(piece), .. } => blobs.add(piece, &mut page)?,
                Step::Record { record, .. } => builder.record(record),
                Step::Call(_) | Step::CallAfterGap(_) => {}
            }
            Ok(())
        })?;
        let columns = builder.finish();
        embed_columns(&columns, &mut page)?;

        let left_out = self.left_out(&columns, lanes.len(), kept.left_out, limits);
        let (overview, survey) = (&self.inventory.overview, &self.survey);
        let command =
            Some(overview::command(&survey.recording.command)).filter(|command| !command.is_empty());
        let origins: Vec<_> = lanes.iter().map(|&position| self.inventory.listed[position].origin).collect();
        let (failure, of_trace) = (survey.exit.and_then(spell::failure), survey.caveats());
        let caveats = failure.iter().chain(&of_trace).chain(&self.outcome.unseen).chain(&left_out);
        page.finish(&Report {
            title: printable(command.as_deref().unwrap_or(name)).into_owned(),
            summary: format!("{}; {}", overview.totals(survey), overview.ending(survey)),
            caveats: caveats.map(|caveat| printable(caveat).into_owned()).collect(),
            facts: [overview.program(survey), overview.machine(&survey.recording)].concat(),
            has_contents: survey.recording.contents,
            findings: self.outcome.findings.iter().map(|finding| Finding::new(finding, &origins)).collect(),
            silenced: self.outcome.silenced.len(),
            resources,
            threads: columns.threads,
            streams: columns.streams,
            omissions: columns.omissions,
        })?;
        Ok(left_out)
    }

    fn resources(&mut self, lanes: &[usize]) -> Vec<Resource> {
        let mut times_named = FxHashMap::<&str, u64>::default();
        let resource = |&position: &usize| {
            let listed = &self.inventory.listed[position];
            // GL gives a deleted object's name to a later one, and each share group has its own names.
            let name = match *times_named.entry(&listed.name).and_modify(|count| *count += 1).or_insert(1) {
                1 => printable(&listed.name).into_owned(),
                count => format!("{} #{count}", printable(&listed.name)),
            };
            let hand_offs = self.first_pass.hand_offs.of.remove(&listed.key).unwrap_or_default();
            let is_on_contents = |finding: &&cugltrace_lint::Finding| {
                finding.rule == cugltrace_lint::CONTENTS_RULE
                    && finding.subject.as_ref().map(|subject| subject.origin) == listed.origin
            };
            let reported: Vec<_> =
                self.outcome.findings.iter().filter(is_on_contents).map(|finding| finding.call).collect();
            let observations = contents::observations(&hand_offs, &reported);
            let picture = self.first_pass.hand_offs.pictures.remove(&listed.key);
            Resource {
                name,
                storage: listed.storage.clone(),
                times: listed.times,
                picture,
                hand_offs,
                observations,
            }
        };
        lanes.iter().map(resource).collect()
    }

    fn left_out(&self, columns: &Columns, lanes: usize, hand_offs: usize, limits: Limits) -> Vec<String> {
        let calls: u64 = columns.omissions.iter().map(|omission| omission.count).sum();
        let resources = (self.inventory.listed.len() - lanes) as u64 + self.inventory.unlisted;
        let sentences = [
            (calls > 0).then(|| {
                let (total, most) = (self.survey.calls, limits.calls);
                format!("the page leaves out {calls} of {total} calls to stay within --max-calls {most}; it keeps the start, the end, and each finding's surroundings")
            }),
            (resources > 0).then(|| format!("the page has no lane for the last {}", counted(resources, "resource"))),
            (hand_offs > 0).then(|| {
                let (count, most) = (counted(hand_offs as u64, "hand-off"), names::bytes(limits.contents));
                format!("the page leaves out the contents of {count}; --max-contents is {most}")
            }),
            self.first_pass.hand_offs.is_cut.then(|| "the last hand-offs are too many to be looked at".to_owned()),
        ];
        sentences.into_iter().flatten().collect()
    }
}

/// Gathers the pieces of the blobs that go into the page.
struct Blobs {
    sizes: FxHashMap<u64, u64>,
    unfinished: FxHashMap<u64, Vec<u8>>,
}

impl Blobs {
    fn add(&mut self, piece: &BlobPiece, page: &mut Page<impl Write>) -> io::Result<()> {
        let Some(&size) = self.sizes.get(&piece.blob) else { return Ok(()) };
        let bytes = self.unfinished.entry(piece.blob).or_default();
        bytes.extend_from_slice(&piece.bytes);
        if bytes.len() as u64 >= size {
            page.embed(&format!("blob-{}", piece.blob), &bytes[..size as usize])?;
            self.sizes.remove(&piece.blob);
            self.unfinished.remove(&piece.blob);
        }
        Ok(())
    }
}

fn embed_columns(columns: &Columns, page: &mut Page<impl Write>) -> io::Result<()> {
    page.embed("column-text", columns.text.as_bytes())?;
    let words: [(&str, &[u32]); 9] = [
        ("line", &columns.line),
        ("flags", &columns.flags),
        ("thread", &columns.thread),
        ("stream", &columns.stream),
        ("duration", &columns.duration),
        ("states", columns.states.as_flattened()),
        ("uses", columns.uses.as_flattened()),
        ("registered", columns.memory[0].as_flattened()),
        ("leaked", columns.memory[1].as_flattened()),
    ];
    words.into_iter().try_for_each(|(name, words)| page.embed_words(&format!("column-{name}"), words))
}
