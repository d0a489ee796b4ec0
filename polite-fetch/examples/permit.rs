//! Sends a PUT with a client of your own, under permits, on a scripted site and a fake clock.

use polite_fetch::http::{Method, Response};
use polite_fetch::testing::{FakeClock, Reply, Script};
use polite_fetch::{Fetcher, Head, Intent, Next, Url};

/// Stands in for your client. The site is busy at first.
fn put(url: &Url, attempt: u32) -> polite_fetch::http::Result<Response<()>> {
    println!("PUT {url}");
    match attempt {
        1 => Response::builder().status(429).header("retry-after", "20").body(()),
        _ => Response::builder().status(201).body(()),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (clock, web) = (FakeClock::new(), Script::new());
    web.on("https://shop.test/robots.txt", [Reply::ok("User-agent: *\nCrawl-delay: 3")]);
    let fetcher = Fetcher::builder("examplebot/1.0").clock(clock.clone()).transport(web).build()?;

    let mut permit = fetcher.permit(Intent::new(Method::PUT, "https://shop.test/cart".parse()?))?;
    for attempt in 1.. {
        let answer = put(permit.request().url(), attempt)?;
        match permit.report(Ok(Head::from(&answer))) {
            Next::Retry(pending) => permit = pending.permit()?,
            Next::Refused(refusal) => return Err(refusal.into()),
            _ => {
                println!("{}, after sleeping {:?}", answer.status(), clock.sleeps());
                break;
            }
        }
    }
    Ok(())
}
