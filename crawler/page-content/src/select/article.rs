//! The article of a page that has one among teasers, as news and blogs do.
//!
//! Readability says roughly where it starts and ends. It has no say in what lies between.

use std::ops::Range;

use scraper::ElementRef;

use super::names::{self, Hint};
use super::{Page, has_sentence, is_copyright, landmark, readability};
use crate::element::Markup;
use crate::json_ld::{JsonLd, types};
use crate::tree::{Kind, Node};

/// With fewer bytes of text, an article does not stand out from its page.
const MIN_ARTICLE: u32 = 200;
/// The types of a list or a thread. Many of those call themselves articles too.
const COLLECTIONS: &[&str] = &["CollectionPage", "DiscussionForumPosting", "QAPage", "Question"];

/// By Open Graph, or by schema.org in microdata or JSON-LD.
pub(crate) fn is_article(root: ElementRef<'_>, json_ld: &JsonLd) -> bool {
    let mut declared: Vec<_> = json_ld
        .items()
        .flat_map(|it| [Some(it), it.get("mainEntity")])
        .flatten()
        .flat_map(types)
        .collect();
    for element in root.descendent_elements() {
        declared.extend(element.get("itemtype").and_then(|url| url.rsplit('/').next()));
        let name = (element.name() == "meta")
            .then(|| element.get("property").or(element.get("name")))
            .flatten();
        let says_article =
            || element.get("content").is_some_and(|kind| kind.eq_ignore_ascii_case("article"));
        declared.extend(
            name.filter(|name| {
                name.starts_with("article:") || *name == "og:type" && says_article()
            })
            .map(|_| "Article"),
        );
    }
    declared.iter().any(|name| name.ends_with("Article") || name.ends_with("BlogPosting"))
        && !declared.iter().any(|name| COLLECTIONS.contains(name))
}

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

enum Fate {
    Kept,
    /// As a headline or a caption.
    Wrapped(Kind),
    Dropped,
}

/// What the containers of a block say of it. Those that hold most of the article say nothing.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    /// One is named like what stands beside an article.
    is_named: bool,
    /// One that is so named has a link or a control.
    is_linking: bool,
    /// One is so named and is mostly links.
    is_teaser: bool,
    is_caption: bool,
}

struct Entry<'n> {
    block: &'n Node,
    around: Surroundings,
    is_chosen: bool,
}

impl Entry<'_> {
    fn is_plain(&self) -> bool {
        let amount = self.block.amount;
        let is_sentence = || self.is_chosen && amount.prose() > 0 && has_sentence(self.block);
        !self.around.is_named && (amount.has_exhibit || !amount.is_mostly_links() || is_sentence())
    }

    /// Whether it is text of an article, whatever Readability says.
    fn is_body(&self) -> bool {
        self.is_plain() && !matches!(self.block.kind, Kind::Heading(_)) && has_sentence(self.block)
    }

    /// Whether it is text against which only a name speaks.
    fn is_only_named(&self) -> bool {
        self.around.is_named
            && !self.around.is_linking
            && has_sentence(self.block)
            && !is_copyright(self.block)
    }

    /// Whether an article may go on beyond it.
    fn is_passed(&self) -> bool {
        self.block.amount.text == 0
            || self.around.is_caption
            || self.is_plain() && self.block.amount.has_heading
    }
}

struct Survey<'n, 'p> {
    page: &'p Page<'p>,
    chosen: Vec<bool>,
    /// The prose of the chosen blocks.
    size: u32,
    entries: Vec<Entry<'n>>,
    /// The entries of each container, the inner ones first.
    containers: Vec<Range<usize>>,
    is_thread: bool,
}

impl<'n> Survey<'n, '_> {
    fn add(&mut self, node: &'n Node, mut around: Surroundings) {
        let element = self.page.element(node).filter(|it| !names::is_footnote(*it));
        let beside =
            element.filter(|it| matches!(it.name(), "aside" | "footer")).map(|_| Hint::Aside);
        let hint = element.and_then(|element| names::of(element, node)).max(beside);
        if hint.is_some() && node.kind != Kind::Callout && 2 * self.chosen_in(node) <= self.size {
            around.is_named = true;
            around.is_linking |= node.amount.has_link || node.amount.has_control;
            around.is_caption |= hint == Some(Hint::Caption) && element.is_some_and(is_at_picture);
            around.is_teaser |= hint != Some(Hint::Caption)
                && node.amount.is_mostly_links()
                && !node.amount.has_exhibit;
        }
        if node.is_container() {
            self.is_thread =
                self.is_thread || self.has_posts(node) && 2 * self.chosen_in(node) > self.size;
            let start = self.entries.len();
            node.children.iter().for_each(|child| self.add(child, around));
            self.containers.extend((node.children.len() > 1).then_some(start..self.entries.len()));
        } else {
            self.entries.push(Entry {
                block: node,
                around,
                is_chosen: self.chosen[self.entries.len()],
            });
        }
    }

    /// The chosen prose of the node that is to be added next.
    fn chosen_in(&self, node: &Node) -> u32 {
        chosen_prose(node, &self.chosen[self.entries.len()..])
    }

    /// Whether its children are posts of one kind, with the article among them. Teasers have headings.
    fn has_posts(&self, node: &Node) -> bool {
        let kind = |child: &Node| {
            let element = self.page.element(child)?;
            let is_teaser = child.blocks().any(|it| it.amount.has_heading && it.amount.has_link);
            (names::is_post(element) && has_sentence(child) && !is_teaser)
                .then(|| (element.name(), element.class_names().next()))
        };
        let longest = node.children.iter().max_by_key(|child| child.amount.prose());
        let wanted = longest.filter(|_| node.children.len() > 1).and_then(kind);
        wanted.is_some()
            && node.children.iter().filter(|child| kind(child) == wanted).nth(1).is_some()
    }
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

