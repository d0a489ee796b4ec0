//! What belongs to a host, and to an origin.

use url::Url;

/// The name by which a URL's host is paced, whatever the port or scheme.
pub fn host_name(url: &Url) -> &str {
    let host = url.host_str().unwrap_or_default();
    host.strip_suffix('.').unwrap_or(host)
}

/// Whether a URL can be asked for.
pub fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Whether credentials meant for `from` may go to `to`: the same origin, or its upgrade to https.
pub fn keeps_credentials(from: &Url, to: &Url) -> bool {
    let same_port = from.port() == to.port();
    let upgrade =
        to.scheme() == "https" && (same_port || from.scheme() == "http" && to.port().is_none());
    from.host() == to.host() && (upgrade || same_port && from.scheme() == to.scheme())
}

/// Removes what is never sent as part of a URL: the fragment and the credentials.
pub fn strip(url: &mut Url) {
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        // These fail only for a URL without a host, which has no credentials.
        let _ = (url.set_password(None), url.set_username(""));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_credentials_may_go() {
        for (from, to, wanted) in [
            ("http://a/", "http://a:80/x", true),
            ("http://a/", "https://a/", true),
            ("http://a:8080/", "https://a/", true),
            ("https://a/", "http://a/", false),
            ("https://a:8443/", "https://a/", false),
            ("http://a/", "http://a:81/", false),
            ("http://a/", "https://a:8443/", false),
            ("https://a/", "https://www.a/", false),
        ] {
            assert_eq!(
                keeps_credentials(&from.parse().unwrap(), &to.parse().unwrap()),
                wanted,
                "{from} {to}"
            );
        }
    }
}
