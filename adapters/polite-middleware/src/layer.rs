//! The way in for tower.

use std::fmt;
use std::future::poll_fn;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::{Extensions, HeaderMap, Request, Response, Uri, Version};
use http_body::Body;
use polite_fetch::{AsyncFetcher, Error, ErrorKind, Intent, Url};
use tower::{Layer, Service};

use crate::body::HeldBody;
use crate::classify::{BoxError, classify};
use crate::exchange::{self, Client};
use crate::options::Options;
use crate::refused::Refused;

/// Makes a service over `http::Request<B>` polite. `B::default()` must be an empty body.
///
/// The service beneath must neither follow redirects nor retry.
#[derive(derive_more::Debug)]
#[debug("PoliteLayer({fetcher:?})")]
pub struct PoliteLayer<B> {
    fetcher: AsyncFetcher,
    copy: fn(&B) -> Option<B>,
}

impl<B> PoliteLayer<B> {
    /// A layer that shares the fetcher's settings, hosts and pace.
    pub fn new(fetcher: AsyncFetcher) -> Self
    where
        B: Clone,
    {
        Self::with_copy(fetcher, |body| Some(body.clone()))
    }

    /// For bodies that are not `Clone`. One for which `copy` returns `None` is sent only once,
    /// unless it is empty.
    pub fn with_copy(fetcher: AsyncFetcher, copy: fn(&B) -> Option<B>) -> Self {
        Self { fetcher, copy }
    }
}

impl<S, B> Layer<S> for PoliteLayer<B> {
    type Service = PoliteService<S, B>;

    fn layer(&self, inner: S) -> Self::Service {
        PoliteService { inner, layer: self.clone() }
    }
}

/// The service of a [`PoliteLayer`]. Its error is a [`Refused`], or that of the service beneath.
///
/// It is always ready, so that a request that waits for its host takes no capacity from others.
///
/// # Cancel safety
/// Dropping a call's future frees the host.
#[derive(derive_more::Debug)]
pub struct PoliteService<S, B> {
    inner: S,
    layer: PoliteLayer<B>,
}

/// In the extensions of an answer that redirects led to: its URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirected(Url);

impl Redirected {
    /// The URL that gave the answer.
    pub fn url(&self) -> &Url {
        &self.0
    }
}

impl<S, B, A> Service<Request<B>> for PoliteService<S, B>
where
    S: Service<Request<B>, Response = Response<A>> + Clone + Send + 'static,
    S::Error: Into<BoxError>,
    S::Future: Send,
    B: Body + Default + Send + 'static,
    A: Body + Send + 'static,
    A::Error: Into<BoxError>,
{
    type Response = Response<HeldBody<A>>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let Self { inner, layer: PoliteLayer { fetcher, copy } } = self.clone();
        Box::pin(async move {
            let (parts, body) = request.into_parts();
            let intent = Intent::new(parts.method, url_of(&parts.uri)?);
            let intent = Options::apply(&parts.extensions, intent);
            let (uri, version, extensions) = (parts.uri, parts.version, parts.extensions);
            let call = Call { inner, uri, version, extensions, body, copy };
            let (mut response, url) = exchange::run(&fetcher, call, intent, parts.headers).await?;
            if let Some(url) = url {
                response.extensions_mut().insert(Redirected(url));
            }
            Ok(response)
        })
    }
}

fn url_of(uri: &Uri) -> Result<Url, Error> {
    let invalid = |cause: &dyn fmt::Display| {
        Error::new(ErrorKind::InvalidUrl, format!("the request's URI is not a URL: {cause}"))
    };
    let (Some(scheme), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
        return Err(invalid(&"it needs a scheme and a host"));
    };
    let path = uri.path_and_query().map_or("", |path| path.as_str());
    Url::parse(&[scheme, "://", authority.as_str(), path].concat()).map_err(|cause| invalid(&cause))
}

struct Call<S, B> {
    inner: S,
    uri: Uri,
    version: Version,
    extensions: Extensions,
    body: B,
    copy: fn(&B) -> Option<B>,
}

impl<S, B> Call<S, B> {
    /// The URL that was checked is the one sent. Most often it need not be parsed again.
    fn uri_of(&self, url: &Url) -> Result<Uri, http::uri::InvalidUri> {
        let is_same = self.uri == *url.as_str()
            && self.uri.path() == url.path()
            && self.uri.query() == url.query();
        if is_same { Ok(self.uri.clone()) } else { url.as_str().parse() }
    }
}

impl<S, B, A> Client for Call<S, B>
where
    S: Service<Request<B>, Response = Response<A>, Error: Into<BoxError>, Future: Send> + Send,
    B: Body + Default + Send,
    A: Body<Error: Into<BoxError>> + Send + 'static,
{
    type Body = A;
    type Error = BoxError;

    async fn send(
        &mut self,
        cleared: &polite_fetch::Request,
        headers: HeaderMap,
    ) -> Result<Response<A>, BoxError> {
        let mut request = Request::new(B::default());
        *request.method_mut() = cleared.method().clone();
        *request.uri_mut() = self.uri_of(cleared.url())?;
        *request.headers_mut() = headers;
        if !cleared.is_for_robots() {
            *request.version_mut() = self.version;
            *request.extensions_mut() = self.extensions.clone();
            *request.body_mut() =
                (self.copy)(&self.body).unwrap_or_else(|| std::mem::take(&mut self.body));
        }
        poll_fn(|context| self.inner.poll_ready(context)).await.map_err(Into::into)?;
        self.inner.call(request).await.map_err(Into::into)
    }

    fn can_resend_body(&mut self) -> bool {
        self.body.is_end_stream() || (self.copy)(&self.body).is_some()
    }

    fn drop_body(&mut self) {
        self.body = B::default();
    }

    fn classify(error: &BoxError) -> Error {
        classify(&**error)
    }

    fn refuse(refused: Refused) -> BoxError {
        refused.into()
    }
}

impl<B> Clone for PoliteLayer<B> {
    fn clone(&self) -> Self {
        Self { fetcher: self.fetcher.clone(), copy: self.copy }
    }
}

impl<S: Clone, B> Clone for PoliteService<S, B> {
    fn clone(&self) -> Self {
        Self { inner: self.inner.clone(), layer: self.layer.clone() }
    }
}
