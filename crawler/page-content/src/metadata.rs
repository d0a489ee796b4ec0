//! What a page declares about itself. Nothing is guessed from its text.

use html5ever::ns;
use scraper::ElementRef;
use serde_json::Value;
use url::Url;

use crate::element::{Layout, Markup, collapse};
use crate::json_ld::{Graph, JsonLd, each, types};

/// The ends of the names of the types that describe a page, and not something that it shows.
const WORKS: &[&str] = &["Article", "Posting", "Recipe", "HowTo", "Report"];

/// What a document declares about itself. What it leaves open, or says two things of, is `None`.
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
            published: page.published(),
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

    fn published(&self) -> Option<String> {
        let in_meta = [
            "article:published_time",
            "citation_publication_date",
            "dcterms.issued",
            "dc.date.issued",
        ];
        let stated = |tag: &ElementRef<'_>| date(tag.get("datetime").or(tag.get("content"))?);
        let is_marked = |tag: &&ElementRef<'_>| {
            tag.get("pubdate").is_some()
                || tag
                    .get("itemprop")
                    .is_some_and(|names| names.split(' ').any(|it| it == "datePublished"))
                || tag.has_class(&["published", "dt-published"])
        };
        self.in_json_ld("datePublished", |value| date(value.as_str()?))
            .or_else(|| {
                in_meta.into_iter().find_map(|name| agreed(self.in_meta(name).filter_map(date)))
            })
            .or_else(|| agreed(self.tags.iter().filter(is_marked).filter_map(stated)))
            .or_else(|| {
                let mut times = self.tags.iter().filter(|tag| tag.name() == "time");
                let first = times.next().filter(|time| is_dateline(**time))?;
                stated(first).filter(|date| times.all(|other| stated(other).as_ref() == Some(date)))
            })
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
        agreed(links.filter_map(|link| absolute(link.get("href")?)))
            .or_else(|| agreed(self.in_meta("og:url").filter_map(absolute)))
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
                .items()
                .flat_map(|item| [Some(item), item.get("mainEntity")])
                .flatten();
            let items = items
                .filter(|item| types(item).any(|name| ends.iter().any(|end| name.ends_with(end))));
            agreed(items.filter_map(|item| read(item.get(property)?)))
        };
        of(WORKS).or_else(|| of(&["Page"]))
    }
}

/// A `time` that says no more dates its page if it is in an article, and in no sentence, table or
/// note of a change.
fn is_dateline(time: ElementRef<'_>) -> bool {
    let around = || time.ancestors().filter_map(ElementRef::wrap);
    let Some(block) = around().find(|outer| outer.layout() == Layout::Block) else { return false };
    let words = block
        .children()
        .filter(|child| ElementRef::wrap(*child).is_none_or(|it| it.layout() == Layout::Inline));
    let words =
        words.flat_map(|child| child.descendants()).filter(|node| node.parent() != Some(*time));
    let words =
        words.filter_map(|node| node.value().as_text()).flat_map(|text| text.chars()).take(200);
    let words = String::from_iter(words).to_lowercase();
    let names = [time, block]
        .into_iter()
        .flat_map(|it| it.class_names().chain(it.get("itemprop")))
        .collect::<String>()
        .to_lowercase();
    let is_change =
        ["updat", "modif", "edit"].iter().any(|stem| words.contains(stem) || names.contains(stem));
    let is_byline = match words.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()) {
        Some(first) => matches!(first, "published" | "posted" | "by"),
        None => true,
    };
    let is_in = |names: &[&str]| around().any(|outer| names.contains(&outer.name()));
    is_in(&["article"]) && !is_in(&["td", "aside", "blockquote"]) && is_byline && !is_change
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
    let mut names: Vec<_> = names.filter_map(filled).filter(|name| !name.contains("://")).collect();
    names.dedup();
    filled(&names.join(", "))
}

/// A date with its year first, which alone cannot be misread, and its time if that is in ISO 8601.
fn date(text: &str) -> Option<String> {
    let (day, time) = text.trim().split_at_checked(10)?;
    let day = day.replace('/', "-");
    humantime::parse_rfc3339(&format!("2000{}T00:00:00Z", day.get(4..)?)).ok()?;
    day.get(..4)?.parse::<u16>().ok().filter(|year| *year >= 1000)?;
    let is_time = |time: &&str| {
        time.get(2..3) == Some(":")
            && time.bytes().all(|byte| byte.is_ascii_digit() || b":.+-Z".contains(&byte))
    };
    Some(match time.strip_prefix(['T', ' ']).filter(is_time) {
        Some(time) => format!("{day}T{time}"),
        None => day,
    })
}
