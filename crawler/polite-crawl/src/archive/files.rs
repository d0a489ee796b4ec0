//! The archive's files. The folder's database says how much of them counts.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use polite_fetch::Timestamp;
use uuid::Uuid;

use super::location::{Location, name, path};
use super::{reading, record};
use crate::error::{Result, damaged, store};

/// The size at which the next file is begun.
pub(crate) const FILE_SIZE: u64 = 1_000_000_000;

pub(crate) struct Archive {
    dir: PathBuf,
    file_size: u64,
    end: Location,
    writer: Option<BufWriter<File>>,
    unsynced: bool,
}

impl Archive {
    /// Cuts the archive back to `end`: what lies beyond was never committed.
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
        let beyond: Vec<PathBuf> =
            (end.file + 1..).map(|file| path(dir, file)).take_while(|file| file.exists()).collect();
        beyond.iter().rev().try_for_each(fs::remove_file).map_err(store)?;
        let mut archive = Self { dir: dir.into(), file_size, end, writer: None, unsynced: false };
        if end.file > 0 {
            let mut file = File::options().write(true).open(&last).map_err(store)?;
            file.set_len(end.offset).and_then(|()| file.seek(SeekFrom::End(0))).map_err(store)?;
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
    fn files_roll_and_are_cut_back_to_the_commit() {
        let dir = tempfile::tempdir().unwrap();
        let mut archive = Archive::open(dir.path(), Location::default(), 1000).unwrap();
        archive.append(&[1; 100], Timestamp::ZERO).unwrap();
        let committed = archive.sync().unwrap().unwrap();
        let files = [0; 3].map(|_| archive.append(&[2; 1000], Timestamp::ZERO).unwrap().file);
        assert_eq!(files, [1, 2, 3]);
        drop(archive);

        drop(Archive::open(dir.path(), committed, 1000).unwrap());
        assert_eq!(fs::read_dir(dir.path().join("archive")).unwrap().count(), 1);
        assert_eq!(fs::metadata(path(dir.path(), 1)).unwrap().len(), committed.offset);
        assert!(
            Archive::open(dir.path(), Location { offset: committed.offset + 1, ..committed }, 1000)
                .is_err()
        );
    }
}
