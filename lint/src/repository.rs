//! Finds a trace's files in the user's repository, which may not be where they were compiled.

use std::path::{Component, Path, PathBuf};

/// Where packages and headers are installed. What lies above such a folder only says where that is.
const INSTALLATION_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];
/// The same, for the system's own.
const SYSTEM_FOLDERS: [&str; 5] =
    ["/usr/local/lib", "/usr/local/include", "/usr/lib", "/usr/include", "/lib"];

/// The most components that a file's path within a repository is taken to have.
const DEEPEST: usize = 64;

/// The folder that the user's paths are relative to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repository {
    root: PathBuf,
}

impl Repository {
    /// `root` must be absolute, and free of symbolic links.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// The folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The path of a recorded source file within the repository.
    pub fn find(&self, file: &str) -> Option<PathBuf> {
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
        let names: Vec<_> = path.iter().collect();
        let mut endings = (names.len().saturating_sub(DEEPEST)..names.len())
            .map(|skipped| PathBuf::from_iter(&names[skipped..]));
        endings.find(|ending| self.root.join(ending).is_file())
    }

    /// Whether the user's `name` for a file or folder stands for a recorded `file`.
    ///
    /// It must be whole components of the path. The folders above a repository or a package are not the
    /// file's own, and so only a name that starts at the system's root can stand for one.
    pub(crate) fn is_within(&self, file: &str, name: &str) -> bool {
        let (path, found, wanted) = (plain(Path::new(file)), self.find(file), plain(Path::new(name)));
        if Path::new(name).is_absolute() {
            return Path::new(file).is_absolute() && path.starts_with(wanted);
        }
        if found.as_ref().is_some_and(|found| found.starts_with(&wanted)) {
            return true;
        }
        let depth = path.iter().count();
        let shared_with =
            |folder: &Path| plain(folder).iter().zip(&path).take_while(|(one, other)| one == other).count();
        let is_installation = |part| INSTALLATION_FOLDERS.iter().any(|folder| part == *folder);
        let system = SYSTEM_FOLDERS.iter().map(Path::new).find(|folder| Path::new(file).starts_with(folder));
        let above = match (path.iter().position(is_installation), found) {
            (Some(installation), _) => installation,
            (None, Some(found)) => depth.saturating_sub(found.iter().count()),
            (None, None) => shared_with(&self.root).max(system.map_or(0, shared_with)),
        };
        path.ancestors().take(depth - above).any(|ancestor| ancestor.ends_with(&wanted))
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
        let repository = Repository::new(root.clone());
        for file in [&here("src/lib.rs"), "./src/lib.rs", "../src/lib.rs", "/ci/42/build/../src/lib.rs"] {
            assert_eq!(repository.find(file), Some("src/lib.rs".into()), "{file}");
        }
        assert_eq!(repository.find(&here("src/removed.rs")), Some("src/removed.rs".into()));
        for file in [&here("../format/src/lib.rs"), "/ci/42/other.c", "../format/../..", ""] {
            assert_eq!(repository.find(file), None, "{file}");
        }
    }

    #[test]
    fn only_a_files_own_folders_stand_for_it() {
        let repository = Repository::new("/var/lib/ci".into());
        for (file, name, is_within) in [
            ("/var/lib/ci/third_party/gl/upload.c", "gl/upload.c", true),
            ("/var/lib/ci/third_party/gl/upload.c", "./third_party/", true),
            ("/var/lib/ci/src/reupload.c", "upload.c", false),
            ("/var/lib/ci/src/main.c", "lib/", false),
            ("/var/lib/ci/src/main.c", "/var/lib/ci/", true),
            ("/var/lib/ci/lib/main.c", "lib/", true),
            ("/var/lib/ci/build/../src/main.c", "build/", false),
            ("/var/lib/ci/build/../src/main.c", "src/", true),
            ("/var/lib/plot/draw.c", "lib/", false),
            ("/var/lib/plot/draw.c", "plot/", true),
            ("/var/lib/ci/.venv/lib/python3.12/site-packages/plot/draw.py", "lib/", false),
            ("/var/lib/ci/.venv/lib/python3.12/site-packages/plot/draw.py", ".venv/", true),
            ("/usr/lib/python3/dist-packages/plot/draw.py", "lib/", false),
            ("/usr/lib/python3/dist-packages/plot/draw.py", "plot/", true),
            ("/usr/lib/python3/dist-packages/plot/draw.py", "dist-packages/", true),
            ("/usr/lib/x86_64-linux-gnu/libplot.so", "lib/", false),
            ("", "lib/", false),
        ] {
            assert_eq!(repository.is_within(file, name), is_within, "{file} in {name}");
        }
    }
}
