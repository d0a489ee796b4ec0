//! What a reader does not see, as far as the markup tells.

use scraper::ElementRef;

use super::code::is_gutter;
use crate::element::{Layout, Markup};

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

pub(super) fn is_shown(element: ElementRef<'_>) -> bool {
    let is_beside_code = || {
        element.outer().is_some_and(|outer| {
            outer
                .child_elements()
                .take(8)
                .any(|sibling| sibling != element && sibling.name() == "pre")
        })
    };
    !(is_hidden(element)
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

/// Spoken text is the label of an icon if it is all the text of a cell or a link, or follows a
/// picture.
fn is_label(spoken: ElementRef<'_>) -> bool {
    let has_text = |node: ego_tree::NodeRef<'_, scraper::Node>| {
        node.descendants()
            .any(|it| it.value().as_text().is_some_and(|text| !text.trim().is_empty()))
    };
    let before = spoken.prev_siblings().find(|node| node.value().is_element() || has_text(*node));
    let is_after_icon = before.is_some_and(|node| !has_text(node));
    let is_alone = || before.is_none() && !spoken.next_siblings().any(has_text);
    spoken.layout() == Layout::Inline && (is_after_icon || is_alone())
}

/// A link to a place on its own page that shows only a sign.
fn is_permalink(link: ElementRef<'_>) -> bool {
    fn is_sign(element: ElementRef<'_>) -> bool {
        element.children().all(|child| match (child.value().as_text(), ElementRef::wrap(child)) {
            (Some(text), _) => {
                matches!(
                    text.trim(),
                    "" | "#" | "¶" | "§" | "🔗" | "↩" | "↩\u{FE0E}" | "↑" | "\u{200B}"
                )
            }
            (_, Some(inner)) => {
                inner.name() == "svg"
                    || inner.has_class(SPOKEN)
                    || inner.name() != "img" && is_sign(inner)
            }
            _ => true,
        })
    }
    link.name() == "a"
        && link.get("href").is_some_and(|href| href.starts_with('#'))
        && is_sign(link)
}
