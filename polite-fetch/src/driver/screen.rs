//! Holding a page back until its meta tags are known to refuse no purpose.

use bytes::Bytes;
use scrapekit_body::Pieces;

use crate::consent::Intention;
use crate::{MetaReader, Request, Reservations, Response};

/// The tags are sought in so many bytes. The rest of a larger page is not held in memory.
const MAX_HELD: usize = 16 << 20;
/// What may stand before the first tag: white space, and what a byte-order mark or UTF-16 brings.
const BEFORE_TAG: &[u8] = b" \t\n\r\x0C\0\xEF\xBB\xBF\xFE\xFF";

pub(super) struct Screen {
    reader: MetaReader,
    pieces: Pieces,
    size: usize,
    /// `None` while a body without a type has not shown whether it starts with a tag.
    is_page: Option<bool>,
}

impl Screen {
    /// `None` if no tag of this answer can matter.
    pub(super) fn new(request: &Request, response: &Response) -> Option<Self> {
        let reader = request.intention.needed_reader()?;
        let is_page = response.content_type().map(|kind| kind.essence().contains("html"));
        (is_page != Some(false)).then(|| Self {
            reader,
            pieces: Pieces::default(),
            size: 0,
            is_page,
        })
    }

    pub(super) fn push(&mut self, piece: Bytes, expected: usize) {
        let first = || piece.iter().find(|byte| !BEFORE_TAG.contains(byte));
        self.is_page = self.is_page.or_else(|| Some(*first()? == b'<'));
        self.size += piece.len();
        self.pieces.push(piece, expected);
    }

    pub(super) fn has_enough(&self) -> bool {
        self.is_page == Some(false) || self.size >= MAX_HELD
    }

    /// Notes in the answer what its tags reserve, and gives back what it holds unless they refuse.
    pub(super) fn pass(self, request: &Request, response: &mut Response) -> Option<Bytes> {
        let held = self.pieces.into_bytes();
        let content_type = response.content_type().map(|kind| kind.to_string());
        let token = Intention::product_token(&request.wire.headers);
        let tags = (self.reader)(token, content_type.as_deref(), &held);
        response.reservations = Reservations::default().with_meta_tags(tags);
        if response.reservations.refusal(request.intention.purposes).is_some() {
            // A redirect or an error is still handed over, as one without a body.
            response.size = 0;
            return None;
        }
        Some(held)
    }
}
