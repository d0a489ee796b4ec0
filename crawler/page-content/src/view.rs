//! A part of a document: one element, without some of what it holds.

use ego_tree::iter::Edge;
use ego_tree::{NodeId, NodeRef};
use foldhash::HashSet;
use scraper::node::Element;
use scraper::{ElementRef, Node};

use crate::layout::Layout;

#[derive(Clone)]
pub(crate) struct View<'a> {
    pub(crate) root: NodeRef<'a, Node>,
    dropped: HashSet<NodeId>,
}

impl<'a> View<'a> {
    pub(crate) fn of(root: NodeRef<'a, Node>) -> Self {
        Self { root, dropped: HashSet::default() }
    }

    /// Leaves out each node for which `is_unwanted` holds, with all that is inside it.
    pub(crate) fn without(
        mut self,
        mut is_unwanted: impl FnMut(NodeRef<'a, Node>) -> bool,
    ) -> Self {
        let mut dropped = Vec::new();
        let keeps = |node| {
            let kept = self.has(node) && (node == self.root || !is_unwanted(node));
            dropped.extend((!kept).then(|| node.id()));
            kept
        };
        walk(self.root, keeps).for_each(drop);
        self.dropped.extend(dropped);
        self
    }

    pub(crate) fn without_elements(
        self,
        mut is_unwanted: impl FnMut(ElementRef<'a>) -> bool,
    ) -> Self {
        self.without(|node| ElementRef::wrap(node).is_some_and(&mut is_unwanted))
    }

    /// The start and the end of each node, in the order of the document.
    pub(crate) fn edges(&self) -> impl Iterator<Item = Edge<'a, Node>> {
        self.edges_in(self.root)
    }

    /// The edges of `node`, and of what the view has inside it.
    pub(crate) fn edges_in(&self, node: NodeRef<'a, Node>) -> impl Iterator<Item = Edge<'a, Node>> {
        walk(node, move |inner| inner == node || self.has(inner))
    }

    pub(crate) fn nodes_in(
        &self,
        node: NodeRef<'a, Node>,
    ) -> impl Iterator<Item = NodeRef<'a, Node>> {
        self.edges_in(node).filter_map(|edge| match edge {
            Edge::Open(node) => Some(node),
            Edge::Close(_) => None,
        })
    }

    pub(crate) fn elements(&self) -> impl Iterator<Item = ElementRef<'a>> {
        self.nodes_in(self.root).filter_map(ElementRef::wrap)
    }

    /// The elements that the view has inside `node`, without `node` itself.
    pub(crate) fn elements_below(
        &self,
        node: NodeRef<'a, Node>,
    ) -> impl Iterator<Item = &'a Element> {
        self.nodes_in(node).skip(1).filter_map(|node| node.value().as_element())
    }

    pub(crate) fn children(
        &self,
        node: NodeRef<'a, Node>,
    ) -> impl Iterator<Item = NodeRef<'a, Node>> {
        node.children().filter(|child| self.has(*child))
    }

    /// About how much text the view has inside `node`: its bytes, without white space.
    pub(crate) fn length_of(&self, node: NodeRef<'a, Node>) -> usize {
        self.nodes_in(node).map(length).sum()
    }

    /// Whether `node` is in the view, given that its parent is.
    fn has(&self, node: NodeRef<'_, Node>) -> bool {
        let shows = match node.value() {
            Node::Element(element) => Layout::of(element) != Layout::None,
            other => other.is_text(),
        };
        shows && !self.dropped.contains(&node.id())
    }
}

/// The bytes of a text node, without white space. Other nodes have none.
pub(crate) fn length(node: NodeRef<'_, Node>) -> usize {
    let text = node.value().as_text();
    text.map_or(0, |text| text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count())
}

/// Whether a node is an image, or text that is more than white space.
pub(crate) fn is_content(node: NodeRef<'_, Node>) -> bool {
    length(node) > 0 || node.value().as_element().is_some_and(|element| element.name() == "img")
}

/// Like `traverse`, but it spends no time inside a node that `enters` refuses.
fn walk<'a>(
    root: NodeRef<'a, Node>,
    mut enters: impl FnMut(NodeRef<'a, Node>) -> bool,
) -> impl Iterator<Item = Edge<'a, Node>> {
    let after = move |node: NodeRef<'a, Node>| {
        let next = || node.next_sibling().map(Edge::Open).or(node.parent().map(Edge::Close));
        (node != root).then(next).flatten()
    };
    let mut next = Some(Edge::Open(root));
    std::iter::from_fn(move || {
        loop {
            let edge = next.take()?;
            next = match edge {
                Edge::Open(node) if !enters(node) => {
                    next = after(node);
                    continue;
                }
                Edge::Open(node) => Some(node.first_child().map_or(Edge::Close(node), Edge::Open)),
                Edge::Close(node) => after(node),
            };
            return Some(edge);
        }
    })
}
