//! What a page shows, as hashes: one for each block of its text, and for each image.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::LazyLock;

use crawl_frontier::Link;

use memchr::memmem::Finder;
use page_links::Glance;

use regex::bytes::Regex;

use xxhash_rust::xxh3::xxh3_64;

use crate::scope::{Identity, origin_of};

/// Dates, times and years. Only the names are English: a month between a day and a year may be in any
/// language.
static DATES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let year = r"(?:19|20|21)\d\d";
    let day = r"[0-3]?\d(?:st|nd|rd|th)?";
    let month = "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?\
                 |oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";
    let weekday =
        "(?:(?:mon|fri|sun)(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|sat(?:urday)?)";
    let clock = r"\d?\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:z| ?[ap]m)?";
    let unit = "(?:m?s|(?:sec|second|min|minute|hour|day|week|month|year)s?)";
    let forms = [
        format!(r"{year}-\d\d-\d\dt{clock}"),
        clock.into(),
        format!(r"(?:{month}\.? )?{day}(?:\D\d?\d)?\D{{1,18}}{year}"),
        format!(r"{year}(?:[-/.]\d?\d|\W{{3,4}}\d?\d){{0,2}}"),
        format!(r"{year}[01]\d[0-3]\d"),
        r"\d?\d[-/]\d?\d[-/]\d\d|[0-3]\d\.[01]\d\.\d\d".into(),
        format!(r"{day}\.? (?:of )?{month}"),
        format!(r"{month}(?:\.? {day})?"),
        weekday.into(),
        format!(r"\d+(?:\.\d+)? ?{unit}"),
    ];
    Regex::new(&format!(r"(?i-u)\b(?:{})\b", forms.join("|"))).ok()
});

/// What an answer shows. Its marks are made only as they are needed.
#[derive(Debug, Default)]
pub(crate) struct Content {
    glance: Glance,
    /// That of a body which is not HTML, or was too long to be read to its end.
    digest: Option<u64>,
    /// It is a page to render, and what it shows is known only then.
    pub(crate) needs_browser: bool,
}

impl Content {
    pub(super) fn new(body: &[u8], glance: Option<Glance>) -> Self {
        let digest = glance.as_ref().is_none_or(|glance| glance.is_cut).then(|| xxh3_64(body));
        Self { glance: glance.unwrap_or_default(), digest, needs_browser: false }
    }

    /// `links` are those of the page at `url`.
    pub(crate) fn marks(&self, url: &str, links: &[Link]) -> impl Iterator<Item = u64> {
        let own = LazyCell::new(move || OwnNumbers::of(url, links));
        let path = url[origin_of(url).len()..].split('?').next().unwrap_or_default();
        let path = Some(path).filter(|path| path.len() > 1).map(Finder::new);
        let mut kept = Vec::with_capacity(512);
        let blocks = self.glance.blocks().map(move |block| {
            let block = without(block, path.as_ref());
            if !has_digit(&block) {
                return xxh3_64(&block);
            }
            kept.clear();
            own.remove(&without_dates(&block), &mut kept);
            xxh3_64(&kept)
        });
        // An image's numbers count even if the page's URL has them, or a gallery would show nothing.
        let sources =
            self.glance.images.split(|byte| *byte == b'\n').filter(|source| !source.is_empty());
        let images = sources.map(|source| {
            xxh3_64(Identity::default().key(&String::from_utf8_lossy(source), None).as_bytes())
        });
        self.digest.into_iter().chain(blocks).chain(images)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.digest.is_none() && self.glance.text.is_empty() && self.glance.images.is_empty()
    }

    /// About how much memory it takes.
    pub(super) fn weight(&self) -> usize {
        self.glance.text.capacity() + self.glance.images.capacity()
    }
}

/// It has no early exit, so that the compiler takes many bytes at once.
fn has_digit(text: &[u8]) -> bool {
    text.iter().fold(false, |any, byte| any | byte.is_ascii_digit())
}

/// A page that says "not found" often repeats the path that was asked for.
fn without<'a>(block: &'a [u8], path: Option<&Finder<'_>>) -> Cow<'a, [u8]> {
    match path.and_then(|path| Some((path.find(block)?, path.needle().len()))) {
        Some((at, length)) => [&block[..at], &block[at + length..]].concat().into(),
        None => block.into(),
    }
}

fn without_dates(block: &[u8]) -> Cow<'_, [u8]> {
    DATES.as_ref().map_or(block.into(), |dates| dates.replace_all(block, &[][..]))
}

/// The numbers in a page's URL, and its words with digits, such as ids. They lack leading zeros.
///
/// The links that differ from that URL only in digits count too, since a pager shows their numbers.
struct OwnNumbers {
    /// Sorted.
    hashes: Vec<u64>,
}

