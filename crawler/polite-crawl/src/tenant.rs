//! The task that holds a host's lease. It carries out the policy's steps for one URL after
//! another, without waiting for a commit, and gives the host back when it must wait.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crawl_frontier::{LoggedRequest, Outcome as Ending, Postponed, Queued, Release};
use futures_util::FutureExt;
use futures_util::stream::{FuturesUnordered, StreamExt};
use polite_fetch::protocol::{Host, Policy, Step, host_name};
use polite_fetch::{AsyncFetcher, Outcome, Request, Timestamp, Url};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::{JoinError, unconstrained};

use crate::clock::StoreClock;
use crate::errand::{Errand, Flight, Landed, Tower};
use crate::inbox::{Grant, Inbox, Note};
use crate::visit::{Examiner, Finished};

/// A wait up to this long costs less than a new lease.
const LINGER: Duration = Duration::from_millis(10);
/// After this long, a host makes way for others that are due.
const TURN: Duration = Duration::from_secs(1);
/// The most URLs to ask for at once.
const MAX_BATCH: usize = 128;
/// A larger body is examined off the runtime's threads.
const LARGE: usize = 1 << 20;

/// What all tenants of a run share.
pub(crate) struct Context {
    pub(crate) fetcher: AsyncFetcher,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) clock: StoreClock,
    pub(crate) examiner: Examiner,
    pub(crate) slots: Arc<Semaphore>,
}

/// Why no further request starts now.
enum Halt {
    /// Until a request lands or a grant comes.
    Idle,
    Until(Timestamp),
    Leave(Release),
}

pub(crate) struct Tenant {
    tower: Arc<Tower>,
    host: Host,
    grants: mpsc::UnboundedReceiver<Grant>,
    urls: VecDeque<Queued>,
    /// Those that have been taken up, and go before `urls`.
    errands: VecDeque<Box<Errand>>,
    seeds: Vec<Url>,
    expires: Option<Instant>,
    since: Instant,
    batch: usize,
    asked: bool,
    /// Nothing was done since the last `Want`, so an empty answer to it is final.
    asked_idle: bool,
    /// The last `Want` has brought nothing, and no page has ended since that could change that.
    dry: bool,
    exhausted: bool,
    parked_until: Option<Timestamp>,
    released: bool,
}

impl Tenant {
    pub(crate) fn new(
        context: Arc<Context>,
        id: u64,
        host: Host,
        grants: mpsc::UnboundedReceiver<Grant>,
    ) -> Self {
        Self {
            tower: Arc::new(Tower { context, tenant: id, paused_until: 0.into() }),
            host,
            grants,
            urls: VecDeque::new(),
            errands: VecDeque::new(),
            seeds: Vec::new(),
            expires: None,
            since: Instant::now(),
            batch: 2,
            asked: true,
            asked_idle: true,
            dry: false,
            exhausted: false,
            parked_until: None,
            released: false,
        }
    }

