//! Decodes each call site once, however many calls are made from it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::record::kind::LIBRARY;
use crate::record::{LibraryFrame, OnThread, Site};
use crate::wire::{self, Cursor, Malformed};

const MOST_SITES: usize = 4096;
const MOST_SITE_BYTES: usize = 4096;

/// By the bytes of its records: a thread, and the site of its call.
#[derive(Default)]
pub(super) struct KnownSites(FxHashMap<Box<[u8]>, OnThread<Arc<Site>>>);

impl KnownSites {
    /// Takes the site record that `records` start with, and its library if that follows.
    #[inline]
    pub(super) fn take(&mut self, records: &mut Cursor) -> Result<OnThread<Arc<Site>>, Malformed> {
        let start = records.0;
        let (_, site) = records.record()?;
        let library = if records.0.first() == Some(&LIBRARY) { Some(records.record()?.1) } else { None };
        let bytes = &start[..start.len() - records.0.len()];
        match self.0.get(bytes) {
            Some(known) => Ok(known.clone()),
            None => self.learn(bytes, site, library),
        }
    }

    fn learn(
        &mut self,
        bytes: &[u8],
        site: &[u8],
        library: Option<&[u8]>,
    ) -> Result<OnThread<Arc<Site>>, Malformed> {
        let OnThread::<Site> { thread, detail: mut site } = wire::parse(site)?;
        if let Some(library) = library {
            site.library = wire::parse::<OnThread<Vec<LibraryFrame>>>(library)?.detail;
        }
        let known = OnThread { thread, detail: Arc::new(site) };
        if self.0.len() == MOST_SITES {
            self.0.clear();
        }
        if bytes.len() <= MOST_SITE_BYTES {
            self.0.insert(bytes.into(), known.clone());
        }
        Ok(known)
    }
}
