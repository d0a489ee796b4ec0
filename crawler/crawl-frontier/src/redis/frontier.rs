//! The calls of the frontier, as scripts.

use std::time::{Duration, SystemTime};

use foldhash::HashSet;

use super::clock::Purpose;
use super::handle::{RedisFrontier, SCAN, Wish};
use super::member::{self, SHARDS, shard_of};
use super::script::Call;
use crate::recent::Recent;
use crate::time::span;
use crate::{
    Claim, Claimed, Entry, Error, ErrorKind, Frontier, Lease, Link, Mark, Notice, Outlook,
    Postponed, Queued, Release, Renewal, Report, Result, Session, Visit, host_of,
};

/// How many links go into one script, and how many scripts into one round trip, so that Redis is
/// never busy for long.
const LINKS_AT_ONCE: usize = 500;
const SCRIPTS_AT_ONCE: usize = 32;
const NOTICES_AT_ONCE: usize = 10_000;

/// Name, state, lapsed, pause, pages, and members of the queue.
type Granted = (String, Vec<u8>, bool, u64, u64, Vec<Vec<u8>>);
/// The pause or -1, the front of the queue, and the candidates for a sample.
type Renewed = (i64, Vec<Vec<u8>>, Vec<Vec<u8>>);
/// Hosts due and leased; the awaited host and its time; the first parked time; four counts.
type Scanned = (usize, u64, String, i64, i64, u64, u64, u64, u64);
/// The scan's next cursor, the last serial, and hosts to wake, each followed by a place in its queue.
type Sleepers = (u64, u64, Vec<Vec<u8>>);

impl RedisFrontier {
    fn term(&self) -> u64 {
        self.session.as_ref().map_or(0, |session| span(session.term).min(1 << 50))
    }

