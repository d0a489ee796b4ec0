//! The words of a paragraph, with its emphasis and links.
//!
//! A mark is opened only when a word comes, and closed at the end of each paragraph. So none is
//! empty or holds white space at its ends, and one around several blocks is repeated in each.

use std::rc::Rc;

use super::escape;
use crate::tree::Emphasis;

#[derive(Clone, PartialEq)]
pub(super) enum Mark {
    Emphasis(Emphasis),
    Link(Rc<str>),
    /// One that is no longer written.
    Dropped,
}

/// Where some emphasis starts and ends.
struct Span {
    emphasis: Emphasis,
    start: usize,
    end: usize,
    /// It holds other emphasis, or is inside some.
    is_nested: bool,
}

#[derive(Clone, Copy, Default)]
enum Gap {
    #[default]
    None,
    /// A space, if the characters on both sides are of this kind.
    Between(fn(char) -> bool),
    Space,
    Break,
}

#[derive(Default)]
pub(super) struct Line {
    is_markdown: bool,
    /// The marks that the next word gets.
    wanted: Vec<Mark>,
    /// Those of the last word, each with its place in `spans`.
    open: Vec<(Mark, usize)>,
    spans: Vec<Span>,
    gap: Gap,
    last: Option<char>,
    /// Text or code that is not yet escaped, since that depends on what follows.
    pending: String,
    is_code: bool,
    /// Without the delimiters of `spans`.
    out: String,
}

impl Line {
    pub(super) fn new(is_markdown: bool) -> Self {
        Self { is_markdown, ..Self::default() }
    }

    pub(super) fn with_same_marks(&self) -> Self {
        Self { wanted: self.wanted.clone(), ..Self::new(self.is_markdown) }
    }

    /// Returns whether it must be ended. A mark does not nest within its like.
    pub(super) fn begin(&mut self, mark: Mark) -> bool {
        let is_link = |mark: &Mark| matches!(mark, Mark::Link(_));
        let is_new = !self.wanted.iter().any(|it| *it == mark || is_link(it) && is_link(&mark));
        if is_link(&mark) && self.open.iter().any(|(it, _)| is_link(it) && *it != mark) {
            self.keep_apart(char::is_alphanumeric);
        }
        self.wanted.extend(is_new.then_some(mark));
        is_new
    }

    pub(super) fn end(&mut self) {
        self.wanted.pop();
    }

    /// The bytes of the link that the next paragraph repeats.
    pub(super) fn repeated(&self) -> usize {
        self.wanted
            .iter()
            .map(|mark| if let Mark::Link(target) = mark { target.len() } else { 0 })
            .sum()
    }

    pub(super) fn forget_links(&mut self) {
        self.wanted
            .iter_mut()
            .filter(|mark| matches!(mark, Mark::Link(_)))
            .for_each(|mark| *mark = Mark::Dropped);
    }

    /// Each run of white space is one space, and there is none at either end of a line.
    pub(super) fn text(&mut self, text: &str) {
        for (number, word) in
            text.split(|c: char| c.is_ascii_whitespace() || c == '\u{A0}').enumerate()
        {
            if number > 0 && !self.is_after_break() {
                self.gap = Gap::Space;
            }
            // A soft hyphen shows only where a line happens to break.
            word.split('\u{AD}').for_each(|part| self.add(part, false));
        }
    }

    pub(super) fn code(&mut self, code: &str) {
        self.add(code, true);
    }

    /// Adds what needs no escaping.
    pub(super) fn markup(&mut self, markup: &str) {
        self.prepare(markup);
        self.flush();
        self.out.push_str(markup);
    }

    pub(super) fn add_break(&mut self) {
        self.gap = Gap::Break;
    }

    pub(super) fn keep_apart(&mut self, is_alike: fn(char) -> bool) {
        if matches!(self.gap, Gap::None | Gap::Between(_)) {
            self.gap = Gap::Between(is_alike);
        }
    }

    pub(super) fn is_after_break(&self) -> bool {
        matches!(self.gap, Gap::Break)
    }

    pub(super) fn is_between_words(&self) -> bool {
        self.last.is_none() || matches!(self.gap, Gap::Space | Gap::Break)
    }

    /// Ends the paragraph, and returns its lines unless it is empty.
    pub(super) fn finish(&mut self) -> Option<String> {
        self.gap = Gap::None;
        self.last.take()?;
        self.close_from(0);
        self.flush();
        Some(delimit(std::mem::take(&mut self.out), &std::mem::take(&mut self.spans)))
    }

    fn add(&mut self, word: &str, is_code: bool) {
        if !word.is_empty() {
            self.prepare(word);
            self.switch(is_code);
            self.pending.push_str(word);
        }
    }

