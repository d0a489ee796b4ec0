//! The name of one file or folder.

use data_encoding::HEXLOWER;
use icu_normalizer::DecomposingNormalizerBorrowed;
use percent_encoding::percent_encode_byte;

/// The longest name that common file systems take, in bytes.
pub(super) const MAX_NAME: usize = 255;
/// How many hexadecimal digits follow the `~` of a marked name.
const MARK_DIGITS: usize = 20;

fn is_unsafe(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders_text || r#"/\<>:"|?*"#.contains(c)
}

/// Text in which each unsafe character, and each byte that is not UTF-8, is percent-encoded.
pub(super) fn escape(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match is_unsafe(c) {
                true => text.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte)),
                false => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(percent_encode_byte));
    }
    text
}

/// Escapes the last character where Windows would drop it, which also covers `.` and `..`, and the
/// first where Windows would open a device, or where a site could choose what Git is to run.
pub(super) fn disarm(mut name: String) -> String {
    if let Some(last @ (b'.' | b' ')) = name.bytes().last() {
        name.replace_range(name.len() - 1.., percent_encode_byte(last));
    }
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let number = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    let is_port = number.is_some_and(|n| n.chars().count() == 1 && "0123456789¹²³".contains(n));
    // The second is the short name of `.git` on Windows.
    let is_repository = [".git", "git~1", ".hg", ".svn"].contains(&&*fold(&name));
    if is_port
        || ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&&*stem)
        || is_repository
    {
        let first = name.ceil_char_boundary(1);
        let escaped: String = name.bytes().take(first).map(percent_encode_byte).collect();
        name.replace_range(..first, &escaped);
    }
    name
}

/// The same for any two names that some file system takes for one.
pub(super) fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let nfd = DecomposingNormalizerBorrowed::new_nfd();
    // HFS+ ignores these.
    let counts =
        |c: &char| !matches!(c, '\u{200C}'..='\u{200F}' | '\u{206A}'..='\u{206F}' | '\u{FEFF}');
    // One change of case would leave ẞ, ß and ss apart.
    let letters = nfd
        .normalize_iter(name.chars().filter(counts))
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase);
    nfd.normalize_iter(letters).collect()
}

/// Whether a name needs a mark even if no other wants it. One that looks marked does, or a site
/// could choose a URL that takes the name of another.
pub(super) fn needs_mark(name: &str) -> bool {
    let folded = fold(name);
    let looks_marked = folded
        .split('~')
        .skip(1)
        .any(|rest| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= MARK_DIGITS);
    looks_marked || name.len() > MAX_NAME || matches!(&*folded, "" | "." | "..")
}

/// The name with the start of `digest` before its extension, cut to fit.
pub(super) fn mark(name: &str, digest: &[u8; 32]) -> String {
    let is_extension =
        |end: &str| (1..=10).contains(&end.len()) && end.bytes().all(|b| b.is_ascii_alphanumeric());
    let dot = name.rfind('.').filter(|dot| is_extension(&name[dot + 1..]));
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let end = format!("~{}{extension}", HEXLOWER.encode(&digest[..MARK_DIGITS / 2]));
    format!("{}{end}", &stem[..stem.floor_char_boundary(MAX_NAME - end.len())])
}
