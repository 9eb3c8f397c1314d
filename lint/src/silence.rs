//! Silences, and which findings each one hides.

use cugltrace_format::record::Site;
use rustc_hash::FxHashMap;

use crate::draft::Draft;
use crate::{Repository, Rule};

/// Past this many remembered paths, they are forgotten.
const MOST_PATHS: usize = 4096;

/// Hides a rule's findings that match all that is given.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Silence {
    /// Its line in the settings.
    pub line: usize,
    pub rule: &'static Rule,
    pub file: Option<Name>,
    pub module: Option<Name>,
    pub label: Option<String>,
}

/// The user's name for a file or a folder.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Name {
    text: String,
    /// By path, whether the name stands for it. Finding that out looks at the disk.
    answers: FxHashMap<String, bool>,
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self { text: text.trim().replace('\\', "/"), answers: FxHashMap::default() }
    }

    fn stands_for(&mut self, path: &str, repository: &Repository) -> bool {
        if let Some(&answer) = self.answers.get(path) {
            return answer;
        }
        if self.answers.len() >= MOST_PATHS {
            self.answers.clear();
        }
        // `libfoo.so` also stands for `libfoo.so.1.2`.
        let unversioned = path.rfind(".so.").map(|at| &path[..at + ".so".len()]);
        let answer = [path].into_iter().chain(unversioned).any(|path| repository.is_within(path, &self.text));
        self.answers.insert(path.to_owned(), answer);
        answer
    }
}

impl Silence {
    pub fn hides(&mut self, rule: &'static Rule, draft: &Draft, repository: &Repository) -> bool {
        let label = draft.subject.as_ref().and_then(|subject| subject.label.as_ref());
        let is_named = |name: &mut Name, path: &str| !path.is_empty() && name.stands_for(path, repository);
        self.rule == rule
            && self.label.as_ref().is_none_or(|wanted| label == Some(wanted))
            && self
                .file
                .as_mut()
                .is_none_or(|name| draft.sites().flat_map(files).any(|file| is_named(name, file)))
            && self
                .module
                .as_mut()
                .is_none_or(|name| draft.sites().flat_map(modules).any(|module| is_named(name, module)))
    }
}

fn files(site: &Site) -> impl Iterator<Item = &String> {
    let (callers, library) =
        (site.callers.iter().map(|caller| &caller.file), site.library.iter().map(|frame| &frame.file));
    [&site.file].into_iter().chain(callers).chain(library)
}

/// To Python, a package's source files are its modules.
fn modules(site: &Site) -> impl Iterator<Item = &String> {
    let library =
        site.library.iter().map(|frame| if frame.module.is_empty() { &frame.file } else { &frame.module });
    [&site.module].into_iter().chain(library)
}
