//! The text that a reader of a page sees.

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use html5ever::{QualName, ns};
use scraper::{ElementRef, Html, Node};

use crate::encoding::decode;
use crate::format::Format;
use crate::layout::{Layout, is_hidden};
use crate::parse::parse;
use crate::view::View;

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

/// A line for each block.
pub(crate) fn lines_in<'a>(view: &View<'a>, node: NodeRef<'a, Node>) -> String {
    let mut lines = Lines::default();
    lines.add(view.edges_in(node));
    lines.end_line();
    lines.text
}

/// The text of an element on one line: trimmed, with one space for each run of white space.
pub(crate) fn line(element: ElementRef<'_>) -> String {
    lines_in(&View::of(*element), *element).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn title(document: &Html) -> Option<String> {
    let mut elements = document.root_element().descendent_elements();
    let is_title = |name: &QualName| name.ns == ns!(html) && &name.local == "title";
    let title = elements.find(|element| is_title(&element.value().name))?;
    Some(line(title)).filter(|title| !title.is_empty())
}

#[derive(Default)]
struct Lines {
    text: String,
    /// What parts the next word from the last, if they share a line.
    gap: Option<char>,
}

impl Lines {
    fn add_document(&mut self, document: &Html) {
        self.add_text(&title(document).unwrap_or_default(), false);
        self.end_line();
        let whole = View::of(*document.root_element());
        self.add(whole.without_elements(|element| is_hidden(element.value())).edges());
    }

    fn add<'a>(&mut self, edges: impl Iterator<Item = Edge<'a, Node>>) {
        let mut preformatted = 0_usize;
        for edge in edges {
            let (Edge::Open(node) | Edge::Close(node)) = edge;
            let opens = matches!(edge, Edge::Open(_));
            match node.value() {
                Node::Text(text) if opens => self.add_text(text, preformatted > 0),
                Node::Element(element) => match Layout::of(element) {
                    Layout::None | Layout::Inline => {}
                    Layout::Cell => self.gap = Some('\t'),
                    Layout::Block if preformatted > 0 && element.name() == "br" => {
                        self.text.extend(opens.then_some('\n'))
                    }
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
