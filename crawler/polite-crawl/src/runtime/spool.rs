//! Where bodies are kept while they arrive: in memory while there is room, and else on disk.
//!
//! So a site is never kept waiting for our memory, however slowly the others send.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use polite_fetch::Bytes;

use super::memory::{Pool, Room, SMALL};

const BLOCK: usize = SMALL;
/// How many bytes of whole blocks stay in memory.
pub(super) const IN_MEMORY: u32 = 32 << 20;

pub(super) struct Spool {
    dir: PathBuf,
    memory: Pool,
    disk: Mutex<Disk>,
}

/// One file serves all bodies, to spare descriptors. It has no name, so a kill leaves nothing.
#[derive(Default)]
struct Disk {
    file: Option<File>,
    end: u64,
    /// The offsets of the blocks that can be used again.
    free: Vec<u64>,
}

enum Block {
    Memory { bytes: Vec<u8>, _room: Room },
    Disk(u64),
}

impl Spool {
    pub(super) fn new(dir: PathBuf, in_memory: u32) -> Self {
        Self { dir, memory: Pool::new(in_memory), disk: Mutex::default() }
    }

    pub(super) fn body(&self) -> Spooled<'_> {
        Spooled { spool: self, only: Bytes::new(), blocks: Vec::new(), tail: Vec::new() }
    }

    /// Writing only reaches the page cache, so it does not hold up the other tasks.
    fn keep(&self, bytes: Vec<u8>) -> io::Result<Block> {
        let mut room = Room::default();
        if self.memory.resize(&mut room, BLOCK) {
            return Ok(Block::Memory { bytes, _room: room });
        }
        let Disk { file, end, free } = &mut *self.disk();
        let file = match file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.dir)?),
        };
        let offset = free.pop().unwrap_or(*end);
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(&bytes)?;
        *end = (*end).max(offset + BLOCK as u64);
        Ok(Block::Disk(offset))
    }

    fn read(&self, offset: u64, into: &mut Vec<u8>) -> io::Result<()> {
        let mut disk = self.disk();
        let file = disk.file.as_mut().ok_or(io::ErrorKind::NotFound)?;
        let start = into.len();
        into.resize(start + BLOCK, 0);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut into[start..])
    }

    fn disk(&self) -> MutexGuard<'_, Disk> {
        self.disk.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One body, as far as it has come.
pub(super) struct Spooled<'a> {
    spool: &'a Spool,
    /// Most bodies come as one chunk, which need not be copied.
    only: Bytes,
    blocks: Vec<Block>,
    tail: Vec<u8>,
}

impl Spooled<'_> {
    pub(super) fn len(&self) -> usize {
        self.only.len() + self.blocks.len() * BLOCK + self.tail.len()
    }

    pub(super) fn push(&mut self, chunk: Bytes) -> io::Result<()> {
        if self.len() == 0 && chunk.len() <= BLOCK {
            self.only = chunk;
            return Ok(());
        }
        let first = std::mem::take(&mut self.only);
        self.append(&first)?;
        self.append(&chunk)
    }

    pub(super) fn into_bytes(mut self) -> io::Result<Bytes> {
        if self.blocks.is_empty() {
            let only = std::mem::take(&mut self.only);
            return Ok(if only.is_empty() { std::mem::take(&mut self.tail).into() } else { only });
        }
        let mut whole = Vec::with_capacity(self.len());
        for block in &self.blocks {
            match block {
                Block::Memory { bytes, .. } => whole.extend_from_slice(bytes),
                Block::Disk(offset) => self.spool.read(*offset, &mut whole)?,
            }
        }
        whole.extend_from_slice(&self.tail);
        Ok(whole.into())
    }

    fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let (fits, rest) = bytes.split_at(bytes.len().min(BLOCK - self.tail.len()));
            let needed = self.tail.len() + fits.len();
            self.tail.reserve_exact(needed.next_power_of_two() - self.tail.len());
            self.tail.extend_from_slice(fits);
            bytes = rest;
            if self.tail.len() == BLOCK {
                let full = std::mem::replace(&mut self.tail, Vec::with_capacity(BLOCK));
                self.blocks.push(self.spool.keep(full)?);
            }
        }
        Ok(())
    }
}

impl Drop for Spooled<'_> {
    fn drop(&mut self) {
        for block in &self.blocks {
            if let Block::Disk(offset) = block {
                self.spool.disk().free.push(*offset);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_bodies_come_back_whole_and_the_file_is_used_again() {
        let dir = tempfile::tempdir().unwrap();
        let spool = Spool::new(dir.path().into(), BLOCK as u32);
        let noise: Vec<u8> = (0..900_000_u32).map(|n| (n.wrapping_mul(n) >> 13) as u8).collect();
        for size in [1000, BLOCK, 700_000] {
            let [mut one, mut other] = [spool.body(), spool.body()];
            for (first, second) in noise.chunks(size).zip(noise[1..].chunks(size)) {
                one.push(Bytes::copy_from_slice(first)).unwrap();
                other.push(Bytes::copy_from_slice(second)).unwrap();
            }
            assert!(one.into_bytes().unwrap() == noise);
            assert!(other.into_bytes().unwrap() == noise[1..]);
            assert_eq!(spool.disk().end, 5 * BLOCK as u64);
        }
        assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 0);
    }
}
