//! What a crawl says when it ends: what happened, and what to do about it.

use std::collections::HashSet;
use std::path::Path;

use polite_crawl::{Answers, Changes, Counts, DeadSeed, End, Reader, Reasons, Summary};
use url::Url;

use crate::output::{counted, say};

/// Only so many seeds are looked at, so that a crawl of a long list ends at once too.
const MAX_SEEDS: usize = 10_000;
const SHOWN_SEEDS: usize = 20;
const SHOWN_HOSTS: usize = 5;
const SHOWN_REASONS: usize = 3;

/// What the summary must know of the command.
pub(super) struct Run<'a> {
    dir: &'a Path,
    /// The first of those that the command gave, and one more if there are more.
    seeds: Vec<Url>,
    is_worker: bool,
}

/// What the folder adds to the run's own figures.
#[derive(Default)]
struct Findings {
    answers: Answers,
    reasons: Reasons,
    dead_seeds: Vec<DeadSeed>,
    has_shells: bool,
    /// Some broken URL is not a seed, so a link leads to it.
    has_broken_links: bool,
}

impl<'a> Run<'a> {
    pub(super) fn new(dir: &'a Path, seeds: &[Url], is_worker: bool) -> Self {
        Self { dir, seeds: seeds.iter().take(MAX_SEEDS + 1).cloned().collect(), is_worker }
    }

    pub(super) fn summarise(&self, summary: &Summary) {
        let findings = self.examine().unwrap_or_else(|error| {
            say(format_args!("warning: this summary is incomplete: {error}"));
            Findings::default()
        });
        self.figures(summary, &findings.answers);
        list_reasons("Skipped", &findings.reasons.skipped, findings.reasons.is_estimate);
        self.queue(summary, &findings.reasons);
        self.seeds(&findings.dead_seeds);
        advise(summary, &findings);

        let dir = quoted(self.dir);
        say("Next:");
        if findings.has_broken_links {
            say(format_args!("  scrapekit export broken --dir {dir}"));
        }
        say(format_args!("  scrapekit export pages --dir {dir}"));
        say(format_args!("  scrapekit why URL --dir {dir}"));
        say(format_args!("  scrapekit audit --dir {dir} --html report.html"));
    }

    fn examine(&self) -> polite_crawl::Result<Findings> {
        let reader = Reader::open([self.dir])?;
        let (counts, answers) = reader.tally()?;
        let earlier = reader.first_seeds(MAX_SEEDS)?;
        // With a depth of 0, the user wants the seeds alone.
        let wants_links = reader.max_depth()? != Some(0);
        let mut seen = HashSet::new();
        let mut dead_seeds = Vec::new();
        for seed in self.seeds.iter().chain(&earlier).filter(|s| seen.insert(*s)).take(MAX_SEEDS) {
            let dead = reader.dead_seed(seed)?;
            dead_seeds.extend(dead.filter(|dead| wants_links || !has_content(dead)));
        }
        let mut named = HashSet::new();
        dead_seeds.retain(|dead| named.insert(dead.url.clone()));
        dead_seeds.sort_by_key(has_content);

        let broken = dead_seeds.iter().map(|dead| &dead.page).filter(|page| page.is_broken());
        let broken_seeds = broken.map(|page| &page.url).collect::<HashSet<_>>().len() as u64;
        let mut pages = dead_seeds.iter().filter(|dead| has_content(dead)).take(SHOWN_SEEDS);
        Ok(Findings {
            has_shells: pages.any(|dead| reader.is_shell(&dead.page).unwrap_or(false)),
            has_broken_links: counts.failed + answers.client_errors + answers.server_errors
                > broken_seeds,
            reasons: reader.reasons()?,
            answers,
            dead_seeds,
        })
    }

    fn figures(&self, summary: &Summary, answers: &Answers) {
        let Counts { fetched, failed, blocked, skipped, queued, .. } = summary.counts;
        let seconds = summary.elapsed.as_secs_f64();
        say(format_args!("This run: {} in {seconds:.1} s.", counted(summary.pages, "page")));
        say(format_args!(
            "The crawl: {fetched} fetched, {failed} failed, {blocked} blocked, {skipped} skipped, {queued} queued."
        ));
        let Answers { client_errors, server_errors, stale, changes, .. } = *answers;
        if client_errors + server_errors > 0 {
            say(format_args!(
                "Among {}: {} (4xx), {} (5xx).",
                if self.is_worker { "this worker's pages" } else { "the fetched" },
                counted(client_errors, "client error"),
                counted(server_errors, "server error"),
            ));
        }
        let Changes { new, changed, unchanged, gone, .. } = changes;
        if changed + unchanged + gone > 0 {
            say(format_args!(
                "Changes: {new} new, {changed} changed, {unchanged} unchanged, {gone} gone."
            ));
        }
        if stale > 0 {
            say(format_args!(
                "The refresh failed for {}; the copy from before is kept.",
                counted(stale, "page")
            ));
        }
    }

