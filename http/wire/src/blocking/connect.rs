//! How ureq opens a connection and waits on it: names, the guard, proxies and the time-out.
//!
//! ureq is given no time-out of its own, since it would give up after a freeze without reading.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use http::Uri;
use ureq::config::Config;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, NextTimeout, RustlsConnector,
    TcpConnector, Transport,
};

use crate::net::{self, Allowance, Dns, ProxyName};
use crate::{Error, ErrorKind, is_private};

/// What is known of the request that an agent is carrying out.
#[derive(Debug)]
pub(super) struct Exchange {
    start: Instant,
    timeout: Duration,
    allowance: Allowance,
    /// ureq does not say where it connected, so this is the least private of the candidates.
    pub(super) peer: Option<IpAddr>,
    pub(super) written: bool,
    /// It did not use a kept connection.
    connected: bool,
    /// Some of the answer has come.
    heard: bool,
}

impl Exchange {
    pub(super) fn new(timeout: Duration) -> Self {
        let allowance = Allowance::new(timeout);
        Self {
            start: Instant::now(),
            timeout,
            allowance,
            peer: None,
            written: false,
            connected: false,
            heard: false,
        }
    }

    /// Whether the error shows that the server had given up a kept connection.
    pub(super) fn was_stale(&self, error: &Error) -> bool {
        error.kind == ErrorKind::Connection && self.written && !self.connected && !self.heard
    }

    fn next_step(&mut self) -> Result<Duration, Error> {
        self.allowance.next_step(self.start.elapsed())
    }

    /// A freeze buys no time for sending: by then, the host may be somebody else's to ask.
    fn time_to_send(&self) -> Result<Duration, Error> {
        let left = self.timeout.saturating_sub(self.start.elapsed());
        if left.is_zero() { Err(Error::timeout(self.timeout)) } else { Ok(left) }
    }

    /// One of ureq's errors as one of ours.
    pub(super) fn translate(&self, error: ureq::Error) -> Error {
        let kind = match error {
            ureq::Error::Io(error) => return error.into(),
            ureq::Error::Timeout(_) => return Error::timeout(self.timeout),
            ureq::Error::ConnectionFailed => ErrorKind::Connection,
            ureq::Error::Rustls(error) => return io::Error::other(error).into(),
            ureq::Error::Tls(_) => ErrorKind::Tls,
            ureq::Error::BadUri(_) => ErrorKind::InvalidUrl,
            _ => ErrorKind::Protocol,
        };
        Error::new(kind, error.to_string()).with_source(error)
    }
}

/// The resolver and the connector of one agent.
#[derive(Clone, Debug)]
pub(super) struct Opener {
    pub(super) dns: Arc<Dns>,
    pub(super) tls: Arc<RustlsConnector>,
    pub(super) proxy: Option<(Uri, ProxyName)>,
    pub(super) allow_private: bool,
    pub(super) exchange: Arc<Mutex<Exchange>>,
}

