//! The stored form of [`Rules`]. The index is rebuilt on loading, so no input can corrupt it.

use std::borrow::Cow;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::pattern::Pattern;
use crate::{MAX_SIZE, RequestRate, Rule, Rules, normal};

#[derive(Serialize, Deserialize)]
struct StoredRule<'a> {
    line: u32,
    allow: bool,
    pattern: Cow<'a, str>,
    /// Empty for the usual spelling.
    written: Cow<'a, str>,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    rules: Vec<StoredRule<'a>>,
    crawl_delay: Option<Duration>,
    request_rate: Option<RequestRate>,
}

impl Serialize for Rules {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rules = self.iter().map(|rule| StoredRule {
            line: rule.line,
            allow: rule.allow,
            pattern: rule.pattern().into(),
            written: String::from_utf8_lossy(rule.written),
        });
        let crawl_delay = self.crawl_delay;
        let request_rate = self.request_rate;
        Stored { rules: rules.collect(), crawl_delay, request_rate }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Rules {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let bytes = stored.rules.iter().map(|r| r.pattern.len() + r.written.len()).sum();
        // Decoding and escaping make a file's text at most six times as long.
        if bytes > 8 * MAX_SIZE {
            return Err(D::Error::custom("more rules than a robots.txt can hold"));
        }
        let mut rules = Self::with_capacity(stored.rules.len(), bytes);
        for StoredRule { line, allow, pattern, written } in &stored.rules {
            let pattern = pattern.as_bytes();
            let written = written.as_bytes();
            if !Pattern::can_match(pattern) || !pattern.iter().all(u8::is_ascii_graphic) {
                return Err(D::Error::custom(format!("the pattern of line {line} is not valid")));
            }
            let rule = Rule { line: *line, allow: *allow, written, pattern };
            rules.push(rule, normal::is_plain(pattern));
        }
        rules.crawl_delay = stored.crawl_delay;
        rules.request_rate = stored.request_rate;
        Ok(rules)
    }
}
