//! The steps of a check.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crawl_frontier::{Outcome, host_of};
use polite_fetch::{Cause, Url};

use super::findings::{Findings, Recipient};
use super::folder::Scanned;
use super::report::{CheckReport, LinkFinding};
use super::targets::Targets;
use super::walk::{Source, Walk};
use crate::crawl::StopOnDrop;
use crate::page::{Reference, normalised};
use crate::plan::Plan;
use crate::scope::Patterns;
use crate::setup::Setup;
use crate::{Crawl, CrawlBuilder, End, Error, Handle, Reason, Result, Scope, runtime, store};

/// The note that holds the hosts of the seeds, as JSON.
const HOSTS: &str = "checked hosts";

/// Checks all that a site's pages point to: links, anchors, images, scripts and style sheets.
///
/// It crawls the site first. Then it asks once for each target that was not crawled, under that
/// host's robots.txt and pace. In a folder that holds an unfinished check it goes on, and in one
/// that holds a finished check it asks conditionally.
///
/// ```no_run
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// use polite_crawl::{Check, Crawl, polite_fetch::AsyncFetcher};
///
/// let fetcher = AsyncFetcher::builder("mybot/1.0").build_async()?;
/// let crawl = Crawl::builder("check", fetcher).seed("https://example.com/".parse()?);
/// for finding in Check::site(crawl).run().await?.findings {
///     println!("{} is {}: {}", finding.to, finding.verdict, finding.reason);
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Check {
    crawl: CrawlBuilder,
    /// The folder of a built site, and where it will live.
    on_disk: Option<(PathBuf, Option<Url>)>,
    is_offline: bool,
    recipient: Recipient,
}

impl Check {
    /// Checks the site that `crawl` would crawl. It takes assets and keeps no archive, whatever
    /// `crawl` says.
    pub fn site(crawl: CrawlBuilder) -> Self {
        Self { crawl, on_disk: None, is_offline: false, recipient: Recipient::Report }
    }

    /// Checks the built site in `root`, which is to live at `base`. `crawl` has no seeds. It brings
    /// the patterns, and the fetcher and the folder for the links that lead outside.
    pub fn folder(root: impl Into<PathBuf>, base: Option<Url>, crawl: CrawlBuilder) -> Self {
        Self { on_disk: Some((root.into(), base)), ..Self::site(crawl) }
    }

    /// Whether to leave out the links that leave the scope or the folder.
    pub fn offline(self, is_offline: bool) -> Self {
        Self { is_offline, ..self }
    }

    /// Hands each finding to `take`, in place of keeping it for the report, so that memory does not
    /// grow with them. They come once all requests are done. An error ends the check.
    pub fn on_finding(
        self,
        take: impl FnMut(LinkFinding) -> io::Result<()> + Send + 'static,
    ) -> Self {
        Self { recipient: Recipient::User(Box::new(take)), ..self }
    }

    /// A handle to watch and stop it.
    pub fn handle(&self) -> Handle {
        Handle(Arc::clone(&self.crawl.inbox))
    }

