//! Raw access to every `key: value` line.

use std::borrow::Cow;
use std::sync::Arc;

use crate::agent::{Address, addressee};
use crate::line::{Key, Line, Lines};

/// The crawlers that a run of `User-agent` lines addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    line: u32,
    agents: Arc<[String]>,
}

impl Group {
    /// The number of its first `User-agent` line.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Its product tokens in lower case, and `*`.
    pub fn agents(&self) -> &[String] {
        &self.agents
    }

    /// Reads the run that starts at `first`: it goes on up to the next rule.
    fn starting(first: Line<'_>, rest: Lines<'_>) -> Self {
        let run = rest.take_while(|line| !line.key.is_rule());
        let agents: Arc<[String]> = std::iter::once(first)
            .chain(run.filter(|line| line.key == Key::UserAgent))
            .map(|line| String::from_utf8_lossy(addressee(line.value)).to_lowercase())
            .filter(|agent| !agent.is_empty())
            .collect();
        Self { line: first.number, agents }
    }

    pub(crate) fn address(&self, token: &str) -> Address {
        let addresses = self.agents.iter().map(|agent| Address::of(agent.as_bytes(), token));
        addresses.max().unwrap_or_default()
    }
}

/// One `key: value` line, whether this crate knows the key or not.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    pub(crate) line: Line<'a>,
    group: Option<Group>,
}

impl<'a> Record<'a> {
    /// The number of the line, from 1.
    pub fn line(&self) -> u32 {
        self.line.number
    }

    /// The key: in its proper spelling if this crate knows it, else as written.
    pub fn key(&self) -> &'a str {
        // A name is made of ASCII.
        self.line.key.proper().unwrap_or_else(|| str::from_utf8(self.line.name).unwrap_or_default())
    }

    /// The value, without its comment.
    pub fn value(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.line.value)
    }

    /// The group it stands in; `None` above the first `User-agent` line.
    pub fn group(&self) -> Option<&Group> {
        self.group.as_ref()
    }
}

/// Each line with its group, also the lines that are no record.
pub(crate) fn grouped(mut lines: Lines<'_>) -> impl Iterator<Item = Record<'_>> {
    let mut group = None;
    let mut in_run = false;
    std::iter::from_fn(move || {
        let line = lines.next()?;
        if line.key == Key::UserAgent && !in_run {
            group = Some(Group::starting(line, lines.clone()));
            in_run = true;
        }
        in_run &= !line.key.is_rule();
        Some(Record { line, group: group.clone() })
    })
}
