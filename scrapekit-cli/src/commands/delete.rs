//! `delete`.

use std::process::ExitCode;
use std::time::SystemTime;

use polite_crawl::crawl_frontier::{Frontier, RedisFrontier};

use super::place::Redis;
use super::status::SILENCE;
use crate::failure::Failure;
use crate::output::say;

/// Delete one crawl's keys from Redis; the workers' folders stay
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  scrapekit delete --redis redis://127.0.0.1 --name docs")]
pub(crate) struct Args {
    #[command(flatten)]
    redis: Redis,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let mut frontier = args.redis.existing()?;
    // A worker that is still heard of after a silence's length would write its keys again.
    let heard = |frontier: &mut RedisFrontier| -> Result<Option<SystemTime>, Failure> {
        Ok(frontier.workers()?.iter().map(|worker| worker.last_seen).max())
    };
    let before = heard(&mut frontier)?;
    // A Redis that is out of memory tells no time, and must still be able to delete.
    if frontier.now().is_ok_and(|now| before.is_some_and(|seen| seen + SILENCE > now)) {
        std::thread::sleep(SILENCE / 3);
        if heard(&mut frontier)? != before {
            return Err(Failure::fatal("a worker of this crawl is running; stop it first"));
        }
    }
    frontier.delete()?;
    say(format_args!("deleted the crawl {}", args.redis.name()));
    Ok(ExitCode::SUCCESS)
}
