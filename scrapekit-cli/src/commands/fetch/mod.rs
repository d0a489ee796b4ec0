//! `fetch`.

mod ended;
mod given;
mod input;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::{FutureExt, StreamExt, stream};
use polite_crawl::{Browser, RedisPacing};
use polite_fetch::{AsyncFetcher, ErrorKind, Job, Outcome};
use scrapekit_body::PartialFile;
use url::Url;

use super::place::Redis;
use crate::failure::{Failure, INTERRUPTED, success_if};
use crate::list::{self, Entry, List};
use crate::markdown::Target;
use crate::output::{Records, Stdout, clean_lines, say};
use crate::progress::Progress;
use crate::rendering::{Rendering, warn_of_root};
use crate::settings::Settings;
use crate::sharing::Sharing;
use crate::workers::Workers;
use crate::{file_name, files, runtime};
use ended::{Ended, Record, is_success};
use given::Given;
use input::Counts;

/// With a browser, so many URLs are in hand: some being rendered, and some being converted.
const RENDERED_AT_ONCE: usize = 8;

const EXAMPLES: &str = "\
Examples:
  scrapekit fetch https://example.com/report.pdf --output report.pdf
  scrapekit fetch https://example.com/pricing --markdown
  scrapekit fetch https://example.com/app --render --markdown
  scrapekit fetch --input urls.csv --output-dir pages > results.jsonl

Exit status 0 means that every URL ended in a 2xx, and was whole if it was rendered. Only such bodies are saved.";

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
    /// Give the main content of each page, PDF or text as Markdown: in its record, and in place of a saved body. A terminal shows that of one URL as it is
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    rendering: Rendering,
    #[command(flatten)]
    redis: Redis,
    #[command(flatten)]
    pub(crate) settings: Settings,
    #[command(flatten)]
    sharing: Sharing,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let mut urls = list::arguments(&args.urls)?;
    let mut list = args.input.as_deref().map(List::open).transpose()?;
    if let Some(output) = &args.output {
        for entry in list.take().into_iter().flatten().take(100) {
            match entry {
                Entry::Url(url, _) => urls.push(url),
                Entry::Bad(line) => return Err(Failure::usage(line)),
                Entry::Note(note) => say(note),
            }
        }
        check_output(output, urls.len())?;
    }
    args.output.iter().chain(&args.output_dir).try_for_each(|path| files::check(path))?;
    warn_of_root(args.rendering.is_on());
    let progress = Progress::start();
    let mut builder = args.sharing.apply(args.settings.builder(&progress)?, &progress);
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
    let browser = args.rendering.browser(fetcher)?;
    let is_for_reading =
        args.markdown && list.is_none() && args.output_dir.is_none() && io::stdout().is_terminal();
    if let [url] = &urls[..]
        && args.output.as_ref().map_or(is_for_reading, |output| output == "-")
    {
        progress.finish();
        return print_body(fetcher, browser, url, args.markdown).await;
    }
    let output = args.output.clone();
    let dir = args.output_dir.clone();
    let file_for = move |url: &Url| {
        output.clone().or_else(|| Some(dir.as_ref()?.join(file_name::for_url(url))))
    };
    let file_for_job = file_for.clone();
    let counts = Arc::<Counts>::default();
    let keeps_body = args.markdown || browser.is_some();
    let is_one = list.is_none() && urls.len() == 1;
    let prepare = move |job: Job| match keeps_body {
        true if is_one => job,
        true => job.spool_body(),
        false if let Some(file) = file_for_job(job.url()) => job.save_as(file),
        false => job.discard_body(),
    };
    let given = Arc::new(Given::new(browser.is_some()));
    let noted = (Arc::clone(&given), Arc::clone(&counts));
    let (urls, bad_lines) = input::read(urls, list, noted, progress.clone());
    let results = fetcher.fetch_all(urls).prepare(prepare).numbered();
    let results = results.flat_map(|(request, fetched)| {
        let askers = given.take(request, &fetched);
        stream::iter(std::iter::repeat_n(fetched, askers.len()).zip(askers))
    });
    let workers = args.markdown.then(Workers::start).transpose()?;
    let target = if args.output.is_some() { Target::File } else { Target::InFolder };
    let results = results.map(async |(fetched, asker)| {
        let ended = match asker.url.zip(browser.as_ref()) {
            Some((given, browser)) => Ended::rendered(&given, fetched, browser).await?,
            None => Ended::new(fetched),
        };
        let ended = Ended { line: asker.line, ..ended };
        let file = ended.url.parse().ok().and_then(|url| file_for(&url));
        Ok::<_, Failure>(match &workers {
            Some(workers) => ended.converted(file.map(target), workers).await,
            None => ended.saved(file),
        })
    });
    let at_once = workers.as_ref().map_or(1, |workers| 2 * workers.threads());
    let at_once = if browser.is_some() { at_once.max(RENDERED_AT_ONCE) } else { at_once };
    let results = results.buffer_unordered(at_once).map(Ok);
    let mut results = pin!(stream::select(results, bad_lines.map(Err)));

    let mut out = Records::through(Stdout {
        outlasts_pipe: args.output.is_some() || args.output_dir.is_some(),
    });
    let mut done = 0;
    let mut good = 0;
    let mut is_all_good = true;
    progress.figures("no URL has ended yet");
    loop {
        // Records are buffered only while more are at hand.
        let next = match results.next().now_or_never() {
            Some(next) => next,
            None => out.flush().map(|()| results.next())?.await,
        };
        let ended = match next {
            Some(Ok(ended)) => ended?,
            Some(Err(bad_line)) => {
                out.record(&Record::of_bad_line(&bad_line))?;
                continue;
            }
            None => break,
        };
        is_all_good &= ended.is_good;
        ended.remark.iter().for_each(|remark| progress.say(remark));
        out.record(&ended.record())?;
        if out.is_terminal() {
            progress.aside(|| out.flush())?;
        }
        done += 1;
        good += u64::from(is_success(&ended.fetched));
        let read = counts.read.load(Relaxed);
        progress.figures(format_args!("{done} of {read} URLs, {} without a 2xx", done - good));
    }
    out.flush()?;
    if done == 0 {
        progress.say("the list holds no URL");
    }
    Ok(success_if(is_all_good && !counts.has_bad_lines.load(Relaxed)))
}

