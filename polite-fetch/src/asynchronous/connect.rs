//! From a request to an open stream: names, the guard, proxies and TLS.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::{FutureExt, select_ok};
use http::{HeaderValue, StatusCode, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::deadline::Deadline;
use super::offload::offload;
use crate::net::{self, Descriptor, Dns, Network, ProxyChoice, ProxyName};
use crate::{BuildError, Error, ErrorKind, Request};

/// How long an address gets before the next is tried as well (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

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
    proxies: Matcher,
    any_version: TlsConnector,
    http1_only: TlsConnector,
}

impl Connector {
    pub(super) fn new(network: &Network) -> Result<Self, BuildError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(network.roots()?);
        let config = ClientConfig::builder_with_provider(net::crypto())
            .with_safe_default_protocol_versions()
            .map_err(BuildError::new)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let offering = |protocols: &[&str]| -> TlsConnector {
            let mut config = config.clone();
            config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
            Arc::new(config).into()
        };
        let proxies = match network.proxy()? {
            ProxyChoice::Environment => Matcher::from_env(),
            ProxyChoice::Given(url) => Matcher::builder().all(url).build(),
            ProxyChoice::None => Matcher::builder().build(),
        };
        let any_version = offering(&["h2", "http/1.1"]);
        let http1_only = offering(&["http/1.1"]);
        Ok(Self { dns: network.dns(), proxies, any_version, http1_only })
    }

    pub(super) async fn open(&self, request: &Request) -> Result<Opened, Error> {
        let target = net::uri(&request.url.origin().ascii_serialization())?;
        let secure = target.scheme_str() == Some("https");
        let (stream, route): (Box<dyn Duplex>, Route) = match self.proxies.intercept(&target) {
            Some(proxy) => self.through(&proxy, &target, request.timeout).await?,
            None => {
                let stream = self.tcp(&target, request.allow_private).await?;
                let route = Route::Direct(stream.peer_addr()?.ip());
                (Box::new(stream), route)
            }
        };
        if !secure {
            return Ok(Opened { stream, route, http2: false });
        }
        let tls = if request.keep_raw { &self.http1_only } else { &self.any_version };
        let stream = tls.connect(server_name(&target)?, stream).await?;
        let http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(Opened { stream: Box::new(stream), route, http2 })
    }

    async fn tcp(&self, uri: &Uri, allow_private: bool) -> Result<TcpStream, Error> {
        let host = uri.host().unwrap_or_default();
        let port = net::port(uri);
        let addresses = match self.dns.known(host) {
            Some(addresses) => addresses,
            None => {
                let dns = Arc::clone(&self.dns);
                let host: String = host.into();
                offload(move || dns.look_up(&host)).await?
            }
        };
        let failed = &AtomicU32::new(0);
        let attempts = alternate(net::permitted(addresses, allow_private)?).zip(0..4).map(
            |(address, turn)| {
                Box::pin(async move {
                    let _spare = wait_for_turn(turn, failed).await;
                    TcpStream::connect((address, port)).await.map_err(|cause| {
                        failed.fetch_add(1, Relaxed);
                        net::not_connected(uri, address, &cause)
                    })
                })
            },
        );
        // A shortage ends the race at once, or a later address's failure would hide it.
        let attempts = attempts.map(|attempt| {
            attempt.map(|result| match result {
                Err(error) if error.kind() != ErrorKind::Resources => Err(error),
                decided => Ok(decided),
            })
        });
        let stream = select_ok(attempts).await?.0?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    async fn through(
        &self,
        proxy: &Intercept,
        target: &Uri,
        timeout: Duration,
    ) -> Result<(Box<dyn Duplex>, Route), Error> {
        let scheme = proxy.uri().scheme_str().unwrap_or("http");
        if !matches!(scheme, "http" | "https") {
            return Err(Error::new(
                ErrorKind::Proxy,
                format!("the proxy must be http or https, not {scheme}"),
            ));
        }
        let name = ProxyName::new(proxy.uri().host().unwrap_or_default(), net::port(proxy.uri()));
        // This ends before the request's time-out, which would blame the site for a silent proxy.
        let reached = Deadline::after(timeout - timeout / 4).keep(self.reach(proxy.uri())).await;
        let mut stream = reached.flatten().map_err(|cause| name.unreachable(cause))?;
        if target.scheme_str() != Some("https") {
            return Ok((stream, Route::Forward(Arc::new(name), proxy.basic_auth().cloned())));
        }
        tunnel(&mut stream, &name, target, proxy.basic_auth()).await?;
        Ok((stream, Route::Tunnel))
    }

    async fn reach(&self, proxy: &Uri) -> Result<Box<dyn Duplex>, Error> {
        // The user chose the proxy, so it may be anywhere.
        let stream = self.tcp(proxy, true).await?;
        if proxy.scheme_str() != Some("https") {
            return Ok(Box::new(stream));
        }
        Ok(Box::new(self.http1_only.connect(server_name(proxy)?, stream).await?))
    }
}

/// Waits until the address at place `turn` may be tried. While an earlier one is still being
/// tried, that takes a further descriptor.
async fn wait_for_turn(turn: u32, failed: &AtomicU32) -> Option<Descriptor> {
    if turn > 0 {
        tokio::time::sleep(HEAD_START * turn).await;
    }
    while failed.load(Relaxed) < turn {
        if let Some(spare) = Descriptor::spare() {
            return Some(spare);
        }
        tokio::time::sleep(HEAD_START).await;
    }
    None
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
