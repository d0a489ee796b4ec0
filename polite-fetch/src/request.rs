//! One request, as a transport gets it.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use url::Url;

use crate::consent::Intention;
use crate::{ContentType, Error, SiteFile};

/// Where the body of a 2xx answer goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Memory,
    Discard,
    Spool,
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
    pub(crate) wire: scrapekit_wire::Request,
    pub(crate) site_file: Option<SiteFile>,
    pub(crate) follows: bool,
    pub(crate) max_body: u64,
    pub(crate) keep_raw: bool,
    pub(crate) intention: Intention,
    pub(crate) body_filter: Option<BodyFilter>,
    pub(crate) output: Output,
}

impl Request {
    /// Its method.
    pub fn method(&self) -> &Method {
        &self.wire.method
    }

    /// An http or https URL, without fragment or credentials.
    pub fn url(&self) -> &Url {
        &self.wire.url
    }

    /// All headers but `Host` and `Content-Length`. Those that must be kept out of logs are marked as sensitive.
    pub fn headers(&self) -> &HeaderMap {
        &self.wire.headers
    }

    /// The body to send, which is empty unless [the job](crate::Job::body) has one.
    pub fn body(&self) -> &Bytes {
        &self.wire.body
    }

    /// How long the whole exchange may take, body included.
    pub fn timeout(&self) -> Duration {
        self.wire.timeout
    }

    /// Whether the body of a 2xx answer goes elsewhere than into memory, as to a file.
    pub fn streams_body(&self) -> bool {
        self.output != Output::Memory
    }

    /// Whether it is for robots.txt or another [file of the site's](Self::site_file), and so for no page.
    pub fn is_for_robots(&self) -> bool {
        self.site_file.is_some()
    }

    /// The file that it is for, if it is for one or for a hop on the way there.
    pub fn site_file(&self) -> Option<SiteFile> {
        self.site_file
    }

    /// Whether it should not go on a connection that was used before. That is so for a probe, and
    /// for the repeat of an [unprocessed](Error::unprocessed) request.
    pub fn wants_new_connection(&self) -> bool {
        self.wire.new_connection
    }

    /// Whether it may go to a [private](crate::is_private) address.
    pub fn allows_private(&self) -> bool {
        self.wire.allow_private
    }

    /// A transport calls this for each address before it connects there.
    ///
    /// # Errors
    /// If the address is private and the request may not go to one.
    pub fn check_address(&self, address: IpAddr) -> Result<(), Error> {
        Ok(scrapekit_wire::check_address(address, self.wire.allow_private)?)
    }
}
