//! Which addresses are private.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use crate::{Error, ErrorKind};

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
pub fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(v4) => Some(v4.into()),
        Host::Ipv6(v6) => Some(v6.into()),
        // RFC 6761, 6.3.
        Host::Domain(name) => (name.strip_suffix('.').unwrap_or(name).rsplit('.').next()
            == Some("localhost"))
        .then_some(Ipv4Addr::LOCALHOST.into()),
    }
}

/// The guard that a client applies to each address before it connects there.
///
/// # Errors
/// If the address is private, and that is not allowed.
pub fn check_address(address: IpAddr, allow_private: bool) -> Result<(), Error> {
    if allow_private || !is_private(address) {
        return Ok(());
    }
    let message = format!("{address} is a private address, which this URL may not lead to");
    Err(Error::new(ErrorKind::PrivateAddress, message))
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
}
