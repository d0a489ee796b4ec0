//! A crawl's sites and settings, and its runs from the first to the last.

use std::path::{Path, PathBuf};
use std::time::Duration;

use polite_fetch::{AsyncFetcher, Builder, Timestamp};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use tempfile::TempDir;

use super::checks::Evidence;
use super::clock::{Clock, DAY, START, millis};
use super::fleet::Connection;
use super::site::{Site, url};
use super::web::Web;
use super::worker::{Actor, Worker};
use crate::plan::{Plan, Scope};
use crate::setup::Setup;
use crate::{End, Reader};

/// The longest scenarios take days, and look at a host that is down once a minute.
const MAX_STEPS: u32 = 10_000_000;
const MAX_REQUESTS: usize = 10_000;
pub(super) const TRAP_LIMIT: u32 = 8;
const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Scenario {
    seed: u64,
    random: SmallRng,
    pub(super) web: Web,
    pub(super) fetcher: Builder,
    pub(super) plan: Plan,
    pub(super) concurrency: usize,
    /// More than one make a fleet.
    pub(super) workers: usize,
    /// How many runs are killed or stopped.
    pub(super) interruptions: u32,
    /// Once the crawl has ended, this changes the sites, and a refresh follows.
    pub(super) before_refresh: Option<fn(&mut Site, Timestamp, &mut SmallRng)>,
    /// When that began.
    refreshed: Option<Timestamp>,
}

/// One machine of a crawl, with its folder.
enum Machine {
    Starting(Timestamp),
    Running(Box<Worker>),
    Finished,
}

impl Scenario {
    /// One worker with the default settings, and sites that always answer.
    pub(super) fn calm(sites: usize) -> Self {
        let sites = (0..sites).map(|site| Site::calm(site, 3)).collect();
        Self {
            seed: 0,
            random: SmallRng::seed_from_u64(0),
            web: Web { sites, log: Vec::new() },
            fetcher: AsyncFetcher::builder("simulation").timeout(TIMEOUT).jitter_seed(0),
            plan: Plan { scope: Some(Scope::Any), archive: Some(false), ..Plan::default() },
            concurrency: 64,
            workers: 1,
            interruptions: 0,
            before_refresh: None,
            refreshed: None,
        }
    }

    pub(super) fn random(seed: u64) -> Self {
        let calm = Self::calm(0);
        let mut random = SmallRng::seed_from_u64(seed);
        let r = &mut random;
        let workers = *[1, 1, 1, 2, 3].choose(r).unwrap();
        let takes_days = workers == 1 && r.random_bool(0.3);
        let count = r.random_range(1..5);
        let mut sites: Vec<_> =
            (0..count).map(|site| Site::random(site, count, takes_days, r)).collect();
        let refreshes = workers == 1 && r.random_bool(0.4);
        if !refreshes {
            sites.iter_mut().for_each(|site| site.add_outages(START, r));
        }
        let fetcher =
            if r.random_bool(0.3) { calm.fetcher.header("Cookie", "id=1") } else { calm.fetcher };
        Self {
            seed,
            web: Web { sites, log: Vec::new() },
            fetcher: (fetcher.jitter_seed(seed))
                .delay(Duration::from_millis(*[0, 5, 300, 1000].choose(r).unwrap()))
                .per_host(*[1, 1, 1, 3].choose(r).unwrap())
                .attempts(r.random_range(1..5))
                .max_wait(if takes_days { DAY / 2 } else { millis(r, 2_000..40_000) }),
            plan: Plan {
                trap_limit: Some(TRAP_LIMIT),
                archive: Some(r.random_bool(0.2)),
                sitemaps: Some(r.random_bool(0.2)),
                max_depth: r.random_bool(0.2).then(|| r.random_range(0..4)),
                ..calm.plan
            },
            concurrency: *[1, 2, 64].choose(r).unwrap(),
            workers,
            interruptions: r.random_range(0..5),
            before_refresh: refreshes.then_some(|site, now, random| {
                site.revised = now;
                site.add_outages(now - Duration::from_secs(2), random);
            }),
            refreshed: None,
            random,
        }
    }

    /// Runs the crawl to its end, checks it, and returns the sites with their log.
    pub(super) fn run(mut self) -> Web {
        // Memory is much faster than a disk that is synced.
        let dir = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let folders: Vec<_> = (0..self.workers).map(|n| dir.path().join(n.to_string())).collect();
        let mut crashes = Vec::new();
        let verdict = self.play(dir.path(), &folders, &mut crashes).and_then(|()| {
            let reader = Reader::open(&folders).unwrap();
            let policy = self.fetcher.build_policy().unwrap();
            let archives = self.plan.archives();
            let (web, refreshed) = (&self.web, self.refreshed);
            Evidence { web, crashes: &crashes, policy, reader, archives, refreshed }.check()
        });
        if let Err(fault) = verdict {
            self.web.log.iter().take(1000).for_each(|hit| println!("{hit}"));
            println!("{} workers, {:?}, crashes {crashes:?}", self.workers, self.plan);
            println!("{:?}, refreshed {:?}", self.fetcher.build_policy(), self.refreshed);
            panic!("seed {}: {fault}", self.seed);
        }
        self.web
    }

