//! Lists of URLs, as people save them. They are read as they are needed, so any length will do.

mod layout;
mod lines;
mod typed;

use std::collections::VecDeque;
use std::io;
use std::path::Path;

use url::Url;

use crate::failure::Failure;
use crate::output::say;
use layout::Layout;
pub(crate) use lines::Lines;
pub(crate) use typed::{as_http, url};

/// How many lines decide the layout, and how many a quoted cell may span.
const SAMPLE: usize = 200;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Url(Url),
    /// The message names the line.
    Bad(String),
    /// A guess that the user should know of.
    Note(String),
}

pub(crate) struct List {
    lines: Lines,
    ahead: VecDeque<(u64, String)>,
    layout: Layout,
    broken: bool,
}

impl List {
    pub(crate) fn open(path: &Path) -> Result<Self, Failure> {
        Self::new(Lines::open(path)?).map_err(|cause| Failure::unreadable(path, cause))
    }

    fn new(mut lines: Lines) -> io::Result<Self> {
        let mut sample = Vec::new();
        while sample.len() < SAMPLE
            && let Some(line) = lines.next().transpose()?
        {
            let has_url = line.1.contains("://") && !layout::is_blank_or_comment(&line.1);
            sample.push(line);
            // A slow pipe should not hold back its first URL.
            if has_url && !lines.has_more_at_hand() {
                break;
            }
        }
        Ok(Self { layout: Layout::of(&sample), lines, ahead: sample.into(), broken: false })
    }

    /// The cells of the row that starts with `first`. The lines that it runs over are used up.
    fn row(&mut self, first: &str, delimiter: char) -> io::Result<Option<Vec<String>>> {
        let mut row: String = first.into();
        for used in 0..SAMPLE {
            if let Some(cells) = layout::cells(&row, delimiter) {
                self.ahead.drain(..used);
                return Ok(Some(cells));
            }
            if self.ahead.len() == used {
                self.ahead.extend(self.lines.next().transpose()?);
            }
            let Some((_, next)) = self.ahead.get(used).filter(|_| row.len() < 1 << 20) else {
                break;
            };
            row.extend(["\n", next]);
        }
        Ok(None)
    }

    fn read(&mut self) -> io::Result<Option<Entry>> {
        while let Some((number, line)) =
            self.ahead.pop_front().map(Ok).or_else(|| self.lines.next()).transpose()?
        {
            let comment = layout::is_blank_or_comment(&line);
            if number <= self.layout.heading {
                if comment || self.layout.sure {
                    continue;
                }
                let note = format!("line {number} has no URL, and is taken as a heading");
                return Ok(Some(Entry::Note(note)));
            }
            let url = match self.layout.table {
                // A row may start with a cell such as "#1".
                Some((_, column))
                    if comment && (column == 0 || line.trim_start().starts_with("# ")) =>
                {
                    continue;
                }
                Some((delimiter, column)) => match self.row(&line, delimiter)? {
                    Some(cells) => match cells.get(column).filter(|cell| !cell.trim().is_empty()) {
                        Some(cell) => typed::url(cell),
                        None => Err(format!("there is no URL in column {}", column + 1)),
                    },
                    None => Err("a quote is never closed".into()),
                },
                None if comment => continue,
                None => typed::url(without_comment(&line)),
            };
            match url {
                Ok(url) => return Ok(Some(Entry::Url(url))),
                Err(_) if comment => {}
                Err(why) => return Ok(Some(Entry::Bad(format!("line {number}: {why}")))),
            }
        }
        Ok(None)
    }
}

/// A `#` after a space starts a comment; any other, a fragment.
fn without_comment(line: &str) -> &str {
    let start = line.match_indices('#').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    start.map_or(line, |(at, _)| &line[..at])
}

impl Iterator for List {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        if self.broken {
            return None;
        }
        self.read().unwrap_or_else(|cause| {
            self.broken = true;
            Some(Entry::Bad(format!("the rest of the list cannot be read: {cause}")))
        })
    }
}

/// The URLs on the command line. One that is wrong is a wrong call.
pub(crate) fn arguments(texts: &[String]) -> Result<Vec<Url>, Failure> {
    texts.iter().map(|text| url(text).map_err(Failure::Usage)).collect()
}

/// Adds a whole list to `urls`, and reports its bad lines. Returns whether there were any.
pub(crate) fn read_into(urls: &mut Vec<Url>, list: Option<&Path>) -> Result<bool, Failure> {
    let mut bad_lines = false;
    for entry in list.map(List::open).transpose()?.into_iter().flatten() {
        bad_lines |= matches!(entry, Entry::Bad(_));
        match entry {
            Entry::Url(url) => urls.push(url),
            Entry::Bad(message) | Entry::Note(message) => say(message),
        }
    }
    Ok(bad_lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl Into<Vec<u8>>) -> String {
        let list = List::new(Lines::new(io::Cursor::new(bytes.into())).unwrap()).unwrap();
        let show = |entry| match entry {
            Entry::Url(url) => url.as_str().replace("https://", "").replace(".test", ""),
            Entry::Bad(why) => why.split(':').next().unwrap().to_owned(),
            Entry::Note(_) => "note".to_owned(),
        };
        list.map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn layouts() {
        for (list, wanted) in [
            ("\u{FEFF}# mine\r\n\r\n  a.test/1  \rHTTPS://b.test/2 # why\n<c.test>", "a/1 b/2 c/"),
            ("https://a.test/x,1\nhttps://a.test/y;z,2\n", "a/x,1 a/y;z,2"),
            ("url\n\"https://a.test/x,1\"\nb.test", "a/x,1 b/"),
            ("Competitors 2026\n\na.test", "note a/"),
            (
                "http://[oops\na.test\nword\nftp://a.test\n3.5\nme@a.test",
                "line 1 a/ line 3 line 4 line 5 line 6",
            ),
            ("url,rank\nhttps://a.test/x,1\n,\nb.test,2", "a/x b/"),
            ("https://a.test/x,Home page\nhttps://b.test/,About us", "a/x b/"),
            (
                "Export of a.test;;\n;;\nName;Referrer;URL\nA, Inc.;https://r.test;a.test\nB;;\n",
                "a/ line 5",
            ),
            ("#\tLink\tNote\n#1\ta.test\t\"two\nlines\"\n#2\tb.test\t", "a/ b/"),
            ("name,url\n\"open,a.test\nb,b.test", "line 2 b/"),
            ("name,url\n", ""),
            ("name,link to page\nx,htp:/a.test\ny,soon\nz,b.test", "line 2 line 3 b/"),
            ("Liste\nName;Quelle\nx;bald\nz;b.test", "note note line 3 b/"),
            ("x,htp:/a.test\nz,https://b.test", "line 1 b/"),
        ] {
            assert_eq!(read(list), wanted, "{list:?}");
        }
    }

    #[test]
    fn encodings() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        for list in [b"a.test/\xE9".to_vec(), utf16("\u{FEFF}a.test/é\r\n"), utf16("a.test/é")] {
            assert_eq!(read(list), "a/%C3%A9");
        }
    }

    #[test]
    fn a_password_is_not_repeated() {
        assert!(!url("ftp://me:hunter2@a.test").unwrap_err().contains("hunter2"));
    }
}
