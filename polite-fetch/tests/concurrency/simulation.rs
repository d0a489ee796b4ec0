//! Hundreds of hosts and callers, with seeded latencies, failures, redirects, pauses and
//! cancellations. The sites keep the log, and it is judged without a look into the fetcher.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use polite_fetch::{Error, ErrorKind, Fetched, Request};
use rand::prelude::*;
use tokio::time::{Instant, sleep, timeout};

use crate::web::*;

const HOSTS: usize = 200;
const DELAY: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Site {
    crawl_delay: Duration,
    /// The host that its robots.txt redirects to.
    rules_at: Option<usize>,
    rules_served: u32,
    in_flight: u32,
    /// Where the interval runs from.
    last: Option<Instant>,
    paused_until: Option<Instant>,
    overloaded: bool,
}

struct World {
    random: SmallRng,
    per_host: u32,
    sites: Vec<Site>,
    broken: BTreeMap<&'static str, u32>,
    requests: u32,
}

/// A request, until it is answered or dropped.
struct Visit {
    world: Arc<Mutex<World>>,
    host: usize,
    path: String,
}

fn some_url(random: &mut SmallRng, name: u64) -> String {
    // Squared, so that a few hosts are crowded.
    let host = (random.random::<f64>().powi(2) * HOSTS as f64) as usize;
    format!("http://h{host}/{}/{name}", if random.random_range(0..10) == 0 { "no" } else { "page" })
}

impl Visit {
    fn begin(shared: &Arc<Mutex<World>>, request: &Request) -> (Self, Duration) {
        let host = request.url().host_str().unwrap()[1..].parse().unwrap();
        let visit = Self { world: Arc::clone(shared), host, path: request.url().path().into() };
        let (world, now) = (&mut *shared.lock().unwrap(), Instant::now());
        let (site, page) = (&mut world.sites[host], visit.is_page());
        let within = |time| page && site.last.is_some_and(|last| now < last + time);
        for (wish, broken) in [
            ("Retry-After", site.paused_until.is_some_and(|until| now < until)),
            ("interval", within(DELAY.max(site.crawl_delay))),
            ("back-off", site.overloaded && world.per_host == 1 && within(ms(1000))),
            ("in flight", visit.holds() && site.in_flight >= world.per_host),
            ("robots.txt first", page && site.rules_served == 0),
            ("robots.txt once", visit.path == "/robots.txt" && site.rules_served > 0),
            ("Disallow", visit.path.starts_with("/no")),
        ] {
            if broken {
                *world.broken.entry(wish).or_default() += 1;
            }
        }
        site.in_flight += u32::from(visit.holds());
        if page {
            site.last = Some(now);
            site.overloaded = false;
        }
        world.requests += 1;
        let hangs = world.random.random_range(0..50) == 0;
        (visit, ms(if hangs { 99_000 } else { world.random.random_range(0..800_u64) }))
    }

    /// A hop on the way to another host's robots.txt need only respect a pause.
    fn holds(&self) -> bool {
        !self.path.starts_with("/rules/")
    }

    fn is_page(&self) -> bool {
        self.holds() && self.path != "/robots.txt"
    }

