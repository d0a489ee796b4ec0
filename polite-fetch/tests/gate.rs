//! Permits for a caller that does the waiting and the sending.

use std::task::Waker;
use std::time::Duration;

use polite_fetch::testing::FakeClock;
use polite_fetch::{Action, Clock, Fetcher, Intent, Turn, http};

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
    let gate = Fetcher::builder("mybot/1").clock(clock.clone()).build_gate().unwrap();
    let turn = |url: &str| gate.turn(Intent::get(url.parse().unwrap()));
    let (mut first, mut second) = (turn("http://a.test/1"), turn("http://a.test/2"));
    answer(&mut first, "/robots.txt", "User-agent: *\nCrawl-delay: 3");
    answer(&mut first, "/1", "");
    assert!(matches!(poll(&mut first), Action::Done));
    assert!(matches!(poll(&mut second), Action::Wait(None)));

    drop(first);
    for left in [3, 2, 1].map(Duration::from_secs) {
        assert!(matches!(poll(&mut second), Action::Wait(Some(time)) if time == left));
        clock.sleep(Duration::from_secs(1));
    }
    answer(&mut second, "/2", "");
}
