//! Which URLs get into the queue, also later: when a new seed or a shorter path admits them.

use std::path::Path;

use crawl_frontier::{Folder, Frontier, Link, Notice, Outcome, Visit, host_of};
use foldhash::{HashMap, HashSet};
use polite_fetch::Url;

use super::identity::{self, Identity, Keyed, gave_no_page};
use super::mending;
use super::rules::{Rules, origin_of};
use crate::page::{Details, Output, normalised, route_name};
use crate::plan::Plan;
use crate::store::Store;
use crate::tag::{Kind, Tag};
use crate::{Reason, Result};

/// How a seed is announced: one of these, and then its URL.
const GIVEN: char = '+';
const REDIRECTED: char = '>';
/// How many seeds or links the store is told of at once.
const BATCH: usize = 1000;
/// Beyond this many, an origin's robots.txt may be offered to the queue again, which ignores it.
const MAX_ORIGINS: usize = 100_000;

pub(crate) struct Admission {
    rules: Rules,
    identity: Identity,
    watches_depth: bool,
    has_routes: bool,
    /// By host, the origins of the seeds that the user gave. Those of this run may hold credentials.
    origins: HashMap<Box<str>, Vec<Url>>,
    /// The other hosts that seeds redirect to.
    redirected: HashSet<Box<str>>,
    /// With sitemaps on, the origins whose robots.txt was queued lately.
    robots_queued: Option<HashSet<Box<str>>>,
    // The rest waits for `publish`.
    /// Seeds that other workers have not heard of.
    new_seeds: Vec<String>,
    /// The hosts of the seeds that have widened the scope.
    widened: Vec<String>,
    /// URLs to queue that are no page's links.
    to_queue: Vec<Link>,
    /// Seeds, with their hops, that may have been fetched as mere links.
    promoted: Vec<(String, u8)>,
}

impl Admission {
    pub(crate) fn new(rules: Rules, plan: &Plan) -> Self {
        Self {
            rules,
            identity: Identity::new(plan),
            watches_depth: plan.max_depth.is_some(),
            has_routes: plan.render.is_some(),
            origins: HashMap::default(),
            redirected: HashSet::default(),
            robots_queued: plan.reads_sitemaps().then(HashSet::default),
            new_seeds: Vec::new(),
            widened: Vec::new(),
            to_queue: Vec::new(),
            promoted: Vec::new(),
        }
    }

    pub(crate) fn seeds_on(&self, host: &str) -> Vec<Url> {
        self.origins.get(host).cloned().unwrap_or_default()
    }

    pub(crate) fn has_seed_on(&self, host: &str) -> bool {
        self.origins.contains_key(host) || self.redirected.contains(host)
    }

    /// The origins of all the seeds that the user gave.
    pub(crate) fn origins(&self) -> impl Iterator<Item = &Url> {
        self.origins.values().flatten()
    }

    /// Queues again what failed or ended in a transient status.
    pub(crate) fn retry_failed(&mut self, store: &mut dyn Store) -> Result<()> {
        mending::retry_failed(store, &mut self.rules)
    }

    /// Queues again what was left as a trap, if `limit` is wider than the one that it was left under.
    pub(crate) fn retake_traps(&mut self, store: &mut dyn Store, limit: u32) -> Result<()> {
        mending::retake_traps(store, &mut self.rules, limit)
    }

    /// Queues again what was blocked, if that was decided for a crawler of another name.
    pub(crate) fn retake_blocked(
        &mut self,
        store: &mut dyn Store,
        product_token: &str,
    ) -> Result<()> {
        mending::retake_blocked(store, &mut self.rules, product_token)
    }

    /// Queues the assets of the archived pages. Returns how many pages the archive does not have.
    pub(crate) fn find_assets(
        &mut self,
        store: &mut dyn Store,
        dir: &Path,
        product_token: &str,
    ) -> Result<u64> {
        mending::find_assets(store, &mut self.rules, dir, product_token)
    }

    /// Takes in the seeds of earlier runs, and then those of this one.
    pub(crate) fn start(&mut self, store: &mut dyn Store, seeds: Vec<Url>) -> Result<()> {
        for notice in store.folder().notices()? {
            if let Notice::Seed(seed) = notice {
                self.learn(&seed);
                let tag = Tag { private: seed.starts_with(GIVEN), ..Tag::default() };
                self.queue_robots(seed.get(1..).unwrap_or_default(), 0, tag);
            }
        }
        self.new_seeds.clear();
        self.widened.clear();

        let tag = Tag { private: true, seed: true, ..Tag::default() };
        for seed in seeds {
            let Some(url) = normalised(seed.clone()) else { continue };
            self.learn(&format!("{GIVEN}{url}"));
            let route = route_name(&seed).filter(|_| self.has_routes);
            if seed.authority().contains('@') {
                let origins = self.origins.entry(host_of(&url).into()).or_default();
                origins.retain(|known| known.origin() != seed.origin());
                origins.insert(0, seed);
            }
            self.queue_robots(&url, 0, tag);
            if store.folder().counts().fetched > 0 {
                self.promoted.push((url.clone(), 0));
            }
            self.to_queue.extend([url].into_iter().chain(route).map(|url| tag.link(url, 0)));
            if self.to_queue.len() >= BATCH {
                self.publish(store)?;
            }
        }
        self.catch_up(store)
    }

