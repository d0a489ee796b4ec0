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
    /// With the number of its line.
    Url(Url, u64),
    Bad(BadLine),
    /// A guess that the user should know of.
    Note(String),
}

#[derive(Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}{why}", number.map(|number| format!("line {number}: ")).unwrap_or_default())]
pub(crate) struct BadLine {
    /// `None` for all the rest of a list.
    pub(crate) number: Option<u64>,
    /// As much of it as may be shown.
    pub(crate) text: String,
    pub(crate) why: String,
}

pub(crate) struct List {
    lines: Lines,
    ahead: VecDeque<(u64, String)>,
    /// The first lines, until they have decided the layout.
    sample: Option<Vec<(u64, String)>>,
    layout: Layout,
    is_dialogue: bool,
    broken: bool,
}

impl List {
    pub(crate) fn open(path: &Path) -> Result<Self, Failure> {
        Self::new(Lines::open(path)?, path == "-").map_err(|cause| Failure::unreadable(path, cause))
    }

    fn new(lines: Lines, is_dialogue: bool) -> io::Result<Self> {
        let (ahead, sample, layout) = (VecDeque::new(), Some(Vec::new()), Layout::default());
        let mut list = Self { lines, ahead, sample, layout, is_dialogue, broken: false };
        list.judge()?;
        Ok(list)
    }

    /// Whether it is standard input, whose writer may await each line's answer before it sends the next.
    pub(crate) fn is_dialogue(&self) -> bool {
        self.is_dialogue
    }

    /// Reads on in the first lines, and finds the layout from them. A dialogue is judged anew by each
    /// that comes.
    fn judge(&mut self) -> io::Result<()> {
        let Some(mut sample) = self.sample.take() else { return Ok(()) };
        let mut has_url = false;
        let is_decided = loop {
            let Some(line) = self.lines.next().transpose()? else { break true };
            has_url |= line.1.contains("://") && !layout::is_blank_or_comment(&line.1);
            self.ahead.push_back(line.clone());
            sample.push(line);
            // A slow pipe should not hold back its first URL.
            if sample.len() == SAMPLE
                || (has_url || self.is_dialogue) && !self.lines.has_more_at_hand()
            {
                break !self.is_dialogue || sample.len() == SAMPLE;
            }
        };
        self.layout = Layout::of(&sample, self.is_dialogue);
        self.sample = (!is_decided).then_some(sample);
        Ok(())
    }

    fn next_line(&mut self) -> io::Result<Option<(u64, String)>> {
        if self.ahead.is_empty() {
            self.judge()?;
        }
        self.ahead.pop_front().map(Ok).or_else(|| self.lines.next()).transpose()
    }

    /// The cells of the row that starts with `first`. The lines that it runs over are used up, but
    /// in a dialogue only a table with a header has such rows.
    fn row(&mut self, first: &str, delimiter: char) -> io::Result<Option<Vec<String>>> {
        if self.is_dialogue && !self.layout.has_header() {
            return Ok(layout::cells_of_line(first, delimiter));
        }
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
        while let Some((number, line)) = self.next_line()? {
            let comment = match self.is_dialogue && !self.layout.has_header() {
                true => line.trim_start().chars().next().is_none_or(|first| first == '#'),
                false => layout::is_blank_or_comment(&line),
            };
            // In a dialogue, no line but the header itself is left without an answer.
            let is_header = number == self.layout.heading && self.layout.sure;
            if number <= self.layout.heading && (is_header || comment || !self.is_dialogue) {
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
                Ok(url) => return Ok(Some(Entry::Url(url, number))),
                Err(_) if comment => {}
                Err(why) => {
                    let line = BadLine { number: Some(number), text: typed::shown(&line), why };
                    return Ok(Some(Entry::Bad(line)));
                }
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
            let why = format!("the rest of the list cannot be read: {cause}");
            Some(Entry::Bad(BadLine { number: None, text: String::new(), why }))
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
            Entry::Url(url, _) => urls.push(url),
            Entry::Bad(line) => say(line),
            Entry::Note(note) => say(note),
        }
    }
    Ok(bad_lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl Into<Vec<u8>>) -> String {
        words(List::new(Lines::new(io::Cursor::new(bytes.into())).unwrap(), false).unwrap())
    }

    fn words(list: impl Iterator<Item = Entry>) -> String {
        let show = |entry| match entry {
            Entry::Url(url, _) => url.as_str().replace("https://", "").replace(".test", ""),
            Entry::Bad(line) => format!("line {}", line.number.unwrap()),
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
            ("https://a.test\nContact, Website\nhttps://b.test", "a/ line 2 b/"),
            ("name,link to page\nx,htp:/a.test\ny,soon\nz,b.test", "line 2 line 3 b/"),
            ("Liste\nName;Quelle\nx;bald\nz;b.test", "note note line 3 b/"),
            ("x,htp:/a.test\nz,https://b.test", "line 1 b/"),
        ] {
            assert_eq!(read(list), wanted, "{list:?}");
        }
    }

    #[test]
    fn a_dialogue_answers_each_line_before_it_reads_the_next() {
        /// Gives a line at a time, and then fails.
        struct Pipe(VecDeque<String>);

        impl io::Read for Pipe {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.0.pop_front().expect("it reads ahead").as_bytes().read(buffer)
            }
        }

        for (list, wanted) in [
            ("not a url\n", "line 1"),
            ("a.test\n", "a/"),
            ("oops\nbad link\n\"open\na.test/x,1\n\nword\n", "line 1 line 2 line 3 a/x,1 line 6"),
            ("https://a.test/?u=1,https://b.test\nc.test/x,1\n", "a/?u=1,b c/x,1"),
            ("https://a.test/x,Home page\nhttps://b.test/,About us\n", "a/x b/"),
            ("url\na.test\n", "a/"),
            ("a.test\nContact, Website\n,\nb.test\n", "a/ line 2 line 3 b/"),
            ("oops\nfoo, bar\nhttps://a.test/A,B\n", "line 1 line 2 a/A,B"),
            ("a.test\tA\nb.test\t\"Open\nc.test\tC\n", "a/ b/ c/"),
            ("Export\nname,url\nx,a.test\ny,b.test\n", "line 1 a/ b/"),
            ("https://a.test\tHome\nhttps://b.test\tAbout\n", "a/ b/"),
        ] {
            let pipe = Pipe(list.split_inclusive('\n').map(Into::into).collect());
            let entries = List::new(Lines::new(pipe).unwrap(), true).unwrap();
            let count = wanted.replace("line ", "").split(' ').count();
            assert_eq!(words(entries.take(count)), wanted, "{list:?}");
            let at_once = Lines::new(io::Cursor::new(list)).unwrap();
            assert_eq!(words(List::new(at_once, true).unwrap()), wanted, "{list:?} at once");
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
