//! The work that is measured.

use std::hint::black_box;

use crate::corpus::{self, Case, Result};
use crate::generated;
use crate::parser::{Check, PARSERS, Parser};

/// The real files, and then the generated ones, each with a name.
pub fn all() -> Result<Vec<(String, Vec<Case>)>> {
    let mut all = vec![("real files".to_owned(), corpus::real_files()?)];
    type Generate = fn(usize) -> Case;
    let kinds: [(&str, Generate); 3] = [
        ("literal", generated::literal),
        ("wildcard", generated::wildcard),
        ("hostile", generated::hostile),
    ];
    for (kind, generate) in kinds {
        all.extend([1000, 16_000].map(|rules| (format!("{rules} {kind}"), vec![generate(rules)])));
    }
    Ok(all)
}

/// The parsers to time on a workload. robotstxt takes seconds for one check of a hostile file.
pub fn parsers(workload: &str) -> Vec<Parser> {
    PARSERS.into_iter().filter(|p| p.keeps_rules || !workload.ends_with("hostile")).collect()
}

/// Compiles each case's rules, and drops them.
pub fn parse(parser: Parser, cases: &[Case]) {
    for case in cases {
        drop(black_box((parser.compile)(black_box(&case.file), &case.agent)));
    }
}

/// Compiles each case's rules, and keeps them.
pub fn compile(parser: Parser, cases: &[Case]) -> Vec<Check<'_>> {
    cases.iter().map(|case| (parser.compile)(&case.file, &case.agent)).collect()
}

/// Asks for every verdict, and counts the right ones.
pub fn check(compiled: &[Check<'_>], cases: &[Case]) -> usize {
    let right = |(allows, case): (&Check<'_>, &Case)| {
        case.checks.iter().filter(|(path, wanted)| allows(black_box(path)) == *wanted).count()
    };
    black_box(compiled.iter().zip(cases).map(right).sum())
}

pub fn bytes(cases: &[Case]) -> usize {
    cases.iter().map(|case| case.file.len()).sum()
}

pub fn checks(cases: &[Case]) -> usize {
    cases.iter().map(|case| case.checks.iter().len()).sum()
}
