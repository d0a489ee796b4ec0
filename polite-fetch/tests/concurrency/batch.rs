//! `fetch_all`.

use std::cell::Cell;

use futures_util::{StreamExt, stream};
use rand::prelude::*;
use tokio::time::{Instant, sleep, timeout};

use crate::web::*;

fn sorted(hosts: usize, pages: usize) -> Vec<String> {
    (0..hosts * pages).map(|n| format!("http://h{}/{}", n / pages, n % pages)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_sorted_list_is_as_fast_as_a_shuffled_one() {
    let mut shuffled = sorted(60, 40);
    shuffled.shuffle(&mut SmallRng::seed_from_u64(1));
    for urls in [sorted(60, 40), shuffled] {
        let ((fetcher, log), start) =
            (serve(settings().concurrency(8), |_| ok("")), Instant::now());
        assert_eq!(fetcher.fetch_all(stream::iter(&urls)).count().await, urls.len());
        // One host alone takes 43.1 s.
        assert!(start.elapsed() < ms(46_000), "{:?}", start.elapsed());
        let mut sent: Vec<_> = log.pages().iter().map(|(_, url)| format!("http://{url}")).collect();
        let mut given = urls.clone();
        for list in [&mut sent, &mut given] {
            list.sort_by_cached_key(|url| url.rsplit_once('/').unwrap().0.to_owned());
        }
        assert!(sent == given, "each host's URLs are sent in order");
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_host_holds_up_no_other() {
    let (fetcher, log) = serve(settings().concurrency(2).attempts(1), |url| match url {
        "h0/0" => status(503, &[("retry-after", "200")]),
        _ => ok(""),
    });
    assert_eq!(fetcher.fetch_all(stream::iter(sorted(3, 100))).count().await, 300);
    assert!(log.pages().iter().all(|(time, url)| url.starts_with("h0") || *time < 111_000));
}

#[tokio::test(start_paused = true)]
async fn results_that_are_not_taken_stop_the_requests() {
    let (fetcher, log) = serve(settings().concurrency(4), |_| ok(""));
    let mut batch = fetcher.fetch_all(stream::iter(sorted(100, 2)));
    assert!(batch.next().await.is_some());
    sleep(ms(60_000)).await;
    assert!(log.pages().len() <= 1 + 4);
    let other = timeout(ms(1000), fetcher.get("http://other/")).await;
    assert!(other.is_ok(), "a stalled batch keeps no slot from other callers");
    assert_eq!(batch.count().await, 199);
}

#[tokio::test(start_paused = true)]
async fn no_more_is_read_than_the_look_ahead() {
    let ((fetcher, _), read) = (serve(settings(), |_| ok("")), Cell::new(0));
    let endless = stream::iter(0..).map(|n| format!("http://h{}/{n}", n % 3));
    let mut batch = fetcher.fetch_all(endless.inspect(|_| read.set(read.get() + 1))).look_ahead(10);
    for taken in 0..50 {
        assert!(batch.next().await.is_some());
        assert_eq!(read.get(), taken + 10);
    }
}

#[tokio::test(start_paused = true)]
async fn every_line_has_a_result_also_from_a_slow_input() {
    let (fetcher, _) = serve(settings(), |_| ok("page"));
    let lines = stream::iter(["", "http://a/", "ftp://a/", "http://a/", "mailto:x", "no url"]);
    let slow = lines.then(|line| async move { (sleep(ms(700)).await, line).1 });
    let results: Vec<_> = fetcher.fetch_all(slow).prepare(|job| job.discard_body()).collect().await;
    let answers = results.iter().filter_map(|fetched| fetched.response());
    let sizes: Vec<_> = answers.map(|response| (response.size(), response.body().len())).collect();
    assert_eq!((results.len(), sizes), (6, vec![(4, 0); 2]));
}

#[tokio::test(start_paused = true)]
async fn a_dropped_batch_sends_and_holds_nothing() {
    let (fetcher, log) = serve(settings().concurrency(2), |_| ok(""));
    assert_eq!(fetcher.fetch_all(stream::iter(sorted(5, 5))).take(3).count().await, 3);
    let sent = log.all().len();
    sleep(ms(60_000)).await;
    assert_eq!(log.all().len(), sent);
    let again = fetcher.fetch_all(stream::iter(sorted(5, 1))).count();
    assert_eq!(timeout(ms(2000), again).await, Ok(5));
}

#[tokio::test(start_paused = true)]
async fn broken_urls_do_not_hide_the_good_ones_behind_them() {
    for (good, max_wait, delay) in [(100..120, 3, 0), (100..120, 30, 1), (50..70, 300, 0)] {
        let wanted = good.len();
        let site = move |url: &str| match url.rsplit('/').next().unwrap().parse() {
            Ok(page) if !good.contains(&page) => status(500, &[]),
            _ => ok(""),
        };
        let settings = settings().delay(ms(delay * 1000)).max_wait(ms(max_wait * 1000));
        let (fetcher, log) = serve(settings, site);
        let results: Vec<_> = fetcher.fetch_all(stream::iter(sorted(1, 120))).collect().await;
        let answers = results.iter().filter_map(|fetched| fetched.response());
        assert_eq!(answers.filter(|answer| answer.status() == 200).count(), wanted, "{max_wait}");
        assert!(results.len() == 120 && log.pages().len() < wanted + 80, "{}", log.pages().len());
    }
}
