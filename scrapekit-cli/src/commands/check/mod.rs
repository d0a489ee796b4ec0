//! `check`.

mod findings;
mod format;
mod github;
mod markdown;
mod subject;
mod summary;
mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};

use polite_crawl::{Check, CheckReport, Crawl, End, Error, Verdict};
use url::Url;

use super::bounds::Bounds;
use super::summary::list_traps;
use super::watch::watch;
use crate::config::FromFile;
use crate::failure::{CUT_SHORT, Failure, INTERRUPTED};
use crate::output::{Records, say};
use crate::progress::Progress;
use crate::rendering::{Rendering, warn_of_root};
use crate::settings::Settings;
use crate::{list, runtime};
use findings::Findings;
use format::Format;
use subject::Subject;

const EXAMPLES: &str = "\
Examples:
  scrapekit check https://example.com
  scrapekit check https://example.com --dir my-check   (can be resumed; the next check is quicker)
  scrapekit check public --offline                     (a built site on disk)
  scrapekit check public --base https://example.com/docs/ --format github

It exits with 1 if a link is broken or the login has expired, and with 3 if it could not walk the
site. A link that cannot be verified is listed, and does not fail.";

/// Find the broken links of a site, or of a folder of HTML files
#[derive(Debug, clap::Args)]
#[command(
    after_help = EXAMPLES,
    mut_arg("exclude", |arg| arg.help("Leave links unchecked whose URL matches, with its #fragment or without; repeatable")),
    mut_arg("max_pages", |arg| arg.help("Crawl at most N URLs; what they point to is still checked")),
)]
pub(crate) struct Args {
    /// The URLs to start from (without a scheme, https), or one folder
    #[arg(value_name = "URL|FOLDER", required_unless_present = "input")]
    subjects: Vec<PathBuf>,
    /// A list of URLs to start from, or a table with a column of them ("-" for standard input)
    #[arg(long, short, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Where to keep the check, so that it can be resumed and repeated [default: a temporary folder]
    #[arg(long, short, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The URL at which the FOLDER will be published
    #[arg(long, value_name = "URL")]
    base: Option<String>,
    /// Leave out the links that leave the site
    #[arg(long)]
    offline: bool,
    /// Also exit with 1 if a link is unverified
    #[arg(long)]
    strict: bool,
    /// How to print the findings [default: text on a terminal, else jsonl]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    rendering: Rendering,
    /// Go on without the login that an earlier check had
    #[arg(long, requires = "dir")]
    anonymous: bool,
    #[command(flatten)]
    pub(crate) settings: Settings,
}

pub(crate) fn run(args: &Args, from_file: &FromFile) -> Result<ExitCode, Failure> {
    let mut subject = Subject::of(&args.subjects)?;
    let base = args.base.as_deref().map(list::url).transpose();
    let base = base.map_err(|cause| Failure::Usage(format!("--base: {cause}")))?;
    refuse_idle_flags(args, &subject, from_file)?;
    let mut bad_lines = false;
    if let Subject::Site(seeds) = &mut subject {
        bad_lines = list::read_into(seeds, args.input.as_deref())?;
        if seeds.is_empty() {
            return Err(Failure::fatal("the list holds no URL to check"));
        }
    }
    let is_folder = matches!(subject, Subject::Folder(_));
    warn_of_root(args.rendering.is_on() && !is_folder);
    let mut out = Records::outlasting_pipe();
    let format =
        args.format.unwrap_or(if out.is_terminal() { Format::Text } else { Format::Jsonl });
    let keeps_all = !matches!(format, Format::Text | Format::Markdown);
    let findings = Arc::new(Mutex::new(Findings::new(keeps_all)?));
    let Some(report) = check(args, subject, base, Arc::clone(&findings))? else {
        return Ok(ExitCode::from(INTERRUPTED));
    };
    let findings = findings.lock().unwrap_or_else(PoisonError::into_inner);
    let fails = |verdict| args.strict || verdict == Verdict::Broken;
    match format {
        Format::Text => text::print(&mut out, &report, &findings),
        Format::Jsonl => findings.each(|finding| Ok(out.record(&finding)?)),
        Format::Csv => format::print_csv(&mut out, &findings),
        Format::Markdown => markdown::text(&report, &findings)
            .and_then(|text| Ok(out.raw().write_all(text.as_bytes())?)),
        Format::Github => github::print(&mut out, &findings, is_folder, fails),
    }?;
    out.flush()?;
    if format == Format::Github {
        github::write_summary(&report, &findings)?;
    }
    if format != Format::Text {
        say(summary::sentence(&report, &findings)?);
    }
    list_traps(&report.traps);
    summary::warnings(&report).for_each(|text| say(format_args!("warning: {text}")));
    let has_failed = findings.tally(Verdict::Broken)?.links > 0
        || args.strict && findings.tally(Verdict::Unverified)?.links > 0;
    Ok(match bad_lines || has_failed || !report.lost_logins.is_empty() {
        true => ExitCode::FAILURE,
        false if report.is_cut_short => ExitCode::from(CUT_SHORT),
        false => ExitCode::SUCCESS,
    })
}

