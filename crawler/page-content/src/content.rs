//! What a document says, whatever its format.

use url::Url;
use xxhash_rust::xxh3::Xxh3;

use crate::document::{Document, Part};
use crate::encoding::decode;
use crate::error::{Error, MAX_SIZE};
use crate::format::Format;
use crate::metadata::Metadata;
use crate::tree::{Emphasis, Kind, Node};
use crate::write;

/// The content of a page, a PDF or a text file.
#[derive(Debug)]
pub struct Content {
    pub(crate) tree: Node,
    /// What relative links are resolved against.
    pub(crate) base: Url,
    pub(crate) metadata: Metadata,
    pub(crate) needs_script: bool,
}

impl Content {
    /// Reads a body whose `Content-Encoding` is undone. `url` is where it came from, after any
    /// redirects. Only a page has parts.
    ///
    /// # Errors
    ///
    /// If the body [is no document](Format::is_document), is over a limit, or is a PDF that gives
    /// no text.
    pub fn read(
        body: &[u8],
        content_type: Option<&str>,
        url: &Url,
        part: Part,
    ) -> Result<Self, Error> {
        let format = Format::of(body, content_type).filter(|format| format.is_document());
        let (tree, metadata) = match format.ok_or(Error::NotDocument)? {
            _ if body.len() > MAX_SIZE => return Err(Error::TooLarge),
            Format::Html | Format::Xhtml => {
                return Ok(Document::parse(body, content_type, url)?.content(part));
            }
            #[cfg(feature = "pdf")]
            Format::Pdf => crate::pdf::read(body)?,
            _ => (plain(body, content_type.unwrap_or_default()), Metadata::default()),
        };
        Ok(Self { tree, base: url.clone(), metadata, needs_script: false })
    }

    /// Puts back the headline and the summary of an article, which are left out if its
    /// [metadata](Self::metadata) repeats them.
    #[must_use]
    pub fn with_headline(mut self) -> Self {
        self.tree.retain_blocks(&mut |block| {
            if block.kind == Kind::Headline {
                block.kind = Kind::Group;
            }
            true
        });
        self
    }

    /// As GitHub's Markdown, with absolute links. A text file is given as it is.
    pub fn markdown(&self) -> String {
        write::markdown(&self.tree, &self.base)
    }

    /// As plain text: a line for each block, and a tab between the cells of a row.
    pub fn text(&self) -> String {
        write::text(&self.tree)
    }

    /// What the document declares about itself.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Whether it is a page that has scripts, and next to no text until they have run.
    pub fn needs_script(&self) -> bool {
        self.needs_script
    }

    /// A hash of its text and the addresses of its images, to find documents that say the same.
    /// It is not cryptographic, and a later version may use another.
    pub fn digest(&self) -> [u8; 16] {
        let mut hash = Xxh3::new();
        hash.update(self.text().as_bytes());
        for node in self.tree.all() {
            match &node.kind {
                Kind::Image(Some(address)) => {
                    hash.update(self.base.join(address).as_ref().map_or("", Url::as_str).as_bytes())
                }
                Kind::Headline | Kind::Emphasis(Emphasis::Strike) => {
                    node.texts().for_each(|text| hash.update(text.as_bytes()))
                }
                _ => {}
            }
        }
        hash.digest128().to_le_bytes()
    }
}

/// A text file, with `\n` for each line end.
pub(crate) fn plain(body: &[u8], content_type: &str) -> Node {
    let text = decode(body, content_type, Format::Plain).replace("\r\n", "\n").replace('\r', "\n");
    Node::leaf(Kind::Verbatim(text.into()))
}
