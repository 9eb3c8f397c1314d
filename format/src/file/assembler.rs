//! Joins the records of each call into one entry, and refuses records that break the format's rules.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::call_bytes::{Refusal, read_enter, read_return, returning_thread};
use super::pieces::Piece;
use super::sites::KnownSites;
use crate::limits::{MAX_OPEN_BYTES, MAX_PARAMETERS, MAX_SIGNATURE_BYTES, MAX_THREADS};
use crate::record::kind::{BLOB, ENTER, EXIT, RETURN, SITE};
use crate::record::{BlobPiece, OnThread, Signature, Site};
use crate::wire::Cursor;
use crate::{Call, Details, Entry, Function, Record};

#[derive(Default)]
pub(super) struct Assembler {
    /// By id, those that the trace has described.
    functions: Vec<Option<&'static Function>>,
    function_names: BTreeSet<&'static str>,
    signature_bytes: usize,
    sites: KnownSites,
    process_of: FxHashMap<u32, u32>,
    /// The latest thread to be looked up there, with its process.
    latest_thread: Option<(u32, u32)>,
    /// The call last entered, while nothing else has happened since.
    latest: Option<OpenCall>,
    /// By thread, calls that other records overlap.
    overlapped: BTreeMap<u32, OpenCall>,
    /// Their starts, held back until an entry other than a blob follows. That gives blobs one place
    /// among the entries, so that entries written out again read back in the same order.
    starts: Vec<Entry>,
    open_bytes: usize,
    has_begun: bool,
    ends_in_gap: bool,
    next_index: u64,
    /// The memory of entries that are done with.
    spare_call: Option<Call>,
    spare_bytes: Vec<u8>,
    pub(super) ready: VecDeque<Entry>,
}

struct OpenCall {
    call: Call,
    /// The size of its records so far.
    bytes: usize,
}

impl Assembler {
    /// Whether the records so far leave no call in the way of [`Self::take_plain_call`].
    #[inline]
    pub(super) fn is_between_calls(&self) -> bool {
        self.latest.is_none() && self.starts.is_empty()
    }

    /// Keeps an entry's memory for the next of its kind.
    #[inline]
    pub(super) fn recycle(&mut self, entry: Entry) {
        match entry {
            Entry::Call(call) if call.args.capacity() > 0 => self.spare_call = Some(call),
            Entry::Other(Record::Blob(piece)) => self.spare_bytes = piece.bytes,
            _ => {}
        }
    }

    /// A call to overwrite.
    #[inline]
    pub(super) fn spare_call(&mut self) -> Call {
        self.spare_call.take().unwrap_or_else(Call::blank)
    }

    /// The common case in one step: a call that returns at once, with nothing inside it but a
    /// site. Overwrites `call`, and moves `records` on only if the next records are such a call.
    #[inline]
    pub(super) fn take_plain_call(&mut self, records: &mut Cursor, call: &mut Call) -> Option<()> {
        let mut ahead = *records;
        let (ENTER, enter) = ahead.record().ok()? else { return None };
        let site =
            if ahead.0.first() == Some(&SITE) { Some(self.sites.take(&mut ahead).ok()?) } else { None };
        let (RETURN, exit) = ahead.record().ok()? else { return None };
        let (thread, exit) = returning_thread(exit).ok()?;
        if !self.is_between_calls() || self.overlapped.contains_key(&thread) {
            return None;
        }
        read_enter(enter, &self.functions, call).ok().filter(|()| call.thread == thread)?;
        read_return(exit, call).ok()?;
        if let Some(site) = site {
            call.details_mut().site = Some((site.thread == thread).then_some(site.detail)?);
        }
        call.process = self.process(thread);
        call.index = self.take_index();
        self.ends_in_gap = false;
        *records = ahead;
        Some(())
    }

