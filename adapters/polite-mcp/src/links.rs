//! Where a page or a sitemap leads: a line for each URL, with its text after a space.

use indexmap::IndexMap;
use page_content::{Document, Field, Format, Selector, SelectorError};
use page_links::{Extractor, Sitemap, SitemapFormat};
use polite_fetch::Url;

use crate::reading::{Body, Reading, first};
use crate::tools::page_of;
use crate::trouble::Trouble;

/// The memory that a page's links may take.
const MAX_BYTES: usize = 64 << 20;
/// A link may stand around a whole article.
const MAX_TEXT: usize = 200;
/// A link's target, and then where its text is looked for.
const FIELDS: [&str; 6] = ["@href", "@src", ":scope", "@aria-label", "img[alt]@alt", "@title"];
const LINKS: &str = "a[href], area[href], frame[src], iframe[src]";

impl Body<'_> {
    pub(crate) fn links(&self) -> Result<Reading, Trouble> {
        match self.format() {
            _ if SitemapFormat::of(self.bytes).is_some() => self.of_sitemap(),
            Some(Format::Html | Format::Xhtml) => self.of_page(),
            Some(_) => {
                Err(self.unreadable("it is no HTML page, sitemap or feed, so call fetch for it"))
            }
            None => Err(self.without_text()),
        }
    }

    fn of_sitemap(&self) -> Result<Reading, Trouble> {
        let sitemap = Sitemap::parse(self.url, self.bytes);
        let further = sitemap.sitemaps().iter().map(|url| format!("{url} (a further sitemap)\n"));
        let text: String =
            further.chain(sitemap.pages().iter().map(|url| format!("{url}\n"))).collect();
        match sitemap.error() {
            Some(why) if text.is_empty() => Err(self.unreadable(why)),
            error => {
                let notes = error.map(|why| format!("Note: the list is not whole, since {why}."));
                Ok(Reading { text, notes: notes.into_iter().collect(), ..Reading::default() })
            }
        }
    }

    fn of_page(&self) -> Result<Reading, Trouble> {
        let (each, fields) = selectors().map_err(|why| self.unreadable(why))?;
        let page = Document::parse(self.bytes, self.content_type, self.url);
        let page = page.map_err(|why| self.unreadable(why))?;
        let records = page.records_within(Some(&each), &fields, MAX_BYTES);
        let mut links = IndexMap::new();
        for record in records.map_err(|why| self.unreadable(why))? {
            let [targets, texts] = [&record[..2], &record[2..]]
                .map(|values| values.iter().flatten().filter_map(|value| value.as_str()));
            let Some(url) = { targets }.find_map(|target| self.elsewhere(target)) else { continue };
            let text = { texts }.find(|text| !text.trim().is_empty()).unwrap_or_default();
            let known: &mut String = links.entry(url).or_default();
            if known.is_empty() {
                *known =
                    first(text, MAX_TEXT).split_whitespace().flat_map(|word| [" ", word]).collect();
            }
        }
        // A page may also lead on by a refresh, or name its next one in its head.
        let others = Extractor::new("").max_link_bytes(MAX_BYTES).page(
            self.url,
            self.content_type,
            self.bytes,
        );
        for url in others.links().iter().filter_map(|link| self.elsewhere(link.url())) {
            links.entry(url).or_default();
        }
        let text: String = links.iter().map(|(url, text)| format!("{url}{text}\n")).collect();
        let needs_script =
            text.is_empty() && page.content(page_content::Part::Whole).needs_script();
        Ok(Reading { title: page.title(), text, needs_script, ..Reading::default() })
    }

    /// The page that a target leads to, if that is another.
    fn elsewhere(&self, target: &str) -> Option<Url> {
        let url = page_of(Url::parse(target).ok()?);
        let is_http = matches!(url.scheme(), "http" | "https");
        (is_http && url != *self.url).then_some(url)
    }
}

fn selectors() -> Result<(Selector, Vec<Field>), SelectorError> {
    Ok((LINKS.parse()?, FIELDS.into_iter().map(str::parse).collect::<Result<_, _>>()?))
}
