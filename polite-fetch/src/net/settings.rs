//! The builder's settings for the network.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use super::ProxyChoice;
use crate::Builder;

/// These settings are for the ready transports, and need the `ureq` or the `async` feature.
impl Builder {
    /// Sends every request through an `http://` or `https://` proxy, which may have credentials.
    /// By default, `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` decide.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.network.proxy = ProxyChoice::Given(url.into());
        self
    }

    /// Uses no proxy, whatever the environment says.
    pub fn no_proxy(mut self) -> Self {
        self.network.proxy = ProxyChoice::None;
        self
    }

    /// Trusts the certificates in a PEM file, beside Mozilla's roots.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.network.extra_roots.push(pem.into());
        self
    }

    /// Replaces the system's resolver. It may block, and its answers are cached for a minute.
    pub fn resolver(
        mut self,
        resolver: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
    ) -> Self {
        self.network.resolver = Some(Arc::new(resolver));
        self
    }
}
