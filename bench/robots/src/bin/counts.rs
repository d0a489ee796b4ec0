//! What can be counted exactly: right verdicts, heap and allocations. It fails if robots-rfc9309
//! gives a wrong verdict.
//!
//! This is a program of its own because the counting allocator would slow the timed ones.

use allocation_counter::measure;
use robots_bench::corpus::{self, GoogleCase, Result};
use robots_bench::parser::{PARSERS, Parser};
use robots_bench::workload;

fn main() -> Result<()> {
    let real = corpus::real_files()?;
    let google = corpus::google_cases()?;
    let standard: Vec<&GoogleCase> = google.iter().filter(|case| case.standard).collect();
    let checks = workload::checks(&real);
    println!(
        "| Parser | As Google, of {} standard | As intended, of {} | Real verdicts, of {checks} \
         | Heap, bytes a file | Allocations a check |\n|---|--:|--:|--:|--:|--:|",
        standard.len(),
        google.len(),
    );
    for parser in PARSERS {
        let as_google = standard.iter().filter(|g| passes(parser, g) != g.departs).count();
        let as_intended = google.iter().filter(|case| passes(parser, case)).count();
        let mut compiled = Vec::with_capacity(real.len());
        let kept = measure(|| {
            compiled.extend(real.iter().map(|case| (parser.compile)(&case.file, &case.agent)));
        });
        // The first pass fills the caches that some parsers have.
        let right = workload::check(&compiled, &real);
        let checking = measure(|| _ = workload::check(&compiled, &real));
        println!(
            "| {} | {as_google} | {as_intended} | {right} | {} | {:.3} |",
            parser.name,
            kept.bytes_current / real.len() as i64,
            checking.count_total as f64 / checks as f64,
        );
    }

    let ours = PARSERS[0];
    let mut wrong = 0;
    let mut all = workload::all()?;
    all.push(("Google's suite".to_owned(), google.into_iter().map(|g| g.case).collect()));
    for (name, cases) in &all {
        for (number, (allows, case)) in workload::compile(ours, cases).iter().zip(cases).enumerate()
        {
            for (path, _) in case.checks.iter().filter(|(path, wanted)| allows(path) != *wanted) {
                eprintln!("{name}, case {number}: wrong verdict for {} on {path}", case.agent);
                wrong += 1;
            }
        }
    }
    if wrong == 0 { Ok(()) } else { Err(format!("{wrong} wrong verdicts").into()) }
}

fn passes(parser: Parser, google: &GoogleCase) -> bool {
    let cases = std::slice::from_ref(&google.case);
    workload::check(&workload::compile(parser, cases), cases) == 1
}