    /// Closes the marks that have ended, writes the gap, and opens those that begin with `next`.
    fn prepare(&mut self, next: &str) {
        let kept = self
            .open
            .iter()
            .zip(&self.wanted)
            .take_while(|((open, _), wanted)| open == *wanted)
            .count();
        self.close_from(kept);
        let gap = match (std::mem::take(&mut self.gap), self.last) {
            (Gap::Space, Some(_)) => Some(' '),
            (Gap::Break, Some(_)) => Some('\n'),
            (Gap::Between(is_alike), Some(last))
                if is_alike(last) && next.starts_with(is_alike) =>
            {
                Some(' ')
            }
            _ => None,
        };
        if let Some(gap) = gap {
            self.switch(false);
            self.pending.push(gap);
        }
        while let Some(mark) = self.wanted.get(self.open.len()) {
            self.open(mark.clone());
        }
        self.last = next.chars().next_back();
    }

    fn open(&mut self, mark: Mark) {
        let place = self.spans.len();
        match mark {
            _ if !self.is_markdown => {}
            Mark::Emphasis(emphasis) => {
                self.flush();
                let mut is_nested = false;
                for (_, outer) in self.open.iter().filter(|(it, _)| matches!(it, Mark::Emphasis(_)))
                {
                    (self.spans[*outer].is_nested, is_nested) = (true, true);
                }
                self.spans.push(Span { emphasis, start: self.out.len(), end: 0, is_nested });
            }
            Mark::Link(_) => {
                self.flush();
                if self.out.ends_with('!') {
                    self.out.insert(self.out.len() - 1, '\\');
                    let moved = self
                        .spans
                        .iter_mut()
                        .rev()
                        .take(6)
                        .flat_map(|it| [&mut it.start, &mut it.end]);
                    moved.filter(|at| **at == self.out.len() - 1).for_each(|at| *at += 1);
                }
                self.out.push('[');
            }
            Mark::Dropped => {}
        }
        self.open.push((mark, place));
    }

    fn close_from(&mut self, kept: usize) {
        while self.open.len() > kept
            && let Some((mark, place)) = self.open.pop()
        {
            match mark {
                _ if !self.is_markdown => {}
                Mark::Emphasis(_) => {
                    self.flush();
                    self.spans[place].end = self.out.len();
                }
                Mark::Link(target) => {
                    self.flush();
                    self.out.extend(["](", &target, ")"]);
                }
                Mark::Dropped => {}
            }
        }
    }

    fn switch(&mut self, is_code: bool) {
        if self.is_code != is_code {
            self.flush();
            self.is_code = is_code;
        }
    }

    fn flush(&mut self) {
        match (self.is_markdown, self.is_code) {
            _ if self.pending.is_empty() => {}
            (false, _) => self.out.push_str(&self.pending),
            (true, true) => self.out.push_str(&escape::code(&self.pending)),
            (true, false) => escape::push_text(&mut self.out, &self.pending),
        }
        self.pending.clear();
    }
}

/// Puts in the delimiters. Where Markdown would not take them for such, as in `**Note:**this`, they
/// are HTML tags.
fn delimit(text: String, spans: &[Span]) -> String {
    if spans.is_empty() {
        return text;
    }
    // At one place, inner spans end first and outer ones start first.
    let ends = spans.iter().enumerate().map(|(n, span)| (span.end, false, usize::MAX - n, n));
    let starts = spans.iter().enumerate().map(|(n, span)| (span.start, true, n, n));
    let mut edges: Vec<_> = ends.chain(starts).collect();
    edges.sort_unstable();
    let mut needs_tags = vec![false; spans.len()];
    for here in edges.chunk_by(|a, b| a.0 == b.0) {
        let is_mixed = here.iter().any(|edge| {
            edge.1 != here[0].1 || here.len() > 1 && spans[edge.3].emphasis == Emphasis::Strike
        });
        for &(at, starts, _, n) in here {
            let (before, after) = (text[..at].chars().next_back(), text[at..].chars().next());
            let (outside, inside) = if starts { (before, after) } else { (after, before) };
            needs_tags[n] |= is_mixed || !is_delimiter(outside, inside, spans[n].is_nested);
        }
    }
    let mut marked = String::new();
    let mut copied = 0;
    for (at, starts, _, n) in edges {
        let (signs, tags) = match spans[n].emphasis {
            Emphasis::Bold => ("**", ["</b>", "<b>"]),
            Emphasis::Italic => ("*", ["</i>", "<i>"]),
            Emphasis::Strike => ("~~", ["</s>", "<s>"]),
        };
        marked.extend([
            &text[copied..at],
            if needs_tags[n] { tags[usize::from(starts)] } else { signs },
        ]);
        copied = at;
    }
    marked + &text[copied..]
}

/// CommonMark, 6.2: it must lean towards the inside, and among other emphasis towards that alone.
fn is_delimiter(outside: Option<char>, inside: Option<char>, is_nested: bool) -> bool {
    let is_word = inside.is_some_and(char::is_alphanumeric);
    match outside {
        _ if inside.is_none_or(char::is_whitespace) => false,
        None | Some(' ' | '\n') => true,
        Some(sign) if sign.is_ascii_punctuation() => is_word || !is_nested,
        Some(_) => is_word && !is_nested,
    }
}
