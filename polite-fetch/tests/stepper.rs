//! Permits for a caller that does the waiting and the sending.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use polite_fetch::testing::FakeClock;
use polite_fetch::{Action, Clock, Fetcher, Intent, Job, Pacing, Turn, http};

fn poll(turn: &mut Turn) -> Action {
    turn.poll(Waker::noop())
}

fn answer(turn: &mut Turn, path: &str, body: &'static str) {
    let Action::Send(request) = poll(turn) else { panic!("nothing to send") };
    assert_eq!(request.url().path(), path);
    turn.answer(Ok(http::Response::new(body).into()));
}

#[test]
fn a_turn_holds_its_host_until_it_is_dropped_and_the_next_waits_for_the_delay() {
    let clock = FakeClock::new();
    let stepper = Fetcher::builder("mybot/1").clock(clock.clone()).build_stepper().unwrap();
    let turn = |url: &str| stepper.turn(Intent::get(url.parse().unwrap()));
    let (mut first, mut second) = (turn("http://a.test/1"), turn("http://a.test/2"));
    answer(&mut first, "/robots.txt", "User-agent: *\nCrawl-delay: 3");
    answer(&mut first, "/1", "");
    assert!(matches!(poll(&mut first), Action::Done(_)));
    assert!(matches!(poll(&mut second), Action::Wait));

    drop(first);
    for left in [3, 2, 1].map(Duration::from_secs) {
        assert!(
            matches!(poll(&mut second), Action::Sleep { time, is_retry: false } if time == left)
        );
        clock.sleep(Duration::from_secs(1));
    }
    answer(&mut second, "/2", "");
}

#[test]
fn a_pause_that_comes_during_a_shared_throttles_wait_is_kept() {
    let (clock, secs) = (FakeClock::new(), Duration::from_secs);
    let throttle = Arc::new(host_throttle::Throttle::with_clock(Pacing::default(), clock.clone()));
    throttle.set_crawl_delay("a.test", secs(5));
    let builder = Fetcher::builder("mybot/1").clock(clock.clone()).delay(secs(0)).per_host(2);
    let stepper = builder.throttle(throttle).build_stepper().unwrap();
    let turn = |url: &str| stepper.turn(Job::get(url.parse().unwrap()));
    let (mut first, mut second) = (turn("http://a.test/1"), turn("http://a.test/2"));
    answer(&mut first, "/robots.txt", "");
    assert!(matches!(poll(&mut first), Action::Send(_)));
    assert!(matches!(poll(&mut second), Action::Sleep { time, .. } if time == secs(5)));

    let busy = http::Response::builder().status(429).header("retry-after", "60").body("").unwrap();
    first.answer(Ok(busy.into()));
    assert!(matches!(poll(&mut first), Action::Sleep { is_retry: true, .. }));
    clock.sleep(secs(5));
    assert!(matches!(poll(&mut second), Action::Sleep { time, .. } if time == secs(55)));
}
