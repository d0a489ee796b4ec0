//! The log of requests, from which an audit is made.

use std::time::{Duration, SystemTime};

use super::handle::Folder;
use crate::Result;
use crate::time::{from_micros, span, to_micros};

/// One request, as it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoggedRequest {
    /// When it was sent.
    pub started: SystemTime,
    /// How long it took until its answer ended.
    pub took: Duration,
    /// The status, if there was a whole answer.
    pub status: Option<u16>,
    /// Whether it was for robots.txt, or for a hop on the way there.
    pub for_robots: bool,
    /// The delay that the host was owed before it.
    pub delay: Duration,
    /// How many requests were allowed in flight to the host.
    pub per_host: u32,
    /// The pause that its answer asked for.
    pub pause: Option<Duration>,
    /// The crawler's own bits, which come back with the request.
    pub tag: u8,
}

impl LoggedRequest {
    /// A request for a page, that got no answer.
    pub fn new(started: SystemTime, took: Duration) -> Self {
        Self {
            started,
            took,
            status: None,
            for_robots: false,
            delay: Duration::ZERO,
            per_host: 1,
            pause: None,
            tag: 0,
        }
    }

    /// Reads the columns of the table from `started` on.
    pub(super) fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let kind: u16 = row.get("kind")?;
        Ok(Self {
            started: from_micros(row.get("started")?),
            took: Duration::from_micros(row.get("took")?),
            status: row.get("status")?,
            for_robots: kind & 1 == 1,
            delay: Duration::from_micros(row.get("delay")?),
            per_host: row.get("per_host")?,
            pause: row.get::<_, Option<u64>>("pause")?.map(Duration::from_micros),
            tag: (kind >> 1) as u8,
        })
    }
}

impl Folder {
    /// Adds a request to the log.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn log(&mut self, host: &str, request: &LoggedRequest) -> Result<()> {
        let LoggedRequest { started, took, status, for_robots, delay, per_host, pause, tag } =
            *request;
        let row = [
            Some(self.host_id(host)? as u64),
            Some(to_micros(started)),
            Some(span(took)),
            status.map(u64::from),
            Some(u64::from(tag) << 1 | u64::from(for_robots)),
            Some(span(delay)),
            Some(per_host.into()),
            pause.map(span),
        ];
        self.new_requests.push(&self.database, row)
    }
}
