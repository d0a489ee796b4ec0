//! The compiled rules for one crawler.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use crate::extension::RequestRate;
use crate::index::Index;
use crate::line::{Key, Line};
use crate::normal;
use crate::pattern::Pattern;
use crate::verdict::{Rule, Verdict, usual_key};

/// A rule's place in [`Rules::text`]. Its line as written, kept only if it is not the usual
/// spelling of the rule, runs from the end of the rule before up to `pattern`.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    pattern: u32,
    end: u32,
    line: u32,
    allow: bool,
    literal: bool,
}

/// What a robots.txt asks of one crawler, ready to answer for any path.
///
/// Made by [`Robots::for_agent`](crate::Robots::for_agent). The default allows everything. With the
/// `serde` feature it can be stored and loaded.
#[derive(Clone, Default)]
pub struct Rules {
    text: Vec<u8>,
    entries: Index<Entry>,
    pub(crate) crawl_delay: Option<Duration>,
    pub(crate) request_rate: Option<RequestRate>,
}

impl Rules {
    /// Whether the crawler may fetch `path`: a path with its query, or a whole URL.
    ///
    /// It allocates only for a path that is not yet in normal form, such as one with a raw space.
    pub fn allows(&self, path: &str) -> bool {
        self.decide(path).is_none_or(|rule| self.entries.get(rule).allow)
    }

    /// Like [`allows`](Self::allows), with the rule that decided.
    pub fn verdict(&self, path: &str) -> Verdict<'_> {
        Verdict { rule: self.decide(path).map(|rule| self.rule(rule)) }
    }

    /// The largest `Crawl-delay` addressed to the crawler.
    pub fn crawl_delay(&self) -> Option<Duration> {
        self.crawl_delay
    }

    /// The slowest `Request-rate` addressed to the crawler.
    pub fn request_rate(&self) -> Option<RequestRate> {
        self.request_rate
    }

    /// The time to leave between requests: enough for both the delay and the rate.
    pub fn interval(&self) -> Option<Duration> {
        self.crawl_delay.max(self.request_rate.map(RequestRate::interval))
    }

    /// The rules that can match some path, in the order of the file.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Rule<'_>> {
        (0..self.entries.len()).map(|rule| self.rule(rule))
    }

    /// Compiles `Allow` and `Disallow` lines whose patterns can match.
    pub(crate) fn compile(lines: &[Line<'_>]) -> Self {
        let bytes = lines.iter().map(|line| line.value.len()).sum();
        let mut rules = Self::with_capacity(lines.len(), bytes);
        for line in lines {
            let allow = line.key == Key::Allow;
            let literal = normal::is_plain(line.value);
            let pattern =
                if literal { Cow::Borrowed(line.value) } else { normal::pattern(line.value) };
            let key = &line.text[..line.text.len() - line.value.len()];
            // A comparison with a constant needs no call.
            let is_usual = |allow| key == usual_key(allow).as_bytes();
            let usual = matches!(pattern, Cow::Borrowed(_)) && (is_usual(false) || is_usual(true));
            let written = if usual { &[] } else { line.text };
            rules.push(Rule { line: line.number, allow, written, pattern: &pattern }, literal);
        }
        rules.text.shrink_to_fit();
        rules
    }

    pub(crate) fn with_capacity(rules: usize, bytes: usize) -> Self {
        Self {
            text: Vec::with_capacity(bytes),
            entries: Index::with_capacity(rules),
            ..Self::default()
        }
    }

    /// `literal` promises a pattern without wildcards, which is quicker to file and to match.
    #[inline]
    pub(crate) fn push(&mut self, rule: Rule<'_>, literal: bool) {
        if !rule.written.is_empty() {
            self.text.extend_from_slice(rule.written);
        }
        let pattern = self.text.len() as u32;
        self.text.extend_from_slice(rule.pattern);
        let end = self.text.len() as u32;
        let entry = Entry { pattern, end, line: rule.line, allow: rule.allow, literal };
        if literal {
            self.entries.push_literal(rule.pattern, entry);
        } else {
            self.entries.push_wildcard(Pattern::new(rule.pattern), entry);
        }
    }

    fn decide(&self, path: &str) -> Option<usize> {
        if self.entries.len() == 0 {
            return None;
        }
        match &*normal::path(path) {
            b"/robots.txt" => None,
            path => self.best_match(path),
        }
    }

    /// The longest rule that matches; of equals an `Allow`, and then the earliest.
    pub(crate) fn best_match(&self, path: &[u8]) -> Option<usize> {
        let mut best = None;
        let mut best_rank = 0;
        self.entries.candidates(path, |rule| {
            let entry = self.entries.get(rule);
            let pattern = &self.text[entry.pattern as usize..entry.end as usize];
            let rank = (pattern.len() as u64) << 33
                | u64::from(entry.allow) << 32
                | u64::from(!(rule as u32));
            let matches = || match entry.literal {
                true => path.starts_with(pattern),
                false => Pattern::new(pattern).matches(path),
            };
            if rank > best_rank && matches() {
                best = Some(rule);
                best_rank = rank;
            }
        });
        best
    }

    pub(crate) fn rule(&self, rule: usize) -> Rule<'_> {
        let entry = self.entries.get(rule);
        let start = rule.checked_sub(1).map_or(0, |before| self.entries.get(before).end);
        Rule {
            line: entry.line,
            allow: entry.allow,
            written: &self.text[start as usize..entry.pattern as usize],
            pattern: &self.text[entry.pattern as usize..entry.end as usize],
        }
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rules")
            .field("rules", &self.iter().collect::<Vec<Rule<'_>>>())
            .field("crawl_delay", &self.crawl_delay)
            .field("request_rate", &self.request_rate)
            .finish()
    }
}
