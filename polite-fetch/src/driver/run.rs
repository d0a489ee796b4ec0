//! The loop that takes a job to its end.

use std::sync::Arc;
use std::time::Duration;

use host_throttle::Timestamp;
use http::response::Parts;

use super::engine::{Call, Engine};
use super::hosts::Entry;
use super::io::{Io, Writer};
use super::shared;
use crate::protocol::{Step, host_name, pause_in};
use crate::{Fetched, Job, Request};

/// How often to look at a busy host whose holder may be in another process.
const POLL: Duration = Duration::from_millis(20);

/// A job that gives back what it holds when it is dropped. That is all of cancel safety.
struct Running {
    engine: Arc<Engine>,
    job: Job,
    /// The host of the job's URL.
    home: Arc<Entry>,
}

impl Running {
    fn call(&mut self, call: Call) -> (Step, Timestamp) {
        let engine = &self.engine;
        let away = (self.job.host() != self.home.name() && !matches!(call, Call::Cancel))
            .then(|| engine.entry(self.job.host()));
        let entry = away.as_ref().unwrap_or(&self.home);
        let frees = self.job.is_holding();
        let (step, now) = match &engine.store {
            Some(store) => shared::call(engine, &**store, entry, &mut self.job, call),
            None => entry.with_host(|host| {
                let now = engine.clock.now();
                (call.apply(&engine.policy, &mut self.job, host, now), now)
            }),
        };
        if frees {
            engine.hosts.released(entry, now, matches!(step, Step::Continue));
        }
        engine.policy.report(&mut self.job);
        (step, now)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.job.is_holding() {
            return;
        }
        match self.engine.store {
            Some(_) => self.engine.tell_store(Arc::clone(&self.home), self.job.clone()),
            None => drop(self.call(Call::Cancel)),
        }
    }
}

impl Engine {
    /// A pause holds from the head on: the body may be slow, or the job be dropped before its end.
    fn hear(self: &Arc<Self>, request: &Request, head: &Parts) {
        let Some(pause) = pause_in(head.status, &head.headers, || self.now()) else { return };
        let entry = self.entry(host_name(&request.url));
        entry.with_host(|host| host.pause(self.now() + pause));
        // With one request to a host, its hold keeps other processes away until the job settles.
        // A hop of robots.txt may hold nothing.
        if self.store.is_some() && (self.policy.per_host() > 1 || request.robots) {
            self.tell_store(entry, Job::get(request.url.clone()));
        }
    }

    /// Stores a host's pause, and gives back what `job` holds of it.
    ///
    /// The store blocks, and this may be a runtime's thread. Should no thread start, a hold lapses
    /// by itself, and a pause goes with the next step.
    fn tell_store(self: &Arc<Self>, entry: Arc<Entry>, mut job: Job) {
        let engine = Arc::clone(self);
        let _ = std::thread::Builder::new().spawn(move || {
            if let Some(store) = &engine.store {
                let _ = shared::call(&engine, &**store, &entry, &mut job, Call::Cancel);
            }
        });
    }

    /// Runs a job to its end. The slot of its last request is left to the caller.
    pub(crate) async fn run<I: Io>(
        self: &Arc<Self>,
        io: &mut I,
        job: Job,
        writer: &mut impl Writer,
    ) -> Fetched {
        let mut running = Running { home: self.entry(job.host()), engine: Arc::clone(self), job };
        let mut ticket = None;
        let mut call = Call::Next;
        loop {
            let mut releases = 0;
            if matches!(call, Call::Next) && !running.job.is_holding() {
                if host_name(running.job.url()) != running.home.name() {
                    running.home = self.entry(running.job.host());
                }
                let ticket = ticket.get_or_insert_with(|| running.home.join());
                if !ticket.is_first() {
                    io.free_slot();
                    ticket.first().await;
                }
                // The slot comes before the decision, so that nothing comes between that and the
                // request.
                io.take_slot().await;
                releases = running.home.releases();
            }
            let this_call = std::mem::replace(&mut call, Call::Next);
            let (step, now);
            if self.store.is_some() {
                let work = move || (running.call(this_call), running);
                ((step, now), running) = Box::pin(I::offload(work)).await;
            } else {
                (step, now) = running.call(this_call);
            }
            if ticket.is_none() {
                io.left_line();
            }
            match step {
                Step::Send(request) => {
                    // Whoever fetches robots.txt keeps their place.
                    if !request.robots {
                        ticket = None;
                        // On a failing host, this answer decides where the next URL comes from.
                        if running.home.with_host(|host| host.failure().is_none()) {
                            io.left_line();
                        }
                    }
                    let heard = |head: &Parts| self.hear(&request, head);
                    call = Call::Settle(io.exchange(&request, &heard, writer).await);
                }
                Step::Wait(until, _) => {
                    io.free_slot();
                    io.sleep(until.since(now)).await;
                }
                Step::Retry(at) => {
                    ticket = None;
                    io.free_slot();
                    io.sleep(at.since(now)).await;
                }
                Step::Busy => {
                    io.free_slot();
                    match &ticket {
                        Some(ticket) if self.store.is_none() => {
                            ticket.release_after(releases).await
                        }
                        _ => io.sleep(POLL).await,
                    }
                }
                Step::Continue => {}
                Step::Done(fetched) => return fetched,
            }
        }
    }
}
