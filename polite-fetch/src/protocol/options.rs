//! What a caller can choose for one job.

use std::panic::RefUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, header};
use url::Url;

use super::diagnosis::Background;
use super::gate::HopFilter;
use super::job::{Job, Patience, Payload, basic_authentication};
use crate::request::{BodyFilter, Output};
use crate::{ContentType, Destination, Timestamp};

impl Job {
    /// Gives it a body. A redirect that turns the request into a GET drops that.
    pub fn body(self, content_type: HeaderValue, bytes: impl Into<Bytes>) -> Self {
        Self { body: Some(Box::new(Payload { content_type, bytes: bytes.into() })), ..self }
    }

    /// Only gets the robots.txt of the URL's origin, from the cache if it is there. The answer
    /// has the status, and the body if that is to be obeyed, but no headers.
    pub fn robots(url: Url) -> Self {
        Self { robots_only: true, ..Self::get(url) }
    }

    /// Adds a header for this URL. It follows no redirect to another origin, and counts as
    /// sensitive. `User-Agent`, which selects the rules of robots.txt, is ignored here, as are
    /// `Content-Length` and `Transfer-Encoding`, which the transport sets.
    pub fn header(mut self, name: HeaderName, mut value: HeaderValue) -> Self {
        if ![header::USER_AGENT, header::CONTENT_LENGTH, header::TRANSFER_ENCODING].contains(&name)
        {
            value.set_sensitive(true);
            self.headers.get_or_insert_default().append(name, value);
        }
        self
    }

    /// Adds the cookies of a `Cookie` [header](Self::header) to the fetcher's own, and replaces only
    /// those of the same names.
    pub fn cookies(self, value: HeaderValue) -> Self {
        Self { adds_cookies: true, ..self.header(header::COOKIE, value) }
    }

    /// Sends the `Accept` that a browser would, in place of `*/*`. One that the user gave still wins.
    pub fn destination(self, destination: Destination) -> Self {
        Self { destination: Some(destination), ..self }
    }

    /// Says that the user's credentials and the fetcher's own headers are not meant for this URL,
    /// as for a link to another origin.
    pub fn without_credentials(self) -> Self {
        Self { trusted: false, credentials: None, ..self }
    }

    /// Whether the URL may lead to a private address. Say no for a link from a public page.
    pub fn allow_private(self, allow_private: bool) -> Self {
        Self { allow_private, ..self }
    }

    /// Says whether it may be sent again, whatever its method: yes for a POST with an idempotency
    /// key, and no for a GET that has an effect.
    pub fn repeatable(self, repeatable: bool) -> Self {
        Self { repeatable: Some(repeatable), ..self }
    }

    /// Whether to follow redirects. If not, a redirect is the answer.
    pub fn follow_redirects(self, follows: bool) -> Self {
        Self { follows, ..self }
    }

    /// Makes a redirect the answer, for a driver that queues its target as a URL of its own. If the
    /// redirect asks another host to wait for too long, the job is deferred instead.
    pub fn queue_redirects(self) -> Self {
        Self { follows: false, queues_redirects: true, ..self }
    }

    /// If the fetcher keeps cookies, tests whether a redirect that is not followed is a cookie gate.
    /// That asks for those hops on the same host for which `may_ask` holds, and then perhaps for the
    /// URL again. Only the URL's own last answer is returned.
    pub fn pass_gates(
        self,
        may_ask: impl Fn(&Url) -> bool + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        Self { hop_filter: Some(HopFilter(Arc::new(may_ask))), ..self }
    }

    /// Replaces the fetcher's limit on the decoded body.
    pub fn max_body(self, bytes: u64) -> Self {
        Self { max_body: Some(bytes), ..self }
    }

    /// Also keeps the body as it was sent, and asks over HTTP/1.1, as an archive needs.
    pub fn keep_raw_body(self) -> Self {
        Self { keep_raw: true, ..self }
    }

    /// Streams a 2xx body to a file, which gets its name only once it is whole.
    pub fn save_as(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Output::File(path.into()), ..self }
    }

    /// Reads and measures a 2xx body, but does not keep it.
    pub fn discard_body(self) -> Self {
        Self { output: Output::Discard, ..self }
    }

    /// Keeps a 2xx body of over 256 KiB in a temporary file, until it is [read](crate::Response::read_body).
    pub fn spool_body(self) -> Self {
        Self { output: Output::Spool, ..self }
    }

    /// Reads a body only if the answer is a 2xx, and `is_wanted` holds for its type. Any other
    /// answer comes without its body, so a large file is not downloaded to see that it is there.
    /// A challenge is then an error, whatever its status.
    pub fn read_body_if(self, is_wanted: fn(Option<&ContentType>) -> bool) -> Self {
        Self { body_filter: Some(BodyFilter(is_wanted)), ..self }
    }

    /// Whether to wait for a host that keeps failing, as it does by default. If not, it is
    /// [deferred](crate::Outcome::Deferred) as soon as the host gets a back-off for that.
    pub fn sit_out_outages(self, sits_out_outages: bool) -> Self {
        Self { sits_out_outages, ..self }
    }

    /// Sits out no wait that would end more than this long after it has begun, whatever the wait is for. It
    /// is then [deferred](crate::Outcome::Deferred) at once, or in place of a retry ends with its last failure.
    pub fn patience(self, time: Duration) -> Self {
        Self { patience: Patience::For(time), ..self }
    }

    /// Says that its driver acts on each [`Diagnosis`](super::Diagnosis), and sends the
    /// [probes](super::Policy::inquire) that the policy wants. A refusal then counts as a failure,
    /// so does one answer for every URL, and an outage costs no attempts.
    pub fn with_probes(self, background: Background) -> Self {
        Self { has_probes: true, background, ..self }
    }

    /// Says whether a probe carries a login.
    pub fn with_login(mut self, has_login: bool) -> Self {
        self.background.has_login = has_login;
        self
    }

    /// Gives it the user name and password of `url`, as basic authentication.
    pub fn with_credentials_of(self, url: &Url) -> Self {
        Self { credentials: basic_authentication(url), ..self }
    }

    /// Takes up a job that was put away after so many attempts, to go on at the given time. Before
    /// its first attempt a URL has no wait of its own, and its host knows the rest.
    pub fn resume(self, attempts: u32, not_before: Timestamp) -> Self {
        let not_before = if attempts > 0 { not_before } else { Timestamp::ZERO };
        Self { attempts, not_before, ..self }
    }
}
