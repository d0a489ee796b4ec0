//! The public test data, read from the folder that `ROBOTS_CORPUS` names.

use std::error::Error;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::read::GzDecoder;
use serde_json::Value;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ORIGIN: &str = "The data is not in this repository. real-files.jsonl.gz is made from the \
    robots.txt files in the tests of https://github.com/scrapy/protego, and google-cases.jsonl \
    from https://github.com/google/robotstxt-spec-test. bench/README.md describes their rows.";

/// A file, a crawler, and paths with their right verdicts.
pub struct Case {
    pub file: Vec<u8>,
    pub agent: String,
    pub checks: Checks,
}

/// Paths and their right verdicts. The paths lie side by side in memory: a crawler has just built
/// the path that it asks about, so fetching it is no part of a check's cost.
#[derive(Default)]
pub struct Checks {
    paths: String,
    verdicts: Vec<(Range<usize>, bool)>,
}

impl Checks {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, bool)> {
        self.verdicts.iter().map(|(path, allowed)| (&self.paths[path.clone()], *allowed))
    }
}

impl FromIterator<(String, bool)> for Checks {
    fn from_iter<I: IntoIterator<Item = (String, bool)>>(pairs: I) -> Self {
        let mut checks = Self::default();
        for (path, allowed) in pairs {
            let start = checks.paths.len();
            checks.paths.push_str(&path);
            checks.verdicts.push((start..checks.paths.len(), allowed));
        }
        checks
    }
}

/// A case of Google's suite. Its verdict is the one that robots-rfc9309 means to give.
pub struct GoogleCase {
    pub case: Case,
    /// Whether Google counts it as required by the standard.
    pub standard: bool,
    /// Whether Google's own verdict is the opposite.
    pub departs: bool,
}

/// Each real file, once for each crawler that has checks.
pub fn real_files() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for row in rows(GzDecoder::new(open("real-files.jsonl.gz")?))? {
        for (agent, checks) in row["checks"].as_object().ok_or("a row has no checks")? {
            let checks = checks.as_object().ok_or("checks are not a map")?.iter();
            let checks = checks.map(|(path, allowed)| (path.clone(), allowed == true)).collect();
            cases.push(Case { file: file(&row)?, agent: agent.clone(), checks });
        }
    }
    Ok(cases)
}

/// Google's suite. Each URL is cut down to its path and query, since some parsers take no more.
pub fn google_cases() -> Result<Vec<GoogleCase>> {
    let read = |row| -> Result<GoogleCase> {
        let checks = Checks::from_iter([(path(text(row, "url")?), row["allowed"] == true)]);
        Ok(GoogleCase {
            case: Case { file: file(row)?, agent: text(row, "agent")?.to_owned(), checks },
            standard: row["kind"] == "STANDARD",
            departs: row["departs"].is_string(),
        })
    };
    rows(open("google-cases.jsonl")?)?.iter().map(read).collect()
}

fn path(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let path = &rest[rest.find(['/', '?']).unwrap_or(rest.len())..];
    format!("/{}", path.strip_prefix('/').unwrap_or(path))
}

fn open(name: &str) -> Result<File> {
    let folder = std::env::var_os("ROBOTS_CORPUS")
        .ok_or_else(|| format!("set ROBOTS_CORPUS to the folder that holds {name}. {ORIGIN}"))?;
    let path = PathBuf::from(folder).join(name);
    Ok(File::open(&path).map_err(|error| format!("{}: {error}. {ORIGIN}", path.display()))?)
}

fn rows(source: impl Read) -> Result<Vec<Value>> {
    BufReader::new(source).lines().map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}

fn text<'a>(row: &'a Value, key: &str) -> Result<&'a str> {
    Ok(row[key].as_str().ok_or_else(|| format!("a row has no `{key}`"))?)
}

fn file(row: &Value) -> Result<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(text(row, "robots_b64")?)?)
}
