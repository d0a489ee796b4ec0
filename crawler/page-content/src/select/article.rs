//! The article of a page that has one among teasers, as news and blogs do.
//!
//! Readability gives its core: from the first paragraph that it chooses to the last. From there the
//! article grows in both directions, by each neighbour against which there is no evidence.

use std::ops::Range;

use scraper::ElementRef;

use super::names::{self, Hint};
use super::{Page, has_sentence, is_copyright, landmark, readability};
use crate::element::Markup;
use crate::tree::{Kind, Node};

/// With fewer bytes of text, an article does not stand out from its page.
const MIN_ARTICLE: u32 = 200;

/// Cuts a page down to its article, if one stands out.
pub(super) fn cut(tree: &mut Node, page: &Page<'_>) -> bool {
    // A manual may call each of its pages an article.
    if tree.all().any(|node| matches!(node.kind, Kind::Listing(_) | Kind::Code)) {
        return false;
    }
    let Some(fates) = fates(tree, page) else { return false };
    let mut fates = fates.into_iter();
    tree.retain_blocks(&mut |block| match fates.next() {
        Some(Fate::Dropped) => false,
        Some(Fate::Wrapped(kind)) => {
            *block = Node::new(kind, vec![block.clone()]);
            true
        }
        _ => true,
    });
    true
}

#[derive(Clone, PartialEq)]
enum Fate {
    Kept,
    /// As a headline or a caption.
    Wrapped(Kind),
    Dropped,
}

/// A node, with the numbers of its blocks among those of the page.
#[derive(Clone)]
struct Part<'n> {
    node: &'n Node,
    blocks: Range<usize>,
}

impl Part<'_> {
    fn children(&self) -> Vec<Self> {
        let mut end = self.blocks.start;
        let mut parts = Vec::new();
        for node in self.node.children.iter().filter(|_| self.node.is_container()) {
            let start = end;
            end += node.blocks().count();
            parts.extend((start < end).then_some(Self { node, blocks: start..end }));
        }
        parts
    }

    /// The containers of one of its blocks, from the inside out.
    fn around(&self, block: usize) -> Vec<Self> {
        let inner =
            |outer: &Self| outer.children().into_iter().find(|it| it.blocks.contains(&block));
        let mut path: Vec<_> = std::iter::successors(Some(self.clone()), inner).collect();
        path.pop();
        path.reverse();
        path
    }

    fn holds(&self, blocks: &Range<usize>) -> bool {
        self.blocks.start <= blocks.start && blocks.end <= self.blocks.end
    }
}

struct Article<'n, 'p> {
    page: &'p Page<'p>,
    blocks: Vec<&'n Node>,
    chosen: Vec<bool>,
    fates: Vec<Fate>,
}

/// What becomes of each block.
fn fates(tree: &Node, page: &Page<'_>) -> Option<Vec<Fate>> {
    let blocks: Vec<_> = tree.blocks().collect();
    let whole = Part { node: tree, blocks: 0..blocks.len() };
    let fates = vec![Fate::Dropped; blocks.len()];
    let mut article = Article { page, blocks, chosen: readability::choose(tree, page)?, fates };

    let mut sure = Vec::new();
    article.find_paragraphs(&whole, article.chosen_prose(&whole), &mut sure);
    let core = *sure.first()?..sure.last()? + 1;
    let around_start = whole.around(core.start);
    let around = &around_start[around_start.iter().position(|it| it.holds(&core))?..];
    if around.iter().any(|container| article.is_thread(container.node)) {
        return None;
    }
    // The element that has the paragraphs, and the one that the page marks as its content.
    let body = around.iter().find(|it| it.node.children.len() > 1)?;
    let is_marked = |it: &&Part<'_>| {
        page.is_main(it.node) || page.element(it.node).is_some_and(|it| it.name() == "article")
    };
    let scope = around.iter().find(is_marked).filter(|it| it.holds(&body.blocks)).unwrap_or(body);
    let headline = article.blocks[..core.start].iter().rposition(|block| page.is_headline(block));
    let first_heading =
        || article.blocks[..core.start].iter().rposition(|it| it.kind == Kind::Heading(1));
    let top = headline.map(|at| at + 1).or_else(first_heading).unwrap_or(0);

    article.keep_core(&whole, &core);
    let before = around_start.iter().flat_map(|outer| outer.children().into_iter().rev());
    let before = before.filter(|it| it.blocks.end <= core.start);
    article.grow(before.take_while(|it| top < it.blocks.end), body, scope);
    let after = whole.around(core.end - 1).into_iter().flat_map(|outer| outer.children());
    article.grow(after.filter(|it| it.blocks.start >= core.end), body, scope);
    article.drop_bare_headings(core.end);
    article.fates[..top].fill(Fate::Dropped);
    if let Some(at) = headline {
        article.fates[at] = Fate::Wrapped(Kind::Headline);
        for at in (at + 1..body.blocks.start).filter(|at| page.is_summary(article.blocks[*at])) {
            article.fates[at] = Fate::Wrapped(Kind::Headline);
        }
    }

    // A short article may sit among many teasers, but a much smaller share is one entry of a list.
    let kept = article.blocks.iter().zip(&article.fates).filter(|(_, fate)| **fate == Fate::Kept);
    let least = MIN_ARTICLE.max(landmark(tree, page).unwrap_or(tree).amount.text / 10);
    (kept.map(|(block, _)| block.amount.text).sum::<u32>() >= least).then_some(article.fates)
}

