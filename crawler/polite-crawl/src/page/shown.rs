//! What a browser has shown of a page, and what is kept of that.

use page_links::{Document, Extractor};
use polite_fetch::{Fault, Purposes, Url};
use serde::{Deserialize, Serialize};
use warc_archive::Location;
use xxhash_rust::xxh3::xxh3_128;

use super::details::Details;
use super::hooks::{Page, normalised};
use super::reading::with_document;
use super::route::{route_name, routes, split_route};
use crate::Reason;
use crate::tag::{Kind, Tag};

pub(crate) const DOM_TYPE: &str = "text/html; charset=utf-8";

#[derive(Clone, Debug, Default)]
pub(crate) struct Shown {
    /// `None` if it was cut short before it had shown anything.
    pub(crate) dom: Option<String>,
    /// Where it has set its `location` to.
    pub(crate) redirect: Option<Url>,
    /// Why it may lack something.
    pub(crate) error: Option<Reason>,
    /// The failure behind that, unless it is a refusal that will last.
    pub(crate) fault: Option<Fault>,
    /// The images, fonts and media that it wanted, and that are left to the queue.
    pub(crate) assets: Vec<(Url, Kind)>,
    /// What its own host reserves for the data that it has loaded.
    pub(crate) reserved: Purposes,
}

/// Part of the stored format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Dom {
    pub(crate) size: u64,
    pub(crate) digest: [u8; 16],
    /// Its conversion record.
    pub(crate) location: Option<Location>,
}

impl Dom {
    pub(crate) fn of(html: &[u8]) -> Self {
        Self { size: html.len() as u64, digest: xxh3_128(html).to_be_bytes(), location: None }
    }
}

impl Page {
    pub(super) fn dom_document(&self) -> Option<Document<'_>> {
        Some(Document::new(&self.url, self.dom.as_ref()?.as_bytes()).content_type(Some(DOM_TYPE)))
    }

    /// Adds the routes that its body and its DOM link to. `name` is its own.
    pub(super) fn add_routes(&mut self, name: &str, from: Tag, extractor: &Extractor) {
        let body = self.response.body();
        // Nearly every page that is not rendered is spared a second reading.
        let in_body =
            ["#/", "#!"].iter().any(|start| memchr::memmem::find(body, start.as_bytes()).is_some());
        let in_body = in_body
            .then(|| with_document(&self.url, from, &self.response, |it| extractor.outline(it)));
        let in_dom = self.dom_document().map(|document| extractor.outline(&document));
        let dom = self.dom.as_deref().unwrap_or_default();
        let found: Vec<_> =
            in_body.iter().chain(&in_dom).flat_map(|it| routes(name, it, dom)).collect();
        let tag = Tag { private: self.response.may_lead_to_private(), ..Tag::default() };
        found.into_iter().for_each(|route| self.push(route, 1, tag));
    }

    /// Adds where a rendered page leads, beside the links in its DOM.
    pub(super) fn add_shown(&mut self, shown: Shown, from: Tag, details: &mut Details) {
        let private = self.response.may_lead_to_private();
        let target = shown.redirect.and_then(|url| route_name(&url).or_else(|| normalised(url)));
        if let Some(target) = &target {
            // A route has no body of its own, so its document is a page too. They come first, since
            // only the first link to each URL is kept.
            let tag = Tag { seed: from.seed, ..from.hop(Kind::Page, private) };
            for url in [split_route(target).0, target] {
                self.push(url.into(), 0, tag);
            }
            self.links.rotate_right(2);
        }
        for (url, kind) in shown.assets {
            normalised(url).into_iter().for_each(|url| self.push(url, 0, from.hop(kind, private)));
        }
        details.redirect = target;
        details.dom = self.dom.as_ref().map(|dom| Dom::of(dom.as_bytes()));
        details.error = shown.error.or(details.error.take());
    }
}
