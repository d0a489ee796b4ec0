//! The words of each specification, and the purposes that they stand for. No other file knows them.

use robots_rfc9309::Preference;

use super::purpose::{Purpose, Purposes};

struct Words {
    purpose: Purpose,
    /// Its names in Cloudflare's `Content-Signal`, and in the drafts of the IETF's `Content-Usage`.
    /// Sites mix them up, so each counts in both.
    uses: &'static [&'static str],
    /// The fields that reserve it, in a header or a meta tag, each with the word that does.
    fields: &'static [(&'static str, &'static str)],
}

const TABLE: [Words; 3] = [
    Words { purpose: Purpose::Search, uses: &["search"], fields: &[] },
    Words { purpose: Purpose::AiInput, uses: &["ai-input", "ai-use", "ai-output"], fields: &[] },
    Words {
        purpose: Purpose::AiTrain,
        uses: &["ai-train", "train-ai", "train-genai"],
        fields: &[("tdm-reservation", "1"), ("robots", "noai")],
    },
];

/// Earlier drafts' names for all automated use. One holds for each purpose that is not named.
const ANY_USE: &[&str] = &["bots", "all", "tdm"];

/// The records of robots.txt that state preferences.
pub(super) const RECORDS: [&str; 2] = ["content-signal", "content-usage"];
/// The headers, each with the field that it stands for, or none if it states preferences.
pub(super) const HEADERS: [(&str, Option<&str>); 4] = [
    ("Content-Signal", None),
    ("Content-Usage", None),
    ("TDM-Reservation", Some("tdm-reservation")),
    ("X-Robots-Tag", Some("robots")),
];

/// The purposes that a preference speaks of, and those of them that it refuses.
pub(super) fn read(preference: &Preference) -> (Purposes, Purposes) {
    let allows = |names: &[&str]| names.iter().filter_map(|name| preference.allows(name)).min();
    let answers = TABLE
        .iter()
        .filter_map(|words| Some((words.purpose, allows(words.uses).or_else(|| allows(ANY_USE))?)));
    let named = answers.clone().map(|(purpose, _)| purpose).collect();
    (named, answers.filter(|(_, is_allowed)| !is_allowed).map(|(purpose, _)| purpose).collect())
}

/// The purposes that one word in a field reserves.
pub(super) fn reserved_by(field: &str, word: &str) -> Purposes {
    let is_it = |(known, reserves): &(&str, &str)| {
        known.eq_ignore_ascii_case(field) && reserves.eq_ignore_ascii_case(word)
    };
    TABLE.iter().filter(|words| words.fields.iter().any(is_it)).map(|words| words.purpose).collect()
}

/// The purposes that a meta tag can reserve.
pub(super) fn in_meta_tags() -> Purposes {
    TABLE.iter().filter(|words| !words.fields.is_empty()).map(|words| words.purpose).collect()
}

/// The purposes that `tdmrep.json` can reserve.
pub(crate) fn in_tdmrep() -> Purposes {
    reserved_by("tdm-reservation", "1")
}