impl Article<'_, '_> {
    fn hint(&self, node: &Node) -> Option<Hint> {
        let element = self.page.element(node).filter(|it| !names::is_footnote(*it))?;
        let in_tag = matches!(element.name(), "aside" | "footer").then_some(Hint::Aside);
        let hint = names::of(element, node).filter(|hint| *hint != Hint::Ad);
        hint.or(in_tag).filter(|_| node.kind != Kind::Callout)
    }

    fn chosen_prose(&self, part: &Part<'_>) -> u32 {
        let chosen = part.blocks.clone().filter(|at| self.chosen[*at]);
        chosen.map(|at| self.blocks[at].amount.prose()).sum()
    }

    /// The chosen blocks that have a sentence, and no name around them but that of a wrapper.
    fn find_paragraphs(&self, part: &Part<'_>, all: u32, found: &mut Vec<usize>) {
        let chosen = self.chosen_prose(part);
        if chosen == 0 || self.hint(part.node).is_some() && 2 * chosen <= all {
            return;
        }
        if part.node.is_container() {
            part.children().iter().for_each(|child| self.find_paragraphs(child, all, found));
        } else if has_sentence(part.node) && !part.node.amount.has_heading {
            found.push(part.blocks.start);
        }
    }

    /// Whether the longest child is one of several posts of a kind.
    fn is_thread(&self, container: &Node) -> bool {
        let kind = |child: &Node| {
            let element =
                self.page.element(child).filter(|it| names::is_post(*it) && has_sentence(child))?;
            Some((element.name(), element.class_names().next()))
        };
        let longest =
            container.children.iter().max_by_key(|child| child.amount.prose()).and_then(kind);
        longest.is_some()
            && container.children.iter().filter(|child| kind(child) == longest).count() > 1
    }

    fn keep_core(&mut self, part: &Part<'_>, core: &Range<usize>) {
        if core.start < part.blocks.start && part.blocks.end < core.end {
            self.keep(part, &Self::is_teaser);
        } else if !part.node.is_container() {
            self.fates[part.blocks.start] = Fate::Kept;
        } else {
            let overlaps =
                |it: &&Part<'_>| it.blocks.start < core.end && core.start < it.blocks.end;
            part.children().iter().filter(overlaps).for_each(|child| self.keep_core(child, core));
        }
    }

