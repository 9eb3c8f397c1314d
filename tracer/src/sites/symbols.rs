//! From an address in a module to its file, line and function.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use cugltrace_format::record::Site;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Symbols {
    modules: FxHashMap<String, Module>,
}

#[derive(Default)]
struct Module {
    debug_information: Option<Loader>,
    /// The start, end and name of each function, in order.
    functions: Vec<(u64, u64, Box<str>)>,
}

impl Symbols {
    /// The functions that a return address lies in: any inlined ones, and then the real one.
    pub fn frames(&mut self, path: &str, offset: u64) -> Vec<Site> {
        let module =
            self.modules.entry(path.to_owned()).or_insert_with(|| Module::load(path).unwrap_or_default());
        // A return address is just past its call, which may be the last of its line.
        let address = offset.saturating_sub(1);
        let bare =
            Site { caller: module.function(address), module: path.to_owned(), offset, ..Site::default() };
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
    fn load(path: &str) -> Option<Self> {
        let cache = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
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
        let source =
            if file.has_debug_symbols() { Some(path.into()) } else { separate_file(path.as_ref(), &file) };
        Some(Self { debug_information: source.and_then(|source| Loader::new(source).ok()), functions })
    }

    /// Empty unless a symbol covers the address: the nearest one of a stripped module would mislead.
    fn function(&self, address: u64) -> String {
        let before = &self.functions[..self.functions.partition_point(|(start, ..)| *start <= address)];
        let name = before.last().filter(|(_, end, _)| address < *end).map_or("", |(.., name)| name);
        addr2line::demangle_auto(name.into(), None).into_owned()
    }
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
