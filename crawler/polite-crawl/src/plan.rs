//! What to crawl: the settings that a crawl remembers, and that a fleet shares.

use polite_fetch::{ByHost, HostPacing, Purposes};
use serde::{Deserialize, Serialize};

use crate::progress::SettingChange;

/// Which URLs belong to a crawl. Where a seed itself redirects to counts as a seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scope {
    /// The seeds' hosts, on any port.
    #[default]
    Host,
    /// The seeds' registrable domains, with all their subdomains.
    Domain,
    /// What lies in or below a seed's folder. A last segment without a dot counts as a folder.
    Prefix,
    /// Everything.
    Any,
}

/// Which HTML pages a browser renders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Render {
    /// Those with little text, and with scripts or a framework's marks.
    Auto,
    /// All.
    Always,
}

/// Stored as JSON. `None` is a setting that was not given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Plan {
    pub(crate) scope: Option<Scope>,
    pub(crate) include: Option<Vec<String>>,
    pub(crate) exclude: Option<Vec<String>>,
    pub(crate) max_depth: Option<u32>,
    pub(crate) max_pages: Option<u64>,
    pub(crate) max_pages_per_host: Option<u64>,
    pub(crate) host_pages: Option<ByHost<u64>>,
    pub(crate) host_pacing: Option<HostPacing>,
    pub(crate) trap_limit: Option<u32>,
    pub(crate) ignore_params: Option<Vec<String>>,
    pub(crate) sitemaps: Option<bool>,
    pub(crate) assets: Option<bool>,
    pub(crate) render: Option<Render>,
    pub(crate) archive: Option<bool>,
    pub(crate) purposes: Option<Purposes>,
    /// It keeps an outline of each page, and reads only the bodies that those need.
    #[serde(skip)]
    pub(crate) keeps_outlines: bool,
    /// It follows only redirects, and waits for no host that is down.
    #[serde(skip)]
    pub(crate) only_asks: bool,
    /// It has a login or cookies, so what sites set may be a session.
    #[serde(skip)]
    pub(crate) has_secrets: bool,
}

impl Plan {
    /// Fills in what was not given.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            scope: self.scope.or(other.scope),
            include: self.include.or(other.include),
            exclude: self.exclude.or(other.exclude),
            max_depth: self.max_depth.or(other.max_depth),
            max_pages: self.max_pages.or(other.max_pages),
            max_pages_per_host: self.max_pages_per_host.or(other.max_pages_per_host),
            host_pages: self.host_pages.or(other.host_pages),
            host_pacing: self.host_pacing.or(other.host_pacing),
            trap_limit: self.trap_limit.or(other.trap_limit),
            ignore_params: self.ignore_params.or(other.ignore_params),
            sitemaps: self.sitemaps.or(other.sitemaps),
            assets: self.assets.or(other.assets),
            render: self.render.or(other.render),
            archive: self.archive.or(other.archive),
            purposes: self.purposes.or(other.purposes),
            ..self
        }
    }

    pub(crate) fn purposes(&self) -> Purposes {
        self.purposes.unwrap_or_default()
    }

    pub(crate) fn page_limit(&self, host: &str) -> Option<u64> {
        let own = self.host_pages.as_ref().and_then(|limits| limits.get(host));
        own.copied().or(self.max_pages_per_host)
    }

    pub(crate) fn limits_hosts(&self) -> bool {
        self.max_pages_per_host.is_some() || self.host_pages.is_some()
    }

    pub(crate) fn trap_limit(&self) -> u32 {
        self.trap_limit.unwrap_or(300)
    }

    pub(crate) fn reads_sitemaps(&self) -> bool {
        self.sitemaps == Some(true)
    }

    pub(crate) fn archives(&self) -> bool {
        self.archive != Some(false)
    }

    pub(crate) fn changes_from(&self, earlier: &Self) -> Vec<SettingChange> {
        let pairs = earlier.in_words().into_iter().zip(self.in_words());
        let change = |((name, before), (_, now))| SettingChange { name, before, now };
        pairs.filter(|(before, now)| before != now).map(change).collect()
    }

    /// A setting that was not given reads like its default.
    fn in_words(&self) -> [(&'static str, String); 16] {
        let pacing = self.host_pacing.clone().unwrap_or_default();
        let limit = |limit: Option<u64>| limit.map_or("none".into(), |limit| limit.to_string());
        let switch = |is_on| String::from(if is_on { "on" } else { "off" });
        let list = |patterns: &Option<Vec<String>>| match patterns.as_deref() {
            None | Some([]) => "none".into(),
            Some(patterns) => format!("'{}'", patterns.join("' '")),
        };
        [
            ("scope", format!("{:?}", self.scope.unwrap_or_default()).to_lowercase()),
            ("include", list(&self.include)),
            ("exclude", list(&self.exclude)),
            ("max_depth", limit(self.max_depth.map(u64::from))),
            ("max_pages", limit(self.max_pages)),
            ("max_pages_per_host", limit(self.max_pages_per_host)),
            ("max_pages_for", by_host(&self.host_pages.clone().unwrap_or_default())),
            ("delay_for", by_host(&pacing.delays)),
            ("per_host_for", by_host(&pacing.per_host)),
            ("trap_limit", self.trap_limit().to_string()),
            ("ignore_param", list(&self.ignore_params)),
            ("sitemaps", switch(self.reads_sitemaps())),
            ("assets", switch(self.assets == Some(true))),
            ("render", self.render.map_or("off".into(), |it| format!("{it:?}").to_lowercase())),
            ("archive", switch(self.archives())),
            ("purpose", self.purposes.map_or("none".into(), |purposes| purposes.to_string())),
        ]
    }

    pub(crate) fn admits_the_same(&self, other: &Self) -> bool {
        (self.scope.unwrap_or_default(), &self.include, &self.exclude, self.max_depth)
            == (other.scope.unwrap_or_default(), &other.include, &other.exclude, other.max_depth)
            && self.ignore_params == other.ignore_params
    }
}

fn by_host(values: &ByHost<impl std::fmt::Debug>) -> String {
    let each: Vec<_> = values.iter().map(|(hosts, value)| format!("{hosts} {value:?}")).collect();
    if each.is_empty() { "none".into() } else { each.join(", ") }
}
