//! The builder's settings for the network.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use scrapekit_wire::Network;

use crate::Builder;

/// These settings are for the ready transports, and need the `ureq` or the `async` feature.
impl Builder {
    /// Sends every request through an `http://` or `https://` proxy, which may have credentials.
    /// By default, `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy` decide, or else the
    /// same names in upper case. A value that cannot be read fails the build.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.network.set_proxy(Some(url.into()));
        self
    }

    /// Uses no proxy, whatever the environment says.
    pub fn no_proxy(mut self) -> Self {
        self.network.set_proxy(None);
        self
    }

    /// Trusts the certificates in a PEM file, beside Mozilla's roots, the system's and those in
    /// `SSL_CERT_FILE`.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.network.add_roots(pem.into());
        self
    }

    /// Replaces the system's resolver. It may block, and its answers are cached for a minute.
    /// An error is retried if its kind is `TimedOut`, `WouldBlock` or `Interrupted`, or says that
    /// the name server cannot be reached.
    pub fn resolver(
        self,
        resolver: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
    ) -> Self {
        self.resolver_with_ttl(move |host| Ok((resolver(host)?, Network::DNS_LIFETIME)))
    }

    /// Like [`resolver`](Self::resolver), for one that says how long each answer may be kept.
    pub fn resolver_with_ttl(
        mut self,
        resolver: impl Fn(&str) -> io::Result<(Vec<IpAddr>, Duration)> + Send + Sync + 'static,
    ) -> Self {
        self.network.set_resolver(resolver);
        self
    }
}
