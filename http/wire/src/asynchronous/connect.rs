//! From a request to an open stream: names, the guard, proxies and TLS.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::stream::{FuturesUnordered, StreamExt};
use http::{HeaderValue, StatusCode, Uri};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;

use super::deadline::Deadline;
use super::offload::offload;
use crate::net::{self, Descriptor, Dns, Network, Proxies, Proxy, ProxyName, Trust};
use crate::{Error, ErrorKind, InvalidNetwork, Request};

/// How long an address gets before the next is tried as well (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 16;

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// Where a stream leads.
#[derive(Clone)]
pub(super) enum Route {
    Direct(IpAddr),
    /// Through a proxy that only passes bytes on.
    Tunnel,
    /// To a proxy that reads each request, and wants these credentials.
    Forward(Arc<ProxyName>, Option<HeaderValue>),
}

pub(super) struct Opened {
    pub(super) stream: Box<dyn Duplex>,
    pub(super) route: Route,
    pub(super) http2: bool,
}

pub(super) struct Connector {
    dns: Arc<Dns>,
    proxies: Proxies,
    trust: Arc<Trust>,
    tls: OnceCell<TlsConnector>,
}

/// Blocks. It offers HTTP/1.1 alone, unless a connection names other protocols.
fn tls_connector(trust: &Trust) -> Result<TlsConnector, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trust.roots()?.iter().cloned());
    let mut config = ClientConfig::builder_with_provider(net::crypto())
        .with_safe_default_protocol_versions()
        .map_err(|cause| Error::new(ErrorKind::Tls, cause.to_string()))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec!["http/1.1".into()];
    Ok(Arc::new(config).into())
}

impl Connector {
    pub(super) fn new(network: &Network) -> Result<Self, InvalidNetwork> {
        let trust = Arc::new(network.trust()?);
        Ok(Self { dns: network.dns(), proxies: network.proxies()?, trust, tls: OnceCell::new() })
    }

    /// Plain HTTP never pays for reading the roots.
    async fn tls(&self) -> Result<&TlsConnector, Error> {
        let trust = Arc::clone(&self.trust);
        self.tls.get_or_try_init(|| offload(move || tls_connector(&trust))).await
    }

    pub(super) async fn open(&self, request: &Request, offer_http2: bool) -> Result<Opened, Error> {
        let target = net::uri(&request.url.origin().ascii_serialization())?;
        let secure = target.scheme_str() == Some("https");
        let tls = if secure { Some(self.tls().await?) } else { None };
        let (stream, route): (Box<dyn Duplex>, Route) = match self.proxies.serving(&request.url) {
            Some(proxy) => self.through(proxy, &target, request.timeout).await?,
            None => {
                let stream = self.tcp(&target, request.allow_private).await?;
                let route = Route::Direct(stream.peer_addr()?.ip());
                (Box::new(stream), route)
            }
        };
        let Some(tls) = tls else { return Ok(Opened { stream, route, http2: false }) };
        let name = server_name(&target)?;
        let stream = if offer_http2 {
            tls.with_alpn(vec!["h2".into(), "http/1.1".into()]).connect(name, stream).await?
        } else {
            tls.connect(name, stream).await?
        };
        let http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(Opened { stream: Box::new(stream), route, http2 })
    }

