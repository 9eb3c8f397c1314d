//! From an address in a module to its file, line and function.

use std::borrow::Cow;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use addr2line::Loader;
use cugltrace_channel::frame;
use cugltrace_format::record::Site;
use cugltrace_sys::images;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Symbols {
    modules: FxHashMap<frame::Module, Module>,
}

#[derive(Default)]
struct Module {
    debug_information: Option<Loader>,
    /// The start, end and name of each function, in order.
    functions: Vec<(u64, u64, Box<str>)>,
    /// The file that these are from, and its stamp when they were read.
    file: Option<(File, Stamp)>,
}

/// A file's size, and when it was last written.
type Stamp = (u64, SystemTime);

/// A frame that has only its module and offset.
pub fn unnamed(module: &frame::Module, offset: u64) -> Site {
    Site { module: String::from_utf8_lossy(&module.path).into_owned(), offset, ..Site::default() }
}

impl Symbols {
    /// The functions that a return address lies in: any inlined ones, and then the real one.
    pub fn frames(&mut self, build: &frame::Module, offset: u64) -> Vec<Site> {
        if self.modules.get(build).is_some_and(|module| module.is_stale(build)) {
            self.modules.remove(build);
        }
        let module =
            self.modules.entry(build.clone()).or_insert_with(|| Module::load(build).unwrap_or_default());
        // A return address is just past its call, which may be the last of its line.
        let address = offset.saturating_sub(1);
        let bare = Site { caller: module.function(address), ..unnamed(build, offset) };
        let mut sites = Vec::new();
        if let Some(Ok(mut frames)) =
            module.debug_information.as_ref().map(|loader| loader.find_frames(address))
        {
            while let Ok(Some(frame)) = frames.next() {
                let caller = frame.function.as_ref().and_then(|function| function.demangle().ok());
                let place = frame.location.and_then(|location| location.file.zip(location.line));
                let (file, line) = place.unwrap_or_default();
                sites.push(Site {
                    file: file.trim_start_matches("./").to_owned(),
                    line,
                    caller: caller.map_or_else(|| bare.caller.clone(), Cow::into_owned),
                    ..bare.clone()
                });
            }
        }
        if sites.is_empty() { vec![bare] } else { sites }
    }
}

impl Module {
    /// Gives nothing if the file is by now another build, whose lines would mislead.
    fn load(build: &frame::Module) -> Option<Self> {
        let path = images::path_from(&build.path);
        let opened = File::open(&path).ok()?;
        let (stamp, cache) = (stamp(opened.metadata())?, ReadCache::new(opened.try_clone().ok()?));
        let file = object::File::parse(&cache).ok()?;
        if !build.build_id.is_empty() && file.build_id().ok()?? != build.build_id {
            return None;
        }
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let mut functions: Vec<_> = symbols
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
            .filter_map(|symbol| {
                Some((
                    symbol.address(),
                    symbol.address().checked_add(symbol.size())?,
                    symbol.name().ok()?.into(),
                ))
            })
            .collect();
        functions.sort_unstable();
        let source = if file.has_debug_symbols() { Some(path) } else { separate_file(&path, &file) };
        let debug_information = source.and_then(|source| Loader::new(source).ok());
        Some(Self { debug_information, functions, file: Some((opened, stamp)) })
    }

    /// Whether its file has been written over or, where only the path tells the build, replaced.
    fn is_stale(&self, build: &frame::Module) -> bool {
        let Some((file, known)) = &self.file else { return true };
        let now = if build.build_id.is_empty() {
            fs::metadata(images::path_from(&build.path))
        } else {
            file.metadata()
        };
        stamp(now).is_some_and(|now| now != *known)
    }

    /// Empty unless a symbol covers the address: the nearest one of a stripped module would mislead.
    fn function(&self, address: u64) -> String {
        let before = &self.functions[..self.functions.partition_point(|(start, ..)| *start <= address)];
        let name = before.last().filter(|(_, end, _)| address < *end).map_or("", |(.., name)| name);
        addr2line::demangle_auto(name.into(), None).into_owned()
    }
}

fn stamp(metadata: io::Result<Metadata>) -> Option<Stamp> {
    let metadata = metadata.ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// Where debuggers look for debug information that was split off.
fn separate_file<'a>(path: &Path, file: &impl Object<'a>) -> Option<PathBuf> {
    let by_id = file.build_id().ok().flatten().and_then(|id| {
        let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        Some(format!("/usr/lib/debug/.build-id/{}/{}.debug", id.get(..2)?, id.get(2..)?).into())
    });
    let link = file.gnu_debuglink().ok().flatten().and_then(|(name, _)| str::from_utf8(name).ok());
    let by_link = link.into_iter().flat_map(|name| [name.to_owned(), format!(".debug/{name}")]);
    by_id.into_iter().chain(by_link.map(|name| path.with_file_name(name))).find(|path| path.is_file())
}
