//! A file with the records of some hosts: their length, their checksum, and then they themselves.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use polite_fetch::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// No more is read of a file. All of them together then hold some millions of hosts.
const MAX_SIZE: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Record<'a> {
    pub(crate) key: [u8; 8],
    pub(crate) expires: Timestamp,
    pub(crate) bytes: &'a [u8],
}

/// The file, locked for as long as this lives.
pub(crate) struct Bucket {
    file: File,
    content: Vec<u8>,
}

impl Bucket {
    pub(crate) fn read(locked: File) -> io::Result<Self> {
        let mut content = Vec::with_capacity(16 << 10);
        (&locked).take(MAX_SIZE).read_to_end(&mut content)?;
        Ok(Self { file: locked, content })
    }

    /// Those that have not expired. A damaged file has none.
    pub(crate) fn records(&self, now: Timestamp) -> Vec<Record<'_>> {
        let stored = postcard::from_bytes::<([u8; 8], &[u8])>(&self.content).ok();
        let sound = stored.filter(|(sum, body)| *sum == xxh3_64(body).to_le_bytes());
        let all = sound.and_then(|(_, body)| postcard::from_bytes(body).ok());
        let mut records: Vec<Record<'_>> = all.unwrap_or_default();
        records.retain(|record| record.expires > now);
        records
    }

    /// Overwrites what the file had. Making it shorter would take ten times as long, and is left to
    /// [`shrink`](Self::shrink).
    pub(crate) fn write(&self, records: &[Record<'_>]) -> io::Result<()> {
        let mut content = encode(records)?;
        content.resize(content.len().max(self.content.len()), 0);
        self.overwrite(&content)
    }

    /// Leaves nothing in the file but the records that have not expired.
    pub(crate) fn shrink(&self, now: Timestamp) -> io::Result<()> {
        let content = encode(&self.records(now))?;
        if content != self.content {
            self.overwrite(&content)?;
            self.file.set_len(content.len() as u64)?;
        }
        Ok(())
    }

    fn overwrite(&self, content: &[u8]) -> io::Result<()> {
        (&self.file).rewind()?;
        (&self.file).write_all(content)
    }
}

impl Drop for Bucket {
    /// Closing would not do, if the process has forked meanwhile.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

fn encode(records: &[Record<'_>]) -> io::Result<Vec<u8>> {
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let body = postcard::to_allocvec(records).map_err(io::Error::other)?;
    postcard::to_allocvec(&(xxh3_64(&body).to_le_bytes(), &body[..])).map_err(io::Error::other)
}
