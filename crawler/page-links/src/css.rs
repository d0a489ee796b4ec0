//! The files that a style sheet needs (CSS Syntax 3, section 4).

use std::ops::Range;

use encoding_rs::Encoding;

use crate::LinkKind;

/// The encoding in a leading `@charset` rule.
pub(crate) fn charset(css: &[u8]) -> Option<&'static Encoding> {
    let label = css.strip_prefix(b"@charset \"")?.split(|&byte| byte == b'"').next()?;
    Encoding::for_label_no_replacement(label).map(Encoding::output_encoding)
}

/// The references in `url(..)`, `@import ".."` and `image-set("..")`, outside comments and other
/// strings. Each comes with the place where it is written, and without its escapes.
pub(crate) fn references(mut css: &str) -> impl Iterator<Item = (Range<usize>, String, LinkKind)> {
    let length = css.len();
    // How many brackets are open since `image-set`. A string in `type(..)` within it is no file.
    let mut depth: usize = 0;
    let mut place = Place::Elsewhere;
    std::iter::from_fn(move || {
        loop {
            let marks = |byte| {
                matches!(byte, b'(' | b'"' | b'\'' | b'/' | b'\\' | b'@')
                    || depth > 0 && matches!(byte, b')' | b'}')
                    || place != Place::Elsewhere && matches!(byte, b';' | b'{')
            };
            let at = css.bytes().position(marks)?;
            let before = &css[..at];
            let mark = css.as_bytes()[at].into();
            css = &css[at + 1..];
            let (end, is_wanted) = match mark {
                '/' if css.starts_with('*') => {
                    css = css[1..].split_once("*/")?.1;
                    continue;
                }
                '"' | '\'' => (mark, depth == 1 || place == Place::Import),
                '(' if ends_in_word(before, "url") => {
                    css = css.trim_ascii_start();
                    let quote = css.chars().next().filter(|c| matches!(c, '"' | '\''));
                    css = &css[usize::from(quote.is_some())..];
                    // After a quoted URL, its closing bracket is still to come.
                    depth += usize::from(depth > 0 && quote.is_some());
                    (quote.unwrap_or(')'), true)
                }
                _ => {
                    match mark {
                        '\\' => drop(unescape(&mut css)),
                        '@' if starts_with_word(css, "import") => place = Place::Import,
                        '@' => place = Place::Prelude,
                        ';' | '{' => place = Place::Elsewhere,
                        '(' => depth += usize::from(depth > 0 || opens_image_set(before)),
                        ')' => depth -= 1,
                        '}' => depth = 0,
                        _ => {}
                    }
                    continue;
                }
            };
            let start = length - css.len();
            let Some(value) = take(&mut css, end).filter(|_| is_wanted) else { continue };
            let kind = match place {
                Place::Prelude => continue,
                Place::Elsewhere => LinkKind::Image,
                Place::Import => {
                    place = Place::Prelude;
                    LinkKind::StyleSheet
                }
            };
            return Some((start..length - css.len() - 1, value, kind));
        }
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// After `@import`, and before its file.
    Import,
    /// Before the block or the end of any other rule with an `@`. A URL there is only a name or a
    /// condition, as in `@namespace`, `@document` and `@supports`.
    Prelude,
    Elsewhere,
}

fn opens_image_set(before: &str) -> bool {
    ends_in_word(before, "image-set") || ends_in_word(before, "-webkit-image-set")
}

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_')
}

fn starts_with_word(text: &str, word: &str) -> bool {
    text.split_at_checked(word.len()).is_some_and(|(start, after)| {
        start.eq_ignore_ascii_case(word) && !after.starts_with(in_name)
    })
}

fn ends_in_word(text: &str, word: &str) -> bool {
    let start = text.len().saturating_sub(word.len());
    text.split_at_checked(start)
        .is_some_and(|(before, end)| end.eq_ignore_ascii_case(word) && !before.ends_with(in_name))
}

/// Takes the text up to `end`. A string that meets the end of its line is void.
fn take(css: &mut &str, end: char) -> Option<String> {
    let mut value = String::new();
    loop {
        match next(css)? {
            '\\' => value.extend(unescape(css)),
            '\n' if end != ')' => return None,
            c if c == end => return Some(value),
            c => value.push(c),
        }
    }
}

/// Takes what follows a backslash. An escaped line end stands for nothing.
fn unescape(css: &mut &str) -> Option<char> {
    let digits = css.bytes().take(6).take_while(u8::is_ascii_hexdigit).count();
    if digits == 0 {
        *css = css.strip_prefix('\r').filter(|rest| rest.starts_with('\n')).unwrap_or(css);
        return next(css).filter(|c| !matches!(c, '\n' | '\r'));
    }
    let (number, rest) = css.split_at(digits);
    *css = rest.strip_prefix(|c: char| c.is_ascii_whitespace()).unwrap_or(rest);
    u32::from_str_radix(number, 16).ok().and_then(char::from_u32).or(Some('\u{FFFD}'))
}

fn next(css: &mut &str) -> Option<char> {
    let first = css.chars().next()?;
    *css = &css[first.len_utf8()..];
    Some(first)
}
