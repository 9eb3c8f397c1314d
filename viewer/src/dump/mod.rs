//! A trace's calls as text or JSON lines.

mod filter;

use std::io::{self, Read, Write};

use cugltrace_format::jsonl::Exporter;
use cugltrace_format::names::{self, printable};
use cugltrace_format::record::{FaultSite, Phase, Site};
use cugltrace_format::{Call, Ending, Entry, Reader, Record, spell};
use cugltrace_model::Step;

pub use filter::{Filter, NotFound, Resources, Span};

use crate::follow::{self, Follower, InIndexOrder};
use crate::notes::debug_message;
use crate::style::QUIET;
use crate::text::CallText;
use crate::{Colour, overview};
use filter::Matcher;

/// Writes the calls that pass `filter` as text, and gives their number. With no filter, what else
/// happened is there too, on lines that start with `#`.
pub fn text(
    reader: &mut Reader<impl Read>,
    filter: &Filter,
    colour: Colour,
    mut out: impl Write,
) -> io::Result<u64> {
    let (mut follower, mut matcher, mut text) =
        (Follower::default(), Matcher::new(filter), CallText::default());
    let (mut order, mut lines, mut shown) = (InIndexOrder::<String>::new(), String::new(), 0);
    let shows_all = filter.is_empty();
    let comment = |out: &mut dyn Write, text: &str| {
        writeln!(out, "{}", colour.paint(QUIET, &format!("# {}", printable(text))))
    };
    let model = follow::walk(reader, |step, suite| {
        match step {
            Step::Call(mut step) => {
                let call = step.call;
                lines.clear();
                follower.follow(&mut step, |scene, handles| {
                    // Naming every handle, shown or not, keeps names the same under any filter.
                    if shows_all || matcher.passes(scene, suite) {
                        text.spell(scene, handles);
                        text.write_lines(call, colour, &mut lines);
                        shown += 1;
                    } else {
                        handles.note_all(scene);
                    }
                });
                if order.take_turn(call.index) {
                    out.write_all(lines.as_bytes())?;
                } else {
                    order.hold(call.index, lines.clone());
                }
                while let Some(held) = order.release() {
                    out.write_all(held.as_bytes())?;
                }
            }
            Step::Record { record, .. } => {
                let is_warning = matches!(record, Record::Gap(_)) || is_model_made(record);
                if let Some(event) = event(record).filter(|_| shows_all || is_warning) {
                    comment(&mut out, &event)?;
                }
            }
            Step::CallAfterGap(_) => {}
        }
        Ok(())
    })?;
    if let Some(overflow) = model.overflow() {
        comment(&mut out, &format!("{overflow}; later calls lack labels and resources' names"))?;
    }
    if let Some(problem) = reader.survey().ending.as_ref().and_then(Ending::problem) {
        comment(&mut out, &problem)?;
    }
    out.flush().and(Ok(shown))
}

/// Writes JSON lines, and gives the number of calls among them. With no filter they lose nothing.
/// With one, they are the calls that pass it, after the record of how the trace was made.
pub fn json_lines(reader: &mut Reader<impl Read>, filter: &Filter, out: impl Write) -> io::Result<u64> {
    let mut exporter = Exporter::new(out);
    let shown = if filter.is_empty() {
        while let Some(entry) = reader.next_entry() {
            exporter.entry(entry)?;
        }
        reader.survey().calls
    } else {
        export_filtered(reader, filter, &mut exporter)?
    };
    exporter.finish(reader.survey().ending.as_ref().unwrap_or(&Ending::Whole)).and(Ok(shown))
}

fn export_filtered(
    reader: &mut Reader<impl Read>,
    filter: &Filter,
    exporter: &mut Exporter<impl Write>,
) -> io::Result<u64> {
    let (mut follower, mut matcher) = (Follower::default(), Matcher::new(filter));
    let (mut order, mut shown) = (InIndexOrder::<Option<Call>>::new(), 0);
    follow::walk(reader, |step, suite| {
        match step {
            Step::Call(mut step) => {
                let passes = follower.follow(&mut step, |scene, _| matcher.passes(scene, suite));
                shown += u64::from(passes);
                order.hold(step.call.index, passes.then(|| step.call.clone()));
                while let Some(held) = order.release() {
                    held.map_or(Ok(()), |call| exporter.entry(&Entry::Call(call)))?;
                }
            }
            Step::Record { record: record @ (Record::Recording(_) | Record::Gap(_)), .. } => {
                exporter.entry(&Entry::Other(record.clone()))?
            }
            Step::Record { .. } | Step::CallAfterGap(_) => {}
        }
        Ok(())
    })?;
    Ok(shown)
}

fn is_model_made(record: &Record) -> bool {
    matches!(record, Record::Recording(recording) if recording.simulated || recording.derived)
}

/// What a record that is not part of a call tells the reader.
fn event(record: &Record) -> Option<String> {
    Some(match record {
        Record::Recording(recording) => {
            let command = overview::command(&recording.command);
            let origin = [
                (recording.simulated, "CUDA was simulated"),
                (recording.derived, "derived from another trace"),
            ];
            let parts = [(!command.is_empty(), command.as_str())].into_iter().chain(origin);
            let parts: Vec<_> = parts.filter_map(|(holds, text)| holds.then_some(text)).collect();
            (!parts.is_empty()).then(|| parts.join("; "))?
        }
        Record::Process(process) => {
            format!("process {} is {} (pid {})", process.process, process.executable, process.pid)
        }
        Record::Thread(thread) if thread.name.is_empty() => {
            format!("t{} is a thread of process {}", thread.thread, thread.process)
        }
        Record::Thread(thread) => {
            format!("t{} is the thread \"{}\" of process {}", thread.thread, thread.name, thread.process)
        }
        Record::ThreadExit(exit) => format!("t{} ended", exit.thread),
        Record::Message(message) => format!("t{}: {}", message.thread, debug_message(&message.detail)),
        Record::Gap(gap) => format!("calls are missing here: {}", gap.text),
        Record::Remark(remark) => remark.text.clone(),
        Record::Fault(fault) => {
            format!("t{} got {} at address {:#x}", fault.thread, names::signal(fault.signal), fault.address)
        }
        Record::FaultSite(FaultSite { thread, site, library }) => {
            format!(
                "t{thread} faulted at {}",
                spell::site(&Site { library: library.clone(), ..site.clone() })
            )
        }
        Record::Exit(exit) => {
            format!("the program {}", spell::exit(*exit))
        }
        Record::ChildExit(child) => spell::child_exit(child),
        Record::Test(test) if test.phase == Phase::Setup && !test.expects.is_empty() => {
            format!("t{} test {}: setup; it expects {}", test.thread, test.name, test.expects.join(", "))
        }
        Record::Test(test) => format!("t{} test {}: {}", test.thread, test.name, test.phase),
        Record::TestChild(child) => {
            format!("process {} was started by the tests of pid {}", child.process, child.runner_pid)
        }
        Record::Unknown(unknown) => {
            format!("a record of kind {}, which this version does not know", unknown.kind)
        }
        _ => return None,
    })
}