async fn print_body(
    fetcher: &AsyncFetcher,
    browser: Option<Browser>,
    url: &Url,
    as_markdown: bool,
) -> Result<ExitCode, Failure> {
    let mut out = Records::new();
    let job = Job::get(url.clone());
    let is_streamed = !as_markdown && !out.is_terminal() && browser.is_none();
    let mut ended = match &browser {
        Some(browser) => Ended::rendered(url, fetcher.fetch(job).await, browser).await?,
        None if is_streamed => Ended::new(fetcher.fetch_into(job, tokio::io::stdout()).await),
        None => Ended::new(fetcher.fetch(job).await),
    };
    match ended.fetched.outcome() {
        _ if is_success(&ended.fetched) => {}
        Outcome::Answered(response) => {
            return Err(Failure::Fatal(format!("the site answers {}", response.status())));
        }
        Outcome::Failed(error) if is_closed_pipe(error) => return Err(Failure::ClosedPipe),
        _ => return Err(Failure::Fatal(ended.error().unwrap_or_default())),
    }
    ended.error().into_iter().for_each(|error| say(format_args!("error: {error}")));
    if as_markdown {
        ended = ended.converted(None, &Workers::start()?).await;
        ended.remark.iter().for_each(say);
    }
    let bytes = match &ended.markdown {
        Some(Some(markdown)) if out.is_terminal() => markdown.as_bytes().into(),
        Some(Some(markdown)) => clean_lines(markdown).as_bytes().into(),
        Some(None) if ended.is_good => {
            return Err(Failure::fatal(page_content::Error::NotDocument));
        }
        Some(None) => Vec::new(),
        None => ended.shown()?,
    };
    match out.is_terminal() {
        true => out.body(&bytes)?,
        false => out.raw().write_all(&bytes).and_then(|()| out.flush())?,
    }
    Ok(success_if(ended.is_good))
}

fn is_closed_pipe(error: &polite_fetch::Error) -> bool {
    let source =
        std::error::Error::source(error).and_then(|it| it.downcast_ref::<std::io::Error>());
    error.kind() == ErrorKind::Output
        && source.is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe)
}
