//! What lies in the archive beyond the end that the caller knows.
//!
//! A kill leaves records there that were never committed, and are fetched again. A caller that
//! has lost its last commits leaves records that were. Their size cannot tell the two apart, so a
//! marker beside the files repeats the end of each commit.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::location::{Location, name, path};

fn marker(dir: &Path) -> PathBuf {
    dir.join("archive").join(".committed")
}

/// Always of one length, so that one write replaces it.
fn text(end: Location) -> String {
    format!("{:010} {:020}\n", end.file, end.offset)
}

/// Notes that the caller has committed the archive up to `end`.
pub(crate) fn mark(dir: &Path, end: Location) -> io::Result<()> {
    let mut file = File::options().create(true).write(true).truncate(false).open(marker(dir))?;
    file.write_all(text(end).as_bytes())
}

/// Takes all beyond `end` out of the archive. Unless the marker shows that it was never committed,
/// it is moved to a new folder, which is returned.
pub(crate) fn remove(dir: &Path, end: Location) -> io::Result<Option<PathBuf>> {
    let last = path(dir, end.file);
    let is_longer = end.file > 0 && fs::metadata(&last)?.len() > end.offset;
    let later: Vec<u32> = (end.file + 1..).take_while(|file| path(dir, *file).exists()).collect();
    let marked = fs::read(marker(dir)).unwrap_or_default();
    let is_marked = marked == text(end).as_bytes();
    let must_keep = !is_marked && (is_longer || !later.is_empty());
    let aside = must_keep.then(|| new_folder(dir)).transpose()?;
    // The last goes first, so that a kill leaves no gap in the numbers.
    for file in later.into_iter().rev() {
        match &aside {
            Some(aside) => fs::rename(path(dir, file), aside.join(tail_name(file))),
            None => fs::remove_file(path(dir, file)),
        }?;
    }
    if is_longer {
        let mut file = File::options().read(true).write(true).open(&last)?;
        if let Some(aside) = &aside {
            let mut copy = File::create_new(aside.join(tail_name(end.file)))?;
            file.seek(SeekFrom::Start(end.offset))?;
            io::copy(&mut file, &mut copy)?;
            copy.sync_all()?;
            // Not every system can sync a folder.
            for folder in aside.ancestors().take(3) {
                let _ = File::open(folder).and_then(|folder| folder.sync_all());
            }
        }
        file.set_len(end.offset)?;
    }
    if !is_marked && end.file > 0 {
        fs::write(marker(dir), text(end))?;
    }
    Ok(aside)
}

/// A tool that looks for `*.warc.gz` must not take it for a part of the archive.
fn tail_name(file: u32) -> String {
    format!("{}.tail", name(file))
}

fn new_folder(dir: &Path) -> io::Result<PathBuf> {
    let mut folders = (1..u32::MAX).map(|number| dir.join("set-aside").join(number.to_string()));
    let folder = folders.find(|folder| !folder.exists()).ok_or(io::ErrorKind::AlreadyExists)?;
    fs::create_dir_all(&folder).map(|()| folder)
}
