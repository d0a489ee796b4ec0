//! One request, as a transport gets it.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, Method, StatusCode};
use url::Url;

use crate::consent::Intention;
use crate::{ContentType, Error, ErrorKind, is_private};

/// Where the body of a 2xx answer goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Memory,
    Discard,
    File(PathBuf),
    Writer,
}

/// Which bodies a job wants, by their type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BodyFilter(pub(crate) fn(Option<&ContentType>) -> bool);

impl BodyFilter {
    pub(crate) fn refuses(self, status: StatusCode, headers: &HeaderMap) -> bool {
        !status.is_success() || !self.0(ContentType::extract(headers).as_ref())
    }
}

/// A request that the policy has cleared.
///
/// A transport sends it once, as it is. It follows no redirect, repeats nothing and decodes no
/// content encoding.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: Arc<HeaderMap>,
    pub(crate) timeout: Duration,
    pub(crate) allow_private: bool,
    pub(crate) robots: bool,
    pub(crate) follows: bool,
    pub(crate) max_body: u64,
    pub(crate) keep_raw: bool,
    pub(crate) intention: Intention,
    pub(crate) body_filter: Option<BodyFilter>,
    pub(crate) new_connection: bool,
    pub(crate) output: Output,
}

impl Request {
    /// GET or HEAD, unless it is a [permit](crate::Permit)'s.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// An http or https URL, without fragment or credentials.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// All headers but `Host`. Those that must be kept out of logs are marked as sensitive.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// How long the whole exchange may take, body included.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Whether it is for robots.txt, or for a hop on the way there.
    pub fn is_for_robots(&self) -> bool {
        self.robots
    }

    /// Whether it should not go on a connection that was used before. That is so for a probe, and
    /// for the repeat of an [unprocessed](Error::unprocessed) request.
    pub fn wants_new_connection(&self) -> bool {
        self.new_connection
    }

    /// Whether it may go to a [private](is_private) address.
    pub fn allows_private(&self) -> bool {
        self.allow_private
    }

    /// A transport calls this for each address before it connects there.
    ///
    /// # Errors
    /// If the address is private and the request may not go to one.
    pub fn check_address(&self, address: IpAddr) -> Result<(), Error> {
        check_address(address, self.allow_private)
    }
}

pub(crate) fn check_address(address: IpAddr, allow_private: bool) -> Result<(), Error> {
    if allow_private || !is_private(address) {
        return Ok(());
    }
    let message = format!("{address} is a private address, which this URL may not lead to");
    Err(Error::new(ErrorKind::PrivateAddress, message))
}
