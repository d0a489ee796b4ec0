//! `crawl`.

use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use polite_crawl::crawl_frontier::{ErrorKind, RedisFrontier};
use polite_crawl::{
    Counts, Crawl, CrawlBuilder, End, Error, FleetManners, Reader, Scope, SettingChange, Summary,
};
use polite_fetch::AsyncFetcher;
use url::Url;

use super::place::Redis;
use super::summary::Run;
use crate::failure::{Failure, INTERRUPTED, success_if};
use crate::list::{self, Entry, List};
use crate::output::say;
use crate::pace::{self, Rate};
use crate::progress::Progress;
use crate::settings::{Manners, Settings, given};
use crate::{runtime, units};

const EXAMPLES: &str = "\
Examples:
  scrapekit crawl https://example.com --dir my-crawl --max-depth 3
  scrapekit crawl --dir my-crawl             (go on, with the same settings)
  scrapekit crawl --dir my-crawl --refresh   (come back for changes)
  scrapekit crawl https://example.com --dir worker-1 --redis redis://127.0.0.1

It may be stopped in any way, and the same command goes on.";

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum ScopeName {
    /// The seeds' hosts
    Host,
    /// The seeds' domains, with their subdomains
    Domain,
    /// What lies in or below a seed's folder
    Prefix,
    /// Everything
    Any,
}

/// Start a crawl in a folder, or go on with it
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
    /// Which URLs belong to the crawl [default: host]
    #[arg(long)]
    scope: Option<ScopeName>,
    /// Take only pages whose URL matches one of these; repeatable
    #[arg(long, value_name = "REGEX")]
    include: Vec<String>,
    /// Skip URLs that match; repeatable
    #[arg(long, value_name = "REGEX")]
    exclude: Vec<String>,
    /// Go at most so many links from a seed
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Leave the rest queued after so many pages, over all runs and workers
    #[arg(long, value_name = "N")]
    max_pages: Option<u64>,
    /// The same, for each host
    #[arg(long, value_name = "N")]
    max_pages_per_host: Option<u64>,
    /// End this run after so long
    #[arg(long, value_name = "TIME", value_parser = units::time)]
    max_time: Option<Duration>,
    /// Also read the sitemaps that robots.txt names, else /sitemap.xml
    #[arg(long)]
    sitemaps: bool,
    /// Also fetch what a browser loads: images, scripts, style sheets, audio and video
    #[arg(long)]
    assets: bool,
    /// Keep no bodies
    #[arg(long)]
    no_archive: bool,
    /// Ask again, conditionally, for what was fetched
    #[arg(long, conflicts_with = "redis")]
    refresh: bool,
    /// Ask again for what failed, or ended in a status such as 502
    #[arg(long)]
    retry_failed: bool,
    /// Go on without the login that an earlier run had
    #[arg(long)]
    anonymous: bool,
    #[command(flatten)]
    redis: Redis,
    /// How long a silent worker keeps its hosts; it must outlast --timeout [default: 60]
    #[arg(long, value_name = "TIME", value_parser = units::time, requires = "redis")]
    lease: Option<Duration>,
    #[command(flatten)]
    settings: Settings,
}

