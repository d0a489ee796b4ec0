//! What the user says about a request that they send themselves, before and after.

use std::net::IpAddr;

use http::{HeaderMap, Method, StatusCode};
use url::Url;

use crate::{Job, Peer, Response};

/// A request that you want a [permit](crate::Fetcher::permit) for.
#[derive(Clone, Debug)]
#[must_use]
pub struct Intent(pub(crate) Job);

impl Intent {
    /// A request with any method. It is retried only if the method is idempotent, and a redirect
    /// is its final answer.
    pub fn new(method: Method, url: Url) -> Self {
        Self(Job::new(method, url).follow_redirects(false))
    }

    /// A GET.
    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    /// As [`Job::repeatable`].
    pub fn repeatable(self, repeatable: bool) -> Self {
        Self(self.0.repeatable(repeatable))
    }

    /// Says that its body can be sent only once. It is not retried, and a redirect that keeps the
    /// body, such as a 307, is its final answer.
    pub fn single_use_body(mut self) -> Self {
        self.0.has_single_use_body = true;
        self.repeatable(false)
    }

    /// Whether to get a permit for each hop of a redirect. Turn your client's own redirects off:
    /// nobody checks or paces those.
    pub fn follow_redirects(self, follows: bool) -> Self {
        Self(self.0.follow_redirects(follows))
    }
}

/// The job for a [`Stepper`](crate::Stepper). Its result comes before its body, so a final answer keeps
/// the host until the turn is dropped.
impl From<Intent> for Job {
    fn from(Intent(mut job): Intent) -> Self {
        job.keeps_host = true;
        job
    }
}

/// The head of an answer, for a permit's report.
#[derive(Clone, Debug)]
#[must_use]
pub struct Head(pub(crate) Response);

impl Head {
    /// A head from its parts.
    pub fn new(status: StatusCode, headers: HeaderMap) -> Self {
        Self(Response { status, headers, ..Response::default() })
    }

    /// The address that answered. Only a private one may redirect to another private one.
    pub fn peer(mut self, address: Option<IpAddr>) -> Self {
        self.0.peer = address;
        self
    }
}

/// A [`Peer`] in the extensions is the address that answered.
impl<B> From<&http::Response<B>> for Head {
    fn from(response: &http::Response<B>) -> Self {
        let peer = response.extensions().get::<Peer>().map(|peer| peer.0);
        Self::new(response.status(), response.headers().clone()).peer(peer)
    }
}
