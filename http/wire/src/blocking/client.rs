//! ureq's agents, in a pool of our own.
//!
//! ureq cannot be told to close idle connections. So each agent keeps one connection.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, OnceLock};

use ureq::config::Config;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::transport::RustlsConnector;
use ureq::{Agent, BodyReader, ProxyProtocol};
use url::Position;

use super::connect::{Exchange, Opener};
use crate::net::{self, Descriptor, Dns, Network, Pool, Proxies, Proxy, ProxyName, Trust};
use crate::{Error, ErrorKind, InvalidNetwork, Peer, Request};

const IDLE_CONNECTIONS: usize = 128;

/// Sends requests on the calling thread, over HTTP/1.1.
#[derive(derive_more::Debug)]
#[debug("UreqTransport")]
pub struct UreqTransport {
    proxies: Proxies,
    trust: Trust,
    tls_config: OnceLock<TlsConfig>,
    dns: Arc<Dns>,
    /// Shared, since it keeps the parsed roots and the TLS sessions.
    tls: Arc<RustlsConnector>,
    pool: Arc<Pool<Connection>>,
}

struct Connection {
    agent: Agent,
    opener: Opener,
    _descriptor: Descriptor,
}

impl UreqTransport {
    /// A client with an empty pool.
    ///
    /// # Errors
    /// If a setting is wrong.
    pub fn new(network: &Network) -> Result<Self, InvalidNetwork> {
        Ok(Self {
            proxies: network.proxies()?,
            trust: network.trust()?,
            tls_config: OnceLock::new(),
            dns: network.dns(),
            tls: Arc::default(),
            pool: Pool::new(IDLE_CONNECTIONS),
        })
    }

    fn tls_config(&self) -> Result<TlsConfig, Error> {
        let roots = self.trust.roots()?;
        let config = self.tls_config.get_or_init(|| {
            let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned());
            TlsConfig::builder()
                .root_certs(RootCerts::Specific(Arc::new(roots.collect())))
                .unversioned_rustls_crypto_provider(net::crypto())
                .build()
        });
        Ok(config.clone())
    }

    fn config(&self, request: &Request) -> Result<Config, Error> {
        let proxy = self.proxies.serving(&request.url).map(for_ureq).transpose()?;
        let needs_tls = request.url.scheme() == "https"
            || proxy.as_ref().is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
        let config = Config::builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .allow_non_standard_methods(true)
            .max_idle_connections(1)
            .max_response_header_size(net::MAX_HEAD - 1)
            .input_buffer_size(net::MAX_HEAD)
            .proxy(proxy);
        Ok(if needs_tls { config.tls_config(self.tls_config()?) } else { config }.build())
    }

    fn connection(&self, request: &Request, origin: &str) -> Result<Connection, Error> {
        // The others are older than one that was stale.
        if request.new_connection {
            self.pool.discard(origin, |_| true);
        }
        let exchange = Exchange::new(request.timeout);
        let allow_private = request.allow_private;
        // A guarded request must never get a pooled connection to a private address.
        let suits = |idle: &Connection| {
            idle.opener.allow_private == allow_private && !request.new_connection
        };
        if let Some((connection, _)) = self.pool.take(origin, suits) {
            *connection.opener.exchange() = exchange;
            return Ok(connection);
        }
        let config = self.config(request)?;
        let named =
            |proxy: &ureq::Proxy| (proxy.uri().clone(), ProxyName::new(proxy.host(), proxy.port()));
        let opener = Opener {
            dns: Arc::clone(&self.dns),
            tls: Arc::clone(&self.tls),
            proxy: config.proxy().map(named),
            allow_private,
            exchange: Arc::new(Mutex::new(exchange)),
        };
        let agent = Agent::with_parts(config, opener.clone(), opener.clone());
        Ok(Connection { agent, opener, _descriptor: Descriptor::new() })
    }

    /// Sends a request, and returns at the head of its answer. The time-out covers the body too.
    ///
    /// # Errors
    /// If no head arrives.
    pub fn exchange(&self, request: &Request) -> Result<http::Response<UreqBody>, Error> {
        let origin = &request.url[..Position::BeforePath];
        let mut outgoing = http::Request::new(());
        *outgoing.method_mut() = request.method.clone();
        *outgoing.uri_mut() = net::uri(request.url.as_str())?;
        *outgoing.headers_mut() = (*request.headers).clone();

        let connection = self.connection(request, origin)?;
        let answer = match request.has_body() {
            true => connection.agent.run(outgoing.map(|()| &request.body[..])),
            false => connection.agent.run(outgoing),
        };
        let mut response = answer.map_err(|error| {
            let exchange = connection.opener.exchange();
            match exchange.translate(error) {
                // The site may have seen the request, so it counts as an attempt.
                error if error.kind == ErrorKind::Resources && exchange.written => {
                    Error::new(ErrorKind::Connection, error.to_string())
                }
                error if exchange.was_stale(&error) => Error { is_unprocessed: true, ..error },
                error => error,
            }
        })?;
        if let Some(address) = connection.opener.exchange().peer {
            response.extensions_mut().insert(Peer(address));
        }
        Ok(response.map(|body| UreqBody {
            body: body.into_reader(),
            connection: Some(connection),
            origin: origin.into(),
            pool: Arc::clone(&self.pool),
        }))
    }
}

fn for_ureq(proxy: &Proxy) -> Result<ureq::Proxy, Error> {
    let is_secure = proxy.uri.scheme_str() == Some("https");
    let protocol = if is_secure { ProxyProtocol::Https } else { ProxyProtocol::Http };
    let mut builder = ureq::Proxy::builder(protocol)
        .host(proxy.uri.host().unwrap_or_default())
        .port(net::port(&proxy.uri));
    if let Some((name, password)) = &proxy.credentials {
        builder = builder.username(name).password(password);
    }
    builder.build().map_err(|cause| Error::new(ErrorKind::Proxy, cause.to_string()))
}

/// A body on its way. At its end, its connection goes back to the pool.
#[derive(derive_more::Debug)]
#[debug("UreqBody")]
pub struct UreqBody {
    body: BodyReader<'static>,
    connection: Option<Connection>,
    origin: Box<str>,
    pool: Arc<Pool<Connection>>,
}

impl Read for UreqBody {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(connection) = &self.connection else { return Ok(0) };
        let length = self.body.read(buffer).map_err(|error| {
            io::Error::other(connection.opener.exchange().translate(error.into()))
        })?;
        if let Some(connection) = self.connection.take_if(|_| length == 0) {
            self.pool.put(&self.origin, connection);
        }
        Ok(length)
    }
}
