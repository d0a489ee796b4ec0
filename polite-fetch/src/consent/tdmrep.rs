//! `/.well-known/tdmrep.json`, in which a site reserves its rights to text and data mining (W3C TDMRep).

use robots_rfc9309::Preference;
use serde::Deserialize;
use serde_json::value::RawValue;
use url::{Position, Url};

use super::vocabulary;
use crate::{Blocked, Place};

const FIELD: &str = "tdm-reservation";

/// Its rules, of which the first that matches a path decides.
#[derive(Clone, Debug, Default)]
pub(crate) struct TdmRep(Vec<Preference>);

#[derive(Deserialize)]
struct Rule<'a> {
    location: String,
    #[serde(borrow, rename = "tdm-reservation")]
    reservation: &'a RawValue,
}

impl TdmRep {
    /// `None` unless it is a JSON list. An entry that is no rule is passed over.
    pub(crate) fn parse(body: &[u8]) -> Option<Self> {
        let text = scrapekit_body::text(&http::HeaderMap::new(), body);
        let rule = |entry: &RawValue| {
            let Rule { location, reservation } = serde_json::from_str(entry.get()).ok()?;
            let is_allowed = match reservation.get().trim_matches('"') {
                "0" | "false" => true,
                "1" | "true" => false,
                _ => return None,
            };
            let pattern = match Url::parse(&location) {
                Ok(url) if url.has_host() => url[Position::BeforePath..].into(),
                _ if location.starts_with(['/', '*']) => location,
                _ => format!("/{location}"),
            };
            Some(Preference::new(&pattern, FIELD, is_allowed))
        };
        let entries: Vec<&RawValue> = serde_json::from_str(&text).ok()?;
        Some(Self(entries.into_iter().filter_map(rule).collect()))
    }

    /// The rule that reserves a path, if one does.
    pub(crate) fn refusal(&self, path: &str) -> Option<Blocked> {
        let rule = self.0.iter().find(|rule| rule.applies_to(path))?;
        let pattern = rule.path().filter(|_| rule.allows(FIELD) == Some(false))?;
        Some(Blocked::new(Place::TdmRep, pattern, vocabulary::in_tdmrep()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn weight(&self) -> usize {
        self.0.iter().map(|rule| 200 + rule.path().map_or(0, str::len)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::TdmRep;

    #[test]
    fn the_first_rule_that_matches_decides() {
        let file = r#"[7, {"location": "/a"}, {"location": "/open/*", "tdm-reservation": 0},
            {"location": "https://a.test/*.pdf$", "tdm-reservation": "1", "tdm-policy": "x"},
            {"location": "café", "tdm-reservation": 1}]"#;
        let rules = TdmRep::parse(format!("\u{FEFF}{file}").as_bytes()).unwrap();
        let reserved =
            ["/a", "/open/a.pdf", "/a.pdf", "/caf%C3%A9/1"].map(|it| rules.refusal(it).is_some());
        assert_eq!(reserved, [false, false, true, true]);
        assert!(["", "<html>", "{}"].iter().all(|body| TdmRep::parse(body.as_bytes()).is_none()));
    }
}