impl OwnNumbers {
    fn of(url: &str, links: &[Link]) -> Self {
        let start = origin_of(url).len();

        let is_alike = |link: &&str| {
            link.starts_with(&url[..start])
                && without_digits(&link[start..]).eq(without_digits(&url[start..]))
        };
        let mut hashes = Vec::with_capacity(32);
        for url in links.iter().map(|link| &*link.url).filter(is_alike).chain([url]) {
            let text: Cow<'_, [u8]> = percent_encoding::percent_decode_str(&url[start..]).into();
            for word in
                text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| has_digit(word))
            {
                let numbers =
                    word.split(|byte| !byte.is_ascii_digit()).filter(|run| !run.is_empty());
                hashes.extend(numbers.chain([word]).map(unpadded_hash));
            }
        }
        hashes.sort_unstable();
        Self { hashes }
    }

    fn has(&self, word: &[u8]) -> bool {
        self.hashes.binary_search(&unpadded_hash(word)).is_ok()
    }

    /// Writes `block` without them, also where one stands between letters, as in `p7`.
    fn remove(&self, block: &[u8], into: &mut Vec<u8>) {
        let mut rest = block;
        while let Some(first) = rest.iter().position(u8::is_ascii_digit) {
            let start = first
                - rest[..first].iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
            let end = first
                + rest[first..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            let last =
                first + rest[first..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let own =
                [start..end, first..last].into_iter().find(|part| self.has(&rest[part.clone()]));
            let own = own.unwrap_or(end..end);
            into.extend_from_slice(&rest[..own.start]);
            into.extend_from_slice(&rest[own.end..end]);
            rest = &rest[end..];
        }
        into.extend_from_slice(rest);
    }
}

fn without_digits(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(|byte| !byte.is_ascii_digit())
}

fn unpadded_hash(word: &[u8]) -> u64 {
    xxh3_64(&word[word.iter().take_while(|byte| **byte == b'0').count()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(path: &str, html: &str) -> Vec<u64> {
        let links = ["/p?n=41", "/p?n=43", "/q?n=44"]
            .map(|to| Link::new(format!("http://a.test:81{to}"), 1));
        let glance = Glance::at(Some("text/html"), html.as_bytes(), 1 << 20);
        Content::new(html.as_bytes(), glance)
            .marks(&format!("http://a.test:81{path}"), &links)
            .collect()
    }

    #[test]
    fn dates_times_and_years_do_not_count() {
        for [one, other] in [
            ["January 2026", "March 2031"],
            ["Monday, 5 March 2026", "Sunday, 21 May 1999"],
            ["Events for Dec. 31st, 2026", "Events for July 4, 2027"],
            ["on 3rd of May", "on 22nd of June"],
            ["May 3", "June 22"],
            ["am 5. März 2026", "am 17. Dezember 2030"],
            ["2026年12月31日", "2027年1月2日"],
            ["at 2026-12-31T23:59:01Z", "at 2034-01-02T00:00:07.125Z"],
            ["2026-12-31 9:05 pm", "2034-01-02 11:30 am"],
            ["31.12.2026, 12/31/26, 20261231, 31.12.26", "1.2.2034, 1/2/34, 20340102, 02.01.34"],
            ["made in 0.0042s, 3 hours ago", "made in 12 ms, 1 minute ago"],
        ] {
            assert_eq!(of("/", one), of("/", other), "{one}");
        }
    }

    #[test]
    fn other_numbers_count() {
        for [one, other] in [
            ["Bore: 1450 µm", "Bore: 1451 µm"],
            ["version 1.2.10", "version 1.2.11"],
            ["Price: 19.99", "Price: 19.98"],
            ["part 120260", "part 120270"],
            ["Monitor 24", "Monitor 27"],
            ["port 81", "port "],
            ["<video src=a.mp4>", "<video src=b.mp4>"],
            ["<picture><source srcset=a.webp>", "<picture><source srcset=b.webp>"],
            ["<img src=/7.jpg>", "<img src=/8.jpg>"],
            ["<img src=blank.gif data-src=a.jpg>", "<img src=blank.gif data-src=b.jpg>"],
        ] {
            assert_ne!(of("/7", one), of("/8", other), "{one}");
        }
    }

    #[test]
    fn what_the_url_brings_does_not_count() {
        let page =
            |id, n| format!("<p>No {id} on page {n}, or p{n}<img src='i.gif;jsessionid={id}'>");
        assert_eq!(of("/x/9f3a?p=007", &page("9f3a", 7)), of("/x/c01d?p=%312", &page("c01d", 12)));
        assert_eq!(of("/a/b/", "No /a/b/ here"), of("/b/a/c", "No /b/a/c here"));
        assert_eq!(of("/p?n=42", "41 42 43"), of("/p?n=41", "41 41 41"));
        assert_ne!(of("/p?n=42", "44"), of("/p?n=42", "42"));
    }

    #[test]
    fn a_block_is_one_mark_wherever_it_stands() {
        let filler = "<p>Some words, to have the tags before them skimmed, and not read.".repeat(2);
        let line = "One <a href=/x>two</a> <B>three</B>";
        let [mark] = of("/", line)[..] else { panic!() };
        for html in
            [format!("<title>T</title>{line}<br>x"), format!("<td>x<td>{line}</td>y{filler}")]
        {
            assert!(of("/", &html).contains(&mark), "{html}");
        }
    }
}
