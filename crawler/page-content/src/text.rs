//! The text that a reader of a page sees.

use ego_tree::iter::Edge;
use scraper::node::Element;
use scraper::{Html, Node};

use crate::encoding::decode;
use crate::format::Format;
use crate::parse::parse;

/// The visible text of a body whose `Content-Encoding` is undone, or `None` if it is not text, as
/// for an image. Each line ends in `\n`.
pub fn text(body: &[u8], content_type: Option<&str>) -> Option<String> {
    let content_type = content_type.unwrap_or_default();
    let format = Format::of(body, content_type)?;
    let source = decode(body, content_type, format);
    let mut lines = Lines::default();
    match format {
        Format::Html => parse(&source, |document| lines.add_document(document)),
        Format::Plain => lines.text = source.replace("\r\n", "\n").replace('\r', "\n"),
    }
    lines.end_line();
    Some(lines.text)
}

/// How an element is laid out by default (HTML, 15.3).
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Hidden,
    Inline,
    Cell,
    Block,
    Preformatted,
}

impl Layout {
    fn of(element: &Element) -> Self {
        match element.name() {
            _ if hides_itself(element) => Self::Hidden,
            "script" | "style" | "template" | "noscript" | "noembed" | "noframes" | "iframe"
            | "datalist" | "rp" | "audio" | "video" | "canvas" | "desc" | "metadata" => {
                Self::Hidden
            }
            "title" if element.name.ns != html5ever::ns!(html) => Self::Hidden,
            "dialog" if element.attr("open").is_none() => Self::Hidden,
            "pre" | "listing" | "plaintext" | "xmp" | "textarea" => Self::Preformatted,
            "td" | "th" => Self::Cell,
            "address" | "article" | "aside" | "blockquote" | "body" | "br" | "caption"
            | "center" | "dd" | "details" | "dialog" | "dir" | "div" | "dl" | "dt" | "fieldset"
            | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3" | "h4" | "h5"
            | "h6" | "header" | "hgroup" | "hr" | "legend" | "li" | "main" | "menu" | "nav"
            | "ol" | "option" | "p" | "search" | "section" | "summary" | "table" | "text"
            | "title" | "tr" | "ul" => Self::Block,
            _ => Self::Inline,
        }
    }
}

fn hides_itself(element: &Element) -> bool {
    // A page that hides all of itself does so only until its script has run.
    if matches!(element.name(), "html" | "body") {
        return false;
    }
    let hides = |declaration: &str| {
        let mut compact = declaration.to_ascii_lowercase();
        compact.retain(|c| !c.is_ascii_whitespace());
        matches!(compact.trim_end_matches("!important"), "display:none" | "visibility:hidden")
    };
    element.attr("hidden").is_some_and(|value| !value.eq_ignore_ascii_case("until-found"))
        || element.attr("style").is_some_and(|style| style.split(';').any(hides))
}

#[derive(Default)]
struct Lines {
    text: String,
    /// What parts the next word from the last, if they share a line.
    gap: Option<char>,
}

impl Lines {
    fn add_document(&mut self, document: &Html) {
        let mut hidden_by = None;
        let mut preformatted = 0_usize;
        for edge in document.tree.root().traverse() {
            let (Edge::Open(node) | Edge::Close(node)) = edge;
            let opens = matches!(edge, Edge::Open(_));
            if hidden_by.is_some() {
                hidden_by.take_if(|id| *id == node.id());
                continue;
            }
            match node.value() {
                Node::Text(text) if opens => self.add_text(text, preformatted > 0),
                Node::Element(element) => match Layout::of(element) {
                    Layout::Hidden => hidden_by = Some(node.id()),
                    Layout::Inline => {}
                    Layout::Cell => self.gap = Some('\t'),
                    Layout::Block => self.end_line(),
                    Layout::Preformatted => {
                        preformatted = if opens { preformatted + 1 } else { preformatted - 1 };
                        self.end_line();
                    }
                },
                _ => {}
            }
        }
    }

    fn add_text(&mut self, text: &str, keeps_spaces: bool) {
        for c in text.chars() {
            match c {
                // A soft hyphen shows only where a line happens to break.
                '\u{AD}' => {}
                '\r' if keeps_spaces => self.text.push(' '),
                _ if !keeps_spaces && (c.is_ascii_whitespace() || c == '\u{A0}') => {
                    self.gap.get_or_insert(' ');
                }
                _ => {
                    let gap = self.gap.take().filter(|_| self.is_within_line());
                    self.text.extend(gap.into_iter().chain([c]));
                }
            }
        }
    }

    fn is_within_line(&self) -> bool {
        !self.text.is_empty() && !self.text.ends_with('\n')
    }

    fn end_line(&mut self) {
        if self.is_within_line() {
            self.text.push('\n');
        }
    }
}