fn refuse_idle_flags(args: &Args, subject: &Subject, from_file: &FromFile) -> Result<(), Failure> {
    let others =
        [args.input.as_ref().map(|_| "--input"), args.rendering.is_on().then_some("--render")];
    let mut flags = args.bounds.crawling_flags().chain(others.into_iter().flatten());
    let flag = flags.find(|flag| !from_file.has(flag));
    match (subject, flag) {
        (Subject::Folder(_), Some(flag)) => Err(Failure::Usage(format!(
            "{flag} is for a site that is crawled; of a folder, every page is checked"
        ))),
        (Subject::Site(_), _) if args.base.is_some() && !from_file.has("--base") => Err(
            Failure::usage("--base says where a folder will be published, and no folder is given"),
        ),
        _ => Ok(()),
    }
}

/// `None` after Ctrl-C.
fn check(
    args: &Args,
    subject: Subject,
    base: Option<Url>,
    findings: Arc<Mutex<Findings>>,
) -> Result<Option<CheckReport>, Failure> {
    let sends_nothing = args.offline && matches!(subject, Subject::Folder(_));
    let temporary = (args.dir.is_none() && !sends_nothing)
        .then(|| tempfile::Builder::new().prefix("scrapekit-check-").tempdir())
        .transpose()
        .map_err(|cause| Failure::Fatal(format!("cannot make a temporary folder: {cause}")))?;
    let dir = args.dir.as_deref().or(temporary.as_ref().map(AsRef::as_ref));
    let dir = dir.unwrap_or(Path::new("."));
    let progress = Progress::of_crawl();
    let result = runtime::block_on(async {
        let fetcher = args.settings.builder(&progress)?.build_async().map_err(Failure::usage)?;
        let delay = fetcher.policy().delay();
        let crawl = args.bounds.apply(Crawl::builder(dir, fetcher).anonymous(args.anonymous));
        let crawl = args.settings.hosts.limit(crawl);
        let check = match subject {
            Subject::Site(seeds) => Check::site(args.rendering.apply(crawl).seeds(seeds)),
            Subject::Folder(root) => Check::folder(root, base, crawl),
        };
        let check = check.offline(args.offline).on_finding(move |finding| {
            let findings = findings.lock().unwrap_or_else(PoisonError::into_inner);
            findings.add(finding).map_err(|cause| io::Error::other(crate::scratch::failed(&cause)))
        });
        let ended = watch(check.handle(), check.run(), delay, &[], &progress).await;
        ended.transpose().map_err(|error| match error {
            Error::Store(error) if !sends_nothing => {
                Failure::Fatal(format!("{}: {error}", dir.display()))
            }
            other => other.into(),
        })
    });
    progress.finish();
    let report = result?.filter(|report| report.end != End::Stopped);
    if report.is_none() {
        say(match args.dir {
            Some(_) => "The check was stopped. The same command goes on with it.",
            None => "The check was stopped. With --dir, a check can be resumed.",
        });
    }
    Ok(report)
}
