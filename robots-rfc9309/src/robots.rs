//! A whole file.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::agent::{Address, product_token};
use crate::extension::{CleanParam, Preference, Sitemap, VisitTime};
use crate::line::{Key, Line, Lines};
use crate::lint::{self, Finding};
use crate::record::{self, Group, Record};
use crate::rules::Rules;
use crate::select;
use crate::text::Text;

/// A robots.txt file.
///
/// It borrows the bytes, and each method reads them in one or two passes. What a crawler keeps is
/// the [`Rules`] from [`for_agent`](Self::for_agent), which own their data.
#[derive(Clone, Debug)]
pub struct Robots<'a> {
    text: Text<'a>,
}

impl<'a> Robots<'a> {
    /// Takes any bytes or text, and never fails. Reads up to [`MAX_SIZE`](crate::MAX_SIZE).
    pub fn parse<T: AsRef<[u8]> + ?Sized>(file: &'a T) -> Self {
        Self { text: Text::decode(file.as_ref()) }
    }

    /// Copies the bytes, so that the file can outlive them.
    pub fn into_owned(self) -> Robots<'static> {
        let Text { bytes, was_utf16 } = self.text;
        Robots { text: Text { bytes: Cow::Owned(bytes.into_owned()), was_utf16 } }
    }

    /// Compiles the rules for a crawler, given its user agent or just its product token.
    ///
    /// All groups that name the crawler merge. The `*` groups serve only if there is none.
    pub fn for_agent(&self, user_agent: &str) -> Rules {
        select::rules_for(self.lines(), product_token(user_agent))
    }

    /// Every product token that has a group, in lower case, once each, in order of appearance.
    pub fn agents(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let mut agents = Vec::new();
        for group in self.groups() {
            agents.extend(group.agents().iter().filter(|&a| seen.insert(a.clone())).cloned());
        }
        agents
    }

    /// Every record, with its line and group.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        record::grouped(self.lines()).filter(|record| !record.line.name.is_empty())
    }

    /// The records of the groups that apply to a crawler.
    pub fn records_for(&self, user_agent: &str) -> impl Iterator<Item = Record<'_>> + use<'_, 'a> {
        let token = product_token(user_agent);
        let groups: Vec<(Address, u32)> =
            self.groups().map(|group| (group.address(token), group.line())).collect();
        let closest = groups.iter().map(|g| g.0).fold(Address::Everyone, Address::max);
        let chosen: HashSet<u32> = groups.iter().filter(|g| g.0 == closest).map(|g| g.1).collect();
        self.records()
            .filter(move |r| r.group().is_some_and(|group| chosen.contains(&group.line())))
    }

    /// The `Sitemap` records. They belong to no group.
    pub fn sitemaps(&self) -> impl Iterator<Item = Sitemap<'_>> {
        self.with_key(Key::Sitemap).map(Sitemap::new)
    }

    /// The first `Host` record: the mirror that the site prefers.
    pub fn host(&self) -> Option<Cow<'_, str>> {
        self.with_key(Key::Host).next().map(|line| String::from_utf8_lossy(line.value))
    }

    /// The `Clean-param` records. They belong to no group.
    pub fn clean_params(&self) -> impl Iterator<Item = CleanParam> {
        self.with_key(Key::CleanParam).filter_map(|line| CleanParam::parse(line.value))
    }

    /// The URLs of the RSL licences for a crawler: the `License` records of its groups, or, if
    /// those have none, the ones that stand in no group.
    pub fn licenses(&self, user_agent: &str) -> Vec<Cow<'_, str>> {
        let own: Vec<Cow<'_, str>> =
            self.values_for(user_agent, Key::License).map(String::from_utf8_lossy).collect();
        if !own.is_empty() {
            return own;
        }
        let ungrouped = self.records().take_while(|record| record.group().is_none());
        ungrouped.filter(|r| r.line.key == Key::License).map(|r| r.value()).collect()
    }

    /// The `Visit-time` records for a crawler.
    pub fn visit_times(&self, user_agent: &str) -> Vec<VisitTime> {
        self.values_for(user_agent, Key::VisitTime).filter_map(VisitTime::parse).collect()
    }

    /// The `Content-Signal` records for a crawler.
    pub fn content_signals(&self, user_agent: &str) -> Vec<Preference> {
        self.values_for(user_agent, Key::ContentSignal).filter_map(Preference::parse).collect()
    }

    /// The `Content-Usage` records for a crawler.
    pub fn content_usage(&self, user_agent: &str) -> Vec<Preference> {
        self.values_for(user_agent, Key::ContentUsage).filter_map(Preference::parse).collect()
    }

    /// The mistakes in the file, in the order of their lines.
    pub fn lint(&self) -> Vec<Finding> {
        lint::lint(&self.text)
    }

    fn lines(&self) -> Lines<'_> {
        Lines::new(&self.text.bytes)
    }

    fn groups(&self) -> impl Iterator<Item = Group> {
        self.records().filter_map(|r| r.group().filter(|group| group.line() == r.line()).cloned())
    }

    fn with_key(&self, key: Key) -> impl Iterator<Item = Line<'_>> {
        self.lines().filter(move |line| line.key == key && !line.value.is_empty())
    }

    fn values_for(&self, user_agent: &str, key: Key) -> impl Iterator<Item = &[u8]> + use<'_, 'a> {
        let lines = self.records_for(user_agent).map(|record| record.line);
        lines.filter(move |line| line.key == key && !line.value.is_empty()).map(|line| line.value)
    }
}
