//! The way in for reqwest.

use http::{Extensions, HeaderMap, HeaderName, HeaderValue};
use polite_fetch::{AsyncFetcher, Error, ErrorKind, Intent, Refusal, Url};
use reqwest::{Body, Request, Response, ResponseBuilderExt};
use reqwest_middleware::{ClientWithMiddleware, Middleware, Next};

use crate::classify::classify;
use crate::exchange::{self, Client};
use crate::headers::CREDENTIALS;
use crate::options::Options;
use crate::refused::Refused;

/// What reqwest calls an answer that another middleware made up, such as a cache.
const NO_URL: &str = "http://no.url.provided.local/";

/// Builds your client and makes it polite, with the fetcher's settings, hosts and pace.
///
/// The client's own redirects and retries are turned off, since nothing would check or pace them.
/// The middleware does both instead.
///
/// # Errors
/// If reqwest cannot build the client.
pub fn client(
    builder: reqwest::ClientBuilder,
    fetcher: AsyncFetcher,
) -> reqwest::Result<ClientWithMiddleware> {
    let builder = builder.redirect(reqwest::redirect::Policy::none());
    let client = builder.retry(reqwest::retry::never()).build()?;
    let middleware = PoliteMiddleware::new(fetcher, &client);
    Ok(reqwest_middleware::ClientBuilder::new(client).with(middleware).build())
}

/// The middleware alone, for a stack of your own. Add it last. [`client`] is the simpler way.
///
/// # Cancel safety
/// Dropping a request's future frees the host.
#[derive(Clone, Debug)]
pub struct PoliteMiddleware {
    fetcher: AsyncFetcher,
    default_credentials: Vec<HeaderName>,
}

impl PoliteMiddleware {
    /// A middleware for `client`, which must have its redirects and retries off. If it follows a
    /// redirect by itself, the request fails with an error that says so.
    pub fn new(fetcher: AsyncFetcher, client: &reqwest::Client) -> Self {
        Self { fetcher, default_credentials: default_credentials(client) }
    }
}

/// The credentials among the client's default headers, which it adds beneath any middleware.
/// reqwest shows them only through `Debug`, and a test pins that.
fn default_credentials(client: &reqwest::Client) -> Vec<HeaderName> {
    let text = format!("{client:?}");
    let sensitive = text.match_indices("\": Sensitive");
    let sensitive = sensitive.filter_map(|(end, _)| text[..end].rsplit('"').next()?.parse().ok());
    let usual = CREDENTIALS.into_iter().filter(|name| text.contains(&format!("\"{name}\": ")));
    usual.chain(sensitive).collect()
}

#[async_trait::async_trait]
impl Middleware for PoliteMiddleware {
    async fn handle(
        &self,
        mut request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> reqwest_middleware::Result<Response> {
        let intent = Intent::new(request.method().clone(), request.url().clone());
        let intent = Options::apply(extensions, intent);
        let headers = std::mem::take(request.headers_mut());
        let call = Call { middleware: self, request, extensions, next, has_left_origin: false };
        let (response, _) = exchange::run(&self.fetcher, call, intent, headers).await?;
        Ok(response.map(Body::wrap).into())
    }
}

struct Call<'a> {
    middleware: &'a PoliteMiddleware,
    request: Request,
    extensions: &'a mut Extensions,
    next: Next<'a>,
    has_left_origin: bool,
}

impl Call<'_> {
    fn copy_request(&mut self) -> Option<Request> {
        self.request.try_clone().or_else(|| {
            let body = self.request.body_mut().take();
            let mut request = self.request.try_clone()?;
            *request.body_mut() = body;
            Some(request)
        })
    }

    /// A default header cannot be removed from here, but an empty one takes its place.
    fn blank_default_credentials(&mut self, cleared: &polite_fetch::Request, to: &mut HeaderMap) {
        let names = &self.middleware.default_credentials;
        if names.is_empty() {
            return;
        }
        let is_foreign = self.has_left_origin
            || !polite_fetch::keeps_credentials(self.request.url(), cleared.url());
        self.has_left_origin |= is_foreign && !cleared.is_for_robots();
        for name in names.iter().filter(|_| is_foreign) {
            to.entry(name).or_insert(HeaderValue::from_static(""));
        }
    }
}

impl Client for Call<'_> {
    type Body = Body;
    type Error = reqwest_middleware::Error;

    async fn send(
        &mut self,
        cleared: &polite_fetch::Request,
        mut headers: HeaderMap,
    ) -> Result<http::Response<Body>, Self::Error> {
        let (method, url) = (cleared.method(), cleared.url());
        let copy = if cleared.is_for_robots() { None } else { self.copy_request() };
        let mut request = copy.unwrap_or_else(|| Request::new(method.clone(), url.clone()));
        self.blank_default_credentials(cleared, &mut headers);
        request.method_mut().clone_from(method);
        request.url_mut().clone_from(url);
        *request.headers_mut() = headers;

        let mut none = Extensions::new();
        let extensions = if cleared.is_for_robots() { &mut none } else { &mut *self.extensions };
        match self.next.clone().run(request, extensions).await {
            Ok(response) if response.url() == url || response.url().as_str() == NO_URL => {
                Ok(with_url(response.into(), url.clone()))
            }
            Err(error) if !error.is_redirect() => Err(error),
            _ => {
                let message = "the client followed a redirect by itself, unchecked and unpaced; \
                               build it with `polite_middleware::client`";
                let refusal = Refusal::Failed(Error::new(ErrorKind::Redirect, message));
                Err(Self::refuse(Refused::new(url.clone(), refusal)))
            }
        }
    }

    fn can_resend_body(&mut self) -> bool {
        self.request.body().is_none_or(|body| body.as_bytes().is_some())
    }

    fn drop_body(&mut self) {
        *self.request.body_mut() = None;
    }

    fn classify(error: &Self::Error) -> Error {
        match error {
            Self::Error::Reqwest(error) => classify(error),
            Self::Error::Middleware(error) => classify(error.as_ref()),
        }
    }

    fn refuse(refused: Refused) -> Self::Error {
        Self::Error::middleware(refused)
    }
}

/// reqwest takes a response's URL from a private extension, which only a builder can set.
fn with_url(mut response: http::Response<Body>, url: Url) -> http::Response<Body> {
    if let Some(extensions) = http::Response::builder().url(url).extensions_mut() {
        response.extensions_mut().extend(std::mem::take(extensions));
    }
    response
}
