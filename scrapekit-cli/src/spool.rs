//! Output that can run ahead of whoever reads it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const PIECE_SIZE: usize = 64 << 10;
const PIECES_IN_MEMORY: usize = 16;
/// How often a writer that waits asks whether it still may.
const RECHECK: Duration = Duration::from_millis(20);

enum Piece {
    InMemory(Vec<u8>),
    InFile { file: Arc<Mutex<File>>, offset: u64, length: usize },
}

impl Piece {
    fn into_bytes(self) -> io::Result<Vec<u8>> {
        match self {
            Self::InMemory(bytes) => Ok(bytes),
            Self::InFile { file, offset, length } => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                let mut bytes = vec![0; length];
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(&mut bytes).map(|()| bytes)
            }
        }
    }
}

/// Hands its bytes to a thread that prints them. When that falls behind, it waits if it may, and
/// else keeps them in a temporary file. With no room for that file, it waits after all.
pub(crate) struct Spool {
    pieces: Sender<Piece>,
    printed: Receiver<()>,
    unprinted: usize,
    may_wait: Box<dyn Fn() -> bool + Send>,
    /// The temporary file, and its length.
    file: Option<(Arc<Mutex<File>>, u64)>,
}

impl Spool {
    /// The thread ends once the spool is dropped and all is printed, or with the output's error.
    pub(crate) fn start(
        mut out: impl Write + Send + 'static,
        may_wait: impl Fn() -> bool + Send + 'static,
    ) -> io::Result<(Self, JoinHandle<io::Result<()>>)> {
        let (pieces, to_print) = mpsc::channel::<Piece>();
        let (confirm, printed) = mpsc::channel();
        let printer = thread::Builder::new().name("output".into()).spawn(move || {
            for piece in to_print {
                out.write_all(&piece.into_bytes()?)?;
                out.flush()?;
                let _ = confirm.send(());
            }
            Ok(())
        })?;
        let may_wait = Box::new(may_wait);
        Ok((Self { pieces, printed, unprinted: 0, may_wait, file: None }, printer))
    }

    fn store(&mut self, bytes: &[u8]) -> io::Result<Piece> {
        let (file, end) = match &mut self.file {
            Some(open) => open,
            none => none.insert((Arc::new(Mutex::new(tempfile::tempfile()?)), 0)),
        };
        let offset = *end;
        let mut locked = file.lock().unwrap_or_else(PoisonError::into_inner);
        locked.seek(SeekFrom::Start(offset))?;
        locked.write_all(bytes)?;
        *end += bytes.len() as u64;
        Ok(Piece::InFile { file: Arc::clone(file), offset, length: bytes.len() })
    }

    fn piece(&mut self, bytes: &[u8]) -> io::Result<Piece> {
        loop {
            self.unprinted -= self.printed.try_iter().count();
            if self.unprinted < PIECES_IN_MEMORY {
                // The file's space is freed with the last of its pieces.
                self.file = None;
                return Ok(Piece::InMemory(bytes.into()));
            }
            if !(self.may_wait)()
                && let Ok(piece) = self.store(bytes)
            {
                return Ok(piece);
            }
            match self.printed.recv_timeout(RECHECK) {
                Ok(()) => self.unprinted -= 1,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::BrokenPipe.into()),
            }
        }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(PIECE_SIZE)];
        let piece = self.piece(bytes)?;
        self.pieces.send(piece).map_err(|_| io::ErrorKind::BrokenPipe)?;
        self.unprinted += 1;
        Ok(bytes.len())
    }

    /// The thread flushes each piece, and waiting for that is what a spool is there to avoid.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_is_written_before_any_is_read_and_arrives_in_order() {
        let (mut reader, writer) = io::pipe().unwrap();
        let (mut spool, printer) = Spool::start(writer, || false).unwrap();
        let bytes: Vec<u8> = (0..1_000_000_u32).flat_map(u32::to_le_bytes).collect();
        spool.write_all(&bytes).unwrap();
        drop(spool);
        let mut read = Vec::new();
        reader.read_to_end(&mut read).unwrap();
        assert!(read == bytes && printer.join().unwrap().is_ok());
    }

    #[test]
    fn a_closed_pipe_stops_the_writer() {
        let (mut spool, printer) = Spool::start(io::pipe().unwrap().1, || true).unwrap();
        assert!(spool.write_all(&vec![0; 4 << 20]).is_err());
        assert_eq!(printer.join().unwrap().unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    }
}
