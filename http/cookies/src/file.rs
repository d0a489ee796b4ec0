//! Netscape's `cookies.txt`.

use std::net::Ipv6Addr;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cookie_store::RawCookie;
use url::Url;

use super::entry::{Entry, site};

const MAX_COOKIES: usize = 50_000;
const FIELDS: &str = "it is not the seven fields of a Netscape cookies.txt \
                      (domain, subdomains, path, secure, expiry, name, value)";

/// Why a file is no [`CookieFile`]. It names the line, and no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidCookieFile(String);

/// The cookies of a `cookies.txt`, as curl, wget and browser extensions save it.
#[derive(Clone, derive_more::Debug)]
#[debug("CookieFile {{ cookies: {} }}", entries.len())]
pub struct CookieFile {
    /// Each with its site.
    pub(super) entries: Arc<[(String, Entry)]>,
}

impl CookieFile {
    /// The most bytes that a file may have.
    pub const MAX_SIZE: usize = 16 << 20;

    /// Reads a file in UTF-8, or in UTF-16 with a byte order mark. A cookie without a name, or one
    /// that no browser would keep, is left out.
    ///
    /// # Errors
    /// If it is no such file, or has over 50,000 cookies.
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidCookieFile> {
        if bytes.len() > Self::MAX_SIZE {
            return Err(InvalidCookieFile("a cookie file may have at most 16 MiB".into()));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let mut entries = Vec::new();
        for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
            let invalid = |why| InvalidCookieFile(format!("line {}: {why}", index + 1));
            entries.extend(read(line).map_err(invalid)?);
            if entries.len() > MAX_COOKIES {
                let why = "a cookie file may have at most 50,000 cookies";
                return Err(InvalidCookieFile(why.into()));
            }
        }
        Ok(Self { entries: entries.into() })
    }

    /// Whether it has no cookies.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether it has a cookie for some path of the URL's origin that has not expired by `now`.
    pub fn has_cookies_for(&self, url: &Url, now: SystemTime) -> bool {
        let wanted = site(url);
        let mut entries = self.entries.iter().filter(|(site, _)| site == wanted);
        entries.any(|(_, entry)| entry.is_alive(now) && entry.is_for_origin(url))
    }
}

fn read(line: &str) -> Result<Option<(String, Entry)>, &'static str> {
    // Files that were joined have a byte order mark in the middle.
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let line = line.strip_prefix("#HttpOnly_").unwrap_or(line);
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let [domain, subdomains, path, secure, expiry, name, value] =
        split(line).ok_or_else(|| what_else(line).unwrap_or(FIELDS))?;
    let wrong = |why| what_else(line).unwrap_or(why);
    let subdomains = flag(subdomains).ok_or(wrong("the second field is not TRUE or FALSE"))?;
    let secure = flag(secure).ok_or("the fourth field is not TRUE or FALSE")?;
    let expires = time(expiry).ok_or("the fifth field is not a time in seconds since 1970")?;
    if line.contains(char::REPLACEMENT_CHARACTER) {
        return Err("it is not UTF-8");
    }
    let url = url_of(domain).ok_or("the first field is not a domain")?;
    if name.is_empty() {
        return Ok(None);
    }
    let mut raw = RawCookie::new(name, value);
    raw.set_path(if path.starts_with('/') { path } else { "/" });
    raw.set_secure(secure);
    if let Some(host) = url.domain().filter(|_| subdomains || domain.starts_with('.')) {
        raw.set_domain(host);
    }
    let own = |entry| (site(&url).into(), Entry { is_pinned: true, is_from_file: true, ..entry });
    Ok(Entry::new(&raw, &url, expires).map(own))
}

