//! The ready transport of the blocking fetcher.
//!
//! ureq cannot be told to close idle connections. So each agent keeps one connection, and the
//! agents are in a pool of our own.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use ureq::config::Config;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::transport::RustlsConnector;
use ureq::{Agent, BodyReader, Proxy};
use url::Position;

use super::connect::{Exchange, Opener};
use crate::net::{self, Descriptor, Dns, Network, Pool, ProxyChoice, ProxyName};
use crate::{Body, BuildError, Error, ErrorKind, Peer, Request, Transport};

const IDLE_CONNECTIONS: usize = 128;

pub(super) struct Ureq {
    config: Config,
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
            .max_idle_connections(1)
            .max_response_header_size(net::MAX_HEAD - 1)
            .input_buffer_size(net::MAX_HEAD)
            .tls_config(tls)
            .proxy(proxy)
            .build();
        let pool = Pool::new(IDLE_CONNECTIONS);
        Ok(Self { config, dns: network.dns(), tls: Arc::default(), pool })
    }

    fn connection(&self, request: &Request, origin: &str) -> Connection {
        let exchange = Exchange::new(request.timeout());
        let allow_private = request.allows_private();
        // A guarded request must never get a pooled connection to a private address.
        let suits = |idle: &Connection| idle.opener.allow_private == allow_private;
        if let Some((connection, _)) = self.pool.take(origin, suits) {
            *connection.opener.exchange() = exchange;
            return connection;
        }
        let named =
            |proxy: &Proxy| (proxy.uri().clone(), ProxyName::new(proxy.host(), proxy.port()));
        let opener = Opener {
            dns: Arc::clone(&self.dns),
            tls: Arc::clone(&self.tls),
            proxy: self.config.proxy().map(named),
            allow_private,
            exchange: Arc::new(Mutex::new(exchange)),
        };
        let agent = Agent::with_parts(self.config.clone(), opener.clone(), opener.clone());
        Connection { agent, opener, _descriptor: Descriptor::new() }
    }
}

impl Transport for Ureq {
    fn send(&self, request: &Request) -> Result<http::Response<Body>, Error> {
        let origin = &request.url()[..Position::BeforePath];
        let mut outgoing = http::Request::new(());
        *outgoing.method_mut() = request.method().clone();
        *outgoing.uri_mut() = net::uri(request.url().as_str())?;
        *outgoing.headers_mut() = request.headers().clone();

        let connection = self.connection(request, origin);
        let mut response = connection.agent.run(outgoing).map_err(|error| {
            let exchange = connection.opener.exchange();
            match exchange.translate(error) {
                // The site may have seen the request, so it counts as an attempt.
                error if error.kind() == ErrorKind::Resources && exchange.written => {
                    Error::new(ErrorKind::Connection, error.to_string())
                }
                error => error,
            }
        })?;
        if let Some(address) = connection.opener.exchange().peer {
            response.extensions_mut().insert(Peer(address));
        }
        Ok(response.map(|body| {
            Body::from_reader(Receiving {
                body: body.into_reader(),
                connection: Some(connection),
                origin: origin.into(),
                pool: Arc::clone(&self.pool),
            })
        }))
    }
}

/// A body on its way. At its end, its connection goes back to the pool.
struct Receiving {
    body: BodyReader<'static>,
    connection: Option<Connection>,
    origin: Box<str>,
    pool: Arc<Pool<Connection>>,
}

impl Read for Receiving {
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