    fn answer(self) -> Result<Answer, Error> {
        let World { random, sites, .. } = &mut *self.world.lock().unwrap();
        let site = &mut sites[self.host];
        Ok(match random.random_range(0..100) {
            0..4 => return Err(Error::new(ErrorKind::Connection, "reset")),
            4..8 => status(500, &[]),
            8..11 => {
                site.overloaded = self.is_page();
                status(503, &[])
            }
            luck @ 11..18 => {
                let seconds = if random.random_range(0..30) == 0 {
                    500
                } else {
                    random.random_range(0..20_u64)
                };
                site.paused_until =
                    site.paused_until.max(Some(Instant::now() + ms(1000 * seconds)));
                status([429, 503][luck as usize % 2], &[("retry-after", &seconds.to_string())])
            }
            18..35 if self.is_page() => status(302, &[("location", &some_url(random, 0))]),
            35..45 if self.is_page() => status(301, &[("location", "/page/moved")]),
            _ if self.is_page() => ok("page"),
            _ => match (self.path.strip_prefix("/rules/"), site.rules_at) {
                (None, Some(other)) => {
                    status(302, &[("location", &format!("http://h{other}/rules/{}", self.host))])
                }
                (owner, _) => {
                    let owner = &mut sites[owner.map_or(self.host, |n| n.parse().unwrap())];
                    owner.rules_served += 1;
                    let delay = owner.crawl_delay.as_secs_f64();
                    ok(format!("User-agent: *\nDisallow: /no\nCrawl-delay: {delay}"))
                }
            },
        })
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let world = &mut *self.world.lock().unwrap();
        let site = &mut world.sites[self.host];
        site.in_flight -= u32::from(self.holds());
        if self.is_page() && world.per_host == 1 {
            site.last = Some(Instant::now());
        }
    }
}

async fn simulate(seed: u64, per_host: u32, concurrency: usize) {
    let mut random = SmallRng::seed_from_u64(seed);
    let site = |host| Site {
        crawl_delay: ms(500 * random.random_range(0..8_u64).saturating_sub(3)),
        // In pairs, so that some redirect to each other.
        rules_at: (random.random_range(0..3) == 0).then_some(host ^ 1),
        ..Site::default()
    };
    let sites = (0..HOSTS).map(site).collect();
    let world =
        World { random: random.fork(), per_host, sites, broken: BTreeMap::new(), requests: 0 };
    let world = Arc::new(Mutex::new(world));
    let shared = Arc::clone(&world);
    let transport = move |request| {
        let (visit, latency) = Visit::begin(&shared, &request);
        async move {
            sleep(latency).await;
            visit.answer()
        }
    };
    let builder = settings().delay(DELAY).per_host(per_host).concurrency(concurrency);
    let builder = builder.jitter(0.2).jitter_seed(seed).timeout(ms(5000));
    let fetcher = builder.async_transport(transport).build_async().unwrap();

    let mut callers = tokio::task::JoinSet::new();
    for _ in 0..300 {
        let (fetcher, mut random) = (fetcher.clone(), random.fork());
        callers.spawn(async move {
            for name in 0..6 {
                let url = some_url(&mut random, name);
                let patience = if random.random_range(0..3) == 0 {
                    random.random_range(0..6000_u64)
                } else {
                    1 << 32
                };
                if let Ok(fetched) = timeout(ms(patience), fetcher.get(&url)).await {
                    assert_eq!(fetched.url(), url);
                }
            }
        });
    }
    let mut urls: Vec<_> = (0..1500).map(|name| some_url(&mut random, name)).collect();
    let batch = fetcher.fetch_all(stream::iter(&urls)).collect::<Vec<Fetched>>();
    let everyone = async { tokio::join!(batch, callers.join_all()).0 };
    let results = timeout(ms(20 * 3_600_000), everyone).await.expect("a caller is stranded");

    let world = world.lock().unwrap();
    assert!(
        world.broken.is_empty(),
        "seed {seed}: {:?} in {} requests",
        world.broken,
        world.requests
    );
    let mut ended: Vec<_> = results.iter().map(Fetched::url).collect();
    ended.sort();
    urls.sort();
    assert!(ended == urls, "seed {seed}: not exactly one result for each URL");
    let answered = results.iter().filter_map(Fetched::response).count();
    assert!(answered > urls.len() / 2, "seed {seed}: only {answered} answers");
}

#[tokio::test(start_paused = true)]
async fn no_wish_is_broken_and_no_url_is_lost() {
    for (seed, per_host, concurrency) in [(1, 1, 64), (2, 3, 64), (3, 1, 4), (4, 2, 1000)] {
        simulate(seed, per_host, concurrency).await;
    }
}
