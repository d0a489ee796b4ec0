//! `fetch`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures_util::{FutureExt, Stream, StreamExt, stream};
use polite_crawl::RedisPacing;
use polite_fetch::{AsyncFetcher, ErrorKind, Fetched, Job, Outcome, Response};
use scrapekit_body::PartialFile;
use serde::Serialize;
use tokio::sync::mpsc;
use url::Url;

use super::place::Redis;
use crate::failure::{Failure, INTERRUPTED, success_if};
use crate::list::{self, Entry, List};
use crate::markdown::{self, Converted, Target};
use crate::output::{Records, Stdout, clean_lines, say};
use crate::progress::Progress;
use crate::settings::Settings;
use crate::workers::Workers;
use crate::{file_name, files, runtime};

const EXAMPLES: &str = "\
Examples:
  scrapekit fetch https://example.com/report.pdf --output report.pdf
  scrapekit fetch https://example.com/pricing --markdown
  scrapekit fetch --input urls.csv --output-dir pages > results.jsonl

Exit status 0 means that every URL ended in a 2xx. Only such bodies are saved.";

/// Fetch URLs, as fast as their hosts allow
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The URLs; without a scheme, https
    #[arg(value_name = "URL", required_unless_present = "input")]
    urls: Vec<String>,
    /// A list of URLs, or a table with a column of them ("-" for standard input)
    #[arg(long, short, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Save the body of the one URL ("-" for standard output, in place of the record)
    #[arg(long, short, value_name = "FILE", conflicts_with = "output_dir")]
    output: Option<PathBuf>,
    /// Save each body in this folder; the record names its file
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Give the main content of each page, PDF or text as Markdown: in its record, and in place of a saved body
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    redis: Redis,
    #[command(flatten)]
    pub(crate) settings: Settings,
}

#[derive(Serialize)]
struct Record<'a> {
    url: &'a str,
    final_url: &'a str,
    status: Option<u16>,
    attempts: u32,
    bytes: u64,
    blocked_by_robots: bool,
    error: Option<String>,
    cause: Option<String>,
    outcome: &'static str,
    /// In seconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    deferred_until: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    /// Absent without `--markdown`, and null where there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<Option<String>>,
}

/// A URL that has ended, with all that its record needs.
struct Ended {
    fetched: Arc<Fetched>,
    /// Where its body or its Markdown was saved.
    file: Option<PathBuf>,
    /// If it was asked for.
    markdown: Option<Option<String>>,
    /// Why there is no Markdown, or no text in it.
    remark: Option<String>,
    is_good: bool,
}

impl Ended {
    fn saved(fetched: Fetched, file: Option<PathBuf>) -> Self {
        let is_good = is_success(&fetched);
        Self {
            fetched: Arc::new(fetched),
            file: file.filter(|_| is_good),
            markdown: None,
            remark: None,
            is_good,
        }
    }

    async fn converted(fetched: Fetched, target: Option<Target>, workers: &Workers) -> Self {
        let ended = Self::saved(fetched, None);
        let fetched = Arc::clone(&ended.fetched);
        let url = ended.fetched.url();
        let size = fetched.response().map_or(0, Response::size);
        match workers.run(size, move || markdown::convert(&fetched, target)).await {
            Ok(Converted { markdown, file, needs_script }) => {
                let remark = needs_script
                    .then(|| format!("warning: {url} has no text, because it needs JavaScript"));
                Self { file, markdown: Some(markdown), remark, ..ended }
            }
            Err(cause) => Self {
                markdown: Some(None),
                remark: Some(format!("error: {url}: {cause}")),
                is_good: false,
                ..ended
            },
        }
    }
}

