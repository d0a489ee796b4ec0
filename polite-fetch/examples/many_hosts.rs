//! Fetches a list from three scripted hosts at once. The slow one holds up neither of the others.
//!
//! Leave out `async_transport` to fetch from the real web.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use polite_fetch::testing::{Reply, Script};
use polite_fetch::{AsyncFetcher, BuildError};

#[tokio::main]
async fn main() -> Result<(), BuildError> {
    let web = Script::new();
    web.on("https://slow.test/robots.txt", [Reply::ok("User-agent: *\nCrawl-delay: 0.5")]);
    let mut urls = Vec::new();
    for host in ["slow", "b", "c"] {
        urls.extend((1..=3).map(|page| format!("https://{host}.test/{page}")));
    }
    for url in &urls {
        web.on(url, [Reply::ok("Hello")]);
    }
    let fetcher = AsyncFetcher::builder("examplebot/1.0")
        .delay(Duration::from_millis(100))
        .async_transport(web)
        .build_async()?;

    let start = Instant::now();
    let mut results = fetcher.fetch_all(stream::iter(urls));
    while let Some(fetched) = results.next().await {
        let status = fetched.response().map(|response| response.status().as_u16());
        println!("{:>4} ms  {}  {status:?}", start.elapsed().as_millis(), fetched.url());
    }
    Ok(())
}