    fn watches_depth(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.watches_depth)
    }

    /// After a fault, stops relying on what Redis was told and what it said.
    fn forget_if_shaken(&mut self) {
        if std::mem::take(&mut self.server.shaken) {
            self.sent = Recent::default();
            self.seeds_noticed = 0;
            self.nearer_noticed = [0; SHARDS];
            self.heard.clear();
        }
    }

    fn add_links<'a>(
        &mut self,
        links: impl Iterator<Item = (&'a Link, Option<&'a str>)>,
    ) -> Result<()> {
        self.refresh_time()?;
        self.forget_if_shaken();
        let watches = self.watches_depth();
        let mut shards: [Vec<(&Link, Option<&str>)>; SHARDS] = Default::default();
        let mut batched = HashSet::default();
        for (link, referrer) in links.filter(|(link, _)| link.skip.is_none()) {
            let is_news = self.sent.get(&link.url).is_none_or(|(depth, is_last)| {
                watches && link.depth < depth || is_last && !link.is_last
            });
            if is_news && batched.insert((&link.url, (link.depth, link.is_last))) {
                shards[shard_of(host_of(&link.url))].push((link, referrer));
            }
        }
        let mut calls = Vec::new();
        for (shard, links) in shards.iter().enumerate() {
            for chunk in links.chunks(LINKS_AT_ONCE) {
                let mut call = self.on_shard(shard, "add");
                for (Link { url, depth, tag, is_last, .. }, referrer) in chunk {
                    let notice = if watches { format!("{depth} {url}") } else { String::new() };
                    call = call
                        .arg(host_of(url))
                        .arg(&member::fingerprint(url)[..])
                        .arg((member::rank(*depth), is_last))
                        .arg(member::payload((url, *depth, *tag, *referrer, 0, 0), *is_last))
                        .arg(notice);
                }
                calls.push(call);
            }
        }
        self.write_in_batches(&calls)?;
        batched.into_iter().for_each(|(url, place)| self.sent.put(url, place));
        Ok(())
    }

    /// Has each item's shard, which its name selects, do an operation on it. The answers are in order.
    fn on_shards<T, A: redis::FromRedisValue>(
        &mut self,
        operation: &str,
        items: &[(&str, T)],
        write: impl Fn(Call, &T) -> Call,
    ) -> Result<Vec<A>> {
        self.refresh_time()?;
        let mut places: Vec<(usize, usize)> =
            items.iter().enumerate().map(|(place, (name, _))| (shard_of(name), place)).collect();
        places.sort_unstable();
        let chunks = places
            .chunk_by(|one, next| one.0 == next.0)
            .flat_map(|same| same.chunks(LINKS_AT_ONCE));
        let call = |chunk: &[(usize, usize)]| {
            let start = self.on_shard(chunk[0].0, operation);
            chunk.iter().fold(start, |call, (_, place)| write(call, &items[*place].1))
        };
        let mut answers = Vec::new();
        for batch in chunks.map(call).collect::<Vec<_>>().chunks(SCRIPTS_AT_ONCE) {
            answers
                .extend(self.server.write_all::<Vec<redis::Value>>(batch)?.into_iter().flatten());
        }
        let mut answers: Vec<_> = places.iter().map(|(_, place)| *place).zip(answers).collect();
        answers.sort_unstable_by_key(|(place, _)| *place);
        let damaged =
            |cause| Error::new(ErrorKind::Damaged, format!("Redis gave a wrong answer: {cause}"));
        answers.into_iter().map(|(_, value)| A::from_redis_value(value).map_err(damaged)).collect()
    }

    fn write_in_batches(&mut self, calls: &[Call]) -> Result<()> {
        let write = |batch| self.server.write_all::<()>(batch).map(drop);
        calls.chunks(SCRIPTS_AT_ONCE).try_for_each(write)
    }

    fn report_call(&self, report: &Report) -> Call {
        let held = self.out.get(&(report.host.clone(), report.token)).map_or(0, HashSet::len);
        let kept = held.saturating_sub(report.visits.len() + report.postponed.len());
        let (release, ready_at) = match report.release {
            Some(Release::ReadyAt(time)) => ("ready", self.clock.encode_for_lua(time)),
            Some(Release::ParkedUntil(time)) => ("parked", self.clock.encode_for_lua(time)),
            None => ("", 0),
        };
        // What the lease still holds stays at the front of the queue, and is sent again.
        let sampled = usize::from(report.sample.is_some());
        let want = if report.want > 0 { report.want.min(1 << 20) + kept + sampled } else { 0 };
        // Only this handle knows what the lease holds. Among one more than that, one is free.
        let sample = report.sample_fraction().map_or((0.0, 0), |fraction| (fraction, held + 1));
        let paused_until = self.clock.encode_for_lua(report.paused_until);
        let state = report.state.as_deref();
        let mut call = self
            .on_shard(shard_of(&report.host), "report")
            .arg((&report.host, report.token, self.term(), paused_until, want))
            .arg(sample)
            .arg((state.is_some(), state.unwrap_or_default(), release, ready_at));
        let (last, usual): (Vec<&Visit>, Vec<&Visit>) =
            report.visits.iter().partition(|visit| visit.queued.is_last);
        let groups: Vec<&[&Visit]> = usual
            .chunk_by(|one, next| one.outcome == next.outcome)
            .flat_map(|alike| alike.chunks(LINKS_AT_ONCE))
            .collect();
        call = call.arg(groups.len());
        for group in groups {
            call = call.arg((group[0].outcome.to_string(), group.len()));
            call = group.iter().fold(call, |call, visit| call.arg(&visit.queued.key));
        }
        call = call.arg(last.len());
        for Visit { queued, outcome, .. } in last {
            let promoted =
                member::payload_of(&Queued { is_last: false, ..queued.clone() }, &self.clock);
            call = call
                .arg((&queued.key, &member::fingerprint(&queued.url)[..], outcome.to_string()))
                .arg((member::rank(queued.depth), promoted));
        }
        call = call.arg(report.postponed.len());
        for Postponed { queued, awaited, .. } in &report.postponed {
            let lane = if *awaited { 1 } else { 2 };
            let not_before = self.clock.encode_for_lua(queued.not_before);
            let payload = member::payload_of(queued, &self.clock);
            call = call.arg((&queued.key, lane, not_before, payload));
        }
        call
    }

    /// Up to `want` of `members` that the lease does not hold yet.
    fn hand_out(
        &mut self,
        host: &str,
        token: u64,
        members: Vec<Vec<u8>>,
        want: usize,
    ) -> Result<Vec<Queued>> {
        let out = self.out.entry((host.into(), token)).or_default();
        members
            .into_iter()
            .filter(|member| out.insert(member.clone()))
            .take(want)
            .map(|member| member::read(host, member, &self.clock))
            .collect()
    }

    fn take_lease(&mut self, granted: Granted, token: u64, urls: usize) -> Result<Lease> {
        let (host, state, lapsed, paused_until, pages, members) = granted;
        let urls = self.hand_out(&host, token, members, urls)?;
        let paused_until = self.clock.decode(paused_until);
        Ok(Lease { state, lapsed, paused_until, pages, urls, ..Lease::new(host, token) })
    }

    /// Spreads a wish for `hosts` over the shards that have some due.
    fn spread(&mut self, hosts: usize) -> Result<Wish> {
        if self.due.as_ref().is_none_or(|due| due.iter().all(|hosts| *hosts == 0)) {
            self.outlook()?;
        }
        let (token, mut shares) = (rand::random::<u64>(), [0; SHARDS]);
        let due = self.due.as_deref().unwrap_or_default();
        // The shards take turns, from one that differs with each call.
        let turns = (0..due.iter().copied().max().unwrap_or(0)).flat_map(|turn| {
            (0..SHARDS).map(move |step| (turn, (step + token as usize % SHARDS) % SHARDS))
        });
        for (_, shard) in turns.filter(|(turn, shard)| due[*shard] > *turn).take(hosts) {
            shares[shard] += 1;
        }
        Ok((token, shares))
    }

    /// Makes due what a shard has parked or set aside, in bounded steps. It passes over the hosts
    /// once, so it ends even if other workers park them again.
    fn wake(&mut self, shard: usize) -> Result<()> {
        let mut cursor = 0;
        loop {
            let (next, last_serial, mut left) =
                self.server.call::<Sleepers>(&self.on_shard(shard, "sleepers").arg(cursor))?;
            while !left.is_empty() {
                left =
                    self.server.call(&self.on_shard(shard, "wake").arg(last_serial).arg(left))?;
            }
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }

    fn list(&mut self, key: &str, from: usize) -> Result<Vec<String>> {
        self.server.command(redis::cmd("LRANGE").arg((key, from, from + NOTICES_AT_ONCE - 1)))
    }
}

