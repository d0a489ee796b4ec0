//! WARC 1.1 records, each a gzip member of its own.

use std::fmt::Display;
use std::io::Write;
use std::time::SystemTime;

use data_encoding::BASE32;
use sha1::{Digest, Sha1};
use uuid::Uuid;

use crate::gzip;

/// The field that marks a record as no page.
pub(crate) const EVIDENCE: &str = "Scrapekit-Evidence";

/// The fields of a record. Writing to memory cannot fail, so the results of that are dropped.
pub(crate) struct Record {
    pub(crate) id: Uuid,
    head: Vec<u8>,
    pub(crate) has_compressed_body: bool,
}

pub(crate) fn date(time: SystemTime) -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_micros(time)
}

impl Record {
    pub(crate) fn new(kind: &str, time: SystemTime) -> Self {
        let id = Uuid::new_v4();
        let mut head = Vec::with_capacity(1024);
        head.extend_from_slice(b"WARC/1.1\r\n");
        let record = Self { id, head, has_compressed_body: false };
        record.field("WARC-Type", kind).urn("WARC-Record-ID", id).field("WARC-Date", date(time))
    }

    /// No value can hold a line end: URLs are normalised, and the rest is ours.
    pub(crate) fn field(mut self, name: &str, value: impl Display) -> Self {
        self.head.extend_from_slice(name.as_bytes());
        let _ = write!(self.head, ": {value}\r\n");
        self
    }

    pub(crate) fn urn(self, name: &str, id: Uuid) -> Self {
        self.field(name, format_args!("<{}>", id.urn()))
    }

    pub(crate) fn digest(self, name: &str, digest: &[u8]) -> Self {
        self.field(name, format_args!("sha1:{}", BASE32.encode_display(digest)))
    }

    /// Appends the record to `out`. Its block is `head` and then `body`.
    pub(crate) fn finish(self, content_type: &str, head: &[u8], body: &[u8], out: &mut Vec<u8>) {
        let digest = Sha1::new().chain_update(head).chain_update(body).finalize();
        let mut record = self
            .digest("WARC-Block-Digest", &digest)
            .field("Content-Type", content_type)
            .field("Content-Length", head.len() + body.len());
        record.head.extend_from_slice(b"\r\n");
        record.head.extend_from_slice(head);
        gzip::member(&[&record.head, body, b"\r\n\r\n"], record.has_compressed_body, out);
    }
}

/// The record that starts each file.
pub(crate) fn warcinfo(file_name: &str, fields: &str, time: SystemTime) -> Vec<u8> {
    let mut out = Vec::new();
    let record = Record::new("warcinfo", time).field("WARC-Filename", file_name);
    record.finish("application/warc-fields", fields.as_bytes(), &[], &mut out);
    out
}