    /// Queues those of `links` that the rules admit.
    pub(crate) fn add(&mut self, store: &mut dyn Store, mut links: Vec<Link>) -> Result<()> {
        links.iter_mut().for_each(|link| link.skip = self.rules.objection(link));
        self.merge_loose(store, &mut links)?;
        store.add(&links)
    }

    /// Skips those links of the outputs for whose page another URL stands.
    pub(crate) fn merge<'a>(
        &mut self,
        store: &mut dyn Store,
        outputs: impl Iterator<Item = &'a mut Output>,
    ) -> Result<()> {
        let mut links = Vec::new();
        for Output { visit, findings, .. } in outputs {
            // Only robots.txt is reason enough to ask for a URL that no page has named.
            if let Some(link) = self.identity.instead_of(visit, &findings.clean_params)
                && (visit.outcome == Outcome::Blocked
                    || store.folder().find(&link.url)?.is_some()
                    || links.iter().any(|(named, _): &Keyed<'_>| named.url == link.url))
                && self.rules.objection(&link).is_none()
            {
                self.to_queue.push(link);
            }
            self.identity.keyed(visit, &findings.clean_params, &mut links);
            if links.len() >= BATCH {
                self.merge_keyed(store, std::mem::take(&mut links))?;
            }
        }
        self.merge_keyed(store, links)
    }

    /// The same for links that come from no page.
    fn merge_loose(&mut self, store: &mut dyn Store, links: &mut [Link]) -> Result<()> {
        let wanted =
            links.iter_mut().filter(|link| link.skip.is_none() && !Tag::from(link.tag).is_own_page);
        let links = wanted
            .map(|link| {
                let key = Some(self.identity.key(&link.url, None).into_owned())
                    .filter(|key| *key != link.url);
                (link, key)
            })
            .collect();
        self.merge_keyed(store, links)
    }

    fn merge_keyed(&mut self, store: &mut dyn Store, links: Vec<Keyed<'_>>) -> Result<()> {
        if links.is_empty() {
            return Ok(());
        }
        let firsts = identity::firsts(store.frontier(), &links)?;
        for ((link, key), first) in links.into_iter().zip(firsts) {
            let Some(first) = first else { continue };
            if key.is_none()
                && store
                    .folder()
                    .entry(&first)?
                    .is_some_and(|it| gave_no_page(it.outcome, it.status))
            {
                continue;
            }
            // The link counts for the first URL, which it may bring nearer or keep from going last.
            let mut to_first = link.clone();
            to_first.url.clone_from(&first);
            to_first.is_last |= Tag::from(link.tag).is_on_trial;
            if self.rules.objection(&to_first).is_none() {
                link.skip = Some(Reason::SamePage(first).stored().into());
                self.to_queue.push(to_first);
            }
        }
        Ok(())
    }

    /// After a change of the rules, applies them to all that is skipped or queued.
    pub(crate) fn apply_to_all(&mut self, store: &mut dyn Store) -> Result<()> {
        self.reconsider(store, "http")?;
        mending::retake_excluded(store, &mut self.rules)?;
        store.narrow(&mut |link| self.rules.objection(link))
    }

    /// Decides which of a visit's links are to be skipped.
    pub(crate) fn apply(&mut self, folder: &mut Folder, visit: &mut Visit) -> Result<()> {
        if self.watches_depth {
            take_shorter_path(folder, visit)?;
        }
        let from = Tag::from(visit.queued.tag);
        if visit.outcome == Outcome::Fetched && from.kind == Kind::Page {
            self.queue_robots(&visit.queued.url, visit.queued.depth, from);
        }
        for link in visit.links.iter_mut().filter(|link| !link.unfollowed) {
            link.skip = self.rules.objection(link);
            if from.seed && link.skip.is_none() && Tag::from(link.tag).seed {
                self.promote(link);
            }
        }
        Ok(())
    }

    /// Tells the store of new seeds and URLs. Other workers must hear of a seed before its pages.
    pub(crate) fn publish(&mut self, store: &mut dyn Store) -> Result<()> {
        self.follow_promoted(store.folder())?;
        let seeds = std::mem::take(&mut self.new_seeds);
        store.tell_workers(&seeds)?;
        for host in std::mem::take(&mut self.widened) {
            self.reconsider_near(store, host)?;
        }
        // The folder hears last, so that a kill repeats the above instead of skipping it.
        store.folder().announce(&seeds)?;
        let links = std::mem::take(&mut self.to_queue);
        if links.is_empty() { Ok(()) } else { store.add(&links) }
    }

    /// Acts on the frontier's notices, until there are no more.
    pub(crate) fn catch_up(&mut self, store: &mut dyn Store) -> Result<()> {
        loop {
            self.publish(store)?;
            let notices = store.frontier().notices()?;
            if notices.is_empty() {
                return Ok(());
            }
            for notice in notices {
                match notice {
                    Notice::Seed(seed) => self.learn(&seed),
                    Notice::Nearer(url, depth) => {
                        let mut links = store.folder().shorten(&url, depth)?;
                        links.iter_mut().for_each(|link| link.skip = self.rules.objection(link));
                        self.merge_loose(store, &mut links)?;
                        self.to_queue.append(&mut links);
                    }
                    _ => {}
                }
            }
        }
    }

    /// Takes in a seed as it is announced.
    fn learn(&mut self, seed: &str) {
        let url = seed.get(1..).unwrap_or_default();
        let mut is_new = self.rules.widen(url);
        if is_new {
            self.widened.push(host_of(url).into());
        }
        if seed.starts_with(GIVEN)
            && let Ok(origin) = Url::parse(origin_of(url))
        {
            let origins = self.origins.entry(host_of(url).into()).or_default();
            if !origins.iter().any(|known| known.origin() == origin.origin()) {
                origins.reserve_exact(1);
                origins.push(origin);
                is_new = true;
            }
        }
        is_new |= !self.has_seed_on(host_of(url)) && self.redirected.insert(host_of(url).into());
        if is_new {
            self.new_seeds.push(seed.into());
        }
    }

    /// Takes the target of a seed's redirect for a seed.
    fn promote(&mut self, link: &Link) {
        self.learn(&format!("{REDIRECTED}{}", link.url));
        self.promoted.push((link.url.clone(), Tag::from(link.tag).hops));
    }

    /// A seed that is fetched already is not asked again, so its recorded redirect counts.
    fn follow_promoted(&mut self, folder: &Folder) -> Result<()> {
        while let Some((url, hops)) = self.promoted.pop() {
            let Some(entry) = folder.entry(&url)? else { continue };
            let details = Details::from_bytes(&entry.details)?.filter(|details| !details.is_detour);
            let redirect = details.and_then(|details| details.redirect);
            let Some(target) = redirect.map(|url| folder.entry(&url)).transpose()?.flatten() else {
                continue;
            };
            // The limit on hops ends a loop.
            let tag = Tag { seed: true, hops: hops.saturating_add(1), ..target.tag.into() };
            let link = tag.link(target.url, 0);
            if self.rules.objection(&link).is_none() {
                self.promote(&link);
                self.to_queue.push(link);
            }
        }
        Ok(())
    }

    /// Queues the robots.txt of a URL's origin, which leads on to its sitemaps.
    fn queue_robots(&mut self, url: &str, depth: u32, tag: Tag) {
        let Some(queued) = &mut self.robots_queued else { return };
        let origin = origin_of(url);
        if queued.contains(origin) {
            return;
        }
        if queued.len() >= MAX_ORIGINS {
            queued.clear();
        }
        queued.insert(origin.into());
        // It keeps the URL's hops, or sitemaps could lead from origin to origin without end.
        let tag = Tag { kind: Kind::Sitemap, seed: false, ..tag };
        self.to_queue.push(tag.link(format!("{origin}/robots.txt"), depth));
    }

    /// Applies the rules again to the skipped URLs that a new seed on `host` may admit.
    fn reconsider_near(&mut self, store: &mut dyn Store, host: String) -> Result<()> {
        if store.folder().counts().skipped == 0 {
            return Ok(());
        }
        let hosts = match self.rules.whole_domain(&host) {
            Some(domain) => store.folder().hosts_under(domain)?,
            None => vec![host],
        };
        for host in hosts {
            self.reconsider(store, &format!("http://{host}"))?;
            self.reconsider(store, &format!("https://{host}"))?;
        }
        Ok(())
    }

    /// Applies the rules again to the skipped URLs that start with `prefix`.
    fn reconsider(&mut self, store: &mut dyn Store, prefix: &str) -> Result<()> {
        let mut after = String::new();
        loop {
            let mut links = store.folder().skipped(prefix, &after)?;
            let Some(last) = links.last() else { return Ok(()) };
            after.clone_from(&last.url);
            links.retain(|link| self.rules.objection(link).is_none());
            self.merge_loose(store, &mut links)?;
            links.retain(|link| link.skip.is_none());
            store.add(&links)?;
        }
    }
}

/// A shorter path to a URL may have been found since it was handed out.
fn take_shorter_path(folder: &mut Folder, visit: &mut Visit) -> Result<()> {
    if let Some((_, depth)) = folder.find(&visit.queued.url)? {
        let gain = visit.queued.depth.saturating_sub(depth);
        visit.queued.depth -= gain;
        visit.links.iter_mut().for_each(|link| link.depth = link.depth.saturating_sub(gain));
    }
    Ok(())
}
