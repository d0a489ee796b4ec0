//! The text of any body, for comparing its versions.

use std::borrow::Cow;

use foldhash::HashSet;
use scraper::ElementRef;

use crate::compose::compose;
use crate::content::plain;
use crate::element::Markup;
use crate::encoding::decode;
use crate::fields::Selector;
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
        Format::Html | Format::Xhtml => {
            let mut text = String::new();
            each_part(&decode(body, content_type, format), format, |root| {
                text.extend(metadata::title(root).map(|title| title + "\n"));
                text += &write::text(&read::page(root).tree);
            });
            Some(text)
        }
        Format::Plain | Format::Data => Some(write::text(&plain(body, content_type))),
        #[cfg(feature = "pdf")]
        Format::Pdf => crate::pdf::read(body).ok().map(|(tree, _)| write::text(&tree)),
        #[cfg(not(feature = "pdf"))]
        Format::Pdf => None,
    }
}

/// A body as it is written, markup and all, in the encoding that a browser would take. `None` if it is
/// not written as text, as a PDF or an image is not.
pub fn source<'a>(body: &'a [u8], content_type: Option<&str>) -> Option<Cow<'a, str>> {
    let format = Format::of(body, content_type).filter(|format| *format != Format::Pdf)?;
    Some(decode(body, content_type.unwrap_or_default(), format))
}

/// The text of some elements of a page.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// In the order of the page. Each line ends in `\n`.
    pub text: String,
    /// For each selector, whether it matches anything.
    pub matched: Vec<bool>,
}

/// The [`text`] of the elements that any of the `selectors` match, each on lines of its own. One that
/// shows no text gives what it hides, or else its `content` or `value`. What is not HTML has no elements.
pub fn excerpt(body: &[u8], content_type: Option<&str>, selectors: &[Selector]) -> Excerpt {
    let mut excerpt = Excerpt { text: String::new(), matched: vec![false; selectors.len()] };
    let Some(format) = Format::of(body, content_type).filter(|it| it.is_html()) else {
        return excerpt;
    };
    each_part(&decode(body, content_type.unwrap_or_default(), format), format, |root| {
        let mut chosen = HashSet::default();
        for (selector, matched) in selectors.iter().zip(&mut excerpt.matched) {
            let own = selector.matches(root);
            *matched |= !own.is_empty();
            chosen.extend(own);
        }
        for (element, tree) in read::elements(root, &chosen) {
            let shown = Some(write::text(&tree)).filter(|text| !text.is_empty());
            excerpt.text.extend(shown.or_else(|| unshown(element)));
        }
    });
    excerpt
}

fn unshown(element: ElementRef<'_>) -> Option<String> {
    let hidden = Some(element.line()).filter(|line| !line.is_empty());
    let stated = || element.get("content").or(element.get("value")).map(Into::into);
    hidden.or_else(stated).map(|line| line + "\n")
}

/// A page that is over a limit is read in parts.
fn each_part(mut source: &str, format: Format, mut read: impl FnMut(ElementRef<'_>)) {
    while !source.is_empty() {
        let (mut html, _) = parse(&mut source, format);
        compose(&mut html.tree);
        crate::document::root(&html).into_iter().for_each(&mut read);
    }
}
