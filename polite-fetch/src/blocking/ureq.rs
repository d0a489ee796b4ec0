//! The ready transport of the blocking fetcher.

use std::cell::Cell;
use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use http::Uri;
use ureq::config::Config;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Proxy};

use crate::net::{self, Dns, Network, ProxyChoice};
use crate::{Body, BuildError, Error, ErrorKind, Peer, Request, Transport, is_private};

thread_local! {
    /// ureq does not say where it connected, so its resolver, which runs on the caller's thread,
    /// leaves the least private of the candidates here.
    static PEER: Cell<Option<IpAddr>> = const { Cell::new(None) };
}

/// Two agents, so that a guarded request never gets a pooled connection to a private address.
pub(super) struct Ureq {
    open: Agent,
    guarded: Agent,
}

impl Ureq {
    pub(super) fn new(network: &Network) -> Result<Self, BuildError> {
        let roots: Vec<Certificate<'static>> =
            network.roots()?.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::Specific(Arc::new(roots)))
            .unversioned_rustls_crypto_provider(net::crypto())
            .build();
        let proxy = match network.proxy()? {
            ProxyChoice::Environment => Proxy::try_from_env(),
            ProxyChoice::Given(url) => Some(Proxy::new(&url).map_err(BuildError::new)?),
            ProxyChoice::None => None,
        };
        let config = Config::builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(64)
            .max_response_header_size(net::MAX_HEAD - 1)
            .input_buffer_size(net::MAX_HEAD)
            .tls_config(tls)
            .proxy(proxy)
            .build();
        let dns = network.dns();
        let agent = |allow_private| {
            let proxy = config.proxy().map(|proxy| proxy.uri().clone());
            let resolver = Guard { dns: Arc::clone(&dns), allow_private, proxy };
            Agent::with_parts(config.clone(), DefaultConnector::default(), resolver)
        };
        Ok(Self { open: agent(true), guarded: agent(false) })
    }
}

impl Transport for Ureq {
    fn send(&self, request: &Request) -> Result<http::Response<Body>, Error> {
        let agent = if request.allows_private() { &self.open } else { &self.guarded };
        let timeout = request.timeout();
        let mut outgoing = http::Request::new(());
        *outgoing.method_mut() = request.method().clone();
        *outgoing.uri_mut() = net::uri(request.url().as_str())?;
        *outgoing.headers_mut() = request.headers().clone();
        let outgoing = agent.configure_request(outgoing).timeout_global(Some(timeout)).build();

        PEER.set(None);
        let mut response = agent.run(outgoing).map_err(|error| translate(error, timeout))?;
        if let Some(address) = PEER.take() {
            response.extensions_mut().insert(Peer(address));
        }
        Ok(response.map(|body| Body::from_reader(Translated(body.into_reader(), timeout))))
    }
}

struct Translated<R>(R, Duration);

impl<R: Read> Read for Translated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| io::Error::other(translate(error.into(), self.1)))
    }
}

fn translate(error: ureq::Error, timeout: Duration) -> Error {
    let kind = match error {
        ureq::Error::Io(error) => return error.into(),
        ureq::Error::Timeout(_) => return Error::timeout(timeout),
        // A proxy that refuses, for instance over a password, will refuse again.
        ureq::Error::ConnectProxyFailed(ref why) if why.contains("responded 4") => ErrorKind::Other,
        ureq::Error::ConnectionFailed | ureq::Error::ConnectProxyFailed(_) => ErrorKind::Connection,
        ureq::Error::Tls(_) | ureq::Error::Rustls(_) => ErrorKind::Tls,
        ureq::Error::BadUri(_) => ErrorKind::InvalidUrl,
        _ => ErrorKind::Protocol,
    };
    Error::new(kind, error.to_string())
}

#[derive(Debug)]
struct Guard {
    dns: Arc<Dns>,
    allow_private: bool,
    proxy: Option<Uri>,
}

impl Guard {
    /// The system's resolver takes no time-out, so it gets a thread that can be left behind.
    fn look_up(&self, host: &str, timeout: NextTimeout) -> Result<Vec<IpAddr>, ureq::Error> {
        if let Some(addresses) = self.dns.known(host) {
            return Ok(addresses);
        }
        let (sender, receiver) = mpsc::channel::<Result<Vec<IpAddr>, Error>>();
        let dns = Arc::clone(&self.dns);
        let host: String = host.into();
        std::thread::Builder::new().spawn(move || sender.send(dns.look_up(&host)))?;
        let answer = receiver
            .recv_timeout(*timeout.after)
            .map_err(|_| ureq::Error::Timeout(timeout.reason))?;
        Ok(answer.map_err(io::Error::other)?)
    }
}

impl Resolver for Guard {
    fn resolve(
        &self,
        uri: &Uri,
        _: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.look_up(uri.host().unwrap_or_default(), timeout)?;
        // The user chose the proxy, so it may be anywhere.
        if self.proxy.as_ref() != Some(uri) {
            addresses = net::permitted(addresses, self.allow_private).map_err(io::Error::other)?;
            PEER.set(addresses.iter().copied().min_by_key(|address| is_private(*address)));
        }
        let mut resolved = self.empty();
        for address in addresses.into_iter().take(16) {
            resolved.push(SocketAddr::new(address, net::port(uri)));
        }
        Ok(resolved)
    }
}
