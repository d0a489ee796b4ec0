//! The user's regular expressions, and the links that a login must not follow.

use regex::{Regex, RegexSet};

use super::words::harmful_part;
use crate::page::Reference;
use crate::plan::Plan;
use crate::tag::{Kind, Tag};
use crate::{Error, Reason, Result};

/// Regular expressions that choose URLs, as [`include`](crate::CrawlBuilder::include) and
/// [`exclude`](crate::CrawlBuilder::exclude) do for a crawl.
#[derive(Clone, Debug)]
pub struct Patterns {
    include: Option<RegexSet>,
    exclude: Option<RegexSet>,
    has_login: bool,
}

impl Patterns {
    /// Compiles both lists. Either may be empty.
    ///
    /// # Errors
    /// [`Error::Settings`] names a pattern that is no regular expression.
    pub fn compile(include: &[String], exclude: &[String]) -> Result<Self> {
        let (include, exclude) = (compile("include", include)?, compile("exclude", exclude)?);
        Ok(Self { include, exclude, has_login: false })
    }

    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let include = plan.include.as_deref().unwrap_or_default();
        Self::compile(include, plan.exclude.as_deref().unwrap_or_default())
    }

    /// With a login, they also rule out what logs out or changes something.
    pub(crate) fn with_login(self, has_login: bool) -> Self {
        Self { has_login, ..self }
    }

    /// Whether `url` matches no pattern to exclude, and one to include if there are any.
    pub fn allows(&self, url: &str) -> bool {
        self.rule_out(url, Tag::default()).is_none()
    }

    /// Whether a check leaves a link out. It counts with its fragment and without, under the `name`
    /// that a finding would give it.
    pub(crate) fn excuses(&self, link: &Reference, name: impl Fn(&str) -> String) -> bool {
        self.exclude.is_some()
            && [&*link.url, &link.target()].iter().any(|it| self.excludes(&name(it)))
    }

    fn excludes(&self, url: &str) -> bool {
        self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(url))
    }

    /// Why they rule out a URL, if they do.
    pub(super) fn rule_out(&self, url: &str, tag: Tag) -> Option<Reason> {
        // A page needs its assets whatever they are called.
        let is_page = tag.kind == Kind::Page && !tag.seed;
        if self.excludes(url) {
            Some(Reason::Excluded)
        } else if is_page && self.include.as_ref().is_some_and(|include| !include.is_match(url)) {
            Some(Reason::NotIncluded)
        } else {
            (self.has_login && self.may_do_harm(url)).then_some(Reason::Harmful)
        }
    }

    /// A pattern names such a link only if it depends on the very word: `/shop/` names no `/shop/logout`.
    fn may_do_harm(&self, url: &str) -> bool {
        let Some(part) = harmful_part(url) else { return false };
        let Some(include) = &self.include else { return true };
        let without_word = include.matches(&[&url[..part.start], "x", &url[part.end..]].concat());
        include.matches(url).iter().all(|pattern| without_word.matched(pattern))
    }

    /// Why they rule out a page or an asset that is queued already, if they do.
    pub(crate) fn rule_out_queued(&self, url: &str, tag: Tag) -> Option<Reason> {
        self.rule_out(url, tag).filter(|_| !tag.seed && tag.kind != Kind::Sitemap)
    }
}

fn compile(name: &str, patterns: &[String]) -> Result<Option<RegexSet>> {
    let wrong = |cause: regex::Error| {
        // The last line has the cause. Those before it draw the pattern.
        let text = cause.to_string();
        let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::Settings(match patterns.iter().find(|pattern| Regex::new(pattern).is_err()) {
            Some(pattern) => {
                let advice = match from_wildcards(pattern) {
                    Some(regex) => format!("in place of wildcards, write '{regex}'"),
                    None => cause.into(),
                };
                format!("the {name} pattern '{pattern}' must be a regular expression: {advice}")
            }
            None => format!("the {name} patterns: {cause}"),
        })
    };
    (!patterns.is_empty()).then(|| RegexSet::new(patterns).map_err(wrong)).transpose()
}

/// The regular expression for what looks like a shell's pattern.
fn from_wildcards(pattern: &str) -> Option<String> {
    let is_plain = !pattern.contains(['[', '{', '(', '\\', '|', '$']);
    let rest = pattern.strip_prefix('*').filter(|_| is_plain)?;
    let parts: Vec<_> = rest.split('*').filter(|p| !p.is_empty()).map(regex::escape).collect();
    let end = if pattern.ends_with('*') { "" } else { "$" };
    Some(if parts.is_empty() { ".*".into() } else { parts.join(".*") + end })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bad_pattern_is_explained() {
        for (pattern, ending) in
            [("*.pdf", r"write '\.pdf$'"), ("*/tag/*", "write '/tag/'"), ("(a", "unclosed group")]
        {
            let error = super::compile("exclude", &["fine".into(), pattern.into()]).unwrap_err();
            let text = error.to_string();
            assert!(text.contains("regular expression") && text.ends_with(ending), "{text}");
        }
    }
}
