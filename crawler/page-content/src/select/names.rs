//! What the class or the id of a block hints at.

use scraper::ElementRef;

use crate::element::Markup;
use crate::tree::{Kind, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hint {
    /// What stands beside an article. A shop or a manual has such names for its content.
    Aside,
    /// What tells whose a picture is, or what it shows.
    Caption,
    /// A block of links. A restaurant has a menu too.
    Links,
    /// What each page of a site has around its content.
    Frame,
    /// What asks the reader to agree or to sign up.
    Request,
    /// The two letters that may be short for an advert, or for anything.
    Ad,
    Advert,
}

fn hint(word: &str) -> Option<Hint> {
    Some(match word {
        "author" | "banner" | "bio" | "carousel" | "gallery" | "player" | "slideshow" | "video"
        | "byline" | "comment" | "comments" | "copyright" | "date" | "dateline" | "disqus"
        | "meta" | "outbrain" | "popular" | "promo" | "recirc" | "recirculation" | "taboola"
        | "teaser" | "trending" | "widget" | "recommended" | "related" | "tags" | "timestamp" => {
            Hint::Aside
        }
        "caption" | "credit" | "credits" => Hint::Caption,
        "menu" | "nav" | "navigation" | "share" | "sharing" | "sidebar" | "social" => Hint::Links,
        "breadcrumb" | "breadcrumbs" | "catlinks" | "footer" | "masthead" | "modal" | "navbar"
        | "navfooter" | "navheader" | "pager" | "pagination" | "popup" | "toolbar" => Hint::Frame,
        "consent" | "cookie" | "gdpr" | "newsletter" | "onetrust" | "signup" | "subscribe" => {
            Hint::Request
        }
        "ad" | "ads" | "sponsor" => Hint::Ad,
        "adsbygoogle" | "adsense" | "adslot" | "adunit" | "advert" | "advertisement"
        | "advertising" | "carbonads" | "sponsored" => Hint::Advert,
        _ => return None,
    })
}

/// A class with one of these in front says what a block has or is about, and not what it is.
const PREFIXES: &[&str] = &["category-", "has-", "no-", "tag-", "with-"];

/// The strongest hint of a block that was read from `element`.
pub(super) fn of(element: ElementRef<'_>, block: &Node) -> Option<Hint> {
    if matches!(element.name(), "body" | "tr")
        || matches!(block.kind, Kind::Heading(_) | Kind::Term)
    {
        return None;
    }
    let classes = element
        .class_names()
        .filter(|class| !PREFIXES.iter().any(|prefix| class.starts_with(prefix)));
    // The id of a section is made from its heading, as in `http-cookies`.
    let is_titled = || {
        let first = block.blocks().next().filter(|it| matches!(it.kind, Kind::Heading(_)));
        let heading = first.map(|it| it.line().to_lowercase()).unwrap_or_default();
        words(element.get("id").unwrap_or_default())
            .any(|word| hint(&word).is_some() && heading.contains(&word))
    };
    let in_id = element.get("id").and_then(strongest).filter(|_| !is_titled());
    let in_tag = matches!(element.name(), "figure" | "figcaption").then_some(Hint::Caption);
    let in_label = element.get("aria-label").and_then(strongest).filter(|it| *it == Hint::Advert);
    classes.filter_map(strongest).chain(in_id).chain(in_label).max().or(in_tag)
}

/// A footnote stands aside and is often only a link, and yet it is content.
pub(super) fn is_footnote(element: ElementRef<'_>) -> bool {
    element.has_role(&["doc-footnote", "doc-endnotes", "doc-biblioentry", "note"])
        || element.class_names().any(|class| class.contains("footnote"))
}

/// Whether it may be one of the posts of a thread.
pub(super) fn is_post(element: ElementRef<'_>) -> bool {
    let is_named =
        |word: String| matches!(&*word, "post" | "message" | "reply" | "answer" | "comment");
    element.name() == "article" || element.class_names().flat_map(words).any(is_named)
}

fn strongest(name: &str) -> Option<Hint> {
    words(name).filter_map(|word| hint(&word)).max()
}

/// The words of `site-footer`, `site_footer2` or `siteFooter`. A generated name like `4ad2` is one.
fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_ascii_alphanumeric()).flat_map(|part| {
        let is_generated = part
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .contains(|c: char| c.is_ascii_digit());
        let words = part.as_bytes().chunk_by(move |a, b| {
            is_generated || !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
        });
        words.filter_map(|word| str::from_utf8(word).ok()).map(|word| {
            let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
            if letters.len() > 3 { letters } else { word }.to_ascii_lowercase()
        })
    })
}
