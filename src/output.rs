//! Where results and messages go.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, StdoutLock, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cugltrace_format::names;
use cugltrace_viewer::Colour;

/// The exit code for "the tool could not do its job".
pub const UNABLE: u8 = 2;

/// Prints one of the tool's own messages as one line on standard error.
pub fn tell(message: impl Display) {
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "cugltrace: {}", names::printable(&message.to_string()));
}

/// Standard output, buffered. Flush it, so that errors are seen.
pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Whether standard output gets colour: on a terminal, unless `NO_COLOR` or `CLICOLOR_FORCE` decides.
pub fn colour() -> Colour {
    Colour(anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never)
}

/// Whether standard output goes to a file, and so cannot end up on the terminal.
pub fn is_to_file() -> bool {
    fs::metadata("/dev/stdout").is_ok_and(|metadata| metadata.is_file())
}

/// Takes a closed pipe for success, for a command whose exit code is its answer.
pub fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Writes the file at `path` whole or not at all, and never over one of the `inputs`.
pub fn write_whole<T>(
    path: &Path,
    inputs: &[impl AsRef<Path>],
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    // Through a symbolic link, it is the link's target that gets replaced.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let is_input = inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target));
    ensure!(!is_input, "{}: it is the input", cannot_write());
    let write_to = |file: &File| {
        let mut out = BufWriter::new(file);
        let value = write(&mut out)?;
        out.flush().with_context(cannot_write)?;
        Ok(value)
    };
    // A device or pipe cannot be replaced by renaming.
    if target.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return write_to(&File::create(&target).with_context(cannot_write)?);
    }
    let folder = target.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // It has no name, so a command that is interrupted leaves nothing behind.
    let draft = tempfile::tempfile_in(folder).with_context(cannot_write)?;
    let value = write_to(&draft)?;
    put_in_place(draft, folder, &target).with_context(cannot_write)?;
    Ok(value)
}

fn put_in_place(mut draft: File, folder: &Path, target: &Path) -> io::Result<()> {
    let mut named =
        tempfile::Builder::new().prefix(".cugltrace").make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = target.metadata() {
        named.as_file().set_permissions(old.permissions())?;
    }
    draft.rewind()?;
    io::copy(&mut draft, named.as_file_mut())?;
    named.persist(target)?;
    Ok(())
}
