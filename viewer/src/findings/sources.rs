//! Gives a finding's places as paths in the user's repository.

use std::path::{Path, PathBuf};

use cugltrace_format::record::{Caller, Site};
use cugltrace_format::spell;
use cugltrace_lint::{Finding, Repository};

/// The repository that paths are given relative to.
pub struct Sources {
    repository: Repository,
}

impl Sources {
    /// `root` must be absolute, and free of symbolic links.
    pub fn new(root: PathBuf) -> Self {
        Self { repository: Repository::new(root) }
    }

    /// The path of a recorded source file within the repository.
    pub(super) fn find(&self, file: &str) -> Option<PathBuf> {
        self.repository.find(file)
    }

    /// A trace's path within the repository, or else its absolute path.
    pub(super) fn of_trace(&self, trace: &Path) -> PathBuf {
        let whole = trace.canonicalize().unwrap_or_else(|_| trace.to_owned());
        whole.strip_prefix(self.repository.root()).map_or_else(|_| whole.clone(), Path::to_owned)
    }

    /// The path and line to pin a finding on: the nearest to the call at fault that is in the repository.
    pub(super) fn anchor(&self, finding: &Finding) -> Option<(PathBuf, u32)> {
        let steps = [finding.primary()].into_iter().chain(finding.related());
        let sites =
            finding.fault.as_deref().into_iter().chain(steps.filter_map(|step| step.call.site.as_deref()));
        let mut lines = sites.flat_map(|site| {
            let callers = site.callers.iter().map(|caller| (&caller.file, caller.line));
            [(&site.file, site.line)].into_iter().chain(callers)
        });
        lines.find_map(|(file, line)| Some((self.find(file)?, line)))
    }

    /// Such as `src/upload.c:31`, or `libviewer.so+0x1a2b` where there was no debug information, and
    /// then any `via plot/draw.py:7`.
    pub(super) fn spell(&self, site: &Site) -> String {
        let place = match (site.file.as_str(), site.module.as_str()) {
            ("", "") => site.caller.clone(),
            ("", module) if site.caller.is_empty() => spell::address(module, site.offset),
            ("", module) => format!("{} ({})", spell::address(module, site.offset), site.caller),
            (file, _) => self.spell_line(file, site.line),
        };
        match site.library_line() {
            Some(frame) => format!("{place} via {}", spell::library(frame)),
            None => place,
        }
    }

    pub(super) fn spell_caller(&self, caller: &Caller) -> String {
        if caller.file.is_empty() {
            caller.caller.clone()
        } else {
            self.spell_line(&caller.file, caller.line)
        }
    }

    fn spell_line(&self, file: &str, line: u32) -> String {
        let file = self
            .find(file)
            .map_or_else(|| spell::file_name(file).to_owned(), |path| path.to_string_lossy().into_owned());
        if line > 0 { format!("{file}:{line}") } else { file }
    }
}
