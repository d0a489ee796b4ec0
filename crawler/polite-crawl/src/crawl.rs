//! Setting up a crawl, and running it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crawl_frontier::Frontier;
use polite_fetch::{AsyncFetcher, ByHost, Url};

use crate::runtime::{self, Inbox};
use crate::scope::{Identity, Patterns};
use crate::setup::Setup;
use crate::{Error, Handle, HookFetcher, Page, Result, Scope, Sink, Summary};

/// Builds a [`Crawl`].
///
/// The crawl remembers its scope, patterns, limits and ignored parameters, the paces of single hosts,
/// and whether it renders and takes sitemaps, assets and an archive. A run with no seeds or only new ones, and any
/// run on a shared frontier, takes over those that it does not set.
#[derive(derive_more::Debug)]
#[must_use]
#[debug("CrawlBuilder({:?})", setup.dir)]
pub struct CrawlBuilder {
    setup: Setup,
    fetcher: AsyncFetcher,
    host_pages: Vec<(String, u64)>,
    pub(crate) inbox: Arc<Inbox>,
}

impl CrawlBuilder {
    /// Adds a URL to start from. Credentials in it, and the fetcher's own headers, go to its
    /// origin only, and are not stored.
    pub fn seed(self, url: Url) -> Self {
        self.seeds([url])
    }

    /// Adds several [seeds](Self::seed).
    pub fn seeds(mut self, urls: impl IntoIterator<Item = Url>) -> Self {
        self.setup.seeds.extend(urls);
        self
    }

    /// Which URLs belong to the crawl: by default, those on the seeds' hosts.
    pub fn scope(mut self, scope: Scope) -> Self {
        self.setup.plan.scope = Some(scope);
        self
    }

    /// Takes only pages whose URL matches this regular expression, or another one given here.
    pub fn include(mut self, pattern: impl Into<String>) -> Self {
        self.setup.plan.include.get_or_insert_default().push(pattern.into());
        self
    }

    /// Skips URLs that match this regular expression.
    pub fn exclude(mut self, pattern: impl Into<String>) -> Self {
        self.setup.plan.exclude.get_or_insert_default().push(pattern.into());
        self
    }

    /// Skips URLs more than so many links from a seed. Redirects, sitemaps and assets add no depth.
    pub fn max_depth(mut self, links: u32) -> Self {
        self.setup.plan.max_depth = Some(links);
        self
    }

    /// Leaves the rest queued once so many URLs are fetched or failed, over all runs and workers.
    pub fn max_pages(mut self, pages: u64) -> Self {
        self.setup.plan.max_pages = Some(pages);
        self
    }

    /// Like [`max_pages`](Self::max_pages), for each host.
    pub fn max_pages_per_host(mut self, pages: u64) -> Self {
        self.setup.plan.max_pages_per_host = Some(pages);
        self
    }

    /// Gives [hosts](polite_fetch::Builder::delay_for) their own [limit](Self::max_pages_per_host).
    pub fn max_pages_for(mut self, hosts: impl Into<String>, pages: u64) -> Self {
        self.host_pages.push((hosts.into(), pages));
        self
    }

    /// Leaves a host's URLs that only pages with nothing new link to, once fewer than one in twenty of
    /// the last so many brought something new: 300 by default. With 0 it takes them all.
    pub fn trap_limit(mut self, pages: u32) -> Self {
        self.setup.plan.trap_limit = Some(pages);
        self
    }

    /// Takes URLs that differ only in this parameter for one page. A `*` at its end stands for anything.
    pub fn ignore_param(mut self, name: impl Into<String>) -> Self {
        self.setup.plan.ignore_params.get_or_insert_default().push(name.into());
        self
    }

    /// Sends no request after this run has taken so long.
    pub fn max_time(mut self, time: Duration) -> Self {
        self.setup.max_time = Some(time);
        self
    }

