//! What a request costs through each middleware, over a client that does nothing.

use std::convert::Infallible;
use std::future::ready;
use std::hint::black_box;
use std::time::Duration;

use bytes::Bytes;
use cpu_time::ThreadTime;
use criterion::{Criterion, criterion_group, criterion_main};
use http::{Extensions, Request, Response, Uri};
use http_body_util::{BodyExt, Full};
use polite_middleware::{AsyncFetcher, PoliteLayer, PoliteMiddleware};
use reqwest_middleware::{ClientBuilder, Middleware, Next};
use tower::{Layer, Service, service_fn};

const URL: &str = "http://a.test/docs/page?n=1";
const TEXT: &str = "User-agent: *\nDisallow: /private";

fn fetcher() -> AsyncFetcher {
    AsyncFetcher::builder("mybot/1.0").delay(Duration::ZERO).build_async().unwrap()
}

/// All work is on one thread, and its CPU time depends less on what else the machine is doing.
fn measure(criterion: &mut Criterion, name: &str, mut request: impl AsyncFnMut()) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|count| {
            runtime.block_on(async {
                let start = ThreadTime::now();
                for n in 0..count {
                    request().await;
                    // The timers' tasks must run too, or their cost would be left out.
                    if n % 32 == 0 {
                        tokio::task::yield_now().await;
                    }
                }
                start.elapsed()
            })
        });
    });
}

fn tower(criterion: &mut Criterion) {
    let uri = Uri::from_static(URL);
    let request = || Request::get(uri.clone()).body(Full::<Bytes>::default()).unwrap();
    for (name, body) in [("empty", ""), ("body", TEXT)] {
        let answer = move |_| ready(Ok::<_, Infallible>(Response::new(Full::<Bytes>::from(body))));
        let mut bare = service_fn(answer);
        let mut polite = PoliteLayer::new(fetcher()).layer(bare);
        measure(criterion, &format!("tower/{name}/bare"), async || {
            black_box(bare.call(request()).await.unwrap().frame().await);
        });
        measure(criterion, &format!("tower/{name}/polite"), async || {
            black_box(polite.call(request()).await.unwrap().frame().await);
        });
    }
}

struct Answers(&'static str);

#[async_trait::async_trait]
impl Middleware for Answers {
    async fn handle(
        &self,
        request: reqwest::Request,
        _: &mut Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        use reqwest::ResponseBuilderExt;
        Ok(Response::builder().url(request.url().clone()).body(self.0).unwrap().into())
    }
}

fn reqwest(criterion: &mut Criterion) {
    let (client, url) = (reqwest::Client::new(), reqwest::Url::parse(URL).unwrap());
    for (name, body) in [("empty", ""), ("body", TEXT)] {
        let stack = || ClientBuilder::new(client.clone());
        let polite = stack().with(PoliteMiddleware::new(fetcher(), &client));
        for (way, stack) in [("bare", stack()), ("polite", polite)] {
            let client = stack.with(Answers(body)).build();
            measure(criterion, &format!("reqwest/{name}/{way}"), async || {
                let request = reqwest::Request::new(http::Method::GET, url.clone());
                black_box(client.execute(request).await.unwrap().chunk().await.unwrap());
            });
        }
    }
}

criterion_group!(benches, tower, reqwest);
criterion_main!(benches);
