//! Routes: the pages of an application that differ only in a fragment such as `#/cart` or `#!cart`.

use std::collections::VecDeque;
use std::sync::{LazyLock, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use page_links::{Glance, Outline, Reference};
use percent_encoding::percent_decode_str;
use polite_fetch::{Response, Url};
use regex::Regex;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::hooks::normalised;
use super::shown::DOM_TYPE;

/// The bytes of documents that are kept for their routes.
const MAX_DOCUMENTS: usize = 32 << 20;
/// Beyond so many pages, their texts are forgotten.
const MAX_TEXTS: usize = 100_000;

/// The start of an application, `#/`, is its document.
fn is_route(fragment: &str) -> bool {
    fragment.starts_with(['/', '!']) && !fragment.trim_matches(['/', '!']).is_empty()
}

/// The name of a route in a crawl, if the URL is one.
pub(crate) fn route_name(url: &Url) -> Option<String> {
    let fragment = url.fragment().filter(|fragment| is_route(fragment))?;
    Some(format!("{}#{fragment}", normalised(url.clone())?))
}

/// The same, for a fragment as a link has written it.
pub(crate) fn route_of(document: &str, fragment: &str) -> Option<String> {
    let mut url = is_route(fragment).then(|| Url::parse(document).ok())??;
    url.set_fragment(Some(fragment));
    Some(url.into())
}

/// Takes the name of a page apart: its document, and its fragment if it is a route.
pub(crate) fn split_route(name: &str) -> (&str, Option<&str>) {
    name.split_once('#').map_or((name, None), |(document, fragment)| (document, Some(fragment)))
}

/// The routes that the page with this `name` links to.
pub(super) fn routes(name: &str, outline: &Outline, dom: &str) -> Vec<String> {
    static HEADING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"<h[1-6](?: [^>]*)? id="([^"]+)""#).ok());
    let headings = HEADING.iter().flat_map(|heading| heading.captures_iter(dom));
    let headings: HashSet<_> = headings.filter_map(|it| Some(it.get(1)?.as_str())).collect();
    let (document, own) = split_route(name);
    let path = |route: &str| {
        route.split('?').next().unwrap_or_default().trim_matches(['/', '!']).to_owned()
    };
    // A route has no fragment of its own, so a link to one of its headings is like `#/guide?id=install`.
    let is_anchor = |route: &str| {
        let value = route.split_once('?').and_then(|(_, query)| query.split_once('='));
        path(route) == path(own.unwrap_or_default())
            && value.is_some_and(|(_, id)| {
                headings.contains(&*percent_decode_str(id).decode_utf8_lossy())
            })
    };
    let route = |link: &Reference| {
        let fragment = link.fragment().filter(|it| link.url() != document || !is_anchor(it))?;
        route_of(link.url(), fragment).filter(|_| !link.kind().is_asset() && link.fault().is_none())
    };
    outline.references().iter().filter_map(route).collect()
}

/// The documents that were rendered lately. Their routes need no request.
#[derive(Debug, Default)]
pub(crate) struct Documents(Mutex<(VecDeque<(Url, Response)>, usize)>);

impl Documents {
    pub(crate) fn add(&self, url: &Url, response: &Response) {
        let weight = |response: &Response| 2 * response.body().len() + 4096;
        let (documents, bytes) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *bytes += weight(response);
        while *bytes > MAX_DOCUMENTS
            && let Some((_, oldest)) = documents.pop_front()
        {
            *bytes -= weight(&oldest);
        }
        documents.push_back((url.clone(), response.clone()));
    }

    /// The document of the page with this name, if that is a route.
    pub(crate) fn of_route(&self, name: &str) -> Option<(Url, Response)> {
        let (document, Some(_)) = split_route(name) else { return None };
        let (documents, _) = &*self.0.lock().unwrap_or_else(PoisonError::into_inner);
        documents.iter().rfind(|(url, _)| url.as_str() == document).cloned()
    }
}

/// The texts that the pages of this run have shown.
#[derive(Debug, Default)]
pub(super) struct Texts(Mutex<Seen>);

#[derive(Debug, Default)]
struct Seen {
    /// By a digest of its document and its text, the first page to show that.
    firsts: HashMap<u128, String>,
    /// The digests of the pages' names.
    pages: HashSet<u64>,
}

impl Texts {
    /// Notes what a page shows. Returns the page that has shown the same before, if another has.
    pub(super) fn add(&self, name: &str, dom: &str) -> Option<String> {
        let glance = Glance::at(Some(DOM_TYPE), dom.as_bytes(), dom.len())?;
        let mut hasher = Xxh3::new();
        for part in [split_route(name).0.as_bytes(), &glance.text, &glance.images] {
            hasher.update(part);
        }
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if seen.pages.len() >= MAX_TEXTS {
            *seen = Seen::default();
        }
        seen.pages.insert(xxh3_64(name.as_bytes()));
        let first = seen.firsts.entry(hasher.digest128()).or_insert_with(|| name.into());
        (first != name).then(|| first.clone())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pages
            .contains(&xxh3_64(name.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use page_links::{Document, Extractor};

    #[test]
    fn a_link_to_a_heading_is_no_route() {
        let links =
            ["#/", "#top", "#!/b", "#/a?id=caf%C3%A9", "#/a?id=7", "#/b?id=café", "/other#/c"];
        let links = links.map(|link| format!("<a href=\"{link}\"></a>")).concat();
        let dom = format!("<h2 class=\"x\" id=\"café\"></h2><tr id=\"7\">{links}");
        let url = "http://a.test/".parse().unwrap();
        let document = Document::new(&url, dom.as_bytes()).content_type(Some(super::DOM_TYPE));
        let routes =
            super::routes("http://a.test/#/a", &Extractor::new("a").outline(&document), &dom);
        let routes: Vec<_> = routes.iter().map(|it| &it["http://a.test/".len()..]).collect();
        assert_eq!(routes, ["#!/b", "#/a?id=7", "#/b?id=caf%C3%A9", "other#/c"]);
    }
}
