//! Sitemaps (sitemaps.org), and the feeds and plain lists that may stand in for them.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::UTF_8;
use flate2::read::MultiGzDecoder;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use url::Url;

use crate::encoding::{Lazy, xml_declaration};
use crate::resolve::Base;
use crate::sniff::is_blank;

/// The sitemaps protocol allows 50,000 URLs. Sites overstep that, so the limit is wider.
const MAX_URLS: usize = 500_000;
/// The protocol allows 2,048 characters. Escaping one that is far longer could fill the memory.
const MAX_REFERENCE: usize = 1 << 20;

/// Why a sitemap cannot be read, or not to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SitemapError {
    /// It unpacks to more than [`Sitemap::MAX_SIZE`].
    #[error("the sitemap is larger than 50 MiB")]
    TooLarge,
    /// It has more than 500,000 URLs, ten times what the protocol allows.
    #[error("the sitemap has more than {MAX_URLS} URLs")]
    TooManyUrls,
    /// Its gzip or its XML is broken, or it is something else.
    #[error("the sitemap cannot be read: {0}")]
    Malformed(String),
    /// Its URLs come to more than [`Sitemap::MAX_SIZE`], once they are resolved and escaped.
    #[error("the sitemap's URLs come to over 50 MiB")]
    UrlsTooLong,
}

/// The URLs in a sitemap, a sitemap index, an RSS or Atom feed, or a plain list.
///
/// ```
/// let xml = b"<urlset><url><loc> https://example.com/a?b=1&amp;c=2 </loc></url></urlset>";
/// let sitemap = page_links::Sitemap::parse(&"https://example.com/sitemap.xml".parse()?, xml);
/// assert_eq!(sitemap.pages(), ["https://example.com/a?b=1&c=2"]);
/// # Ok::<(), url::ParseError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sitemap {
    pages: Vec<String>,
    sitemaps: Vec<String>,
    error: Option<SitemapError>,
    /// The length of all its URLs.
    bytes: usize,
}

impl Sitemap {
    /// The largest sitemap, unpacked: 50 MiB.
    pub const MAX_SIZE: u64 = 50 << 20;

    /// Reads the `body` that came from `url`, gzipped once, twice or not at all. It keeps what
    /// stands before an [error](Self::error).
    pub fn parse(url: &Url, body: &[u8]) -> Self {
        let mut sitemap = Self::default();
        let mut body: Cow<'_, [u8]> = body.into();
        for _ in 0..2 {
            if body.starts_with(&[0x1F, 0x8B]) {
                let mut unpacked = Vec::new();
                let mut decoder = MultiGzDecoder::new(&*body).take(Self::MAX_SIZE + 1);
                if let Err(cause) = decoder.read_to_end(&mut unpacked) {
                    sitemap.error.get_or_insert(malformed(cause));
                }
                if unpacked.len() as u64 > Self::MAX_SIZE {
                    sitemap.error = Some(SitemapError::TooLarge);
                }
                body = unpacked.into();
            }
        }
        if body.len() as u64 > Self::MAX_SIZE {
            sitemap.error = Some(SitemapError::TooLarge);
        }
        let body = &body[..body.len().min(Self::MAX_SIZE as usize)];
        // The protocol demands UTF-8, but feeds declare others. A byte-order mark overrides both.
        let text = xml_declaration(body).unwrap_or(UTF_8).decode(body).0;
        let utf8 = Lazy::transcoded(UTF_8);
        let base = Base::new(url, &utf8);
        let result = match text.trim_start_matches(is_blank) {
            xml if xml.starts_with('<') => sitemap.read_xml(xml, &base),
            // After an error the last line may be cut.
            list if sitemap.error.is_some() => {
                sitemap.read_list(list.rsplit_once('\n').unwrap_or_default().0, &base)
            }
            list => sitemap.read_list(list, &base),
        };
        Self { error: sitemap.error.or(result.err()), ..sitemap }
    }

    /// The pages that it lists.
    pub fn pages(&self) -> &[String] {
        &self.pages
    }

    /// The further sitemaps that it lists.
    pub fn sitemaps(&self) -> &[String] {
        &self.sitemaps
    }

    /// What ended the reading early, if anything did.
    pub fn error(&self) -> Option<&SitemapError> {
        self.error.as_ref()
    }

    fn add(
        &mut self,
        is_sitemap: bool,
        reference: &str,
        base: &Base<'_>,
    ) -> Result<(), SitemapError> {
        if self.pages.len() + self.sitemaps.len() >= MAX_URLS {
            return Err(SitemapError::TooManyUrls);
        }
        let list = if is_sitemap { &mut self.sitemaps } else { &mut self.pages };
        let reference = reference.trim_matches(is_blank);
        if (1..=MAX_REFERENCE).contains(&reference.len())
            && let Some(url) = base.resolve(reference)
        {
            if (self.bytes + url.len()) as u64 > Self::MAX_SIZE {
                return Err(SitemapError::UrlsTooLong);
            }
            self.bytes += url.len();
            list.push(url);
        }
        Ok(())
    }

    fn read_list(&mut self, list: &str, base: &Base<'_>) -> Result<(), SitemapError> {
        list.split(['\n', '\r'])
            .filter(|line| is_whole_url(line))
            .try_for_each(|line| self.add(false, line, base))?;
        if self.pages.is_empty() && !list.is_empty() {
            return Err(malformed("it is neither XML nor a list of URLs"));
        }
        Ok(())
    }

