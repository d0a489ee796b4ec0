//! `crawl`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use polite_crawl::crawl_frontier::{ErrorKind, RedisFrontier};
use polite_crawl::{Crawl, CrawlBuilder, End, Error, FleetManners, Reader, Summary};
use polite_fetch::AsyncFetcher;
use url::Url;

use super::bounds::Bounds;
use super::place::Redis;
use super::summary::Run;
use super::watch::watch;
use crate::failure::{CUT_SHORT, Failure, INTERRUPTED};
use crate::output::say;
use crate::progress::Progress;
use crate::rendering::{Rendering, warn_of_root};
use crate::settings::{Manners, Settings, given};
use crate::{advice, list, runtime, units};

const EXAMPLES: &str = "\
Examples:
  scrapekit crawl https://example.com --dir my-crawl --max-depth 3
  scrapekit crawl --dir my-crawl             (resume, with the same settings)
  scrapekit crawl --dir my-crawl --refresh   (fetch again, to find changes)
  scrapekit crawl https://example.com --dir worker-1 --redis redis://127.0.0.1

You can stop a crawl in any way, and the same command resumes it. A run without seeds, or with
only new ones, keeps the last run's settings. One that repeats a seed drops them.

Exit status: 0 if it is done or at one of your limits, 3 if a site cut it short, 1 if it has never
fetched a page or its login has expired.";

/// Start a crawl in a folder, or resume it
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The seeds: the URLs to start from; without a scheme, https
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// A list of seeds, or a table with a column of them ("-" for standard input)
    #[arg(long, short, value_name = "FILE")]
    input: Option<PathBuf>,
    /// The crawl's folder
    #[arg(long, short, value_name = "DIR")]
    dir: PathBuf,
    #[command(flatten)]
    bounds: Bounds,
    /// Also fetch what a browser loads: images, scripts, style sheets, audio and video
    #[arg(long)]
    assets: bool,
    #[command(flatten)]
    rendering: Rendering,
    /// Do not store the pages themselves, only their outcomes and links
    #[arg(long)]
    no_archive: bool,
    /// Fetch the pages again to find changes, with conditional requests
    #[arg(long, conflicts_with = "redis")]
    refresh: bool,
    /// Try again the URLs that failed, or that ended in a status such as 502
    #[arg(long)]
    retry_failed: bool,
    /// Continue without the login that an earlier run had
    #[arg(long)]
    anonymous: bool,
    #[command(flatten)]
    redis: Redis,
    /// How long until others take over the hosts of a dead worker; must exceed --timeout [default: 60]
    #[arg(long, value_name = "TIME", value_parser = units::time, requires = "redis")]
    lease: Option<Duration>,
    #[command(flatten)]
    pub(crate) settings: Settings,
}

pub(crate) fn run(mut args: Args) -> Result<ExitCode, Failure> {
    let mut seeds = list::arguments(&args.urls)?;
    let bad_lines = list::read_into(&mut seeds, args.input.as_deref())?;
    let earlier = |reader: Reader| {
        Some((Manners::remembered_by(&reader)?, reader.repeats_a_seed(&seeds).ok()?))
    };
    let (remembered, starts_over) = Reader::open([&args.dir]).ok().and_then(earlier).unzip();
    if let Some(remembered) = remembered.clone().filter(|_| starts_over == Some(false)) {
        args.settings.manners = args.settings.manners.or(remembered);
    }
    let has_rendered = || Reader::open([&args.dir]).and_then(|it| it.renders()).unwrap_or_default();
    warn_of_root(args.rendering.is_on() || starts_over == Some(false) && has_rendered());
    let run = Run::new(&args.dir, &seeds, args.redis.redis.is_some(), args.refresh);
    let mut frontier = args.redis.connect()?;
    if let Some(frontier) = &mut frontier
        && let Some(fleets) = FleetManners::read(frontier)?
    {
        args.settings.manners = args.settings.manners.or(fleets.into());
    }
    let progress = Progress::of_crawl();
    let result = runtime::block_on(async {
        let fetcher = args.settings.builder(&progress)?.build_async().map_err(Failure::usage)?;
        let delay = fetcher.policy().delay();
        let crawl = build(&args, fetcher, frontier, seeds, &progress)?;
        let changes = remembered.map(|earlier| args.settings.memo().changes_from(&earlier));
        let changes = changes.unwrap_or_default();
        let ended = watch(crawl.handle(), crawl.run(), delay, &changes, &progress).await;
        ended.transpose().map_err(|error| match error {
            Error::Store(error) if error.kind() == ErrorKind::Busy => Failure::Fatal(format!(
                "{}: {error}; to share a crawl between processes, give each a --dir of its own and the same --redis",
                args.dir.display()
            )),
            Error::Store(error) if args.redis.redis.is_none() => Failure::Fatal(format!("{}: {error}", args.dir.display())),
            other => other.into(),
        })
    });
    progress.finish();
    let Some(summary) = result? else { return Ok(ExitCode::from(INTERRUPTED)) };
    run.summarise(&summary);
    let lacks_login = summary.counts.queued > 0 && !summary.missing_logins.is_empty();
    let logins = summary.missing_logins.iter().filter(|_| lacks_login).take(5);
    let lost = summary.lost_logins.iter().take(5).map(|origin| advice::lost_login(origin));
    let warnings = logins.map(advice::reason).chain(lost).chain(summary.remarks.clone());
    warnings.for_each(|text| say(format_args!("warning: {text}")));
    Ok(match summary.end {
        End::Stopped => ExitCode::from(INTERRUPTED),
        _ if lacks_login || !summary.lost_logins.is_empty() => ExitCode::FAILURE,
        _ if bad_lines || !has_fetched(&args, &summary) => ExitCode::FAILURE,
        _ if summary.is_cut_short => ExitCode::from(CUT_SHORT),
        _ => ExitCode::SUCCESS,
    })
}

/// A refresh may have queued again all that was fetched.
fn has_fetched(args: &Args, summary: &Summary) -> bool {
    let has_answer = |reader: Reader| reader.pages().flatten().any(|page| page.status.is_some());
    summary.counts.fetched > 0 || Reader::open([&args.dir]).is_ok_and(has_answer)
}

fn build(
    args: &Args,
    fetcher: AsyncFetcher,
    frontier: Option<RedisFrontier>,
    seeds: Vec<Url>,
    progress: &Progress,
) -> Result<Crawl, Failure> {
    let memo = serde_json::to_string(&args.settings.memo()).map_err(Failure::fatal)?;
    let mut builder =
        Crawl::builder(&args.dir, fetcher).seeds(seeds).refresh(args.refresh).memo(memo);
    builder = builder.retry_failed(args.retry_failed).anonymous(args.anonymous);
    builder = args.settings.hosts.limit(args.bounds.apply(args.rendering.apply(builder)));
    builder = given(builder, args.assets.then_some(true), CrawlBuilder::assets);
    builder = given(builder, args.no_archive.then_some(false), CrawlBuilder::archive);
    builder = given(builder, args.lease, CrawlBuilder::lease);
    if let Some(frontier) = frontier {
        for warning in frontier.warnings() {
            progress.say(format_args!("warning: {warning}"));
        }
        builder = builder.frontier(frontier);
    }
    Ok(builder.build()?)
}
