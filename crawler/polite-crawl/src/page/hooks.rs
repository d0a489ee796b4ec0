//! A page, as the user's own steps see it.

use std::io;
use std::sync::Arc;

use crawl_frontier::Link;
use polite_fetch::{Response, Url};

use crate::Reason;
use crate::tag::Tag;

pub(crate) type Hook = Arc<dyn Fn(&mut Page) + Send + Sync>;

/// An answer, with any status, and the links that were found in it.
#[derive(Clone, Debug)]
pub struct Page {
    pub(crate) url: Url,
    pub(crate) depth: u32,
    pub(crate) response: Response,
    pub(crate) dom: Option<String>,
    pub(crate) title: Option<String>,
    pub(crate) nofollow: bool,
    pub(crate) links: Vec<Link>,
    /// A hook could not finish with it, so it stays queued.
    pub(crate) is_abandoned: bool,
}

impl Page {
    /// The URL that was asked for.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Its distance from a seed.
    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// The answer, with its decoded body.
    pub fn response(&self) -> &Response {
        &self.response
    }

    /// What a browser has shown of it, as HTML, if it was rendered.
    pub fn dom(&self) -> Option<&str> {
        self.dom.as_deref()
    }

    /// The title, if it is HTML and has one.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// The links that are to be followed, if the scope admits them.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        self.links.iter().filter(|link| !link.unfollowed).map(|link| link.url.as_str())
    }

    /// Adds a link, which may be relative. Scope, filters and the page's `nofollow` apply to it as
    /// to any other. Returns false if it is no http or https URL.
    pub fn add_link(&mut self, reference: &str) -> bool {
        let Some(url) = self.url.join(reference).ok().and_then(normalised) else { return false };
        let tag = Tag { private: self.response.may_lead_to_private(), ..Tag::default() };
        self.push(url, 1, tag);
        true
    }

    /// Follows only the links for which `keep` is true. The others stay in the link graph.
    pub fn retain_links(&mut self, mut keep: impl FnMut(&str) -> bool) {
        for link in self.links.iter_mut().filter(|link| !link.unfollowed && !keep(&link.url)) {
            link.skip = Some(Reason::DroppedByHook.stored().into());
            link.unfollowed = true;
        }
    }

    /// Adds a link that lies `steps` deeper than the page.
    pub(crate) fn push(&mut self, url: String, steps: u32, tag: Tag) {
        let mut link = tag.link(url, self.depth.saturating_add(steps));
        if self.nofollow && steps > 0 {
            link.skip = Some(Reason::Nofollow.stored().into());
            link.unfollowed = true;
        }
        self.links.push(link);
    }
}

/// The form in which a crawl knows a URL: http or https, without fragment or credentials.
pub(crate) fn normalised(mut url: Url) -> Option<String> {
    url.set_fragment(None);
    let clean = matches!(url.scheme(), "http" | "https")
        && url.set_password(None).is_ok()
        && url.set_username("").is_ok();
    clean.then(|| url.into())
}

/// Somewhere else to keep pages. It is called on the crawl's writing thread.
///
/// A page counts as done only after a `flush` that follows its `write`. So none is lost, and after
/// a kill the last few may come again.
pub trait Sink: Send {
    /// Takes a page.
    ///
    /// # Errors
    /// An error stops the crawl, and leaves the page queued.
    fn write(&mut self, page: &Page) -> io::Result<()>;

    /// Makes the pages so far outlast the process.
    ///
    /// # Errors
    /// As for `write`.
    fn flush(&mut self) -> io::Result<()>;
}
