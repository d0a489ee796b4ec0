//! `Clean-param`.

use crate::{normal, pattern::Pattern};

/// A `Clean-param` record, such as `ref&sid /forum/*.php`: query parameters that do not change a
/// page, and where that holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CleanParam {
    params: Vec<String>,
    path: Option<String>,
}

impl CleanParam {
    /// The names of the parameters.
    pub fn params(&self) -> &[String] {
        &self.params
    }

    /// The pattern of the paths concerned; `None` for the whole site.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// Whether it concerns this path or URL.
    pub fn applies_to(&self, path: &str) -> bool {
        self.path().is_none_or(|pattern| Pattern::applies(pattern, &normal::path(path)))
    }

    pub(crate) fn parse(value: &[u8]) -> Option<Self> {
        let mut words = str::from_utf8(value).ok()?.split_whitespace();
        let names = words.next()?.split('&').filter(|name| !name.is_empty());
        let params: Vec<String> = names.map(str::to_owned).collect();
        (!params.is_empty()).then(|| Self { params, path: words.next().map(str::to_owned) })
    }
}