impl Frontier for RedisFrontier {
    fn begin(&mut self, session: &Session) -> Result<()> {
        self.mark_version()?;
        self.ask_time(if self.session.is_some() { Purpose::Continue } else { Purpose::Begin })?;
        (0..SHARDS).try_for_each(|shard| self.wake(shard))?;
        self.session = Some(session.clone());
        Ok(())
    }

    fn now(&mut self) -> Result<SystemTime> {
        self.ask_time(if self.session.is_some() { Purpose::Continue } else { Purpose::Read })
    }

    fn note(&mut self, name: &str) -> Result<Option<String>> {
        self.server.command(redis::cmd("HGET").arg((&self.crawl_keys[0], name)))
    }

    fn keep_note(&mut self, name: &str, value: &str, replace: bool) -> Result<String> {
        self.server.write(&self.on_crawl("keep", name).arg((value, replace)))
    }

    fn announce(&mut self, seeds: &[String]) -> Result<()> {
        self.forget_if_shaken();
        let seeds: Vec<&String> = seeds.iter().filter(|seed| !self.heard.contains(*seed)).collect();
        for chunk in seeds.chunks(LINKS_AT_ONCE) {
            let mut push = redis::cmd("RPUSH");
            push.arg(&self.crawl_keys[3]).arg(chunk);
            self.server.replicated(|server| server.command::<u64>(&push))?;
        }
        Ok(())
    }

    fn notices(&mut self) -> Result<Vec<Notice>> {
        self.forget_if_shaken();
        let seeds = self.list(&self.crawl_keys[3].clone(), self.seeds_noticed)?;
        self.heard = seeds.iter().cloned().collect();
        let seeds_noticed = self.seeds_noticed + seeds.len();
        let mut nearer_noticed = self.nearer_noticed;
        let mut notices: Vec<Notice> = seeds.into_iter().map(Notice::Seed).collect();
        let shards = if self.watches_depth() { SHARDS } else { 0 };
        for (shard, noticed) in nearer_noticed.iter_mut().enumerate().take(shards) {
            for text in self.list(&self.shard_keys[shard][7].clone(), *noticed)? {
                *noticed += 1;
                notices.extend(text.split_once(' ').and_then(|(depth, url)| {
                    Some(Notice::Nearer(url.into(), depth.parse().ok()?))
                }));
            }
        }
        self.seeds_noticed = seeds_noticed;
        self.nearer_noticed = nearer_noticed;
        Ok(notices)
    }

