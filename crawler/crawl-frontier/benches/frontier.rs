//! What a page costs the embedded store: `cargo bench -p crawl-frontier`.

#![allow(missing_docs, reason = "criterion's macros make public items")]

use std::time::{Duration, SystemTime};

use crawl_frontier::{
    Folder, Frontier, Link, Outcome, Queued, Release, Report, Result, Session, Visit,
};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

const HOSTS: usize = 64;
const BATCH: usize = 16;

/// Two links are new, and eighteen are the site's navigation.
fn visit(host: &str, queued: &Queued, serial: &mut u64) -> Visit {
    let mut visit = Visit::new(queued.clone(), Outcome::Fetched, SystemTime::now());
    *serial += 2;
    let paths = (0..18)
        .map(|n| format!("section-{n}"))
        .chain((0..2).map(|n| format!("page-{}", *serial + n)));
    visit.links = paths
        .map(|path| Link::new(format!("https://{host}/{path}.html"), queued.depth + 1))
        .collect();
    visit
}

/// Leases every host, reports a batch of its pages, gives it back, and commits.
fn round(folder: &mut Folder, serial: &mut u64) -> Result<()> {
    let report = |lease| {
        let mut report = Report::new(lease);
        report.visits =
            lease.urls.iter().map(|queued| visit(&lease.host, queued, serial)).collect();
        report.release = Some(Release::ReadyAt(SystemTime::UNIX_EPOCH));
        report
    };
    let reports: Vec<Report> = folder.lease(HOSTS, BATCH)?.iter().map(report).collect();
    folder.report(&reports)?;
    folder.commit()
}

fn pages(criterion: &mut Criterion) {
    let dir = tempfile::tempdir().expect("a folder");
    let mut folder = Folder::open(&dir).expect("a new crawl");
    let seeds: Vec<Link> =
        (0..HOSTS).map(|host| Link::new(format!("https://{host}.test/"), 0)).collect();
    let mut serial = 0;
    // The first round fills the queues.
    let start = folder.begin(&Session::new(Duration::MAX)).and_then(|()| folder.add(&seeds));
    start.and_then(|()| round(&mut folder, &mut serial)).expect("a first round");

    let mut group = criterion.benchmark_group("folder");
    group.throughput(Throughput::Elements((HOSTS * BATCH) as u64)).sample_size(20);
    group.bench_function("pages", |bencher| {
        bencher.iter(|| round(&mut folder, &mut serial).expect("a round"))
    });
}

criterion_group!(benches, pages);
criterion_main!(benches);
