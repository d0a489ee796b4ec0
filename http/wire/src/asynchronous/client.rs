//! hyper's connections, in a pool of our own.
//!
//! An HTTP/1 connection has no task. Whoever uses it drives it, which saves a task switch for
//! each request and closes its file the moment it is dropped.

use std::error::Error as _;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use http::{StatusCode, header};
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use scopeguard::ScopeGuard;
use tokio::time::Instant;
use tokio_util::io::InspectReader;
use url::Position;

use super::connect::{Connector, Duplex, Opened, Route};
use super::origins::Origins;
use crate::net::{self, Descriptor, Network, Pool};
use crate::{Error, ErrorKind, InvalidNetwork, Peer, Request, check_address};

/// The least that the pool keeps, if the limit on open files allows.
const IDLE_CONNECTIONS: usize = 512;

/// No server closes a connection for being idle this long.
const JUST_USED: Duration = Duration::from_millis(10);

type Outgoing = http::Request<Full<Bytes>>;
type Driver = Pin<Box<http1::Connection<TokioIo<Box<dyn Duplex>>, Full<Bytes>>>>;

enum Sender {
    /// The driver is gone once the connection has closed.
    Http1(http1::SendRequest<Full<Bytes>>, Option<Driver>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

struct Connection {
    origin: Arc<str>,
    route: Route,
    sender: Sender,
    /// Whether bytes have come since the last request. All copies of a connection share it.
    heard: Arc<AtomicBool>,
    /// With HTTP/2, the connection's task has it instead.
    _descriptor: Option<Descriptor>,
}

/// Sends requests on tokio, over HTTP/1.1, and HTTP/2 with TLS.
#[derive(derive_more::Debug)]
#[debug("HyperTransport")]
pub struct HyperTransport {
    connector: Connector,
    origins: Origins,
    pool: Arc<Pool<Connection>>,
}

impl HyperTransport {
    /// A client whose pool suits so many requests in flight.
    ///
    /// # Errors
    /// If a setting is wrong.
    pub fn new(network: &Network, concurrency: usize) -> Result<Self, InvalidNetwork> {
        let pool = Pool::new(IDLE_CONNECTIONS.max(concurrency + concurrency / 2));
        Ok(Self { connector: Connector::new(network)?, origins: Origins::default(), pool })
    }

    /// Sends a request, and returns at the head of its answer. Keep the time-out with a
    /// [`Deadline`](crate::Deadline).
    ///
    /// # Errors
    /// If no head arrives.
    pub async fn exchange(&self, request: &Request) -> Result<http::Response<HyperBody>, Error> {
        let start = Instant::now();
        let origin = &request.url[..Position::BeforePath];
        loop {
            let (mut connection, reused) = self.connection(request, origin).await?;
            // A freeze buys no time for sending: by then, the host may be somebody else's to ask.
            if start.elapsed() > request.timeout {
                return Err(Error::timeout(request.timeout));
            }
            let outgoing = connection.outgoing(request)?;
            let mut response = match connection.send(outgoing, &self.pool).await {
                Ok(response) => response,
                // Nothing was written, so the site sees one request all the same.
                Err(error) if reused && error.message().is_some() => continue,
                Err(error) => return Err(self.no_answer(&connection, reused, error)),
            };
            if let Route::Forward(proxy, _) = &connection.route
                && response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED
            {
                return Err(proxy.wants_credentials());
            }
            if let Route::Direct(address) = connection.route {
                response.extensions_mut().insert(Peer(address));
            }
            let connection = connection.is_http1().then_some(connection);
            let pool = Arc::clone(&self.pool);
            return Ok(response.map(|body| HyperBody { body, connection, pool }));
        }
    }

    /// A connection for the request, and whether it was open before.
    async fn connection(
        &self,
        request: &Request,
        origin: &str,
    ) -> Result<(Connection, bool), Error> {
        let offer_http2 = request.url.scheme() == "https"
            && !request.http1_only
            && !self.origins.is_http1_only(origin);
        let mut _opening = None;
        if request.new_connection {
            // The others are older than one that was stale.
            self.pool.discard(origin, |_| true);
        } else {
            let mut kept = self.kept(request, origin, offer_http2);
            if kept.is_none() && offer_http2 {
                _opening = self.origins.open_or_wait(origin).await;
                kept = self.kept(request, origin, offer_http2);
            }
            if let Some((connection, idle)) = kept {
                // The runtime may not have looked at its sockets since the server closed this
                // one. A yield makes it look.
                if idle > JUST_USED {
                    tokio::task::yield_now().await;
                }
                return Ok((connection, true));
            }
        }
        let connection = Box::pin(self.connect(request, origin, offer_http2)).await?;
        if let Some(shared) = connection.share() {
            self.pool.discard(origin, |other| !other.is_http1());
            self.pool.put(origin, shared);
        }
        Ok((connection, false))
    }

    fn kept(&self, request: &Request, origin: &str, http2: bool) -> Option<(Connection, Duration)> {
        let is_allowed = |kept: &Connection| match kept.route {
            Route::Direct(to) => check_address(to, request.allow_private).is_ok(),
            _ => true,
        };
        let share = || self.pool.share(origin, |kept| kept.share().filter(is_allowed));
        let shared = http2.then(share).flatten();
        shared.or_else(|| self.pool.take(origin, |kept| kept.is_http1() && is_allowed(kept)))
    }

    /// The error of a request that got no head, marked if the server never processed it.
    fn no_answer(
        &self,
        connection: &Connection,
        reused: bool,
        error: TrySendError<Outgoing>,
    ) -> Error {
        let is_unsent = error.message().is_some();
        let cause = error.into_error();
        let error = translate(&cause);
        let http2 = causes(&cause).find_map(|cause| cause.downcast_ref::<h2::Error>());
        let is_broken = error.kind == ErrorKind::Connection;
        let is_unprocessed = match http2.filter(|http2| !http2.is_io()) {
            Some(http2) if http2.reason() == Some(h2::Reason::HTTP_1_1_REQUIRED) => {
                self.origins.require_http1(&connection.origin);
                true
            }
            // Only streams beyond the last that a GOAWAY accepts fail with it (RFC 9113, 8.7).
            Some(http2) => {
                http2.is_remote()
                    && (http2.is_go_away() || http2.reason() == Some(h2::Reason::REFUSED_STREAM))
            }
            None if connection.is_http1() => is_broken && reused && !connection.heard.load(Relaxed),
            None => is_broken && (reused || is_unsent),
        };
        Error { is_unprocessed, ..error.with_source(cause) }
    }

    async fn connect(
        &self,
        request: &Request,
        origin: &str,
        offer_http2: bool,
    ) -> Result<Connection, Error> {
        let mut descriptor = Some(Descriptor::new());
        let Opened { stream, route, http2 } = self.connector.open(request, offer_http2).await?;
        let heard = Arc::default();
        let stream = TokioIo::new(watched(stream, Arc::clone(&heard)));
        let sender = if http2 {
            let handshake = http2::Builder::new(TokioExecutor::new())
                .max_header_list_size(net::MAX_HEAD as u32)
                .handshake(stream);
            let (sender, driver) = handshake.await.map_err(|error| translate(&error))?;
            let descriptor = descriptor.take();
            tokio::spawn(async move {
                let _ = driver.await;
                drop(descriptor);
            });
            Sender::Http2(sender)
        } else {
            let handshake = http1::Builder::new()
                // A head and its body go out from one buffer.
                .writev(false)
                .title_case_headers(true)
                // As lenient as a browser.
                .allow_spaces_after_header_name_in_responses(true)
                .allow_obsolete_multiline_headers_in_responses(true)
                .ignore_invalid_headers_in_responses(true)
                .max_headers(256)
                .max_buf_size(net::MAX_HEAD)
                .handshake(stream);
            let (sender, driver) = handshake.await.map_err(|error| translate(&error))?;
            Sender::Http1(sender, Some(Box::pin(driver)))
        };
        Ok(Connection { origin: origin.into(), route, sender, heard, _descriptor: descriptor })
    }
}

impl Connection {
    fn is_http1(&self) -> bool {
        matches!(self.sender, Sender::Http1(..))
    }

    /// Another handle to an HTTP/2 connection.
    fn share(&self) -> Option<Self> {
        let Sender::Http2(sender) = &self.sender else { return None };
        Some(Self {
            origin: Arc::clone(&self.origin),
            route: self.route.clone(),
            sender: Sender::Http2(sender.clone()),
            heard: Arc::clone(&self.heard),
            _descriptor: None,
        })
    }

    fn outgoing(&self, request: &Request) -> Result<Outgoing, Error> {
        let mut outgoing = Outgoing::new(Full::new(request.body.clone()));
        *outgoing.method_mut() = request.method.clone();
        let http1 = self.is_http1();
        let whole_url = !http1 || matches!(self.route, Route::Forward(..));
        let start = if whole_url { Position::BeforeScheme } else { Position::BeforePath };
        *outgoing.uri_mut() = net::uri(&request.url[start..])?;

        let headers = outgoing.headers_mut();
        headers.reserve(request.headers.len() + 1);
        if http1 && !request.headers.contains_key(header::HOST) {
            let host = &request.url[Position::BeforeHost..Position::AfterPort];
            let host = host.parse().map_err(|_| Error::new(ErrorKind::InvalidUrl, "bad host"))?;
            headers.insert(header::HOST, host);
        }
        for (name, value) in request.headers.iter() {
            headers.append(name, value.clone());
        }
        if request.has_body() {
            headers.insert(header::CONTENT_LENGTH, request.body.len().into());
        }
        if let Route::Forward(_, Some(credentials)) = &self.route {
            headers.insert(header::PROXY_AUTHORIZATION, credentials.clone());
        }
        Ok(outgoing)
    }

    async fn send(
        &mut self,
        outgoing: Outgoing,
        pool: &Pool<Self>,
    ) -> Result<http::Response<Incoming>, TrySendError<Outgoing>> {
        match &mut self.sender {
            Sender::Http1(sender, driver) => {
                // This also notices a connection that the server closed while it was idle.
                let _ = poll_fn(|context| {
                    drive(driver, context);
                    sender.poll_ready(context)
                })
                .await;
                self.heard.store(false, Relaxed);
                let mut answer = pin!(sender.try_send_request(outgoing));
                poll_fn(|context| {
                    drive(driver, context);
                    answer.as_mut().poll(context)
                })
                .await
            }
            Sender::Http2(sender) => {
                // If the request fails or is given up, the connection may be dead, so it leaves the
                // pool. Requests that are under way on it go on.
                let unanswered = scopeguard::guard(&self.heard, |heard| {
                    pool.discard(&self.origin, |kept| Arc::ptr_eq(&kept.heard, heard));
                });
                let response = sender.try_send_request(outgoing).await?;
                ScopeGuard::into_inner(unanswered);
                Ok(response)
            }
        }
    }
}

/// Notes whether the server has said anything. hyper reports a connection that was stale and a head
/// that was cut as the same error.
fn watched(stream: Box<dyn Duplex>, heard: Arc<AtomicBool>) -> Box<dyn Duplex> {
    Box::new(InspectReader::new(stream, move |bytes| {
        if !bytes.is_empty() {
            heard.store(true, Relaxed);
        }
    }))
}

/// A connection's errors reach the request or the body, so only its end matters here.
fn drive(driver: &mut Option<Driver>, context: &mut Context<'_>) {
    driver.take_if(|driver| driver.as_mut().poll(context).is_ready());
}

/// A body on its way. At its end, its connection goes back to the pool.
#[derive(derive_more::Debug)]
#[debug("HyperBody")]
pub struct HyperBody {
    body: Incoming,
    connection: Option<Connection>,
    pool: Arc<Pool<Connection>>,
}

impl Stream for HyperBody {
    type Item = Result<Bytes, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            let mut frame = Pin::new(&mut self.body).poll_frame(context);
            if frame.is_pending()
                && let Some(Connection { sender: Sender::Http1(_, driver), .. }) =
                    &mut self.connection
            {
                drive(driver, context);
                frame = Pin::new(&mut self.body).poll_frame(context);
            }
            let Some(frame) = ready!(frame) else { break };
            let frame = frame.map_err(|error| translate(&error).with_source(error))?;
            // Trailers are passed over.
            if let Ok(data) = frame.into_data() {
                return Poll::Ready(Some(Ok(data)));
            }
        }
        if let Some(connection) = self.connection.take()
            && matches!(connection.sender, Sender::Http1(_, Some(_)))
        {
            self.pool.put(&Arc::clone(&connection.origin), connection);
        }
        Poll::Ready(None)
    }
}

fn causes(error: &hyper::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(error.source(), |cause| (*cause).source())
}

fn translate(error: &hyper::Error) -> Error {
    let is_malformed = causes(error)
        .filter_map(|cause| cause.downcast_ref().map(io::Error::kind))
        .any(|kind| matches!(kind, io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput));
    let is_protocol = error.is_parse() || error.is_user() || is_malformed;
    let kind = if is_protocol { ErrorKind::Protocol } else { ErrorKind::Connection };
    Error::new(kind, causes(error).fold(error.to_string(), |all, cause| format!("{all}: {cause}")))
}
