//! A whole answer.

use std::borrow::Cow;
use std::io::{self, Read, Seek};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::response::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Version, header};
use percent_encoding::{CONTROLS, percent_encode};
use tempfile::SpooledTempFile;
use url::Url;

use crate::protocol::{Look, Sight};
use crate::{Cause, ContentType, Error, Fault, Peer, Reservations};

/// A site's answer, with its body decoded.
#[derive(Clone, Debug, Default)]
pub struct Response {
    pub(crate) status: StatusCode,
    pub(crate) version: Version,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    pub(crate) raw: Option<Bytes>,
    pub(crate) spool: Option<Arc<Mutex<SpooledTempFile>>>,
    pub(crate) size: u64,
    pub(crate) peer: Option<IpAddr>,
    /// The request was not allowed to go to a private address.
    pub(crate) guarded: bool,
    pub(crate) time_to_head: Option<Duration>,
    pub(crate) reservations: Reservations,
    pub(crate) request_headers: Option<Arc<HeaderMap>>,
    pub(crate) sight: Sight,
    pub(crate) look: Option<Look>,
    pub(crate) leads_to_login: bool,
}

/// For a driver of your own: an answer whose body is already decoded. A [`Peer`] in its
/// extensions is the address that answered.
impl<B: Into<Bytes>> From<http::Response<B>> for Response {
    fn from(response: http::Response<B>) -> Self {
        let (head, body) = response.into_parts();
        let body = body.into();
        Self { size: body.len() as u64, body, ..Self::from_head(head) }
    }
}

impl Response {
    pub(crate) fn from_head(head: Parts) -> Self {
        let peer = head.extensions.get::<Peer>().map(|peer| peer.0);
        let Parts { status, version, headers, .. } = head;
        Self { status, version, headers, peer, ..Self::default() }
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The version of HTTP.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The headers as sent, `Content-Encoding` included.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// The headers of the request that it answers, once the policy has settled it.
    pub fn request_headers(&self) -> Option<&HeaderMap> {
        self.request_headers.as_deref()
    }

    /// The media type, as a browser reads it from all `Content-Type` headers: the last one that
    /// names a type counts. `None` if none does, as with `html` or `*/*`.
    pub fn content_type(&self) -> Option<ContentType> {
        ContentType::extract(&self.headers)
    }

    /// The decoded body. It is empty if it went to a file or a writer, or was spooled or discarded.
    /// For such a job, the body of an answer other than a 2xx is cut at 1 MiB.
    pub fn body(&self) -> &Bytes {
        &self.body
    }

    /// The decoded body, also if it was [spooled](crate::Job::spool_body).
    ///
    /// # Errors
    /// If its temporary file cannot be read.
    pub fn read_body(&self) -> io::Result<Bytes> {
        let Some(spool) = &self.spool else { return Ok(self.body.clone()) };
        let mut spool = spool.lock().unwrap_or_else(PoisonError::into_inner);
        let mut body = Vec::with_capacity(self.size as usize);
        spool.rewind().and_then(|()| spool.read_to_end(&mut body)).map(|_| body.into())
    }

    /// The same with its [`body`](Self::body) in memory, if that was spooled.
    ///
    /// # Errors
    /// As for [`read_body`](Self::read_body).
    pub fn into_memory(self) -> io::Result<Self> {
        Ok(Self { body: self.read_body()?, spool: None, ..self })
    }

    /// The body as text, decoded as a browser would: by its byte-order mark, else the charset of its
    /// `Content-Type`, else the one that it declares itself, else a guess.
    pub fn text(&self) -> Cow<'_, str> {
        scrapekit_body::text(&self.headers, &self.body)
    }

    /// The body still in its content encoding, if [the job](crate::Job::keep_raw_body) asked.
    pub fn raw_body(&self) -> Option<&Bytes> {
        self.raw.as_ref()
    }

    /// The length of the decoded body, wherever it went.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// What the site refuses for this page, whatever purposes were stated: in its robots.txt and in
    /// these headers.
    pub fn reservations(&self) -> &Reservations {
        &self.reservations
    }

    /// The address that answered, if it is known. Behind a proxy, that is only one in the URL.
    pub fn peer(&self) -> Option<IpAddr> {
        self.peer
    }

    /// How long it took from sending the request to the head of the answer, if that is known.
    pub fn time_to_head(&self) -> Option<Duration> {
        self.time_to_head
    }

