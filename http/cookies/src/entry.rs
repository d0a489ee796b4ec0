//! One cookie, and whether a site may set it.

use std::borrow::Cow;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cookie_store::{Cookie, CookieDomain, RawCookie};
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use url::Url;

/// The most bytes of a name and its value, as in browsers.
const MAX_PAIR: usize = 4096;
/// The most bytes of a whole `Set-Cookie`.
const MAX_HEADER: usize = 8192;
/// About what a cookie takes in memory beside its text.
const OVERHEAD: usize = 400;

/// It has no `Debug`, since it holds a value.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) cookie: Cookie<'static>,
    /// `None` if it lasts as long as the jar.
    pub(super) expires: Option<SystemTime>,
    pub(super) weight: usize,
    /// The user's file has a cookie in this place, so it is never evicted.
    pub(super) is_pinned: bool,
    /// Its value is still the file's.
    pub(super) is_from_file: bool,
    /// It is not UTF-8, so each of its characters stands for one byte.
    pub(super) is_raw: bool,
}

/// The bytes as text, and whether they are [raw](Entry::is_raw).
pub(super) fn as_text(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    str::from_utf8(bytes).map_or_else(|_| (decode_latin1(bytes), true), |text| (text.into(), false))
}

impl Entry {
    /// Reads a `Set-Cookie` from `url`. `None` if a browser would ignore it.
    pub(super) fn parse(header: &[u8], url: &Url, now: SystemTime) -> Option<Self> {
        let (text, is_raw) = (header.len() <= MAX_HEADER).then(|| as_text(header))?;
        let raw = RawCookie::parse(&*text).ok()?;
        let expires = match (raw.max_age(), raw.expires_datetime()) {
            (Some(age), _) => now.checked_add(Duration::try_from(age).unwrap_or_default()),
            (None, Some(date)) => UNIX_EPOCH
                .checked_add(Duration::from_secs(date.unix_timestamp().max(0).unsigned_abs())),
            (None, None) => None,
        };
        let entry = Self::new(&raw, url, expires)?;
        entry.keeps_its_prefix().then_some(Self {
            weight: entry.weight + text.len(),
            is_raw,
            ..entry
        })
    }

    pub(super) fn new(raw: &RawCookie<'_>, url: &Url, expires: Option<SystemTime>) -> Option<Self> {
        let (name, value) = raw.name_value();
        let size = name.len() + value.len();
        if size > MAX_PAIR
            || name.bytes().chain(value.bytes()).any(|b| b.is_ascii_control() && b != b'\t')
        {
            return None;
        }
        let mut cookie = Cookie::try_from_raw_cookie(raw, url).ok()?.into_owned();
        // A cookie reaches no further than its site (RFC 6265, 5.3, step 5).
        if let CookieDomain::Suffix(domain) = &cookie.domain
            && (url.domain().is_none() || domain.len() < site(url).len() || is_suffix(domain))
        {
            if !cookie.domain.host_is_identical(url) {
                return None;
            }
            cookie.domain = CookieDomain::host_only(url).ok()?;
        }
        let weight = OVERHEAD + size + cookie.path.len();
        Some(Self { cookie, expires, weight, is_pinned: false, is_from_file: false, is_raw: false })
    }

    /// Its name and its value, as they came.
    pub(super) fn pair(&self) -> Vec<u8> {
        let pair = format!("{}={}", self.cookie.name(), self.cookie.value());
        if self.is_raw { encode_latin1_lossy(&pair).into() } else { pair.into() }
    }

    pub(super) fn is_alive(&self, now: SystemTime) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }

    fn keeps_its_prefix(&self) -> bool {
        let cookie = &self.cookie;
        let has = |prefix: &str| {
            cookie.name().get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix))
        };
        let is_secure = cookie.secure() == Some(true);
        let is_for_host =
            matches!(cookie.domain, CookieDomain::HostOnly(_)) && &*cookie.path == "/";
        if has("__Host-") { is_secure && is_for_host } else { is_secure || !has("__Secure-") }
    }

    pub(super) fn replaces(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.cookie, &other.cookie);
        ours.name() == theirs.name() && ours.domain == theirs.domain && *ours.path == *theirs.path
    }

    /// Whether it goes to some path of the URL's origin.
    pub(super) fn is_for_origin(&self, url: &Url) -> bool {
        let mut url = url.clone();
        url.set_path(&self.cookie.path);
        self.cookie.matches(&url)
    }
}

/// A top-level name that the list does not have counts too.
fn is_suffix(domain: &str) -> bool {
    psl::domain_str(domain).is_none()
}

/// The registrable domain of a URL, or else its host. No cookie is shared by two sites.
pub(super) fn site(url: &Url) -> &str {
    url.domain().and_then(psl::domain_str).or(url.host_str()).unwrap_or_default()
}
