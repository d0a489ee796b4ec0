//! The archive's files. The folder's database says how much of them counts.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use polite_fetch::Timestamp;
use uuid::Uuid;

use super::location::{Location, name, path};
use super::{reading, record, tail};
use crate::error::{Result, damaged, store};

/// The size at which the next file is begun.
pub(crate) const FILE_SIZE: u64 = 1_000_000_000;

pub(crate) struct Archive {
    dir: PathBuf,
    file_size: u64,
    end: Location,
    writer: Option<BufWriter<File>>,
    unsynced: bool,
    /// Where opening it has moved records that the database does not know.
    pub(crate) set_aside: Option<PathBuf>,
}

impl Archive {
    /// Cuts the archive back to `end`, the end that the database knows.
    pub(crate) fn open(dir: &Path, end: Location, file_size: u64) -> Result<Self> {
        let last = path(dir, end.file);
        let length = fs::metadata(&last).map_or(0, |metadata| metadata.len());
        if length < end.offset {
            return Err(damaged(format!(
                "archive/{} is missing or cut short: it has {length} of {} bytes",
                name(end.file),
                end.offset
            )));
        }
        let set_aside = tail::remove(dir, end).map_err(store)?;
        if let Some(folder) = &set_aside {
            tracing::warn!(
                "the archive's records that crawl.db does not know are now in {}",
                folder.display()
            );
        }
        let mut archive =
            Self { dir: dir.into(), file_size, end, writer: None, unsynced: false, set_aside };
        if end.file > 0 {
            let mut file = File::options().write(true).open(&last).map_err(store)?;
            file.seek(SeekFrom::End(0)).map_err(store)?;
            archive.writer = Some(BufWriter::with_capacity(256 << 10, file));
        }
        Ok(archive)
    }

    /// Returns where the records start.
    pub(crate) fn append(&mut self, records: &[u8], now: Timestamp) -> io::Result<Location> {
        if self.writer.is_none() || self.end.offset >= self.file_size {
            self.begin_file(now)?;
        }
        let start = self.end;
        self.write(records).map(|()| start)
    }

    /// The ID of a committed record.
    pub(crate) fn record_id(&self, location: Location) -> Option<Uuid> {
        reading::read_id(&self.dir, location)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.end.offset += bytes.len() as u64;
        self.unsynced = true;
        self.writer.as_mut().map_or(Ok(()), |writer| writer.write_all(bytes))
    }

    fn begin_file(&mut self, now: Timestamp) -> io::Result<()> {
        self.sync()?;
        let folder = self.dir.join("archive");
        fs::create_dir_all(&folder)?;
        if self.end.file == 0 {
            self.mark_committed(self.end)?;
        }
        self.end = Location { file: self.end.file + 1, offset: 0 };
        self.writer = Some(BufWriter::with_capacity(
            256 << 10,
            File::create(path(&self.dir, self.end.file))?,
        ));
        // The new names must outlast a power cut too. Not every system can sync a folder.
        let _ = [&folder, &self.dir]
            .map(|folder| File::open(folder).and_then(|folder| folder.sync_all()));
        self.write(&record::warcinfo(&name(self.end.file), now))
    }

    /// To be called once the database has committed `end`.
    pub(crate) fn mark_committed(&self, end: Location) -> io::Result<()> {
        tail::mark(&self.dir, end)
    }

    /// Makes it durable, and returns its new end if it has grown.
    pub(crate) fn sync(&mut self) -> io::Result<Option<Location>> {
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

    #[test]
    fn a_kill_before_the_first_commit_sets_nothing_aside() {
        let dir = tempfile::tempdir().unwrap();
        let open = || Archive::open(dir.path(), Location::default(), 1000).unwrap();
        open().append(&vec![1; 10 << 20], Timestamp::ZERO).unwrap();
        assert_eq!(open().set_aside, None);
    }

    #[test]
    fn what_may_have_been_committed_is_set_aside() {
        let dir = tempfile::tempdir().unwrap();
        let mut archive = Archive::open(dir.path(), Location::default(), 1000).unwrap();
        archive.append(&[1; 100], Timestamp::ZERO).unwrap();
        let known = archive.sync().unwrap().unwrap();
        for (round, has_marker) in [("1", true), ("2", false)] {
            archive.append(&[2; 1000], Timestamp::ZERO).unwrap();
            archive.append(&[3; 10], Timestamp::ZERO).unwrap();
            let lost = archive.sync().unwrap().unwrap();
            archive.mark_committed(lost).unwrap();
            if !has_marker {
                fs::remove_file(dir.path().join("archive/.committed")).unwrap();
            }
            archive = Archive::open(dir.path(), known, 1000).unwrap();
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
        let mut archive = Archive::open(dir.path(), Location::default(), 1000).unwrap();
        archive.append(&[1; 100], Timestamp::ZERO).unwrap();
        let committed = archive.sync().unwrap().unwrap();
        archive.mark_committed(committed).unwrap();
        let files = [0; 3].map(|_| archive.append(&[2; 1000], Timestamp::ZERO).unwrap().file);
        assert_eq!(files, [1, 2, 3]);
        drop(archive);

        assert_eq!(Archive::open(dir.path(), committed, 1000).unwrap().set_aside, None);
        assert!(!path(dir.path(), 2).exists() && !path(dir.path(), 3).exists());
        assert_eq!(fs::metadata(path(dir.path(), 1)).unwrap().len(), committed.offset);
        assert!(
            Archive::open(dir.path(), Location { offset: committed.offset + 1, ..committed }, 1000)
                .is_err()
        );
    }
}
