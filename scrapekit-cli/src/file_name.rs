//! A file name for any URL.

use sha1::{Digest, Sha1};
use url::Url;

/// Recognisable by its start, and distinct by the digest of the whole URL. It is short and made of
/// lower-case ASCII, so it is safe on any file system and in any shell.
pub(crate) fn for_url(url: &Url) -> String {
    let (stem, extension) = match url.path().rsplit_once('.') {
        Some((stem, end))
            if (1..=5).contains(&end.len()) && end.bytes().all(|b| b.is_ascii_alphanumeric()) =>
        {
            (stem, Some(end))
        }
        _ => (url.path(), None),
    };
    let text = format!("{} {stem}", url.host_str().unwrap_or_default());
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name: String = words.flat_map(|word| word.chars().chain(['-'])).take(100).collect();
    name.extend(Sha1::digest(url.as_str())[..10].iter().map(|byte| format!("{byte:02x}")));
    name.extend(extension.map(|extension| format!(".{extension}")));
    name.to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn names_are_safe_and_distinct() {
        let long = format!("/{}", "é".repeat(3000));
        let paths =
            ["/", "/a", "/A", "/a/", "/a?b", "/..%2F..%2Fx", "/-rf", "/con.txt", "/a.b/c", &long];
        let name = |path| super::for_url(&format!("http://a.test{path}").parse().unwrap());
        let names: HashSet<_> = paths.map(name).into();
        assert_eq!(names.len(), paths.len());
        for name in names {
            assert!(
                name.starts_with("a-test-") && name.len() < 130 && name.matches('.').count() <= 1,
                "{name}"
            );
            assert!(
                name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.')),
                "{name}"
            );
        }
        assert!(name("/report.PDF").ends_with(".pdf"));
    }
}
