//! The shapes of URLs.

use xxhash_rust::xxh3::Xxh3;

use super::rules::origin_of;

/// A pattern names so many folders of a path.
const FOLDERS: usize = 2;

/// A URL's pattern, in parts. Each comes with its regular expression, unless it stands for itself.
pub(crate) fn pattern_parts(url: &str) -> Vec<(&str, Option<&'static str>)> {
    let origin = origin_of(url);
    let (path, query) = url[origin.len()..]
        .split_once('?')
        .map_or((&url[origin.len()..], None), |(path, query)| (path, Some(query)));
    let step = |name| match str::contains(name, |c: char| c.is_ascii_digit()) {
        true => ("*", Some("[^/?]*[0-9][^/?]*")),
        false => (name, None),
    };
    let mut parts = vec![(origin, None)];
    let mut steps = path.splitn(FOLDERS + 2, '/').skip(1).peekable();
    while let Some(name) = steps.next() {
        parts.push(("/", None));
        parts.push(match steps.peek() {
            None if name.contains('/') => ("**", Some("[^?]*/[^?]*")),
            None if query.is_none() => ("*", Some("[^/?]*")),
            _ => step(name),
        });
    }
    parts.push(if query.is_some() { ("?*", Some(r"\?")) } else { ("", Some("$")) });
    parts
}

/// A hash of a URL's pattern, of the length of its path, and of whether that ends in a mere number. It
/// mostly tells a list from what it lists.
pub(super) fn shape(url: &str) -> u32 {
    let path = url.split('?').next().unwrap_or(url);
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let is_number = !name.split('.').next().unwrap_or(name).contains(char::is_alphabetic);
    let mut hasher = Xxh3::new();
    pattern_parts(url).into_iter().for_each(|(part, _)| hasher.update(part.as_bytes()));
    hasher.update(&[path.matches('/').count() as u8, is_number.into()]);
    hasher.digest() as u32
}
