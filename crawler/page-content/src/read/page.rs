//! A whole page: whether its text is in `noscript`, and whether it has any without scripts.

use ego_tree::NodeId;
use foldhash::HashSet;
use scraper::ElementRef;

use super::panels::Panels;
use super::{Place, Reader, maths};
use crate::element::Markup;
use crate::tree::{Kind, Node};

/// A page with fewer bytes of text shows no more than a sign that it is loading.
const MIN_PAGE: u32 = 30;
/// A line that asks for scripts has fewer.
const MAX_NOTICE: u32 = 150;
/// With fewer bytes of text, a `noscript` only asks for scripts.
const MIN_NOSCRIPT: u32 = 250;

/// A page as it is read.
pub(crate) struct Reading {
    pub(crate) tree: Node,
    /// It has next to no text until a script has filled it.
    pub(crate) needs_script: bool,
}

pub(crate) fn page(root: ElementRef<'_>) -> Reading {
    let (mut has_script, mut has_noscript, mut place) = (false, false, Place::default());
    for element in root.descendent_elements() {
        has_noscript |=
            element.name() == "noscript" && element.text().any(|it| !it.trim().is_empty());
        has_script |= element.name() == "script"
            && element.get("type").is_none_or(|kind| kind == "module" || kind.ends_with("script"));
        place.has_tex = place.has_tex || maths::loads_tex(element);
    }
    let mut tree = read(root, place);
    let mut needs_script = has_script && is_shell(&tree, root);
    // Mostly `noscript` repeats an image or asks for scripts. But some pages have their text there.
    if has_noscript {
        let unscripted = read(root, Place { shows_noscript: true, ..place });
        let gain = unscripted.amount.text.saturating_sub(tree.amount.text);
        needs_script &= gain < MIN_NOSCRIPT;
        if gain > 0 && tree.amount.text < MIN_PAGE || gain > tree.amount.prose() + MIN_NOSCRIPT {
            tree = unscripted;
        }
    }
    Reading { tree, needs_script }
}

/// The `chosen` elements of a page in its order, each with its tree, but for those whose text another has.
pub(crate) fn elements<'a>(
    root: ElementRef<'a>,
    chosen: &HashSet<NodeId>,
) -> impl Iterator<Item = (ElementRef<'a>, Node)> {
    let (reader, place) = (Reader { panels: Panels::find(root) }, Place::default());
    root.descendent_elements().filter(|it| chosen.contains(&it.id())).filter_map(move |element| {
        let outwards =
            std::iter::once(element).chain(element.ancestors().filter_map(ElementRef::wrap));
        let mut shown = outwards.take_while(|it| reader.shows(*it, place)).skip(1);
        if element.has_children() && shown.any(|it| chosen.contains(&it.id())) {
            return None;
        }
        let mut nodes = Vec::new();
        reader.add(element, place, &mut nodes);
        Some((element, Node::of_blocks(Kind::Group, nodes)))
    })
}

fn read(root: ElementRef<'_>, place: Place) -> Node {
    let mut reader = Reader { panels: Panels::find(root) };
    let mut nodes = reader.children(*root, place);
    if reader.panels.put_back() {
        nodes = reader.children(*root, place);
    }
    Node::of_blocks(Kind::Group, nodes)
}

/// Whether it shows only its frame and the room that a script is to fill, or says that it waits.
fn is_shell(tree: &Node, root: ElementRef<'_>) -> bool {
    let is_frame = |node: &Node| {
        node.element(root).is_some_and(|it| matches!(it.name(), "header" | "nav" | "footer"))
    };
    let nodes = tree.walk(|node| node.is_container() && !is_frame(node));
    let mut blocks = nodes.filter(|it| !it.is_container() && !matches!(it.kind, Kind::Heading(_)));
    let is_room = |element: ElementRef<'_>| {
        let is_named = matches!(element.name(), "div" | "main") && element.get("id").is_some();
        (is_named || element.name().contains('-')) && element.text().all(|it| it.trim().is_empty())
    };
    match (blocks.next(), blocks.next()) {
        (None, _) => !tree.amount.shows || root.descendent_elements().any(is_room),
        (Some(only), None) if only.amount.text < MAX_NOTICE => {
            let text = only.line().to_lowercase();
            text.starts_with("loading") || text.contains("enable javascript")
        }
        _ => false,
    }
}
