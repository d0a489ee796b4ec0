//! A check's findings, kept on disk, and grouped by target so that a bad link in a footer is shown once.

use polite_crawl::{Flaw, LinkFinding, Verdict};
use rusqlite::{Connection, OptionalExtension, Row};
use serde::Serialize;

use crate::failure::Failure;
use crate::{advice, scratch};

/// How many of a target's places are shown to people.
const SHOWN_PLACES: u32 = 3;

const SCHEMA: &str = "
    CREATE TABLE targets (id INTEGER PRIMARY KEY, url, reason, is_broken, cause, links, UNIQUE (url, reason, is_broken));
    CREATE TABLE places (target, nth, page, line, text, status)";
const FINDINGS: &str = "SELECT page, url, is_broken, reason, status, line, text, cause, links
    FROM places JOIN targets ON id = target";
/// The broken targets come first, and among them those with the most links.
const BY_IMPORTANCE: &str = "is_broken DESC, links DESC, url, reason";

pub(super) struct Findings {
    database: Connection,
    /// If not, it keeps only the places that are shown.
    keeps_all: bool,
}

/// A [`LinkFinding`], as it is printed.
#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) from: Option<String>,
    pub(super) to: String,
    pub(super) verdict: Verdict,
    pub(super) reason: String,
    status: Option<u16>,
    pub(super) line: Option<u32>,
    text: Option<String>,
    cause: String,
    /// How many findings its group has.
    #[serde(skip)]
    pub(super) links: u64,
}

/// How many links have one verdict, and how many targets they have.
pub(super) struct Tally {
    pub(super) links: u64,
    pub(super) targets: u64,
}

impl Findings {
    pub(super) fn new(keeps_all: bool) -> Result<Self, Failure> {
        Ok(Self { database: scratch::database(SCHEMA)?, keeps_all })
    }

    pub(super) fn add(&self, finding: LinkFinding) -> rusqlite::Result<()> {
        let LinkFinding { from, to, verdict, reason, status, line, text, cause, .. } = finding;
        let reason = match &cause {
            Flaw::Crawl(why) => advice::after(&reason, Some(why)),
            _ => reason,
        };
        let key = (&to, &reason, verdict == Verdict::Broken);
        let find =
            "SELECT id, links + 1 FROM targets WHERE url = ? AND reason = ? AND is_broken = ?";
        let known =
            self.database.prepare_cached(find)?.query_row(key, |row| row.try_into()).optional()?;
        let (id, nth): (i64, i64) = match known {
            Some(known) => {
                let mut update =
                    self.database.prepare_cached("UPDATE targets SET links = ?2 WHERE id = ?1")?;
                update.execute(known).map(|_| known)?
            }
            None => {
                let mut insert = self
                    .database
                    .prepare_cached("INSERT INTO targets VALUES (NULL, ?, ?, ?, ?, 1)")?;
                (insert.insert((key.0, key.1, key.2, cause.cause()))?, 1)
            }
        };
        if self.keeps_all || nth <= SHOWN_PLACES.into() {
            let mut insert =
                self.database.prepare_cached("INSERT INTO places VALUES (?, ?, ?, ?, ?, ?)")?;
            insert.execute((id, nth, from, line, text, status))?;
        }
        Ok(())
    }

    pub(super) fn tally(&self, verdict: Verdict) -> Result<Tally, Failure> {
        let query =
            "SELECT ifnull(sum(links), 0), count(DISTINCT url) FROM targets WHERE is_broken = ?";
        let read = |row: &Row<'_>| Ok(Tally { links: count(row, 0)?, targets: count(row, 1)? });
        Ok(self.database.query_row(query, [verdict == Verdict::Broken], read)?)
    }

    /// In the order in which they were made.
    pub(super) fn each(
        &self,
        take: impl FnMut(Finding) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.select("ORDER BY places.rowid", take)
    }

    /// The first of each target, and then all the others.
    pub(super) fn each_target_first(
        &self,
        mut take: impl FnMut(Finding) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.select(&format!("WHERE nth = 1 ORDER BY {BY_IMPORTANCE}"), &mut take)?;
        self.select("WHERE nth > 1 ORDER BY places.rowid", take)
    }

    /// For each target its first finding, and the first few of all.
    pub(super) fn each_group(
        &self,
        mut take: impl FnMut(&Finding, &[Finding]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut group = Vec::new();
        self.select(
            &format!("WHERE nth <= {SHOWN_PLACES} ORDER BY {BY_IMPORTANCE}, nth"),
            |finding| {
                let size = finding.links.min(SHOWN_PLACES.into());
                group.push(finding);
                if group.len() as u64 == size {
                    take(&group[0], &group)?;
                    group.clear();
                }
                Ok(())
            },
        )
    }

    fn select(
        &self,
        clauses: &str,
        mut take: impl FnMut(Finding) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut query = self.database.prepare(&format!("{FINDINGS} {clauses}"))?;
        query.query_map((), Finding::read)?.try_for_each(|finding| take(finding?))
    }
}

fn count(row: &Row<'_>, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::unsigned_abs)
}

impl Finding {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            from: row.get(0)?,
            to: row.get(1)?,
            verdict: if row.get(2)? { Verdict::Broken } else { Verdict::Unverified },
            reason: row.get(3)?,
            status: row.get(4)?,
            line: row.get(5)?,
            text: row.get(6)?,
            cause: row.get(7)?,
            links: count(row, 8)?,
        })
    }

    /// The page and line that hold the link. A seed has none.
    pub(super) fn place(&self) -> Option<String> {
        let from = self.from.as_ref()?;
        Some(match self.line {
            // Editors open `file:line`, but after a URL a terminal takes it for a part of the link.
            Some(line) if from.contains("://") => format!("{from} line {line}"),
            Some(line) => format!("{from}:{line}"),
            None => from.clone(),
        })
    }

    /// The link's text, if it has any.
    pub(super) fn label(&self) -> Option<&str> {
        self.text.as_deref().filter(|text| !text.is_empty())
    }
}

/// At most `limit` characters, and an ellipsis for the rest.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
