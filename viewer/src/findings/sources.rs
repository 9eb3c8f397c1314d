//! Finds a trace's source files in the user's repository, which may not be where they were compiled.

use std::path::{Component, Path, PathBuf};

use cugltrace_format::record::Site;
use cugltrace_format::spell;
use cugltrace_lint::Finding;

/// The repository that paths are given relative to.
pub struct Sources {
    root: PathBuf,
}

impl Sources {
    /// `root` must be absolute, and free of symbolic links.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// The path of a recorded source file within the repository.
    pub(super) fn find(&self, file: &str) -> Option<PathBuf> {
        let path = Path::new(file);
        if path.is_absolute() {
            let found = path.canonicalize();
            let resolved = found.as_deref().unwrap_or(path).strip_prefix(&self.root).ok();
            if found.is_ok() || resolved.is_some() {
                return resolved.map(plain);
            }
        }
        // It was compiled elsewhere: take the longest ending of its path that is a file here.
        let path = plain(path);
        let mut endings =
            (0..path.iter().count()).map(|skipped| path.iter().skip(skipped).collect::<PathBuf>());
        endings.find(|ending| self.root.join(ending).is_file())
    }

    /// A trace's path within the repository, or else its absolute path.
    pub(super) fn of_trace(&self, trace: &Path) -> PathBuf {
        let whole = trace.canonicalize().unwrap_or_else(|_| trace.to_owned());
        whole.strip_prefix(&self.root).map_or_else(|_| whole.clone(), Path::to_owned)
    }

    /// The path and line to pin a finding on: the nearest to the call at fault that is in the repository.
    pub(super) fn anchor(&self, finding: &Finding) -> Option<(PathBuf, u32)> {
        let steps = [finding.primary()].into_iter().chain(finding.related());
        let mut lines = steps.filter_map(|step| step.call.site.as_deref()).flat_map(|site| {
            let callers = site.callers.iter().map(|caller| (&caller.file, caller.line));
            [(&site.file, site.line)].into_iter().chain(callers)
        });
        lines.find_map(|(file, line)| Some((self.find(file)?, line)))
    }

    /// Such as `src/upload.c:31`, or `libviewer.so+0x1a2b` where there was no debug information.
    pub(super) fn spell(&self, site: &Site) -> String {
        match (site.file.as_str(), site.module.as_str()) {
            ("", "") => site.caller.clone(),
            ("", _) if site.caller.is_empty() => spell::address(site),
            ("", _) => format!("{} ({})", spell::address(site), site.caller),
            (file, _) => self.spell_line(file, site.line),
        }
    }

    pub(super) fn spell_line(&self, file: &str, line: u32) -> String {
        let file = self
            .find(file)
            .map_or_else(|| spell::file_name(file).to_owned(), |path| path.to_string_lossy().into_owned());
        if line > 0 { format!("{file}:{line}") } else { file }
    }
}

/// A relative path with no `.` or `..`, which so cannot lead out of the repository.
fn plain(path: &Path) -> PathBuf {
    let mut names = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::ParentDir => _ = names.pop(),
            _ => {}
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_found_wherever_they_were_compiled() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).canonicalize().unwrap();
        let here = |path: &str| root.join(path).to_str().unwrap().to_owned();
        let sources = Sources::new(root.clone());
        for file in [&here("src/lib.rs"), "./src/lib.rs", "../src/lib.rs", "/ci/42/build/../src/lib.rs"] {
            assert_eq!(sources.find(file), Some("src/lib.rs".into()), "{file}");
        }
        assert_eq!(sources.find(&here("src/removed.rs")), Some("src/removed.rs".into()));
        for file in [&here("../format/src/lib.rs"), "/ci/42/other.c", "../format/../..", ""] {
            assert_eq!(sources.find(file), None, "{file}");
        }
    }
}
