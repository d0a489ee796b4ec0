//! WARC 1.1 records, each a gzip member of its own.

use std::io::Write;

use data_encoding::BASE32;
use polite_fetch::http::{HeaderName, HeaderValue, header};
use polite_fetch::{Request, Response, Timestamp};
use sha1::{Digest, Sha1};
use uuid::Uuid;

use super::gzip;
use crate::page::Details;

const REVISIT: &str = "http://netpreserve.org/warc/1.1/revisit";
const RESPONSE: &str = "application/http;msgtype=response";

/// The field that marks a record as no page.
pub(super) const EVIDENCE: &str = "Scrapekit-Evidence";
/// A robots.txt is read a few bytes beyond this.
const ROBOTS_SIZE: u64 = 500 << 10;

/// The records of one exchange, ready to be appended. The answer's comes first.
#[derive(Debug)]
pub(crate) struct Records {
    pub(crate) bytes: Vec<u8>,
    /// False for a revisit record.
    pub(crate) holds_body: bool,
    /// A revisit record and its block, until it has been told what it [refers to](Self::refer_to).
    unfinished: Option<(Record, Vec<u8>)>,
}

impl Records {
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The first release kept no ID with a page's details, so it has to be read from the archive.
    pub(crate) fn lacks_id(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Finishes a revisit record with the ID of its response record, unless that cannot be read.
    pub(crate) fn refer_to(&mut self, id: Option<Uuid>) {
        let Some((mut record, head)) = self.unfinished.take() else { return };
        if let Some(id) = id {
            record = record.field("WARC-Refers-To", format_args!("<{}>", id.urn()));
        }
        let request = std::mem::take(&mut self.bytes);
        record.finish(RESPONSE, &head, &[], &mut self.bytes);
        self.bytes.extend(request);
    }
}

/// The fields of a record. Writing to memory cannot fail, so the results of that are dropped.
#[derive(Debug)]
struct Record {
    id: Uuid,
    head: Vec<u8>,
    has_compressed_body: bool,
}

fn date(time: Timestamp) -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_micros(time.into())
}

impl Record {
    fn new(kind: &str, time: Timestamp) -> Self {
        let mut record =
            Self { id: Uuid::new_v4(), head: Vec::with_capacity(1024), has_compressed_body: false };
        let _ = write!(
            record.head,
            "WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <{}>\r\n",
            record.id.urn()
        );
        record.field("WARC-Date", date(time))
    }

    /// No value can hold a line end: URLs are normalised, and the rest is ours.
    fn field(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.head.extend_from_slice(name.as_bytes());
        let _ = write!(self.head, ": {value}\r\n");
        self
    }

    fn digest(self, name: &str, digest: &[u8]) -> Self {
        self.field(name, format_args!("sha1:{}", BASE32.encode_display(digest)))
    }

    /// Appends the record to `out`. Its block is `head` and then `body`.
    fn finish(self, content_type: &str, head: &[u8], body: &[u8], out: &mut Vec<u8>) {
        let mut record = self
            .digest(
                "WARC-Block-Digest",
                &Sha1::new().chain_update(head).chain_update(body).finalize(),
            )
            .field("Content-Type", content_type)
            .field("Content-Length", head.len() + body.len());
        record.head.extend_from_slice(b"\r\n");
        record.head.extend_from_slice(head);
        gzip::member(&[&record.head, body, b"\r\n\r\n"], record.has_compressed_body, out);
    }
}

fn write_headers<'a>(
    head: &mut Vec<u8>,
    headers: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>,
) {
    let mut transfer_codings = Vec::new();
    for (name, value) in headers {
        if name == header::TRANSFER_ENCODING {
            let codings = value.as_bytes().split(|byte| *byte == b',').map(<[u8]>::trim_ascii);
            transfer_codings.extend(codings.filter(|name| !name.eq_ignore_ascii_case(b"chunked")));
        }
        // The chunking is gone, and a reader must not look for it.
        let prefix: &[u8] = if name == header::TRANSFER_ENCODING { b"x-crawler-" } else { b"" };
        for part in [prefix, name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"] {
            head.extend_from_slice(part);
        }
    }
    // Any other transfer coding is still on the body, where a reader expects only content codings.
    for coding in transfer_codings {
        head.extend([&b"content-encoding: "[..], coding, b"\r\n"].concat());
    }
    head.extend_from_slice(b"\r\n");
}

/// Whether a header of an answer sets a cookie that a jar has taken, or that the request had.
fn is_credential(name: &HeaderName, value: &HeaderValue, request: &Request) -> bool {
    fn pairs(value: &HeaderValue) -> impl Iterator<Item = &[u8]> {
        value.as_bytes().split(|byte| *byte == b';').map(<[u8]>::trim_ascii)
    }
    let was_sent = |pair| {
        request.headers().get_all(header::COOKIE).iter().flat_map(pairs).any(|sent| sent == pair)
    };
    name == header::SET_COOKIE
        && (value.is_sensitive() || pairs(value).next().is_some_and(was_sent))
}

fn answer_record(kind: &str, request: &Request, response: &Response, time: Timestamp) -> Record {
    let record = Record::new(kind, time).field("WARC-Target-URI", request.url());
    match response.peer() {
        Some(address) => record.field("WARC-IP-Address", address),
        None => record,
    }
}

