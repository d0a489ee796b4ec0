//! `Content-Signal` and `Content-Usage`.

use crate::{normal, pattern::Pattern};

/// What a site says its content may be used for.
///
/// Both records have this shape, with different words: Cloudflare's
/// `Content-Signal: search=yes, ai-train=no`, and the IETF AI Preferences draft's
/// `Content-Usage: /open/ train-ai=y`. Where several apply to a path, the longest pattern holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Preference {
    path: Option<String>,
    uses: Vec<(String, bool)>,
}

impl Preference {
    /// One that allows or refuses a single use for the paths that match a pattern.
    pub fn new(pattern: &str, usage: &str, is_allowed: bool) -> Self {
        Self { path: Some(pattern.into()), uses: vec![(usage.to_ascii_lowercase(), is_allowed)] }
    }

    /// The pattern of the paths concerned; `None` for the whole site.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// How specific its pattern is: the length in normal form, as for a rule. 0 for the whole site.
    pub fn specificity(&self) -> usize {
        self.path().map_or(0, |pattern| normal::pattern(pattern.as_bytes()).len())
    }

    /// Whether it concerns this path or URL.
    pub fn applies_to(&self, path: &str) -> bool {
        self.path().is_none_or(|pattern| Pattern::applies(pattern, &normal::path(path)))
    }

    /// Whether a use is allowed. `None` means that the site does not say.
    pub fn allows(&self, usage: &str) -> Option<bool> {
        self.uses().filter(|(name, _)| name.eq_ignore_ascii_case(usage)).last().map(|found| found.1)
    }

    /// Each use that is named, in lower case, and whether it is allowed.
    pub fn uses(&self) -> impl Iterator<Item = (&str, bool)> {
        self.uses.iter().map(|(name, allowed)| (name.as_str(), *allowed))
    }

    /// Reads the value of a record, or of such a header. `None` if it names no use.
    pub fn parse(value: &[u8]) -> Option<Self> {
        let text = str::from_utf8(value).ok()?;
        let (path, list) = match text.split_once([' ', '\t']) {
            Some((path, list)) if Pattern::can_match(value) => (Some(path), list),
            _ => (None, text),
        };
        let read = |item: &str| -> Option<(String, bool)> {
            // As in any structured field, parameters may follow a semicolon.
            let (name, answer) = item.split(';').next()?.split_once('=')?;
            let allowed = match answer.trim().to_ascii_lowercase().as_str() {
                "y" | "yes" | "allow" => true,
                "n" | "no" | "disallow" => false,
                _ => return None,
            };
            Some((name.trim().to_ascii_lowercase(), allowed))
        };
        let uses: Vec<(String, bool)> = list.split(',').filter_map(read).collect();
        (!uses.is_empty()).then(|| Self { path: path.map(str::to_owned), uses })
    }
}
