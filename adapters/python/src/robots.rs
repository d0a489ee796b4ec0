//! `Robots`.

use std::borrow::Cow;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use robots_rfc9309::Rules;

use crate::arguments::text_or_bytes;

/// For how many user agents the compiled rules are kept.
const KEPT_AGENTS: usize = 32;

/// A robots.txt file, read by RFC 9309.
#[pyclass(frozen, module = "polite_fetch")]
pub(crate) struct Robots {
    file: robots_rfc9309::Robots<'static>,
    compiled: Mutex<Vec<(Box<str>, Rules)>>,
}

impl Robots {
    fn with_rules<T>(&self, user_agent: Option<&str>, ask: impl FnOnce(&Rules) -> T) -> T {
        let user_agent = user_agent.unwrap_or("*");
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, rules)) = compiled.iter().find(|(agent, _)| **agent == *user_agent) {
            return ask(rules);
        }
        let rules = self.file.for_agent(user_agent);
        let answer = ask(&rules);
        compiled.truncate(KEPT_AGENTS - 1);
        compiled.insert(0, (user_agent.into(), rules));
        answer
    }
}

#[pymethods]
impl Robots {
    /// Reads any text or bytes. Lines that make no sense are skipped.
    #[staticmethod]
    fn parse(text: &Bound<'_, PyAny>) -> PyResult<Self> {
        let file = robots_rfc9309::Robots::parse(&text_or_bytes("text", text)?).into_owned();
        Ok(Self { file, compiled: Mutex::default() })
    }

    /// Whether a path with its query, or a whole URL, may be fetched. Without a user agent, the
    /// rules for `*` decide.
    #[pyo3(signature = (path, user_agent=None))]
    fn allowed(&self, path: Cow<'_, str>, user_agent: Option<Cow<'_, str>>) -> bool {
        self.with_rules(user_agent.as_deref(), |rules| rules.allows(&path))
    }

    /// The `Crawl-delay` in seconds, or None.
    #[pyo3(signature = (user_agent=None))]
    fn crawl_delay(&self, user_agent: Option<Cow<'_, str>>) -> Option<f64> {
        self.with_rules(user_agent.as_deref(), Rules::crawl_delay).map(|delay| delay.as_secs_f64())
    }

    /// The locations of the `Sitemap` lines, as written.
    #[getter]
    fn sitemaps(&self) -> Vec<String> {
        self.file.sitemaps().map(|sitemap| sitemap.as_str().to_owned()).collect()
    }
}
