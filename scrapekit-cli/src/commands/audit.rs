//! `audit`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use polite_crawl::HostAudit;
use polite_fetch::Purposes;
use serde_json::{Value, json};

use super::place::Folders;
use crate::failure::{Failure, success_if};
use crate::output::{Records, say};
use crate::{files, report, table};

const EXAMPLES: &str = "\
Examples:
  scrapekit audit --dir my-crawl
  scrapekit audit --dir worker-1 --dir worker-2 --html report.html

Exit status 1 means that there is a violation.";

/// Show, from the times of all requests, how each host was treated
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    folders: Folders,
    /// Also write a report, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    args.html.as_deref().map(files::prepare).transpose()?;
    let reader = args.folders.open()?;
    let audit = reader.audit()?;
    if let Some(path) = &args.html {
        let html = report::render(&reader, &audit)?;
        files::write(path, html.as_bytes())?;
    }
    let mut out = Records::outlasting_pipe();
    let columns = [
        "host",
        "requests",
        "min_gap",
        "median_gap",
        "delay",
        "pauses_asked",
        "pauses_kept",
        "blocked",
        "violations",
    ];
    let records = audit.hosts.iter().map(|host| record(host, audit.purposes));
    table::print(&mut out, &columns, records)?;
    if out.is_terminal() {
        report::purposes(&audit).iter().try_for_each(|line| out.line(line))?;
        for host in &audit.hosts {
            let blocked =
                host.blocked.iter().map(|(rule, urls)| format!("{urls} blocked by {rule}"));
            let lines =
                report::extras(host).into_iter().chain(blocked).chain(host.examples.clone());
            for line in lines {
                out.line(format_args!("{}: {line}", host.host))?;
            }
        }
    }
    out.flush()?;
    args.html.iter().for_each(|path| say(format_args!("wrote {}", path.display())));
    Ok(success_if(audit.hosts.iter().all(|host| host.violations == 0)))
}

fn record(host: &HostAudit, purposes: Purposes) -> Value {
    let seconds = |time: Duration| time.as_micros() as f64 / 1e6;
    json!({
        "host": host.host,
        "requests": host.requests,
        "min_gap": host.min_gap().map(seconds),
        "median_gap": host.median_gap().map(seconds),
        "delay": seconds(host.delay),
        "pauses_asked": host.pauses_asked,
        "pauses_kept": host.pauses_kept,
        "blocked": host.blocked.values().sum::<u64>(),
        "blocked_by": host.blocked.iter().map(|(rule, urls)| json!({"rule": rule, "urls": urls})).collect::<Value>(),
        "purposes": purposes,
        "excluded": host.excluded,
        "probes": host.probes,
        "waits": host.waits,
        "violations": host.violations,
        "violation_examples": host.examples,
    })
}