#[derive(Default)]
struct Counts {
    read: AtomicU64,
    bad_lines: AtomicU64,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let mut urls = list::arguments(&args.urls)?;
    let mut list = args.input.as_deref().map(List::open).transpose()?;
    if let Some(output) = &args.output {
        for entry in list.take().into_iter().flatten().take(100) {
            match entry {
                Entry::Url(url) => urls.push(url),
                Entry::Bad(why) => return Err(Failure::Usage(why)),
                Entry::Note(note) => say(note),
            }
        }
        check_output(output, urls.len())?;
    }
    args.output.iter().chain(&args.output_dir).try_for_each(|path| files::check(path))?;
    let progress = Progress::start();
    let mut builder = args.settings.builder(&progress)?;
    if let Some(url) = &args.redis.redis {
        builder = builder.host_store(RedisPacing::connect(url, args.redis.name())?);
    }
    let result = runtime::block_on(async {
        let fetcher = builder.build_async().map_err(Failure::usage)?;
        if let Some(dir) = &args.output_dir {
            std::fs::create_dir_all(dir).map_err(|cause| Failure::uncreatable(dir, cause))?;
        }
        tokio::select! {
            result = fetch(args, &fetcher, urls, list, &progress) => result,
            () = runtime::interruption() => Ok(ExitCode::from(INTERRUPTED)),
        }
    });
    PartialFile::abandon_all();
    progress.finish();
    result
}

/// Before any request, so that none is wasted.
fn check_output(output: &Path, urls: usize) -> Result<(), Failure> {
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
    if urls != 1 || output.is_dir() {
        Err(Failure::usage("--output takes one URL and one file; for more, use --output-dir"))
    } else if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
        Err(Failure::Usage(format!("cannot save in {}: there is no such folder", folder.display())))
    } else {
        Ok(())
    }
}

async fn fetch(
    args: &Args,
    fetcher: &AsyncFetcher,
    urls: Vec<Url>,
    list: Option<List>,
    progress: &Progress,
) -> Result<ExitCode, Failure> {
    if let (Some(output), [url]) = (&args.output, &urls[..])
        && output == "-"
    {
        progress.finish();
        return print_body(fetcher, url.clone(), args.markdown).await;
    }
    let output = args.output.clone();
    let dir = args.output_dir.clone();
    let file_for = move |url: &Url| {
        output.clone().or_else(|| Some(dir.as_ref()?.join(file_name::for_url(url))))
    };
    let file_for_job = file_for.clone();
    let counts = Arc::default();
    let keeps_body = args.markdown;
    let is_one = list.is_none() && urls.len() == 1;
    let prepare = move |job: Job| match keeps_body {
        true if is_one => job,
        true => job.spool_body(),
        false if let Some(file) = file_for_job(job.url()) => job.save_as(file),
        false => job.discard_body(),
    };
    let results = fetcher.fetch_all(read(urls, list, &counts, progress)).prepare(prepare);
    let workers = args.markdown.then(Workers::start).transpose()?;
    let target = if args.output.is_some() { Target::File } else { Target::InFolder };
    let results = results.map(async |fetched| {
        let file = fetched.url().parse().ok().and_then(|url| file_for(&url));
        match &workers {
            Some(workers) => Ended::converted(fetched, file.map(target), workers).await,
            None => Ended::saved(fetched, file),
        }
    });
    let mut results =
        pin!(results.buffer_unordered(workers.as_ref().map_or(1, |workers| 2 * workers.threads())));

    let mut out = Records::through(Stdout {
        outlasts_pipe: args.output.is_some() || args.output_dir.is_some(),
    });
    let mut done = 0;
    let mut good = 0;
    let mut is_all_good = true;
    loop {
        // Records are buffered only while more are at hand.
        let next = match results.next().now_or_never() {
            Some(next) => next,
            None => out.flush().map(|()| results.next())?.await,
        };
        let Some(Ended { fetched, file, markdown, remark, is_good }) = next else { break };
        is_all_good &= is_good;
        if let Some(remark) = remark {
            progress.say(remark);
        }
        out.record(&record(&fetched, file.as_deref(), markdown))?;
        if out.is_terminal() {
            progress.aside(|| out.flush())?;
        }
        done += 1;
        good += u64::from(is_success(&fetched));
        let read = counts.read.load(Relaxed);
        progress.figures(format_args!("{done} of {read} URLs, {} without a 2xx", done - good));
    }
    out.flush()?;
    if done == 0 {
        progress.say("the list holds no URL");
    }
    Ok(success_if(is_all_good && counts.bad_lines.load(Relaxed) == 0))
}

