//! What stands within a line.

use super::line::Mark;
use super::{Writer, escape};
use crate::tree::{Emphasis, Kind, Node};

/// Among words, an image whose `alt` has no more bytes stands for a word itself, as an emoji does.
const MAX_ICON: usize = 24;

impl Writer<'_> {
    /// Writes a node unless it is a block, and returns whether it did.
    pub(super) fn inline(&mut self, node: &Node) -> bool {
        match &node.kind {
            Kind::Text(text) => self.line.text(text),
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
            Kind::Emphasis(emphasis) if self.unmarked.contains(emphasis) => self.children(node),
            Kind::Emphasis(Emphasis::Strike) if !self.is_markdown() => {
                self.apart(|writer| writer.children(node))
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
            _ => return false,
        }
        true
    }

    /// For what a browser sets off from the words around it.
    fn apart(&mut self, write: impl FnOnce(&mut Self)) {
        self.line.keep_apart(char::is_alphanumeric);
        write(self);
        self.line.keep_apart(char::is_alphanumeric);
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
        let code = Self::new(None, self.added).flat(node, &[]).replace('\n', " ");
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
}
