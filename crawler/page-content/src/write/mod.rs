//! A tree as GitHub's Markdown or as plain text. Both say the same, and differ only in their marks.

mod escape;
mod inline;
mod line;
mod list;
mod table;

use std::cell::Cell;

use url::Url;

use self::line::{Line, Mark};
use crate::tree::{Emphasis, Kind, Node};

/// The bytes that the targets of links and the spans of cells may add. A small page could multiply
/// either into gigabytes.
const MAX_ADDED: usize = 16 << 20;
/// For the same reason, lists and quotes that are nested deeper are indented no further.
const MAX_LEVELS: usize = 24;

pub(crate) fn markdown(tree: &Node, base: &Url) -> String {
    Writer::new(Some(base), &Cell::new(0)).write(tree)
}

pub(crate) fn text(tree: &Node) -> String {
    Writer::new(None, &Cell::new(0)).write(tree)
}

/// An item or a quote, which starts each of its lines.
#[derive(Default)]
struct Level {
    /// What starts its first line, until that is written.
    first: Option<String>,
    rest: String,
    /// The number and the delimiter of the item that has just ended in it.
    last_item: Option<(i32, char)>,
}

struct Writer<'a> {
    /// What links are resolved against. Plain text has none.
    base: Option<&'a Url>,
    added: &'a Cell<usize>,
    /// In a cell or a heading, which can hold no blocks.
    is_flat: bool,
    /// The emphasis that is not marked here, as bold is not in a heading.
    unmarked: &'static [Emphasis],
    /// In a paragraph that has text.
    is_among_words: bool,
    levels: Vec<Level>,
    /// Whether the next block follows without an empty line.
    is_tight: bool,
    line: Line,
    out: String,
}

impl<'a> Writer<'a> {
    fn new(base: Option<&'a Url>, added: &'a Cell<usize>) -> Self {
        Self {
            base,
            added,
            is_flat: false,
            unmarked: &[],
            is_among_words: false,
            levels: vec![Level::default()],
            is_tight: false,
            line: Line::new(base.is_some()),
            out: String::new(),
        }
    }

    fn write(mut self, node: &Node) -> String {
        self.node(node);
        self.end_paragraph();
        self.out
    }

    fn is_markdown(&self) -> bool {
        self.base.is_some()
    }

    /// The lines of what a cell or a heading holds.
    fn flat(&self, node: &Node, unmarked: &'static [Emphasis]) -> String {
        if !node.amount.shows {
            return String::new();
        }
        let mut line = self.line.with_same_marks();
        if !self.spend(0) {
            line.forget_links();
        }
        let mut inner = Self { is_flat: true, unmarked, line, ..Self::new(self.base, self.added) };
        inner.children(node);
        inner.end_paragraph();
        inner.out
    }

    fn children(&mut self, node: &Node) {
        node.children.iter().for_each(|child| self.node(child));
    }

    fn node(&mut self, node: &Node) {
        if !self.inline(node) {
            self.end_paragraph();
            self.block_node(node);
            self.end_paragraph();
        }
    }

    fn block_node(&mut self, node: &Node) {
        match &node.kind {
            Kind::Verbatim(text) => self.block(text.trim_end_matches('\n')),
            Kind::Heading(level) => self.heading(*level, node),
            Kind::Headline => {}
            Kind::Caption if !self.is_markdown() => {}
            Kind::Term if self.unmarked.is_empty() && !node.amount.has_heading => {
                self.unmarked = &[Emphasis::Bold, Emphasis::Italic];
                self.marked(Some(Mark::Emphasis(Emphasis::Bold)), node);
                self.unmarked = &[];
            }
            Kind::Quote | Kind::Callout if !self.is_flat => {
                self.indented("> ".into(), "> ".into(), node)
            }
            Kind::List => self.list(node),
            Kind::Item(marker) => self.item(marker, node),
            Kind::Listing(language) => {
                self.listing(language, node.texts().next().unwrap_or_default())
            }
            Kind::Table { has_head } => self.table(*has_head, node),
            Kind::Rule if self.is_markdown() && !self.is_flat => self.block("***"),
            Kind::Paragraph if !self.is_flat => {
                self.is_among_words = node.amount.text > 0;
                self.children(node);
            }
            _ => self.children(node),
        }
    }

    fn marked(&mut self, mark: Option<Mark>, node: &Node) {
        let is_new = mark.is_some_and(|mark| self.line.begin(mark));
        self.children(node);
        if is_new {
            self.line.end();
        }
    }

    /// Whether so many more bytes may be added.
    fn spend(&self, bytes: usize) -> bool {
        self.added.set(self.added.get().saturating_add(bytes));
        self.added.get() < MAX_ADDED
    }

    fn heading(&mut self, level: u8, node: &Node) {
        // A heading that was never closed holds the rest of its page.
        let is_open =
            node.all().any(|it| matches!(it.kind, Kind::Item(_) | Kind::Listing(_) | Kind::Row));
        if self.is_flat || is_open {
            return self.children(node);
        }
        let text = self.flat(node, &[Emphasis::Bold]).replace('\n', " ");
        match text.trim() {
            "" => {}
            text if self.is_markdown() => {
                self.block(&format!("{} {}", "#".repeat(level.into()), escape::heading(text)))
            }
            text => self.block(text),
        }
    }

    fn listing(&mut self, language: &str, code: &str) {
        if !self.is_markdown() {
            self.block(code);
        } else if self.is_flat {
            code.lines()
                .filter(|line| !line.trim().is_empty())
                .for_each(|line| self.block(&escape::code(line)));
        } else if !code.is_empty() {
            let fence = "`".repeat(escape::backticks(code).max(2) + 1);
            self.block(&format!("{fence}{language}\n{code}\n{fence}"));
        }
    }

    fn indented(&mut self, first: String, rest: String, node: &Node) {
        if self.levels.len() > MAX_LEVELS {
            self.is_tight = false;
            return self.children(node);
        }
        self.levels.push(Level { first: Some(first), rest, last_item: None });
        self.children(node);
        self.end_paragraph();
        self.levels.pop();
    }

    fn end_paragraph(&mut self) {
        let Some(lines) = self.line.finish() else { return };
        if !self.spend(self.line.repeated()) {
            self.line.forget_links();
        }
        if self.is_markdown() && !self.is_flat {
            self.block(&lines.split('\n').map(escape::line_start).collect::<Vec<_>>().join("  \n"));
        } else {
            self.block(&lines);
        }
    }

    /// Writes lines, each after the marks of the items and quotes that it stands in.
    fn block(&mut self, lines: &str) {
        if lines.is_empty() {
            return;
        }
        let is_tight = std::mem::take(&mut self.is_tight);
        if self.is_markdown() && !self.is_flat && !is_tight && !self.out.is_empty() {
            let begun = self.levels.iter().take_while(|level| level.first.is_none());
            let marks: String = begun.map(|level| level.rest.as_str()).collect();
            self.out.extend([marks.trim_end(), "\n"]);
        }
        for line in lines.split('\n') {
            let start = self.out.len();
            for level in &mut self.levels {
                self.out.push_str(level.first.take().as_ref().unwrap_or(&level.rest));
                level.last_item = None;
            }
            if line.is_empty() {
                self.out.truncate(start + self.out[start..].trim_end().len());
            }
            self.out.extend([line, "\n"]);
        }
    }
}
