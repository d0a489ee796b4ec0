//! Telling a malformed link from one that is merely not for the web, such as `mailto:`.

use url::Url;

/// What is wrong with a trimmed `reference` that gave no http or https URL, if anything is.
pub(crate) fn fault(base: &Url, reference: &str) -> Option<String> {
    match scheme(reference).map(str::to_ascii_lowercase).as_deref() {
        None | Some("http" | "https") => {
            base.join(reference).err().map(|cause| format!("the URL is malformed: {cause}"))
        }
        Some("file") => Some("a browser opens no local file from a web page".into()),
        Some(scheme) => ["http", "https"]
            .into_iter()
            .find(|meant| is_slip(scheme.as_bytes(), meant.as_bytes()))
            .map(|meant| format!("the scheme {scheme}: looks like a misspelling of {meant}:")),
    }
}

fn scheme(reference: &str) -> Option<&str> {
    let (scheme, _) = reference.split_once(':')?;
    let is_valid = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    is_valid.then_some(scheme)
}

/// Whether one letter was added, dropped or changed, or two neighbours swapped. `ftp`, `rtsp`,
/// `sftp` and their like are two such steps away.
fn is_slip(written: &[u8], meant: &[u8]) -> bool {
    let same = written.iter().zip(meant).take_while(|(a, b)| a == b).count();
    match (&written[same..], &meant[same..]) {
        ([_, rest @ ..], meant) if rest == meant => true,
        (written, [_, rest @ ..]) if written == rest => true,
        ([_, one @ ..], [_, other @ ..]) if one == other => true,
        ([a, b, one @ ..], [c, d, other @ ..]) => (a, b) == (d, c) && one == other,
        _ => false,
    }
}
