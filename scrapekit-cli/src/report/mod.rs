//! The audit as one page, with no script and nothing to load. Its lists are cut, so that it stays
//! under 5 MB for a crawl of any size.

mod markup;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use polite_crawl::{Audit, Counts, HostAudit, PageRecord, Reader, Reason, Result};

use markup::{Text, chart, count, rest, shares};

const MAX_HOSTS: usize = 500;
const MAX_BROKEN: usize = 1000;
const MAX_CAUSES: usize = 100;
/// The referrers of a broken link, and the rules and violations of a host.
const MAX_DETAILS: usize = 3;

pub(crate) fn render(reader: &Reader, audit: &Audit) -> Result<String> {
    let Counts { fetched, failed, blocked, skipped, queued, .. } = reader.tally()?.counts;
    let sum = |figure: fn(&HostAudit) -> u64| audit.hosts.iter().map(figure).sum::<u64>();
    let totals = [
        ("requests", sum(|host| host.requests)),
        ("hosts", audit.hosts.len() as u64),
        ("fetched", fetched),
        ("failed", failed),
        ("blocked", blocked),
        ("skipped", skipped),
        ("queued", queued),
    ];
    let total = |(name, value)| format!("<div><b>{}</b>{name}</div>", count(value));
    let totals = totals.map(total).concat();
    let verdict = match sum(|host| host.violations) {
        0 => r#"<p class="good">No violations: every delay and every pause was kept.</p>"#.into(),
        violations => format!(r#"<p class="bad">Violations: {}.</p>"#, count(violations)),
    };
    let purposes =
        purposes(audit).map(|text| format!("<p>{}</p>", Text(&text))).unwrap_or_default();
    let status = |(status, requests): (&Option<u16>, &u64)| {
        (status.map_or("no answer".into(), |s| s.to_string()), *requests)
    };
    let mut hosts: Vec<&HostAudit> = audit.hosts.iter().collect();
    hosts.sort_by_key(|host| Reverse((host.violations, host.requests)));
    Ok(format!(
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Crawl audit</title><style>{}</style></head><body><main>
<h1>Crawl audit</h1>{verdict}{purposes}<p class="soft">Judged from the recorded times of the requests, not from the settings.</p>
<div class="totals">{totals}</div>
<h2>Requests over time</h2>{}
<h2>Status codes</h2>{}
<h2>Gaps between requests, by host</h2><p class="soft">Each gap is measured against the delay that was owed at that time, which is the dashed line. A bar to its left is a violation.</p>
<div class="hosts">{}</div>{}
<h2>Broken links</h2>{}
<h2>Errors by cause</h2>{}
</main></body></html>
"#,
        include_str!("style.css"),
        timeline(&audit.timeline),
        shares(&audit.statuses.iter().map(status).collect::<Vec<(String, u64)>>()),
        hosts.iter().take(MAX_HOSTS).map(|audit| host(audit)).collect::<String>(),
        rest(hosts.len(), MAX_HOSTS, "audit"),
        broken(reader)?,
        errors(reader)?,
    ))
}

/// The stated purposes, each with how many URLs it excluded.
pub(crate) fn purposes(audit: &Audit) -> Option<String> {
    let each = audit.purposes.iter().map(|purpose| {
        let urls = audit.hosts.iter().filter_map(|host| host.excluded.get(&purpose)).sum::<u64>();
        format!("{purpose} (URLs excluded: {})", count(urls))
    });
    (!audit.purposes.is_empty())
        .then(|| format!("Stated purposes: {}.", each.collect::<Vec<_>>().join(", ")))
}

fn timeline(seconds: &BTreeMap<u64, u64>) -> String {
    let (Some(&first), Some(&last)) = (seconds.keys().next(), seconds.keys().next_back()) else {
        return shares(&[]);
    };
    let step = (last - first) / 90 + 1;
    let mut bars = vec![0; ((last - first) / step + 1) as usize];
    for (second, requests) in seconds {
        bars[((second - first) / step) as usize] += requests;
    }
    let [from, to] = [first, last].map(|second| {
        humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(second)).to_string()
    });
    format!(
        r#"<p class="soft">A bar is {}; the highest has {} requests.</p>{}"#,
        humantime::format_duration(Duration::from_secs(step)),
        count(bars.iter().copied().max().unwrap_or(0)),
        chart("Requests over time", &bars, None, (&from, &to))
    )
}

fn seconds(time: Duration) -> String {
    format!("{:.3} s", time.as_secs_f64())
}

