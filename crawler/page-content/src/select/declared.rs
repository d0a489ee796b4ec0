//! What kind of page a page says that it is.

use scraper::ElementRef;

use crate::element::Markup;
use crate::json_ld::{JsonLd, types};

/// The types of a list or a thread. Many of those call themselves articles too.
const COLLECTIONS: &[&str] = &["CollectionPage", "DiscussionForumPosting", "QAPage", "Question"];

/// By Open Graph, or by schema.org in microdata or JSON-LD.
pub(crate) fn is_article(root: ElementRef<'_>, json_ld: &JsonLd) -> bool {
    let in_markup = root.descendent_elements().filter_map(|element| {
        let in_microdata = || element.get("itemtype")?.rsplit('/').next();
        if says_article(element) { Some("Article") } else { in_microdata() }
    });
    let declared: Vec<_> = json_ld.subjects().flat_map(types).chain(in_markup).collect();
    declared.iter().any(|name| name.ends_with("Article") || name.ends_with("BlogPosting"))
        && !declared.iter().any(|name| COLLECTIONS.contains(name))
}

fn says_article(element: ElementRef<'_>) -> bool {
    let name = || element.get("property").or(element.get("name")).unwrap_or_default();
    let is_article = |kind: &str| kind.eq_ignore_ascii_case("article");
    element.name() == "meta"
        && (name().starts_with("article:")
            || name() == "og:type" && element.get("content").is_some_and(is_article))
}
