//! A tree as GitHub's Markdown or as plain text. Both say the same, and differ only in their marks.

mod escape;
mod line;
mod table;

use std::cell::Cell;

use url::Url;

use self::line::{Line, Mark};
use crate::tree::{Emphasis, Kind, Marker, Node};

/// The bytes that the targets of links and the spans of cells may add. A small page could multiply
/// either into gigabytes.
const MAX_ADDED: usize = 16 << 20;
/// For the same reason, lists and quotes that are nested deeper are indented no further.
const MAX_LEVELS: usize = 24;
/// Among words, an image whose `alt` has no more bytes stands for a word itself, as an emoji does.
const MAX_ICON: usize = 24;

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
    /// In a heading or a term, which is stressed already.
    is_stressed: bool,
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
            is_stressed: false,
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
    fn flat(&self, node: &Node, is_stressed: bool) -> String {
        if !node.amount.shows {
            return String::new();
        }
        let mut line = self.line.with_same_marks();
        if !self.spend(0) {
            line.forget_links();
        }
        let mut inner =
            Self { is_flat: true, is_stressed, line, ..Self::new(self.base, self.added) };
        inner.children(node);
        inner.end_paragraph();
        inner.out
    }

    fn children(&mut self, node: &Node) {
        node.children.iter().for_each(|child| self.node(child));
    }

    fn node(&mut self, node: &Node) {
        match &node.kind {
            Kind::Text(text) => self.line.text(text),
            Kind::Verbatim(text) => self.block(text.trim_end_matches('\n')),
            Kind::Icon(label) => self.apart(|writer| writer.line.text(label)),
            Kind::Control => self.apart(|writer| writer.children(node)),
            Kind::Formula { tex, is_display } => self.formula(tex, *is_display),
            Kind::Image(address) => self.image(
                address.as_deref(),
                &node.children.iter().flat_map(Node::texts).collect::<String>(),
            ),
            Kind::Checkbox(is_checked) => {
                self.line.markup(if *is_checked { "[x]" } else { "[ ]" });
                self.line.text(" ");
            }
            Kind::Break if self.line.is_after_break() => self.end_paragraph(),
            Kind::Break => self.line.add_break(),
            Kind::Emphasis(Emphasis::Bold | Emphasis::Italic) if self.is_stressed => {
                self.children(node)
            }
            Kind::Emphasis(emphasis) => self.marked(Some(Mark::Emphasis(*emphasis)), node),
            Kind::Link(target) => {
                let target = if self.is_markdown() {
                    self.destination(target)
                } else {
                    Some(target.to_string())
                };
                self.marked(target.map(|target| Mark::Link(target.into())), node);
            }
            Kind::Code if self.is_markdown() => self.code(node),
            Kind::Code => self.children(node),
            Kind::Script(sign) => self.script(*sign, node),
            _ => {
                self.end_paragraph();
                self.block_node(node);
                self.end_paragraph();
            }
        }
    }

    fn block_node(&mut self, node: &Node) {
        match &node.kind {
            Kind::Heading(level) => self.heading(*level, node),
            Kind::Headline => {}
            Kind::Caption if !self.is_markdown() => {}
            Kind::Term if !self.is_stressed && !node.amount.has_exhibit => {
                self.is_stressed = true;
                self.marked(Some(Mark::Emphasis(Emphasis::Bold)), node);
                self.is_stressed = false;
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

    /// For what a browser sets off from the words around it.
    fn apart(&mut self, write: impl FnOnce(&mut Self)) {
        self.line.keep_apart(char::is_alphanumeric);
        write(self);
        self.line.keep_apart(char::is_alphanumeric);
    }

    /// Whether so many more bytes may be added.
    fn spend(&self, bytes: usize) -> bool {
        self.added.set(self.added.get().saturating_add(bytes));
        self.added.get() < MAX_ADDED
    }

    /// `None` for a target that would run a script or embed a file.
    fn destination(&self, reference: &str) -> Option<String> {
        let url = self.base.filter(|_| self.spend(0))?.join(reference).ok()?;
        let is_safe = !matches!(url.scheme(), "javascript" | "vbscript" | "data" | "blob" | "file");
        (is_safe && self.spend(url.as_str().len())).then(|| escape::destination(url.as_str()))
    }

    fn image(&mut self, address: Option<&str>, alt: &str) {
        let is_word = self.is_flat || self.is_among_words && alt.len() <= MAX_ICON;
        match address.and_then(|address| self.destination(address)) {
            Some(address) => self.line.markup(&format!("![{}]({address})", escape::label(alt))),
            None if is_word || self.is_markdown() => self.apart(|writer| writer.line.text(alt)),
            None => {}
        }
    }

    fn formula(&mut self, tex: &str, is_display: bool) {
        let tex = if self.is_markdown() { escape::tex(tex) } else { tex.into() };
        match (tex.is_empty(), is_display) {
            (true, _) => {}
            (_, true) if !self.is_flat => {
                self.end_paragraph();
                self.block(&format!("$${tex}$$"));
            }
            _ => {
                self.line.keep_apart(|c| c == '$');
                self.line.markup(&format!("${tex}$"));
                self.line.keep_apart(|c| c == '$' || c.is_ascii_digit());
            }
        }
    }

    fn code(&mut self, node: &Node) {
        let code = Self::new(None, self.added).flat(node, true).replace('\n', " ");
        let is_space = |c: char| c.is_whitespace();
        let mut texts = node.texts().filter(|text| !text.is_empty()).peekable();
        let starts_apart = texts.peek().is_some_and(|text| text.starts_with(is_space));
        let ends_apart = texts.last().is_some_and(|text| text.ends_with(is_space));
        self.line.text(if starts_apart { " " } else { "" });
        self.line.code(code.trim());
        self.line.text(if ends_apart { " " } else { "" });
    }

    /// Without its sign, 2³¹ would read as 231.
    fn script(&mut self, sign: char, node: &Node) {
        let text = node.texts().collect::<String>();
        let text = text.trim();
        let is_small_print = text.contains(' ') && self.line.is_between_words();
        let is_plain = !text.contains(char::is_alphanumeric)
            || text.starts_with(['[', '.', ','])
            || matches!(text, "st" | "nd" | "rd" | "th" | "er" | "TM");
        if is_plain || is_small_print {
            return self.children(node);
        }
        let is_one = text.trim_start_matches(['-', '−']).chars().all(char::is_alphanumeric)
            || text.starts_with('(') && text.find(')') == Some(text.len() - 1);
        self.line.text(&format!("{sign}{}", if is_one { "" } else { "(" }));
        self.children(node);
        match text.ends_with(char::is_numeric) {
            _ if !is_one => self.line.text(")"),
            true => self.line.keep_apart(char::is_numeric),
            false => self.line.keep_apart(char::is_alphanumeric),
        }
    }

    fn heading(&mut self, level: u8, node: &Node) {
        // A heading that was never closed holds the rest of its page.
        let is_open =
            node.all().any(|it| matches!(it.kind, Kind::Item(_) | Kind::Listing(_) | Kind::Row));
        if self.is_flat || is_open {
            return self.children(node);
        }
        let text = self.flat(node, true).replace('\n', " ");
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

    fn list(&mut self, list: &Node) {
        // Only such a list may follow the text of its item without an empty line.
        let is_in_item = self.levels.last().is_some_and(|level| level.rest.starts_with(' '));
        let starts_plainly = |item: &Node| {
            matches!(item.kind, Kind::Item(Marker::Bullet | Marker::Number(1) | Marker::Word(_)))
        };
        let mut shown = list.children.iter().filter(|child| child.amount.shows).peekable();
        self.is_tight = is_in_item && shown.peek().is_some_and(|first| starts_plainly(first));
        while let Some(child) = shown.next() {
            self.node(child);
            let is_item = |node: &Node| matches!(node.kind, Kind::Item(_));
            self.is_tight = is_item(child) && shown.peek().is_some_and(|next| is_item(next));
        }
    }

    fn item(&mut self, marker: &Marker, item: &Node) {
        if !item.amount.shows {
            return;
        }
        let last = self.levels.last().and_then(|level| level.last_item);
        let is_listed = self.is_markdown() && !self.is_flat;
        let mut numbered = None;
        let (first, width) = match marker {
            Marker::Bullet => ("- ".into(), None),
            Marker::Number(number @ 0..1_000_000_000) if is_listed => {
                // Markdown counts on by itself, unless another delimiter starts a new list.
                let delimiter = match last {
                    Some((before, delimiter)) if before + 1 == *number => delimiter,
                    Some((_, '.')) => ')',
                    _ => '.',
                };
                self.is_tight &= last.is_none_or(|(_, before)| before == delimiter);
                numbered = Some((*number, delimiter));
                (format!("{number}{delimiter} "), None)
            }
            Marker::Number(number) if is_listed => (format!("- {number}\\. "), Some(2)),
            Marker::Word(word) if is_listed => (format!("- {word}. "), Some(2)),
            Marker::Number(number) => (format!("{number}. "), None),
            Marker::Word(word) => (format!("{word}. "), None),
        };
        let rest = " ".repeat(width.unwrap_or(first.len()));
        // After a marker that Markdown takes for text, only text can follow on the line.
        let starts_with_text = || {
            item.walk(|it| it.kind == Kind::Group || std::ptr::eq(it, item))
                .skip(1)
                .find(|it| it.kind != Kind::Group)
                .is_some_and(|it| it.kind == Kind::Paragraph)
        };
        if width.is_some() && !starts_with_text() {
            self.block(first.trim_end());
            self.indented(rest.clone(), rest, item);
        } else {
            self.indented(first, rest, item);
        }
        if let Some(level) = self.levels.last_mut() {
            level.last_item = numbered;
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
