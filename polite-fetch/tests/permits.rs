//! Requests that the user sends themselves.

use std::time::Duration;

use polite_fetch::http::{HeaderMap, Method};
use polite_fetch::testing::{FakeClock, Reply, Script};
use polite_fetch::{Builder, Error, ErrorKind, Fetcher, Head, Intent, Next, Refusal, Url};

fn url(path: &str) -> Url {
    Url::parse("http://a.test/").unwrap().join(path).unwrap()
}

fn head(status: u16, headers: &[(&'static str, &str)]) -> Head {
    let header =
        |&(name, value): &(&'static str, &str)| (name.parse().unwrap(), value.parse().unwrap());
    Head::new(status.try_into().unwrap(), HeaderMap::from_iter(headers.iter().map(header)))
}

fn site() -> Script {
    let web = Script::new();
    web.on("http://a.test/robots.txt", [Reply::ok("User-agent: *\nCrawl-delay: 3\nDisallow: /no")]);
    web
}

fn settings() -> Builder {
    Fetcher::builder("mybot/1.0").jitter(0.0)
}

fn fetcher() -> (Fetcher, impl Fn() -> Vec<u64>) {
    let clock = FakeClock::new();
    let fetcher = settings().transport(site()).clock(clock.clone()).build().unwrap();
    (fetcher, move || clock.sleeps().iter().map(Duration::as_secs).collect())
}

#[test]
fn permits_and_gets_share_one_pace_and_a_dropped_permit_frees_the_host() {
    let (fetcher, sleeps) = fetcher();
    drop(fetcher.permit(Intent::get(url("/1"))).unwrap());
    assert_eq!(fetcher.get(url("/2")).into_result().unwrap().status(), 404);
    let next = fetcher.permit(Intent::get(url("/3"))).unwrap().report(Ok(head(200, &[])));
    assert!(matches!(next, Next::Done(_)));
    let refusal = fetcher.permit(Intent::get(url("/no"))).unwrap_err();
    assert!(refusal.to_string().contains("Disallow: /no"), "{refusal}");
    assert_eq!(sleeps(), [3, 3]);
}

#[test]
fn only_what_is_idempotent_is_retried_but_every_pause_holds() {
    let post = || Intent::new(Method::POST, url("/"));
    let put = || Intent::new(Method::PUT, url("/"));
    for (intent, retried) in [
        (post(), false),
        (post().repeatable(true), true),
        (put(), true),
        (put().repeatable(false), false),
    ] {
        let (fetcher, sleeps) = fetcher();
        let permit = fetcher.permit(intent.clone()).unwrap();
        let permit = match permit.report(Ok(head(429, &[("retry-after", "7")]))) {
            Next::Retry(pending) if retried => {
                assert_eq!(pending.delay(), Duration::from_secs(7));
                pending.permit()
            }
            Next::Done(_) if !retried => fetcher.permit(intent),
            other => panic!("{other:?}"),
        };
        assert_eq!(sleeps(), [7]);
        let unprocessed = Error::new(ErrorKind::Connection, "closed").unprocessed();
        assert_eq!(matches!(permit.unwrap().report(Err(unprocessed)), Next::Retry(_)), retried);
    }
}

#[test]
fn each_hop_needs_a_permit() {
    for (status, target, wanted) in [
        (303, "/next", Some((Method::GET, true))),
        (307, "http://b.test/", Some((Method::POST, false))),
        (302, "/no", None),
    ] {
        let (fetcher, _) = fetcher();
        let permit = fetcher.permit(Intent::new(Method::POST, url("/")).follow_redirects(true));
        let next = permit.unwrap().report_head(head(status, &[("location", target)]));
        let Next::Redirect(pending) = next else { panic!("{next:?}") };
        let hop = pending.permit().ok();
        assert_eq!(
            hop.map(|hop| (hop.request().method().clone(), hop.keeps_credentials())),
            wanted
        );
    }
}

#[test]
fn a_wait_that_is_too_long_is_refused() {
    let (fetcher, _) = fetcher();
    let permit = fetcher.permit(Intent::get(url("/"))).unwrap();
    let next = permit.report_head(head(503, &[("retry-after", "900")]));
    assert!(matches!(next, Next::Refused(Refusal::Deferred(_))), "{next:?}");
    assert!(matches!(fetcher.permit(Intent::get(url("/"))), Err(Refusal::Deferred(_))));
}

#[cfg(feature = "async")]
#[tokio::test(start_paused = true)]
async fn a_hold_keeps_the_host_until_the_body_has_ended() {
    use polite_fetch::AsyncTransport;
    use tokio::time::{Instant, timeout};

    let (web, unused) = (site(), Script::new());
    let fetcher = settings().async_transport(unused.clone()).build_async().unwrap();
    let send = |request| {
        let web = web.clone();
        async move { AsyncTransport::send(&web, &request).await }
    };
    let permit = fetcher.pending(Intent::get(url("/"))).permit_via(send).await.unwrap();
    assert_eq!((web.urls().len(), unused.urls().len()), (1, 0));
    let hold = permit.report_head(head(200, &[])).await;
    let second = || fetcher.permit(Intent::get(url("/")));
    assert!(timeout(Duration::from_secs(20), second()).await.is_err());

    drop(hold);
    let ended = Instant::now();
    let task = tokio::spawn({
        let fetcher = fetcher.clone();
        async move { fetcher.permit(Intent::get(url("/"))).await }
    });
    assert!(task.await.unwrap().is_ok());
    assert_eq!(ended.elapsed().as_secs(), 3);
}
