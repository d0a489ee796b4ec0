//! The archive's files. The caller's own record says how much of them counts.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::location::{Location, name, path};
use crate::{Error, Result, record, tail};

/// The size at which the next file is begun.
const FILE_SIZE: u64 = 1_000_000_000;

/// The WARC files under `archive/` in a folder, open for appending. A new file begins after 1 GB.
#[derive(Debug)]
pub struct Archive {
    info: &'static str,
    dir: PathBuf,
    file_size: u64,
    end: Location,
    writer: Option<BufWriter<File>>,
    unsynced: bool,
    set_aside: Option<PathBuf>,
}

impl Archive {
    /// Cuts the archive back to `end`, the last end that the caller has stored. `info` is the lines
    /// of the `warcinfo` record that starts each file.
    ///
    /// # Errors
    /// If the archive is shorter than that, or cannot be written.
    pub fn open(dir: &Path, end: Location, info: &'static str) -> Result<Self> {
        let last = path(dir, end.file);
        let length = fs::metadata(&last).map_or(0, |metadata| metadata.len());
        if length < end.offset {
            let file = name(end.file);
            let fault = format!("is missing or cut short: it has {length} of {} bytes", end.offset);
            return Err(Error::Damaged(format!("archive/{file} {fault}")));
        }
        let set_aside = tail::remove(dir, end)?;
        let mut writer = None;
        if end.file > 0 {
            let mut file = File::options().write(true).open(&last)?;
            file.seek(SeekFrom::End(0))?;
            writer = Some(BufWriter::with_capacity(256 << 10, file));
        }
        let dir = dir.into();
        Ok(Self { info, dir, file_size: FILE_SIZE, end, writer, unsynced: false, set_aside })
    }

    /// Returns where the records start.
    ///
    /// # Errors
    /// If they cannot be written.
    pub fn append(&mut self, records: &[u8], now: SystemTime) -> io::Result<Location> {
        if self.writer.is_none() || self.end.offset >= self.file_size {
            self.begin_file(now)?;
        }
        let start = self.end;
        self.write(records).map(|()| start)
    }

    /// The folder to which opening it has moved records that may have been committed, though they lay
    /// beyond the end that it was given.
    pub fn set_aside(&self) -> Option<&Path> {
        self.set_aside.as_deref()
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.end.offset += bytes.len() as u64;
        self.unsynced = true;
        self.writer.as_mut().map_or(Ok(()), |writer| writer.write_all(bytes))
    }

    fn begin_file(&mut self, now: SystemTime) -> io::Result<()> {
        self.sync()?;
        let folder = self.dir.join("archive");
        fs::create_dir_all(&folder)?;
        if self.end.file == 0 {
            self.mark_committed(self.end)?;
        }
        self.end = Location { file: self.end.file + 1, offset: 0 };
        let file = File::create(path(&self.dir, self.end.file))?;
        self.writer = Some(BufWriter::with_capacity(256 << 10, file));
        // The new names must outlast a power cut too. Not every system can sync a folder.
        let _ = [&folder, &self.dir]
            .map(|folder| File::open(folder).and_then(|folder| folder.sync_all()));
        self.write(&record::warcinfo(&name(self.end.file), self.info, now))
    }

    /// To be called once the caller has stored `end`. What a kill leaves beyond it is then deleted, and
    /// not [set aside](Self::set_aside).
    ///
    /// # Errors
    /// If the mark cannot be written.
    pub fn mark_committed(&self, end: Location) -> io::Result<()> {
        tail::mark(&self.dir, end)
    }

    /// Makes it durable, and returns its new end if it has grown.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn sync(&mut self) -> io::Result<Option<Location>> {
        let Some(writer) = self.writer.as_mut().filter(|_| self.unsynced) else { return Ok(None) };
        writer.flush()?;
        writer.get_ref().sync_data()?;
        self.unsynced = false;
        Ok(Some(self.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(dir: &Path, end: Location) -> Result<Archive> {
        Ok(Archive { file_size: 1000, ..Archive::open(dir, end, "")? })
    }

    #[test]
    fn a_kill_before_the_first_commit_sets_nothing_aside() {
        let dir = tempfile::tempdir().unwrap();
        let open = || open(dir.path(), Location::default()).unwrap();
        open().append(&vec![1; 10 << 20], SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(open().set_aside, None);
    }

    #[test]
    fn what_may_have_been_committed_is_set_aside() {
        let dir = tempfile::tempdir().unwrap();
        let mut archive = open(dir.path(), Location::default()).unwrap();
        archive.append(&[1; 100], SystemTime::UNIX_EPOCH).unwrap();
        let known = archive.sync().unwrap().unwrap();
        for (round, has_marker) in [("1", true), ("2", false)] {
            archive.append(&[2; 1000], SystemTime::UNIX_EPOCH).unwrap();
            archive.append(&[3; 10], SystemTime::UNIX_EPOCH).unwrap();
            let lost = archive.sync().unwrap().unwrap();
            archive.mark_committed(lost).unwrap();
            if !has_marker {
                fs::remove_file(dir.path().join("archive/.committed")).unwrap();
            }
            archive = open(dir.path(), known).unwrap();
            let aside = archive.set_aside.clone().unwrap();
            assert!(aside.ends_with(round));
            assert_eq!(fs::read(aside.join("00001.warc.gz.tail")).unwrap(), [2; 1000]);
            assert!(fs::read(aside.join("00002.warc.gz.tail")).unwrap().ends_with(&[3; 10]));
            assert_eq!(fs::metadata(path(dir.path(), 1)).unwrap().len(), known.offset);
        }
    }

    #[test]
    fn files_roll_and_are_cut_back_to_the_commit() {
        let dir = tempfile::tempdir().unwrap();
        let mut archive = open(dir.path(), Location::default()).unwrap();
        archive.append(&[1; 100], SystemTime::UNIX_EPOCH).unwrap();
        let committed = archive.sync().unwrap().unwrap();
        archive.mark_committed(committed).unwrap();
        let files =
            [0; 3].map(|_| archive.append(&[2; 1000], SystemTime::UNIX_EPOCH).unwrap().file);
        assert_eq!(files, [1, 2, 3]);
        drop(archive);

        assert_eq!(open(dir.path(), committed).unwrap().set_aside, None);
        assert!(!path(dir.path(), 2).exists() && !path(dir.path(), 3).exists());
        assert_eq!(fs::metadata(path(dir.path(), 1)).unwrap().len(), committed.offset);
        assert!(open(dir.path(), Location { offset: committed.offset + 1, ..committed }).is_err());
    }
}
