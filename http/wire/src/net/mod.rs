//! What the two clients share: their settings, names, trust, pool and limits.

mod allowance;
mod descriptors;
mod dns;
mod pool;
mod proxies;
mod proxy;
mod settings;
mod tls_failure;
mod trust;

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::Uri;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rustls::crypto::CryptoProvider;

use crate::error::is_shortage;
use crate::{Error, ErrorKind, check_address};
pub(crate) use allowance::Allowance;
pub(crate) use descriptors::Descriptor;
pub use descriptors::{DescriptorPermit, descriptor_capacity};
pub(crate) use dns::Dns;
pub(crate) use pool::Pool;
pub(crate) use proxies::{Proxies, Proxy};
pub(crate) use proxy::ProxyName;
pub use settings::{InvalidNetwork, Network};
pub(crate) use tls_failure::tls_failure;
pub(crate) use trust::Trust;

/// The limit on the head of an answer.
pub(crate) const MAX_HEAD: usize = 256 << 10;

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds anywhere, and quickly"
)]
pub(crate) fn crypto() -> Arc<CryptoProvider> {
    use rustls::crypto::ring::{default_provider, kx_group};
    // The order of browsers. The provider's own begins with P-384, which takes twenty times as long.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    Arc::new(CryptoProvider { kx_groups, ..default_provider() })
}

/// The addresses that a request may go to.
pub(crate) fn permitted(
    mut addresses: Vec<IpAddr>,
    allow_private: bool,
) -> Result<Vec<IpAddr>, Error> {
    let mut refusal = Error::new(ErrorKind::UnknownHost, "the host has no address");
    addresses
        .retain(|address| check_address(*address, allow_private).map_err(|e| refusal = e).is_ok());
    if addresses.is_empty() { Err(refusal) } else { Ok(addresses) }
}

/// Why no connection to `uri` could be made at `address`.
pub(crate) fn not_connected(uri: &Uri, address: IpAddr, cause: io::Error) -> Error {
    let no_port = match cause.kind() {
        io::ErrorKind::AddrInUse => true,
        // A machine without IPv6 says the same of every IPv6 address, and some of 0.0.0.0.
        io::ErrorKind::AddrNotAvailable => address.is_ipv4() && !address.is_unspecified(),
        _ => false,
    };
    let kind = match cause.kind() {
        _ if no_port || is_shortage(&cause) => ErrorKind::Resources,
        io::ErrorKind::ConnectionRefused => ErrorKind::Refused,
        _ => ErrorKind::Connection,
    };
    let host = uri.host().unwrap_or_default();
    Error::new(kind, format!("cannot connect to {host}:{}: {cause}", port(uri))).with_source(cause)
}

/// Browsers leave a few characters bare that `Uri` refuses.
pub(crate) fn uri(text: &str) -> Result<Uri, Error> {
    const REFUSED: &AsciiSet =
        &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'^');
    Uri::try_from(text)
        .or_else(|_| Uri::try_from(utf8_percent_encode(text, REFUSED).to_string()))
        .map_err(|cause| {
            Error::new(ErrorKind::InvalidUrl, format!("the URL cannot be sent: {cause}"))
        })
}

pub(crate) fn port(uri: &Uri) -> u16 {
    uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 })
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