    fn add(&mut self, links: &[Link]) -> Result<()> {
        self.due = None;
        self.add_links(links.iter().map(|link| (link, None)))
    }

    fn first_urls(&mut self, urls: &[(&str, &str)]) -> Result<Vec<Option<String>>> {
        self.forget_if_shaken();
        // What this worker has queued came first.
        let is_news: Vec<bool> =
            urls.iter().map(|(key, url)| key != url || self.sent.get(url).is_none()).collect();
        let asked =
            urls.iter().zip(&is_news).filter(|(_, is_news)| **is_news).map(|(pair, _)| pair);
        let asked: Vec<_> = asked.map(|&(key, url)| (host_of(url), (key, url))).collect();
        let write = |call: Call, (key, url): &(&str, &str)| {
            call.arg((&member::fingerprint(key)[..], if key == url { "" } else { url }))
        };
        let mut answers = self.on_shards::<_, String>("firsts", &asked, write)?.into_iter();
        let first = |(&(key, url), is_news): (&(&str, &str), bool)| {
            let answer = is_news.then(|| answers.next())??;
            Some(if answer.is_empty() { key.into() } else { answer }).filter(|first| first != url)
        };
        Ok(urls.iter().zip(is_news).map(first).collect())
    }

    fn keep_marks(&mut self, marks: &[(&str, Vec<Mark>)], most: usize) -> Result<Vec<Vec<u32>>> {
        self.refresh_time()?;
        let record =
            |mark: &Mark| [&mark.content.to_be_bytes()[..], &mark.page.to_be_bytes()].concat();
        let call = |(host, marks): &(&str, Vec<Mark>)| {
            let records: Vec<u8> = marks.iter().flat_map(record).collect();
            self.on_shard(shard_of(host), "marks").arg((most.min(1 << 20), records))
        };
        // They may be forgotten, so they need not wait for the replicas.
        self.server.calls(&marks.iter().map(call).collect::<Vec<_>>())
    }

    fn reopen(&mut self, pages: &[Entry]) -> Result<()> {
        self.refresh_time()?;
        self.due = None;
        let call = |page: &Entry| {
            let Entry { url, depth, tag, referrer, outcome, is_left, .. } = page;
            self.on_shard(shard_of(host_of(url)), "reopen")
                .arg((
                    host_of(url),
                    outcome.to_string(),
                    is_left,
                    member::rank(*depth),
                    &member::fingerprint(url)[..],
                ))
                .arg(member::payload((url, *depth, *tag, referrer.as_deref(), 0, 0), *is_left))
        };
        self.write_in_batches(&pages.iter().map(call).collect::<Vec<_>>())
    }

    fn lease(&mut self, hosts: usize, urls: usize) -> Result<Vec<Lease>> {
        self.refresh_time()?;
        let (token, shares) = self.unanswered.map_or_else(|| self.spread(hosts), Ok)?;
        self.unanswered = Some((token, shares));
        let mut calls = Vec::new();
        for (shard, share) in shares.into_iter().enumerate().filter(|(_, share)| *share > 0) {
            let wish = (token, self.term(), share, urls.min(1 << 20), &self.worker);
            calls.push(self.on_shard(shard, "lease").arg(wish));
        }

        let granted: Vec<Vec<Granted>> = self.server.write_all(&calls)?;
        self.unanswered = None;
        self.due = None;
        granted.into_iter().flatten().map(|granted| self.take_lease(granted, token, urls)).collect()
    }

    fn lease_host(&mut self, host: &str) -> Result<Option<Lease>> {
        self.refresh_time()?;
        let token = *self.unanswered_token.get_or_insert_with(rand::random);
        let call = self.on_shard(shard_of(host), "lease_host").arg((host, token, self.term()));
        let mut granted: Vec<Granted> = self.server.write(&call)?;
        self.unanswered_token = None;
        self.due = None;
        granted.pop().map(|granted| self.take_lease(granted, token, 0)).transpose()
    }

