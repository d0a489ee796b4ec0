//! The flags that every command which fetches shares.

use std::path::PathBuf;
use std::time::Duration;

use polite_crawl::{FleetManners, Reader};
use polite_fetch::{AsyncFetcher, Builder, CookieFile, Event, EventKind, Purpose, WaitReason};
use serde::{Deserialize, Serialize};

use crate::config::Hosts;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::signing::Signing;
use crate::{small_file, units};

const USER_AGENT: &str = concat!("scrapekit/", env!("CARGO_PKG_VERSION"));

/// The flags that hold no secret, so that a crawl can remember them.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Fetching", allow_negative_numbers = true)]
#[serde(default)]
pub(crate) struct Manners {
    /// How to introduce yourself; its first word selects the robots.txt group [default: scrapekit/VERSION]
    #[arg(long, short = 'A', value_name = "TEXT")]
    user_agent: Option<String>,
    /// The least time between two requests to a host, in seconds or as 500ms, 2m [default: 1]
    #[arg(long, value_name = "TIME", value_parser = units::time)]
    delay: Option<Duration>,
    /// How many times to try a URL [default: 4]
    #[arg(long, value_name = "N")]
    attempts: Option<u32>,
    /// The statuses to try again after, as in 429,503,522 [default: 408,425,429,500,502,503,504]
    #[arg(long, value_name = "STATUS", value_delimiter = ',')]
    retry_on: Option<Vec<u16>>,
    /// How long one request may take, until the end of its body [default: 30]
    #[arg(long, value_name = "TIME", value_parser = units::time)]
    timeout: Option<Duration>,
    /// The longest Retry-After or Crawl-delay to wait for; a longer one puts the URL off [default: 300]
    #[arg(long, value_name = "TIME", value_parser = units::time)]
    max_wait: Option<Duration>,
    /// The largest body to accept, after decompression [default: 10MiB]
    #[arg(long, value_name = "SIZE", value_parser = units::size)]
    max_body: Option<u64>,
    /// The most requests at a time, over all hosts [default: 64]
    #[arg(long, value_name = "N")]
    concurrency: Option<usize>,
    /// The most requests at a time to one host [default: 1]
    #[arg(long, value_name = "N")]
    per_host: Option<u32>,
    /// Refuse private and loopback addresses, even in the URLs that you give
    #[arg(long)]
    no_private: bool,
    /// Keep the cookies that sites set, for this run
    #[arg(long)]
    cookies: bool,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Fetching")]
pub(crate) struct Settings {
    #[command(flatten)]
    pub(crate) manners: Manners,
    /// What the pages are for: search, ai-input or ai-train; pages whose site refuses that use are blocked; repeatable
    #[arg(long, value_name = "PURPOSE", value_delimiter = ',')]
    pub(crate) purpose: Vec<Purpose>,
    /// A header, "Name: value", sent only to the origins of the URLs that you give; repeatable
    #[arg(long, short = 'H', value_name = "HEADER")]
    pub(crate) header: Vec<String>,
    /// A cookies.txt to start with, as curl or a browser extension saves it; implies --cookies
    #[arg(long, value_name = "FILE")]
    cookie_file: Option<PathBuf>,
    /// An http or https proxy; "" for none [default: from http_proxy, https_proxy and no_proxy]
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// A PEM file of further root certificates
    #[arg(long, value_name = "FILE")]
    cacert: Option<PathBuf>,
    #[command(flatten)]
    signing: Signing,
    /// Show each decision, with its reason
    #[arg(long, short)]
    verbose: bool,
    #[arg(skip)]
    pub(crate) hosts: Hosts,
}

/// Applies a setting if it was given.
pub(crate) fn given<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

impl Manners {
    /// The defaults of a command that fetches what others ask for.
    pub(crate) fn of_a_service(user_agent: &str, max_wait: Duration, no_private: bool) -> Self {
        let (user_agent, max_wait) = (Some(user_agent.into()), Some(max_wait));
        Self { user_agent, max_wait, no_private, ..Self::default() }
    }

    /// Those of a crawl's last run.
    pub(crate) fn remembered_by(reader: &Reader) -> Option<Self> {
        serde_json::from_str(&reader.memo().ok()??).ok()
    }

    /// Each setting that differs from an earlier run's: its name, its value then, and its value now.
    pub(crate) fn changes_from(&self, earlier: &Self) -> Vec<(&'static str, String, String)> {
        let pairs = earlier.in_words().into_iter().zip(self.in_words());
        let change = |((name, before), (_, now))| (name, before, now);
        pairs.filter(|(before, now)| before != now).map(change).collect()
    }

