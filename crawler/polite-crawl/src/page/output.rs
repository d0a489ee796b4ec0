//! All that is kept of a URL that has ended.

use crawl_frontier::{Link, Outcome, Queued, Visit};
use foldhash::HashSet;
use polite_fetch::protocol::{KnownRules, is_transient};
use polite_fetch::{Blocked, CleanParams, Error, ErrorKind, Purposes, Timestamp, Url};

use super::details::{Change, Class, Details};
use super::hooks::{Page, normalised};
use super::marks::Content;
use super::packed::{LINK_WEIGHT, PackedLinks};
use crate::Reason;
use crate::tag::{Kind, Tag};

/// The memory that the sitemaps of one robots.txt may take. That is about 10,000 of them.
const MAX_SITEMAPS_WEIGHT: usize = 2 << 20;

/// The records of a page's exchange, ready to be appended.
#[derive(Debug)]
pub(crate) struct Records {
    pub(crate) bytes: Vec<u8>,
    /// The length of the record of its DOM, which comes first. It is 0 if there is none.
    pub(crate) dom_length: u64,
    /// False for a revisit.
    pub(crate) holds_body: bool,
    /// They will say where the records were put.
    pub(crate) details: Details,
}

#[derive(Debug)]
pub(crate) struct Output {
    /// Its links are apart until they are [unpacked](Self::unpack_links).
    pub(crate) visit: Visit,
    pub(super) links: PackedLinks,
    pub(crate) records: Option<Box<Records>>,
    /// For the sink.
    pub(crate) page: Option<Box<Page>>,
    /// Nothing of it is to be kept, and its URL stays queued.
    pub(crate) is_abandoned: bool,
    pub(crate) findings: Findings,
}

/// What the session knows of a URL, and the scope needs.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub(crate) content: Content,
    /// Those of its origin.
    pub(crate) clean_params: CleanParams,
    /// Likewise, until its links have been judged by them.
    pub(crate) rules: Option<KnownRules>,
}

impl Output {
    /// A URL without an answer. That of an earlier visit stays.
    pub(crate) fn unanswered(
        mut queued: Queued,
        outcome: Outcome,
        reason: &Reason,
        now: Timestamp,
    ) -> Self {
        let details = std::mem::take(&mut queued.previous);
        let mut visit = Visit::new(queued, outcome, now.into());
        visit.reason = Some(reason.stored());
        visit.details = details;
        visit.keeps_links = true;
        let links = PackedLinks::default();
        Self {
            visit,
            links,
            records: None,
            page: None,
            is_abandoned: false,
            findings: Findings::default(),
        }
    }

    /// A URL that a rule forbids, or for which the site refuses one of the `stated` purposes.
    pub(crate) fn blocked(
        queued: Queued,
        rule: &Blocked,
        stated: Purposes,
        now: Timestamp,
    ) -> Self {
        let mut output =
            Self::unanswered(queued, Outcome::Blocked, &Reason::Blocked(rule.clone()), now);
        if !rule.reserved().is_empty() || !output.visit.details.is_empty() {
            let mut details = Details::or_blank(&output.visit.details).unwrap_or_default();
            details.reserved.latest = rule.reserved();
            details.reserved.blocked_for = rule.reserved() & stated;
            output.visit.details = details.to_bytes();
        }
        output
    }

    /// A URL whose request failed. Audio or video that is too large is nothing wrong with the site.
    pub(crate) fn failed(queued: Queued, error: &Error, now: Timestamp) -> Self {
        let fault = error.fault().clone();
        if let Some(copy) = good_copy(&queued).filter(|_| is_unanswered(error)) {
            return Self::kept(queued, copy, &Reason::RefreshFailed(fault), now);
        }
        let (outcome, reason) = match (error.kind(), Tag::from(queued.tag).kind) {
            (ErrorKind::TooLarge, Kind::Media) => (Outcome::Skipped, Reason::MediaTooLarge(fault)),
            // That limit is the protocol's, and no setting.
            (ErrorKind::TooLarge, Kind::Sitemap) => {
                (Outcome::Failed, Reason::BadSitemap(fault.message))
            }
            _ => (Outcome::Failed, Reason::Failed(fault)),
        };
        Self::unanswered(queued, outcome, &reason, now)
    }

