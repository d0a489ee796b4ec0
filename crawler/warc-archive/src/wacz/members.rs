//! Copying records as they are packed, each a gzip member.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::path::Path;

use flate2::bufread::GzDecoder;

use crate::Result;
use crate::location::{Location, path};
use crate::reading::{Head, invalid, unreadable};
use crate::record::EVIDENCE;

/// What an index says of a response or revisit record.
pub(crate) struct Answer {
    pub(crate) url: String,
    /// As 14 digits, from the year to the second.
    pub(crate) time: String,
    pub(crate) is_revisit: bool,
    /// The revisit record of a 304 has none.
    pub(crate) status: Option<u16>,
    pub(crate) content_type: Option<String>,
    pub(crate) digest: Option<String>,
}

enum Member {
    Unwanted,
    /// A robots.txt that is no page. The record of its request comes next.
    Evidence,
    Answer(Answer),
    Other,
}

fn committed_length(dir: &Path, file: u32, end: Location) -> io::Result<u64> {
    if file == end.file { Ok(end.offset) } else { Ok(fs::metadata(path(dir, file))?.len()) }
}

/// The size of the archive up to `end`.
pub(crate) fn committed_size(dir: &Path, end: Location) -> Result<u64> {
    (1..=end.file)
        .map(|file| committed_length(dir, file, end).map_err(|cause| unreadable(file, &cause)))
        .sum()
}

/// Copies the records up to `end`, but for the evidence that no replay needs, and those about a URL that is not `wanted`.
/// Each answer is reported with its place in `output`, of which `written` is the length.
pub(crate) fn copy_records(
    dir: &Path,
    end: Location,
    wanted: impl Fn(&str) -> bool,
    output: &mut dyn Write,
    written: &mut u64,
    mut report: impl FnMut(Answer, Range<u64>) -> io::Result<()>,
) -> Result<()> {
    let mut buffer = vec![0; 64 << 10];
    for file in 1..=end.file {
        let damaged = |cause| unreadable(file, &cause);
        let open = || File::open(path(dir, file)).map(|f| BufReader::with_capacity(256 << 10, f));
        // Only unpacking a member shows where it ends, so one reader goes ahead of the one that copies.
        let length = committed_length(dir, file, end).map_err(damaged)?;
        let mut ahead = open().map_err(damaged)?.take(length);
        let mut behind = open().map_err(damaged)?;
        let mut follows_evidence = false;
        while ahead.limit() > 0 {
            let before = ahead.limit();
            let member = read_member(&mut ahead, &wanted).map_err(damaged)?;
            let size = before - ahead.limit();
            let is_its_request = follows_evidence;
            follows_evidence = matches!(member, Member::Evidence);
            if is_its_request || matches!(member, Member::Unwanted | Member::Evidence) {
                behind.seek_relative(size.cast_signed()).map_err(damaged)?;
                continue;
            }
            let place = *written..*written + size;
            while *written < place.end {
                let part = (place.end - *written).min(buffer.len() as u64);
                behind.read_exact(&mut buffer[..part as usize]).map_err(damaged)?;
                output.write_all(&buffer[..part as usize])?;
                *written += part;
            }
            if let Member::Answer(answer) = member {
                report(answer, place)?;
            }
        }
    }
    Ok(())
}

fn read_member(packed: impl BufRead, wanted: impl Fn(&str) -> bool) -> io::Result<Member> {
    let mut record = BufReader::new(GzDecoder::new(packed));
    let head = Head::read(&mut record)?;
    let member = match (head.field("WARC-Type")?, head.field("WARC-Target-URI")) {
        _ if head.field(EVIDENCE).is_ok_and(|it| it != crate::RESOURCE) => Member::Evidence,
        (_, Ok(url)) if !wanted(url) => Member::Unwanted,
        ("response" | "revisit", _) => Member::Answer(read_answer(&head, &mut record)?),
        _ => Member::Other,
    };
    io::copy(&mut record, &mut io::sink())?;
    Ok(member)
}

fn read_answer(head: &Head, block: &mut impl BufRead) -> io::Result<Answer> {
    let time: String =
        head.field("WARC-Date")?.chars().filter(char::is_ascii_digit).take(14).collect();
    if time.len() < 14 {
        return Err(invalid("date"));
    }
    let http = (head.field("Content-Length")? != "0").then(|| Head::read(block)).transpose()?;
    let content_type = http.as_ref().and_then(|http| http.values("content-type").last());
    Ok(Answer {
        url: head.field("WARC-Target-URI")?.into(),
        time,
        is_revisit: head.field("WARC-Type")? == "revisit",
        status: http.as_ref().map(Head::status).transpose()?,
        content_type: content_type.map(|value| String::from_utf8_lossy(value).into()),
        digest: head.field("WARC-Payload-Digest").ok().map(String::from),
    })
}
