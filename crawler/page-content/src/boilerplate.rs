//! What a page's own markup marks as no part of its content.

use ego_tree::NodeId;
use ego_tree::iter::Edge;
use foldhash::HashMap;
use scraper::node::Element;
use scraper::{CaseSensitivity, ElementRef};

use crate::layout::{Layout, is_heading, is_hidden};
use crate::view::{View, length};

const ROLES: &[&str] = &[
    "alertdialog",
    "banner",
    "complementary",
    "contentinfo",
    "dialog",
    "menu",
    "menubar",
    "navigation",
    "search",
    "toolbar",
];

/// Words in a class or an id that mark a block as boilerplate.
const WORDS: &[&str] = &[
    "ad",
    "ads",
    "advert",
    "advertisement",
    "breadcrumb",
    "breadcrumbs",
    "comments",
    "consent",
    "cookie",
    "disqus",
    "footer",
    "gdpr",
    "masthead",
    "modal",
    "navbar",
    "navfooter",
    "navheader",
    "newsletter",
    "pager",
    "pagination",
    "popup",
    "toolbar",
];

/// Those that do so if the block is full of links. A restaurant has a menu too.
const WORDS_FOR_LINKS: &[&str] =
    &["menu", "nav", "navigation", "share", "sharing", "sidebar", "social"];

/// Those that do so only beside an article. A shop or a manual uses them for its content.
const WORDS_BESIDE_ARTICLE: &[&str] = &[
    "author",
    "bio",
    "byline",
    "caption",
    "comment",
    "copyright",
    "credit",
    "dateline",
    "meta",
    "promo",
    "recommended",
    "related",
    "signup",
    "subscribe",
    "subscription",
    "tags",
    "timestamp",
];

/// A class with one of these in front says what a block has or is about, and not what it is.
const PREFIXES: &[&str] = &["category-", "has-", "no-", "tag-", "with-"];

/// Classes for what only a screen reader or a mouse needs, and for the line numbers of code.
const CLASSES: &[&str] = &[
    "headerlink",
    "lineno",
    "linenos",
    "mw-editsection",
    "screen-reader-text",
    "skip-link",
    "sr-only",
    "visually-hidden",
];

/// How much a node holds.
#[derive(Clone, Copy, Default)]
struct Amount {
    text: usize,
    linked: usize,
    /// It has a code block or the page's main landmark.
    has_content: bool,
}

impl Amount {
    fn prose(self) -> usize {
        self.text - self.linked
    }
}

