//! The mistakes that show between the lines of a group.

use std::collections::HashMap;

use super::{Code, Finding};
use crate::extension::parse_delay;
use crate::line::{Key, Line};
use crate::pattern::Pattern;
use crate::record::Record;
use crate::{Rule, Rules};

/// Looking for shadows matches each rule against the others. With more wildcard rules than this
/// in one group, a contrived file could make that slow.
const MAX_WILDCARDS: usize = 2000;

pub(super) fn check(group: &[Record<'_>], findings: &mut Vec<Finding>) {
    let lines: Vec<Line<'_>> = group.iter().map(|record| record.line).collect();
    delays(&lines, findings);

    let is_rule = |line: &Line<'_>| line.key.is_rule() && Pattern::can_match(line.value);
    let rules = Rules::compile(&lines.into_iter().filter(is_rule).collect::<Vec<Line<'_>>>());
    let wildcards = rules.iter().filter(|rule| rule.pattern.contains(&b'*')).count();
    let mut first = HashMap::new();
    for rule in rules.iter() {
        let earlier = *first.entry((rule.allow, rule.pattern)).or_insert(rule.line);
        if earlier != rule.line {
            let message = format!("this repeats line {earlier}");
            findings.push(Finding::new(rule.line, Code::DuplicateRule, message, "remove it"));
        } else if wildcards <= MAX_WILDCARDS
            && let Some(winner) = shadow(&rules, rule)
        {
            findings.push(Finding::new(
                rule.line,
                Code::ShadowedRule,
                format!("line {} overrides this wherever it matches", winner.line),
                "remove one of the two; the longest rule wins, and `Allow` wins a tie",
            ));
        }
    }
}

/// Read as a path, a pattern stands for all that it matches: no literal text matches its stars,
/// so a rule that matches it matches whatever they stand for.
fn shadow<'a>(rules: &'a Rules, rule: Rule<'_>) -> Option<Rule<'a>> {
    let mut path = rule.pattern.to_vec();
    if path.pop_if(|last| *last == b'$').is_none() {
        path.push(b'*');
    }
    let opponent = |path: &[u8]| {
        Some(rules.rule(rules.best_match(path)?)).filter(|winner| winner.allow != rule.allow)
    };
    let stars = path.iter().take_while(|&&byte| byte == b'*').count();
    if stars > 0 {
        // Leading stars hold the path's first `/`, or are empty and leave it to the pattern.
        if path[stars..].starts_with(b"/") {
            opponent(&path[stars..])?;
        }
        path.insert(0, b'/');
    }
    opponent(&path)
}

fn delays(lines: &[Line<'_>], findings: &mut Vec<Finding>) {
    let last_agent = lines.iter().rposition(|l| l.key == Key::UserAgent).unwrap_or(0);
    let mut earlier = None;
    // Sharing the rules below does no harm if they forbid nothing.
    let forbids = lines.iter().any(|l| l.key == Key::Disallow && Pattern::can_match(l.value));
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.key == Key::CrawlDelay) {
        let Some(delay) = parse_delay(line.value) else { continue };
        if at < last_agent {
            findings.extend(forbids.then(|| {
                Finding::new(
                    line.number,
                    Code::AmbiguousDelay,
                    "a delay does not end a group, so the crawlers above also get the rules below",
                    "add `Disallow:` after it to end the group",
                )
            }));
        } else if let Some((number, _)) =
            earlier.replace((line.number, delay)).filter(|e| e.1 != delay)
        {
            let message = format!("line {number} gives this group another delay");
            findings.push(Finding::new(line.number, Code::AmbiguousDelay, message, "keep one"));
        }
    }
}
