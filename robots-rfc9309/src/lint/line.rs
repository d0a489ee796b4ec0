//! The mistakes that show in a single line.

use super::{Code, Finding};
use crate::agent::addressee;
use crate::extension::{RequestRate, VisitTime, parse_delay};
use crate::line::{Key, Line, SPELLINGS};
use crate::normal::after_host;
use crate::pattern::Pattern;
use crate::record::Record;

pub(super) fn check(record: &Record<'_>) -> impl Iterator<Item = Finding> + use<> {
    let line = &record.line;
    [key(line), placement(record), value(line, &record.value())].into_iter().flatten()
}

fn key(line: &Line<'_>) -> Option<Finding> {
    let found = |code, message, advice| Some(Finding::new(line.number, code, message, advice));
    // A bare URL has the shape of a record, with its scheme for the key.
    if line.name.is_empty()
        || line.key == Key::Other && line.text[line.name.len()..].starts_with(b"://")
    {
        let advice = "write it as `key: value`, or start it with `#`";
        return found(Code::NotARecord, "crawlers ignore this line", advice);
    }
    let proper = line.key.proper().or_else(|| nearly(line.name))?;
    let advice = format!("write `{proper}:`");
    if !line.name.eq_ignore_ascii_case(proper.as_bytes()) {
        let message = format!("`{}` is not a key", String::from_utf8_lossy(line.name));
        return found(Code::MisspeltKey, &message, &advice);
    }
    if !line.has_colon() {
        return found(Code::MissingColon, "the key lacks its colon", &advice);
    }
    None
}

/// The known key that an unknown one was probably meant to be.
fn nearly(name: &[u8]) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    let close = |known: &str| {
        let allowed = if known.len() < 8 { 1 } else { 2 };
        known.len() > 4
            && known.len().abs_diff(name.len()) <= allowed
            && edit_distance(known.to_ascii_lowercase().as_bytes(), &name) <= allowed
    };
    SPELLINGS.iter().find(|(known, _)| close(known))?.1.proper()
}

fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for from in a {
        let mut diagonal = row[0];
        row[0] += 1;
        for (at, to) in b.iter().enumerate() {
            let best = (diagonal + usize::from(from != to)).min(row[at].min(row[at + 1]) + 1);
            diagonal = std::mem::replace(&mut row[at + 1], best);
        }
    }
    row[b.len()]
}

fn placement(record: &Record<'_>) -> Option<Finding> {
    use Key::{Allow, ContentSignal, ContentUsage, CrawlDelay, Disallow, RequestRate, VisitTime};
    let needs_group = matches!(
        record.line.key,
        Allow | Disallow | CrawlDelay | RequestRate | VisitTime | ContentSignal | ContentUsage
    );
    (needs_group && record.group().is_none()).then(|| {
        let message = "no `User-agent` line stands above this, so it addresses nobody";
        Finding::new(record.line(), Code::OutsideGroup, message, "put `User-agent: *` above it")
    })
}

fn value(line: &Line<'_>, value: &str) -> Option<Finding> {
    let is_url = after_host(value).len() < value.len();
    let (code, message, advice) = match line.key {
        Key::Allow | Key::Disallow if is_url => {
            let path = Some(after_host(value)).filter(|path| !path.is_empty()).unwrap_or("/");
            (Code::UrlAsRule, "a rule takes a path, not a URL", format!("write `{path}`"))
        }
        Key::Allow | Key::Disallow if !value.is_empty() && !Pattern::can_match(line.value) => (
            Code::NeverMatches,
            "this never matches, since every path starts with `/`",
            "start it with `/`, or with `*` to match anywhere".into(),
        ),
        Key::Allow | Key::Disallow if value.contains(" /") || value.contains("\t/") => (
            Code::NeverMatches,
            "this is read as one path with a space in it",
            "give each path a line of its own".into(),
        ),
        Key::UserAgent if addressee(line.value).is_empty() => (
            Code::BadAgent,
            "this names no crawler",
            "write a product token, such as `Googlebot`, or `*` alone".into(),
        ),
        Key::CrawlDelay if parse_delay(line.value).is_none() => {
            (Code::BadDelay, "this is not a delay", "write a number of seconds, such as `2`".into())
        }
        Key::RequestRate if RequestRate::parse(line.value).is_none() => {
            (Code::BadDelay, "this is not a rate", "write requests and time, such as `1/5s`".into())
        }
        Key::VisitTime if VisitTime::parse(line.value).is_none() => {
            (Code::BadDelay, "this is not a time of day", "write it as `0600-0845`, in UTC".into())
        }
        Key::Sitemap if value.is_empty() => (
            Code::RelativeSitemap,
            "this names no sitemap",
            "put its whole URL on the same line, or remove the line".into(),
        ),
        Key::Sitemap if !is_url => (
            Code::RelativeSitemap,
            "search engines ignore a sitemap that is not a whole URL",
            "start it with `https://` and the host".into(),
        ),
        _ => return None,
    };
    Some(Finding::new(line.number, code, message, advice))
}
