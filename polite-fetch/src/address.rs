//! Which addresses are private, and what belongs to an origin.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// The address that answered. A transport puts it in the response's extensions, so that a private
/// host may redirect to another. Without it, only an address in the URL counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer(pub IpAddr);

/// Whether an address is outside the public internet: loopback, private, link-local (where cloud
/// metadata lives), shared, reserved or multicast, also when it is wrapped in IPv6.
pub fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => is_private_v4(v4),
        IpAddr::V6(v6) => is_private_v6(v6),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    matches!(
        address.octets(),
        [0 | 10 | 127 | 224..=255, ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 168, ..]
            | [192, 0, 0, _]
            | [198, 18..=19, ..]
    )
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Compatible, mapped, NAT64 and 6to4 addresses stand for an IPv4 one.
        [0, 0, 0, 0, 0, 0 | 0xFFFF, high, low]
        | [0x64, 0xFF9B, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => is_private_v4((u32::from(high) << 16 | u32::from(low)).into()),
        [first, ..] => !(0x2000..=0x3FFF).contains(&first),
    }
}

/// The address that a URL names outright.
pub(crate) fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(v4) => Some(v4.into()),
        Host::Ipv6(v6) => Some(v6.into()),
        // RFC 6761, 6.3.
        Host::Domain(_) => (host_name(url).rsplit('.').next() == Some("localhost"))
            .then_some(Ipv4Addr::LOCALHOST.into()),
    }
}

/// The name by which a URL's host is paced, whatever the port or scheme.
pub fn host_name(url: &Url) -> &str {
    let host = url.host_str().unwrap_or_default();
    host.strip_suffix('.').unwrap_or(host)
}

pub(crate) fn is_http(url: &Url) -> bool {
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
pub(crate) fn strip(url: &mut Url) {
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
    fn private_addresses() {
        let private = "127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.169.254 100.64.0.1 0.0.0.0 \
                       :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:c0a8:1::";
        let public = "203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.1";
        for (list, wanted) in [(private, true), (public, false)] {
            for address in list.split_whitespace() {
                assert_eq!(is_private(address.parse().unwrap()), wanted, "{address}");
            }
        }
    }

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
