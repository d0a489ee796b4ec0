//! Keeps a body that arrives in pieces.

use bytes::Bytes;

/// Collects pieces, and copies nothing if there is only one.
#[derive(Debug, Default)]
pub struct Pieces {
    first: Bytes,
    all: Vec<u8>,
}

impl Pieces {
    /// `expected` is a guess at the whole length.
    pub fn push(&mut self, piece: Bytes, expected: usize) {
        if self.first.is_empty() && self.all.is_empty() {
            self.first = piece;
            return;
        }
        if self.all.is_empty() {
            self.all.reserve(expected.max(self.first.len() + piece.len()));
            self.all.extend_from_slice(&std::mem::take(&mut self.first));
        }
        self.all.extend_from_slice(&piece);
    }

    /// The whole.
    pub fn into_bytes(self) -> Bytes {
        if self.all.is_empty() { self.first } else { self.all.into() }
    }
}