/// Reads the list on a thread of its own, since a pipe may keep it waiting.
fn read(
    urls: Vec<Url>,
    list: Option<List>,
    counts: &Arc<Counts>,
    progress: &Progress,
) -> impl Stream<Item = Url> + use<> {
    let (sender, mut receiver) = mpsc::channel::<Url>(4096);
    let counts = Arc::clone(counts);
    let progress = progress.clone();
    std::thread::spawn(move || {
        for entry in urls.into_iter().map(Entry::Url).chain(list.into_iter().flatten()) {
            match entry {
                Entry::Url(url) => {
                    counts.read.fetch_add(1, Relaxed);
                    if sender.blocking_send(url).is_err() {
                        return;
                    }
                }
                Entry::Bad(why) => {
                    counts.bad_lines.fetch_add(1, Relaxed);
                    progress.say(why);
                }
                Entry::Note(note) => progress.say(note),
            }
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context))
}

async fn print_body(
    fetcher: &AsyncFetcher,
    url: Url,
    as_markdown: bool,
) -> Result<ExitCode, Failure> {
    let mut out = Records::new();
    let fetched = match as_markdown || out.is_terminal() {
        true => fetcher.fetch(Job::get(url)).await,
        false => fetcher.fetch_into(Job::get(url), tokio::io::stdout()).await,
    };
    match fetched.outcome() {
        _ if as_markdown && is_success(&fetched) => print_markdown(fetched, out).await,
        Outcome::Answered(response) if out.is_terminal() && is_success(&fetched) => {
            Ok(out.body(response.body()).map(|()| ExitCode::SUCCESS)?)
        }
        _ if is_success(&fetched) => Ok(ExitCode::SUCCESS),
        Outcome::Answered(response) => {
            Err(Failure::Fatal(format!("the site answers {}", response.status())))
        }
        Outcome::Failed(error) if is_closed_pipe(error) => Err(Failure::ClosedPipe),
        other => Err(Failure::Fatal(error(other).unwrap_or_default())),
    }
}

async fn print_markdown(fetched: Fetched, mut out: Records) -> Result<ExitCode, Failure> {
    let Ended { markdown, remark, is_good, .. } =
        Ended::converted(fetched, None, &Workers::start()?).await;
    remark.into_iter().for_each(say);
    match markdown.flatten() {
        Some(markdown) if out.is_terminal() => out.body(markdown.as_bytes())?,
        Some(markdown) => {
            out.raw().write_all(clean_lines(&markdown).as_bytes()).and_then(|()| out.flush())?
        }
        None if is_good => return Err(Failure::fatal(page_content::Error::NotDocument)),
        None => {}
    }
    Ok(success_if(is_good))
}

fn is_success(fetched: &Fetched) -> bool {
    fetched.response().is_some_and(|response| response.status().is_success())
}

/// Why there is no answer, and what to do about it.
fn error(outcome: &Outcome) -> Option<String> {
    outcome.refusal().as_ref().map(crate::advice::refusal)
}

fn is_closed_pipe(error: &polite_fetch::Error) -> bool {
    let source =
        std::error::Error::source(error).and_then(|it| it.downcast_ref::<std::io::Error>());
    error.kind() == ErrorKind::Output
        && source.is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe)
}

fn record<'a>(
    fetched: &'a Fetched,
    file: Option<&Path>,
    markdown: Option<Option<String>>,
) -> Record<'a> {
    let (outcome, status, until) = match fetched.outcome() {
        Outcome::Answered(response) => ("answered", Some(response.status()), None),
        Outcome::Blocked(_) => ("blocked", None, None),
        Outcome::Unreachable(_) => ("unreachable", None, None),
        Outcome::Deferred(deferred) => ("deferred", deferred.status(), Some(deferred.until())),
        Outcome::Failed(_) => ("failed", None, None),
    };
    Record {
        url: fetched.url(),
        final_url: fetched.final_url(),
        status: status.map(|status| status.as_u16()),
        attempts: fetched.attempts(),
        bytes: fetched.response().map_or(0, Response::size),
        blocked_by_robots: match fetched.outcome() {
            Outcome::Unreachable(why) => !why.is_for_host(),
            other => matches!(other, Outcome::Blocked(rule) if rule.is_by_robots()),
        },
        error: error(fetched.outcome()),
        cause: fetched.outcome().refusal().map(|refusal| refusal.cause().to_string()),
        outcome,
        deferred_until: until.map(|until| until.as_micros().div_ceil(1_000_000)),
        file: file.map(|file| file.display().to_string()),
        markdown,
    }
}
