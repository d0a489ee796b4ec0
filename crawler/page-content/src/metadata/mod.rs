//! What a page declares about itself. Nothing is guessed from its text.

mod date;

use html_escape::decode_html_entities;
use html5ever::ns;
use scraper::ElementRef;
use serde_json::Value;
use url::Url;

use crate::element::{Markup, collapse};
use crate::json_ld::{Graph, JsonLd, each, types};

/// The ends of the names of the types that describe a page, and not something that it shows.
const WORKS: &[&str] = &["Article", "Posting", "Recipe", "HowTo", "Report"];

/// What a document declares about itself. JSON-LD comes before meta tags, and those before the
/// body, except for the description. What none of them settles is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// The text of its `title` element, or a PDF's title.
    pub title: Option<String>,
    /// A language tag, such as `en-GB`.
    pub language: Option<String>,
    /// Several are joined by `, `.
    pub author: Option<String>,
    /// When it was first published: `2026-03-01`, and the time if it gives one, as in ISO 8601.
    pub published: Option<String>,
    /// Its summary of itself.
    pub description: Option<String>,
    /// The absolute URL that it calls its own.
    pub canonical: Option<String>,
}

impl Metadata {
    pub(crate) fn of(root: ElementRef<'_>, json_ld: &JsonLd, base: &Url) -> Self {
        let tags =
            root.descendent_elements().filter(|it| matches!(it.name(), "meta" | "link" | "time"));
        let page = Declarations { tags: tags.collect(), json_ld, graph: json_ld.graph() };
        Self {
            title: title(root),
            language: language(root),
            author: page.author(),
            published: page.published(root),
            description: page.description(),
            canonical: page.canonical(base),
        }
    }
}

pub(crate) fn title(root: ElementRef<'_>) -> Option<String> {
    let is_title = |it: &ElementRef<'_>| it.name() == "title" && it.value().name.ns != ns!(svg);
    filled(&root.descendent_elements().find(is_title)?.line())
}

pub(crate) fn language(root: ElementRef<'_>) -> Option<String> {
    let names_language = |name: &str| name.eq_ignore_ascii_case("content-language");
    let in_meta = root
        .descendent_elements()
        .filter(|it| it.name() == "meta" && it.get("http-equiv").is_some_and(names_language));
    let declared = [root.get("lang"), root.get("xml:lang")].into_iter();
    declared.chain(in_meta.map(|meta| meta.get("content"))).flatten().find_map(filled)
}

struct Declarations<'a> {
    tags: Vec<ElementRef<'a>>,
    json_ld: &'a JsonLd,
    graph: Graph<'a>,
}

impl<'a> Declarations<'a> {
    fn author(&self) -> Option<String> {
        let name = |author: &'a Value| {
            let author = self.graph.resolve(author);
            author.get("name").unwrap_or(author).as_str()
        };
        let in_meta =
            ["author", "article:author", "citation_author", "dc.creator", "dcterms.creator"];
        self.in_json_ld("author", |authors| names(each(authors).iter().filter_map(name)))
            .or_else(|| in_meta.into_iter().find_map(|name| names(self.in_meta(name))))
    }

    fn published(&self, root: ElementRef<'_>) -> Option<String> {
        let in_meta = [
            "article:published_time",
            "citation_publication_date",
            "dcterms.issued",
            "dc.date.issued",
        ];
        self.in_json_ld("datePublished", |value| date::iso(value.as_str()?))
            .or_else(|| {
                in_meta
                    .into_iter()
                    .find_map(|name| agreed(self.in_meta(name).filter_map(date::iso)))
            })
            .or_else(|| date::in_markup(&self.tags, root))
    }

    fn description(&self) -> Option<String> {
        let mut in_meta =
            ["description", "og:description"].into_iter().flat_map(|name| self.in_meta(name));
        in_meta
            .find_map(filled)
            .or_else(|| self.in_json_ld("description", |value| filled(value.as_str()?)))
    }

    fn canonical(&self, base: &Url) -> Option<String> {
        let absolute = |reference: &str| {
            let url = base.join(&filled(reference)?).ok()?;
            matches!(url.scheme(), "http" | "https").then(|| url.into())
        };
        let is_canonical =
            |rel: &str| rel.split(' ').any(|it| it.eq_ignore_ascii_case("canonical"));
        let links = self
            .tags
            .iter()
            .filter(|tag| tag.name() == "link" && tag.get("rel").is_some_and(is_canonical));
        let mut urls: Vec<_> = links.filter_map(|link| absolute(link.get("href")?)).collect();
        if urls.is_empty() {
            urls.extend(self.in_meta("og:url").filter_map(absolute));
        }
        agreed(urls.into_iter())
    }

    fn in_meta(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let is_named = move |tag: &&ElementRef<'_>| {
            ["name", "property"]
                .into_iter()
                .filter_map(|key| tag.get(key))
                .any(|own| own.eq_ignore_ascii_case(name))
        };
        self.tags.iter().filter(is_named).filter_map(|tag| tag.get("content"))
    }

    /// A property of the work that the page is, or else of the page.
    fn in_json_ld(
        &self,
        property: &str,
        read: impl Fn(&'a Value) -> Option<String>,
    ) -> Option<String> {
        let of = |ends: &[&str]| {
            let items = self
                .json_ld
                .subjects()
                .filter(|item| types(item).any(|name| ends.iter().any(|end| name.ends_with(end))));
            agreed(items.filter_map(|item| read(item.get(property)?)))
        };
        // Many programs escape a text for HTML before they write it as JSON.
        Some(decode_html_entities(&of(WORKS).or_else(|| of(&["Page"]))?).into())
    }
}

fn filled(text: &str) -> Option<String> {
    Some(collapse(text)).filter(|text| !text.is_empty())
}

/// The value, if all are the same.
fn agreed(mut values: impl Iterator<Item = String>) -> Option<String> {
    values.next().filter(|first| values.all(|other| other == *first))
}

/// The address of a profile is no name.
fn names<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut names: Vec<_> = names
        .filter_map(filled)
        .filter(|name| !name.contains("://") && !name.starts_with('/'))
        .collect();
    names.dedup();
    filled(&names.join(", "))
}