    /// Whether to read the sitemaps that robots.txt names, or else `/sitemap.xml`.
    pub fn sitemaps(mut self, sitemaps: bool) -> Self {
        self.setup.plan.sitemaps = Some(sitemaps);
        self
    }

    /// Whether to fetch what a browser loads with a page, from the hosts in scope: images, scripts,
    /// style sheets, icons, and audio and video within the fetcher's limit on a body.
    pub fn assets(mut self, assets: bool) -> Self {
        self.setup.plan.assets = Some(assets);
        self
    }

    /// Runs the scripts of these pages in a browser, whose requests are the crawl's own. Their links and
    /// routes are followed, and their DOM is archived.
    #[cfg(feature = "render")]
    pub fn render(mut self, pages: crate::Render) -> Self {
        self.setup.plan.render = Some(pages);
        self
    }

    /// Names Chromium or Chrome, which is otherwise looked for. It is not remembered.
    #[cfg(feature = "render")]
    pub fn browser(mut self, program: impl Into<PathBuf>) -> Self {
        self.setup.browser = Some(program.into());
        self
    }

    /// Whether to keep the answers in WARC files, as it does by default.
    pub fn archive(mut self, archive: bool) -> Self {
        self.setup.plan.archive = Some(archive);
        self
    }

    /// Whether to ask again, conditionally, for all that was fetched, failed or blocked. A refresh
    /// that was cut short goes on instead of starting over.
    pub fn refresh(mut self, refresh: bool) -> Self {
        self.setup.refresh = refresh;
        self
    }

    /// Whether to queue again the folder's URLs that failed, ended in a transient status, or could
    /// not be refreshed. It is not remembered.
    pub fn retry_failed(mut self, retry: bool) -> Self {
        self.setup.retry_failed = retry;
        self
    }

    /// Whether to ask origins without the login that an earlier run had for them. By default their
    /// URLs stay queued, and a worker without it cannot join a shared crawl.
    pub fn anonymous(mut self, anonymous: bool) -> Self {
        self.setup.anonymous = anonymous;
        self
    }

    /// Adds a step that sees each answer but a 304, and may change its links. It may block, and
    /// runs for several pages at once. If it panics, that URL fails and the crawl goes on.
    pub fn on_page(mut self, step: impl Fn(&mut Page) + Send + Sync + 'static) -> Self {
        self.setup.hooks.push(Arc::new(step));
        self
    }

