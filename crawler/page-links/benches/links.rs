//! The extractor beside html5ever, on a generated page or the pages under `PAGE_LINKS_CORPUS`.

#[path = "../tests/oracle/mod.rs"]
mod oracle;

use std::hint::black_box;

use criterion::{Criterion, SamplingMode, Throughput};
use page_links::Extractor;

fn generated() -> String {
    let text = "Some words of text, <em>a few</em> of them marked up. ".repeat(5);
    let row = |n| format!("<p class=\"row\">{text}<a href=\"p{n}.html#top\">{n}</a></p>\n");
    format!("<!doctype html><title>Generated</title>{}", (0..200).map(row).collect::<String>())
}

fn main() {
    let pages = match oracle::corpus() {
        Some(files) => files.into_iter().map(|(_, html)| html).collect(),
        None => vec![generated()],
    };
    let url = "https://example.com/docs/current/index.html".parse().unwrap();
    let extractor = Extractor::new("bot");

    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("links");
    group.sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::BytesDecimal(pages.iter().map(|page| page.len() as u64).sum()));
    group.bench_function("page-links", |bencher| {
        bencher.iter(|| {
            for page in &pages {
                black_box(extractor.page(&url, Some("text/html; charset=utf-8"), page.as_bytes()));
            }
        })
    });
    group.bench_function("html5ever", |bencher| {
        bencher.iter(|| pages.iter().for_each(|page| drop(black_box(oracle::theirs(&url, page)))))
    });
    group.finish();
}
