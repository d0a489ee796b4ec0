//! `keyset`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use polite_fetch::{Clock, KeySet, SystemClock};

use crate::failure::Failure;
use crate::signing::read_key;
use crate::units;

const EXAMPLES: &str = "\
Examples:
  scrapekit keyset bot.pem > keys.json
  scrapekit keyset bot.pem --headers https://bot.example";

/// Print the key set of your signing keys, or the signed headers to serve it with
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The private keys; give two while one replaces the other
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print the headers for serving it at this origin, the one in --sign-agent
    #[arg(long, value_name = "URL")]
    headers: Option<String>,
    /// How long the headers' signature lasts
    #[arg(long, value_name = "TIME", value_parser = units::time)]
    #[arg(default_value = "90d", requires = "headers")]
    valid_for: Duration,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let keys = args.files.iter().map(|path| read_key(path)).collect::<Result<Vec<_>, _>>()?;
    let set = KeySet::new(keys);
    let mut out = io::stdout();
    let Some(agent) = &args.headers else {
        // It is not indented for a terminal, because the signature covers these very bytes.
        out.write_all(set.body().as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    };
    let now = SystemClock.now();
    for (name, value) in &set.headers(agent, now..now + args.valid_for).map_err(Failure::usage)? {
        writeln!(out, "{name}: {}", value.to_str().map_err(Failure::fatal)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