fn response_head(request: &Request, response: &Response) -> Vec<u8> {
    let mut head = Vec::with_capacity(512);
    let status = response.status();
    let _ = write!(
        head,
        "{:?} {} {}\r\n",
        response.version(),
        status.as_str(),
        status.canonical_reason().unwrap_or("Unknown")
    );
    let headers = response.headers().iter();
    write_headers(&mut head, headers.filter(|(name, value)| !is_credential(name, value, request)));
    head
}

fn write_request(request: &Request, answer: Uuid, time: Timestamp, out: &mut Vec<u8>) {
    let url = request.url();
    let mut head = Vec::with_capacity(512);
    let target = &url.as_str()[url.scheme().len() + "://".len() + url.authority().len()..];
    let _ = write!(head, "{} {target} HTTP/1.1\r\nhost: {}\r\n", request.method(), url.authority());
    write_headers(&mut head, request.headers().iter().filter(|(_, value)| !value.is_sensitive()));
    Record::new("request", time)
        .field("WARC-Target-URI", url)
        .field("WARC-Concurrent-To", format_args!("<{}>", answer.urn()))
        .finish("application/http;msgtype=request", &head, &[], out);
}

/// The records of an exchange. If `details` has a location, the archive has the same decoded body
/// there. For a new response record, it notes in `details` what a later revisit record needs.
pub(crate) fn records(
    request: &Request,
    response: &Response,
    time: Timestamp,
    is_whole: bool,
    details: &mut Details,
) -> Records {
    let is_archived = details.location.is_some();
    let revisit_record = |profile| {
        answer_record("revisit", request, response, time)
            .field("WARC-Profile", format_args!("{REVISIT}/{profile}"))
    };
    if is_archived && response.status() == 304 {
        // WARC 1.1 lets the block be empty. A replay would serve a 304's head, as a blank page.
        return revisit(revisit_record("server-not-modified"), Vec::new(), request, time, details);
    }
    let head = response_head(request, response);
    let body = response.raw_body().unwrap_or(response.body());
    let digest: [u8; 20] = Sha1::digest(body).into();
    // The payload includes its content coding, so the same page in another coding is stored anew.
    if is_archived && digest == details.archived.1 {
        let record = revisit_record("identical-payload-digest").field("WARC-Truncated", "length");
        return revisit(record, head, request, time, details);
    }
    let mut record =
        answer_record("response", request, response, time).digest("WARC-Payload-Digest", &digest);
    if !is_whole {
        record = record.field("WARC-Truncated", "unspecified");
    }
    // A short body says little about the record, most of which is then its headers.
    record.has_compressed_body = body.len() < response.body().len() && body.len() > head.len();
    let id = record.id;
    details.archived = (time.as_micros(), digest);
    details.record_id = Some(id);
    let mut bytes = Vec::new();
    record.finish(RESPONSE, &head, body, &mut bytes);
    write_request(request, id, time, &mut bytes);
    Records { bytes, holds_body: true, unfinished: None }
}

/// The records of a request for robots.txt, or for a hop on the way there. They are marked, since a
/// page may have the same URL. A hop is no `response`, or a replay would serve it for that page.
pub(crate) fn evidence(request: &Request, response: &Response, time: Timestamp) -> Vec<u8> {
    let kind = if request.url().path() == "/robots.txt" { "response" } else { "metadata" };
    let body = response.raw_body().unwrap_or(response.body());
    let mut record = answer_record(kind, request, response, time).field(EVIDENCE, "robots.txt");
    let stated = response
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok());
    // Only a 2xx is read, and only up to the limit of RFC 9309.
    if stated.map_or(
        !response.status().is_success() || response.size() > ROBOTS_SIZE,
        |stated: usize| stated != body.len(),
    ) {
        record = record.field("WARC-Truncated", "length");
    }
    let record = record.digest("WARC-Payload-Digest", &Sha1::digest(body));
    let id = record.id;
    let mut bytes = Vec::new();
    record.finish(RESPONSE, &response_head(request, response), body, &mut bytes);
    write_request(request, id, time, &mut bytes);
    bytes
}

/// Points a revisit record to the response record of `first`, and adds its request.
fn revisit(
    record: Record,
    head: Vec<u8>,
    request: &Request,
    time: Timestamp,
    first: &Details,
) -> Records {
    let record = record
        .field("WARC-Refers-To-Target-URI", request.url())
        .field("WARC-Refers-To-Date", date(Timestamp::from_micros(first.archived.0)))
        .digest("WARC-Payload-Digest", &first.archived.1);
    let mut bytes = Vec::new();
    write_request(request, record.id, time, &mut bytes);
    let mut records = Records { bytes, holds_body: false, unfinished: Some((record, head)) };
    if first.record_id.is_some() {
        records.refer_to(first.record_id);
    }
    records
}

/// The record that starts each file.
pub(super) fn warcinfo(file_name: &str, time: Timestamp) -> Vec<u8> {
    let fields = concat!(
        "software: scrapekit/",
        env!("CARGO_PKG_VERSION"),
        "\r\nformat: WARC File Format 1.1\r\nrobots: obey\r\n"
    );
    let mut out = Vec::new();
    Record::new("warcinfo", time).field("WARC-Filename", file_name).finish(
        "application/warc-fields",
        fields.as_bytes(),
        &[],
        &mut out,
    );
    out
}
