//! Temporary files for the exports.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// A file to be renamed once it is whole. Unlike other temporary files, it has the usual permissions.
pub(crate) fn draft(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".part-").make_in(folder, |path| File::create_new(path))
}

/// Adds the path to an error's message.
pub(crate) fn at(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}
