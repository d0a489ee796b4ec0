//! Reading records back: one at a known place, or all in turn.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::path::Path;
use std::time::SystemTime;

use flate2::bufread::GzDecoder;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use uuid::Uuid;

use crate::location::{Location, name, path};
use crate::record::EVIDENCE;
use crate::{Error, Result};

/// No head that we write is so long. It bounds what a damaged file can cost.
const MAX_HEAD: u64 = 16 << 20;

pub(crate) fn unreadable(file: u32, cause: &io::Error) -> Error {
    Error::Damaged(format!("archive/{} cannot be read: {cause}", name(file)))
}

pub(crate) fn invalid(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("a record has no valid {what}"))
}

/// The head of a record, or of the HTTP message in it.
pub(crate) struct Head(Vec<u8>);

impl Head {
    /// Reads up to the empty line.
    pub(crate) fn read(record: &mut impl BufRead) -> io::Result<Self> {
        let mut record = record.take(MAX_HEAD);
        let mut head = Vec::with_capacity(1024);
        while !head.ends_with(b"\r\n\r\n") {
            if record.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(Self(head))
    }

    pub(crate) fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.0.split(|byte| *byte == b'\n').filter_map(move |line| {
            Some(line.strip_prefix(name.as_bytes())?.strip_prefix(b":")?.trim_ascii())
        })
    }

    pub(crate) fn field(&self, name: &str) -> io::Result<&str> {
        let value = self.values(name).next().and_then(|value| str::from_utf8(value).ok());
        value.ok_or_else(|| invalid(name))
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for line in self.0.split(|byte| *byte == b'\n').skip(1) {
            let Some(colon) = line.iter().position(|byte| *byte == b':') else { continue };
            if let Ok(name) = HeaderName::from_bytes(&line[..colon])
                && let Ok(value) = HeaderValue::from_bytes(line[colon + 1..].trim_ascii())
            {
                // Only a damaged record has more than a map can hold.
                let _ = headers.try_append(name, value);
            }
        }
        headers
    }

    pub(crate) fn status(&self) -> io::Result<u16> {
        let word = self.0.split(|byte| *byte == b' ').nth(1);
        word.and_then(|word| str::from_utf8(word).ok()?.parse().ok())
            .ok_or_else(|| invalid("status"))
    }
}

pub(crate) fn open_record(dir: &Path, location: Location) -> io::Result<impl BufRead + use<>> {
    let mut file = File::open(path(dir, location.file))?;
    file.seek(SeekFrom::Start(location.offset))?;
    Ok(BufReader::new(GzDecoder::new(BufReader::new(file))))
}

/// The `WARC-Record-ID` of the record at `location`, if it can be read.
pub fn read_id(dir: &Path, location: Location) -> Option<[u8; 16]> {
    let head = Head::read(&mut open_record(dir, location).ok()?).ok()?;
    head.field("WARC-Record-ID").ok()?.trim_matches(['<', '>']).parse().ok().map(Uuid::into_bytes)
}

/// The headers of the request whose record follows the answer's at `location`.
///
/// # Errors
/// If it cannot be read.
pub fn read_request_headers(dir: &Path, location: Location) -> io::Result<HeaderMap> {
    let mut file = BufReader::new(File::open(path(dir, location.file))?);
    file.seek(SeekFrom::Start(location.offset))?;
    io::copy(&mut GzDecoder::new(&mut file), &mut io::sink())?;
    let mut request = BufReader::new(GzDecoder::new(file));
    Head::read(&mut request)?;
    Ok(Head::read(&mut request)?.headers())
}

/// The headers of the response record at `location`, and its body, still in its content coding.
///
/// # Errors
/// If it cannot be read.
pub fn read_response(dir: &Path, location: Location) -> Result<(HeaderMap, Vec<u8>)> {
    let read = || -> io::Result<(HeaderMap, Vec<u8>)> {
        let mut record = open_record(dir, location)?;
        Head::read(&mut record)?;
        let mut headers = Head::read(&mut record)?.headers();
        let mut body = Vec::new();
        record.read_to_end(&mut body)?;
        body.truncate(body.len().saturating_sub(b"\r\n\r\n".len()));
        // Only whole bodies are archived, even if their coding was never finished.
        headers.insert(header::CONTENT_LENGTH, body.len().into());
        Ok((headers, body))
    };
    read().map_err(|cause| unreadable(location.file, &cause))
}

/// A response, revisit or conversion record.
#[derive(Clone, Debug)]
pub struct Capture {
    /// What was asked for.
    pub url: String,
    /// When the answer came.
    pub time: SystemTime,
    /// The status and the place of a response. A revisit repeats the URL's last response.
    pub response: Option<(u16, Location)>,
    /// The place of a conversion.
    pub conversion: Option<Location>,
}

/// One pass over an archive, in constant memory.
#[derive(Debug)]
pub struct Scan<'a> {
    dir: &'a Path,
    /// What lies beyond was never committed.
    end: Location,
    file: u32,
    length: u64,
    rest: Option<Take<BufReader<File>>>,
}

impl<'a> Scan<'a> {
    /// Starts before the first record, and reads up to `end`.
    pub fn new(dir: &'a Path, end: Location) -> Self {
        Self { dir, end, file: 0, length: 0, rest: None }
    }

    /// The next capture of a URL that is `wanted`. Evidence is passed over.
    ///
    /// # Errors
    /// If a record cannot be read.
    pub fn find(&mut self, wanted: impl Fn(&str) -> bool) -> Result<Option<Capture>> {
        self.search(wanted).map_err(|cause| unreadable(self.file, &cause))
    }

    fn search(&mut self, wanted: impl Fn(&str) -> bool) -> io::Result<Option<Capture>> {
        loop {
            match self.rest.as_mut().filter(|rest| rest.limit() > 0) {
                Some(rest) => {
                    let location = Location { file: self.file, offset: self.length - rest.limit() };
                    let mut record = BufReader::new(GzDecoder::new(rest));
                    let capture = read_capture(&mut record, location, &wanted)?;
                    // Only unpacking a gzip member shows where it ends.
                    io::copy(&mut record, &mut io::sink())?;
                    if capture.is_some() {
                        return Ok(capture);
                    }
                }
                None if self.file >= self.end.file => return Ok(None),
                None => self.open_next_file()?,
            }
        }
    }

    fn open_next_file(&mut self) -> io::Result<()> {
        self.file += 1;
        let file = File::open(path(self.dir, self.file))?;
        self.length =
            if self.file == self.end.file { self.end.offset } else { file.metadata()?.len() };
        self.rest = Some(BufReader::with_capacity(256 << 10, file).take(self.length));
        Ok(())
    }
}

fn read_capture(
    record: &mut impl BufRead,
    location: Location,
    wanted: impl Fn(&str) -> bool,
) -> io::Result<Option<Capture>> {
    let head = Head::read(record)?;
    let kind = head.field("WARC-Type")?;
    if !matches!(kind, "response" | "revisit" | "conversion") || head.field(EVIDENCE).is_ok() {
        return Ok(None);
    }
    let url = head.field("WARC-Target-URI")?;
    if !wanted(url) {
        return Ok(None);
    }
    let time = humantime::parse_rfc3339(head.field("WARC-Date")?).map_err(|_| invalid("date"))?;
    let response = match kind {
        "response" => Some((Head::read(record)?.status()?, location)),
        _ => None,
    };
    let conversion = (kind == "conversion").then_some(location);
    Ok(Some(Capture { url: url.into(), time, response, conversion }))
}
