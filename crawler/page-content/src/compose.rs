//! Puts the parts of a parsed page where a browser shows them.

use ego_tree::iter::Edge;
use ego_tree::{NodeId, NodeRef, Tree};
use foldhash::HashMap;
use scraper::{ElementRef, Node};

use crate::element::Markup;

/// Elements below so many levels become siblings, as in a browser. That bounds all recursion.
const OUTER_LEVELS: usize = 160;
/// The innermost levels stay nested, so that a table after many unclosed tags is still a table.
const INNER_LEVELS: usize = 40;

pub(crate) fn compose(tree: &mut Tree<Node>) {
    let templates: Vec<_> =
        elements(tree.root()).filter(|it| it.name() == "template").map(|it| it.id()).collect();
    // From the inside out, so that each slot is filled by the nearest host.
    let mut filled = foldhash::HashSet::default();
    for template in templates.iter().rev() {
        attach_shadow(tree, *template, &mut filled);
    }
    if !templates.is_empty() {
        place_streamed(tree, &templates);
    }
    flatten(tree);
}

fn elements(root: NodeRef<'_, Node>) -> impl Iterator<Item = ElementRef<'_>> {
    root.descendants().filter_map(ElementRef::wrap)
}

fn children(node: NodeRef<'_, Node>) -> Vec<NodeId> {
    node.children().map(|child| child.id()).collect()
}

/// Shows a declarative shadow tree in its host, with the host's children in its slots. Those that
/// have no slot go into the template, which shows nothing.
fn attach_shadow(
    tree: &mut Tree<Node>,
    id: NodeId,
    filled: &mut foldhash::HashSet<NodeId>,
) -> Option<()> {
    let template = ElementRef::wrap(tree.get(id)?)?;
    template.get("shadowrootmode").or(template.get("shadowroot"))?;
    let (host, content) = (template.outer()?, template.first_child()?);
    filled.insert(host.id()).then_some(())?;
    let mut slots = HashMap::default();
    for slot in elements(content).filter(|it| it.name() == "slot" && filled.insert(it.id())) {
        slots.entry(slot.get("name").unwrap_or_default()).or_insert(slot.id());
    }
    let slot_of = |child: NodeRef<'_, Node>| {
        let name = ElementRef::wrap(child).and_then(|child| child.get("slot"));
        slots.get(name.unwrap_or_default()).copied()
    };
    let assigned = host.children().filter(|child| child.id() != id);
    let assigned: Vec<_> = assigned.map(|child| (child.id(), slot_of(child))).collect();
    let (shadow, content) = (children(content), content.id());
    for child in shadow {
        tree.get_mut(id)?.insert_id_before(child);
    }
    let mut used: Vec<_> = assigned.iter().filter_map(|(_, slot)| *slot).collect();
    used.dedup();
    for slot in used {
        for fallback in children(tree.get(slot)?) {
            tree.get_mut(fallback)?.detach();
        }
    }
    for (child, slot) in assigned {
        tree.get_mut(slot.unwrap_or(content))?.append_id(child);
    }
    Some(())
}

/// React sends a slow part late and hidden, as `S:1`, for the place of the template `B:1` or `P:1`.
fn place_streamed(tree: &mut Tree<Node>, templates: &[NodeId]) {
    let ids = elements(tree.root()).filter_map(|element| Some((element.get("id")?, element.id())));
    let segments: HashMap<_, _> = ids.filter(|(name, _)| name.contains("S:")).collect();
    let segment_of = |template: NodeId| {
        let (kind, number) = ElementRef::wrap(tree.get(template)?)?.get("id")?.rsplit_once(':')?;
        let name = format!("{}S:{number}", kind.strip_suffix(['B', 'P'])?);
        Some((template, *segments.get(name.as_str())?))
    };
    let pairs: Vec<_> = templates.iter().copied().filter_map(segment_of).collect();
    for (template, segment) in pairs {
        replace_placeholder(tree, template, segment);
    }
}

fn replace_placeholder(tree: &mut Tree<Node>, id: NodeId, segment: NodeId) -> Option<()> {
    let template = tree.get(id)?;
    // A segment cannot move into itself.
    let mut around = template.ancestors().take(OUTER_LEVELS).take_while(|it| it.id() != segment);
    around.find(|outer| outer.value().is_document())?;
    let mut fallback = Vec::new();
    if template.prev_sibling().and_then(comment).is_some_and(|mark| mark == "$?") {
        let mut open = 1_usize;
        let inside = template.next_siblings().take_while(|node| {
            match comment(*node) {
                Some("/$") => open -= 1,
                Some("$" | "$?" | "$!") => open += 1,
                _ => {}
            }
            open > 0
        });
        fallback.extend(inside.map(|node| node.id()));
    }
    for child in children(tree.get(segment)?) {
        tree.get_mut(id)?.insert_id_before(child);
    }
    fallback.into_iter().try_for_each(|node| tree.get_mut(node).map(|mut node| node.detach()))
}

fn comment(node: NodeRef<'_, Node>) -> Option<&str> {
    node.value().as_comment().map(|comment| &**comment)
}

fn flatten(tree: &mut Tree<Node>) -> Option<()> {
    let (mut heights, mut tall, mut deep) = (vec![0], foldhash::HashSet::default(), Vec::new());
    for edge in tree.root().traverse() {
        let Edge::Close(node) = edge else {
            heights.push(0);
            continue;
        };
        let height = heights.pop()? + 1;
        if heights.len() >= OUTER_LEVELS && height >= INNER_LEVELS {
            tall.insert(node.id());
            deep.extend((heights.len() == OUTER_LEVELS).then(|| node.id()));
        }
        let outer = heights.last_mut()?;
        *outer = height.max(*outer);
    }
    while let Some(id) = deep.pop() {
        let inner = children(tree.get(id)?);
        let first = inner.iter().position(|child| tall.contains(child)).unwrap_or(inner.len());
        for child in inner[first..].iter().rev() {
            tree.get_mut(id)?.insert_id_after(*child);
            deep.extend(tall.get(child));
        }
    }
    Some(())
}
