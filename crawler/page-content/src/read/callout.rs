//! Notes and warnings.

use scraper::ElementRef;

use crate::element::Markup;
use crate::tree::{Kind, Node};

/// The classes of a note or a warning.
const CALLOUTS: &[&str] = &[
    "admonition",
    "admonitionblock",
    "alert",
    "attention",
    "callout",
    "caution",
    "custom-block",
    "danger",
    "hint",
    "important",
    "kg-callout-card",
    "markdown-alert",
    "note",
    "notecard",
    "notice",
    "starlight-aside",
    "theme-admonition",
    "tip",
    "warning",
];

pub(super) fn is_callout(element: ElementRef<'_>) -> bool {
    let is_named = |class: &str| CALLOUTS.contains(&class.split("--").next().unwrap_or(class));
    matches!(element.name(), "div" | "aside" | "section" | "p" | "details" | "blockquote")
        && (element.class_names().any(is_named)
            || element.has_role(&["doc-notice", "doc-tip", "note"]))
        && !element.has_class(&["footnote", "citation"])
}

pub(super) fn callout(element: ElementRef<'_>, children: Vec<Node>) -> Node {
    let mut node = Node::of_blocks(Kind::Callout, children);
    // What has the page's headline is the page itself, and one callout needs no second around it.
    let is_wrapper =
        node.children.iter().flat_map(Node::blocks).any(|block| block.kind == Kind::Heading(1))
            || matches!(&node.children[..], [only] if only.kind == Kind::Callout);
    let first = node.texts().map(str::trim).find(|text| !text.is_empty());
    let label = element.get("aria-label").filter(|label| first.is_some_and(|it| it != *label));
    if is_wrapper {
        node.kind = Kind::Group;
    } else if let Some(label) = label {
        node.children.insert(0, Node::new(Kind::Term, vec![Node::text(label)]));
    }
    node.measure();
    node
}