    /// Takes the next record off `records`, or says why it cannot be.
    pub(super) fn take_record(&mut self, records: &mut Cursor) -> Result<(), Refusal> {
        let start = *records;
        let (kind, body) = records.record()?;
        // A recording that has stopped still tells how its program ended.
        self.ends_in_gap &= kind == EXIT;
        match kind {
            ENTER => self.enter(body)?,
            RETURN => self.leave(body)?,
            BLOB => self.piece(body)?,
            SITE => {
                *records = start;
                self.site(records)?;
            }
            _ => self.other(Record::from_body(kind, body)?, body)?,
        }
        self.has_begun = true;
        if self.process_of.len().max(self.overlapped.len()) > MAX_THREADS {
            return Err(Refusal("there are more threads at once than the limit of 262,144"));
        }
        if self.open_bytes > MAX_OPEN_BYTES {
            return Err(Refusal("the calls in progress are larger than the limit of 16 MiB"));
        }
        Ok(())
    }

    /// At the end mark or the exit. After a gap, an open call may well have returned: say nothing of it.
    pub(super) fn finish(&mut self) {
        if !self.ends_in_gap {
            self.abandon_all();
        }
    }

    fn other(&mut self, record: Record, body: &[u8]) -> Result<(), Refusal> {
        let bytes = body.len();
        match record {
            Record::Recording(_) if self.has_begun => {
                return Err(Refusal("a trace has one record of how it was made, which comes first"));
            }
            Record::Signature(signature) => self.describe(&signature, bytes)?,
            Record::Facts(facts) => self.attach(facts, bytes, Record::Facts, |to, one| to.facts.merge(one)),
            Record::Message(message) => {
                self.attach(message, bytes, Record::Message, |to, one| to.messages.push(one))
            }
            Record::Contents(contents) => {
                self.attach(contents, bytes, Record::Contents, |to, one| to.contents.push(one))
            }
            other => {
                match &other {
                    Record::Thread(thread) => {
                        if self.process(thread.thread) != thread.process {
                            self.abandon(thread.thread);
                        }
                        self.process_of.insert(thread.thread, thread.process);
                        self.latest_thread = None;
                    }
                    Record::ThreadExit(exit) => {
                        self.abandon(exit.thread);
                        self.process_of.remove(&exit.thread);
                        self.latest_thread = None;
                    }
                    Record::Exit(_) => self.finish(),
                    Record::Gap(_) => self.ends_in_gap = true,
                    _ => {}
                }
                self.pass_on(other);
            }
        }
        Ok(())
    }

    /// Contents are recorded within their call, and do not count as overlapping it.
    fn piece(&mut self, body: &[u8]) -> Result<(), Refusal> {
        let Piece { blob, offset, bytes: found } = Piece::decode(body)?;
        let mut bytes = std::mem::take(&mut self.spare_bytes);
        found.clone_into(&mut bytes);
        self.ready.push_back(Entry::Other(Record::Blob(BlobPiece { blob, offset, bytes })));
        Ok(())
    }

    fn site(&mut self, records: &mut Cursor) -> Result<(), Refusal> {
        let before = records.0.len();
        let site = self.sites.take(records)?;
        // Only a call's site has a library.
        let alone = |OnThread { thread, detail }: OnThread<Arc<Site>>| {
            Record::Site(OnThread {
                thread,
                detail: Site { library: Vec::new(), ..Arc::unwrap_or_clone(detail) },
            })
        };
        self.attach(site, before - records.0.len(), alone, |to, one| to.site = Some(one));
        Ok(())
    }

    fn describe(&mut self, signature: &Signature, bytes: usize) -> Result<(), Refusal> {
        self.signature_bytes += bytes;
        if self.signature_bytes > MAX_SIGNATURE_BYTES {
            return Err(Refusal("the signatures are larger than the limit of 2 MiB"));
        }
        if signature.parameters.len() > MAX_PARAMETERS {
            return Err(Refusal("a function has more parameters than the limit of 64"));
        }
        let names: BTreeSet<_> = signature.parameters.iter().map(|(name, _)| name).collect();
        if names.len() < signature.parameters.len() {
            return Err(Refusal("two parameters of a function have one name"));
        }
        let id = usize::from(signature.id);
        if self.functions.len() <= id {
            self.functions.resize(id + 1, None);
        }
        let function = Function::described_by(signature);
        if self.functions[id].replace(function).is_some() || !self.function_names.insert(function.name) {
            return Err(Refusal("two signatures have one id or one name"));
        }
        Ok(())
    }

