//! Between the fetcher's answers and the WARC files.

use std::io::Write;
use std::path::Path;

use polite_fetch::http::{HeaderMap, Method, header};
use polite_fetch::{Request, Response, Timestamp, Url};
use warc_archive::{Exchange, Location, conversion};

use crate::page::{DOM_TYPE, Details, Page, Records, split_route};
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
fn exchange<'a>(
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

/// The records of the page with this `name`. A route has only its DOM, since it shares its document.
pub(crate) fn page(
    name: &str,
    page: &Page,
    is_whole: bool,
    mut details: Details,
    time: Timestamp,
    plan: &Plan,
) -> Records {
    let mut url = page.url.clone();
    url.set_fragment(split_route(name).1);
    let mut exchange = exchange(&page.url, &page.response, time, plan);
    exchange.truncated = (!is_whole).then_some("unspecified");
    let own = url.fragment().is_none().then(|| exchange.records(details.original.as_ref()));
    let (mut bytes, original) = own.unwrap_or_default();
    details.original = original.or(details.original);
    let mut dom_length = 0;
    if let Some(dom) = &page.dom {
        let record =
            conversion(&url, time.into(), details.original.as_ref(), DOM_TYPE, dom.as_bytes());
        dom_length = record.len() as u64;
        bytes.splice(..0, record);
    }
    Records { bytes, dom_length, holds_body: original.is_some(), details }
}

/// The records of an exchange that is no page. It is on the way to a file such as robots.txt, or else
/// is `for_what` the label says.
pub(crate) fn evidence(
    for_what: &'static str,
    request: &Request,
    response: &Response,
    time: Timestamp,
    plan: &Plan,
) -> Vec<u8> {
    let exchange = exchange(request.url(), response, time, plan);
    let (method, request_headers) = (request.method(), request.headers());
    let exchange = Exchange { method, request_headers, ..exchange };
    // A replay would serve the empty answer of a preflight in place of the data.
    let has_body = !matches!(*method, Method::HEAD | Method::OPTIONS);
    let Some(file) = request.site_file() else { return exchange.evidence(for_what, has_body) };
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
