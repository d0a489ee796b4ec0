//! Follows a redirect hop by hop with an async client of your own, on a scripted site.

use std::time::Duration;

use polite_fetch::testing::{Reply, Script};
use polite_fetch::{AsyncFetcher, AsyncTransport, Head, Intent, Next};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The script stands in for your client. robots.txt goes through it too.
    let client = &Script::new();
    client
        .on("https://shop.test/robots.txt", [Reply::ok("User-agent: *\nCrawl-delay: 0.2")])
        .on("https://shop.test/", [Reply::redirect("/home")])
        .on("https://shop.test/home", [Reply::ok("Welcome")]);
    let fetcher = AsyncFetcher::builder("examplebot/1.0").delay(Duration::ZERO).build_async()?;

    let intent = Intent::get("https://shop.test/".parse()?).follow_redirects(true);
    let mut pending = fetcher.pending(intent);
    loop {
        let permit = pending.permit_via(|robots| async move { client.send(&robots).await }).await?;
        let answer = client.send(permit.request()).await?;
        println!("{}: {}", permit.request().url(), answer.status());
        match permit.report(Ok(Head::from(&answer))).await {
            Next::Retry(next) | Next::Redirect(next) => pending = next,
            Next::Refused(refusal) => return Err(refusal.into()),
            _ => return Ok(()),
        }
    }
}