    async fn tcp(&self, uri: &Uri, allow_private: bool) -> Result<TcpStream, Error> {
        let host = uri.host().unwrap_or_default();
        let addresses = match self.dns.known(host) {
            Some(addresses) => addresses,
            None => {
                let dns = Arc::clone(&self.dns);
                let host: String = host.into();
                offload(move || dns.look_up(&host)).await?
            }
        };
        let stream = race(uri, net::permitted(addresses, allow_private)?).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    async fn through(
        &self,
        proxy: &Proxy,
        target: &Uri,
        timeout: Duration,
    ) -> Result<(Box<dyn Duplex>, Route), Error> {
        let name = ProxyName::new(proxy.uri.host().unwrap_or_default(), net::port(&proxy.uri));
        // This ends before the request's time-out, which would blame the site for a silent proxy.
        let reached = Deadline::after(timeout - timeout / 4).keep(self.reach(&proxy.uri)).await;
        let mut stream = reached.flatten().map_err(|cause| name.unreachable(cause))?;
        let credentials = authorization(proxy);
        if target.scheme_str() != Some("https") {
            return Ok((stream, Route::Forward(Arc::new(name), credentials)));
        }
        tunnel(&mut stream, &name, target, credentials.as_ref()).await?;
        Ok((stream, Route::Tunnel))
    }

    async fn reach(&self, proxy: &Uri) -> Result<Box<dyn Duplex>, Error> {
        // The user chose the proxy, so it may be anywhere.
        let stream = self.tcp(proxy, true).await?;
        if proxy.scheme_str() != Some("https") {
            return Ok(Box::new(stream));
        }
        Ok(Box::new(self.tls().await?.connect(server_name(proxy)?, stream).await?))
    }
}

fn authorization(proxy: &Proxy) -> Option<HeaderValue> {
    let (name, password) = proxy.credentials.as_ref()?;
    let encoded = BASE64_STANDARD.encode(format!("{name}:{password}"));
    let mut value = HeaderValue::try_from(format!("Basic {encoded}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Tries the next address as soon as one fails, or has had its head start.
async fn race(uri: &Uri, addresses: Vec<IpAddr>) -> Result<TcpStream, Error> {
    let mut untried = alternate(addresses).take(MAX_ADDRESSES).peekable();
    let mut trying = FuturesUnordered::new();
    let mut failure = Error::new(ErrorKind::UnknownHost, "the host has no address");
    loop {
        // Each attempt beside the first takes a further descriptor.
        let needs_spare = !trying.is_empty() && untried.peek().is_some();
        let spare = needs_spare.then(Descriptor::spare).flatten();
        if let Some(address) = untried.next_if(|_| !needs_spare || spare.is_some()) {
            trying.push(async move {
                let _spare = spare;
                let connected = TcpStream::connect((address, net::port(uri))).await;
                connected.map_err(|cause| net::not_connected(uri, address, cause))
            });
        }
        match tokio::time::timeout(HEAD_START, trying.next()).await {
            // A shortage ends the race at once, or a later address's failure would hide it.
            Ok(Some(Err(error))) if error.kind != ErrorKind::Resources => failure = error,
            Ok(Some(decided)) => return decided,
            Ok(None) => return Err(failure),
            Err(_head_start_over) => {}
        }
    }
}

/// Takes the two families in turn, so that a broken one costs one head start.
fn alternate(addresses: Vec<IpAddr>) -> impl Iterator<Item = IpAddr> {
    let first = addresses.first().map(IpAddr::is_ipv4);
    let (same, other): (Vec<IpAddr>, Vec<IpAddr>) =
        addresses.iter().partition(|a| Some(a.is_ipv4()) == first);
    (0..addresses.len())
        .flat_map(move |at| [same.get(at).copied(), other.get(at).copied()])
        .flatten()
}

fn server_name(uri: &Uri) -> Result<ServerName<'static>, Error> {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    ServerName::try_from(host.to_owned()).map_err(|_| {
        Error::new(ErrorKind::Tls, format!("{host} is no name that a certificate can have"))
    })
}

async fn tunnel(
    stream: &mut Box<dyn Duplex>,
    proxy: &ProxyName,
    target: &Uri,
    credentials: Option<&HeaderValue>,
) -> Result<(), Error> {
    let to = format!("{}:{}", target.host().unwrap_or_default(), net::port(target));
    let mut head = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n").into_bytes();
    if let Some(credentials) = credentials {
        head.extend([b"Proxy-Authorization: ", credentials.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    stream.write_all(&head).await?;
    stream.flush().await?;

    // In TLS the client speaks first, so nothing follows the proxy's head.
    let mut answer = Vec::with_capacity(1024);
    while !answer.windows(4).any(|end| end == b"\r\n\r\n") && answer.len() < 16 << 10 {
        if stream.read_buf(&mut answer).await? == 0 {
            break;
        }
    }
    if answer.is_empty() {
        return Err(proxy.hung_up());
    }
    let status =
        answer.split(u8::is_ascii_whitespace).nth(1).filter(|_| answer.starts_with(b"HTTP/"));
    match status.and_then(|status| StatusCode::from_bytes(status).ok()) {
        Some(status) if status.is_success() => Ok(()),
        status => Err(proxy.no_tunnel(target, status)),
    }
}