    pub(crate) async fn run(mut self) {
        let context = Arc::clone(&self.tower.context);
        let mut flying = FuturesUnordered::new();
        let release = loop {
            let halt = loop {
                // With requests of its own in flight it must not wait here, or they could not land.
                let slots = || Arc::clone(&context.slots);
                let slot = match flying.is_empty() {
                    true => slots().acquire_owned().await.ok(),
                    false if flying.len() < self.policy().per_host() as usize => {
                        slots().try_acquire_owned().ok()
                    }
                    false => None,
                };
                let Some(slot) = slot else { break Halt::Idle };
                match self.next_request(flying.is_empty()).await {
                    Ok(flight) => {
                        let flight = flight.fly(Arc::clone(&self.tower), slot);
                        // A request must not stall, and time out, while another's page is examined.
                        flying.push(match self.policy().per_host() {
                            1 => flight.map(Ok::<Landed, JoinError>).left_future(),
                            _ => tokio::spawn(flight).right_future(),
                        });
                    }
                    Err(halt) => break halt,
                }
            };
            let wait = match halt {
                Halt::Leave(release) if flying.is_empty() => break release,
                Halt::Until(until) => match until.since(context.clock.earliest()) {
                    wait if wait > LINGER && flying.is_empty() => {
                        break Release::ReadyAt(until.into());
                    }
                    wait => Some(wait),
                },
                Halt::Idle | Halt::Leave(_) => None,
            };
            tokio::select! {
                biased;
                mut next = flying.next(), if !flying.is_empty() => {
                    // Any answer that is there may ask for a pause, so all go before a request.
                    while let Some(landed) = next {
                        let Ok(landed) = landed else { return };
                        self.land(landed).await;
                        // Other tenants read their answers first, so that requests leave in bursts
                        // and cost fewer switches between threads.
                        tokio::task::yield_now().await;
                        next = unconstrained(flying.next()).now_or_never().flatten();
                    }
                }
                grant = self.grants.recv() => match grant {
                    Some(grant) => self.accept(grant),
                    // The scribe has failed, and nothing that follows could be kept.
                    None => return,
                },
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        };
        for errand in &mut self.errands {
            context.fetcher.policy().cancel(
                &mut errand.job,
                &mut self.host,
                context.clock.latest(),
            );
        }
        self.post_state();
        self.post(Note::Release(release));
        self.released = true;
    }

    fn policy(&self) -> &Policy {
        self.tower.context.fetcher.policy()
    }

    fn post(&self, note: Note) {
        self.tower.context.inbox.post(self.tower.tenant, note);
    }

    fn post_state(&self) {
        self.post(Note::State(self.host.to_bytes(), self.host.paused_until().into()));
    }

    fn accept(&mut self, grant: Grant) {
        self.host.pause(grant.paused_until.into());
        self.expires = grant.expires;
        self.seeds.extend(grant.seeds);
        self.exhausted |= grant.last;
        if let Some(urls) = grant.urls {
            let is_empty = urls.is_empty() && grant.unwanted.is_empty();
            self.exhausted |= is_empty && self.asked_idle;
            self.dry &= is_empty;
            self.asked = false;
            self.urls.extend(urls);
        }
        for (queued, reason) in grant.unwanted {
            self.end_unasked(queued, Ending::Skipped, reason.into());
        }
    }

    fn end_unasked(&self, queued: Queued, ending: Ending, reason: String) {
        let finished =
            Finished::unanswered(queued, ending, reason, self.tower.context.clock.latest());
        self.post(Note::Finished(Box::new(finished), None));
    }

    fn ask(&mut self, idle: bool) {
        if !self.asked && !self.exhausted && (idle || !self.dry) {
            self.asked = true;
            self.asked_idle = idle;
            self.dry = true;
            self.batch = (self.batch * 8).min(MAX_BATCH);
            self.post(Note::Want(self.batch));
        }
    }

    /// What forbids any request now.
    fn obstacle(&self) -> Option<Halt> {
        let inbox = &self.tower.context.inbox;
        let now = Instant::now();
        let turn_is_over = inbox.crowded.load(Relaxed) && now > self.since + TURN;
        if let Some(until) = self.parked_until {
            Some(Halt::Leave(Release::ParkedUntil(until.into())))
        } else if inbox.is_stopping() || inbox.offline.load(Relaxed) || turn_is_over {
            Some(Halt::Leave(Release::ReadyAt(UNIX_EPOCH)))
        } else {
            // A request must end within the lease. The scribe renews it, or says that it is lost.
            let short =
                self.expires.is_some_and(|expires| now + self.policy().timeout() >= expires);
            short.then_some(if self.exhausted {
                Halt::Leave(Release::ReadyAt(UNIX_EPOCH))
            } else {
                Halt::Idle
            })
        }
    }

    /// Takes steps until one is a request.
    async fn next_request(&mut self, idle: bool) -> Result<Box<Flight>, Halt> {
        loop {
            while let Ok(grant) = self.grants.try_recv() {
                self.accept(grant);
            }
            self.obstacle().map_or(Ok(()), Err)?;
            let Some(mut errand) = self.errands.pop_front().or_else(|| self.take_up()) else {
                self.ask(idle);
                return Err(if self.exhausted && !self.asked {
                    Halt::Leave(Release::ReadyAt(UNIX_EPOCH))
                } else {
                    Halt::Idle
                });
            };
            let mut away = None;
            if errand.job.host() != host_name(errand.job.url()) {
                away = Some(self.other_host(errand.job.host()).await.ok_or(Halt::Idle)?);
            }
            self.host.pause(Timestamp::from_micros(self.tower.paused_until.load(Relaxed)));
            let policy = self.tower.context.fetcher.policy();
            let now = self.tower.context.clock.earliest();
            let halt =
                match policy.next(&mut errand.job, away.as_mut().unwrap_or(&mut self.host), now) {
                    Step::Send(request) => {
                        let mut log = LoggedRequest::new(now.into(), Duration::ZERO);
                        log.for_robots = request.is_for_robots();
                        log.delay = policy.delay_owed(&self.host);
                        log.per_host = policy.per_host();
                        // A host that needs no wait gets its next URLs before it runs out.
                        if log.delay <= LINGER && self.urls.len() == self.batch / 2 {
                            self.ask(false);
                        }
                        return Ok(Box::new(Flight { errand, request, log, away }));
                    }
                    Step::Wait(until, _) => Halt::Until(until),
                    Step::Busy => Halt::Idle,
                    step => {
                        self.follow(errand, step, None).await;
                        continue;
                    }
                };
            self.errands.push_front(errand);
            return Err(halt);
        }
    }

    /// Of a host that it does not hold, a tenant knows only the pause.
    async fn other_host(&self, name: &str) -> Option<Host> {
        let (sender, receiver) = oneshot::channel::<SystemTime>();
        self.post(Note::AskPause(name.into(), sender));
        let mut host = Host::default();
        host.pause(receiver.await.ok()?.into());
        Some(host)
    }

    fn take_up(&mut self) -> Option<Box<Errand>> {
        loop {
            let queued = self.urls.pop_front()?;
            match Url::parse(&queued.url) {
                Ok(url) => {
                    let examiner = &self.tower.context.examiner;
                    return Some(Box::new(Errand::new(queued, url, &self.seeds, examiner)));
                }
                Err(cause) => {
                    self.end_unasked(queued, Ending::Failed, format!("not a URL: {cause}"))
                }
            }
        }
    }

    async fn land(&mut self, (flight, result): Landed) {
        let Flight { mut errand, request, mut log, mut away } = *flight;
        let policy = self.tower.context.fetcher.policy();
        let clock = &self.tower.context.clock;
        log.status = result.as_ref().ok().map(|response| response.status().as_u16());
        // Where no wait counts from the end, the latest time would make one of the uncertainty.
        let owes_nothing =
            log.delay.is_zero() && !log.for_robots && log.status.is_some_and(|status| status < 400);
        let now = if owes_nothing { clock.earliest() } else { clock.latest() };
        log.took = now.since(log.started.into());
        let host = away.as_mut().unwrap_or(&mut self.host);
        let mut step = policy.settle(&mut errand.job, host, now, result);
        // The log counts a pause from the end of the answer, when some of it may have passed.
        let paused_until = host.paused_until();
        log.pause = log.pause.map(|asked| asked.min(paused_until.since(now)));

        if away.is_some() {
            // Its own host learns the answer now: a turn that ended first would throw it away.
            step = policy.next(&mut errand.job, &mut self.host, now);
            let other = host_name(request.url());
            if log.pause.is_some() {
                self.post(Note::Pause(other.into(), paused_until.into()));
            }
            self.post(Note::SentAway(other.into(), log));
            self.post_state();
        } else {
            let is_wish = log.for_robots || log.pause.is_some();
            self.post(Note::Sent(log));
            if is_wish {
                self.post_state();
            }
        }
        self.follow(errand, step, Some(request)).await;
    }

    /// Carries out a step that concerns only the errand.
    async fn follow(&mut self, mut errand: Box<Errand>, step: Step, request: Option<Request>) {
        let fetched = match step {
            Step::Done(fetched) => fetched,
            Step::Retry(at) => {
                return self.postpone(*errand, at, "it waits for another attempt".into(), true);
            }
            _ => return self.errands.push_front(errand),
        };
        let now = self.tower.context.clock.latest();
        errand.queued.attempts = errand.job.attempts();
        let finished = match (fetched.into_outcome(), request) {
            // The user's hooks may block.
            (Outcome::Answered(response), Some(request))
                if response.body().len() > LARGE
                    || !self.tower.context.examiner.hooks.is_empty() =>
            {
                let context = Arc::clone(&self.tower.context);
                let examine =
                    move || context.examiner.examine(errand.queued, &request, response, now);
                let Ok(finished) = tokio::task::spawn_blocking(examine).await else { return };
                finished
            }
            (Outcome::Answered(response), Some(request)) => {
                self.tower.context.examiner.examine(errand.queued, &request, response, now)
            }
            (Outcome::Answered(_), None) => {
                let url = errand.job.url();
                Finished::robots(
                    errand.queued,
                    url,
                    self.host.sitemaps(url).unwrap_or_default(),
                    now,
                )
            }
            (Outcome::Blocked(rule), _) => {
                Finished::unanswered(errand.queued, Ending::Blocked, rule.to_string(), now)
            }
            (Outcome::Failed(error), _) => {
                Finished::unanswered(errand.queued, Ending::Failed, error.to_string(), now)
            }
            (Outcome::Unreachable(why), _) => {
                return self.postpone(*errand, why.until(), why.to_string(), false);
            }
            (Outcome::Deferred(why), _) => {
                self.parked_until =
                    Some(why.until()).filter(|until| self.policy().ready_at(&self.host) >= *until);
                return self.postpone(*errand, why.until(), why.to_string(), false);
            }
        };
        let room = self.tower.context.inbox.room(finished.weight()).await;
        self.asked_idle = false;
        self.dry = false;
        self.post(Note::Finished(Box::new(finished), room));
    }

    fn postpone(&self, errand: Errand, until: Timestamp, reason: String, awaited: bool) {
        let Errand { mut queued, job } = errand;
        queued.attempts = job.attempts();
        queued.not_before = until.into();
        self.post(Note::Postponed(Box::new(Postponed::new(queued, reason, awaited))));
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        if !self.released {
            self.post(Note::Vanished);
        }
    }
}
