//! Acquire and release at 100,000 hosts, beside one check of governor's keyed limiter.

use std::hint::black_box;
use std::num::NonZeroU32;
use std::time::Duration;

use cpu_time::ThreadTime;
use criterion::{Bencher, Criterion};
use governor::{Quota, RateLimiter};
use host_throttle::{Pacing, Throttle};

const HOSTS: usize = 100_000;

/// Counts the thread's CPU time, so that waiting for a core on a busy machine is left out.
fn on_cpu<T>(bencher: &mut Bencher<'_>, mut work: impl FnMut() -> T) {
    bencher.iter_custom(|rounds| {
        let start = ThreadTime::now();
        (0..rounds).for_each(|_| drop(black_box(work())));
        start.elapsed()
    });
}

fn main() {
    let hosts: Vec<String> = (0..HOSTS).map(|n| format!("www.host-{n}.example")).collect();
    // A stride, so that neither table is walked in the order in which it was filled.
    let in_turn = || (0..).map(|n| &hosts[n * 7919 % HOSTS]);
    let mut criterion = Criterion::default().configure_from_args();

    let pacing = Pacing::builder().delay(Duration::ZERO).build().expect("a valid pacing");
    let throttle = Throttle::new(pacing);
    // Without a delay of its own, a host would be forgotten as idle.
    hosts.iter().for_each(|host| throttle.set_crawl_delay(host, Duration::from_micros(1)));
    let mut order = in_turn();
    criterion.bench_function("throttle: acquire and release", |bencher| {
        on_cpu(bencher, || assert!(order.next().is_some_and(|h| throttle.try_acquire(h).is_ok())));
    });
    assert_eq!(throttle.hosts(), HOSTS);

    let limiter = RateLimiter::keyed(Quota::per_second(NonZeroU32::new(1_000_000).expect("not 0")));
    hosts.iter().for_each(|host| assert!(limiter.check_key(host).is_ok()));
    let mut order = in_turn();
    criterion.bench_function("governor: one check", |bencher| {
        on_cpu(bencher, || order.next().is_some_and(|h| limiter.check_key(h).is_ok()));
    });
    criterion.final_summary();
}
