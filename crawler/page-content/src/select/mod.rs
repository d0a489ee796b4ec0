//! Which part of a page is its content.
//!
//! To lose a sentence is far worse than to keep a menu. So only whole blocks are left out, and only
//! where two things speak against one: its tag or its name, its place, its share of links.

mod article;
mod declared;
mod furniture;
mod names;
mod readability;

use scraper::ElementRef;

pub(crate) use self::declared::is_article;
use crate::element::Markup;
use crate::read;
use crate::tree::{Kind, Node};

/// With fewer bytes of text below its headings, a page has its content in its navigation.
const MIN_CONTENT: u32 = 30;
/// A paragraph with so many bytes outside of links is no label or entry of a menu.
const MIN_PROSE: u32 = 60;

pub(crate) struct Page<'a> {
    pub(crate) root: ElementRef<'a>,
    pub(crate) title: &'a str,
    pub(crate) description: &'a str,
    /// It calls itself one.
    pub(crate) is_article: bool,
}

impl<'a> Page<'a> {
    fn element(&self, node: &Node) -> Option<ElementRef<'a>> {
        node.element(self.root)
    }

    fn is_main(&self, node: &Node) -> bool {
        self.element(node).is_some_and(|it| it.name() == "main" || it.has_role(&["main"]))
    }

    fn has_main(&self, node: &Node) -> bool {
        node.walk(Node::is_container).any(|inner| self.is_main(inner))
    }

    /// Whether a block says just what the description does.
    fn is_summary(&self, block: &Node) -> bool {
        block.amount.text > 0 && block.line() == self.description
    }

    /// Whether a block is the heading that the title names.
    fn is_headline(&self, block: &Node) -> bool {
        let is_named = || {
            let words = block.line();
            2 * words.len() > self.title.len().min(24)
                && self
                    .title
                    .get(..self.title.floor_char_boundary(300))
                    .is_some_and(|it| it.contains(&words))
        };
        matches!(block.kind, Kind::Heading(_)) && is_named()
    }
}

pub(crate) fn main_content(mut tree: Node, page: &Page<'_>) -> Node {
    furniture::strip(&mut tree, page);
    if page.is_article && article::cut(&mut tree, page) {
        return tree;
    }
    narrow(&mut tree, page);
    if !page.has_main(&tree) {
        let all = tree.amount.text;
        furniture::strip_menus(&mut tree, all, page);
    }
    let in_headings = tree.blocks().filter(|it| it.amount.has_heading && !it.amount.has_exhibit);
    let below_headings = tree.amount.text - in_headings.map(|it| it.amount.text).sum::<u32>();
    if below_headings >= MIN_CONTENT || tree.amount.has_exhibit {
        return tree;
    }
    // An index has its content in its navigation, but a short page in its `main` has all it needs.
    let whole = read::page(page.root).tree;
    let main = landmark(&whole, page).filter(|main| main.amount.shows);
    match main {
        Some(main) if below_headings > 0 && main.amount.text < tree.amount.text * 4 => tree,
        Some(main) => main.clone(),
        None => whole,
    }
}

/// Cuts a page down to its `main`, unless most of its prose stands elsewhere.
fn narrow(tree: &mut Node, page: &Page<'_>) {
    let holds_enough = |main: &&Node| 4 * (main.amount.prose() + MIN_PROSE) > tree.amount.prose();
    let Some(main) = landmark(tree, page).filter(holds_enough) else { return };
    let lacks_headline = !main.blocks().any(|block| block.kind == Kind::Heading(1));
    let is_content = |node: &Node| match node.kind {
        Kind::Callout => page.element(node).is_some_and(|it| names::of(it, node).is_none()),
        _ if page.element(node).is_some_and(names::is_footnote) => true,
        _ => {
            let is_headline = |it: &Node| it.kind == Kind::Heading(1) && !it.amount.has_link;
            lacks_headline && node.children.iter().any(is_headline)
        }
    };
    if let Some(source) = main.source {
        keep_only(tree, &|node| node.source == Some(source) || is_content(node));
    }
}

fn keep_only(node: &mut Node, is_wanted: &impl Fn(&Node) -> bool) {
    node.children.retain_mut(|child| {
        is_wanted(child)
            || child.is_container() && {
                keep_only(child, is_wanted);
                !child.children.is_empty()
            }
    });
    node.measure();
}

/// The smallest block that holds each `main`.
fn landmark<'n>(node: &'n Node, page: &Page<'_>) -> Option<&'n Node> {
    if page.is_main(node) {
        return Some(node);
    }
    let children = node.children.iter().filter(|child| child.is_container());
    let mut inner = children.filter_map(|child| landmark(child, page));
    let first = inner.next()?;
    Some(if inner.next().is_some() { node } else { first })
}

/// Whether a block is what content is made of.
fn is_solid(block: &Node) -> bool {
    let amount = block.amount;
    !amount.is_mostly_links() && (amount.has_exhibit || amount.prose() >= MIN_PROSE)
}

/// Whether some text of a block ends as a sentence does.
fn has_sentence(block: &Node) -> bool {
    let ends = |block: &Node| {
        let last = block.texts().map(str::trim_end).filter(|text| !text.is_empty()).last();
        last.is_some_and(|text| {
            text.trim_end_matches(['"', '”', '’', '»', ')'])
                .ends_with(['.', '!', '?', '。', '！', '？', '।'])
        })
    };
    block.blocks().any(|block| ends(block) || is_solid(block))
}

fn is_copyright(block: &Node) -> bool {
    block.texts().any(|text| text.contains('©'))
}