    /// Like [`on_page`](Self::on_page), for a step that needs other URLs, such as an API call for
    /// each page. A `get` on the crawl's fetcher would not share the crawl's pace; this does.
    pub fn on_page_fetching(
        self,
        step: impl Fn(&mut Page, &HookFetcher<'_>) + Send + Sync + 'static,
    ) -> Self {
        let inbox = Arc::clone(&self.inbox);
        self.on_page(move |page| {
            let fetcher = HookFetcher::new(&inbox);
            // A step may well unwrap the error of a crawl that is stopping. That fails no page.
            let ended = catch_unwind(AssertUnwindSafe(|| step(page, &fetcher)));
            page.is_abandoned |= fetcher.was_cut_off();
            if let (Err(panic), false) = (ended, page.is_abandoned) {
                resume_unwind(panic);
            }
        })
    }

    /// Skips the URLs for which `keep`, given the URL and its depth, is false. It is asked last,
    /// for every link, so it should be quick.
    pub fn filter(mut self, keep: impl FnMut(&str, u32) -> bool + Send + 'static) -> Self {
        self.setup.filter = Some(Box::new(keep));
        self
    }

    /// Also gives each page to `sink`.
    pub fn sink(mut self, sink: impl Sink + 'static) -> Self {
        self.setup.sink = Some(Box::new(sink));
        self
    }

    /// Keeps the queue in another store, which other workers may share. The folder still records
    /// what this worker does.
    pub fn frontier(mut self, frontier: impl Frontier + 'static) -> Self {
        self.setup.frontier = Some(Box::new(frontier));
        self
    }

    /// How long such a frontier waits for a silent worker before it gives its hosts to another:
    /// 60 s by default. It must be at least 100 ms longer than the fetcher's time-out.
    pub fn lease(mut self, term: Duration) -> Self {
        self.setup.lease = term;
        self
    }

    /// Keeps a text of yours in the folder, for [`Reader::memo`](crate::Reader::memo).
    pub fn memo(mut self, text: impl Into<String>) -> Self {
        self.setup.notes.insert(crate::store::notes::MEMO, text.into());
        self
    }

    /// Checks the settings. It touches no file.
    ///
    /// # Errors
    /// [`Error::Settings`], if one is wrong.
    pub fn build(self) -> Result<Crawl> {
        let Self { mut setup, fetcher, host_pages, inbox } = self;
        Patterns::new(&setup.plan)?;
        Identity::check(&setup.plan)?;
        let limits = ByHost::new(host_pages).map_err(|cause| Error::Settings(cause.to_string()))?;
        setup.plan.host_pages = Some(limits).filter(|limits| !limits.is_empty());
        let mut schemes = setup.seeds.iter().map(Url::scheme);
        if let Some(scheme) = schemes.find(|scheme| !matches!(*scheme, "http" | "https")) {
            return Err(Error::Settings(format!("a seed must be http or https, not {scheme}")));
        }
        let timeout = fetcher.policy().timeout();
        let lease = setup.lease;
        let possible = timeout + Duration::from_millis(100)..=Duration::from_secs(2 * 24 * 60 * 60);
        if setup.frontier.is_some() && !possible.contains(&lease) {
            return Err(Error::Settings(format!(
                "the lease ({lease:?}) must outlast the timeout ({timeout:?}) by 100 ms, and be at most two days"
            )));
        }
        if setup.frontier.is_some() && setup.refresh {
            return Err(Error::Settings("a shared crawl cannot be refreshed".into()));
        }
        #[cfg(feature = "render")]
        if setup.plan.render.is_some() {
            let found = page_render::Program::find(setup.browser.as_deref());
            found.map_err(|cause| Error::Settings(cause.to_string()))?;
        }
        Ok(Crawl { setup, fetcher, inbox })
    }
}

/// A crawl that is ready to run.
#[derive(derive_more::Debug)]
#[debug("Crawl({:?})", setup.dir)]
pub struct Crawl {
    pub(crate) setup: Setup,
    pub(crate) fetcher: AsyncFetcher,
    pub(crate) inbox: Arc<Inbox>,
}

impl Crawl {
    /// Starts the settings of the crawl in `dir`, which is new or goes on. The fetcher brings the
    /// user agent, the delay, the concurrency and the transport. The crawl keeps its hosts in its
    /// frontier, apart from those of other calls to that fetcher.
    pub fn builder(dir: impl Into<PathBuf>, fetcher: AsyncFetcher) -> CrawlBuilder {
        CrawlBuilder {
            setup: Setup::new(dir.into()),
            fetcher,
            host_pages: Vec::new(),
            inbox: Arc::new(Inbox::new()),
        }
    }

    /// A handle to watch and stop it.
    pub fn handle(&self) -> Handle {
        Handle(Arc::clone(&self.inbox))
    }

    /// Runs until nothing more can be done now. It must be called on a tokio runtime.
    ///
    /// # Errors
    /// If the folder or the frontier cannot be used. The crawl goes on when it is run again.
    ///
    /// # Cancel safety
    /// Dropping the future is like [`Handle::stop`]: the crawl winds down in the background.
    pub async fn run(self) -> Result<Summary> {
        let _guard = StopOnDrop(self.handle());
        runtime::run(self.setup, self.fetcher, self.inbox).await
    }
}

pub(crate) struct StopOnDrop(pub(crate) Handle);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}