    /// Takes the neighbours, nearest first. Outside of `scope`, the first that is refused is the end.
    fn grow<'n>(
        &mut self,
        neighbours: impl Iterator<Item = Part<'n>>,
        body: &Part<'_>,
        scope: &Part<'_>,
    ) {
        for part in neighbours {
            let (node, first) = (part.node, part.blocks.start);
            let in_body = body.holds(&part.blocks);
            let is_titled = || {
                let before = first.checked_sub(1).map(|at| self.blocks[at].kind.clone());
                matches!(before, Some(Kind::Heading(2..) | Kind::Term))
            };
            let is_refused = match node {
                _ if self.is_beside(node) => true,
                _ if in_body && (is_titled() || self.hint(node) == Some(Hint::Caption)) => false,
                _ if is_links(node) => true,
                _ if self.is_form(node) || !in_body && has_teasers(node) => true,
                _ => is_label(node) && !(in_body && self.chosen[first]),
            };
            if !is_refused {
                // Above the body, a line without a sentence is a byline or a date.
                let is_above = part.blocks.end <= body.blocks.start;
                self.keep(&part, &|it, node| {
                    it.is_beside(node) || is_above && node.source.is_some() && is_label(node)
                });
            } else if node.amount.text > 0 && !scope.holds(&part.blocks) {
                return;
            }
        }
    }

    /// Its name and its links agree.
    fn is_teaser(&self, node: &Node) -> bool {
        self.hint(node).is_some_and(|hint| hint != Hint::Caption)
            && (is_links(node) || has_teasers(node) && !node.amount.has_exhibit)
    }

    /// Its name and its place outside the core agree, and it is more than plain text.
    fn is_beside(&self, node: &Node) -> bool {
        let amount = node.amount;
        let is_prose = !amount.has_control && has_sentence(node) && !is_copyright(node);
        match self.hint(node) {
            None | Some(Hint::Caption) => false,
            // A comment, or a line about the author, is prose with a link to a person.
            Some(Hint::Aside) => !is_prose || amount.has_link,
            Some(_) => !is_prose || is_links(node) || has_teasers(node),
        }
    }

    /// Whether it asks for a comment or an address.
    fn is_form(&self, node: &Node) -> bool {
        let is_field = |it: ElementRef<'_>| {
            it.name() == "textarea"
                || it.name() == "input" && matches!(it.get("type"), Some("email" | "text"))
        };
        !node.amount.has_exhibit
            && self.page.element(node).is_some_and(|it| it.descendent_elements().any(is_field))
    }

    fn keep(&mut self, part: &Part<'_>, is_unwanted: &impl Fn(&Self, &Node) -> bool) {
        if is_unwanted(self, part.node) {
            return;
        }
        if !part.node.is_container() {
            self.fates[part.blocks.start] = Fate::Kept;
        }
        part.children().iter().for_each(|child| self.keep(child, is_unwanted));
        let is_caption = self.hint(part.node) == Some(Hint::Caption)
            && self.page.element(part.node).is_some_and(is_at_picture);
        if is_caption {
            self.mark_caption(part.blocks.clone());
        }
    }

    /// The caption of a table or a quote stays a paragraph.
    fn mark_caption(&mut self, blocks: Range<usize>) {
        let near = &self.blocks[blocks.start.saturating_sub(1)..blocks.end];
        if near.iter().all(|block| !block.amount.has_exhibit && block.kind != Kind::Quote) {
            for at in blocks.filter(|at| self.blocks[*at].kind == Kind::Paragraph) {
                if self.fates[at] == Fate::Kept {
                    self.fates[at] = Fate::Wrapped(Kind::Caption);
                }
            }
        }
    }

    /// After the core, a heading goes with what it heads.
    fn drop_bare_headings(&mut self, start: usize) {
        for at in (start..self.blocks.len()).rev() {
            let block = self.blocks[at];
            let is_bare =
                self.fates.get(at + 1).map_or(block.amount.has_link, |next| *next == Fate::Dropped);
            if is_bare && matches!(block.kind, Kind::Heading(_)) {
                self.fates[at] = Fate::Dropped;
            }
        }
    }
}

/// Whether it is mostly links, and no sentence, heading, quote or exhibit that has some.
fn is_links(node: &Node) -> bool {
    let amount = node.amount;
    let is_text = |block: &Node| match block.kind {
        Kind::Paragraph => block.amount.prose() > 0 && has_sentence(block),
        _ => true,
    };
    let mut blocks = node.blocks();
    let is_one_text = blocks.next().is_some_and(is_text) && blocks.next().is_none();
    amount.is_mostly_links() && amount.text > 0 && !amount.has_exhibit && !is_one_text
}

/// Whether it has only lines of text, and no sentence.
fn is_label(node: &Node) -> bool {
    let is_plain = |it: &Node| {
        matches!(it.kind, Kind::Paragraph | Kind::Group)
            && it.children.iter().all(|it| it.kind != Kind::Break)
    };
    node.amount.text > 0 && node.walk(Node::is_container).all(is_plain) && !has_sentence(node)
}

/// Whether several of its blocks are only a link.
fn has_teasers(node: &Node) -> bool {
    let mut links = node.blocks().filter(|it| it.amount.is_mostly_links());
    links.nth(1).is_some()
}

/// Whether a picture or a film is in an element or just before it.
fn is_at_picture(element: ElementRef<'_>) -> bool {
    let levels = std::iter::successors(Some(element), |inner| inner.outer()).take(3);
    let before =
        levels.flat_map(|level| level.prev_siblings().filter_map(ElementRef::wrap).take(2));
    let mut near =
        [element].into_iter().chain(before).flat_map(|it| it.descendent_elements().take(100));
    near.any(|it| matches!(it.name(), "img" | "picture" | "video" | "iframe" | "figcaption"))
}
