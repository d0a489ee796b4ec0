//! The folder that the files are written to.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use polite_fetch::Url;
use scrapekit_body::PartialFile;

use super::layout::Layout;
use crate::output::{at, check_output};
use crate::{Error, Reader, Result};

/// Writes a crawl's bodies to a folder as `HOST/PATH`, the way `wget -r` lays them out.
///
/// Each URL has a safe name of its own, also on a disk that ignores letter case. The names depend
/// only on which URLs of the crawl have a 2xx answer. Many threads can write at once.
///
/// ```no_run
/// use polite_crawl::{Mirror, Reader};
///
/// let reader = Reader::open(["my-crawl"])?;
/// let mirror = Mirror::new(&reader, "site")?;
/// for body in reader.bodies() {
///     let body = body?;
///     mirror.write(&body.page().url.parse()?, |file| body.write_to(file))?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Mirror {
    dir: PathBuf,
    layout: Mutex<Layout>,
}

impl Mirror {
    /// Settles the names, in constant memory, and makes `dir`.
    ///
    /// # Errors
    ///
    /// If the crawl cannot be read, or `dir` cannot be made.
    pub fn new(reader: &Reader, dir: impl Into<PathBuf>) -> Result<Self> {
        let layout = Layout::new().map_err(Error::Output)?;
        for body in reader.bodies() {
            if let Ok(url) = Url::parse(&body?.page().url) {
                layout.claim(&url, "").map_err(Error::Output)?;
            }
        }
        Ok(Self { dir: make_root(dir.into())?, layout: Mutex::new(layout) })
    }

    /// Makes the file of `url` from what `body` writes, and returns its path. A file that is there
    /// is replaced once the new one is whole.
    ///
    /// # Errors
    ///
    /// That of `body`, or [`Error::Output`], as when one of its folders is a symbolic link.
    pub fn write(&self, url: &Url, body: impl FnOnce(&mut File) -> Result<()>) -> Result<PathBuf> {
        let path = self.layout.lock().unwrap_or_else(PoisonError::into_inner).place(url, "");
        write(&self.dir, &path.map_err(Error::Output)?, body)
    }
}

pub(super) fn make_root(dir: PathBuf) -> Result<PathBuf> {
    check_output(&dir).and_then(|()| fs::create_dir_all(&dir)).map_err(|cause| at(&dir, &cause))?;
    Ok(dir)
}

/// Makes the file at a `place` below `dir`, which has slashes between its names.
pub(super) fn write(
    dir: &Path,
    place: &str,
    body: impl FnOnce(&mut File) -> Result<()>,
) -> Result<PathBuf> {
    let mut path = dir.to_owned();
    let mut names = place.split('/');
    let name = names.next_back().unwrap_or_default();
    for (depth, folder) in names.enumerate() {
        path.push(folder);
        // If `dir` is a crawl's folder, a host may have the name of a part of it.
        let checked = if depth == 0 { check_output(&path) } else { Ok(()) };
        checked.and_then(|()| make_folder(&path)).map_err(|cause| at(&path, &cause))?;
    }
    path.push(name);
    let mut file = PartialFile::replacing(&path).map_err(|cause| at(&path, &cause))?;
    body(file.file())?;
    file.keep().map_err(|cause| at(&path, &cause))?;
    Ok(path)
}

fn make_folder(path: &Path) -> io::Result<()> {
    let is_folder = || fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => return Ok(()),
        Ok(metadata) if metadata.is_symlink() => {
            return Err(io::Error::other("it is a symbolic link, which is not followed"));
        }
        // An earlier export wrote `/a` here, before the crawl had `/a/b`. If the file cannot be
        // removed, making the folder fails and says so.
        Ok(_) => drop(fs::remove_file(path)),
        Err(_) => {}
    }
    // Another thread may have made it meanwhile.
    fs::create_dir(path).or_else(|cause| if is_folder() { Ok(()) } else { Err(cause) })
}
