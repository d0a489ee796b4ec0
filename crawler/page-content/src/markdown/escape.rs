//! Text for the plain HTML.
//!
//! htmd escapes every `&` and `_`, which spoils `?a=1&b=2` and `max_depth` for whoever reads the
//! Markdown as text. Where they cannot be markup, they pass through it as two noncharacters.

const AMPERSAND: char = '\u{FDD0}';
const UNDERSCORE: char = '\u{FDD1}';

pub(super) fn push(html: &mut String, text: &str) {
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word =
            || before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '&' if may_be_entity(after) => html.push_str("&amp;"),
            '&' => html.push(AMPERSAND),
            '_' if in_word() => html.push(UNDERSCORE),
            '<' => html.push_str("&lt;"),
            '"' => html.push_str("&quot;"),
            // A soft hyphen shows only where a line happens to break.
            '\u{AD}' | AMPERSAND | UNDERSCORE => {}
            _ => html.push(c),
        }
    }
}

/// A name at the very end may go on in the next text.
fn may_be_entity(after: &str) -> bool {
    let mut rest = after.chars().skip_while(|c| c.is_ascii_alphanumeric() || *c == '#');
    rest.next().is_none_or(|end| end == ';')
}

pub(super) fn restore(markdown: &str) -> String {
    markdown.replace(AMPERSAND, "&").replace(UNDERSCORE, "_")
}