/// Leaves out navigation, banners, footers, controls and what is hidden.
pub(crate) fn strip(view: View<'_>) -> View<'_> {
    // The tabs of a code sample are hidden, all but one.
    let is_tab = |element: &Element| element.attr("role") == Some("tabpanel");
    let view = view.without_elements(|element| {
        is_hidden(element.value()) && !is_tab(element.value()) || is_control(element)
    });
    strip_blocks(view, |element, held| {
        is_landmark(element)
            || is_named(element, WORDS)
            || held.linked * 3 >= held.text && is_named(element, WORDS_FOR_LINKS)
    })
}

/// Leaves out what stands around the text of an article: bylines, captions, teasers.
pub(crate) fn strip_beside_article(view: View<'_>) -> View<'_> {
    strip_blocks(view, |element, _| {
        matches!(element.value().name(), "figcaption" | "aside")
            || is_named(element, WORDS_BESIDE_ARTICLE)
            || is_named(element, WORDS_FOR_LINKS)
    })
}

/// A marked block stays if it has most of the prose, since wrappers have names like `sidebar-left`.
fn strip_blocks<'a>(
    view: View<'a>,
    is_marked: impl Fn(ElementRef<'a>, Amount) -> bool,
) -> View<'a> {
    let amounts = measure(&view);
    let amount = |id| amounts.get(&id).copied().unwrap_or_default();
    let all = amount(view.root.id());
    view.without_elements(|element| {
        let held = amount(element.id());
        let value = element.value();
        let is_no_wrapper =
            || matches!(value.name(), "nav" | "footer") || value.id() == Some("comments");
        !held.has_content
            && is_marked(element, held)
            && (held.prose() * 2 <= all.prose() || is_no_wrapper())
    })
}

fn measure(view: &View<'_>) -> HashMap<NodeId, Amount> {
    let mut amounts = HashMap::default();
    let mut open = Vec::new();
    for edge in view.edges() {
        match edge {
            Edge::Open(node) => open.push(Amount { text: length(node), ..Amount::default() }),
            Edge::Close(node) => {
                let mut amount = open.pop().unwrap_or_default();
                if let Some(element) = node.value().as_element() {
                    if element.name() == "a" {
                        amount.linked = amount.text;
                    }
                    amount.has_content |= element.name() == "pre" || is_main(element);
                    amounts.insert(node.id(), amount);
                }
                if let Some(parent) = open.last_mut() {
                    parent.text += amount.text;
                    parent.linked += amount.linked;
                    parent.has_content |= amount.has_content;
                }
            }
        }
    }
    amounts
}

pub(crate) fn is_main(element: &Element) -> bool {
    element.name() == "main" || element.attr("role") == Some("main")
}

fn is_control(element: ElementRef<'_>) -> bool {
    let value = element.value();
    let is_in_heading = || {
        element.parent().and_then(ElementRef::wrap).is_some_and(|parent| is_heading(parent.value()))
    };
    let is_sign = |text: &str| matches!(text.trim(), "" | "#" | "¶" | "§" | "🔗" | "\u{200B}");
    let is_permalink = || {
        value.attr("href").is_some_and(|href| href.starts_with('#'))
            && element.text().all(is_sign)
            && element.child_elements().all(|child| child.value().name() != "img")
    };
    match value.name() {
        // An accordion puts the text of its headings in buttons.
        "button" => !is_in_heading(),
        "select" | "textarea" | "svg" | "dialog" => true,
        "a" if is_permalink() => true,
        _ => CLASSES.iter().any(|class| value.has_class(class, CaseSensitivity::CaseSensitive)),
    }
}

/// As ARIA has it, a `header`, `footer` or `aside` inside the content belongs to that content.
fn is_landmark(element: ElementRef<'_>) -> bool {
    let is_inside = |names: &[&str]| {
        let mut ancestors = element.ancestors().filter_map(|node| node.value().as_element());
        ancestors
            .any(|outer| names.contains(&outer.name()) || names.contains(&"main") && is_main(outer))
    };
    match element.value().name() {
        _ if element.attr("role").is_some_and(|role| ROLES.contains(&role)) => true,
        "nav" | "search" => true,
        "header" => !is_inside(&["article", "main", "section"]),
        "footer" => !is_inside(&["blockquote", "figure"]),
        "aside" => !is_inside(&["article", "section"]),
        _ => false,
    }
}

fn is_named(element: ElementRef<'_>, words: &[&str]) -> bool {
    let value = element.value();
    let is_container = matches!(Layout::of(value), Layout::Block) && !is_heading(value);
    is_container && !matches!(value.name(), "body" | "dt" | "tr") && has_word(value, words)
}

fn has_word(element: &Element, words: &[&str]) -> bool {
    let has = |name: &str| {
        split(name).any(|word| words.iter().any(|known| known.eq_ignore_ascii_case(word)))
    };
    // Manuals make the id of a section from its heading, as in `http-cookies`.
    let is_section = || {
        element.name() == "section"
            || element.classes().any(|class| class.contains("sect") || class == "table")
    };
    let is_own = |class: &&str| !PREFIXES.iter().any(|prefix| class.starts_with(prefix));
    element.classes().filter(is_own).any(has)
        || element.id().is_some_and(|id| has(id) && !is_section())
}

/// The words of `site-footer`, `site_footer` or `siteFooter`.
fn split(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic()).flat_map(|part| {
        let words =
            part.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
        words.filter_map(|word| str::from_utf8(word).ok())
    })
}
