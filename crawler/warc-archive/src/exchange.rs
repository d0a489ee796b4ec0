//! From a request and its answer to their records.

use std::io::Write;
use std::net::IpAddr;
use std::time::SystemTime;

use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Version, header};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
use url::{Position, Url};
use uuid::Uuid;

use crate::record::{EVIDENCE, Record, date};

/// The [evidence](Exchange::evidence) that a browser has loaded for a page. A replay needs it too.
pub const RESOURCE: &str = "resource";
const REVISIT: &str = "http://netpreserve.org/warc/1.1/revisit";
const RESPONSE: &str = "application/http;msgtype=response";

/// A request and its answer. Headers that are marked as sensitive are left out of their records, and
/// so is `Set-Cookie` under a login.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "most fields are HTTP's own")]
pub struct Exchange<'a> {
    pub method: &'a Method,
    pub url: &'a Url,
    pub request_headers: &'a HeaderMap,
    pub version: Version,
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    /// Without its chunking, but still in its content coding.
    pub body: &'a [u8],
    /// That coding has made the body smaller, so compressing it again is no use.
    pub is_compressed: bool,
    /// Why the body is not whole, as the value of `WARC-Truncated`.
    pub truncated: Option<&'static str>,
    /// It is part of a session that is logged in. So is any request with `Cookie` or `Authorization`.
    pub has_login: bool,
    /// The address that answered.
    pub peer: Option<IpAddr>,
    /// When the answer came.
    pub time: SystemTime,
}

/// What a later revisit record must know of a response record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Original {
    /// Its `WARC-Record-ID`, if that is known.
    pub id: Option<[u8; 16]>,
    /// Its date.
    pub time: SystemTime,
    /// The SHA-1 of its payload.
    pub digest: [u8; 20],
}

impl Exchange<'_> {
    /// The record of the answer, and then that of the request. The first is a revisit if the answer
    /// confirms or repeats the body of an `earlier` one. If not, it is a new original.
    pub fn records(&self, earlier: Option<&Original>) -> (Vec<u8>, Option<Original>) {
        if let Some(earlier) = earlier.filter(|_| self.status == StatusCode::NOT_MODIFIED) {
            // WARC 1.1 lets the block be empty. A replay would serve a 304's head, as a blank page.
            return (self.finish(self.revisit("server-not-modified", earlier), &[], &[]), None);
        }
        let digest = Sha1::digest(self.body).into();
        // The payload includes its content coding, so the same page in another coding is stored anew.
        if let Some(earlier) = earlier.filter(|earlier| earlier.digest == digest) {
            let record = self.revisit("identical-payload-digest", earlier);
            let record = record.field("WARC-Truncated", "length");
            return (self.finish(record, &self.head(), &[]), None);
        }
        let record = self.start("response");
        let original = Original { id: Some(record.id.into_bytes()), time: self.time, digest };
        (self.with_body(record, &digest), Some(original))
    }

    /// The records of an exchange that is no page, marked with what it was `for_what`. Unless it is
    /// `for_replay`, it is no `response`, since a replay would serve that in place of a page.
    pub fn evidence(&self, for_what: &'static str, for_replay: bool) -> Vec<u8> {
        let record = self.start(if for_replay { "response" } else { "metadata" });
        self.with_body(record.field(EVIDENCE, for_what), &Sha1::digest(self.body))
    }

    fn start(&self, kind: &str) -> Record {
        let record = Record::new(kind, self.time).field("WARC-Target-URI", self.url);
        self.peer.iter().fold(record, |record, address| record.field("WARC-IP-Address", address))
    }

    fn revisit(&self, profile: &str, original: &Original) -> Record {
        let record = self
            .start("revisit")
            .field("WARC-Profile", format_args!("{REVISIT}/{profile}"))
            .field("WARC-Refers-To-Target-URI", self.url)
            .field("WARC-Refers-To-Date", date(original.time))
            .digest("WARC-Payload-Digest", &original.digest);
        let id = original.id.map(Uuid::from_bytes);
        id.iter().fold(record, |record, id| record.urn("WARC-Refers-To", *id))
    }

    fn with_body(&self, record: Record, digest: &[u8]) -> Vec<u8> {
        let record = record.digest("WARC-Payload-Digest", digest);
        let mut record =
            self.truncated.iter().fold(record, |record, why| record.field("WARC-Truncated", why));
        let head = self.head();
        // A short body says little about the record, most of which is then its headers.
        record.has_compressed_body = self.is_compressed && self.body.len() > head.len();
        self.finish(record, &head, self.body)
    }

    /// Writes the answer's record, and the request's after it.
    fn finish(&self, answer: Record, head: &[u8], body: &[u8]) -> Vec<u8> {
        let (mut out, id, url) = (Vec::new(), answer.id, self.url);
        answer.finish(RESPONSE, head, body, &mut out);
        let mut head = Vec::with_capacity(512);
        let target = &url[Position::BeforePath..];
        let _ = write!(head, "{} {target} HTTP/1.1\r\nhost: {}\r\n", self.method, url.authority());
        write_headers(&mut head, self.request_headers.iter());
        Record::new("request", self.time)
            .field("WARC-Target-URI", url)
            .urn("WARC-Concurrent-To", id)
            .finish("application/http;msgtype=request", &head, &[], &mut out);
        out
    }

    fn head(&self) -> Vec<u8> {
        let mut head = Vec::with_capacity(512);
        let reason = self.status.canonical_reason().unwrap_or("Unknown");
        let _ = write!(head, "{:?} {} {reason}\r\n", self.version, self.status.as_str());
        let has_login = self.has_login
            || [header::COOKIE, header::AUTHORIZATION]
                .iter()
                .any(|it| self.request_headers.contains_key(it));
        let headers =
            self.headers.iter().filter(|(name, _)| !has_login || *name != header::SET_COOKIE);
        write_headers(&mut head, headers);
        head
    }
}

fn write_headers<'a>(
    head: &mut Vec<u8>,
    headers: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>,
) {
    let mut transfer_codings = Vec::new();
    for (name, value) in headers.filter(|(_, value)| !value.is_sensitive()) {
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
