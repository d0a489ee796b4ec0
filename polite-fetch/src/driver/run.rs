//! The loop that takes a job to its end.

use std::sync::Arc;
use std::time::Duration;

use http::response::Parts;

use super::engine::{Call, Engine, Sharing};
use super::io::{Io, NoWriter, Writer};
use super::running::Running;
use crate::protocol::{Step, pause_in};
use crate::{Fetched, Hold, Job, Request, host_name};

impl Engine {
    /// A pause holds from the head on: the body may be slow, or the job be dropped before its end.
    fn hear(self: &Arc<Self>, request: &Request, head: &Parts) {
        if let Some((pause, _)) = pause_in(head.status, &head.headers, || self.now()) {
            self.pause(request, pause);
        }
    }

    pub(crate) fn pause(self: &Arc<Self>, request: &Request, pause: Duration) {
        let entry = self.entry(host_name(&request.wire.url));
        let now = self.now();
        entry.with_host(|host| host.hear_pause(now + pause, now));
        // With one request to a host, its hold keeps other processes away until the job settles.
        // A hop of robots.txt may hold nothing.
        let is_held =
            self.policy.for_host(entry.name()).per_host() == 1 && !request.is_for_robots();
        match &self.sharing {
            Sharing::Hosts(shared) if !is_held => {
                shared.tell(entry, Job::get(request.wire.url.clone()))
            }
            Sharing::Pace(turns) => turns.tell(&entry),
            Sharing::Hosts(_) | Sharing::Nothing => {}
        }
    }

    /// Runs a job to its end. The slot of its last request is left to the caller, and so is its host
    /// if the job keeps that.
    pub(crate) async fn run<I: Io>(
        self: &Arc<Self>,
        io: &mut I,
        job: Job,
        writer: &mut impl Writer,
    ) -> (Fetched, Option<Hold>) {
        let mut running = Running::new(self, job);
        loop {
            let (request, step, now);
            (running, request) = match self.until_cleared(io, running).await {
                Ok(cleared) => cleared,
                Err(fetched) => return (fetched, None),
            };
            // On a failing host, this answer decides where the next URL comes from.
            if running.home.with_host(|host| host.fault().is_none()) {
                io.left_line();
            }
            let heard = |head: &Parts| self.hear(&request, head);
            let result = io.exchange(&request, &heard, writer).await;
            (running, step, now) = running.step::<I>(Call::Settle(result)).await;
            io.left_line();
            match step {
                Step::Done(fetched) => {
                    return (fetched, running.job.is_holding().then(|| Hold::new(running)));
                }
                Step::Retry(at) => {
                    io.free_slot();
                    io.sleep(at.since(now), std::mem::take(&mut running.job.is_retrying)).await;
                }
                _ => {}
            }
        }
    }

    /// Takes a job's steps until the request for its page may go, or it has ended without one.
    pub(super) async fn until_cleared<I: Io>(
        self: &Arc<Self>,
        io: &mut I,
        mut running: Running,
    ) -> Result<(Running, Request), Fetched> {
        let mut ticket = None;
        let mut call = Call::Next;
        loop {
            let mut releases = 0;
            if matches!(call, Call::Next) && !running.job.is_holding() {
                if host_name(running.job.url()) != running.home.name() {
                    running.home = self.entry(running.job.host());
                }
                let ticket = ticket.get_or_insert_with(|| running.home.join());
                while !ticket.is_first() {
                    io.free_slot();
                    match running.job.has_endless_patience() {
                        true => ticket.first().await,
                        false => running.bide(io).await?,
                    }
                }
                // The slot comes before the decision, so that nothing comes between that and the
                // request.
                io.take_slot().await;
                releases = running.home.releases();
            }
            let (step, now);
            (running, step, now) =
                running.step::<I>(std::mem::replace(&mut call, Call::Next)).await;
            match step {
                Step::Send(request) if !request.is_for_robots() => return Ok((running, request)),
                // Whoever fetches robots.txt keeps their place.
                Step::Send(request) => {
                    let heard = |head: &Parts| self.hear(&request, head);
                    call = Call::Settle(io.exchange(&request, &heard, &mut NoWriter).await);
                }
                Step::Wait(until, _) => {
                    io.free_slot();
                    io.sleep(until.since(now), std::mem::take(&mut running.job.is_retrying)).await;
                }
                Step::Retry(at) => {
                    ticket = None;
                    io.free_slot();
                    io.sleep(at.since(now), std::mem::take(&mut running.job.is_retrying)).await;
                }
                Step::Busy => {
                    io.free_slot();
                    match &ticket {
                        Some(ticket)
                            if !self.sharing.is_remote() && running.job.has_endless_patience() =>
                        {
                            ticket.release_after(releases).await
                        }
                        _ => running.bide(io).await?,
                    }
                }
                Step::Continue => {}
                Step::Done(fetched) => return Err(fetched),
            }
        }
    }
}
