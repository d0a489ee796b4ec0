//! The keys of a CDXJ index. No standard defines them, and the two replay tools differ.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use regex::Regex;
use url::Url;

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');

/// Session IDs, which pywb leaves out. The two groups are what stays.
static PATH_SESSIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let ids = [r"(?:[a-z]\([0-9a-z]{24}\))+", "[0-9a-z]{24}"];
    ids.iter().flat_map(|id| Regex::new(&format!(r"^(.*/)\({id}\)/([^?]+\.aspx.*)$"))).collect()
});
static QUERY_SESSIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let ids = [
        "jsessionid=[0-9a-z]{32}",
        "phpsessid=[0-9a-z]{32}",
        "sid=[0-9a-z]{32}",
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    ];
    ids.iter().flat_map(|id| Regex::new(&format!("^(.*){id}(?:&(.*))?$"))).collect()
});

/// The key of the Internet Archive's tools, under which pywb looks for a URL.
pub(super) fn key(url: &Url) -> String {
    let path = respelt(url.path());
    let mut segments = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." if !segments.is_empty() => segments.truncate(segments.len() - 1),
            _ => segments.push(segment),
        }
    }
    segments.retain(|segment| !segment.is_empty());
    let path = without(&PATH_SESSIONS, format!("/{}", segments.join("/")));

    let query = without(&QUERY_SESSIONS, respelt(url.query().unwrap_or_default()));
    let mut pairs: Vec<_> = query.split('&').collect();
    pairs.sort_by_key(|pair| pair.split_once('=').map_or((*pair, None), |(k, v)| (k, Some(v))));
    let host = url.host_str().unwrap_or_default().trim_matches(['.', '[', ']']);
    join(host, url.port(), &path, &pairs.join("&"))
}

/// The key under which ReplayWeb.page looks in a compressed index. It keeps the path as it is, and
/// spells the query as a form does.
pub(super) fn browser_key(url: &Url) -> String {
    let mut lower = url.clone();
    let query = url.query().unwrap_or_default().to_ascii_lowercase();
    lower.set_query(Some(&query));
    let mut pairs: Vec<_> = lower.query_pairs().into_owned().collect();
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    lower.query_pairs_mut().clear().extend_pairs(pairs);
    let pairs = lower.query().unwrap_or_default().split('&').map(|pair| {
        let was_bare = |name: &&str| query.split('&').any(|written| written == *name);
        pair.strip_suffix('=').filter(was_bare).unwrap_or(pair)
    });
    let path = url.path().to_ascii_lowercase();
    let host = url.host_str().unwrap_or_default();
    join(host, url.port(), &path, &pairs.collect::<Vec<_>>().join("&"))
}

fn join(host: &str, port: Option<u16>, path: &str, query: &str) -> String {
    let bare = host
        .strip_prefix("www")
        .and_then(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('.'));
    let host = bare.unwrap_or(host).rsplit('.').collect::<Vec<_>>().join(",");
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    let mark = if query.is_empty() { "" } else { "?" };
    format!("{host}{port}){path}{mark}{query}")
}

/// Unescaped for as long as that changes it, then escaped once, in lower case.
fn respelt(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    while let Cow::Owned(decoded) = percent_decode(&bytes).into() {
        bytes = decoded;
    }
    percent_encode(&bytes, ESCAPED).to_string().to_ascii_lowercase()
}

fn without(sessions: &[Regex], text: String) -> String {
    sessions.iter().fold(text, |text, session| session.replace(&text, "${1}${2}").into_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_those_of_pywb() {
        for (url, key) in [
            ("https://www2.Example.org/", "org,example)/"),
            ("http://127.0.0.1:8080/A//b/", "1,0,0,127:8080)/a/b"),
            ("http://wwwx.test/a?b=2&a-b=1&a=3&a", "test,wwwx)/a?a&a=3&a-b=1&b=2"),
            ("http://a.test/%7Eé %2541%?", "test,a)/~%c3%a9%20a%25"),
            ("http://a.test/x/..%2Fy?q=a%2Fb", "test,a)/y?q=a/b"),
            ("http://a.test/?PHPSESSID=0123456789abcdef0123456789abcdef&a=1", "test,a)/?a=1"),
            ("http://a.test/(S(0123456789abcdef01234567))/a.aspx", "test,a)/a.aspx"),
        ] {
            assert_eq!(super::key(&url.parse().unwrap()), key);
        }
    }

    #[test]
    fn a_browser_keeps_the_path_and_respells_the_query() {
        let url = "http://www.a.test/A/?z=a%20b&y=/&bare&empty=".parse().unwrap();
        assert_eq!(super::browser_key(&url), "test,a)/a/?bare&empty=&y=%2F&z=a+b");
    }
}