    /// Takes steps until every machine's last run has finished. `crashes` gets each run that was
    /// killed, with the time.
    fn play(
        &mut self,
        dir: &Path,
        folders: &[PathBuf],
        crashes: &mut Vec<(usize, Timestamp)>,
    ) -> Result<(), String> {
        let clock = Clock::new();
        let fleet = (self.workers > 1).then(|| Connection::to_new_server(&dir.join("all"), &clock));
        let mut machines: Vec<_> = (0..self.workers)
            .map(|_| Machine::Starting(START + millis(&mut self.random, 0..100)))
            .collect();
        // A worker that joins a busy fleet wakes nothing here, so one more run follows a crash.
        let mut needs_last_run = false;
        let mut runs = 0;
        for _ in 0..MAX_STEPS {
            let Some((place, actor)) = self.next_step(&machines, &clock) else {
                if machines.iter().any(|machine| matches!(machine, Machine::Running(_))) {
                    return Err("a run waits for ever".into());
                }
                if let Some(change) = self.before_refresh.take() {
                    let now = *self.refreshed.insert(clock.now() + Duration::from_secs(60));
                    self.web.sites.iter_mut().for_each(|site| change(site, now, &mut self.random));
                    machines[0] = Machine::Starting(now);
                    continue;
                }
                if !std::mem::take(&mut needs_last_run) {
                    return Ok(());
                }
                self.interruptions = 0;
                machines[0] = Machine::Starting(clock.now());
                continue;
            };
            if self.web.log.len() > MAX_REQUESTS {
                break;
            }
            let machine = &mut machines[place];
            let (Machine::Running(worker), Some(actor)) = (&mut *machine, actor) else {
                runs += 1;
                let worker = self.start(runs, &folders[place], fleet.as_ref(), &clock);
                *machine = Machine::Running(Box::new(worker));
                continue;
            };
            if self.interruptions > 0 && self.random.random_bool(0.006) {
                self.interruptions -= 1;
                if self.random.random_bool(0.2) {
                    worker.stop();
                    continue;
                }
                self.web.cut_off(worker.run, clock.now());
                crashes.push((worker.run, clock.now()));
                needs_last_run = fleet.is_some();
                *machine = Machine::Starting(clock.now() + self.downtime());
                continue;
            }
            match worker.step(actor, &mut self.web, &mut self.random) {
                Some(End::Stopped) => *machine = Machine::Starting(clock.now() + self.downtime()),
                Some(_) => *machine = Machine::Finished,
                None => {}
            }
        }
        Err("a run does not end".into())
    }

    /// Moves the clock to the next step, and picks at random among those that are due together.
    /// A machine that starts has no actor yet.
    fn next_step(&mut self, machines: &[Machine], clock: &Clock) -> Option<(usize, Option<Actor>)> {
        let mut steps = Vec::new();
        for (place, machine) in machines.iter().enumerate() {
            match machine {
                Machine::Starting(at) => steps.push((*at, place, None)),
                Machine::Running(worker) => {
                    steps.extend(worker.actors().map(|(at, actor)| (at, place, Some(actor))));
                }
                Machine::Finished => {}
            }
        }
        clock.advance_to(steps.iter().map(|(at, ..)| *at).min()?);
        steps.retain(|(at, ..)| *at <= clock.now());
        steps.choose(&mut self.random).map(|&(_, place, actor)| (place, actor))
    }

    fn start(
        &mut self,
        run: usize,
        dir: &Path,
        fleet: Option<&Connection>,
        clock: &Clock,
    ) -> Worker {
        let setup = Setup {
            seeds: (0..self.web.sites.len()).map(|site| url(site, "/0").parse().unwrap()).collect(),
            plan: self.plan.clone(),
            frontier: fleet.map(|fleet| Box::new(fleet.another()) as _),
            lease: 2 * TIMEOUT,
            refresh: self.refreshed.is_some(),
            ..Setup::new(dir.into())
        };
        let policy = self.fetcher.build_policy().unwrap();
        Worker::start(run, setup, policy, self.concurrency, clock, &mut self.random)
    }

    /// The longest lets every robots.txt expire.
    fn downtime(&mut self) -> Duration {
        let seconds = [0, 0, 1, 30, 25 * 60 * 60];
        Duration::from_secs(*seconds.choose(&mut self.random).unwrap())
    }
}
