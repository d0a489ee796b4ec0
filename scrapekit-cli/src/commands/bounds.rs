//! The flags that say how far a crawl or a check goes.

use std::time::Duration;

use polite_crawl::{CrawlBuilder, Scope};

use crate::settings::given;
use crate::units;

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

#[derive(Debug, clap::Args)]
pub(super) struct Bounds {
    /// Which URLs belong to the crawl [default: host]
    #[arg(long)]
    scope: Option<ScopeName>,
    /// Take only pages whose URL matches one of these; repeatable
    #[arg(long, value_name = "REGEX")]
    include: Vec<String>,
    /// Skip URLs that match; repeatable
    #[arg(long, value_name = "REGEX")]
    exclude: Vec<String>,
    /// Follow at most N links in a row from a seed
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Stop after N pages, counted over all runs and workers; the rest stays queued
    #[arg(long, value_name = "N")]
    max_pages: Option<u64>,
    /// The same as --max-pages, for each host
    #[arg(long, value_name = "N")]
    max_pages_per_host: Option<u64>,
    /// Leave the links of pages that show nothing new, once under one in twenty of the last N such links brought something new; 0 takes them all [default: 300]
    #[arg(long, value_name = "N")]
    trap_limit: Option<u32>,
    /// Take URLs that differ only in this parameter for one page, as with session ids and utm_*; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore_param: Vec<String>,
    /// End this run after this time, such as 30m
    #[arg(long, value_name = "TIME", value_parser = units::time)]
    max_time: Option<Duration>,
    /// Also read the sitemaps that robots.txt names, or /sitemap.xml if it names none
    #[arg(long)]
    sitemaps: bool,
}

impl Bounds {
    pub(super) fn apply(&self, mut builder: CrawlBuilder) -> CrawlBuilder {
        let scope = self.scope.map(|name| match name {
            ScopeName::Host => Scope::Host,
            ScopeName::Domain => Scope::Domain,
            ScopeName::Prefix => Scope::Prefix,
            ScopeName::Any => Scope::Any,
        });
        builder = self.include.iter().fold(builder, CrawlBuilder::include);
        builder = self.exclude.iter().fold(builder, CrawlBuilder::exclude);
        builder = self.ignore_param.iter().fold(builder, CrawlBuilder::ignore_param);
        builder = given(builder, self.trap_limit, CrawlBuilder::trap_limit);
        builder = given(builder, scope, CrawlBuilder::scope);
        builder = given(builder, self.max_depth, CrawlBuilder::max_depth);
        builder = given(builder, self.max_pages, CrawlBuilder::max_pages);
        builder = given(builder, self.max_pages_per_host, CrawlBuilder::max_pages_per_host);
        builder = given(builder, self.max_time, CrawlBuilder::max_time);
        builder = given(builder, self.sitemaps.then_some(true), CrawlBuilder::sitemaps);
        builder
    }

    /// The flags given that are about finding pages by their links.
    pub(super) fn crawling_flags(&self) -> impl Iterator<Item = &'static str> {
        let flags = [
            ("--scope", self.scope.is_some()),
            ("--max-depth", self.max_depth.is_some()),
            ("--max-pages", self.max_pages.is_some()),
            ("--max-pages-per-host", self.max_pages_per_host.is_some()),
            ("--trap-limit", self.trap_limit.is_some()),
            ("--sitemaps", self.sitemaps),
        ];
        flags.into_iter().filter_map(|(name, is_given)| is_given.then_some(name))
    }
}