/// How far the gaps lie from the delay that was owed for each.
fn gaps(host: &HostAudit) -> String {
    const EARLY: usize = 10;
    const LATE: usize = 20;
    let median = host.margins.get(host.margins.len() / 2).copied().unwrap_or_default();
    let worst = host.shortfalls.last().copied().unwrap_or_default();
    let width =
        (host.min_delay.max(median).max(worst) / EARLY as u32).max(Duration::from_millis(1));
    let place = |time: &Duration, bars: usize| {
        (time.as_nanos() / width.as_nanos()).min(bars as u128 - 1) as usize
    };
    let mut bars = [0; EARLY + LATE];
    host.shortfalls.iter().for_each(|time| bars[EARLY - 1 - place(time, EARLY)] += 1);
    host.margins.iter().for_each(|time| bars[EARLY + place(time, LATE)] += 1);
    let start = format!("{} early", seconds(width.saturating_mul(EARLY as u32)));
    let end = format!("{}+ to spare", seconds(width.saturating_mul(LATE as u32)));
    let line = EARLY as f64 / bars.len() as f64;
    chart("Gaps against the delay owed", &bars, Some(line), (&start, &end))
}

fn host(host: &HostAudit) -> String {
    let (least, most) = (seconds(host.min_delay), seconds(host.delay));
    let delay = if least == most { most } else { format!("{least} to {most}") };
    let (name, requests) = (Text(&host.host), count(host.requests));
    let mut html = format!("<section><h3>{name}</h3><p>{requests} requests, delay {delay}</p>");
    if let (Some(least), Some(median)) = (host.min_gap(), host.median_gap()) {
        html += &gaps(host);
        html += &format!("<p>Smallest gap {}, median {}</p>", seconds(least), seconds(median));
    }
    html.extend(extras(host).map(|extras| format!("<p>{extras}</p>")));
    if host.pauses_asked > 0 {
        html += &format!("<p>Pauses kept: {} of {}</p>", host.pauses_kept, host.pauses_asked);
    }
    for (rule, urls) in host.blocked.iter().take(MAX_DETAILS) {
        html += &format!(r#"<p class="soft">{urls} blocked by {}</p>"#, Text(rule));
    }
    html += &rest(host.blocked.len(), MAX_DETAILS, "audit");
    for example in host.examples.iter().take(MAX_DETAILS) {
        html += &format!(r#"<p class="bad">{}</p>"#, Text(example));
    }
    html + &rest(host.violations as usize, MAX_DETAILS, "audit") + "</section>"
}

/// A host's probes and its waits beyond the usual delay, if it had any.
pub(crate) fn extras(host: &HostAudit) -> Option<String> {
    let probes = (host.probes > 0).then(|| format!("probes: {}", host.probes));
    let waits = host.waits.iter().map(|(reason, times)| format!("waits ({reason}): {times}"));
    Some(waits.chain(probes).collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

fn broken(reader: &Reader) -> Result<String> {
    let mut targets = BTreeMap::new();
    let mut left_out = 0;
    for found in reader.broken_links() {
        let (link, page) = found?;
        if targets.len() >= MAX_BROKEN && !targets.contains_key(&link.to) {
            left_out += 1;
            continue;
        }
        let cause = || page.status.map_or("failed".into(), |status| status.to_string());
        let (_, referrers, links) =
            targets.entry(link.to).or_insert_with(|| (cause(), Vec::new(), 0));
        referrers.extend(Some(link.from).filter(|_| *links < MAX_DETAILS));
        *links += 1;
    }
    if targets.is_empty() {
        return Ok(shares(&[]));
    }
    let mut html = String::from("<table>");
    for (url, (cause, referrers, links)) in targets {
        html += &format!(r#"<tr><td class="count bad">{cause}</td><td>{}"#, Text(&url));
        for from in referrers {
            html += &format!(r#"<p class="soft">from {}</p>"#, Text(&from));
        }
        html += &format!("{}</td></tr>", rest(links, MAX_DETAILS, "export broken"));
    }
    Ok(html + "</table>" + &rest(left_out, 0, "export broken"))
}

fn errors(reader: &Reader) -> Result<String> {
    let mut causes = BTreeMap::new();
    for page in reader.pages() {
        let PageRecord { url, error, reason, cause, .. } = crate::advice::page(page?);
        let is_unreachable = matches!(
            cause,
            Some(
                Reason::RobotsUnreachable(_)
                    | Reason::TdmrepUnreachable(_)
                    | Reason::HostUnreachable(_)
            )
        );
        let Some(cause) = error.or(reason.filter(|_| is_unreachable)) else {
            continue;
        };
        // The same cause on many hosts is one cause.
        let cause = cause.replace(polite_crawl::crawl_frontier::host_of(&url), "HOST");
        *causes.entry(cause).or_default() += 1;
    }
    let mut rows: Vec<(String, u64)> =
        causes.iter().map(|(cause, urls)| (Text(cause).to_string(), *urls)).collect();
    rows.sort_by_key(|(_, urls)| Reverse(*urls));
    rows.truncate(MAX_CAUSES);
    Ok(shares(&rows) + &rest(causes.len(), MAX_CAUSES, "export pages"))
}