fn chosen_prose(node: &Node, chosen: &[bool]) -> u32 {
    node.blocks()
        .zip(chosen)
        .filter(|(_, is_chosen)| **is_chosen)
        .map(|(block, _)| block.amount.prose())
        .sum()
}

/// What becomes of each block.
fn fates(tree: &Node, page: &Page<'_>) -> Option<Vec<Fate>> {
    let chosen = readability::choose(tree, page)?;
    let size = chosen_prose(tree, &chosen);
    let mut survey = Survey {
        page,
        chosen,
        size,
        entries: Vec::new(),
        containers: Vec::new(),
        is_thread: false,
    };
    survey.add(tree, Surroundings::default());
    let entries = Some(survey.entries).filter(|_| !survey.is_thread)?;
    let extent = extent(&entries, &survey.containers, page)?;
    let headline = entries[..extent.start].iter().rposition(|entry| page.is_headline(entry.block));
    let fate = |(at, entry): (usize, &Entry<'_>)| {
        let before = entries[..=at].iter().rev().take(3);
        let is_of_picture = || {
            let mut nodes = before.flat_map(|it| it.block.all());
            let subject = nodes
                .find(|it| matches!(it.kind, Kind::Image(_) | Kind::Table { .. } | Kind::Quote));
            subject.is_none_or(|it| matches!(it.kind, Kind::Image(_)))
        };
        match entry.block.kind {
            _ if Some(at) == headline => Fate::Wrapped(Kind::Headline),
            _ if !extent.contains(&at) || entry.around.is_teaser => Fate::Dropped,
            Kind::Paragraph if entry.around.is_caption && is_of_picture() => {
                Fate::Wrapped(Kind::Caption)
            }
            _ => Fate::Kept,
        }
    };
    let size: u32 = entries[extent.clone()].iter().map(|entry| entry.block.amount.text).sum();
    // A short article may sit among many teasers, but a much smaller share is one entry of a list.
    let least = MIN_ARTICLE.max(landmark(tree, page).unwrap_or(tree).amount.text / 10);
    (size >= least).then(|| entries.iter().enumerate().map(fate).collect())
}

/// What Readability chose, without the labels and links at its ends, and with all the text that
/// follows on from it.
fn extent(
    entries: &[Entry<'_>],
    containers: &[Range<usize>],
    page: &Page<'_>,
) -> Option<Range<usize>> {
    let is_sure = |entry: &Entry<'_>| entry.is_chosen && entry.is_body();
    let (mut start, mut end) =
        (entries.iter().position(is_sure)?, entries.iter().rposition(is_sure)?);
    let container =
        containers.iter().find(|range| range.contains(&start) && range.contains(&end))?;
    let belongs = |at, entry: &Entry<'_>| {
        entry.is_body()
            || container.contains(&at)
                && (entry.is_only_named() || entry.is_chosen && entry.is_plain())
    };
    let is_picture =
        |entry: &Entry<'_>| entry.block.amount.text == 0 && !entry.block.amount.has_link;
    for (at, entry) in entries[..start].iter().enumerate().rev() {
        let is_next = at + 1 == start
            && (is_picture(entry)
                || entry.is_only_named()
                || entry.is_passed() && entry.block.amount.text > 0);
        match entry {
            _ if page.is_headline(entry.block) => break,
            _ if belongs(at, entry) || is_next => start = at,
            _ if !entry.is_passed() && !entry.is_chosen => break,
            _ => {}
        }
    }
    for (at, entry) in entries.iter().enumerate().skip(end + 1) {
        let is_next = at == end + 1
            && (is_picture(entry) || entry.is_only_named() || entry.around.is_caption);
        match entry {
            _ if belongs(at, entry) || is_next => end = at,
            _ if !entry.is_passed() => break,
            _ => {}
        }
    }
    Some(start..end + 1)
}
