//! An answer, and the rule that gave it.

use std::borrow::Cow;
use std::fmt;

/// Whether a path may be fetched, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict<'a> {
    pub(crate) rule: Option<Rule<'a>>,
}

impl<'a> Verdict<'a> {
    /// Whether the path may be fetched.
    pub fn is_allowed(&self) -> bool {
        self.rule.is_none_or(|rule| rule.allow)
    }

    /// The deciding rule. There is none if no rule matches, nor for `/robots.txt` itself.
    pub fn rule(&self) -> Option<Rule<'a>> {
        self.rule
    }
}

/// An `Allow` or `Disallow` line. It displays as `line 2: Disallow: /docs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rule<'a> {
    pub(crate) line: u32,
    pub(crate) allow: bool,
    /// Empty if the line is the usual key and then the pattern.
    pub(crate) written: &'a [u8],
    pub(crate) pattern: &'a [u8],
}

pub(crate) fn usual_key(allow: bool) -> &'static str {
    if allow { "Allow: " } else { "Disallow: " }
}

impl<'a> Rule<'a> {
    /// The number of the line, from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// True for `Allow`, false for `Disallow`.
    pub fn is_allow(&self) -> bool {
        self.allow
    }

    /// The pattern as it is matched, with its percent-encoding normalised.
    pub fn pattern(&self) -> &'a str {
        // The normal form is ASCII.
        str::from_utf8(self.pattern).unwrap_or_default()
    }

    /// The line as the site wrote it, without its comment.
    pub fn text(&self) -> Cow<'a, str> {
        match self.written {
            [] => Cow::Owned([usual_key(self.allow), self.pattern()].concat()),
            written => String::from_utf8_lossy(written),
        }
    }
}

impl fmt::Display for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.text())
    }
}

impl fmt::Debug for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rule").field("line", &self.line).field("text", &self.text()).finish()
    }
}
