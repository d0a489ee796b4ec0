//! Finds the mistakes in a file, for its owner.

mod finding;
mod group;
mod line;

pub use finding::{Code, Finding, Severity};

use crate::line::{Key, Line, Lines, raw_lines};
use crate::record::{self, Record};
use crate::text::Text;

/// RFC 9309, 2.5: crawlers must read this much, and many read no more.
const PORTABLE_SIZE: usize = 500 << 10;

pub(crate) fn lint(text: &Text<'_>) -> Vec<Finding> {
    let mut findings = match html(&text.bytes) {
        // Every other finding would be noise.
        Some(finding) => vec![finding],
        None => examine(text),
    };
    findings.sort_by_key(Finding::line);
    let mut pending = findings.iter_mut().peekable();
    for (source, number) in raw_lines(&text.bytes).zip(1..) {
        while let Some(finding) = pending.next_if(|finding| finding.line == number) {
            finding.source = String::from_utf8_lossy(&source[..source.len().min(200)]).into_owned();
        }
    }
    findings
}

fn examine(text: &Text<'_>) -> Vec<Finding> {
    let (portable, beyond) = text.bytes.split_at(portable_length(&text.bytes));
    let records: Vec<Record<'_>> = record::grouped(Lines::new(portable)).collect();
    let mut findings = Vec::from_iter(encoding(text, &records));
    findings.extend(records.iter().flat_map(line::check));
    let group_line = |record: &Record<'_>| record.group().map(|group| group.line());
    for group in records.chunk_by(|a, b| group_line(a) == group_line(b)) {
        if group.first().is_some_and(|record| record.group().is_some()) {
            group::check(group, &mut findings);
        }
    }
    if let Some(first) = Lines::new(beyond).next() {
        findings.push(Finding::new(
            raw_lines(portable).count() as u32 + first.number,
            Code::TooLarge,
            "crawlers may stop reading after 500 KiB, before this line",
            "shorten the file, for instance by joining rules with `*`",
        ));
    }
    findings
}

/// The length of the whole lines within [`PORTABLE_SIZE`].
fn portable_length(text: &[u8]) -> usize {
    if text.len() <= PORTABLE_SIZE {
        return text.len();
    }
    let end = memchr::memrchr2(b'\n', b'\r', &text[..PORTABLE_SIZE]);
    end.map_or(0, |at| at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 })
}

fn html(text: &[u8]) -> Option<Finding> {
    let is_markup = |line: &Line<'_>| {
        let start = line.text[..line.text.len().min(9)].to_ascii_lowercase();
        ["<!doctype", "<html", "<head", "<body", "<?xml", "<script", "<meta"]
            .iter()
            .any(|tag| start.starts_with(tag.as_bytes()))
    };
    let line = Lines::new(text).take_while(|l| l.key != Key::UserAgent).find(is_markup)?;
    let message = "this is a web page, not a robots.txt";
    let advice = "serve plain text, or a 404";
    Some(Finding::new(line.number, Code::Html, message, advice))
}

/// Invalid bytes in a comment harm nobody, so only records count.
fn encoding(text: &Text<'_>, records: &[Record<'_>]) -> Option<Finding> {
    let (line, message) = if text.was_utf16 {
        (1, "the file is UTF-16, which most crawlers cannot read")
    } else {
        let invalid = records.iter().find(|record| str::from_utf8(record.line.text).is_err())?;
        (invalid.line(), "this line is not valid UTF-8")
    };
    Some(Finding::new(line, Code::WrongEncoding, message, "save the file as UTF-8"))
}