/// An editor may have turned tabs into spaces, or trimmed the tab before an empty value.
fn split(line: &str) -> Option<[&str; 7]> {
    let mut fields: Vec<_> = line.trim_end().split('\t').map(str::trim).collect();
    if !(6..=7).contains(&fields.len()) || fields.get(1) == Some(&"") {
        fields.clear();
        let mut rest = line.trim();
        while fields.len() < 6 && !rest.is_empty() {
            let (field, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            fields.push(field);
            rest = after.trim_start();
        }
        fields.extend(Some(rest).filter(|value| !value.is_empty()));
    }
    if fields.len() == 6 {
        fields.push("");
    }
    fields.try_into().ok().filter(|[.., value]: &[&str; 7]| !value.contains('\t'))
}

/// Names the files that people most often give in its place.
fn what_else(line: &str) -> Option<&'static str> {
    let first = line.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
    Some(if line.starts_with(['[', '{']) {
        "this is JSON; export the cookies in the Netscape format (cookies.txt)"
    } else if line.starts_with("SQLite format") {
        "this is a browser's database; export the cookies in the Netscape format (cookies.txt)"
    } else if line.contains('\0') {
        "this is not text, or it is UTF-16 without a byte order mark"
    } else if first.contains('=') || first.contains("cookie:") {
        "this is a Cookie header; give it as a header, or export a Netscape cookies.txt"
    } else {
        return None;
    })
}

fn flag(field: &str) -> Option<bool> {
    field.to_ascii_lowercase().parse().ok()
}

/// A cookie for the session has 0, -1 or nothing.
fn time(field: &str) -> Option<Option<SystemTime>> {
    let seconds: f64 = if field.is_empty() { 0.0 } else { field.parse().ok()? };
    seconds.is_finite().then(|| match Duration::try_from_secs_f64(seconds) {
        Ok(time) if !time.is_zero() => UNIX_EPOCH.checked_add(time),
        _ => None,
    })
}

/// curl writes an IPv6 address without brackets, and wget adds the port.
fn url_of(domain: &str) -> Option<Url> {
    let host = domain.strip_prefix('.').unwrap_or(domain);
    let url = match host.parse::<Ipv6Addr>() {
        Ok(address) => format!("https://[{address}]/"),
        Err(_) if host.contains(['/', '@', '?', '#', '"', '\\']) => return None,
        Err(_) => format!("https://{host}/"),
    };
    url.parse().ok()
}

#[cfg(test)]
mod tests {
    use http::HeaderMap;

    use super::*;
    use crate::Jar;

    #[test]
    fn files_are_read_as_people_save_them() {
        let url = "https://w.a.test/x".parse().unwrap();
        let now = UNIX_EPOCH + Duration::from_secs(5);
        for (text, wanted) in [
            ("\u{feff}# Title\r\n\r\n#HttpOnly_w.a.test\tFALSE\t/\tTRUE\t0\tn\tv\r\n", Some("n=v")),
            (".a.test\tTRUE\t/x\tFALSE\t9.5\tn\t\"a b\"", Some("n=\"a b\"")),
            ("w.a.test:8443\tfalse\t/\tfalse\t\tn\t", Some("n=")),
            ("  .a.test  TRUE /   FALSE -1 n  a b ", Some("n=a b")),
            ("w.a.test FALSE / FALSE 13400000000000000 n", Some("n=")),
            ("a.test\tFALSE\t/\tFALSE\t0\tn\tv", None),
            (".test\tTRUE\t/\tFALSE\t0\tn\tv", None),
            ("w.a.test\tFALSE\t/\tFALSE\t1\tn\tv", None),
        ] {
            let file = CookieFile::parse(text.as_bytes()).unwrap();
            assert_eq!(file.has_cookies_for(&url, now), wanted.is_some(), "{text}");
            let sent = Jar::new(&[file]).header(&url, &HeaderMap::new(), now);
            assert_eq!(sent.as_ref().map(|value| value.to_str().unwrap()), wanted, "{text}");
        }
    }

    #[test]
    fn an_error_names_the_line_and_no_value() {
        for (text, wanted) in [
            ("[{\"value\": \"secret\"}]", "line 1: this is JSON"),
            ("\r\nCookie: id=secret", "line 2: this is a Cookie header"),
            ("#\n\na.test\tsecret", "line 3: it is not the seven fields"),
            ("a.test\tTRUE\t/\tTRUE\tsecret\tn\tv", "line 1: the fifth field"),
        ] {
            let error = CookieFile::parse(text.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with(wanted) && !error.contains("secret"), "{error}");
        }
    }
}