pub(crate) fn run(mut args: Args) -> Result<ExitCode, Failure> {
    let mut seeds = list::arguments(&args.urls)?;
    let mut bad_lines = false;
    for entry in args.input.as_deref().map(List::open).transpose()?.into_iter().flatten() {
        bad_lines |= matches!(entry, Entry::Bad(_));
        match entry {
            Entry::Url(url) => seeds.push(url),
            Entry::Bad(message) | Entry::Note(message) => say(message),
        }
    }
    let memo = Reader::open([&args.dir]).and_then(|reader| reader.memo()).ok().flatten();
    let remembered = memo.and_then(|memo| serde_json::from_str::<Manners>(&memo).ok());
    if let Some(remembered) = remembered.clone().filter(|_| seeds.is_empty()) {
        args.settings.manners = args.settings.manners.or(remembered);
    }
    let run = Run::new(&args.dir, &seeds, args.redis.redis.is_some());
    let mut frontier = args.redis.connect()?;
    if let Some(frontier) = &mut frontier
        && let Some(fleets) = FleetManners::read(frontier)?
    {
        args.settings.manners = args.settings.manners.or(fleets.into());
    }
    let progress = Progress::start();
    let result = runtime::block_on(async {
        let fetcher = args.settings.builder(&progress)?.build_async().map_err(Failure::usage)?;
        let delay = fetcher.policy().delay();
        let crawl = build(&args, fetcher, frontier, seeds, &progress)?;
        let changes = remembered.map(|earlier| args.settings.memo().changes_from(&earlier));
        watch(crawl, delay, &changes.unwrap_or_default(), &progress).await.map_err(|error| match error {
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
    logins.chain(&summary.remarks).for_each(|text| say(format_args!("warning: {text}")));
    Ok(match summary.end {
        End::Stopped => ExitCode::from(INTERRUPTED),
        _ if lacks_login => ExitCode::FAILURE,
        _ => success_if(has_fetched(&args, &summary) && !bad_lines),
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
    let scope = args.scope.map(|name| match name {
        ScopeName::Host => Scope::Host,
        ScopeName::Domain => Scope::Domain,
        ScopeName::Prefix => Scope::Prefix,
        ScopeName::Any => Scope::Any,
    });
    let mut builder =
        Crawl::builder(&args.dir, fetcher).seeds(seeds).refresh(args.refresh).memo(memo);
    builder = builder.retry_failed(args.retry_failed).anonymous(args.anonymous);
    builder = args.include.iter().fold(builder, CrawlBuilder::include);
    builder = args.exclude.iter().fold(builder, CrawlBuilder::exclude);
    builder = given(builder, scope, CrawlBuilder::scope);
    builder = given(builder, args.max_depth, CrawlBuilder::max_depth);
    builder = given(builder, args.max_pages, CrawlBuilder::max_pages);
    builder = given(builder, args.max_pages_per_host, CrawlBuilder::max_pages_per_host);
    builder = given(builder, args.max_time, CrawlBuilder::max_time);
    builder = given(builder, args.sitemaps.then_some(true), CrawlBuilder::sitemaps);
    builder = given(builder, args.assets.then_some(true), CrawlBuilder::assets);
    builder = given(builder, args.no_archive.then_some(false), CrawlBuilder::archive);
    builder = given(builder, args.lease, CrawlBuilder::lease);
    if let Some(frontier) = frontier {
        frontier
            .warnings()
            .iter()
            .for_each(|warning| progress.say(format_args!("warning: {warning}")));
        builder = builder.frontier(frontier);
    }
    Ok(builder.build()?)
}

/// Shows the crawl's work until it ends. `None` after a second Ctrl-C.
async fn watch(
    crawl: Crawl,
    delay: Duration,
    changed_manners: &[(&str, String, String)],
    progress: &Progress,
) -> Result<Option<Summary>, Error> {
    let handle = crawl.handle();
    let mut running = pin!(crawl.run());
    let mut interruption = Box::pin(runtime::interruption());
    let mut ticks = tokio::time::interval(Duration::from_millis(250));
    let mut stopping = false;
    let mut offline = false;
    let mut has_begun = false;
    let started = Instant::now();
    let mut own_rate = Rate::default();
    let mut crawls_rate = Rate::default();
    let mut has_warned = false;
    loop {
        let mut ended = None;
        tokio::select! {
            summary = &mut running => ended = Some(summary),
            () = &mut interruption => {
                if std::mem::replace(&mut stopping, true) {
                    return Ok(None);
                }
                interruption = Box::pin(runtime::interruption());
                handle.stop();
                progress.say("stopping when the requests in flight have ended; Ctrl-C again stops now");
            }
            _ = ticks.tick() => {}
        }
        if let Some(folder) = handle.progress().set_aside.filter(|_| !has_warned) {
            has_warned = true;
            progress.say(format_args!(
                "warning: the archive held records that crawl.db does not know, as when that is copied without \
                 its crawl.db-wal. They are set aside in {}, and the crawl goes on from what it knows.",
                folder.display()
            ));
        }
        if let Some(plan) = handle.changed_settings().filter(|_| !has_begun) {
            has_begun = true;
            say_changes(plan, changed_manners, progress);
        }
        if let Some(summary) = ended {
            return summary.map(Some);
        }
        let now = handle.progress();
        let Counts { fetched, failed, queued, .. } = now.counts;
        let gap = now.pace.as_ref().map_or(delay, |(_, delay)| *delay);
        let rate = own_rate.measure(started.elapsed(), now.pages, gap).unwrap_or_default();
        // The queue is the whole fleet's, so its time follows from the whole fleet's rate.
        let overall = crawls_rate.measure(started.elapsed(), fetched + failed, gap);
        progress.figures(format_args!(
            "{fetched} fetched, {rate:.1} pages/s, {queued} queued, {} hosts busy, {failed} failed\n      {}",
            now.hosts,
            pace::line(now.pace.as_ref(), delay, queued, overall)
        ));
        progress.detail(match now.waiting_for.filter(|_| now.hosts == 0) {
            Some((_, wait)) if wait.as_secs() < 2 => String::new(),
            Some((host, wait)) if let Some(reason) = now.wait_reason => {
                format!("waiting for {host} ({reason}): {} s to go", wait.as_secs())
            }
            Some((host, wait)) if wait > delay => {
                format!("{host} asked for a wait: {} s to go", wait.as_secs())
            }
            Some((host, wait)) => format!("waiting for {host}: {} s to go", wait.as_secs()),
            None => String::new(),
        });
        if std::mem::replace(&mut offline, now.outage.is_some()) != offline {
            progress.say(now.outage.map_or("Redis is back".into(), |cause| {
                format!("waiting, and sending nothing: {cause}")
            }));
        }
    }
}

/// Says how this run's settings differ from the last one's.
fn say_changes(plan: &[SettingChange], manners: &[(&str, String, String)], progress: &Progress) {
    let plan = plan.iter().map(|change| (change.name, &change.before, &change.now));
    let all = plan.chain(manners.iter().map(|(name, before, now)| (*name, before, now)));
    for (place, (name, before, now)) in all.enumerate() {
        if place == 0 {
            progress.say("Settings that differ from the last run's:");
        }
        progress.say(format_args!("  {}: {now} (was {before})", name.replace('_', "-")));
    }
}
