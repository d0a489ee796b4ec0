//! Where a decoded body goes.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::StatusCode;
use scrapekit_body::{PartialFile, Pieces};
use tempfile::SpooledTempFile;

use super::io::{Io, Writer};
use crate::request::Output;
use crate::{Error, ErrorKind, Response};

/// How much is kept of an error page, for a job that wants no body in memory.
const ERROR_PAGE: usize = 1 << 20;
/// A larger body that is spooled moves to the disk.
const SPOOLED_IN_MEMORY: usize = 256 << 10;

pub(super) enum Sink<'a, W> {
    /// With the room that it has left.
    Memory(Pieces, usize),
    Discard,
    Spool(SpooledTempFile),
    File(PartialFile),
    Writer(&'a mut W),
}

impl<'a, W: Writer> Sink<'a, W> {
    pub(super) fn open(
        output: &Output,
        status: StatusCode,
        writer: &'a mut W,
    ) -> Result<Self, Error> {
        Ok(match output {
            Output::Memory => Self::Memory(Pieces::default(), usize::MAX),
            _ if !status.is_success() => Self::Memory(Pieces::default(), ERROR_PAGE),
            Output::Discard => Self::Discard,
            Output::Spool => Self::Spool(SpooledTempFile::new(SPOOLED_IN_MEMORY)),
            Output::File(path) => {
                Self::File(PartialFile::create(path).map_err(|e| unsaved(path, e))?)
            }
            Output::Writer => Self::Writer(writer),
        })
    }

    pub(super) async fn write(&mut self, mut piece: Bytes, expected: usize) -> Result<(), Error> {
        match self {
            Self::Memory(pieces, room) => {
                piece.truncate(*room);
                *room -= piece.len();
                pieces.push(piece, expected);
            }
            Self::Discard => {}
            Self::Spool(spool) => {
                spool.write_all(&piece).map_err(|e| unsaved(&std::env::temp_dir(), e))?
            }
            Self::File(part) => part.write_all(&piece).map_err(|e| unsaved(part.target(), e))?,
            Self::Writer(writer) => writer.write(&piece).await.map_err(unwritten)?,
        }
        Ok(())
    }

    pub(super) async fn finish<I: Io>(self, response: &mut Response) -> Result<(), Error> {
        match self {
            Self::Memory(pieces, _) => response.body = pieces.into_bytes(),
            Self::Discard => {}
            Self::Spool(spool) => response.spool = Some(Arc::new(Mutex::new(spool))),
            Self::File(mut part) => {
                let keep = move || {
                    part.sync().and_then(|()| part.keep()).map_err(|e| unsaved(part.target(), e))
                };
                I::offload(keep).await?
            }
            Self::Writer(writer) => writer.flush().await.map_err(unwritten)?,
        }
        Ok(())
    }
}

fn unsaved(path: &Path, error: io::Error) -> Error {
    let message = format!("cannot save {}: {error}", path.display());
    Error::new(ErrorKind::Output, message).with_source(error)
}

fn unwritten(error: io::Error) -> Error {
    Error::new(ErrorKind::Output, format!("cannot write the body: {error}")).with_source(error)
}
