//! Fetchers of one machine, which share only the pace.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use polite_fetch::testing::{FakeClock, Reply};
use polite_fetch::{Builder, Clock, Fetcher, HostStore, Intent, Outcome, Processes, Timestamp};

use crate::rig::*;

#[derive(Default)]
struct Machine {
    hosts: HashMap<String, (Vec<u8>, Timestamp)>,
    killed: HashSet<u64>,
    is_broken: bool,
    processes: u64,
    swaps: u32,
}

#[derive(Clone)]
struct Process {
    machine: Arc<Mutex<Machine>>,
    clock: FakeClock,
    number: u64,
}

impl Process {
    fn first(rig: &Rig) -> Self {
        Self { machine: Arc::default(), clock: rig.clock.clone(), number: 0 }
    }

    fn another(&self) -> Self {
        let mut machine = self.machine.lock().unwrap();
        machine.processes += 1;
        Self { number: machine.processes, ..self.clone() }
    }

    fn command(&self, rig: &Rig, settings: impl FnOnce(Builder) -> Builder) -> Driver {
        rig.with(|builder| settings(builder.host_store(self.another())))
    }

    fn stored(&self) -> Vec<u8> {
        let machine = self.machine.lock().unwrap();
        let kept = machine.hosts.values().filter(|(_, until)| self.clock.now() < *until);
        kept.flat_map(|(bytes, _)| bytes.clone()).collect()
    }
}

impl HostStore for Process {
    fn load(&self, host: &str) -> io::Result<(Vec<u8>, Timestamp)> {
        let (machine, now) = (self.machine.lock().unwrap(), self.clock.now());
        if machine.is_broken || machine.killed.contains(&self.number) {
            return Err(io::Error::other("it is broken"));
        }
        let stored = machine.hosts.get(host).filter(|(_, until)| now < *until);
        Ok((stored.map(|(bytes, _)| bytes.clone()).unwrap_or_default(), now))
    }

    fn swap(&self, host: &str, old: &[u8], new: &[u8], keep: Duration) -> io::Result<bool> {
        let (mut machine, now) = (self.machine.lock().unwrap(), self.clock.now());
        let stored = machine.hosts.get(host).filter(|(_, until)| now < *until);
        let swaps = stored.map_or(&[][..], |(bytes, _)| bytes) == old;
        if swaps {
            machine.hosts.insert(host.into(), (new.into(), now + keep));
            machine.swaps += 1;
        }
        Ok(swaps)
    }

    fn processes(&self) -> Option<&dyn Processes> {
        Some(self)
    }
}

impl Processes for Process {
    fn own(&self) -> u64 {
        self.number
    }

    fn is_running(&self, process: u64) -> bool {
        !self.machine.lock().unwrap().killed.contains(&process)
    }
}

pub(crate) fn each_command_reads_robots_txt_in_its_turn(rig: &Rig) {
    rig.robots("Crawl-delay: 3\nDisallow: /no");
    rig.web.on(A, [ok(), later(429, "20"), ok()]);
    let shell = Process::first(rig);
    let urls = [A, "http://a.test/no", A, A];
    let words = urls.map(|url| shell.command(rig, |b| b.attempts(1)).ask(url));
    assert_eq!(words, ["200", "blocked", "429", "200"]);
    assert_eq!((rig.sleeps(), rig.count(ROBOTS)), (vec![3., 3., 20.], 4));
}

pub(crate) fn a_backoff_goes_on_from_command_to_command(rig: &Rig) {
    rig.web.on(A, [Reply::status(503)]);
    let shell = Process::first(rig);
    assert_eq!([(); 4].map(|()| shell.command(rig, |b| b.attempts(1)).ask(A)), ["503"; 4]);
    assert_eq!(rig.sleeps(), [1., 2., 4.]);
}

pub(crate) fn the_store_has_only_times_and_forgets_them(rig: &Rig) {
    rig.robots("Crawl-delay: 3\nDisallow: /secret");
    rig.web.on("http://a.test/page", [Reply::status(500)]);
    let shell = Process::first(rig);
    shell.command(rig, |b| b.attempts(1)).ask("http://a.test/page");
    let stored = String::from_utf8_lossy(&shell.stored()).into_owned();
    assert!(!stored.is_empty() && ["secret", "page", "test"].iter().all(|it| !stored.contains(it)));
    rig.clock.advance(secs(3));
    assert!(shell.stored().is_empty());
}

pub(crate) fn a_wait_says_where_it_comes_from(rig: &Rig) {
    rig.web.on(A, [later(429, "600")]);
    let (shell, said) = (Process::first(rig), Arc::new(Mutex::new(String::new())));
    let log = Arc::clone(&said);
    let own = shell.command(rig, |b| b).get(A);
    let other =
        shell.command(rig, |b| b.observer(move |it| *log.lock().unwrap() += &it.to_string()));
    let is_shared = |fetched: Fetched| match fetched.into_outcome() {
        Outcome::Deferred(wait) => (wait.is_shared(), wait.to_string().contains("another command")),
        other => panic!("{other:?}"),
    };
    assert_eq!([own, other.get(A)].map(is_shared), [(false, false), (true, true)]);
    assert!(said.lock().unwrap().contains("Retry-After, left by another command"));
    assert_eq!(rig.web.urls().len(), 2);
}

pub(crate) fn a_store_that_fails_or_is_damaged_stops_nothing(rig: &Rig) {
    let shell = Process::first(rig);
    let fetcher = shell.command(rig, |b| b.delay(secs(2)));
    for key in ["a.test", "*.a.test"] {
        assert!(shell.swap(key, &[], &[2, 0xFF, 0xFF, 0xFF], secs(100)).unwrap());
    }
    assert_eq!(fetcher.ask(A), "404");
    shell.machine.lock().unwrap().is_broken = true;
    assert_eq!((&*fetcher.ask(A), rig.sleeps()), ("404", vec![2.]));
}

