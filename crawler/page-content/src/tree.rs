//! A document as its reader sees it: the form between the markup and the Markdown or text.

use std::ops::AddAssign;

use ego_tree::NodeId;
use scraper::ElementRef;

use crate::element::collapse;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Text(Box<str>),
    /// Text that is given as it is, on its own lines.
    Verbatim(Box<str>),
    /// The label of a picture that stands for a word.
    Icon(Box<str>),
    Formula {
        tex: Box<str>,
        is_display: bool,
    },
    /// With its address, if it has one. Its child, if any, is its `alt`.
    Image(Option<Box<str>>),
    Checkbox(bool),
    Break,
    Emphasis(Emphasis),
    /// With its target as it is written.
    Link(Box<str>),
    Code,
    /// Raised (`^`) or lowered (`_`).
    Script(char),
    /// A button or a menu of options.
    Control,

    /// A run of inline nodes. No part of one is ever removed.
    Paragraph,
    /// Holds other blocks, and shows nothing itself.
    Group,
    Heading(u8),
    /// Around an article's heading or summary that its metadata repeats.
    Headline,
    /// Around the caption of an article's picture. It goes where the picture does.
    Caption,
    /// A bold line: the term of a definition, or the label of a tab.
    Term,
    Quote,
    /// A note or a warning.
    Callout,
    List,
    Item(Marker),
    /// A block of code, with its language. Its child is the code.
    Listing(Box<str>),
    Table {
        has_head: bool,
    },
    Row,
    Cell {
        columns: u16,
        rows: u16,
    },
    Rule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Emphasis {
    Bold,
    Italic,
    Strike,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Marker {
    Bullet,
    Number(i32),
    /// A letter or a Roman numeral.
    Word(Box<str>),
}

/// How much a node holds. Text is counted in bytes, without white space.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Amount {
    pub(crate) text: u32,
    /// The text in links and controls.
    pub(crate) linked: u32,
    /// It has text, an image or a checkbox.
    pub(crate) shows: bool,
    pub(crate) has_link: bool,
    pub(crate) has_control: bool,
    pub(crate) has_block: bool,
    pub(crate) has_heading: bool,
    /// It has a table, code, a formula or a callout.
    pub(crate) has_exhibit: bool,
}

impl Amount {
    pub(crate) fn prose(self) -> u32 {
        self.text - self.linked
    }

    pub(crate) fn is_mostly_links(self) -> bool {
        (self.has_link || self.has_control) && self.linked >= self.prose()
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.text += other.text;
        self.linked += other.linked;
        self.shows |= other.shows;
        self.has_link |= other.has_link;
        self.has_control |= other.has_control;
        self.has_block |= other.has_block;
        self.has_heading |= other.has_heading;
        self.has_exhibit |= other.has_exhibit;
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    /// The element that a block was read from.
    pub(crate) source: Option<NodeId>,
    pub(crate) children: Vec<Node>,
    pub(crate) amount: Amount,
}

impl Node {
    pub(crate) fn leaf(kind: Kind) -> Self {
        Self::new(kind, Vec::new())
    }

    pub(crate) fn text(text: impl Into<Box<str>>) -> Self {
        Self::leaf(Kind::Text(text.into()))
    }

    pub(crate) fn new(kind: Kind, children: Vec<Self>) -> Self {
        let mut node = Self { kind, source: None, children, amount: Amount::default() };
        node.measure();
        node
    }

    /// A node that holds only blocks: each run of inline nodes becomes a paragraph.
    pub(crate) fn of_blocks(kind: Kind, children: Vec<Self>) -> Self {
        let mut blocks = Vec::new();
        let mut rest = children.into_iter().peekable();
        while let Some(first) = rest.next() {
            let block = if first.amount.has_block {
                first
            } else {
                let others = std::iter::from_fn(|| rest.next_if(|next| !next.amount.has_block));
                Self::new(Kind::Paragraph, [first].into_iter().chain(others).collect())
            };
            // An empty item still has a number.
            if block.amount.shows || matches!(block.kind, Kind::Rule | Kind::Item(_)) {
                blocks.push(block);
            }
        }
        Self::new(kind, blocks)
    }

