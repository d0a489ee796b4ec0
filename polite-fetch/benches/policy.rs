//! What a request costs when the transport costs nothing.

use std::hint::black_box;
use std::time::Duration;

use cpu_time::ThreadTime;
use criterion::{Bencher, Criterion};
use polite_fetch::{Fetcher, Job, Request, Url, http};

/// Counts the thread's CPU time, so that waiting for a core on a busy machine is left out.
fn on_cpu<T>(bencher: &mut Bencher<'_>, mut work: impl FnMut() -> T) {
    bencher.iter_custom(|rounds| {
        let start = ThreadTime::now();
        (0..rounds).for_each(|_| drop(black_box(work())));
        start.elapsed()
    });
}

fn main() {
    let rules: String = (0..20).map(|n| format!("Disallow: /private-{n}/\n")).collect();
    let robots = format!("User-agent: *\n{rules}Disallow: /*.pdf$\n");
    let null = move |request: &Request| {
        let body = if request.is_for_robots() { robots.clone().into() } else { "ok".into() };
        Ok(http::Response::new(body))
    };
    let builder = Fetcher::builder("bench/1.0").delay(Duration::ZERO).transport(null);
    let fetcher = builder.build().expect("valid settings");
    let texts: Vec<String> =
        (0..1000).map(|n| format!("https://host-{n}.example/docs/page-{n}.html")).collect();
    let urls: Vec<Url> = texts.iter().map(|text| text.parse().expect("a URL")).collect();
    texts.iter().for_each(|text| assert!(fetcher.get(text).response().is_some()));

    let mut criterion = Criterion::default().configure_from_args();
    let mut jobs = urls.iter().cloned().map(Job::get).cycle();
    criterion.bench_function("fetch: a parsed URL", |bencher| {
        on_cpu(bencher, || jobs.next().map(|job| fetcher.fetch(job)));
    });
    let mut texts = texts.iter().cycle();
    criterion.bench_function("get: a URL as text", |bencher| {
        on_cpu(bencher, || texts.next().map(|text| fetcher.get(text)));
    });
    criterion.final_summary();
}