    /// For a driver of your own: says [how long the head took](Self::time_to_head).
    #[must_use]
    pub fn with_time_to_head(self, time: Duration) -> Self {
        Self { time_to_head: Some(time), ..self }
    }

    /// For a driver [with probes](crate::Job::with_probes): says what it sees in the answer.
    #[must_use]
    pub fn with_sight(self, sight: Sight) -> Self {
        Self { sight, leads_to_login: sight == Sight::RedirectToLogin, ..self }
    }

    /// What it shows, once the policy has settled it for such a driver.
    pub fn look(&self) -> Option<Look> {
        self.look
    }

    /// Whether such a driver was sent to a login page, or got a 401.
    pub fn leads_to_login(&self) -> bool {
        self.leads_to_login
    }

    /// Whether a cache has answered in place of the site.
    pub(crate) fn is_from_cache(&self) -> bool {
        has_age(&self.headers)
            || self
                .headers
                .iter()
                .any(|(name, value)| tells_of_hit(name, value.to_str().unwrap_or_default()))
    }

    /// Whether it came from a private address.
    pub fn is_from_private(&self) -> bool {
        self.peer.is_some_and(crate::is_private)
    }

    /// Whether its redirect and its links may lead to a private address. They may if its own
    /// request was allowed to, and did.
    pub fn may_lead_to_private(&self) -> bool {
        !self.guarded && self.is_from_private()
    }

    /// Whether it has a `Set-Cookie`.
    pub fn sets_cookies(&self) -> bool {
        self.headers.contains_key(header::SET_COOKIE)
    }

    /// Where it redirects to, given the URL that it answers. `None` if it is final.
    pub fn redirect(&self, url: &Url) -> Option<Result<Url, Error>> {
        let location = location(self.status, &self.headers)?;
        // Browsers read the header as UTF-8, and pass other bytes on, escaped.
        let escaped = |_| percent_encode(location, CONTROLS).into();
        let location = str::from_utf8(location).map_or_else(escaped, Cow::Borrowed);
        let refuse =
            |cause, why| Err(Fault::new(cause, format!("the redirect leads to {why}")).into());
        Some(match url.join(&location) {
            Ok(mut target) if scrapekit_wire::is_http(&target) => {
                scrapekit_wire::strip(&mut target);
                Ok(target)
            }
            Ok(target) => refuse(
                Cause::RedirectToOtherScheme,
                format!("{}:, not to http or https", target.scheme()),
            ),
            Err(cause) => refuse(Cause::BadRedirect, format!("no URL: {cause}")),
        })
    }
}

pub(crate) fn location(status: StatusCode, headers: &HeaderMap) -> Option<&[u8]> {
    let redirects = matches!(status.as_u16(), 300..=303 | 307 | 308);
    let location = || headers.get(header::LOCATION).map(|value| value.as_bytes());
    redirects.then(location)?.filter(|location| !location.is_empty())
}

pub(crate) fn has_age(headers: &HeaderMap) -> bool {
    let mut ages = headers.get_all(header::AGE).iter();
    ages.any(|age| age.to_str().is_ok_and(|age| age.trim().parse::<u64>().is_ok_and(|age| age > 0)))
}

/// `Cache-Status` (RFC 9211), and the CDNs' own headers, whose names have the word `cache`.
fn tells_of_hit(name: &HeaderName, value: &str) -> bool {
    let is_hit =
        |word: &str| ["hit", "stale", "updating"].iter().any(|it| it.eq_ignore_ascii_case(word));
    let name = name.as_str();
    name.contains("cache")
        && !name.ends_with("cache-control")
        && value.split(|c: char| !c.is_ascii_alphabetic()).any(is_hit)
}

/// Whether a service in front of the site has answered with a test for browsers.
pub(crate) fn is_challenge(headers: &HeaderMap) -> bool {
    // Those of Cloudflare, Vercel and AWS WAF.
    const NAMES: [HeaderName; 3] = [
        HeaderName::from_static("cf-mitigated"),
        HeaderName::from_static("x-vercel-mitigated"),
        HeaderName::from_static("x-amzn-waf-action"),
    ];
    let is_test = |value: &HeaderValue| {
        [&b"challenge"[..], b"captcha"]
            .iter()
            .any(|test| test.eq_ignore_ascii_case(value.as_bytes()))
    };
    headers.iter().any(|(name, value)| is_test(value) && NAMES.contains(name))
}