    /// An inline node, which may yet stand around blocks, as a link can.
    pub(crate) fn around(kind: Kind, children: Vec<Self>) -> Self {
        match children.iter().any(|child| child.amount.has_block) {
            true => Self::of_blocks(kind, children),
            false => Self::new(kind, children),
        }
    }

    /// Sets its amount from those of its children.
    pub(crate) fn measure(&mut self) {
        let mut amount = Amount::default();
        self.children.iter().for_each(|child| amount += child.amount);
        match &self.kind {
            Kind::Text(text) | Kind::Verbatim(text) | Kind::Icon(text) => {
                amount.text = length(text)
            }
            Kind::Formula { tex, .. } => (amount.text, amount.has_exhibit) = (length(tex), true),
            Kind::Image(_) | Kind::Checkbox(_) => {
                amount = Amount { shows: true, ..Amount::default() }
            }
            Kind::Link(_) => (amount.linked, amount.has_link) = (amount.text, true),
            Kind::Control => (amount.linked, amount.has_control) = (amount.text, true),
            Kind::Break | Kind::Emphasis(_) | Kind::Code | Kind::Script(_) => {}
            block => {
                amount.has_block = true;
                amount.has_heading |= matches!(block, Kind::Heading(_));
                amount.has_exhibit |=
                    matches!(block, Kind::Table { .. } | Kind::Listing(_) | Kind::Callout);
            }
        }
        amount.shows |= amount.text > 0;
        self.amount = amount;
    }

    /// Whether the children of a block stand by themselves, so that one may be left out.
    pub(crate) fn is_container(&self) -> bool {
        use Kind::{Control, Emphasis, Group, Item, Link, List};
        matches!(self.kind, Group | List | Item(_) | Link(_) | Emphasis(_) | Control)
    }

    /// Keeps the blocks for which `keeps` holds, and the containers of those.
    pub(crate) fn retain_blocks(&mut self, keeps: &mut impl FnMut(&mut Self) -> bool) {
        self.children.retain_mut(|child| {
            if !child.is_container() {
                return keeps(child);
            }
            child.retain_blocks(keeps);
            !child.children.is_empty()
        });
        self.measure();
    }

    /// Itself and all that it holds, in the order of the document.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Self> {
        self.walk(|_| true)
    }

    /// The outermost blocks that are no containers.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Self> {
        self.walk(Self::is_container).filter(|node| !node.is_container())
    }

    pub(crate) fn walk(&self, enters: impl Fn(&Self) -> bool) -> impl Iterator<Item = &Self> {
        let mut open = vec![std::slice::from_ref(self).iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(node) = open.last_mut()?.next() else {
                    open.pop();
                    continue;
                };
                open.extend(enters(node).then(|| node.children.iter()));
                return Some(node);
            }
        })
    }

    /// The element that it was read from, on the page of `root`.
    pub(crate) fn element<'a>(&self, root: ElementRef<'a>) -> Option<ElementRef<'a>> {
        ElementRef::wrap(root.tree().get(self.source?)?)
    }

    /// Its text: trimmed, with one space for each run of white space.
    pub(crate) fn line(&self) -> String {
        collapse(&self.texts().collect::<String>())
    }

    /// Its pieces of text, without those of formulas and icons.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.walk(|node| !matches!(node.kind, Kind::Image(_))).filter_map(|node| match &node.kind {
            Kind::Text(text) | Kind::Verbatim(text) => Some(&**text),
            _ => None,
        })
    }
}

fn length(text: &str) -> u32 {
    let blank = if text.contains('\u{A0}') { 2 * text.matches('\u{A0}').count() } else { 0 };
    (text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count() - blank) as u32
}
