//! The date that a page's markup gives for itself.

use scraper::ElementRef;

use super::agreed;
use crate::element::{Layout, Markup};

/// From the tags that are marked as the date of publication, or else from a page's only `time`.
pub(super) fn in_markup(tags: &[ElementRef<'_>], root: ElementRef<'_>) -> Option<String> {
    let stated = |tag: &ElementRef<'_>| iso(tag.get("datetime").or(tag.get("content"))?);
    let marked = tags.iter().filter(|tag| is_marked(**tag) && !is_in_response(**tag));
    agreed(marked.filter_map(stated)).or_else(|| {
        let mut times = tags.iter().filter(|tag| tag.name() == "time" && !is_in_response(**tag));
        let first =
            times.next().filter(|time| is_in_own_article(**time, root) && is_dateline(**time))?;
        stated(first).filter(|date| times.all(|other| stated(other).as_ref() == Some(date)))
    })
}

/// A date with its year first, which alone cannot be misread, and its time if that is in ISO 8601.
pub(super) fn iso(text: &str) -> Option<String> {
    let (day, time) = text.trim().split_at_checked(10)?;
    let day = day.replace('/', "-");
    let year = day.get(..4)?.parse::<u16>().ok().filter(|year| *year >= 1000)?;
    // The parser knows no year before 1970, so it gets one of the same length.
    let exists = |time: &str| {
        let alike = format!("{}{}T{time}:00Z", 2000 + year % 4, day.get(4..)?);
        humantime::parse_rfc3339(&alike).ok()
    };
    exists("00:00")?;
    let is_time = |time: &&str| {
        time.get(..5).and_then(exists).is_some()
            && time.bytes().all(|byte| byte.is_ascii_digit() || b":.+-Z".contains(&byte))
    };
    Some(match time.strip_prefix(['T', ' ']).filter(is_time) {
        Some(time) => format!("{day}T{time}"),
        None => day,
    })
}

fn around(element: ElementRef<'_>) -> impl Iterator<Item = ElementRef<'_>> {
    element.ancestors().filter_map(ElementRef::wrap)
}

fn is_marked(tag: ElementRef<'_>) -> bool {
    tag.get("pubdate").is_some()
        || tag.get("itemprop").is_some_and(|names| names.split(' ').any(|it| it == "datePublished"))
        || tag.has_class(&["published", "dt-published"])
}

/// In a comment or a review, which has a date of its own.
fn is_in_response(tag: ElementRef<'_>) -> bool {
    around(tag).any(|outer| {
        outer.has_class(&["comment", "comments", "comment-body", "review", "reviews"])
            || outer
                .get("itemtype")
                .is_some_and(|url| url.ends_with("Review") || url.ends_with("Comment"))
    })
}

/// In the article that has the page's headline or beside it in `main`, and so in no teaser.
fn is_in_own_article(time: ElementRef<'_>, root: ElementRef<'_>) -> bool {
    let has_headline =
        |outer: ElementRef<'_>| outer.descendent_elements().any(|it| it.name() == "h1");
    let mut holders = around(time).filter_map(|outer| match outer.name() {
        "article" => Some(has_headline(outer) || !has_headline(root)),
        "main" => Some(
            outer.descendent_elements().find(|it| it.name() == "article").is_some_and(has_headline),
        ),
        "td" | "aside" | "blockquote" => Some(false),
        _ => None,
    });
    holders.next() == Some(true)
}

/// Whether its line and its label say nothing, or that this is when the page was published.
fn is_dateline(time: ElementRef<'_>) -> bool {
    let Some(block) = around(time).find(|outer| outer.layout() == Layout::Block) else {
        return false;
    };
    let label = block.prev_siblings().find_map(ElementRef::wrap);
    let label = label.filter(|it| it.name() == "dt" || it.heading_level() > Some(2));
    let is_inline =
        |node: &_| ElementRef::wrap(*node).is_none_or(|it| it.layout() == Layout::Inline);
    let nodes = label.map(|it| *it).into_iter().chain(block.children().filter(is_inline));
    let beside = nodes.flat_map(|it| it.descendants()).filter(|it| it.parent() != Some(*time));
    let letters = beside.filter_map(|node| node.value().as_text()).flat_map(|text| text.chars());
    let words = String::from_iter(letters.take(200)).to_lowercase();
    let names = [time, block].into_iter().flat_map(|it| it.class_names().chain(it.get("itemprop")));
    let names = names.collect::<String>().to_lowercase();
    let first = words.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    first.is_none_or(|word| matches!(word, "published" | "posted" | "by"))
        && !["updat", "modif", "edit"]
            .iter()
            .any(|stem| words.contains(stem) || names.contains(stem))
}
