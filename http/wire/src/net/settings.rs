//! The settings of both clients.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use super::dns::{Dns, Resolver};
use super::{Proxies, Trust};

/// A proxy or a root certificate cannot be used. It displays which, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidNetwork(pub(crate) String);

#[derive(Clone, Default)]
enum ProxyChoice {
    #[default]
    Environment,
    Given(String),
    None,
}

/// How a client reaches hosts. By default it takes its proxies from the environment as curl does,
/// trusts Mozilla's roots, the system's and those in `SSL_CERT_FILE`, and asks the system's resolver.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Network")]
pub struct Network {
    proxy: ProxyChoice,
    extra_roots: Vec<Vec<u8>>,
    resolver: Option<Resolver>,
}

impl Network {
    /// How long the system's answers are cached. It does not tell a record's own lifetime, and few
    /// are shorter than this.
    pub const DNS_LIFETIME: Duration = Duration::from_secs(60);

    /// Sends every request through this proxy, or through none, whatever the environment says.
    pub fn set_proxy(&mut self, url: Option<String>) {
        self.proxy = url.map_or(ProxyChoice::None, ProxyChoice::Given);
    }

    /// Also trusts the certificates in a PEM file.
    pub fn add_roots(&mut self, pem: Vec<u8>) {
        self.extra_roots.push(pem);
    }

    /// Replaces the system's resolver with one that also says how long to keep each answer.
    pub fn set_resolver(
        &mut self,
        resolver: impl Fn(&str) -> io::Result<(Vec<IpAddr>, Duration)> + Send + Sync + 'static,
    ) {
        self.resolver = Some(Arc::new(resolver));
    }

    /// Whether some requests go through a proxy, which then resolves their names.
    pub fn has_proxy(&self) -> bool {
        self.proxies().is_ok_and(|proxies| !proxies.is_empty())
    }

    pub(crate) fn proxies(&self) -> Result<Proxies, InvalidNetwork> {
        match &self.proxy {
            ProxyChoice::Environment => Proxies::from_variables(|name| std::env::var(name)),
            ProxyChoice::Given(url) => Proxies::given(url),
            ProxyChoice::None => Ok(Proxies::default()),
        }
    }

    pub(crate) fn trust(&self) -> Result<Trust, InvalidNetwork> {
        Trust::new(self.extra_roots.clone())
    }

    pub(crate) fn dns(&self) -> Arc<Dns> {
        Arc::new(Dns::new(self.resolver.clone()))
    }
}
