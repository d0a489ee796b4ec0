//! A running crawl or check: its progress on the terminal, and Ctrl-C.

use std::pin::pin;
use std::time::{Duration, Instant};

use polite_crawl::{Counts, Handle, SettingChange};

use crate::pace::{self, Rate, Trend};
use crate::progress::Progress;
use crate::runtime;

/// Shows the work of `run` until it ends. `None` after a second Ctrl-C.
pub(super) async fn watch<T>(
    handle: Handle,
    run: impl Future<Output = T>,
    delay: Duration,
    changed_manners: &[(&str, String, String)],
    progress: &Progress,
) -> Option<T> {
    let mut running = pin!(run);
    let mut interruption = Box::pin(runtime::interruption());
    let mut ticks = tokio::time::interval(Duration::from_millis(250));
    let mut stopping = false;
    let mut offline = false;
    let mut has_begun = false;
    let started = Instant::now();
    let mut own_rate = Rate::default();
    let mut crawls_rate = Rate::default();
    let mut trend = Trend::default();
    let mut has_warned = false;
    loop {
        let mut ended = None;
        tokio::select! {
            result = &mut running => ended = Some(result),
            () = &mut interruption => {
                if std::mem::replace(&mut stopping, true) {
                    return None;
                }
                interruption = Box::pin(runtime::interruption());
                handle.stop();
                progress.say("stopping when the requests in flight have ended; Ctrl-C again stops now");
            }
            _ = ticks.tick() => {}
        }
        if let Some(folder) = handle.progress().set_aside.filter(|_| !has_warned) {
            has_warned = true;
            progress.say(format_args!(
                "warning: the archive held records that crawl.db does not know, as when that is copied without \
                 its crawl.db-wal. They are set aside in {}, and the crawl goes on from what it knows.",
                folder.display()
            ));
        }
        if let Some(plan) = handle.changed_settings().filter(|_| !has_begun) {
            has_begun = true;
            say_changes(plan, changed_manners, progress);
        }
        if ended.is_some() {
            return ended;
        }
        let now = handle.progress();
        let Counts { fetched, failed, queued, .. } = now.counts;
        let gap = now.pace.as_ref().map_or(delay, |(_, delay)| *delay);
        let rate = own_rate.measure(started.elapsed(), now.pages, gap).unwrap_or_default();
        // The queue is the whole fleet's, so its time follows from the whole fleet's rate.
        let overall = crawls_rate.measure(started.elapsed(), fetched + failed, gap);
        progress.figures(format_args!(
            "{fetched} fetched, {rate:.1} pages/s, {queued} queued, {failed} failed\n      {}",
            pace::line(
                now.pace.as_ref(),
                delay,
                trend.pages_left(fetched + failed, queued),
                overall
            )
        ));
        progress.detail(match now.waiting_for.filter(|_| now.hosts == 0) {
            Some((_, wait)) if wait.as_secs() < 2 => String::new(),
            Some((host, wait)) if let Some(reason) = now.wait_reason => {
                format!("waiting for {host} ({reason}): {} s to go", wait.as_secs())
            }
            Some((host, wait)) if wait > delay => {
                format!("{host} asked for a wait: {} s to go", wait.as_secs())
            }
            Some((host, wait)) => format!("waiting for {host}: {} s to go", wait.as_secs()),
            None => String::new(),
        });
        if std::mem::replace(&mut offline, now.outage.is_some()) != offline {
            progress.say(now.outage.map_or("Redis is back".into(), |cause| {
                format!("waiting, and sending nothing: {cause}")
            }));
        }
    }
}

/// Says how this run's settings differ from the last one's.
fn say_changes(plan: &[SettingChange], manners: &[(&str, String, String)], progress: &Progress) {
    let plan = plan.iter().map(|change| (change.name, &change.before, &change.now));
    let all = plan.chain(manners.iter().map(|(name, before, now)| (*name, before, now)));
    for (place, (name, before, now)) in all.enumerate() {
        if place == 0 {
            progress.say("Settings that differ from the last run's:");
        }
        let name = match name {
            "max_pages_for" => "max-pages-per-host of single hosts".into(),
            other => other.replace("_for", " of single hosts").replace('_', "-"),
        };
        progress.say(format_args!("  {name}: {now} (was {before})"));
    }
}
