//! The text of a URL, and a slice of it.

use page_content::{Content, Format, Part};
use page_links::SitemapFormat;
use polite_fetch::Url;

use crate::tools::{Call, View};
use crate::trouble::Trouble;

/// A title is repeated above each slice, so a longer one is cut.
const MAX_TITLE: usize = 200;

/// What a site has sent, or a browser has made of that.
pub(crate) struct Body<'a> {
    pub(crate) url: &'a Url,
    pub(crate) content_type: Option<&'a str>,
    pub(crate) bytes: &'a [u8],
}

#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) url: String,
    pub(crate) title: Option<String>,
    /// What a reader should know before the text, a line each.
    pub(crate) notes: Vec<String>,
    pub(crate) text: String,
    pub(crate) needs_script: bool,
}

impl Body<'_> {
    pub(crate) fn format(&self) -> Option<Format> {
        Format::of(self.bytes, self.content_type)
    }

    pub(crate) fn unreadable(&self, why: impl ToString) -> Trouble {
        Trouble::unreadable(self.url.as_str(), why)
    }

    /// The main content of a document. Data such as JSON stays as it is.
    pub(crate) fn markdown(&self) -> Result<Reading, Trouble> {
        if !self.format().is_some_and(Format::is_document) {
            return self.raw();
        }
        let content = Content::read(self.bytes, self.content_type, self.url, Part::Main);
        let content = content.map_err(|why| self.unreadable(why))?.with_headline();
        Ok(Reading {
            title: content.metadata().title.clone(),
            text: content.markdown(),
            needs_script: content.needs_script(),
            ..Reading::default()
        })
    }

    pub(crate) fn raw(&self) -> Result<Reading, Trouble> {
        match page_content::source(self.bytes, self.content_type) {
            Some(text) => Ok(Reading { text: text.into(), ..Reading::default() }),
            None if self.format() == Some(Format::Pdf) => {
                Err(self.unreadable("it is a PDF, so leave out raw"))
            }
            None if SitemapFormat::of(self.bytes).is_some() => {
                Err(self.unreadable("it is a compressed sitemap, so call links for it"))
            }
            None => Err(self.without_text()),
        }
    }

    pub(crate) fn without_text(&self) -> Trouble {
        let kind = self.content_type.unwrap_or("of no stated type");
        self.unreadable(format!("it is {kind}, and not a page, a PDF or text"))
    }
}

impl Reading {
    /// About how much memory it takes.
    pub(crate) fn weight(&self) -> usize {
        let texts = [&self.url, &self.text].into_iter().chain(&self.title).chain(&self.notes);
        texts.map(String::capacity).sum()
    }

    /// The answer to a call. It counts in characters, and a slice of links ends with a whole line.
    pub(crate) fn slice(&self, call: &Call) -> Result<String, Trouble> {
        let total = self.text.chars().count();
        if call.start >= total.max(1) {
            return Err(Trouble::PastTheEnd(total.max(1)));
        }
        let rest = &self.text[first(&self.text, call.start).len()..];
        let mut slice = first(rest, call.length);
        if call.view == View::Links {
            slice = slice.rfind('\n').map_or(slice, |end| &slice[..=end]);
        }
        let end = call.start + slice.chars().count();

        let title = self.title.iter().map(|it| format!("Title: {}", first(it, MAX_TITLE)));
        let head: Vec<_> =
            title.chain([format!("URL: {}", self.url)]).chain(self.notes.clone()).collect();
        let mut answer = format!("{}\n\n{slice}", head.join("\n"));
        if end < total {
            answer += &format!(
                "\n\n[{end} of {total} characters so far. For more, call again with start_index={end}.]"
            );
        }
        Ok(answer)
    }
}

/// No more than so many characters.
pub(crate) fn first(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}
