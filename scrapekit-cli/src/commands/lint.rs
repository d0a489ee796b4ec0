//! `lint`.

use std::io;
use std::process::ExitCode;

use robots_rfc9309::{Finding, Robots};
use serde_json::json;

use super::source::{self, Content};
use crate::config::FromFile;
use crate::failure::{Failure, success_if};
use crate::output::{Records, clean, counted, say};
use crate::settings::Settings;
use crate::sharing::Sharing;

const EXAMPLES: &str = "\
Examples:
  scrapekit lint public/robots.txt
  scrapekit lint https://example.com

Exit status 1 means that there are findings.";

/// Find the mistakes in a robots.txt
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A robots.txt file ("-" for standard input), or a URL of the site
    #[arg(value_name = "FILE_OR_URL")]
    source: String,
    #[command(flatten)]
    pub(crate) settings: Settings,
    #[command(flatten)]
    sharing: Sharing,
}

pub(crate) fn run(args: &Args, from_file: &FromFile) -> Result<ExitCode, Failure> {
    if !args.settings.purpose.is_empty() && !from_file.has("--purpose") {
        return Err(Failure::usage(
            "lint takes no --purpose; `robots --purpose` checks paths for one",
        ));
    }
    let (content, url) = source::load(&args.source, &args.settings, &args.sharing)?;
    let findings = match content {
        Content::File(bytes) => Robots::parse(&bytes).lint(),
        Content::Missing(status) => {
            let why = format!("there is no robots.txt to check: the site answers {status}");
            return Err(Failure::Fatal(why));
        }
        Content::Unreachable { error, .. } => return Err(Failure::Fatal(error)),
    };
    let name = if url.is_some() { "robots.txt" } else { &args.source };
    let mut out = Records::new();
    for finding in &findings {
        if out.is_terminal() {
            show(&mut out, name, finding)?;
        } else {
            out.record(&json!({
                "line": finding.line(),
                "code": finding.code().to_string(),
                "severity": finding.severity().to_string(),
                "message": finding.message(),
                "advice": finding.advice(),
            }))?;
        }
    }
    out.flush()?;
    if out.is_terminal() {
        say(format_args!("{name}: {}", counted(findings.len() as u64, "finding")));
    }
    Ok(success_if(findings.is_empty()))
}

/// As a compiler does.
fn show(out: &mut Records, name: &str, finding: &Finding) -> io::Result<()> {
    let number = finding.line();
    let source = finding.source_line().replace('\t', " ");
    let margin = " ".repeat(number.to_string().len());
    out.line(format_args!("{}[{}]: {}", finding.severity(), finding.code(), finding.message()))?;
    out.line(format_args!("{margin}--> {name}:{number}"))?;
    out.line(format_args!("{margin} |"))?;
    out.line(format_args!("{number} | {}", source.trim()))?;
    let underline = "^".repeat(clean(source.trim()).chars().count().max(1));
    out.line(format_args!("{margin} | {underline}"))?;
    out.line(format_args!("{margin} = help: {}", finding.advice()))?;
    out.line("")
}
