//! Passing a gate: a page that redirects until a cookie is set.
//!
//! With a jar, a redirect is held while the session follows it on its own host. The hops are paced
//! and obey robots.txt, but are not kept. So they work whether or not the queue is done with their
//! URLs, and the cookies reach the worker that needs them.

use crawl_frontier::Queued;
use polite_fetch::http::header;
use polite_fetch::protocol::{MAX_REDIRECTS, host_name};
use polite_fetch::{Fetched, Response, Url};

use super::doubts;
use super::events::Action;
use super::state::Session;
use crate::engine::fetch::{Fetch, Gate};
use crate::engine::loops::Redirect;
use crate::engine::message::Message;
use crate::page::Answer;
use crate::tag::Tag;

/// How often a URL is asked again for the sake of cookies.
const MAX_REPEATS: u8 = 3;

impl Session {
    /// Passes on a URL's own answer, unless it is a redirect that may be a gate.
    pub(super) fn take_answer(&mut self, answer: Box<Answer>, repeats: u8) {
        let Answer { queued, request, response, .. } = &*answer;
        let may_be_gate = self.settings.policy.keeps_cookies()
            && repeats < MAX_REPEATS
            && response.size() <= doubts::MAX_BYTES;
        let next = may_be_gate.then(|| self.next_hop(queued, request.url(), response)).flatten();
        match next {
            Some(hop) if hop.url != queued.url => {
                self.follow(Gate { answer, hops: 0, has_new_cookies: false }, hop, repeats);
            }
            Some(_) if sets_cookies(response) => self.ask_again(answer, repeats),
            _ => self.process(answer),
        }
    }

    /// Goes on from a hop that has ended.
    pub(super) fn take_hop(&mut self, mut gate: Gate, fetched: &Fetched, repeats: u8) {
        let url = Url::parse(fetched.final_url()).ok();
        let mut next = None;
        if let Some((url, response)) = url.zip(fetched.response()) {
            gate.has_new_cookies |= response.status().is_redirection() && sets_cookies(response);
            next = self.next_hop(&gate.answer.queued, &url, response);
        }
        let is_back = next.as_ref().is_some_and(|hop| hop.url == gate.answer.queued.url);
        match next {
            Some(hop) if !is_back && gate.hops < MAX_REDIRECTS => self.follow(gate, hop, repeats),
            _ if gate.has_new_cookies || is_back && sets_cookies(&gate.answer.response) => {
                self.ask_again(gate.answer, repeats);
            }
            _ => self.process(gate.answer),
        }
    }

    /// Whether a URL is on its way through a gate, which a new session would have to begin anew.
    pub(super) fn is_at_gate(&self) -> bool {
        let in_flight = self.in_flight.values().map(|request| &request.fetch);
        self.fetches.iter().chain(in_flight).any(|fetch| fetch.is_at_gate())
    }

    /// Where the answer from `url` leads, if this session may ask for that.
    fn next_hop(&self, first: &Queued, url: &Url, response: &Response) -> Option<Queued> {
        let target = response.redirect(url)?.ok().filter(|to| host_name(to) == host_name(url))?;
        let mut hop = Queued::new(target, first.depth);
        let tag = Tag::from(first.tag);
        hop.tag = tag.hop(tag.kind, response.may_lead_to_private()).into();
        // A hop goes on with the attempt that it is part of.
        hop.attempts = first.attempts.saturating_sub(1);
        (hop.url == first.url || self.settings.patterns.rule_out_queued(&hop).is_none())
            .then_some(hop)
    }

    fn follow(&mut self, mut gate: Gate, hop: Queued, repeats: u8) {
        let Ok(url) = Url::parse(&hop.url) else { return self.process(gate.answer) };
        let job = Fetch::new(hop, url, &self.seeds, &self.settings.plan).job;
        gate.hops += 1;
        let queued = gate.answer.queued.clone();
        self.go_next(Fetch { queued, job, gate: Some(gate), repeats });
    }

    fn ask_again(&mut self, answer: Box<Answer>, repeats: u8) {
        let Answer { mut queued, request, .. } = *answer;
        queued.attempts = queued.attempts.saturating_sub(1);
        let fetch = Fetch::new(queued, request.url().clone(), &self.seeds, &self.settings.plan);
        self.go_next(Fetch { repeats: repeats + 1, ..fetch });
    }

    fn go_next(&mut self, fetch: Fetch) {
        self.fetches.insert(usize::from(self.is_on_the_way_to_robots()), Box::new(fetch));
    }

    fn process(&mut self, answer: Box<Answer>) {
        if let Some(Ok(target)) = answer.response.redirect(answer.request.url()) {
            let sets_cookies = sets_cookies(&answer.response);
            let redirect = Redirect { target: target.into(), sets_cookies };
            self.tell(Message::Redirected(answer.queued.url.clone(), redirect));
        }
        self.processing += 1;
        self.actions.push_back(Action::Process(answer));
    }
}

fn sets_cookies(response: &Response) -> bool {
    response.headers().contains_key(header::SET_COOKIE)
}