pub(crate) fn commands_share_a_domain_and_the_pause_of_a_hop(rig: &Rig) {
    for host in ["x", "y"] {
        rig.web.on(&format!("http://{host}.a.test/"), [later(429, "20")]);
    }
    let shell = Process::first(rig);
    let ask = |url| shell.command(rig, |b| b.delay(secs(1)).attempts(1)).ask(url);
    let _ = ["http://x.a.test/", "http://y.a.test/", "http://z.a.test/"].map(ask);
    assert_eq!(rig.sleeps(), [0.2, 20.]);

    rig.web.on("http://b.test/", [later(429, "50")]);
    rig.web.on(
        "http://c.test/robots.txt",
        [Reply::status(301).header("location", "http://b.test/robots.txt")],
    );
    let _ = ["http://b.test/", "http://c.test/"].map(ask);
    assert_eq!(rig.sleeps()[2..], [50.]);
}

pub(crate) fn a_host_without_a_delay_costs_no_write_for_each_page(rig: &Rig) {
    let shell = Process::first(rig);
    let fetcher = shell.command(rig, |b| b);
    (0..100).for_each(|_| drop(fetcher.get(A)));
    drop(fetcher);
    assert!(shell.stored().is_empty());
    assert_eq!(shell.machine.lock().unwrap().swaps, 2);
}

pub(crate) fn patience_bounds_every_wait(rig: &Rig) {
    let fetcher = rig.with(|b| b.delay(secs(20)));
    let ask = |url, patience| word(&fetcher.fetch(job(url).patience(secs(patience))));
    assert_eq!([ask(A, 0), ask(A, 19), ask(A, 20)], ["404", "deferred", "404"]);
    assert_eq!(rig.sleeps(), [20.]);

    // In place of a retry that comes too late, there is the last failure.
    let rig = rig.fresh();
    rig.web.on(A, [Reply::status(500)]);
    rig.web.on("http://b.test/", [later(503, "5")]);
    rig.web.on("http://c.test/robots.txt", [Reply::status(500)]);
    let ask = |url| word(&rig.fetcher().fetch(job(url).patience(secs(4))));
    assert_eq!(
        [A, "http://b.test/", "http://c.test/"].map(ask),
        ["500", "deferred", "unreachable"]
    );
    assert_eq!(rig.sleeps(), [1., 2., 1., 2.]);
}

fn builder(rig: &Rig, process: Process) -> Builder {
    let builder = Fetcher::builder("mybot").clock(rig.clock.clone()).transport(rig.web.clone());
    builder.delay(secs(2)).host_store(process)
}

#[test]
fn a_killed_process_frees_its_host_at_once_and_a_frozen_one_soon() {
    for (is_killed, least, most) in [(true, 2.0, 2.0), (false, 7.0, 7.05)] {
        let rig = Rig::new(false);
        let (holder, frozen_time) = (Process::first(&rig), Rig::new(false));
        // The holder's own time stands still, so it renews nothing.
        let other = holder.another();
        let holder = Process { clock: frozen_time.clock.clone(), ..holder };
        let fetcher = builder(&frozen_time, holder.clone()).build().unwrap();
        let _permit = fetcher.permit(Intent::get(A.parse().unwrap())).unwrap();
        holder.machine.lock().unwrap().killed.extend(is_killed.then_some(holder.number));

        assert_eq!(word(&builder(&rig, other).build().unwrap().get(A)), "404");
        let took = rig.clock.elapsed().as_secs_f64();
        assert!((least..=most).contains(&took), "{took} s");
    }
}

#[test]
fn a_fast_list_lets_a_slower_command_through() {
    use polite_fetch::Action::{Done, Send, Sleep};

    let rig = Rig::new(false);
    let shell = Process::first(&rig);
    let [list, single] = [50, 9000].map(|delay| {
        builder(&rig, shell.another()).delay(Duration::from_millis(delay)).build_stepper().unwrap()
    });
    let mut turns = [list.turn(job(A)), single.turn(job(A))];
    let mut sent = [Vec::new(), Vec::new()];
    'rounds: for round in 0..1000 {
        for (which, turn) in turns.iter_mut().enumerate().take(1 + round / 10) {
            match turn.poll(std::task::Waker::noop()) {
                Send(_) => {
                    sent[which].push(rig.clock.now());
                    turn.answer(Ok(polite_fetch::Response::default()));
                }
                Done(_) if which == 1 => break 'rounds,
                Done(_) => *turn = list.turn(job(A)),
                Sleep { .. } | polite_fetch::Action::Wait => {}
            }
        }
        rig.clock.advance(Duration::from_millis(10));
    }
    let gap = sent[1][0].since(*sent[0].iter().rfind(|time| **time <= sent[1][0]).unwrap());
    assert!(
        sent[1].len() == 2 && gap.as_millis() >= 50 && rig.clock.elapsed() < secs(1),
        "{sent:?}"
    );
}

#[test]
fn a_request_that_outlasts_its_time_out_holds_no_other_process() {
    let rig = Rig::new(false);
    let shell = Process::first(&rig);
    let stuck = builder(&rig, shell.another()).build_stepper().unwrap();
    let mut turn = stuck.turn(job(A));
    let polite_fetch::Action::Send(request) = turn.poll(std::task::Waker::noop()) else { panic!() };
    for second in 1..=37 {
        rig.clock.advance(secs(1));
        stuck.pause(&request, Duration::ZERO);
        assert!(second > 30 || !shell.stored().is_empty());
    }
    assert!(shell.stored().is_empty());
}