    fn report(&mut self, reports: &[Report]) -> Result<Vec<Option<Renewal>>> {
        self.due = None;
        let visits = reports.iter().flat_map(|report| &report.visits);
        self.add_links(visits.flat_map(|visit| {
            visit.links.iter().map(|link| (link, Some(visit.queued.url.as_str())))
        }))?;
        let calls: Vec<Call> = reports.iter().map(|report| self.report_call(report)).collect();
        let answers = self.server.write_all(&calls)?;

        let renew = |(report, (paused_until, members, candidates)): (&Report, Renewed)| {
            let lease = (report.host.clone(), report.token);
            let Ok(paused_until) = u64::try_from(paused_until) else {
                self.out.remove(&lease);
                return Ok(None);
            };
            let out = self.out.entry(lease).or_default();
            let visited = report.visits.iter().map(|visit| &visit.queued);
            for queued in visited.chain(report.postponed.iter().map(|p| &p.queued)) {
                out.remove(&queued.key);
            }
            let sample = self.hand_out(&report.host, report.token, candidates, 1)?.pop();
            let urls = self.hand_out(&report.host, report.token, members, report.want)?;
            Ok(Some(Renewal { urls, sample, paused_until: self.clock.decode(paused_until) }))
        };
        reports.iter().zip(answers).map(renew).collect()
    }

    fn claim(&mut self, claims: &[(&str, Claim)]) -> Result<Vec<Option<Claimed>>> {
        let (worker, term) = (self.worker.clone(), self.term());
        let claims: Vec<_> = claims.iter().map(|claim| (claim.0, claim)).collect();
        let write = |call: Call, (name, claim): &&(&str, Claim)| {
            let (verb, state): (_, &[u8]) = match claim {
                Claim::Take => ("take", &[]),
                Claim::Renew(state) => ("renew", state),
                Claim::Release(state) => ("release", state),
            };
            call.arg((name, &worker, term, verb, state))
        };
        let answers: Vec<(bool, Vec<u8>, bool)> = self.on_shards("claim", &claims, write)?;
        Ok(answers
            .into_iter()
            .map(|(is_granted, state, lapsed)| is_granted.then_some(Claimed { state, lapsed }))
            .collect())
    }

    fn pause(&mut self, host: &str, until: SystemTime) -> Result<SystemTime> {
        self.refresh_time()?;
        let call =
            self.on_shard(shard_of(host), "pause").arg((host, self.clock.encode_for_lua(until)));
        self.server.write(&call).map(|until| self.clock.decode(until))
    }

    fn reserve(&mut self, total: u64, limit: Option<u64>) -> Result<u64> {
        let limit = limit.map(|limit| limit.to_string()).unwrap_or_default();
        self.server.call(&self.on_crawl("reserve", &self.worker).arg((total.min(1 << 53), limit)))
    }

    fn outlook(&mut self) -> Result<Outlook> {
        self.refresh_time()?;
        let now = self.clock.earliest();
        let calls: Vec<Call> =
            self.shard_keys.iter().map(|keys| Call::new(&SCAN, keys).arg(now)).collect();
        let mut outlook = Outlook::default();
        let mut due = Vec::new();
        for (ready, leased, host, awaited, parked, queued, fetched, failed, blocked) in
            self.server.calls::<Scanned>(&calls)?
        {
            let [awaited, parked] = [awaited, parked]
                .map(|time| u64::try_from(time).ok().map(|time| self.clock.decode(time)));
            outlook.next_due = [outlook.next_due, awaited, parked].into_iter().flatten().min();
            let firsts = [outlook.awaited.take(), awaited.map(|time| (host, time))];
            outlook.awaited = firsts.into_iter().flatten().min_by_key(|(_, time)| *time);
            outlook.leased += leased;
            outlook.counts.queued += queued;
            outlook.counts.fetched += fetched;
            outlook.counts.failed += failed;
            outlook.counts.blocked += blocked;
            due.push(ready);
        }
        self.due = Some(due);
        Ok(outlook)
    }

    fn idle_workers(&mut self, term: Duration) -> Result<u64> {
        self.refresh_time()?;
        let call = self.on_crawl("idle", &self.worker);
        self.server.call(&call.arg((self.clock.earliest(), span(term).min(1 << 50))))
    }

    fn commit(&mut self) -> Result<()> {
        Ok(())
    }
}