    fn queue(&self, summary: &Summary, reasons: &Reasons) {
        if summary.counts.queued == 0 {
            return;
        }
        let waiting = &summary.waiting_hosts;
        let shown = &waiting[..waiting.len().min(SHOWN_HOSTS)];
        // A worker's folder does not hear of what the others have fetched.
        if !self.is_worker {
            let mut others = reasons.queued.clone();
            others.retain(|(reason, _)| shown.iter().all(|(_, why)| why != reason));
            list_reasons("Queued", &others, reasons.is_estimate);
        }
        say(match summary.end {
            End::PageLimit => {
                "The page limit is reached. To go on, run it again with a higher --max-pages."
            }
            End::Finished
                if reasons.queued.iter().any(|(why, _)| why.contains("max-pages-per-host")) =>
            {
                "To go on with the hosts at their limit, raise --max-pages-per-host."
            }
            End::Finished if waiting.is_empty() => {
                "The rest waits for hosts that are down, refuse us, ask for a long wait or have reached --max-pages-per-host. \
                 Run it again later, or raise that limit."
            }
            End::Finished => "The rest waits for these hosts. Run it again when the cause is gone.",
            End::TimeLimit => "The time limit is reached. To go on, run the same command again.",
            _ => "To go on, run the same command again.",
        });
        shown.iter().for_each(|(host, why)| say(format_args!("  {host}: {why}")));
        say_rest(waiting.len(), SHOWN_HOSTS);
    }

    fn seeds(&self, dead_seeds: &[DeadSeed]) {
        if !dead_seeds.is_empty() {
            say(format_args!("{} led nowhere:", counted(dead_seeds.len() as u64, "seed")));
        }
        for DeadSeed { url, page, reason, .. } in dead_seeds.iter().take(SHOWN_SEEDS) {
            match *url == page.url {
                true => say(format_args!("  {url}: {reason}")),
                false => say(format_args!("  {url} redirects to {}: {reason}", page.url)),
            }
        }
        say_rest(dead_seeds.len(), SHOWN_SEEDS);
        if self.seeds.len() > MAX_SEEDS {
            say(format_args!("Only the first {MAX_SEEDS} seeds were checked for dead ends."));
        }
    }
}

fn has_content(dead: &DeadSeed) -> bool {
    dead.page.status.is_some_and(|status| status < 300)
}

fn advise(summary: &Summary, findings: &Findings) {
    let sibling = findings.dead_seeds.iter().find_map(|dead| dead.sibling_host.as_ref());
    if let Some(host) = findings.reasons.www_twin.as_ref().or(sibling) {
        say(format_args!(
            "Links to {host} are out of scope. To follow them, crawl with --scope domain."
        ));
    }
    if findings.has_shells {
        say("Some pages are empty shells that need JavaScript, which scrapekit does not run.");
    }
    if summary.cookie_loops > 0 {
        say(
            "Some pages set a cookie and redirect in a loop. To get through, crawl with --cookies, and --refresh or a new folder.",
        );
    }
    if summary.counts.failed + findings.answers.transient + findings.answers.stale > 0 {
        say("To try failures and transient errors again, crawl with --retry-failed.");
    }
}

fn list_reasons(title: &str, reasons: &[(String, u64)], is_estimate: bool) {
    if !reasons.is_empty() {
        say(format_args!("{title}:"));
    }
    let about = if is_estimate { "about " } else { "" };
    for (reason, urls) in reasons.iter().take(SHOWN_REASONS) {
        say(format_args!("  {about}{}: {reason}", counted(*urls, "URL")));
    }
    if let rest @ 1.. = reasons.iter().skip(SHOWN_REASONS).map(|(_, urls)| urls).sum() {
        say(format_args!("  {about}{} for other reasons", counted(rest, "URL")));
    }
}

fn say_rest(total: usize, shown: usize) {
    if total > shown {
        say(format_args!("  and {} more", total - shown));
    }
}

/// As a shell wants it.
fn quoted(dir: &Path) -> String {
    let dir = dir.display().to_string();
    let plain = dir.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if plain { dir } else { format!("'{}'", dir.replace('\'', r"'\''")) }
}
