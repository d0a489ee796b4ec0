//! `status`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use polite_crawl::crawl_frontier::{Frontier, Worker};
use polite_crawl::{Answers, Counts};
use serde_json::{Value, json};

use super::place::{self, Redis};
use crate::failure::Failure;
use crate::output::{Records, quoted};
use crate::table;

const EXAMPLES: &str = "\
Examples:
  scrapekit status --dir my-crawl --hosts
  scrapekit status --dir my-crawl --patterns
  scrapekit status --redis redis://127.0.0.1";

const HOST_COLUMNS: [&str; 8] =
    ["host", "fetched", "failed", "blocked", "skipped", "queued", "client_errors", "server_errors"];

const PATTERN_COLUMNS: [&str; 6] = ["pattern", "fetched", "new", "queued", "left", "to_leave_out"];
/// A terminal shows so many patterns, and a pipe gets all.
const SHOWN_PATTERNS: usize = 20;
/// A running worker is heard of many times a second.
pub(super) const SILENCE: Duration = Duration::from_secs(3);

/// Count a crawl's URLs by what became of them
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The crawl's folder; repeat it to read several workers' folders as one
    #[arg(long, short, value_name = "DIR", required_unless_present = "redis")]
    dir: Vec<PathBuf>,
    /// One record for each host
    #[arg(long, conflicts_with = "redis")]
    hosts: bool,
    /// The commonest shapes of URL: how many of their pages showed something new, and how to exclude them
    #[arg(long, conflicts_with_all = ["redis", "hosts"])]
    patterns: bool,
    #[command(flatten)]
    redis: Redis,
}

/// Without a folder to tell the `answers`, their fields are null.
fn with_tally(mut record: Value, mut counts: Counts, answers: Option<Answers>) -> Value {
    use polite_crawl::Outcome::{Blocked, Failed, Fetched, Queued, Skipped};
    for outcome in [Fetched, Failed, Blocked, Skipped, Queued] {
        record[outcome.to_string()] = json!(*counts.of(outcome));
    }
    record["client_errors"] = json!(answers.map(|answers| answers.client_errors));
    record["server_errors"] = json!(answers.map(|answers| answers.server_errors));
    record["changes"] = json!(answers.map(|answers| answers.changes));
    record
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let mut out = Records::new();
    if args.redis.redis.is_some() {
        out.record(&fleet(args)?)?;
    } else if args.patterns {
        let is_terminal = out.is_terminal();
        let patterns = place::open(&args.dir)?.patterns()?.into_iter();
        let records =
            patterns.take(if is_terminal { SHOWN_PATTERNS } else { usize::MAX }).map(|pattern| {
                let mut record = json!(pattern);
                if is_terminal {
                    record["to_leave_out"] =
                        json!(format!("--exclude {}", quoted(pattern.exclude)));
                }
                record
            });
        table::print(&mut out, &PATTERN_COLUMNS, records)?;
    } else if args.hosts {
        let hosts = place::open(&args.dir)?.hosts()?.into_iter();
        let records = hosts
            .map(|host| with_tally(json!({"host": host.host}), host.counts, Some(host.answers)));
        table::print(&mut out, &HOST_COLUMNS, records)?;
    } else {
        let polite_crawl::Tally { counts, answers, .. } = place::open(&args.dir)?.tally()?;
        out.record(&with_tally(json!({}), counts, Some(answers)))?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Redis does not hear of skipped URLs or of answers, so those come from the folders, if any are given.
fn fleet(args: &Args) -> Result<Value, Failure> {
    let mut frontier = args.redis.existing()?;
    let mut outlook = frontier.outlook()?;
    let now = frontier.now()?;
    // A folder has a page before Redis hears of it, so the folders are read second.
    let polite_crawl::Tally { counts, answers, .. } = place::open(&args.dir)?.tally()?;
    outlook.counts.skipped = counts.skipped;
    let answers = Some(answers).filter(|_| !args.dir.is_empty());
    let worker = |worker: Worker| {
        let silent = now.duration_since(worker.last_seen).unwrap_or_default();
        json!({"name": worker.name, "running": silent < SILENCE, "seconds_since_seen": silent.as_secs(), "pages": worker.pages})
    };
    let mut record = with_tally(json!({}), outlook.counts, answers);
    if !args.dir.is_empty() {
        let done = outlook.counts.fetched + outlook.counts.failed;
        record["missing"] = json!(done.saturating_sub(counts.fetched + counts.failed));
    }
    record["leased_hosts"] = json!(outlook.leased);
    record["workers"] = frontier.workers()?.into_iter().map(worker).collect();
    Ok(record)
}
