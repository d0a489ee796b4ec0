//! `crawl`.

use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use polite_crawl::crawl_frontier::ErrorKind;
use polite_crawl::{Counts, Crawl, CrawlBuilder, End, Error, Reader, Scope, Summary};
use polite_fetch::AsyncFetcher;
use url::Url;

use super::place::Redis;
use crate::failure::{Failure, INTERRUPTED, success_if};
use crate::list::{self, Entry, List};
use crate::output::say;
use crate::progress::Progress;
use crate::settings::{Settings, given};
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
    if seeds.is_empty()
        && let Ok(Some(memo)) = Reader::open([&args.dir]).and_then(|reader| reader.memo())
    {
        let remembered = serde_json::from_str(&memo).unwrap_or_default();
        args.settings.manners = args.settings.manners.or(remembered);
    }
    let progress = Progress::start();
    let result = runtime::block_on(async {
        let fetcher = args.settings.builder(&progress)?.build_async().map_err(Failure::usage)?;
        let delay = fetcher.policy().delay();
        let crawl = build(&args, fetcher, seeds, &progress)?;
        watch(crawl, delay, &progress).await.map_err(|error| match error {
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
    summarise(&args, &summary);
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
    if let Some(frontier) = args.redis.connect()? {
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
    progress: &Progress,
) -> Result<Option<Summary>, Error> {
    let handle = crawl.handle();
    let mut running = pin!(crawl.run());
    let mut interruption = Box::pin(runtime::interruption());
    let mut ticks = tokio::time::interval(Duration::from_millis(250));
    let mut stopping = false;
    let mut offline = false;
    let mut rate = 0.0;
    let mut before = (Instant::now(), 0);
    loop {
        tokio::select! {
            summary = &mut running => return summary.map(Some),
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
        let now = handle.progress();
        if before.0.elapsed() >= Duration::from_secs(2) {
            rate = (now.pages - before.1) as f64 / before.0.elapsed().as_secs_f64();
            before = (Instant::now(), now.pages);
        }
        let Counts { fetched, failed, queued, .. } = now.counts;
        progress.figures(format_args!(
            "{fetched} fetched, {rate:.1} pages/s, {queued} queued, {} hosts busy, {failed} failed",
            now.hosts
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

/// What happened, and what to run next.
fn summarise(args: &Args, summary: &Summary) {
    let Counts { fetched, failed, blocked, skipped, queued, .. } = summary.counts;
    let pages = summary.pages;
    let seconds = summary.elapsed.as_secs_f64();
    say(format_args!(
        "This run: {pages} page{} in {seconds:.1} s.",
        if pages == 1 { "" } else { "s" }
    ));
    say(format_args!(
        "The crawl: {fetched} fetched, {failed} failed, {blocked} blocked, {skipped} skipped, {queued} queued."
    ));
    let dir = args.dir.display().to_string();
    let plain = dir.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    let dir = if plain { dir } else { format!("'{}'", dir.replace('\'', r"'\''")) };
    match summary.end {
        _ if queued == 0 => {}
        End::PageLimit => {
            say("The page limit is reached. To go on, run it again with a higher --max-pages.")
        }
        End::Finished => say(
            "The rest waits for hosts that are down, refuse us, ask for a long wait or have reached --max-pages-per-host. \
             Run it again later, or raise that limit.",
        ),
        _ => say("To go on, run the same command again."),
    }
    let waiting = if queued == 0 { &[][..] } else { &summary.waiting_hosts };
    waiting.iter().take(5).for_each(|(host, why)| say(format_args!("  {host}: {why}")));
    if let more @ 1.. = waiting.len().saturating_sub(5) {
        say(format_args!("  and {more} more"));
    }
    if fetched == 0
        && let Ok(reader) = Reader::open([&args.dir])
    {
        for page in reader.pages().flatten().take(3) {
            page.error
                .or(page.reason)
                .into_iter()
                .for_each(|why| say(format_args!("{}: {why}", page.url)));
        }
    }
    if summary.cookie_loops > 0 {
        say(
            "Some pages set a cookie and redirect in a loop. To get through, crawl with --cookies, and --refresh or a new folder.",
        );
    }
    say("Next:");
    say(format_args!("  scrapekit export pages --dir {dir}"));
    say(format_args!("  scrapekit why URL --dir {dir}"));
    say(format_args!("  scrapekit audit --dir {dir} --html report.html"));
}
