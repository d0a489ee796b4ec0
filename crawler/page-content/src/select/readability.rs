//! Asks Readability, as dom_smoothie implements it, where a page's article is.

use dom_query::{NodeId, NodeRef};
use dom_smoothie::{Config, Readability};
use foldhash::HashMap;

use super::Page;
use crate::element::Markup;
use crate::tree::{Kind, Node};

/// Readability reads a node again for each of its ancestors. Pages that would take more than about
/// a second, by the sum of their nodes' depths, are not given to it.
const MAX_WORK: usize = 1_000_000;

/// The attributes that it judges by.
const ATTRIBUTES: &[&str] = &["class", "id", "itemprop", "role"];

/// For each of the tree's blocks, whether Readability keeps it. It works on an outline.
pub(super) fn choose(tree: &Node, page: &Page<'_>) -> Option<Vec<bool>> {
    let document = dom_query::Document::from("<title></title>");
    document.select_single("title").set_text(page.title);
    let mut outline = Outline { page, blocks: HashMap::default(), count: 0, work: 0 };
    outline.add(tree, &document.body()?, 1)?;
    let config = Config { disable_json_ld: true, keep_classes: true, ..Config::default() };
    let mut readability = Readability::with_document(document, None, Some(config)).ok()?;
    readability.parse().ok()?;
    let article = readability.doc.select_single("#readability-page-1");
    let mut kept = vec![false; outline.count];
    for node in article.nodes().first()?.descendants_it() {
        outline.blocks.get(&node.id).into_iter().for_each(|block| kept[*block] = true);
    }
    Some(kept)
}

struct Outline<'p, 'a> {
    page: &'p Page<'a>,
    /// The number of the block that each text is from.
    blocks: HashMap<NodeId, usize>,
    count: usize,
    work: usize,
}

impl Outline<'_, '_> {
    /// `None` if it is too much work.
    fn add(&mut self, node: &Node, parent: &NodeRef<'_>, depth: usize) -> Option<()> {
        let source = self.page.element(node);
        let name = match (&node.kind, source.map(Markup::name)) {
            (Kind::Paragraph, _) if parent.node_name().is_some_and(|name| &*name == "p") => None,
            (Kind::Link(_), _) => Some("a"),
            (Kind::Group, Some("body" | "tr" | "td" | "th" | "table" | "form")) => Some("div"),
            (Kind::Group | Kind::List | Kind::Item(_) | Kind::Heading(_), name) => name,
            _ if node.is_container() => None,
            _ => Some("p"),
        };
        let copy = name.map_or(*parent, |name| append(parent, name));
        for (name, value) in source
            .iter()
            .flat_map(|it| it.value().attrs())
            .filter(|(name, _)| ATTRIBUTES.contains(name))
        {
            copy.set_attr(name, value);
        }
        self.work +=
            depth * if node.is_container() { 1 } else { 2 + node.amount.text as usize / 256 };
        (self.work <= MAX_WORK).then_some(())?;
        if node.is_container() {
            return node.children.iter().try_for_each(|child| self.add(child, &copy, depth + 1));
        }
        let (mut prose, mut linked) = (String::new(), String::new());
        for part in node.walk(|it| !matches!(it.kind, Kind::Link(_) | Kind::Image(_))) {
            match &part.kind {
                Kind::Link(_) => linked.extend(part.texts()),
                Kind::Text(text) | Kind::Verbatim(text) => prose.push_str(text),
                _ => {}
            }
        }
        self.add_text(&copy, &prose);
        if !linked.is_empty() {
            self.add_text(&append(&copy, "a"), &linked);
        }
        self.count += 1;
        Some(())
    }

    fn add_text(&mut self, parent: &NodeRef<'_>, text: &str) {
        let text = parent.tree.new_text(text);
        parent.append_child(&text);
        self.blocks.insert(text.id, self.count);
    }
}

fn append<'t>(parent: &NodeRef<'t>, name: &str) -> NodeRef<'t> {
    let element = parent.tree.new_element(name);
    parent.append_child(&element);
    element
}
