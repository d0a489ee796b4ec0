//! Which part of a page is its content.
//!
//! Readability is good at news and blogs, where the text sits among teasers, but it drops sections,
//! code and tables from a manual. So it decides alone only on a page that calls itself an article.
//! Elsewhere it at most points to the block that holds the content, and that block is kept whole.

use ego_tree::{NodeId, NodeRef};
use foldhash::HashSet;
use scraper::{ElementRef, Html, Node};

use crate::boilerplate::{is_main, strip, strip_beside_article};
use crate::layout::is_heading;
use crate::view::{View, is_content, length};
use crate::{readability, text};

/// With fewer bytes of text, an article does not stand out from its page.
const MIN_ARTICLE: usize = 200;
/// With fewer bytes of text below its headings, a page has its content in its navigation.
const MIN_CONTENT: usize = 30;
/// Each heading is looked for in so much of the title.
const MAX_TITLE: usize = 300;

/// `None` if nothing stands out.
pub(crate) fn main_content(html: &Html) -> Option<View<'_>> {
    let mut page = strip(View::of(*html.root_element()));
    let title: String = text::title(html).unwrap_or_default().chars().take(MAX_TITLE).collect();
    let has_code = page.elements().any(|element| matches!(element.value().name(), "pre" | "code"));
    if !has_code
        && declares_article(html)
        && let Some(article) = article(&page, &title)
    {
        return Some(article);
    }
    page.root = landmark(&page).or_else(|| block(&page, &title)).unwrap_or(page.root);
    let headings = page.elements().filter(|element| is_heading(element.value()));
    let in_headings = headings.map(|heading| page.length_of(*heading)).sum::<usize>();
    (page.length_of(page.root) >= in_headings + MIN_CONTENT).then_some(page)
}

/// By Open Graph, or by schema.org in microdata or JSON-LD. Many a list calls itself an article in
/// the first and a collection in the second.
fn declares_article(html: &Html) -> bool {
    let mut is_article = false;
    for element in html.root_element().descendent_elements() {
        let types = match element.value().name() {
            "meta" => {
                let name = element.attr("property").or(element.attr("name")).unwrap_or_default();
                let says_article = |kind: &str| kind.eq_ignore_ascii_case("article");
                is_article |= name.starts_with("article:")
                    || name == "og:type" && element.attr("content").is_some_and(says_article);
                continue;
            }
            "script" if element.attr("type") == Some("application/ld+json") => {
                element.text().next()
            }
            _ => element.attr("itemtype"),
        };
        let types = types.unwrap_or_default();
        if types.contains("CollectionPage") {
            return false;
        }
        is_article |= types.contains("Article") || types.contains("BlogPosting");
    }
    is_article
}

/// What Readability keeps.
fn article<'a>(page: &View<'a>, title: &str) -> Option<View<'a>> {
    let page = strip_beside_article(page.clone());
    let kept = readability::article(&page, title)?;
    let leaves = || page.nodes_in(page.root).filter(|node| is_content(*node));
    let wanted = with_ancestors(leaves().filter(|leaf| kept.contains(&leaf.id())));
    let filled = with_ancestors(leaves());
    // Line breaks and empty cells are in neither set, and stay.
    let article =
        page.clone().without(|node| filled.contains(&node.id()) && !wanted.contains(&node.id()));
    // A short article may sit among many teasers, but a much smaller share is one entry of a list.
    let least = page.length_of(landmark(&page).unwrap_or(page.root)) / 10;
    (article.length_of(article.root) >= least.max(MIN_ARTICLE)).then_some(article)
}

fn with_ancestors<'a>(nodes: impl Iterator<Item = NodeRef<'a, Node>>) -> HashSet<NodeId> {
    let mut all = HashSet::default();
    for node in nodes {
        let mut next = Some(node);
        while let Some(node) = next.filter(|node| all.insert(node.id())) {
            next = node.parent();
        }
    }
    all
}

/// The page's `main`, if it has one with text in it.
fn landmark<'a>(page: &View<'a>) -> Option<NodeRef<'a, Node>> {
    let mains = page.elements().filter(|element| is_main(element.value()));
    common_ancestor(mains.map(|main| *main).filter(|main| page.length_of(*main) > 0))
}

/// The smallest block with Readability's article, the heading that the title names, and all code
/// and tables. It must hold half of the page.
fn block<'a>(page: &View<'a>, title: &str) -> Option<NodeRef<'a, Node>> {
    let is_headline = |element: &ElementRef<'_>| {
        is_heading(element.value())
            && (1..=title.len()).contains(&page.length_of(**element))
            && title.contains(&text::line(*element))
    };
    let headline = page.elements().find(is_headline);
    let structures =
        page.elements().filter(|element| matches!(element.value().name(), "pre" | "th"));
    let core = common_ancestor(headline.into_iter().chain(structures).map(|element| *element));
    let all = page.length_of(page.root);
    if core.is_some_and(|core| page.length_of(core) == all) {
        return core;
    }
    let kept = readability::article(page, title)?;
    let texts =
        page.nodes_in(page.root).filter(|node| kept.contains(&node.id()) && length(*node) > 0);
    common_ancestor(texts.chain(core))
        .filter(|block| page.length_of(*block) >= MIN_ARTICLE.max(all / 2))
}

fn common_ancestor<'a>(
    mut nodes: impl Iterator<Item = NodeRef<'a, Node>>,
) -> Option<NodeRef<'a, Node>> {
    let first = nodes.next()?;
    let mut path: Vec<_> = std::iter::once(first).chain(first.ancestors()).collect();
    let others = nodes.map(|node| std::iter::once(node).chain(node.ancestors()));
    let mut on_path: HashSet<_> = path.iter().map(NodeRef::id).collect();
    path.reverse();
    for mut ancestors in others {
        let shared = ancestors.find(|ancestor| on_path.contains(&ancestor.id()))?;
        while let Some(below) = path.pop_if(|last| *last != shared) {
            on_path.remove(&below.id());
        }
    }
    path.pop()
}
