//! Between the fetcher's answers and the WARC files.

use std::io::Write;
use std::path::Path;

use polite_fetch::http::{HeaderMap, Method, header};
use polite_fetch::{Request, Response, Timestamp, Url};
use warc_archive::{Exchange, Location};

use crate::plan::Plan;
use crate::{Error, Result};

/// The lines of the record that starts each file.
pub(crate) const INFO: &str = concat!(
    "software: scrapekit/",
    env!("CARGO_PKG_VERSION"),
    "\r\nformat: WARC File Format 1.1\r\nrobots: obey\r\n"
);
/// A longer robots.txt may have been cut.
const ROBOTS_SIZE: u64 = 500 << 10;

/// The exchange of a GET whose answer came at `time`.
pub(crate) fn exchange<'a>(
    url: &'a Url,
    response: &'a Response,
    time: Timestamp,
    plan: &Plan,
) -> Exchange<'a> {
    static NO_HEADERS: std::sync::LazyLock<HeaderMap> = std::sync::LazyLock::new(HeaderMap::new);
    let body = response.raw_body().unwrap_or(response.body());
    Exchange {
        method: &Method::GET,
        url,
        request_headers: response.request_headers().unwrap_or(&NO_HEADERS),
        version: response.version(),
        status: response.status(),
        headers: response.headers(),
        body,
        is_compressed: body.len() < response.body().len(),
        truncated: None,
        has_login: plan.has_secrets,
        peer: response.peer(),
        time: time.into(),
    }
}

/// The records of an exchange that is no page: one on the way to a file such as robots.txt, or one of a hook.
pub(crate) fn evidence(
    request: &Request,
    response: &Response,
    time: Timestamp,
    plan: &Plan,
) -> Vec<u8> {
    let exchange = exchange(request.url(), response, time, plan);
    let (method, request_headers) = (request.method(), request.headers());
    let exchange = Exchange { method, request_headers, ..exchange };
    let Some(file) = request.site_file() else { return exchange.evidence("hook", true) };
    let stated = response.headers().get(header::CONTENT_LENGTH);
    // Only a 2xx is read, and only up to a limit.
    let is_cut = stated.and_then(|length| length.to_str().ok()?.parse().ok()).map_or(
        !response.status().is_success() || response.size() > ROBOTS_SIZE,
        |stated: usize| stated != exchange.body.len(),
    );
    Exchange { truncated: is_cut.then_some("length"), ..exchange }
        .evidence(file.name(), request.url().path() == file.path())
}

/// Writes the decoded body of the response record at `location`. Returns its headers.
pub(crate) fn read_body(dir: &Path, location: Location, output: impl Write) -> Result<HeaderMap> {
    let (headers, body) = warc_archive::read_response(dir, location)?;
    polite_fetch::decode_body(&headers, &body, output).map_err(Error::Output)?;
    Ok(headers)
}
