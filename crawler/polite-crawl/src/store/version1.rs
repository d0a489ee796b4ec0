//! What the crawler kept in a folder of format version 1, turned into what it keeps today.
//!
//! That version stored a reason as its sentence. This is the one place that reads those.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crawl_frontier::{ErrorKind, Outcome, Upgrade, host_of};
use foldhash::HashMap;
use polite_fetch::protocol::Look;
use polite_fetch::protocol::{Host, Policy};
use polite_fetch::{
    AsyncFetcher, Blocked, Cause, Fault, Place, Purposes, Reservations, Timestamp, Url, WaitReason,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use warc_archive::{Location, Original};

use super::notes;
use crate::page::{Change, Class, Details, Outline, Reserved};
use crate::{Reason, archive};

/// The hosts' rules are forgotten once they take so much memory.
const MAX_WEIGHT: usize = 16 << 20;

pub(super) fn upgrade(dir: &Path) -> Option<Arc<dyn Upgrade>> {
    Some(Arc::new(Version1 { dir: dir.into(), ..Version1::default() }))
}

#[derive(Default)]
struct Version1 {
    dir: PathBuf,
    /// That in the command's memo.
    user_agent: OnceLock<String>,
    policy: OnceLock<Option<Policy>>,
    /// With their weight.
    hosts: Mutex<(HashMap<String, Host>, usize)>,
}

impl Upgrade for Version1 {
    fn notes(&self, all: &mut BTreeMap<String, String>) {
        let is_check = all.remove("is a check").is_some_and(|note| note == "yes");
        if all.contains_key(notes::PLAN) {
            all.insert(notes::KIND.into(), if is_check { "link check" } else { "crawl" }.into());
        }
        if let Some(is_under_way) = all.remove("checking") {
            all.extend([("refreshing".into(), is_under_way), ("filtered".into(), "yes".into())]);
        }
        for (_, text) in
            all.iter_mut().filter(|(name, text)| name.starts_with("host ") && !text.is_empty())
        {
            *text = reason(Outcome::Queued, text, Purposes::default()).stored();
        }
        let memo = all.get(notes::MEMO).and_then(|memo| serde_json::from_str(memo).ok());
        let user_agent = |memo: serde_json::Value| Some(memo["user_agent"].as_str()?.to_owned());
        self.user_agent.get_or_init(|| memo.and_then(user_agent).unwrap_or("scrapekit".into()));
    }

    fn reason(&self, outcome: Outcome, text: &str, details: &[u8]) -> String {
        let reserved = read(details).and_then(|(_, latest)| latest).unwrap_or_default();
        reason(outcome, text, reserved).stored()
    }

    fn details(
        &self,
        url: &str,
        outcome: Outcome,
        old: &[u8],
        host: &[u8],
    ) -> crawl_frontier::Result<Vec<u8>> {
        let damaged =
            || crawl_frontier::Error::new(ErrorKind::Damaged, "the record of a page is damaged");
        let (mut details, latest) = read(old).ok_or_else(damaged)?;
        // The first release kept neither the ID of a page's record, nor what its site reserved.
        if let Some((original, location)) = details.original.as_mut().zip(details.location) {
            original.id = original.id.or_else(|| warc_archive::read_id(&self.dir, location));
        }
        if details.status != 0 && details.reserved.in_copy.is_none() && outcome != Outcome::Blocked
        {
            let by_robots = || self.reserved_by_robots(url, host, details.location);
            details.reserved.latest = latest.or_else(by_robots).unwrap_or_default();
            details.reserved.in_copy = self.reserved_in_copy(&details);
        }
        Ok(details.to_bytes())
    }

    fn class(&self, text: &str, details: &[u8]) -> u8 {
        let change = read(details).map(|(details, _)| details.change).unwrap_or_default();
        let is_stale = text.starts_with("the refresh failed: ");
        Class { change, is_stale, ..Class::default() }.into()
    }
}

impl Version1 {
    /// That of the crawler which made the folder, since its user agent selects the group of robots.txt.
    fn policy(&self, page: Option<Location>) -> Option<&Policy> {
        let build = || {
            let sent = page.and_then(|at| warc_archive::read_request_headers(&self.dir, at).ok());
            let sent = sent.as_ref().and_then(|headers| headers.get("user-agent")?.to_str().ok());
            AsyncFetcher::builder(sent.or(self.user_agent.get().map(|it| &**it))?)
                .build_policy()
                .ok()
        };
        self.policy.get_or_init(build).as_ref()
    }

    /// By the host's last robots.txt.
    fn reserved_by_robots(
        &self,
        url: &str,
        state: &[u8],
        page: Option<Location>,
    ) -> Option<Purposes> {
        let (hosts, weight) = &mut *self.hosts.lock().unwrap_or_else(PoisonError::into_inner);
        if !hosts.contains_key(host_of(url)) {
            if *weight > MAX_WEIGHT {
                (*hosts, *weight) = Default::default();
            }
            let host = self.policy(page)?.restore(state).ok()?;
            *weight += host.weight();
            hosts.insert(host_of(url).into(), host);
        }
        Some(hosts.get(host_of(url))?.reservations(&Url::parse(url).ok()?).purposes())
    }

    /// A page whose record is lost is still listed. Whoever asks for its body gets the error.
    fn reserved_in_copy(&self, details: &Details) -> Option<Purposes> {
        let (token, mut body) = (self.policy(details.location)?.product_token(), Vec::new());
        let headers = archive::read_body(&self.dir, details.location?, &mut body).ok()?;
        let tags = page_links::reservations(token, details.content_type.as_deref(), &body);
        Some(Reservations::default().with_headers(&headers, token).with_meta_tags(tags).purposes())
    }
}

/// The first part of a page's details, and all that the first release had.
#[derive(Default, Deserialize)]
struct FirstPart {
    status: u16,
    change: Change,
    content_type: Option<String>,
    title: Option<String>,
    redirect: Option<String>,
    size: u64,
    digest: [u8; 16],
    etag: Option<String>,
    last_modified: Option<String>,
    directives: [bool; 3],
    location: Option<Location>,
    archived: (Timestamp, [u8; 20]),
}

/// The details, and what was last known to be reserved, if that was recorded.
fn read(mut bytes: &[u8]) -> Option<(Details, Option<Purposes>)> {
    let old: FirstPart = part(&mut bytes)?;
    let id = part(&mut bytes)?;
    let error: Option<String> = part(&mut bytes)?;
    let outline: Option<Box<Outline>> = part(&mut bytes)?;
    let (latest, in_copy, blocked_for): (Option<Purposes>, _, _) = part(&mut bytes)?;
    let ([nofollow, noindex, noarchive], (time, digest)) = (old.directives, old.archived);
    let details = Details {
        render: None,
        dom: None,
        status: old.status,
        change: old.change,
        content_type: old.content_type,
        title: old.title,
        redirect: old.redirect,
        size: old.size,
        digest: old.digest,
        etag: old.etag,
        last_modified: old.last_modified,
        nofollow,
        noindex,
        noarchive,
        location: old.location,
        original: old.location.map(|_| Original { id, time: time.into(), digest }),
        error: error.map(|text| reason(Outcome::Fetched, &text, Purposes::default())),
        outline,
        reserved: Reserved {
            latest: latest.unwrap_or_default(),
            in_copy,
            blocked_for,
            asked_tdmrep: false,
        },
        look: (200..300).contains(&old.status).then(|| Look::of_size(old.status, old.size)),
        ..Details::default()
    };
    Some((details, latest))
}

/// The details were a row of parts in the postcard format, which could end after any of them.
fn part<T: DeserializeOwned + Default>(bytes: &mut &[u8]) -> Option<T> {
    if bytes.is_empty() {
        return Some(T::default());
    }
    let part;
    (part, *bytes) = postcard::take_from_bytes(bytes).ok()?;
    Some(part)
}

/// How each sentence began that holds nothing to keep.
const PLAIN: [(&str, Reason); 19] = [
    ("out of scope", Reason::OutOfScope),
    ("it matches an exclude", Reason::Excluded),
    ("it matches no include", Reason::NotIncluded),
    ("the URL is too long", Reason::UrlTooLong),
    ("the path repeats itself", Reason::RepeatingPath),
    ("more than 10 redirects or sitemaps", Reason::TooManyHops),
    ("the filter refused", Reason::Filtered),
    ("the filter panicked", Reason::FilterPanicked),
    ("the page that links to it says", Reason::Nofollow),
    ("a page hook dropped", Reason::DroppedByHook),
    ("no page: it was read", Reason::ReadForSitemaps),
    ("the sitemap lists no", Reason::EmptySitemap),
    ("it has over ", Reason::TooManyLinks),
    ("its links come to over", Reason::TooManyLinks),
    ("a redirect loop sets cookies;", Reason::CookieLoop),
    ("a redirect loop sets cookies over", Reason::SharedCookieLoop),
    ("a redirect loop goes on", Reason::RedirectLoop),
    ("it waits for another", Reason::Retrying),
    ("it failed, and is asked again", Reason::InDoubt),
];

/// What stood before and after the words of a fault.
type Frame = (&'static str, &'static str, fn(Fault) -> Reason);
const AROUND_FAULT: [Frame; 8] = [
    ("it is audio or video, and ", "", Reason::MediaTooLarge),
    ("the refresh failed: ", "", Reason::RefreshFailed),
    ("robots.txt is unreachable: ", "", Reason::RobotsUnreachable),
    ("the host is unreachable: ", "", Reason::HostUnreachable),
    ("its host cannot be probed: ", "", Reason::CannotProbe),
    ("its host is down (", ")", Reason::of_host),
    ("its host refuses us (", ")", Reason::HostRefuses),
    ("deferred: the host keeps failing (", "), and is left", Reason::of_host),
];

/// Words that showed the cause of a fault. The first match counts.
const CAUSES: [(&str, Cause); 23] = [
    ("Retry-After asks", Cause::Wait(WaitReason::RetryAfter)),
    ("Crawl-delay asks", Cause::Wait(WaitReason::CrawlDelay)),
    ("quota asks", Cause::Wait(WaitReason::Quota)),
    ("answers with a challenge", Cause::Challenge),
    (" cannot reach ", Cause::Connection),
    (" hung up without", Cause::Connection),
    ("the proxy ", Cause::Proxy),
    ("a proxy asks", Cause::Proxy),
    ("Temporary failure", Cause::Connection),
    ("cannot resolve ", Cause::UnknownHost),
    ("has no address", Cause::UnknownHost),
    ("onnection refused", Cause::ConnectionRefused),
    ("cannot connect to ", Cause::Connection),
    ("the body is cut short", Cause::Connection),
    ("timed out after", Cause::Timeout),
    ("issuer is unknown", Cause::UnknownIssuer),
    ("TLS failed", Cause::Tls),
    ("the body is over the limit", Cause::TooLarge),
    ("the body cannot be decoded", Cause::Protocol),
    ("is a private address", Cause::PrivateAddress),
    (":, not to http or https", Cause::RedirectToOtherScheme),
    ("the redirect leads to", Cause::BadRedirect),
    ("cannot be sent", Cause::InvalidUrl),
];

fn reason(outcome: Outcome, text: &str, reserved: Purposes) -> Reason {
    let between = |start, end| Some(text.strip_prefix(start)?.rsplit_once(end)?.0);
    let blocked =
        |place, text: &str, reserved| Reason::Blocked(Blocked::new(place, text, reserved));
    let with_data = || {
        if let Some(limit) = text.strip_prefix("beyond the depth limit of ") {
            Some(Reason::TooDeep(limit.parse().ok()?))
        } else if let Some(kept) =
            between("no page: it was read for its sitemaps, and all but the first ", " were")
        {
            Some(Reason::TooManySitemaps(kept.parse().ok()?))
        } else if let Some(rest) = text.strip_prefix("blocked by robots.txt, line ") {
            let (line, rule) = rest.split_once(": ")?;
            Some(blocked(Place::Robots(line.parse().ok()?), rule, reserved))
        } else if let Some(header) = text.strip_prefix("blocked by the header ") {
            Some(blocked(Place::Header, header, reserved))
        } else if let Some(tag) = text.strip_prefix("blocked by the meta tag ") {
            Some(blocked(Place::MetaTag, tag, reserved))
        } else if text.starts_with("the sitemap ") && !text.starts_with("the sitemap lists no") {
            Some(Reason::BadSitemap(text.into()))
        } else if let Some(message) = text.strip_prefix("a panic over the page: ") {
            Some(Reason::Panic(message.into()))
        } else if let Some((origin, rest)) = text.split_once(" was crawled with ") {
            let login = serde_json::from_value(rest.split_once(';')?.0.into()).ok()?;
            Some(Reason::MissingLogin { origin: origin.into(), login })
        } else {
            use WaitReason::{Backoff, CrawlDelay, Quota, Rest, RetryAfter};
            let (why, until) = text.strip_prefix("its host")?.rsplit_once(" until ")?;
            let wait = [RetryAfter, CrawlDelay, Quota, Backoff]
                .into_iter()
                .find(|wait| why.contains(&wait.to_string()))
                .unwrap_or(Rest);
            Some(Reason::Waiting { wait, until: humantime::parse_rfc3339(until).ok()?.into() })
        }
    };
    let framed =
        AROUND_FAULT.iter().find_map(|(start, end, make)| Some(make(fault(between(start, end)?))));
    let plain = || PLAIN.into_iter().find(|(start, _)| text.starts_with(start)).map(|(_, it)| it);
    framed.or_else(with_data).or_else(plain).unwrap_or_else(|| match fault(text) {
        fault if outcome == Outcome::Failed || fault.cause != Cause::Other => Reason::Failed(fault),
        _ => Reason::Other(text.into()),
    })
}

fn fault(text: &str) -> Fault {
    let status = text.split_once("status ").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
    let known = CAUSES.iter().find(|(words, _)| text.contains(words)).map(|(_, cause)| *cause);
    let cause = known.or(status.map(|_| Cause::Status)).unwrap_or(Cause::Other);
    // The advice named a flag of the command, which now adds its own.
    let message = text.split_once("; to trust it, ").map_or(text, |(message, _)| message);
    Fault { cause, status, message: message.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn details_are_read_as_the_first_release_stored_them() {
        let head = b"\xC8\x01\x02\x01\x09text/html\x01\x02Hi\x00\x05";
        let old = [&head[..], &[7; 16], b"\x00\x00\x01\x00\x00\x01\x01\x2A\x09", &[8; 20]].concat();
        let (details, _) = read(&old).unwrap();
        assert_eq!((details.status, details.change), (200, Change::Unchanged));
        assert_eq!((details.title.as_deref(), details.nofollow), (Some("Hi"), true));
        let time = Timestamp::from_micros(9).into();
        assert_eq!(details.original, Some(Original { id: None, time, digest: [8; 20] }));
        assert!(read(&old[..old.len() - 1]).is_none());
    }

    #[test]
    fn a_sentence_gets_its_cause_and_keeps_its_facts() {
        for (text, cause) in [
            ("beyond the depth limit of 3", "too-deep"),
            ("blocked by robots.txt, line 2: Disallow: /a", "disallowed"),
            ("the refresh failed: status 503", "refresh-failed"),
            ("its host refuses us (status 403)", "host-refuses"),
            ("its host's Retry-After asks to wait until 2030-01-01T00:00:00Z", "retry-after"),
            (
                "the host is unreachable: the proxy p:1 cannot be reached: timed out after 1s",
                "proxy",
            ),
            ("the redirect leads to mailto:, not to http or https", "redirect-to-other-scheme"),
            ("deferred: the site's Retry-After asks for 9000 s more", "retry-after"),
            ("words that no release wrote", "other"),
        ] {
            let reason = reason(Outcome::Queued, text, Purposes::default());
            assert_eq!((&*reason.to_string(), &*reason.cause()), (text, cause));
        }
        let rest = "its host answered slowly, and rests until 2030-01-01T00:00:00Z";
        let rest = reason(Outcome::Queued, rest, Purposes::default()).to_string();
        assert_eq!(rest, "its host gets a rest until 2030-01-01T00:00:00Z");
    }
}
