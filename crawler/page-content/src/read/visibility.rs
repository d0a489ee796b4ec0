//! What a reader does not see, as far as the markup tells.

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};

use super::code::is_gutter;
use crate::element::Markup;

/// The classes of what common programs add to each page: hidden, shown only under the mouse, or
/// about the way by which the reader came.
const UNSEEN: &[&str] = &[
    "MathJax_Preview",
    "headerlink",
    "mw-editsection",
    "mw-jump",
    "mw-jump-link",
    "mw-redirectedfrom",
    "printfooter",
    "skip-link",
];
/// Those for text that only a screen reader gets.
const SPOKEN: &[&str] = &[
    "cite-accessibility-label",
    "screen-reader-text",
    "sr-only",
    "visually-hidden",
    "visuallyhidden",
];
/// What a link to a heading, or back from a footnote, shows.
const SIGNS: &[&str] = &["", "#", "¶", "§", "🔗", "↩", "↩\u{FE0E}", "↑", "\u{200B}"];
/// The words in the class of something that a click shows.
const PANELS: &[&str] =
    &["accordion", "answer", "collapse", "faq", "spoiler", "tab", "tabcontent", "tabs"];

pub(super) fn is_shown(element: ElementRef<'_>) -> bool {
    let is_beside_code = || {
        let mut siblings = element.outer().into_iter().flat_map(|outer| outer.children().take(16));
        element.descendent_elements().all(|it| it.name() != "pre")
            && siblings.any(|node| ElementRef::wrap(node).is_some_and(|it| it.name() == "pre"))
    };
    let is_panel = || {
        let mut words = element.class_names().flat_map(|class| class.split(['-', '_']));
        element.name() == "dd" || words.any(|word| PANELS.contains(&word))
    };
    !(is_hidden(element) && !is_panel()
        || element.has_class(UNSEEN)
        || element.get("id") == Some("siteSub")
        || element.has_class(SPOKEN) && !is_label(element)
        || is_permalink(element)
        || super::maths::is_drawn_copy(element)
        || is_gutter(element) && is_beside_code())
}

/// Whether an element is out of sight until a script shows it.
pub(super) fn is_hidden(element: ElementRef<'_>) -> bool {
    match element.name() {
        // A page that hides all of itself does so only until its script has run.
        "html" | "body" => false,
        "dialog" if element.get("open").is_none() => true,
        _ => {
            element.get("hidden").is_some_and(|value| !value.eq_ignore_ascii_case("until-found"))
                || element.style("display").is_some_and(|value| value == "none")
                || element.style("visibility").is_some_and(|value| value == "hidden")
        }
    }
}

fn has_text(node: NodeRef<'_, Node>) -> bool {
    node.descendants().any(|it| it.value().as_text().is_some_and(|text| !text.trim().is_empty()))
}

/// The nearest element or text on each side.
fn neighbours(element: ElementRef<'_>) -> [Option<NodeRef<'_, Node>>; 2] {
    let counts = |node: &NodeRef<'_, Node>| node.value().is_element() || has_text(*node);
    [element.prev_siblings().find(counts), element.next_siblings().find(counts)]
}

/// Spoken text stands for what is drawn if it is a sign, as the bar of a fraction, if it is beside
/// an icon, or if it is all that its cell or its link has.
fn is_label(spoken: ElementRef<'_>) -> bool {
    let beside = neighbours(spoken);
    let is_sign = || !spoken.text().any(|text| text.contains(char::is_alphabetic));
    spoken.heading_level().is_none()
        && (matches!(beside, [None, None])
            || beside.into_iter().flatten().any(|it| !has_text(it))
            || is_sign())
}

/// A link to a place on its own page that shows only a sign, and is in no sentence.
fn is_permalink(link: ElementRef<'_>) -> bool {
    let is_amid_words =
        || neighbours(link).iter().all(|it| it.is_some_and(|it| it.value().is_text()));
    link.name() == "a"
        && link.get("href").is_some_and(|href| href.starts_with('#'))
        && shows_only_sign(link)
        && !is_amid_words()
}

fn shows_only_sign(element: ElementRef<'_>) -> bool {
    element.children().all(|child| match (child.value().as_text(), ElementRef::wrap(child)) {
        (Some(text), _) => SIGNS.contains(&text.trim()),
        (_, Some(inner)) => match inner.name() {
            "svg" => inner.get("aria-label").is_none(),
            "img" | "code" => false,
            _ => inner.has_class(SPOKEN) || shows_only_sign(inner),
        },
        _ => true,
    })
}
