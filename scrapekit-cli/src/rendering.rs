//! `--render`: its flags, and what it says.

use std::path::PathBuf;

use polite_crawl::{Browser, CrawlBuilder, Render};
use polite_fetch::AsyncFetcher;

use crate::failure::Failure;
use crate::output::say;
use crate::settings::given;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum When {
    /// Those with little text, and with scripts or a framework's marks
    Auto,
    /// Every HTML page
    Always,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Rendering {
    /// Run the JavaScript of the pages that need it in Chromium, whose requests are as polite as all others
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    render: Option<When>,
    /// Chromium or Chrome, for --render [default: the first on the PATH or in the usual places]
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::CommandName)]
    browser: Option<PathBuf>,
}

impl Rendering {
    fn pages(&self) -> Option<Render> {
        self.render.map(|when| match when {
            When::Auto => Render::Auto,
            When::Always => Render::Always,
        })
    }

    pub(crate) fn is_on(&self) -> bool {
        self.render.is_some()
    }

    pub(crate) fn apply(&self, builder: CrawlBuilder) -> CrawlBuilder {
        given(
            given(builder, self.pages(), CrawlBuilder::render),
            self.browser.as_ref(),
            CrawlBuilder::browser,
        )
    }

    pub(crate) fn browser(&self, fetcher: &AsyncFetcher) -> Result<Option<Browser>, Failure> {
        let new = |pages| Browser::new(fetcher.clone(), pages, self.browser.as_deref());
        Ok(self.pages().map(new).transpose()?)
    }
}

/// For a command that `renders`.
pub(crate) fn warn_of_root(renders: bool) {
    if renders && !Browser::has_sandbox() {
        say("warning: for root, the browser runs without its sandbox");
    }
}
