//! Images, and the icons that stand for a word.

use scraper::ElementRef;

use crate::element::Markup;
use crate::tree::{Kind, Node};

/// A page that loads its images late has a placeholder in `src`, so these come first.
const LAZY: &[&str] = &["data-src", "data-lazy-src", "data-original"];
const SETS: &[&str] = &["data-srcset", "data-lazy-srcset", "srcset"];

pub(super) fn image(image: ElementRef<'_>) -> Option<Node> {
    let alt = image.get("alt").map(str::trim).filter(|alt| !alt.is_empty());
    let picture = image.outer().filter(|outer| outer.name() == "picture");
    let others = picture.into_iter().flat_map(|picture| picture.child_elements().take(16));
    let sets = [image]
        .into_iter()
        .chain(others)
        .flat_map(|it| SETS.iter().filter_map(move |name| it.get(name)));
    let single =
        LAZY.iter().chain(&["src", "data-lazy"]).filter_map(|name| image.get(name)).map(str::trim);
    let spare = image.following().next().filter(|next| next.name() == "noscript");
    let spare = spare.and_then(|it| it.child_elements().next()?.get("src"));
    let mut addresses = single.chain(sets.filter_map(largest)).chain(spare);
    let address = addresses.find(|address| !address.is_empty() && !address.starts_with("data:"));
    address.or(alt)?;
    Some(Node::new(Kind::Image(address.map(Into::into)), alt.map(Node::text).into_iter().collect()))
}

/// The address in a `srcset` with the greatest width or density. An address may hold commas.
fn largest(mut set: &str) -> Option<&str> {
    let mut best = None::<(f32, &str)>;
    loop {
        set = set.trim_start_matches(|c: char| c == ',' || c.is_ascii_whitespace());
        let (address, rest) =
            set.split_once(|c: char| c.is_ascii_whitespace()).unwrap_or((set, ""));
        if address.is_empty() {
            return best.map(|(_, address)| address);
        }
        let (size, rest) = if address.ends_with(',') {
            ("", rest)
        } else {
            rest.split_once(',').unwrap_or((rest, ""))
        };
        let size = size.trim().trim_end_matches(['w', 'x']).parse().unwrap_or(1.0);
        if best.is_none_or(|(most, _)| size > most) {
            best = Some((size, address.trim_end_matches(',')));
        }
        set = rest;
    }
}

/// An `svg`: the words that it draws, or else its label.
pub(super) fn drawing(svg: ElementRef<'_>) -> Option<Node> {
    let words = svg.line();
    if !words.is_empty() {
        return Some(Node::leaf(Kind::Icon(words.into())));
    }
    let title = svg.child_elements().find(|child| child.name() == "title").map(Markup::line);
    labelled(svg, svg.get("aria-label").or(title.as_deref())?)
}

/// Whether an icon of Font Awesome is a box with a tick, or one without.
pub(super) fn checkbox(icon: ElementRef<'_>) -> Option<bool> {
    let is_checked = icon.has_class(&["fa-check-square-o", "fa-check-square"]);
    (is_checked || icon.has_class(&["fa-square-o"])).then_some(is_checked)
}

/// An element without content, which a style sheet draws.
pub(super) fn icon(element: ElementRef<'_>) -> Option<Node> {
    let is_drawn = matches!(element.name(), "i" | "span")
        || element.name().ends_with("icon")
        || element.has_role(&["img"]);
    let label = element.get("aria-label").or(element.get("title")).filter(|_| is_drawn)?;
    let is_empty = element.text().all(|text| text.trim().is_empty())
        && element.descendent_elements().all(|inner| inner.name() != "img");
    labelled(element, label).filter(|_| is_empty)
}

fn labelled(element: ElementRef<'_>, label: &str) -> Option<Node> {
    (element.get("aria-hidden") != Some("true")).then(|| Node::leaf(Kind::Icon(label.into())))
}
