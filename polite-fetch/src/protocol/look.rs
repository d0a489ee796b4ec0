//! What an answer shows, so that it can be compared with others.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use url::{Position, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::job::Job;
use super::probe::MAX_HELD_BYTES;
use crate::{Cause, Fault, Response};

/// What a driver that knows HTML [sees](Response::with_sight) in an answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sight {
    /// No more than its status, its headers and its bytes tell.
    #[default]
    Nothing,
    /// It is a page.
    Page {
        /// A hash of its visible text.
        text: u64,
        /// A hash of the start of its markup, which the pages of one template share.
        template: u32,
        /// It has no more text than a notice has.
        is_short: bool,
        /// It asks for a password, and its URL does not say so.
        asks_for_password: bool,
    },
    /// It redirects to the URL of a login page.
    RedirectToLogin,
}

/// What an answer showed. A driver keeps it with the page, for the next [visit](super::Background).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Look {
    pub(super) status: u16,
    pub(super) kind: Kind,
    /// A hash of its text, its bytes or the place that it redirects to, if that is known.
    print: Option<u64>,
    size: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Page {
        template: u32,
        is_short: bool,
        asks_for_password: bool,
    },
    /// Any other 2xx.
    File,
    Redirect,
    #[default]
    Error,
}

/// Redirects that differ only in their query, or in a parameter such as `;jsessionid`, lead to the
/// same place.
pub(super) fn place(url: &Url) -> u64 {
    xxh3_64(url[..Position::AfterPath].split(';').next().unwrap_or_default().as_bytes())
}

impl Look {
    /// That of a 2xx whose text is not known. Its size stands in for that.
    pub fn of_size(status: u16, size: u64) -> Self {
        let kind = Kind::Page { template: 0, is_short: false, asks_for_password: false };
        Self { status, kind, print: None, size }
    }

    /// Whether it is a page with a password field and little else.
    pub fn is_login_page(self) -> bool {
        matches!(self.kind, Kind::Page { is_short: true, asks_for_password: true, .. })
    }

    pub(super) fn of(job: &Job, response: &Response) -> Self {
        let Response { status, size, sight, .. } = *response;
        let (kind, print) = match (job.background.earlier, response.redirect(&job.url), sight) {
            (Some(earlier), ..) if status == StatusCode::NOT_MODIFIED => return earlier,
            (_, Some(Ok(target)), _) => (Kind::Redirect, place(&target)),
            _ if !status.is_success() => (Kind::Error, 0),
            (.., Sight::Page { text, template, is_short, asks_for_password }) => {
                (Kind::Page { template, is_short, asks_for_password }, text)
            }
            // A body that is unread, or too large for a notice, is like no other URL's.
            _ if job.leaves_unread(response) || size > MAX_HELD_BYTES => {
                (Kind::File, xxh3_64(job.url.as_str().as_bytes()))
            }
            _ => (Kind::File, xxh3_64(&response.body)),
        };
        Self { status: status.as_u16(), kind, print: Some(print), size }
    }

    pub(super) fn is_like(self, other: Self) -> bool {
        let prints = self.print.zip(other.print);
        self.status == other.status && prints.map_or(self.size == other.size, |(a, b)| a == b)
    }

    pub(super) fn is_good(self) -> bool {
        self.status < 300
    }

    pub(super) fn is_page(self) -> bool {
        matches!(self.kind, Kind::Page { .. })
    }

    /// `None` if its text is not known.
    pub(super) fn asks_for_password(self) -> Option<bool> {
        self.print.map(|_| matches!(self.kind, Kind::Page { asks_for_password: true, .. }))
    }

    pub(super) fn template(self) -> Option<u32> {
        if let Kind::Page { template, .. } = self.kind { Some(template) } else { None }
    }

    /// Whether it is a temporary redirect.
    pub(super) fn is_detour(self) -> bool {
        self.kind == Kind::Redirect && !matches!(self.status, 301 | 308)
    }

    pub(super) fn redirects_to(self, url: &Url) -> bool {
        self.kind == Kind::Redirect && self.print == Some(place(url))
    }

    /// That of a host which shows it for every URL. A redirect may come with its `target`.
    pub(super) fn fault(self, target: Option<Url>) -> Fault {
        let message = match (self.kind, target) {
            (_, Some(url)) => {
                format!("one URL after another redirects to {}", &url[..Position::AfterPath])
            }
            (Kind::Redirect, None) => "one URL after another redirects to the same place".into(),
            (Kind::Error, None) => format!("one URL after another has status {}", self.status),
            (_, None) => "one URL after another shows the same text".into(),
        };
        Fault { status: Some(self.status), ..Fault::new(Cause::SameAnswer, message) }
    }

    /// Whether it could be `earlier` after an edit.
    pub(super) fn resembles(self, earlier: Self) -> bool {
        self.status == earlier.status && self.size.abs_diff(earlier.size) <= earlier.size / 4
    }
}
