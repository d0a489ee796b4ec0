//! Where a decoded body goes.

use std::io;
use std::path::Path;

use bytes::Bytes;
use scrapekit_body::{PartialFile, Pieces};

use super::io::{Io, Writer};
use crate::request::Output;
use crate::{Error, ErrorKind};

pub(super) enum Sink<'a, W> {
    Memory(Pieces),
    Discard,
    File(PartialFile),
    Writer(&'a mut W),
}

impl<'a, W: Writer> Sink<'a, W> {
    pub(super) fn open(output: &Output, writer: &'a mut W) -> Result<Self, Error> {
        Ok(match output {
            Output::Memory => Self::Memory(Pieces::default()),
            Output::Discard => Self::Discard,
            Output::File(path) => {
                Self::File(PartialFile::create(path).map_err(|e| unsaved(path, e))?)
            }
            Output::Writer => Self::Writer(writer),
        })
    }

    pub(super) async fn write(&mut self, piece: Bytes, expected: usize) -> Result<(), Error> {
        match self {
            Self::Memory(pieces) => pieces.push(piece, expected),
            Self::Discard => {}
            Self::File(part) => part.write(&piece).map_err(|e| unsaved(part.target(), e))?,
            Self::Writer(writer) => writer.write(&piece).await.map_err(unwritten)?,
        }
        Ok(())
    }

    pub(super) async fn finish<I: Io>(self) -> Result<Bytes, Error> {
        match self {
            Self::Memory(pieces) => return Ok(pieces.into_bytes()),
            Self::Discard => {}
            Self::File(mut part) => {
                I::offload(move || part.keep().map_err(|e| unsaved(part.target(), e))).await?
            }
            Self::Writer(writer) => writer.flush().await.map_err(unwritten)?,
        }
        Ok(Bytes::new())
    }
}

fn unsaved(path: &Path, error: io::Error) -> Error {
    let message = format!("cannot save {}: {error}", path.display());
    Error::new(ErrorKind::Output, message).with_source(error)
}

fn unwritten(error: io::Error) -> Error {
    Error::new(ErrorKind::Output, format!("cannot write the body: {error}")).with_source(error)
}
