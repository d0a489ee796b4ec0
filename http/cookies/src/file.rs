//! Netscape's `cookies.txt`.

use std::net::Ipv6Addr;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cookie_store::RawCookie;
use encoding_rs::{Encoding, UTF_8};
use url::Url;

use super::entry::{Entry, as_text, site};

const MAX_COOKIES: usize = 50_000;
const MAX_SKIPPED: usize = 20;
const FIELDS: &str = "it is not the seven fields of a Netscape cookies.txt \
                      (domain, subdomains, path, secure, expiry, name, value)";

/// Why a file is no [`CookieFile`], or a line of one no cookie. It names the line, and no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidCookieFile(String);

/// The cookies of a `cookies.txt`, as curl, wget and browser extensions save it.
#[derive(Clone, derive_more::Debug)]
#[debug("CookieFile {{ cookies: {} }}", entries.len())]
pub struct CookieFile {
    /// Each with its site.
    pub(super) entries: Arc<[(String, Entry)]>,
    skipped: Arc<[InvalidCookieFile]>,
}

impl CookieFile {
    /// The most bytes that a file may have.
    pub const MAX_SIZE: usize = 16 << 20;

    /// Reads a file, whose bytes are taken as they are unless it is UTF-16 with a byte order mark. A
    /// line that is no cookie is [skipped](Self::skipped).
    ///
    /// # Errors
    /// If it has no cookie, or over 50,000.
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidCookieFile> {
        if bytes.len() > Self::MAX_SIZE {
            return Err(InvalidCookieFile("a cookie file may have at most 16 MiB".into()));
        }
        let wide = Encoding::for_bom(bytes).filter(|(encoding, _)| *encoding != UTF_8);
        let wide = wide.map(|(encoding, _)| encoding.decode(bytes).0);
        let lines = wide.as_deref().map_or(bytes, str::as_bytes).split(|byte| *byte == b'\n');
        let lines = lines
            .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|byte| *byte == b'\r'));
        let (mut entries, mut skipped) = (Vec::new(), Vec::new());
        for (index, line) in lines.enumerate() {
            match read(line) {
                Ok(entry) => entries.extend(entry),
                Err(_) if skipped.len() == MAX_SKIPPED => {}
                Err(why) => skipped.push(InvalidCookieFile(format!("line {}: {why}", index + 1))),
            }
            if entries.len() > MAX_COOKIES {
                let why = "a cookie file may have at most 50,000 cookies";
                return Err(InvalidCookieFile(why.into()));
            }
        }
        if entries.is_empty() {
            let none = || InvalidCookieFile("it holds no cookies".into());
            return Err(skipped.into_iter().next().unwrap_or_else(none));
        }
        Ok(Self { entries: entries.into(), skipped: skipped.into() })
    }

    /// What is wrong with the lines that were left out, up to the first 20.
    pub fn skipped(&self) -> &[InvalidCookieFile] {
        &self.skipped
    }

    /// Whether it has a cookie for some path of the URL's origin that has not expired by `now`.
    pub fn has_cookies_for(&self, url: &Url, now: SystemTime) -> bool {
        let wanted = site(url);
        let mut entries = self.entries.iter().filter(|(site, _)| site == wanted);
        entries.any(|(_, entry)| entry.is_alive(now) && entry.is_for_origin(url))
    }
}

fn read(line: &[u8]) -> Result<Option<(String, Entry)>, &'static str> {
    // Files that were joined have a byte order mark in the middle.
    let (line, is_raw) = as_text(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
    let line = line.trim_start();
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
    let url = url_of(domain).ok_or("the first field is not a domain")?;
    if name.is_empty() {
        return Err("the cookie has no name");
    }
    let mut raw = RawCookie::new(name, value);
    raw.set_path(if path.starts_with('/') { path } else { "/" });
    raw.set_secure(secure);
    if let Some(host) = url.domain().filter(|_| subdomains || domain.starts_with('.')) {
        raw.set_domain(host);
    }
    let own =
        |entry| (site(&url).into(), Entry { is_pinned: true, is_from_file: true, is_raw, ..entry });
    Ok(Some(own(Entry::new(&raw, &url, expires).ok_or("no browser would keep this cookie")?)))
}

/// An editor may have turned tabs into spaces, or trimmed the tab before an empty value.
fn split(line: &str) -> Option<[&str; 7]> {
    let mut fields: Vec<_> = line.trim_ascii_end().splitn(7, '\t').map(str::trim_ascii).collect();
    if !(6..=7).contains(&fields.len()) || fields.get(1) == Some(&"") {
        fields.clear();
        let mut rest = line.trim_ascii();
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
    fields.try_into().ok()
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
            ("w.a.test\tFALSE\t/\tFALSE\t1\tn\tv", None),
        ] {
            let file = CookieFile::parse(text.as_bytes()).unwrap();
            assert_eq!(file.has_cookies_for(&url, now), wanted.is_some(), "{text}");
            let sent = Jar::new(&[file]).header(&url, &HeaderMap::new(), now);
            assert_eq!(sent.as_ref().map(|value| value.to_str().unwrap()), wanted, "{text}");
        }
    }

    #[test]
    fn an_odd_line_costs_only_itself() {
        let text = b"a.test\tFALSE\t/\tFALSE\t0\ta\tcaf\xE9\xA0\n\tFALSE\t/\tFALSE\t0\tb\t1\n\
                     .co.uk\tTRUE\t/\tFALSE\t0\t\t1\na.test\tFALSE\t/\tFALSE\t0\td\t1\t2\n";
        let file = CookieFile::parse(text).unwrap();
        let skipped: Vec<_> =
            file.skipped().iter().map(|it| it.to_string()[..6].to_owned()).collect();
        assert_eq!(skipped, ["line 2", "line 3"]);
        let sent = Jar::new(&[file]).header(
            &"http://a.test".parse().unwrap(),
            &HeaderMap::new(),
            UNIX_EPOCH,
        );
        assert_eq!(sent.unwrap().as_bytes(), b"a=caf\xE9\xA0; d=1\t2");
    }

    #[test]
    fn an_error_names_the_line_and_no_value() {
        for (text, wanted) in [
            ("[{\"value\": \"secret\"}]", "line 1: this is JSON"),
            ("# Netscape HTTP Cookie File\n", "it holds no cookies"),
            ("\r\nCookie: id=secret", "line 2: this is a Cookie header"),
            ("#\n\na.test\tsecret", "line 3: it is not the seven fields"),
            ("a.test\tTRUE\t/\tTRUE\tsecret\tn\tv", "line 1: the fifth field"),
        ] {
            let error = CookieFile::parse(text.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with(wanted) && !error.contains("secret"), "{error}");
        }
    }
}
