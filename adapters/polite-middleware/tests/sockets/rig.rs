//! What the fetchers' scenarios run on here: a middleware, and a server on loopback.

use std::time::Duration;

use http::Request;
use polite_fetch::protocol::Policy;
use polite_fetch::testing::{FakeClock, Reply, Script};
use polite_fetch::{
    AsyncFetcher, BuildError, Builder, Error, ErrorKind, Fetcher, Job, Outcome, Refusal, Response,
};
use polite_middleware::{Options, Refused};
use tokio::runtime::Runtime;
use tower::BoxError;

use crate::clients::{self, Answer, FinalUrl, Way};
use crate::server::{Seen, Web};
pub(crate) use crate::shorthand::{A, ROBOTS, job, later, ok, secs, word};

pub(crate) struct Rig {
    pub(crate) web: Web,
    pub(crate) clock: FakeClock,
    way: Way,
}

impl Rig {
    pub(crate) fn new(way: Way) -> Self {
        Self { web: Web::start(), clock: FakeClock::new(), way }
    }

    /// The same middleware, on a new web and clock.
    pub(crate) fn fresh(&self) -> Self {
        Self::new(self.way)
    }

    pub(crate) fn build(&self, builder: Builder) -> Result<Driver, BuildError> {
        // The fetcher's own transport finds nothing, so robots.txt must come through the client.
        let builder = builder.clock(self.clock.clone()).async_transport(Script::new());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Ok(Driver {
            fetcher: builder.build_async()?,
            runtime,
            web: self.web.clone(),
            way: self.way,
        })
    }

    /// Starts from no delay and no jitter, so that every sleep is one that the scenario caused.
    pub(crate) fn with(&self, settings: impl FnOnce(Builder) -> Builder) -> Driver {
        self.build(settings(
            Fetcher::builder("mybot/1.0").delay(secs(0)).jitter(0.0).resolver(|_| Ok(Vec::new())),
        ))
        .unwrap()
    }

    pub(crate) fn fetcher(&self) -> Driver {
        self.with(|builder| builder)
    }

    pub(crate) fn robots(&self, lines: &str) {
        self.web.on(ROBOTS, [Reply::ok(format!("User-agent: *\n{lines}"))]);
    }

    pub(crate) fn sleeps(&self) -> Vec<f64> {
        self.clock.sleeps().iter().map(Duration::as_secs_f64).collect()
    }

    pub(crate) fn count(&self, url: &str) -> usize {
        self.web.urls().iter().filter(|asked| *asked == url).count()
    }

    /// The requests that were not for robots.txt.
    pub(crate) fn pages(&self) -> Vec<Seen> {
        self.web.requests().into_iter().filter(|seen| !seen.is_for_robots()).collect()
    }
}

pub(crate) struct Driver {
    pub(crate) fetcher: AsyncFetcher,
    pub(crate) runtime: Runtime,
    web: Web,
    way: Way,
}

impl Driver {
    pub(crate) async fn send(&self, request: Request<&'static str>) -> Result<Answer, BoxError> {
        clients::send(self.way, &self.fetcher, self.web.address, request).await
    }

    pub(crate) fn get(&self, url: &str) -> Fetched {
        self.request(Request::get(url), "")
    }

    /// A job keeps its settings to itself, so a scripted fetcher shows what it would send.
    pub(crate) fn fetch(&self, job: Job) -> Fetched {
        let web = Script::new();
        web.on(job.url().as_str(), [Reply::redirect("/elsewhere")]);
        let fetcher = Fetcher::builder("any").clock(FakeClock::new()).transport(web.clone());
        let _ = fetcher.build().unwrap().fetch(job);
        let sent = web.requests();
        let options = Options::default().follow_redirects(sent.len() > 2);
        let request = Request::get(sent[1].url().as_str()).method(sent[1].method());
        let own = sent[1].headers().iter().filter(|(_, value)| value.is_sensitive());
        let request = own.fold(request, |request, (name, value)| request.header(name, value));
        self.request(request.extension(options), "")
    }

    pub(crate) fn request(&self, request: http::request::Builder, body: &'static str) -> Fetched {
        let earlier = self.web.requests().len();
        let url = request.uri_ref().map(ToString::to_string).unwrap_or_default();
        let url = url.rsplit('@').next().unwrap().to_owned();
        let mut final_url = url.clone();
        let outcome = self.runtime.block_on(async {
            let answer = self.send(request.body(body)?).await?;
            if let Some(FinalUrl(url)) = answer.extensions().get() {
                final_url = url.to_string();
            }
            let head = http::Response::builder().status(answer.status());
            Ok(Outcome::Answered(Response::from(head.body(clients::text(answer).await)?)))
        });
        let outcome = outcome.unwrap_or_else(|error: BoxError| {
            let Some(refused) = error.downcast_ref::<Refused>() else { return failure(error) };
            final_url = refused.url().to_string();
            match refused.refusal().clone() {
                Refusal::Blocked(rule) => Outcome::Blocked(rule),
                Refusal::Unreachable(why) => Outcome::Unreachable(why),
                Refusal::Deferred(wait) => Outcome::Deferred(wait),
                Refusal::Failed(error) => Outcome::Failed(error),
                other => panic!("{other}"),
            }
        });
        let mut pages = self.web.requests().split_off(earlier);
        pages.retain(|seen| !seen.is_for_robots());
        let retries = pages.windows(2).filter(|pair| !pair[0].was_redirected).count();
        let attempts = (retries + usize::from(!pages.is_empty())) as u32;
        Fetched { url, final_url, attempts, outcome }
    }

    pub(crate) fn policy(&self) -> &Policy {
        self.fetcher.policy()
    }

    /// Fetches, and gives the outcome in a word.
    pub(crate) fn ask(&self, url: &str) -> String {
        word(&self.get(url))
    }
}

/// A client's own error is `Other`, unless it refused the URL before any middleware saw it.
fn failure(error: BoxError) -> Outcome {
    let is_url =
        error.is::<http::Error>() || error.downcast_ref().is_some_and(reqwest::Error::is_builder);
    let kind = if is_url { ErrorKind::InvalidUrl } else { ErrorKind::Other };
    let ours = error.downcast_ref::<Error>().cloned();
    Outcome::Failed(ours.unwrap_or_else(|| Error::new(kind, error.to_string())))
}

/// Stands in for the fetcher's type. The attempts are those that the server saw.
#[derive(Debug)]
pub(crate) struct Fetched {
    url: String,
    final_url: String,
    attempts: u32,
    outcome: Outcome,
}

impl Fetched {
    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn final_url(&self) -> &str {
        &self.final_url
    }

    pub(crate) fn attempts(&self) -> u32 {
        self.attempts
    }

    pub(crate) fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    pub(crate) fn into_outcome(self) -> Outcome {
        self.outcome
    }

    pub(crate) fn response(&self) -> Option<&Response> {
        match &self.outcome {
            Outcome::Answered(response) => Some(response),
            _ => None,
        }
    }
}
