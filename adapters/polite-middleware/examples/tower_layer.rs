//! Makes a tower service polite. It is a scripted site here, and could be hyper's client.

use std::convert::Infallible;
use std::time::Duration;

use http::{Request, Response};
use http_body_util::BodyExt;
use polite_middleware::{AsyncFetcher, PoliteLayer, Refused};
use tower::{BoxError, ServiceBuilder, ServiceExt};

async fn site(request: Request<String>) -> Result<Response<String>, Infallible> {
    Ok(Response::new(match request.uri().path() {
        "/robots.txt" => "User-agent: *\nCrawl-delay: 0.2\nDisallow: /admin".into(),
        path => format!("you sent {:?} to {path}", request.body()),
    }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let fetcher = AsyncFetcher::builder("examplebot/1.0")
        .delay(Duration::ZERO)
        .observer(|event| println!("  {event}"))
        .build_async()?;
    let client = ServiceBuilder::new().layer(PoliteLayer::new(fetcher)).service_fn(site);

    for path in ["search", "admin", "search"] {
        let request = Request::post(format!("https://shop.test/{path}")).body("q=tea".into())?;
        match client.clone().oneshot(request).await {
            Ok(response) => println!("{:?}", response.collect().await?.to_bytes()),
            Err(error) => println!("refused {}", error.downcast::<Refused>()?),
        }
    }
    Ok(())
}
