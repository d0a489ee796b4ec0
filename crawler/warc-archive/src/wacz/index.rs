//! The CDXJ index, sorted on disk.

use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;

use flate2::Compression;
use flate2::write::GzEncoder;
use rusqlite::Connection;
use serde_json::json;
use url::Url;

use super::members::Answer;
use super::package::{Package, WARC_NAME, hash};
use super::surt;

/// A browser loads a plain index whole. A larger one is compressed in blocks, of which it loads few.
const MAX_PLAIN_ANSWERS: u64 = 10_000;
const BLOCK_LINES: usize = 1000;

pub(crate) struct Index {
    lines: Connection,
    answers: u64,
    /// The length of all lines.
    size: u64,
}

impl Index {
    pub(crate) fn new() -> io::Result<Self> {
        // It moves to the disk when it outgrows its cache, and is gone when it is dropped.
        let lines = Connection::open("").map_err(failed)?;
        let setup = "PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192;
                     CREATE TABLE lines (line TEXT, is_second INTEGER); BEGIN";
        lines.execute_batch(setup).map_err(failed)?;
        Ok(Self { lines, answers: 0, size: 0 })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.answers == 0
    }

    pub(crate) fn add(&mut self, answer: Answer, place: Range<u64>) -> io::Result<()> {
        let url = Url::parse(&answer.url).map_err(io::Error::other)?;
        let mime = match &answer.content_type {
            _ if answer.is_revisit => "warc/revisit",
            Some(value) => value.split(';').next().unwrap_or_default().trim(),
            None => "unk",
        };
        // Numbers are strings, as the format's own tools write them.
        let mut fields = json!({
            "url": answer.url,
            "mime": mime.to_ascii_lowercase(),
            "offset": place.start.to_string(),
            "length": (place.end - place.start).to_string(),
            "filename": WARC_NAME,
        });
        if let Some(status) = answer.status {
            fields["status"] = status.to_string().into();
        }
        if let Some(digest) = answer.digest {
            fields["digest"] = digest.into();
        }
        let mut keys = vec![surt::key(&url), surt::browser_key(&url)];
        keys.dedup();
        let mut insert =
            self.lines.prepare_cached("INSERT INTO lines VALUES (?, ?)").map_err(failed)?;
        for (number, key) in keys.iter().enumerate() {
            let line = format!("{key} {} {fields}\n", answer.time);
            self.size += line.len() as u64;
            insert.execute((line, number > 0)).map_err(failed)?;
        }
        self.answers += 1;
        Ok(())
    }

    pub(crate) fn write(&self, package: &mut Package<impl Write + Seek>) -> io::Result<()> {
        // With a plain index, a browser goes by the `url` field and needs no key of its own.
        let is_plain = self.answers <= MAX_PLAIN_ANSWERS;
        let query = "SELECT line FROM lines WHERE NOT (is_second AND ?) ORDER BY line";
        let mut query = self.lines.prepare(query).map_err(failed)?;
        let lines = query.query_map([is_plain], |row| row.get::<_, String>(0)).map_err(failed)?;
        let mut lines = lines.map(|line| line.map_err(failed));
        if is_plain {
            package.start("indexes/index.cdx", self.size)?;
            return lines.try_for_each(|line| package.write_all(line?.as_bytes()));
        }
        let mut directory = BufWriter::new(tempfile::tempfile()?);
        package.start("indexes/index.cdx.gz", self.size)?;
        write_blocks(lines, package, &mut directory)?;
        package.add("indexes/index.idx", directory.into_inner()?)
    }
}

fn failed(cause: rusqlite::Error) -> io::Error {
    io::Error::other(format!("the index failed in the folder for temporary files: {cause}"))
}

/// Writes gzip members to `blocks`, and the first key and the place of each to `directory`.
fn write_blocks(
    mut lines: impl Iterator<Item = io::Result<String>>,
    blocks: &mut impl Write,
    directory: &mut impl Write,
) -> io::Result<()> {
    let meta = json!({"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"});
    writeln!(directory, "!meta 0 {meta}")?;
    let mut offset = 0;
    while let Some(first) = lines.next().transpose()? {
        let mut block = GzEncoder::new(Vec::new(), Compression::default());
        block.write_all(first.as_bytes())?;
        for line in lines.by_ref().take(BLOCK_LINES - 1) {
            block.write_all(line?.as_bytes())?;
        }
        let block = block.finish()?;
        blocks.write_all(&block)?;
        let key_and_time = first.split(" {").next().unwrap_or_default();
        let place = json!({"offset": offset, "length": block.len(), "digest": hash(&block)});
        writeln!(directory, "{key_and_time} {place}")?;
        offset += block.len() as u64;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Read};

    use flate2::read::GzDecoder;

    use super::*;

    #[test]
    fn a_large_index_is_sorted_in_blocks_that_its_directory_finds() {
        let mut index = Index::new().unwrap();
        for number in 0..=MAX_PLAIN_ANSWERS {
            let answer = Answer {
                url: format!("http://a.test/{number}{}", if number == 7 { "/" } else { "" }),
                time: "20250101000000".into(),
                is_revisit: false,
                status: Some(200),
                content_type: None,
                digest: None,
            };
            index.add(answer, number..number + 1).unwrap();
        }
        let mut file = Cursor::new(Vec::new());
        let mut package = Package::new(&mut file);
        index.write(&mut package).unwrap();
        package.finish(None).unwrap();

        let mut zip = zip::ZipArchive::new(file).unwrap();
        let mut blocks = Vec::new();
        zip.by_name("indexes/index.cdx.gz").unwrap().read_to_end(&mut blocks).unwrap();
        let directory = io::read_to_string(zip.by_name("indexes/index.idx").unwrap()).unwrap();
        let mut all = String::new();
        for line in directory.lines().skip(1) {
            let (key, place) = line.rsplit_once(' ').unwrap();
            let place: serde_json::Value = serde_json::from_str(place).unwrap();
            let [offset, length] =
                ["offset", "length"].map(|n| place[n].as_u64().unwrap() as usize);
            let block = io::read_to_string(GzDecoder::new(&blocks[offset..][..length])).unwrap();
            assert!(block.starts_with(key));
            all += &block;
        }
        assert!(all.lines().is_sorted() && all.contains(")/7 ") && all.contains(")/7/ "));
        assert_eq!(all.lines().count() as u64, MAX_PLAIN_ANSWERS + 2);
    }
}
