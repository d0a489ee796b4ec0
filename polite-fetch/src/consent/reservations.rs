//! What a site refuses for one URL, and where it says so.

use http::{HeaderMap, header};
use robots_rfc9309::{Preference, Record, Robots};

use super::purpose::Purposes;
use super::vocabulary::{self, HEADERS, RECORDS};
use crate::{Blocked, Place};

/// Finds the meta tags of a page that reserve it, as `page_links::reservations` does. It is given
/// the product token, the `Content-Type` and the body. It returns each tag's name and word, such as
/// `("robots", "noai")`.
pub type MetaReader = fn(&str, Option<&str>, &[u8]) -> Vec<(&'static str, &'static str)>;

/// What a request is made for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Intention {
    pub(crate) purposes: Purposes,
    pub(crate) meta_reader: Option<MetaReader>,
}

impl Intention {
    /// Whether the head of an answer refuses a purpose. `sent` are the headers of its request.
    pub(crate) fn is_refused_by(self, headers: &HeaderMap, sent: &HeaderMap) -> bool {
        let found = || Reservations::default().with_headers(headers, Self::product_token(sent));
        !self.purposes.is_empty() && found().refusal(self.purposes).is_some()
    }

    /// The reader, if a meta tag could refuse a purpose.
    pub(crate) fn needed_reader(self) -> Option<MetaReader> {
        self.meta_reader.filter(|_| !(self.purposes & vocabulary::in_meta_tags()).is_empty())
    }

    pub(crate) fn product_token(sent: &HeaderMap) -> &str {
        let user_agent =
            sent.get(header::USER_AGENT).and_then(|value| str::from_utf8(value.as_bytes()).ok());
        robots_rfc9309::product_token(user_agent.unwrap_or_default())
    }
}

/// A line of robots.txt that states a preference to this crawler.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// Its place in [`RECORDS`].
    record: usize,
    preference: Preference,
    specificity: usize,
    named: Purposes,
    refusal: Blocked,
}

impl Line {
    pub(crate) fn all(robots: &Robots<'_>, product_token: &str) -> Vec<Self> {
        let kind = |found: &Record<'_>| {
            RECORDS.iter().position(|name| name.eq_ignore_ascii_case(found.key()))
        };
        let line = |found| {
            let record = kind(&found)?;
            let preference = Preference::parse(found.value().as_bytes())?;
            let (named, reserved) = vocabulary::read(&preference);
            let text = format!("{}: {}", found.key(), found.value());
            let refusal = Blocked::new(Place::Robots(found.line()), text, reserved);
            Some(Self { record, specificity: preference.specificity(), preference, named, refusal })
        };
        // Few files have any, and choosing the groups takes two more passes.
        match robots.records().any(|found| kind(&found).is_some()) {
            true => robots.records_for(product_token).filter_map(line).collect(),
            false => Vec::new(),
        }
    }

    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>() + 100 + 2 * self.refusal.text.len()
    }
}

/// The statements by which a site refuses purposes for a URL. Any one of them is enough.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reservations(Vec<Blocked>);

impl Reservations {
    /// For each kind of record and each purpose, the longest pattern that speaks of it holds. Of
    /// equal ones, a refusal does.
    pub(crate) fn in_robots(lines: &[Line], path: &str) -> Self {
        let mut applying: Vec<_> =
            lines.iter().filter(|line| line.preference.applies_to(path)).collect();
        applying.sort_by_key(|line| (line.record, std::cmp::Reverse(line.specificity)));
        let mut found = Self::default();
        for of_record in applying.chunk_by(|a, b| a.record == b.record) {
            let mut settled = Purposes::default();
            for equals in of_record.chunk_by(|a, b| a.specificity == b.specificity) {
                for Line { refusal, .. } in equals {
                    let is_open = |purpose: &_| !settled.contains(*purpose);
                    let reserved = refusal.reserved.iter().filter(is_open).collect();
                    found.add(reserved, || refusal.clone());
                }
                settled = equals.iter().map(|line| line.named).chain([settled]).collect();
            }
        }
        found
    }

    /// Adds what the headers of an answer say to the crawler with this product token.
    pub fn with_headers(mut self, headers: &HeaderMap, product_token: &str) -> Self {
        for name in headers.keys() {
            let Some((written, field)) =
                HEADERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.as_str()))
            else {
                continue;
            };
            let values =
                headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            let values: Vec<_> = values.collect();
            let text = values.join(", ");
            let reserved = match field {
                Some(field) => {
                    let words = values.iter().flat_map(|value| words_for(value, product_token));
                    words.map(|word| vocabulary::reserved_by(field, word)).collect()
                }
                None => Preference::parse(text.as_bytes())
                    .map(|found| vocabulary::read(&found).1)
                    .unwrap_or_default(),
            };
            self.add(reserved, || {
                Blocked::new(Place::Header, format!("{written}: {text}"), reserved)
            });
        }
        self
    }

    /// Adds what a page's meta tags say, each as a [`MetaReader`] gives it.
    pub fn with_meta_tags<'a>(
        mut self,
        tags: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        for (name, word) in tags {
            let reserved = vocabulary::reserved_by(name, word);
            self.add(reserved, || {
                Blocked::new(Place::MetaTag, format!("{name}: {word}"), reserved)
            });
        }
        self
    }

    /// The purposes that are refused.
    pub fn purposes(&self) -> Purposes {
        self.0.iter().map(|refusal| refusal.reserved).collect()
    }

    /// The first statement that refuses one of `stated`.
    pub fn refusal(&self, stated: Purposes) -> Option<Blocked> {
        let first = self.0.iter().find(|refusal| !(refusal.reserved & stated).is_empty())?;
        Some(Blocked { reserved: self.purposes(), ..first.clone() })
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub(super) fn with(mut self, refusal: Option<Blocked>) -> Self {
        self.0.extend(refusal);
        self
    }

    /// A statement that adds no purpose is not kept, so there are three at most.
    fn add(&mut self, reserved: Purposes, statement: impl FnOnce() -> Blocked) {
        if self.purposes() | reserved != self.purposes() {
            self.0.push(Blocked { reserved, ..statement() });
        }
    }
}

/// The words of a header's list, but those that follow another crawler's name and a colon.
fn words_for<'a>(value: &'a str, product_token: &'a str) -> impl Iterator<Item = &'a str> {
    let mut is_for_us = true;
    let items = value.split([',', ';']).filter_map(move |item| {
        let (name, words) =
            item.split_once(':').map_or(("", item), |(name, words)| (name.trim(), words));
        // `max-snippet: 20` and a date name no crawler.
        let is_directive = name.is_empty() || name.starts_with("max-") || name.contains([' ', '_']);
        if !is_directive {
            is_for_us =
                [product_token, "*", "robots"].iter().any(|ours| ours.eq_ignore_ascii_case(name));
        }
        is_for_us.then_some(words)
    });
    items.flat_map(str::split_whitespace)
}
