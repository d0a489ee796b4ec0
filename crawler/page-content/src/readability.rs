//! Asks Readability, as dom_smoothie implements it, which nodes make up a page's article.

use dom_smoothie::{Config, Readability};
use ego_tree::NodeId;
use ego_tree::iter::Edge;
use foldhash::{HashMap, HashSet};
use scraper::Node;

use crate::view::View;

/// Readability reads a node again for each of its ancestors. Pages that would take more than about
/// a second, by the sum of their nodes' depths, are not given to it.
const MAX_WORK: usize = 3_000_000;

/// The attributes that it judges by.
const ATTRIBUTES: &[&str] =
    &["class", "colspan", "href", "id", "itemprop", "rel", "role", "src", "summary"];

/// The nodes that Readability keeps. It works on a copy, since it rewrites headings, tables and
/// links as it goes.
pub(crate) fn article(view: &View<'_>, title: &str) -> Option<HashSet<NodeId>> {
    let copy = dom_query::Document::from("<title></title>");
    copy.select_single("title").set_text(title);
    let originals = copy_into(copy.body()?, view)?;
    let config = Config { disable_json_ld: true, keep_classes: true, ..Config::default() };
    let mut readability = Readability::with_document(copy, None, Some(config)).ok()?;
    readability.parse().ok()?;
    let article = readability.doc.select_single("#readability-page-1");
    let kept = article.nodes().first()?.descendants_it();
    Some(kept.filter_map(|node| originals.get(&node.id).copied()).collect())
}

/// Returns the original of each node, unless the view is too much work.
fn copy_into(
    body: dom_query::NodeRef<'_>,
    view: &View<'_>,
) -> Option<HashMap<dom_query::NodeId, NodeId>> {
    let mut originals = HashMap::default();
    let mut open = vec![body];
    let mut work = 0;
    for edge in view.edges() {
        let Edge::Open(node) = edge else {
            open.pop();
            continue;
        };
        work += open.len() * (1 + node.value().as_text().map_or(0, |text| text.len() / 256));
        if work > MAX_WORK {
            return None;
        }
        let copy = match node.value() {
            Node::Element(element) if matches!(element.name(), "html" | "head" | "body") => {
                open.push(body);
                continue;
            }
            Node::Element(element) => {
                let copy = body.tree.new_element(element.name());
                // The text of a `javascript:` link would be moved to a node that has no original.
                let counts = |(name, value): &(&str, &str)| {
                    ATTRIBUTES.contains(name) && !value.starts_with("javascript:")
                };
                element.attrs().filter(counts).for_each(|(name, value)| copy.set_attr(name, value));
                copy
            }
            other => body.tree.new_text(other.as_text().map_or("", |text| text)),
        };
        open.last()?.append_child(&copy);
        originals.insert(copy.id, node.id());
        open.push(copy);
    }
    Some(originals)
}
