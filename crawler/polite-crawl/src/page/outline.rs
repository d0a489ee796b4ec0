//! What a link check keeps of a page: where it points, and what can be pointed to in it.

use std::borrow::Cow;

use foldhash::HashSet;
use percent_encoding::percent_decode_str;
use polite_fetch::http::header;
use polite_fetch::{ContentType, Response};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::hooks::Page;
use crate::plan::Plan;
use crate::tag::Kind;

/// Part of the stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Outline {
    /// `None` if the page was only asked for, and not crawled.
    pub(crate) references: Option<Vec<Reference>>,
    pub(crate) anchors: Anchors,
    pub(crate) is_cut: bool,
    pub(crate) may_lead_to_private: bool,
}

/// One place in a page that points somewhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reference {
    /// Without its fragment. If it has a fault, as it was written.
    pub(crate) url: String,
    pub(crate) fragment: Option<String>,
    pub(crate) fault: Option<String>,
    pub(crate) line: Option<u32>,
    pub(crate) text: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) enum Anchors {
    /// The body was not read.
    #[default]
    Unknown,
    /// No fragment can be wrong: it is not HTML, or it is a redirect with a fragment of its own.
    Any,
    /// The hashes of its ids and names, sorted.
    These(Vec<u64>),
}

impl Outline {
    pub(crate) fn new(
        found: &page_links::Outline,
        is_crawled: bool,
        may_lead_to_private: bool,
    ) -> Self {
        let references =
            is_crawled.then(|| found.references().iter().map(Reference::from).collect());
        Self {
            references,
            anchors: Anchors::of(found),
            is_cut: found.is_cut(),
            may_lead_to_private,
        }
    }

    /// Adds the references that only the DOM has, whose lines nobody could look up. Its anchors are
    /// those that a visitor finds.
    pub(super) fn with_dom(mut self, dom: &page_links::Outline) -> Self {
        if let Some(references) = &mut self.references {
            let known: HashSet<_> = references.iter().map(|it| it.target().into_owned()).collect();
            let found = dom.references().iter().map(|it| Reference { line: None, ..it.into() });
            references.extend(found.filter(|it| !known.contains(&*it.target())));
        }
        Self { anchors: Anchors::of(dom), is_cut: self.is_cut || dom.is_cut(), ..self }
    }

    pub(super) fn without_body(response: &Response) -> Self {
        let location = response.headers().get(header::LOCATION);
        let takes_any = match response.status().is_success() {
            true => !is_html(response.content_type().as_ref()),
            false => location.is_some_and(|location| location.as_bytes().contains(&b'#')),
        };
        let anchors = if takes_any { Anchors::Any } else { Anchors::Unknown };
        Self { anchors, may_lead_to_private: response.may_lead_to_private(), ..Self::default() }
    }

    pub(super) fn of_sitemap(page: &Page) -> Self {
        let references = page.links.iter().map(|link| Reference::to(&link.url)).collect();
        Self { references: Some(references), ..Self::without_body(&page.response) }
    }

    /// Whether a run can do with this, should the page not have changed.
    pub(crate) fn is_enough_for(&self, plan: &Plan, kind: Kind) -> bool {
        match plan.only_asks {
            true => kind != Kind::Page || !matches!(self.anchors, Anchors::Unknown),
            false => self.references.is_some(),
        }
    }
}

impl Reference {
    pub(crate) fn to(url: &str) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    /// Its URL with its fragment.
    pub(crate) fn target(&self) -> Cow<'_, str> {
        let whole = |fragment| format!("{}#{fragment}", self.url).into();
        self.fragment.as_ref().map_or(Cow::from(&self.url), whole)
    }

    /// The fragment, if it must name an anchor. Browsers take the others for the top of the page,
    /// for a route of its script, or for text to search.
    pub(crate) fn anchor(&self) -> Option<&str> {
        let fragment = self.fragment.as_deref()?;
        let name = fragment.split_once(":~:").map_or(fragment, |(name, _)| name);
        let is_top = name.is_empty() || name.eq_ignore_ascii_case("top");
        (!is_top && !name.starts_with(['!', '/'])).then_some(name)
    }
}

impl From<&page_links::Reference> for Reference {
    fn from(found: &page_links::Reference) -> Self {
        Self {
            url: found.url().into(),
            fragment: found.fragment().map(Into::into),
            fault: found.fault().map(Into::into),
            line: found.line(),
            text: found.text().map(Into::into),
        }
    }
}

impl Anchors {
    pub(crate) fn of(found: &page_links::Outline) -> Self {
        let Some(names) = found.anchors() else { return Self::Any };
        // GitHub and GitLab put this before each id that users write, and a script takes it off.
        let bare = names.iter().filter_map(|name| name.strip_prefix("user-content-"));
        let all = names.iter().map(String::as_str).chain(bare);
        let mut hashes: Vec<_> = all.map(|name| xxh3_64(name.as_bytes())).collect();
        hashes.sort_unstable();
        Self::These(hashes)
    }

    /// A browser looks for the name as it is in the URL, and then for it decoded (HTML, 7.4.6.4).
    pub(crate) fn has(&self, name: &str) -> Option<bool> {
        match self {
            Self::Unknown => None,
            Self::Any => Some(true),
            Self::These(hashes) => {
                let has = |name: &[u8]| hashes.binary_search(&xxh3_64(name)).is_ok();
                let encoded =
                    || percent_encoding::utf8_percent_encode(name, IN_FRAGMENT).to_string();
                let decoded = || percent_decode_str(name).collect::<Vec<_>>();
                Some(has(name.as_bytes()) || has(&decoded()) || has(encoded().as_bytes()))
            }
        }
    }
}

/// What a URL's parser escapes in a fragment.
const IN_FRAGMENT: &percent_encoding::AsciiSet =
    &percent_encoding::CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// Without a type, only the body can tell.
pub(crate) fn is_html(kind: Option<&ContentType>) -> bool {
    kind.is_none_or(|kind| matches!(&*kind.essence(), "text/html" | "application/xhtml+xml"))
}

pub(crate) fn may_have_links(kind: Option<&ContentType>) -> bool {
    let others = ["text/css", "application/manifest+json"];
    is_html(kind) || kind.is_some_and(|kind| others.contains(&&*kind.essence()))
}

/// For a URL that may turn out to be a sitemap.
pub(crate) fn may_have_links_or_is_xml(kind: Option<&ContentType>) -> bool {
    let is_xml = |kind: &ContentType| matches!(&*kind.essence(), "text/xml" | "application/xml");
    may_have_links(kind) || kind.is_some_and(is_xml)
}
