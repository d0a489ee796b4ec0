//! Times the benchmark's work with the parsers taking turns, which a busy machine disturbs less.
//!
//! Arguments choose the workloads whose names contain them.

use std::time::{Duration, Instant};

use robots_bench::corpus::{Case, Result};
use robots_bench::parser::Check;
use robots_bench::workload;

const ROUNDS: usize = 10;
/// Passes in a turn. The first finds the processor's caches full of another parser's data.
const PASSES: usize = 3;
/// A parser sits out the remaining rounds once it has used this much time.
const BUDGET: Duration = Duration::from_millis(1500);
/// The cases are timed in batches, short enough that most run without being interrupted.
const BATCH: usize = 32;

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    println!("| Files | Parser | Parse, MB/s | Check, ns |\n|---|---|--:|--:|");
    for (name, cases) in workload::all()? {
        if wanted.is_empty() || wanted.iter().any(|part| name.contains(part)) {
            report(&name, &cases);
        }
    }
    Ok(())
}

fn report(name: &str, cases: &[Case]) {
    let parsers = workload::parsers(name);
    let batches: Vec<&[Case]> = cases.chunks(BATCH).collect();
    let parsing = best(parsers.len(), batches.len(), |parser, batch| {
        workload::parse(parsers[parser], batches[batch])
    });
    let compiled: Vec<Vec<Check<'_>>> =
        parsers.iter().map(|&parser| workload::compile(parser, cases)).collect();
    let checking = best(parsers.len(), batches.len(), |parser, batch| {
        workload::check(&compiled[parser][batch * BATCH..], batches[batch]);
    });
    for ((parser, parsing), checking) in parsers.iter().zip(parsing).zip(checking) {
        let rate = workload::bytes(cases) as f64 / parsing.as_secs_f64() / 1e6;
        let rate = if parser.keeps_rules { format!("{rate:.0}") } else { String::new() };
        let each = checking.as_nanos() / workload::checks(cases) as u128;
        println!("| {name} | {} | {rate} | {each} |", parser.name);
    }
}

/// For each parser, the sum of its best times for each batch.
fn best(parsers: usize, batches: usize, run: impl Fn(usize, usize)) -> Vec<Duration> {
    let mut best = vec![vec![Duration::MAX; batches]; parsers];
    let mut spent = vec![Duration::ZERO; parsers];
    for parser in (0..parsers).cycle().take(ROUNDS * parsers) {
        for _ in 0..PASSES {
            if spent[parser] > BUDGET {
                break;
            }
            for (batch, best) in best[parser].iter_mut().enumerate() {
                let start = Instant::now();
                run(parser, batch);
                let took = start.elapsed();
                *best = took.min(*best);
                spent[parser] += took;
            }
        }
    }
    best.iter().map(|times| times.iter().sum()).collect()
}
