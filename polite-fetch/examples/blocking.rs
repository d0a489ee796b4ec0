//! Fetches from a scripted site on a fake clock, and prints each decision.
//!
//! Leave out `clock` and `transport` to fetch from the real web.

use polite_fetch::testing::{FakeClock, Reply, Script};
use polite_fetch::{BuildError, Fetcher, Outcome};

fn main() -> Result<(), BuildError> {
    let clock = FakeClock::new();
    let web = Script::new();
    let robots = "User-agent: *\nCrawl-delay: 3\nDisallow: /admin";
    web.on("https://shop.test/robots.txt", [Reply::ok(robots)])
        .on("https://shop.test/", [Reply::redirect("/home")])
        .on("https://shop.test/home", [Reply::ok("Welcome")])
        .on(
            "https://shop.test/sale",
            [Reply::status(429).header("retry-after", "20"), Reply::ok("Sale")],
        );
    let fetcher = Fetcher::builder("examplebot/1.0")
        .clock(clock.clone())
        .transport(web)
        .observer(|event| println!("  {event}"))
        .build()?;

    for url in ["https://shop.test/", "https://shop.test/admin", "https://shop.test/sale"] {
        match fetcher.get(url).into_outcome() {
            Outcome::Answered(response) => println!("{url}: {:?}", response.body()),
            Outcome::Blocked(rule) => println!("{url}: {rule}"),
            Outcome::Unreachable(cause) => println!("{url}: {cause}"),
            Outcome::Deferred(wait) => println!("{url}: {wait}"),
            Outcome::Failed(error) => println!("{url}: {error}"),
        }
    }
    println!("slept {:?}", clock.sleeps());
    Ok(())
}
