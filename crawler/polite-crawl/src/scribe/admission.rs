//! Which URLs get into the queue, also later: when a new seed or a shorter path admits them.

use crawl_frontier::{Folder, Frontier, Link, Notice, Outcome, Queued, Visit, host_of};
use foldhash::{HashMap, HashSet};
use polite_fetch::Url;

use super::stores::Stores;
use crate::details::Details;
use crate::judge::Judge;
use crate::page::normalised;
use crate::tag::{Kind, Tag};
use crate::{Result, Scope};

/// How a seed is announced: one of these, and then its URL.
const GIVEN: char = '+';
const REDIRECTED: char = '>';
const BATCH: usize = 1000;

pub(super) struct Admission {
    judge: Judge,
    /// By host, the origins of the seeds that the user gave. Those of this run may hold credentials.
    origins: HashMap<Box<str>, Vec<Url>>,
    /// With sitemaps on, the origins whose robots.txt was queued lately.
    mapped: Option<HashSet<Box<str>>>,
    /// Seeds that others have not heard of.
    news: Vec<String>,
    /// The hosts whose skipped URLs a new seed may admit.
    widened: Vec<String>,
    extra: Vec<Link>,
    /// Seeds, with their hops, that may have been fetched as mere links.
    promoted: Vec<(String, u8)>,
}

impl Admission {
    pub(super) fn new(judge: Judge, sitemaps: bool) -> Self {
        let mapped = sitemaps.then(HashSet::default);
        Self {
            judge,
            origins: HashMap::default(),
            mapped,
            news: Vec::new(),
            widened: Vec::new(),
            extra: Vec::new(),
            promoted: Vec::new(),
        }
    }

    pub(super) fn seeds_on(&self, host: &str) -> Vec<Url> {
        self.origins.get(host).cloned().unwrap_or_default()
    }

    pub(super) fn start(
        &mut self,
        stores: &mut Stores,
        seeds: Vec<Url>,
        judges_again: bool,
    ) -> Result<()> {
        for notice in stores.folder.notices()? {
            if let Notice::Seed(seed) = notice {
                self.learn(&seed);
                self.map(seed.get(1..).unwrap_or_default(), 0, seed.starts_with(GIVEN));
            }
        }
        self.news = Vec::new();
        self.widened = Vec::new();

        let tag: u32 = Tag { private: true, seed: true, ..Tag::default() }.into();
        for seed in seeds {
            let Some(url) = normalised(seed.clone()) else { continue };
            self.learn(&format!("{GIVEN}{url}"));
            if seed.authority().contains('@') {
                let origins = self.origins.entry(host_of(&url).into()).or_default();
                origins.retain(|known| known.origin() != seed.origin());
                origins.insert(0, seed);
            }
            self.map(&url, 0, true);
            if stores.folder.counts().fetched > 0 {
                self.promoted.push((url.clone(), 0));
            }
            self.extra.push(Link::new(url, 0));
            self.extra.last_mut().into_iter().for_each(|link| link.tag = tag);
            if self.extra.len() >= BATCH {
                self.publish(stores)?;
            }
        }
        self.catch_up(stores)?;
        if judges_again {
            self.reconsider(stores, "http")?;
            if stores.shared.is_none() {
                stores.folder.narrow(|link| self.judge.objection(link))?;
            }
        }
        Ok(())
    }

    /// Takes in a seed as it is announced.
    fn learn(&mut self, seed: &str) {
        let url = seed.get(1..).unwrap_or_default();
        let mut is_news = self.judge.widen(url);
        if is_news {
            self.widened.push(host_of(url).into());
        }
        if seed.starts_with(GIVEN)
            && let Ok(origin) = Url::parse(origin_of(url))
        {
            let origins = self.origins.entry(host_of(url).into()).or_default();
            if !origins.iter().any(|known| known.origin() == origin.origin()) {
                origins.reserve_exact(1);
                origins.push(origin);
                is_news = true;
            }
        }
        if is_news {
            self.news.push(seed.into());
        }
    }

    /// Queues the robots.txt of a URL's origin, which leads on to its sitemaps.
    fn map(&mut self, url: &str, depth: u32, private: bool) {
        let Some(mapped) = self.mapped.as_mut().filter(|mapped| !mapped.contains(origin_of(url)))
        else {
            return;
        };
        if mapped.len() >= 100_000 {
            mapped.clear();
        }
        mapped.insert(origin_of(url).into());
        let mut link = Link::new(format!("{}/robots.txt", origin_of(url)), depth);
        link.tag = Tag { kind: Kind::Sitemap, private, ..Tag::default() }.into();
        self.extra.push(link);
    }

