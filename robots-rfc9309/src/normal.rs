//! The one spelling in which patterns and paths are compared (RFC 9309, 2.2.2).

use std::borrow::Cow;

const UNRESERVED: u8 = 1;
/// Stands for itself on both sides.
const PLAIN: u8 = 2;
/// Stays as it is anywhere in a pattern.
const KEPT: u8 = 4;

/// `'` is reserved, yet URL libraries escape it in queries. `*` and `$` are special in patterns,
/// so as literals they are escaped too.
const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' | b'_' | b'~' => {
                UNRESERVED | PLAIN | KEPT
            }
            b':' | b'/' | b'?' | b'[' | b']' | b'@' => PLAIN | KEPT,
            b'!' | b'&' | b'(' | b')' | b'+' | b',' | b';' | b'=' => PLAIN | KEPT,
            b'*' => KEPT,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Whether `text` is in normal form and free of wildcards.
#[inline]
pub(crate) fn is_plain(text: &[u8]) -> bool {
    all_in(PLAIN, text)
}

/// No early exit, and whole words, the last overlapping: that leaves few branches to guess.
#[inline]
fn all_in(class: u8, text: &[u8]) -> bool {
    let shared =
        |all, bytes: &[u8]| bytes.iter().fold(all, |all, &byte| all & CLASSES[usize::from(byte)]);
    let Some(last) = text.last_chunk::<8>() else { return shared(class, text) != 0 };
    let words = text[..text.len() - 1].as_chunks::<8>().0.iter();
    words.fold(shared(class, last), |all, word| shared(all, word)) != 0
}

/// Feeds the normal form of `text` to `emit`. With `wildcards`, `*` and a final `$` are kept.
fn normalise(mut text: &[u8], wildcards: bool, mut emit: impl FnMut(u8)) {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    while let [byte, rest @ ..] = text {
        let escaped = if *byte == b'%' { hex_pair(rest) } else { None };
        text = if escaped.is_some() { &rest[2..] } else { rest };
        let (byte, bare) = match (escaped, *byte) {
            (Some(byte), _) => (byte, CLASSES[usize::from(byte)] & UNRESERVED != 0),
            (None, b'%') => (b'%', true),
            (None, b'*') => (b'*', wildcards),
            (None, b'$') => (b'$', wildcards && rest.is_empty()),
            (None, byte) => (byte, CLASSES[usize::from(byte)] & PLAIN != 0),
        };
        if bare {
            emit(byte);
        } else {
            emit(b'%');
            emit(HEX[usize::from(byte >> 4)]);
            emit(HEX[usize::from(byte & 15)]);
        }
    }
}

fn hex_pair(text: &[u8]) -> Option<u8> {
    let digit = |at| -> Option<u32> { char::from(*text.get(at)?).to_digit(16) };
    u8::try_from(digit(0)? * 16 + digit(1)?).ok()
}

/// Borrows `text` if it is already in normal form.
fn normal(text: &[u8], wildcards: bool) -> Cow<'_, [u8]> {
    let mut expected = text.iter();
    let mut same = true;
    normalise(text, wildcards, |byte| same &= expected.next() == Some(&byte));
    if same && expected.next().is_none() {
        return Cow::Borrowed(text);
    }
    let mut owned = Vec::with_capacity(text.len() + 16);
    normalise(text, wildcards, |byte| owned.push(byte));
    Cow::Owned(owned)
}

/// The normal form of a rule's value.
pub(crate) fn pattern(value: &[u8]) -> Cow<'_, [u8]> {
    let body = value.strip_suffix(b"$").unwrap_or(value);
    if all_in(KEPT, body) {
        return Cow::Borrowed(value);
    }
    normal(value, true)
}

/// The normal form of the path and query of `target`, which is a path or a whole URL.
#[inline]
pub(crate) fn path(target: &str) -> Cow<'_, [u8]> {
    let path = if target.starts_with('/') { target } else { after_host(target) }.as_bytes();
    if path.starts_with(b"/") && is_plain(path) {
        return Cow::Borrowed(path);
    }
    match normal(&path[..memchr::memchr(b'#', path).unwrap_or(path.len())], false) {
        path if path.starts_with(b"/") => path,
        path if path.is_empty() => Cow::Borrowed(b"/"),
        path => Cow::Owned([b"/", &*path].concat()),
    }
}

/// What follows the authority of a URL; all of `target` if it is no URL.
pub(crate) fn after_host(target: &str) -> &str {
    let stop = |text: &str| text.bytes().position(|byte| matches!(byte, b'/' | b'?' | b'#'));
    match stop(target).map(|at| target.split_at(at)) {
        Some((scheme, rest)) if scheme.ends_with(':') && rest.starts_with("//") => {
            stop(&rest[2..]).map_or("", |at| &rest[2 + at..])
        }
        _ => target,
    }
}
