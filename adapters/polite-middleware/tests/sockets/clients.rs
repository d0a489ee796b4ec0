//! Both polite clients, over a detour that takes every URL to one loopback server.

use std::net::SocketAddr;
use std::time::Duration;
use std::{future, io};

use bytes::Bytes;
use http::{Extensions, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use polite_middleware::{AsyncFetcher, Options, PoliteLayer, Redirected, Refused};
use reqwest::ResponseBuilderExt;
use reqwest_middleware::{ClientBuilder, Middleware, Next};
use tower::{BoxError, Layer, ServiceExt, service_fn};

const SHORT: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Reqwest,
    Tower,
}

/// A request's body, which may pretend that it cannot be copied.
#[derive(Clone, Copy)]
pub(crate) struct SingleUse;

pub(crate) type Answer = Response<reqwest::Body>;

#[derive(Clone)]
pub(crate) struct FinalUrl(pub(crate) reqwest::Url);

/// Sends through a polite client. The answer's [`FinalUrl`] is in its extensions.
pub(crate) async fn send(
    way: Way,
    fetcher: &AsyncFetcher,
    server: SocketAddr,
    request: Request<&'static str>,
) -> Result<Answer, BoxError> {
    match way {
        Way::Reqwest => by_reqwest(builder(), fetcher, server, request).await,
        Way::Tower => by_tower(fetcher, server, request).await,
    }
}

pub(crate) fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().dns_resolver(NoNames)
}

pub(crate) async fn by_reqwest(
    builder: reqwest::ClientBuilder,
    fetcher: &AsyncFetcher,
    server: SocketAddr,
    request: Request<&'static str>,
) -> Result<Answer, BoxError> {
    let client = polite_middleware::client(builder, fetcher.clone())?;
    let client = ClientBuilder::from_client(client).with(Detour(server)).build();
    let mut extensions = Extensions::new();
    extensions.insert(request.extensions().get::<Options>().copied().unwrap_or_default());
    let is_single_use = request.extensions().get::<SingleUse>().is_some();
    let request = request.map(|body| match is_single_use {
        true => reqwest::Body::wrap(Full::<Bytes>::from(body)),
        false => body.into(),
    });
    match client.execute_with_extensions(request.try_into()?, &mut extensions).await {
        Ok(response) => {
            let url = FinalUrl(response.url().clone());
            let mut response = Answer::from(response);
            response.extensions_mut().insert(url);
            Ok(response)
        }
        Err(reqwest_middleware::Error::Reqwest(error)) => Err(error.into()),
        Err(error) => Err(Refused::of(&error).unwrap().clone().into()),
    }
}

struct Detour(SocketAddr);

#[async_trait::async_trait]
impl Middleware for Detour {
    async fn handle(
        &self,
        mut request: reqwest::Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        let to = |path| format!("http://{}/{path}", self.0).parse().unwrap();
        let url = std::mem::replace(request.url_mut(), to(""));
        request.headers_mut().insert("x-url", url.as_str().parse().unwrap());
        let response = next.clone().run(request, extensions).await?;
        let mut failing = reqwest::Request::new(http::Method::GET, to("stall"));
        match response.headers().get("x-fault") {
            Some(fault) if fault == "Timeout" => *failing.timeout_mut() = Some(SHORT),
            Some(_) => *failing.url_mut() = "http://nowhere.test/".parse().unwrap(),
            None => {
                let mut response = Answer::from(response);
                let named = Response::builder().url(url).body(()).unwrap();
                response.extensions_mut().extend(named.extensions().clone());
                return Ok(response.into());
            }
        }
        next.run(failing, extensions).await
    }
}

struct NoNames;

impl reqwest::dns::Resolve for NoNames {
    fn resolve(&self, _: reqwest::dns::Name) -> reqwest::dns::Resolving {
        Box::pin(future::ready(Err(io::Error::from(io::ErrorKind::NotFound).into())))
    }
}

async fn by_tower(
    fetcher: &AsyncFetcher,
    server: SocketAddr,
    request: Request<&'static str>,
) -> Result<Answer, BoxError> {
    let no_names = service_fn(|_| {
        future::ready(Err::<std::iter::Empty<SocketAddr>, io::Error>(
            io::ErrorKind::NotFound.into(),
        ))
    });
    let connector = HttpConnector::new_with_resolver(no_names);
    let client = Client::builder(TokioExecutor::new()).build(connector);
    let detour = service_fn(move |mut request: Request<Full<Bytes>>| {
        let client = client.clone();
        async move {
            let to = |path| format!("http://{server}/{path}").parse().unwrap();
            let url = std::mem::replace(request.uri_mut(), to(""));
            request.headers_mut().insert("x-url", url.to_string().parse()?);
            let response = client.request(request).await?;
            Ok::<_, BoxError>(match response.headers().get("x-fault") {
                Some(fault) if fault == "Timeout" => {
                    tokio::time::timeout(SHORT, client.get(to("stall"))).await??
                }
                Some(_) => client.get("http://nowhere.test/".parse()?).await?,
                None => response,
            })
        }
    });
    let layer = match request.extensions().get() {
        Some(SingleUse) => PoliteLayer::with_copy(fetcher.clone(), |_| None),
        None => PoliteLayer::new(fetcher.clone()),
    };
    let mut response = layer.layer(detour).oneshot(request.map(Full::from)).await?;
    if let Some(redirected) = response.extensions_mut().remove::<Redirected>() {
        response.extensions_mut().insert(FinalUrl(redirected.url().clone()));
    }
    Ok(response.map(reqwest::Body::wrap))
}

pub(crate) async fn text(answer: Answer) -> String {
    String::from_utf8(answer.collect().await.unwrap().to_bytes().into()).unwrap()
}
