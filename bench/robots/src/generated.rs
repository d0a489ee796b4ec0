//! Files with many rules. They stay under 500 KiB, so that every parser reads all of them.

use crate::corpus::Case;

const PATHS: usize = 200;

/// Rules such as `/d7/1f3a9c/`. Every other path matches one.
pub fn literal(rules: usize) -> Case {
    case(
        rules,
        |n| format!("/d{}/{}/", n % 10, name(n)),
        |n| format!("/d{}/{}/page.html", n % 10, name(n)),
    )
}

/// Rules such as `/*/1f3a9c*.pdf`, which no prefix tells apart. Every other path matches one.
pub fn wildcard(rules: usize) -> Case {
    case(rules, |n| format!("/*/{}*.pdf", name(n)), |n| format!("/docs/{}/report.pdf", name(n)))
}

/// The worst case for an index: rules of two letters only, which all share their pieces, and long
/// paths that hold every piece yet match no rule.
pub fn hostile(rules: usize) -> Case {
    let letters = |n| format!("{n:014b}").replace('0', "a").replace('1', "b");
    case_with(
        (0..rules).map(|n| format!("/*{}*c", letters(n))),
        (0..4).map(|n| (format!("/{}", (n..n + 70).map(letters).collect::<String>()), true)),
    )
}

/// Six hex digits, different for each `n` below 2^24.
fn name(n: usize) -> String {
    format!("{:06x}", n.wrapping_mul(0x9E_3779) & 0xFF_FFFF)
}

fn case(rules: usize, pattern: fn(usize) -> String, path: fn(usize) -> String) -> Case {
    let check = |n| match n % 2 {
        0 => (path(n * rules / PATHS), false),
        _ => (path(rules + n), true),
    };
    case_with((0..rules).map(pattern), (0..PATHS).map(check))
}

fn case_with(
    patterns: impl Iterator<Item = String>,
    checks: impl Iterator<Item = (String, bool)>,
) -> Case {
    let lines: String = patterns.map(|pattern| format!("Disallow: {pattern}\n")).collect();
    let file = format!("User-agent: *\n{lines}").into_bytes();
    Case { file, agent: "testbot".to_owned(), checks: checks.collect() }
}