    fn enter(&mut self, body: &[u8]) -> Result<(), Refusal> {
        let mut call = self.spare_call();
        read_enter(body, &self.functions, &mut call)?;
        call.process = self.process(call.thread);
        let calls_before = self.next_index;
        self.abandon(call.thread);
        self.overlap();
        self.open_bytes += body.len();
        self.latest = Some(OpenCall { call, bytes: body.len() });
        // This start is the proof that the last call never returned, so it must outlast a cut.
        if self.next_index > calls_before {
            self.overlap();
            self.ready.extend(self.starts.drain(..));
        }
        Ok(())
    }

    fn leave(&mut self, body: &[u8]) -> Result<(), Refusal> {
        let (thread, rest) = returning_thread(body)?;
        let mut open = self.take(thread).ok_or(Refusal("a thread returns from no call"))?;
        read_return(rest, &mut open.call)?;
        self.overlap();
        self.complete(open);
        Ok(())
    }

    fn attach<T>(
        &mut self,
        record: OnThread<T>,
        bytes: usize,
        alone: fn(OnThread<T>) -> Record,
        add: fn(&mut Details, T),
    ) {
        let latest = self.latest.as_mut().filter(|open| open.call.thread == record.thread);
        let Some(open) = latest.or_else(|| self.overlapped.get_mut(&record.thread)) else {
            return self.pass_on(alone(record));
        };
        add(open.call.details_mut(), record.detail);
        open.bytes += bytes;
        self.open_bytes += bytes;
    }

    fn pass_on(&mut self, record: Record) {
        self.overlap();
        self.give_out(Entry::Other(record));
    }

    fn give_out(&mut self, entry: Entry) {
        if !self.starts.is_empty() {
            self.ready.extend(self.starts.drain(..));
        }
        self.ready.push_back(entry);
    }

    /// Announces the latest call, because something else is about to happen during it.
    fn overlap(&mut self) {
        if let Some(open) = self.latest.take() {
            let call = &open.call;
            let mut start = Call::new(call.function, call.thread, call.args.clone());
            (start.process, start.started) = (call.process, call.started);
            self.starts.push(Entry::Entered(start));
            self.overlapped.insert(call.thread, open);
        }
    }

    fn take(&mut self, thread: u32) -> Option<OpenCall> {
        self.latest.take_if(|open| open.call.thread == thread).or_else(|| self.overlapped.remove(&thread))
    }

    /// Gives out the thread's open call, if it has one, as one that never returned.
    fn abandon(&mut self, thread: u32) {
        if let Some(open) = self.take(thread) {
            self.overlap();
            self.complete(open);
        }
    }

    fn abandon_all(&mut self) {
        let open = self.latest.take().into_iter().chain(std::mem::take(&mut self.overlapped).into_values());
        for open in open {
            self.complete(open);
        }
    }

    fn complete(&mut self, OpenCall { mut call, bytes }: OpenCall) {
        self.open_bytes -= bytes;
        call.index = self.take_index();
        self.give_out(Entry::Call(call));
    }

    #[inline]
    fn process(&mut self, thread: u32) -> u32 {
        self.latest_thread.take_if(|(latest, _)| *latest != thread);
        let look_up = || (thread, self.process_of.get(&thread).copied().unwrap_or_default());
        self.latest_thread.get_or_insert_with(look_up).1
    }

    #[inline]
    fn take_index(&mut self) -> u64 {
        self.next_index += 1;
        self.next_index - 1
    }
}
