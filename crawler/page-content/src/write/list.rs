//! Lists, numbered so that a reader of the Markdown and one of its source see the same.

use super::Writer;
use crate::tree::{Kind, Marker, Node};

impl Writer<'_> {
    pub(super) fn list(&mut self, list: &Node) {
        // Only such a list may follow the text of its item without an empty line.
        let is_in_item = self
            .levels
            .last()
            .is_some_and(|level| level.first.is_none() && level.rest.starts_with(' '));
        let starts_plainly = |item: &Node| {
            matches!(item.kind, Kind::Item(Marker::Bullet | Marker::Number(1) | Marker::Word(_)))
        };
        let mut shown = list.children.iter().filter(|child| child.amount.shows).peekable();
        self.is_tight |= is_in_item && shown.peek().is_some_and(|first| starts_plainly(first));
        while let Some(child) = shown.next() {
            self.node(child);
            let is_item = |node: &Node| matches!(node.kind, Kind::Item(_));
            self.is_tight = is_item(child) && shown.peek().is_some_and(|next| is_item(next));
        }
    }

    pub(super) fn item(&mut self, marker: &Marker, item: &Node) {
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
        let starts_with_text = item.children.first().is_some_and(is_text);
        if width.is_some() && !starts_with_text {
            self.block(first.trim_end());
            self.indented(rest.clone(), rest, item);
        } else {
            self.indented(first, rest, item);
        }
        if let Some(level) = self.levels.last_mut() {
            level.last_item = numbered;
        }
    }
}

fn is_text(block: &Node) -> bool {
    block.kind == Kind::Paragraph
        || block.kind == Kind::Group && block.children.first().is_some_and(is_text)
}