    /// Runs it. It must be called on a tokio runtime.
    ///
    /// # Errors
    /// If a setting is wrong, or a folder cannot be used.
    ///
    /// # Cancel safety
    /// As for [`Crawl::run`].
    pub async fn run(self) -> Result<CheckReport> {
        let _guard = StopOnDrop(self.handle());
        let Crawl { mut setup, fetcher, inbox } = self.crawl.assets(true).archive(false).build()?;
        if setup.frontier.is_some() {
            return Err(Error::Settings("a link check cannot be shared between workers".into()));
        }
        if setup.seeds.is_empty() != self.on_disk.is_some() {
            return Err(Error::Settings("a link check takes either seeds or a folder".into()));
        }
        let patterns = Patterns::new(&setup.plan)?;
        let scanned = {
            let patterns = patterns.clone();
            let scan = move |(root, base): (PathBuf, _)| Scanned::new(&root, base, &patterns);
            blocking(move || self.on_disk.map(scan).transpose()).await?
        };
        if inbox.is_stopping() {
            return Ok(CheckReport::empty(End::Stopped));
        }
        let mut findings = Findings::new(self.recipient);
        let scanned = match scanned {
            Some(scanned) if self.is_offline || !scanned.has_outside() => {
                let leave_out = |_: &str, _: &Reference, _, findings: &mut Findings| {
                    findings.report.left_out += 1;
                    Ok(())
                };
                return blocking(move || {
                    scanned.judge(&mut findings, leave_out).map(|()| findings.report)
                })
                .await;
            }
            other => other,
        };
        let start = Arc::new(Start {
            dir: setup.dir.clone(),
            seeds: setup.seeds.iter().filter_map(reference).collect(),
            reads_sitemaps: setup.plan.reads_sitemaps(),
            patterns,
            scanned,
        });

        // The first run crawls the site. It goes on with an unfinished check, and refreshes any other.
        keep_to_one_site(&mut setup)?;
        setup.plan.keeps_outlines = true;
        let setup = Setup {
            kind: "link check",
            inherits_plan: false,
            refresh: true,
            has_sequel: true,
            ..setup
        };
        // The second asks for what the first has left. The limits were for the pages that are crawled.
        let plan = Plan {
            scope: if self.is_offline { setup.plan.scope } else { Some(Scope::Any) },
            exclude: setup.plan.exclude.clone(),
            trap_limit: setup.plan.trap_limit,
            ignore_params: setup.plan.ignore_params.clone(),
            archive: Some(false),
            keeps_outlines: true,
            only_asks: true,
            ..Plan::default()
        };
        let mut second = Setup {
            seeds: setup.seeds.clone(),
            plan,
            kind: setup.kind,
            inherits_plan: false,
            keeps_plan: false,
            max_time: setup.max_time,
            anonymous: setup.anonymous,
            ..Setup::new(setup.dir.clone())
        };
        let limits = setup.plan.clone();
        let mut site = runtime::run(setup, fetcher.clone(), Arc::clone(&inbox)).await?;
        if site.end == End::Stopped {
            return Ok(CheckReport::empty(End::Stopped));
        }
        if limits.limits_hosts() && site.end == End::Finished && site.counts.queued > 0 {
            let dir = start.dir.clone();
            if blocking(move || has_left_a_full_host(&limits, &dir)).await? {
                site.end = End::PageLimit;
            }
        }

        // Mere asking would take their answers at face value.
        let misleads = |why: &Reason| why.fault().is_some_and(|it| it.cause == Cause::SameAnswer);
        second.left = site.waiting_hosts.iter().filter(|(_, why)| misleads(why)).cloned().collect();
        second.left.extend(site.lost_logins.iter().map(|it| (it.clone(), Reason::LoginExpired)));
        let targets = Arc::clone(&start);
        second.targets = Some(Box::new(blocking(move || targets.targets()).await?.into_batches()));
        second.max_time = second.max_time.map(|time| time.saturating_sub(site.elapsed));
        let end = match runtime::run(second, fetcher, inbox).await?.end {
            End::Stopped => return Ok(CheckReport::empty(End::Stopped)),
            End::Finished => site.end,
            cut_short => cut_short,
        };

        let (findings, traps) = blocking(move || {
            start.walk(None, &mut findings)?;
            Ok((findings, crate::read::traps(&store::open_to_read(&start.dir)?)?))
        })
        .await?;
        let Findings { report, has_unverified_seed, .. } = findings;
        Ok(CheckReport {
            end,
            traps,
            is_cut_short: site.is_cut_short || has_unverified_seed && report.pages == 0,
            lost_logins: site.lost_logins,
            missing_logins: site.missing_logins,
            remarks: site.remarks,
            ..report
        })
    }
}

/// A seed's fragment is checked like that of any link.
fn reference(seed: &Url) -> Option<Reference> {
    let url = normalised(seed.clone())?;
    Some(Reference { fragment: seed.fragment().map(Into::into), ..Reference::to(&url) })
}

/// A seed stays in its folder's scope for good, so a check of another site would crawl both.
fn keep_to_one_site(setup: &mut Setup) -> Result<()> {
    let hosts: BTreeSet<_> = setup.seeds.iter().filter_map(|seed| seed.host_str()).collect();
    // If the folder is new or cannot be read, the run will say what there is to say.
    let note = store::open_to_read(&setup.dir).and_then(|folder| folder.note(HOSTS)).ok().flatten();
    let earlier: Vec<String> =
        note.and_then(|note| serde_json::from_str(&note).ok()).unwrap_or_default();
    if let Some(host) = earlier.iter().find(|host| !hosts.contains(host.as_str())) {
        let dir = setup.dir.display();
        return Err(Error::Mismatch(format!(
            "{dir} holds a check of {host}; a check without that host needs a folder of its own"
        )));
    }
    setup.notes.insert(HOSTS, serde_json::to_string(&hosts).unwrap_or_default());
    Ok(())
}

/// Whether URLs are still queued for a host that has had all its pages.
fn has_left_a_full_host(plan: &Plan, dir: &Path) -> Result<bool> {
    let folder = store::open_to_read(dir)?;
    for entry in folder.entries() {
        let entry = entry?;
        if entry.outcome == Outcome::Queued
            && let Some(limit) = plan.page_limit(host_of(&entry.url))
            && folder.host(host_of(&entry.url))?.is_some_and(|host| host.pages >= limit)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Where a walk begins.
struct Start {
    dir: PathBuf,
    seeds: Vec<Reference>,
    reads_sitemaps: bool,
    patterns: Patterns,
    scanned: Option<Scanned>,
}

impl Start {
    fn walk(&self, targets: Option<&mut Targets>, findings: &mut Findings) -> Result<()> {
        let mut walk = Walk::new(store::open_to_read(&self.dir)?, &self.patterns, targets);
        walk.site(&self.seeds, self.reads_sitemaps, findings)?;
        let Some(scanned) = &self.scanned else { return Ok(()) };
        scanned.judge(findings, |file, link, kind, findings| {
            walk.link(Source::of_user(Some(file)), link, kind, findings)
        })
    }

    fn targets(&self) -> Result<Targets> {
        let mut targets = Targets::new();
        self.walk(Some(&mut targets), &mut Findings::new(Recipient::Nobody))?;
        Ok(targets)
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or(Err(Error::CutOff))
}
