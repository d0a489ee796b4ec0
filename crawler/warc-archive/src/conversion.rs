//! What was made of an answer, such as the DOM of a page that was rendered.

use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use uuid::Uuid;

use crate::reading::{Head, open_record, unreadable};
use crate::record::Record;
use crate::{Location, Original, Result};

/// The `conversion` record for a URL whose answer came at `time`, and has the body of `original`.
pub fn conversion(
    url: &url::Url,
    time: SystemTime,
    original: Option<&Original>,
    content_type: &'static str,
    body: &[u8],
) -> Vec<u8> {
    let record = Record::new("conversion", time).field("WARC-Target-URI", url);
    let id = original.and_then(|original| original.id).map(Uuid::from_bytes);
    let record = id.iter().fold(record, |record, id| record.urn("WARC-Refers-To", *id));
    let mut out = Vec::new();
    record.finish(content_type, &[], body, &mut out);
    out
}

/// The content of the conversion record at `location`.
///
/// # Errors
/// If it cannot be read.
pub fn read_conversion(dir: &Path, location: Location) -> Result<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        let mut record = open_record(dir, location)?;
        Head::read(&mut record)?;
        let mut body = Vec::new();
        record.read_to_end(&mut body)?;
        body.truncate(body.len().saturating_sub(b"\r\n\r\n".len()));
        Ok(body)
    };
    read().map_err(|cause| unreadable(location.file, &cause))
}
