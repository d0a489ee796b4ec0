//! The parameters that a robots.txt says do not change a page.

use std::sync::Arc;

use robots_rfc9309::{CleanParam, Robots};

/// Each link is compared with them, so further records are ignored.
const MAX_RECORDS: usize = 1000;

/// The `Clean-param` records of a robots.txt. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub struct CleanParams(Option<Arc<[CleanParam]>>);

impl CleanParams {
    pub(super) fn new(robots: &Robots<'_>) -> Self {
        let records: Vec<_> = robots.clean_params().take(MAX_RECORDS).collect();
        Self((!records.is_empty()).then(|| records.into()))
    }

    /// Whether there is no record.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether a record names this parameter for a path or a URL.
    pub fn names(&self, param: &str, path: &str) -> bool {
        self.records().any(|it| it.params().iter().any(|name| name == param) && it.applies_to(path))
    }

    pub(super) fn weight(&self) -> usize {
        let names = self.records().flat_map(CleanParam::params).map(String::as_str);
        names.chain(self.records().filter_map(CleanParam::path)).map(|text| 50 + text.len()).sum()
    }

    fn records(&self) -> impl Iterator<Item = &CleanParam> {
        self.0.iter().flat_map(|records| records.iter())
    }
}