    /// Decides which of a visit's links are to be skipped.
    pub(super) fn judge(&mut self, visit: &mut Visit) {
        let from: Tag = visit.queued.tag.into();
        if visit.outcome == Outcome::Fetched && from.kind == Kind::Page {
            self.map(&visit.queued.url, visit.queued.depth, from.private);
        }
        for link in visit.links.iter_mut().filter(|link| !link.unfollowed) {
            link.skip = self.judge.objection(link);
            if from.seed && link.skip.is_none() && Tag::from(link.tag).seed {
                self.learn(&format!("{REDIRECTED}{}", link.url));
                self.promoted.push((link.url.clone(), Tag::from(link.tag).hops));
            }
        }
    }

    /// Takes out the pages and assets that were queued under other patterns than these.
    pub(super) fn take_unwanted(&self, urls: &mut Vec<Queued>) -> Vec<(Queued, &'static str)> {
        let mut unwanted = Vec::new();
        for queued in std::mem::replace(urls, Vec::with_capacity(urls.len())) {
            let tag: Tag = queued.tag.into();
            match self.judge.mismatch(&queued.url, tag) {
                Some(why) if !tag.seed && tag.kind != Kind::Sitemap => unwanted.push((queued, why)),
                _ => urls.push(queued),
            }
        }
        unwanted
    }

    /// A seed that is fetched already is not asked again, so its recorded redirect counts.
    fn follow_promoted(&mut self, folder: &Folder) -> Result<()> {
        while let Some((url, hops)) = self.promoted.pop() {
            let Some(entry) = folder.entry(&url)? else { continue };
            let redirect =
                Details::from_bytes(&entry.details)?.and_then(|details| details.redirect);
            let Some(target) = redirect.map(|url| folder.entry(&url)).transpose()?.flatten() else {
                continue;
            };
            // The judge ends a loop, by its hops.
            let tag = Tag { seed: true, hops: hops.saturating_add(1), ..target.tag.into() };
            let mut link = Link::new(target.url, 0);
            link.tag = tag.into();
            if self.judge.objection(&link).is_none() {
                self.learn(&format!("{REDIRECTED}{}", link.url));
                self.promoted.push((link.url.clone(), tag.hops));
                self.extra.push(link);
            }
        }
        Ok(())
    }

    /// Tells the stores of new seeds and URLs. Other workers must hear of a seed before its pages.
    pub(super) fn publish(&mut self, stores: &mut Stores) -> Result<()> {
        self.follow_promoted(&stores.folder)?;
        let news = std::mem::take(&mut self.news);
        if !news.is_empty() && stores.shared.is_some() {
            stores.frontier(|frontier| frontier.announce(&news))?;
        }
        let widened = std::mem::take(&mut self.widened);
        if stores.folder.counts().skipped > 0 && !widened.is_empty() {
            let prefixes = match self.judge.scope() {
                Scope::Domain => vec!["http".into()],
                _ => widened
                    .iter()
                    .flat_map(|host| [format!("http://{host}"), format!("https://{host}")])
                    .collect(),
            };
            prefixes.iter().try_for_each(|prefix| self.reconsider(stores, prefix))?;
        }
        // The folder hears last, so that a kill repeats the above instead of skipping it.
        stores.folder.announce(&news)?;
        let extra = std::mem::take(&mut self.extra);
        if extra.is_empty() { Ok(()) } else { stores.add(&extra) }
    }

    /// Acts on the frontier's notices, until there are no more.
    pub(super) fn catch_up(&mut self, stores: &mut Stores) -> Result<()> {
        loop {
            self.publish(stores)?;
            let notices = stores.frontier(|frontier| frontier.notices())?;
            if notices.is_empty() {
                return Ok(());
            }
            for notice in notices {
                match notice {
                    Notice::Seed(seed) => self.learn(&seed),
                    Notice::Nearer(url, depth) => {
                        for mut link in stores.folder.shorten(&url, depth)? {
                            link.skip = self.judge.objection(&link);
                            self.extra.push(link);
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    /// Judges again the skipped URLs that start with `prefix`.
    fn reconsider(&mut self, stores: &mut Stores, prefix: &str) -> Result<()> {
        let mut after = String::new();
        loop {
            let mut links = stores.folder.skipped(prefix, &after)?;
            let Some(last) = links.last() else { return Ok(()) };
            after.clone_from(&last.url);
            links.retain(|link| self.judge.objection(link).is_none());
            stores.add(&links)?;
        }
    }
}

/// A normalised URL up to its path.
fn origin_of(url: &str) -> &str {
    url.match_indices('/').nth(2).map_or(url, |(at, _)| &url[..at])
}