    fn read_xml(&mut self, xml: &str, base: &Base<'_>) -> Result<(), SitemapError> {
        let mut reader = Reader::from_str(xml);
        let config = reader.config_mut();
        config.check_end_names = false;
        config.allow_unmatched_ends = true;
        config.allow_dangling_amp = true;
        // The entry that is open, and its depth. Only its own children count, not an image's `loc`.
        let mut depth = 0;
        let mut entry = None;
        let mut location = None;
        let mut entry_name = String::new();
        let mut is_known = false;
        // An item's `guid` counts only if the item gives no link, before or after it.
        let mut is_guid = false;
        let mut guid = None;
        let mut pages_before = 0;
        loop {
            let event = reader.read_event().map_err(malformed)?;
            match &event {
                Event::Start(tag) | Event::Empty(tag) => {
                    let opens = matches!(event, Event::Start(_));
                    let name = tag.local_name();
                    let parent = entry.filter(|(_, at)| at + 1 == depth).map(|(entry, _)| entry);
                    is_known |=
                        matches!(name.as_ref(), "urlset" | "sitemapindex" | "rss" | "feed" | "RDF");
                    if entry.is_none() {
                        tag.name().as_ref().clone_into(&mut entry_name);
                    }
                    // A child with another prefix, as `image:loc`, belongs to an extension.
                    let is_own = prefix(tag.name().as_ref()) == prefix(&entry_name);
                    let may_begin = opens && entry.is_none();
                    match (parent, name.as_ref()) {
                        (_, "html" | "HTML") if depth == 0 => {
                            return Err(malformed("it is a web page"));
                        }
                        (None, "url") if may_begin => entry = Some((Entry::Page, depth)),
                        (None, "sitemap") if may_begin => entry = Some((Entry::Sitemap, depth)),
                        (None, "item" | "entry") if may_begin => {
                            entry = Some((Entry::Item, depth));
                            pages_before = self.pages.len();
                        }
                        (Some(Entry::Item), "link") if let Some(href) = attribute(tag, "href") => {
                            let rel = attribute(tag, "rel");
                            if rel.is_none_or(|rel| rel == "alternate") {
                                self.add(false, &href, base)?;
                            }
                        }
                        (Some(Entry::Page | Entry::Sitemap), "loc")
                        | (Some(Entry::Item), "link")
                            if opens && is_own =>
                        {
                            location = Some(String::new());
                            is_guid = false;
                        }
                        (Some(Entry::Item), "guid") if opens && is_own && is_permalink(tag) => {
                            location = Some(String::new());
                            is_guid = true;
                        }
                        _ => {}
                    }
                    depth += usize::from(opens);
                }
                Event::End(tag) => {
                    depth = depth.saturating_sub(1);
                    if is_guid && location.is_some() {
                        // Many feeds leave `isPermaLink` out although the `guid` is a mere number.
                        guid = location.take().filter(|guid| is_whole_url(guid));
                    } else if let Some(location) = location.take() {
                        self.add(matches!(entry, Some((Entry::Sitemap, _))), &location, base)?;
                    }
                    // Going by the name, a stray `<br>` or `</p>` spoils no later entry.
                    if let Some((_, at)) = entry {
                        let closes = tag.name().as_ref() == entry_name;
                        depth = if closes { at } else { depth.max(at + 1) };
                        entry.take_if(|_| closes);
                        if let Some(guid) = guid.take_if(|_| closes)
                            && self.pages.len() == pages_before
                        {
                            self.add(false, &guid, base)?;
                        }
                    }
                }
                Event::Text(text) if let Some(location) = &mut location => location.push_str(text),
                Event::CData(text) if let Some(location) = &mut location => location.push_str(text),
                Event::GeneralRef(name) if let Some(location) = &mut location => {
                    location.push_str(&htmlize::unescape_attribute(format!("&{};", &**name)));
                }
                Event::Eof if depth > 0 => return Err(malformed("it is cut short")),
                Event::Eof if !is_known && self.pages.is_empty() && self.sitemaps.is_empty() => {
                    return Err(malformed("it is XML of another kind"));
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Entry {
    Page,
    Sitemap,
    /// Of a feed.
    Item,
}

fn malformed(cause: impl ToString) -> SitemapError {
    SitemapError::Malformed(cause.to_string())
}

fn is_whole_url(text: &str) -> bool {
    let start = text.trim_start_matches(is_blank).get(..4);
    start.is_some_and(|start| start.eq_ignore_ascii_case("http")) && text.contains("://")
}

fn is_permalink(guid: &BytesStart<'_>) -> bool {
    let said = attribute(guid, "isPermaLink").or_else(|| attribute(guid, "isPermalink"));
    said.is_none_or(|said| !said.trim().eq_ignore_ascii_case("false"))
}

fn prefix(name: &str) -> Option<&str> {
    // The search is bounded, as it is repeated for each child of an entry.
    name.bytes().take(64).position(|byte| byte == b':').map(|at| &name[..at])
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let mut attributes = tag.attributes();
    let found =
        attributes.with_checks(false).map_while(Result::ok).find(|it| it.key.as_ref() == name)?;
    Some(htmlize::unescape_attribute(&*found.value).into_owned())
}
