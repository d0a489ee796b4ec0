//! Parsing and checking, for each workload and parser.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use robots_bench::corpus::Result;
use robots_bench::parser::PARSERS;
use robots_bench::workload;

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for (name, cases) in workload::all()? {
        let mut group = criterion.benchmark_group(format!("parse/{name}"));
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::BytesDecimal(workload::bytes(&cases) as u64));
        for parser in PARSERS.into_iter().filter(|parser| parser.keeps_rules) {
            group.bench_function(parser.name, |b| b.iter(|| workload::parse(parser, &cases)));
        }
        group.finish();

        let mut group = criterion.benchmark_group(format!("check/{name}"));
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::Elements(workload::checks(&cases) as u64));
        for parser in workload::parsers(&name) {
            let mut compiled = None;
            group.bench_function(parser.name, |b| {
                let compiled = compiled.get_or_insert_with(|| workload::compile(parser, &cases));
                b.iter(|| workload::check(compiled, &cases));
            });
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