    /// A URL whose refresh failed, and which keeps its [`good_copy`] and its links. The failure is
    /// not archived, or it would be replayed in place of that copy.
    pub(super) fn kept(queued: Queued, mut copy: Details, why: &Reason, now: Timestamp) -> Self {
        if copy.change != Change::Gone {
            copy.change = Change::Unchanged;
        }
        let mut output = Self::unanswered(queued, Outcome::Fetched, why, now);
        let leads_to_login = *why == Reason::LeadsToLogin;
        output.visit.class =
            Class { change: copy.change, is_stale: true, leads_to_login, ..Class::default() }
                .into();
        output.visit.status = Some(copy.status);
        output.visit.details = copy.to_bytes();
        output
    }

    /// A robots.txt is queued only so that its sitemaps have a referrer. They come with whether
    /// they may be at private addresses.
    pub(crate) fn sitemaps(
        queued: Queued,
        url: &Url,
        (mut sitemaps, private): (Vec<Url>, bool),
        now: Timestamp,
    ) -> Self {
        if sitemaps.is_empty() {
            sitemaps.extend(url.join("/sitemap.xml"));
        }
        let named = sitemaps.len();
        let mut weight = 0;
        sitemaps.retain(|url| {
            weight += url.as_str().len() + LINK_WEIGHT;
            weight <= MAX_SITEMAPS_WEIGHT
        });
        let reason = match sitemaps.len() {
            kept if kept < named => Reason::TooManySitemaps(kept as u64),
            _ => Reason::ReadForSitemaps,
        };
        let tag = Tag::from(queued.tag).hop(Kind::Sitemap, private);
        let link = |url| tag.link(url, queued.depth);
        let mut links = sitemaps.into_iter().filter_map(normalised).map(link).collect();
        distinct(&mut links);
        let mut output = Self::unanswered(queued, Outcome::Skipped, &reason, now);
        output.links = PackedLinks::pack(&links);
        output.visit.keeps_links = false;
        output
    }

    pub(crate) fn unpack_links(&mut self) {
        self.visit.links = std::mem::take(&mut self.links).unpack();
    }

    /// About how much memory it holds.
    pub(crate) fn weight(&self) -> usize {
        // The sink's page has the links once more.
        let page_weight = |Page { response, .. }: &Page| {
            response.body().len()
                + response.raw_body().map_or(0, |raw| raw.len())
                + self.links.weight()
        };
        self.records.as_deref().map_or(0, |records| records.bytes.len())
            + self.page.as_deref().map_or(0, page_weight)
            + self.links.weight()
            + self.page.as_ref().and_then(|page| page.dom.as_ref()).map_or(0, String::len)
            + self.visit.details.len()
            + self.findings.content.weight()
    }
}

/// The URL's earlier answer, unless that was a transient failure itself. A link check wants to
/// know how things are now.
pub(super) fn good_copy(queued: &Queued) -> Option<Details> {
    let is_good = |details: &Details| !is_transient(details.status) && details.outline.is_none();
    Details::from_bytes(&queued.previous).ok()?.filter(is_good)
}

/// Whether the site gave no whole answer, as opposed to one that we do not take.
fn is_unanswered(error: &Error) -> bool {
    use ErrorKind::{Challenge, Connection, Dns, Other, Protocol, Proxy, Resources, Timeout, Tls};
    let kind = error.kind();
    matches!(
        kind,
        Challenge | Dns | Connection | Timeout | Tls | Protocol | Proxy | Resources | Other
    )
}

/// Keeps the first link to each URL.
pub(super) fn distinct(links: &mut Vec<Link>) {
    let mut seen = HashSet::default();
    let is_first: Vec<bool> = links.iter().map(|link| seen.insert(link.url.as_str())).collect();
    let mut is_first = is_first.into_iter();
    links.retain(|_| is_first.next().unwrap_or(true));
}
