//! What a crawl says when it ends: what happened, and what to do about it.

use std::path::Path;

use polite_crawl::{
    Answers, Changes, Counts, DeadSeed, End, Reader, Reason, Review, Summary, UrlPattern,
};
use url::Url;

use crate::advice;
use crate::output::{counted, quoted, say};

const SHOWN_SEEDS: usize = 20;
const SHOWN_TRAPS: usize = 20;
const SHOWN_HOSTS: usize = 5;
const SHOWN_REASONS: usize = 3;

/// What the summary must know of the command.
pub(super) struct Run<'a> {
    dir: &'a Path,
    /// The first of those that the command gave, and one more if there are more.
    seeds: Vec<Url>,
    is_worker: bool,
    is_refresh: bool,
}

impl<'a> Run<'a> {
    pub(super) fn new(dir: &'a Path, seeds: &[Url], is_worker: bool, is_refresh: bool) -> Self {
        Self {
            dir,
            seeds: seeds.iter().take(Review::MAX_SEEDS + 1).cloned().collect(),
            is_worker,
            is_refresh,
        }
    }

    pub(super) fn summarise(&self, summary: &Summary) {
        let review = Reader::open([self.dir])
            .and_then(|reader| reader.review(&self.seeds))
            .unwrap_or_else(|error| {
                say(format_args!("warning: this summary is incomplete: {error}"));
                Review::default()
            });
        self.figures(summary, &review.tally.answers);
        let mut skipped = review.skipped.clone();
        skipped.retain(|(reason, _)| *reason != Reason::Trap);
        list_reasons("Skipped", &skipped, review.is_estimate);
        list_traps(&review.traps);
        self.queue(summary, &review);
        self.seeds(&review);
        advise(summary, &review);

        let dir = quoted(self.dir.display());
        say("Next:");
        if review.has_broken_links {
            say(format_args!("  scrapekit export broken --dir {dir}"));
        }
        if !review.traps.is_empty() {
            say(format_args!("  scrapekit status --patterns --dir {dir}"));
        }
        if review.has_bodies {
            say(format_args!("  scrapekit export content --dir {dir} --output-dir markdown"));
        }
        say(format_args!("  scrapekit export pages --dir {dir}"));
        say(format_args!("  scrapekit why URL --dir {dir}"));
        say(format_args!("  scrapekit audit --dir {dir} --html report.html"));
    }

    fn figures(&self, summary: &Summary, answers: &Answers) {
        let Counts { fetched, failed, blocked, skipped, queued, .. } = summary.counts;
        let seconds = summary.elapsed.as_secs_f64();
        say(format_args!("This run: {} in {seconds:.1} s.", counted(summary.pages, "page")));
        say(format_args!(
            "The crawl: {fetched} fetched, {failed} failed, {blocked} blocked, {skipped} skipped, {queued} queued."
        ));
        let Answers { client_errors, server_errors, stale, logins, incomplete, changes, .. } =
            *answers;
        if client_errors + server_errors > 0 {
            let pages = if self.is_worker { "this worker's pages" } else { "the fetched" };
            let client_errors = counted(client_errors, "client error");
            let server_errors = counted(server_errors, "server error");
            say(format_args!("Among {pages}: {client_errors} (4xx), {server_errors} (5xx)."));
        }
        if logins > 0 {
            say(format_args!("{} led to a login page.", counted(logins, "URL")));
        }
        if incomplete > 0 {
            let pages = counted(incomplete, "rendered page");
            say(format_args!(
                "{pages} may lack something. The `error` in `export pages` says why."
            ));
        }
        let Changes { new, changed, unchanged, gone, .. } = changes;
        if changed + unchanged + gone > 0 {
            say(format_args!(
                "Changes: {new} new, {changed} changed, {unchanged} unchanged, {gone} gone."
            ));
        }
        if stale > 0 {
            let pages = counted(stale, "page");
            say(format_args!("The refresh failed for {pages}; the copy from before is kept."));
        }
    }

