//! Re-executes a trace, and compares what happens with what was recorded.
//!
//! The model follows every replay. A [`RealDriver`] runs the calls that it can; the model answers for the
//! rest where it knows the answer, and what is left is skipped.

mod blobs;
mod data;
mod driver;
mod engine;
mod level;
mod progress;
mod report;
mod resources;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cugltrace_format::{Entry, Reader};
use cugltrace_model::Walk;
use serde::{Deserialize, Serialize};

#[cfg(feature = "native")]
pub(crate) use self::{
    blobs::Blobs,
    driver::{Executed, NoDriver, RealDriver},
    level::{ImageLevel, ObjectPart},
};
pub(crate) use engine::Engine;
pub(crate) use progress::Progress;
pub(crate) use report::Event;
pub use report::{
    Backend, ByteDifference, Crash, Diverged, Frame, Report, Reproduced, ResourceState, Screen, Tally,
    TraceSummary,
};
pub use resources::is_name_of_saved_resource;

/// What to do besides replaying.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// Stop after the call with this index, and describe the shared resources.
    pub until: Option<u64>,
    /// Write the shared resources' contents into this folder on stopping.
    #[serde(skip)]
    pub save_resources: Option<PathBuf>,
    /// Give out a [`Frame`] each time that a shared texture changes hands.
    pub frames: bool,
}

/// Replays with no driver at all, and reads the trace to its end. If the trace has a `path`, old
/// contents are read again from there rather than kept.
pub fn on_model<R: Read>(
    reader: &mut Reader<R>,
    path: Option<&Path>,
    options: &Options,
    screen: Screen,
) -> Result<Report> {
    let (progress, mut report) = (Progress::new(), Report::new(Backend::Model));
    let mut engine = Engine::new(driver::NoDriver, path, options.clone(), &progress);
    let mut take =
        |events: &mut Vec<Event>| events.drain(..).try_for_each(|event| report.take(event, screen));
    let mut walk = Walk::default();
    while let Some(entry) = reader.next_entry() {
        walk.push(entry, |step| engine.step(step));
        take(&mut engine.events)?;
        if matches!(entry, Entry::Call(call) if Some(call.index) == options.until) {
            break;
        }
    }
    walk.finish(|step| engine.step(step));
    while reader.next_entry().is_some() {}
    engine.finish(walk.model())?;
    take(&mut engine.events)?;
    report.count(&progress);
    report.conclude(reader.survey().into());
    Ok(report)
}
