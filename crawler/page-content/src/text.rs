//! The text of any body, for comparing its versions.

use crate::compose::compose;
use crate::content::plain;
use crate::encoding::decode;
use crate::format::Format;
use crate::parse::parse;
use crate::{metadata, read, write};

/// The text of a body whose `Content-Encoding` is undone, or `None` if it has none, as an image.
/// For a page, that is its title and then the text of [`Part::Whole`](crate::Part::Whole). Each line
/// ends in `\n`.
pub fn text(body: &[u8], content_type: Option<&str>) -> Option<String> {
    let format = Format::of(body, content_type)?;
    let content_type = content_type.unwrap_or_default();
    match format {
        Format::Html | Format::Xhtml => Some(of_page(&decode(body, content_type, format), format)),
        Format::Plain | Format::Data => Some(write::text(&plain(body, content_type))),
        #[cfg(feature = "pdf")]
        Format::Pdf => crate::pdf::read(body).ok().map(|(tree, _)| write::text(&tree)),
        #[cfg(not(feature = "pdf"))]
        Format::Pdf => None,
    }
}

/// A page that is over a limit is read in parts.
fn of_page(mut source: &str, format: Format) -> String {
    let mut text = String::new();
    while !source.is_empty() {
        let (mut html, _) = parse(&mut source, format);
        compose(&mut html.tree);
        let Some(root) = crate::document::root(&html) else { continue };
        text.extend(metadata::title(root).map(|title| title + "\n"));
        text += &write::text(&read::page(root).tree);
    }
    text
}