    /// A setting that was not given reads like its default.
    fn in_words(&self) -> [(&'static str, String); 11] {
        let time = |time: Option<Duration>, default| {
            format!("{} s", time.map_or(default, |time| time.as_secs_f64()))
        };
        let switch = |is_on| String::from(if is_on { "on" } else { "off" });
        [
            ("user-agent", format!("'{}'", self.user_agent.as_deref().unwrap_or(USER_AGENT))),
            ("delay", time(self.delay, 1.0)),
            ("attempts", self.attempts.unwrap_or(4).to_string()),
            (
                "retry-on",
                self.retry_on.as_ref().map_or("the default".into(), |it| format!("{it:?}")),
            ),
            ("timeout", time(self.timeout, 30.0)),
            ("max-wait", time(self.max_wait, 300.0)),
            ("max-body", format!("{} bytes", self.max_body.unwrap_or(10 << 20))),
            ("concurrency", self.concurrency.unwrap_or(64).to_string()),
            ("per-host", self.per_host.unwrap_or(1).to_string()),
            ("no-private", switch(self.no_private)),
            ("cookies", switch(self.cookies)),
        ]
    }

    /// Fills in what was not given.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            user_agent: self.user_agent.or(other.user_agent),
            delay: self.delay.or(other.delay),
            attempts: self.attempts.or(other.attempts),
            retry_on: self.retry_on.or(other.retry_on),
            timeout: self.timeout.or(other.timeout),
            max_wait: self.max_wait.or(other.max_wait),
            max_body: self.max_body.or(other.max_body),
            concurrency: self.concurrency.or(other.concurrency),
            per_host: self.per_host.or(other.per_host),
            no_private: self.no_private || other.no_private,
            cookies: self.cookies || other.cookies,
        }
    }
}

impl From<FleetManners> for Manners {
    fn from(fleet: FleetManners) -> Self {
        let FleetManners { user_agent, delay, per_host, .. } = fleet;
        Self { user_agent, delay: Some(delay), per_host: Some(per_host), ..Self::default() }
    }
}

impl Settings {
    /// What a crawl remembers.
    pub(crate) fn memo(&self) -> Manners {
        let user_agent =
            Some(self.user_agent()).filter(|agent| *agent != USER_AGENT).map(String::from);
        let cookies = self.manners.cookies || self.cookie_file.is_some();
        Manners { user_agent, cookies, ..self.manners.clone() }
    }

    /// As in curl, it can also be given as a header.
    pub(crate) fn user_agent(&self) -> &str {
        let mut headers = self.header.iter().filter_map(|header| header.split_once(':'));
        let header = headers.rfind(|(name, _)| is_user_agent(name)).map(|(_, value)| value.trim());
        header.or(self.manners.user_agent.as_deref()).unwrap_or(USER_AGENT)
    }

    pub(crate) fn builder(&self, progress: &Progress) -> Result<Builder, Failure> {
        let manners = &self.manners;
        let mut builder = AsyncFetcher::builder(self.user_agent());
        builder = given(builder, manners.delay, Builder::delay);
        builder = given(builder, manners.attempts, Builder::attempts);
        builder = given(builder, manners.retry_on.clone(), Builder::retry_statuses);
        builder = given(builder, manners.timeout, Builder::timeout);
        builder = given(builder, manners.max_wait, Builder::max_wait);
        builder = given(builder, manners.max_body, Builder::max_body);
        builder = given(builder, manners.concurrency, Builder::concurrency);
        builder = given(builder, manners.per_host, Builder::per_host);
        builder = self.purpose.iter().copied().fold(builder, Builder::purpose);
        builder = self.hosts.apply(builder).meta_reader(page_links::reservations);
        for header in &self.header {
            let wrong = || Failure::usage("--header takes \"Name: value\"");
            let (name, value) = header.split_once(':').ok_or_else(wrong)?;
            if !is_user_agent(name) {
                builder = builder.header(name, value);
            }
        }
        builder = match self.proxy.as_deref() {
            Some("") => builder.no_proxy(),
            proxy => given(builder, proxy, Builder::proxy),
        };
        if let Some(path) = &self.cacert {
            let pem = std::fs::read(path).map_err(|cause| Failure::unreadable(path, cause))?;
            builder = builder.root_certificates(pem);
        }
        if manners.cookies {
            builder = builder.cookies();
        }
        if let Some(path) = &self.cookie_file {
            let bytes = small_file::read(path, CookieFile::MAX_SIZE)?;
            let file =
                CookieFile::parse(&bytes).map_err(|cause| Failure::unreadable(path, cause))?;
            for skipped in file.skipped() {
                progress.say(format_args!("warning: left out of {}: {skipped}", path.display()));
            }
            builder = builder.cookie_file(file);
        }
        builder = given(builder, self.signing.signer()?, Builder::signer);
        if manners.no_private {
            builder = builder.forbid_private_addresses();
        }
        let progress = progress.clone();
        let verbose = self.verbose;
        if verbose || progress.shows_requests {
            builder = builder.observer(move |event| show(event, &progress, verbose));
        }
        Ok(builder)
    }
}

fn is_user_agent(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("user-agent")
}

fn show(event: &Event, progress: &Progress, verbose: bool) {
    if verbose {
        progress.say(event);
    }
    let host = event.url().host_str().unwrap_or_default();
    match event.kind() {
        EventKind::Paused { time, reason: WaitReason::RetryAfter }
        | EventKind::Waiting {
            time,
            reason: WaitReason::RetryAfter | WaitReason::CrawlDelay,
            ..
        } => {
            progress.detail(format_args!("{host} asked for {} s", time.as_secs_f64().ceil()));
        }
        EventKind::Retrying { .. }
        | EventKind::Unreachable(_)
        | EventKind::InLine
        | EventKind::Waiting { is_shared: true, .. } => progress.detail(event),
        EventKind::Sent(_) => progress.detail(event.url()),
        _ => {}
    }
}