    fn queue(&self, summary: &Summary, review: &Review) {
        if summary.counts.queued == 0 {
            return;
        }
        if self.is_refresh {
            say("Each queued page keeps its answer from before.");
        }
        let waiting = &summary.waiting_hosts;
        let shown = &waiting[..waiting.len().min(SHOWN_HOSTS)];
        // A worker's folder does not hear of what the others have fetched.
        if !self.is_worker {
            let mut others = review.queued.clone();
            others.retain(|(reason, _)| shown.iter().all(|(_, why)| why != reason));
            list_reasons("Queued", &others, review.is_estimate);
        }
        say(match summary.end {
            End::PageLimit => {
                "The page limit is reached. To go on, run it again with a higher --max-pages."
            }
            End::Finished
                if review.queued.iter().any(|(why, _)| matches!(why, Reason::HostPageLimit(_))) =>
            {
                "To go on with the hosts at their limit, raise --max-pages-per-host. A host's own table wins over that flag."
            }
            End::Finished if waiting.is_empty() && !summary.lost_logins.is_empty() => {
                "The rest waits for a login that works."
            }
            End::Finished if waiting.is_empty() && !self.is_worker => {
                "Run it again when the cause is gone."
            }
            End::Finished if waiting.is_empty() => {
                "The rest waits for hosts that are down, refuse us, ask for a long wait or have reached --max-pages-per-host. \
                 Run it again later, or raise that limit."
            }
            End::Finished => "The rest waits for these hosts. Run it again when the cause is gone.",
            End::TimeLimit => "The time limit is reached. To go on, run the same command again.",
            _ => "To go on, run the same command again.",
        });
        shown.iter().for_each(|(host, why)| say(format_args!("  {host}: {}", advice::reason(why))));
        say_rest(waiting.len(), SHOWN_HOSTS);
    }

    fn seeds(&self, Review { dead_seeds, may_lack_dead_seeds, .. }: &Review) {
        if !dead_seeds.is_empty() {
            let at_least = if *may_lack_dead_seeds { "At least " } else { "" };
            say(format_args!(
                "{at_least}{} led nowhere:",
                counted(dead_seeds.len() as u64, "seed")
            ));
        }
        for DeadSeed { url, page, reason, .. } in dead_seeds.iter().take(SHOWN_SEEDS) {
            let reason = advice::after(reason, page.cause.as_ref());
            match *url == page.url {
                true => say(format_args!("  {url}: {reason}")),
                false => say(format_args!("  {url} redirects to {}: {reason}", page.url)),
            }
        }
        say_rest(dead_seeds.len(), SHOWN_SEEDS);
        let checked = Review::MAX_SEEDS;
        if self.seeds.len() > checked {
            say(format_args!("Only the first {checked} seeds were checked for dead ends."));
        }
    }
}

fn advise(summary: &Summary, review: &Review) {
    let answers = review.tally.answers;
    if let Some(host) = &review.sibling_host {
        say(format_args!(
            "Links to {host} are out of scope. To follow them, crawl with --scope domain."
        ));
    }
    if review.has_shells {
        say(
            "Some pages are empty shells that need JavaScript. To render them, crawl with --refresh --render.",
        );
    }
    if summary.cookie_loops > 0 {
        say(
            "Some pages set a cookie and redirect in a loop. To get through, crawl with --cookies, and --refresh or a new folder.",
        );
    }
    if summary.counts.failed + answers.transient + answers.stale > 0 {
        say("To try failures and transient errors again, crawl with --retry-failed.");
    }
}

fn list_reasons(title: &str, reasons: &[(Reason, u64)], is_estimate: bool) {
    if !reasons.is_empty() {
        say(format_args!("{title}:"));
    }
    let about = if is_estimate { "about " } else { "" };
    for (reason, urls) in reasons.iter().take(SHOWN_REASONS) {
        let reason = match reason {
            Reason::SamePage(_) => {
                "the same page as another URL, but for a session id or the like".into()
            }
            other => advice::reason(other),
        };
        say(format_args!("  {about}{}: {reason}", counted(*urls, "URL")));
    }
    if let rest @ 1.. = reasons.iter().skip(SHOWN_REASONS).map(|(_, urls)| urls).sum() {
        say(format_args!("  {about}{} for other reasons", counted(rest, "URL")));
    }
}

pub(super) fn list_traps(traps: &[UrlPattern]) {
    if traps.is_empty() {
        return;
    }
    say(
        "Left as traps, since such pages had stopped bringing anything new (--trap-limit 0 takes them):",
    );
    for UrlPattern { pattern, left, .. } in traps.iter().take(SHOWN_TRAPS) {
        say(format_args!("  {}: {pattern}", counted(*left, "URL")));
    }
    say_rest(traps.len(), SHOWN_TRAPS);
}

fn say_rest(total: usize, shown: usize) {
    if total > shown {
        say(format_args!("  and {} more", total - shown));
    }
}
