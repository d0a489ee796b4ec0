//! Text that stays text in Markdown. Only what could be markup is escaped, so that `max_depth` and
//! `?a=1&b=2` are the same for whoever reads the Markdown as text.

use std::borrow::Cow;

use crate::element::collapse;

pub(super) fn push_text(out: &mut String, text: &str) {
    let mut copied = 0;
    for (at, byte) in text.bytes().enumerate() {
        let is_markup = match byte {
            b'\\' | b'*' | b'`' | b'[' | b']' | b'~' => true,
            b'<' => !text[at + 1..].starts_with(' '),
            b'&' => may_be_entity(&text[at + 1..]),
            b'_' => {
                !(text[..at].ends_with(char::is_alphanumeric)
                    && text[at + 1..].starts_with(char::is_alphanumeric))
            }
            _ => false,
        };
        if is_markup {
            out.extend([&text[copied..at], "\\"]);
            copied = at;
        }
    }
    out.push_str(&text[copied..]);
}

fn may_be_entity(after: &str) -> bool {
    after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').starts_with(';')
}

/// The text of an image.
pub(super) fn label(text: &str) -> String {
    let mut label = String::new();
    push_text(&mut label, &collapse(text));
    label
}

/// Escapes what would start a heading, a quote, a list, a rule or a table.
pub(super) fn line_start(line: &str) -> Cow<'_, str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let at = line.len() - rest.len();
    let ends_marker = || rest[1..].is_empty() || rest[1..].starts_with(' ');
    let is_rule = || line.chars().all(|c| matches!(c, '-' | '=' | '|' | ':' | ' '));
    let is_markup = match rest.bytes().next() {
        Some(b'.' | b')') if at > 0 => ends_marker(),
        _ if at > 0 => false,
        Some(b'#') => line.trim_start_matches('#').chars().next().is_none_or(|c| c == ' '),
        Some(b'>') => true,
        Some(b'-' | b'+') if ends_marker() => true,
        Some(b'-' | b'=' | b'|' | b':') => is_rule(),
        _ => false,
    };
    if is_markup { format!("{}\\{rest}", &line[..at]).into() } else { line.into() }
}

/// Signs at the end of a heading would be taken for its closing ones.
pub(super) fn heading(text: &str) -> Cow<'_, str> {
    let words = text.trim_end_matches('#');
    match words.len() < text.len() && (words.is_empty() || words.ends_with(' ')) {
        true => format!("{words}\\{}", &text[words.len()..]).into(),
        false => text.into(),
    }
}

/// The length of the longest run of them.
pub(super) fn backticks(code: &str) -> usize {
    code.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}

pub(super) fn code(code: &str) -> String {
    let fence = "`".repeat(backticks(code) + 1);
    let space = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    [&fence, space, code, space, &fence].concat()
}

pub(super) fn destination(url: &str) -> String {
    let mut escaped = String::with_capacity(url.len());
    for (at, c) in url.char_indices() {
        match c {
            ' ' => escaped.push_str("%20"),
            '`' => escaped.push_str("%60"),
            '(' | ')' | '<' | '>' | '\\' => escaped.extend(['\\', c]),
            '&' if may_be_entity(&url[at + 1..]) => escaped.push_str("\\&"),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// TeX cannot be escaped, but it ignores spaces. With those, a reader of Markdown that knows no
/// maths finds no tag and no link in it.
pub(super) fn tex(tex: &str) -> String {
    let mut safe = String::with_capacity(tex.len());
    for (at, c) in tex.char_indices() {
        safe.push(if c == '`' { '‘' } else { c });
        let next = &tex[at + c.len_utf8()..];
        let opens_tag =
            c == '<' && next.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c));
        if opens_tag || c == ']' && next.starts_with('(') {
            safe.push(' ');
        }
    }
    safe
}