impl Opener {
    pub(super) fn exchange(&self) -> MutexGuard<'_, Exchange> {
        net::lock(&self.exchange)
    }

    /// The system's resolver takes no time-out, so it gets a thread that can be left behind.
    fn look_up(&self, host: &str) -> Result<Vec<IpAddr>, Error> {
        if let Some(addresses) = self.dns.known(host) {
            return Ok(addresses);
        }
        let (sender, receiver) = mpsc::channel();
        let dns = Arc::clone(&self.dns);
        let host = host.to_owned();
        std::thread::Builder::new().spawn(move || sender.send(dns.look_up(&host))).map_err(
            |cause| Error::new(ErrorKind::Resources, format!("cannot start a thread: {cause}")),
        )?;
        let left = self.exchange().time_to_send()?;
        receiver.recv_timeout(left).map_err(|_| Error::timeout(self.exchange().timeout))?
    }

    fn tcp(&self, details: &ConnectionDetails<'_>) -> Result<Box<dyn Transport>, ureq::Error> {
        let left = self.exchange().time_to_send().map_err(carry)?;
        let timed = ConnectionDetails {
            addrs: details.addrs.clone(),
            now: (details.current_time)(),
            timeout: lasting(details.timeout, left),
            current_time: Arc::clone(&details.current_time),
            run_connector: Arc::clone(&details.run_connector),
            register_shutdown: Arc::clone(&details.register_shutdown),
            ..*details
        };
        let opened = TcpConnector::default().connect(&timed, None::<()>);
        let opened = opened.map_err(|error| match (error, details.addrs.last()) {
            (ureq::Error::Io(cause), Some(last)) => {
                carry(net::not_connected(details.uri, last.ip(), cause))
            }
            (other, _) => other,
        })?;
        let inner = opened.ok_or(ureq::Error::ConnectionFailed)?;
        Ok(Box::new(Socket { inner, opener: self.clone() }))
    }

    /// `None` if no proxy serves this URL.
    fn tunnel(
        &self,
        details: &ConnectionDetails<'_>,
    ) -> Result<Option<Box<dyn Transport>>, ureq::Error> {
        let Some((_, proxy)) = &self.proxy else { return Ok(None) };
        match ConnectProxyConnector::default().connect(details, None::<()>) {
            Ok(tunnel) => Ok(tunnel.map(Transport::boxed)),
            // ureq gives the status only as text: "proxy server responded 407/407".
            Err(ureq::Error::ConnectProxyFailed(why)) => {
                Err(carry(match why.rsplit('/').next().and_then(|status| status.parse().ok()) {
                    None => proxy.hung_up(),
                    status => proxy.no_tunnel(details.uri, status),
                }))
            }
            Err(ureq::Error::Protocol(_)) => Err(carry(proxy.no_tunnel(details.uri, None))),
            Err(other) => Err(other),
        }
    }
}

impl Resolver for Opener {
    fn resolve(
        &self,
        uri: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let found = self.look_up(uri.host().unwrap_or_default());
        let addresses = match &self.proxy {
            // The user chose the proxy, so it may be anywhere.
            Some((proxy, name)) if proxy == uri => found.map_err(|cause| name.unreachable(cause)),
            _ => found.and_then(|all| net::permitted(all, self.allow_private)).inspect(|all| {
                self.exchange().peer = all.iter().copied().min_by_key(|one| is_private(*one));
            }),
        };
        let mut resolved = self.empty();
        for address in addresses.map_err(carry)?.into_iter().take(16) {
            resolved.push(SocketAddr::new(address, net::port(uri)));
        }
        Ok(resolved)
    }
}

impl Connector for Opener {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        _: Option<()>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        self.exchange().connected = true;
        let opened = self
            .tunnel(details)
            .and_then(|tunnel| tunnel.map_or_else(|| self.tcp(details), Ok))
            .and_then(|stream| self.tls.connect(details, Some(stream)));
        match (opened, &self.proxy) {
            // To reach the proxy, ureq calls this connector again with the proxy taken out.
            (Err(error), Some((_, proxy))) if details.config.proxy().is_none() => {
                Err(carry(proxy.unreachable(self.exchange().translate(error))))
            }
            (opened, _) => Ok(opened?.map(|inner| Watched { inner, opener: self.clone() }.boxed())),
        }
    }
}

/// A TCP connection that keeps the time-out of whichever exchange uses it.
#[derive(Debug)]
struct Socket<T> {
    inner: T,
    opener: Opener,
}

impl<T: Transport> Transport for Socket<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let left = self.opener.exchange().time_to_send().map_err(carry)?;
        self.opener.exchange().written = true;
        self.inner.transmit_output(amount, lasting(timeout, left))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        loop {
            let step = self.opener.exchange().next_step().map_err(carry)?;
            match self.inner.await_input(lasting(timeout, step)) {
                Err(ureq::Error::Timeout(_)) => {}
                result => return result,
            }
        }
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }
}

/// Notes whether the server has said anything. It sits above TLS, whose goodbye is no answer.
#[derive(Debug)]
struct Watched<T> {
    inner: T,
    opener: Opener,
}

impl<T: Transport> Transport for Watched<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.inner.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        let result = self.inner.await_input(timeout);
        // In a tunnel there are two of these, and the outer one has the last word.
        let heard = !self.inner.buffers().input().is_empty();
        self.opener.exchange().heard = heard;
        result
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}

fn lasting(mut timeout: NextTimeout, time: Duration) -> NextTimeout {
    timeout.after = time.into();
    timeout
}

/// Takes one of our errors through ureq unchanged.
fn carry(error: Error) -> ureq::Error {
    ureq::Error::Io(io::Error::other(error))
}
