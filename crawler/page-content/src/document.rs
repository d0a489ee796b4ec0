//! A parsed page.

use scraper::{ElementRef, Html};
use url::Url;

use crate::encoding::decode;
use crate::error::{Error, MAX_SIZE};
use crate::fields::{Field, Selector};
use crate::format::{Format, is_html};
use crate::main_content::main_content;
use crate::parse::parse_whole;
use crate::view::View;
use crate::{markdown, text};

/// Each link repeats the base, so a longer one would make a small page a lot of work.
const MAX_BASE: usize = 4096;

/// How much of a page is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// The main content, without navigation, banners and footers. Where none stands out, the whole
    /// page.
    #[default]
    Main,
    /// All the text of the page, also what it hides.
    Whole,
}

/// A parsed HTML page. It is not `Send`, so parse on the thread that reads it.
#[derive(Debug)]
pub struct Document {
    html: Html,
    /// What relative links are resolved against.
    base: Url,
}

impl Document {
    /// Parses a body whose `Content-Encoding` is undone. `url` is where it came from, after any
    /// redirects.
    ///
    /// # Errors
    ///
    /// If the body is not HTML, or is over a limit.
    pub fn parse(body: &[u8], content_type: Option<&str>, url: &Url) -> Result<Self, Error> {
        if !is_html(body, content_type) {
            return Err(Error::NotHtml);
        }
        if body.len() > MAX_SIZE {
            return Err(Error::TooLarge);
        }
        let html = parse_whole(&decode(body, content_type.unwrap_or_default(), Format::Html))?;
        let declared = named(&html, "base").find_map(|base| base.attr("href"));
        let base = declared.and_then(|href| url.join(href).ok());
        let base = base
            .filter(|base| !base.cannot_be_a_base() && base.as_str().len() <= MAX_BASE)
            .unwrap_or_else(|| url.clone());
        Ok(Self { html, base })
    }

    /// The text of its `title` element.
    pub fn title(&self) -> Option<String> {
        text::title(&self.html)
    }

    /// The language that it declares, in `lang`, `xml:lang` or a `Content-Language` meta tag.
    pub fn language(&self) -> Option<String> {
        let root = self.html.root_element();
        let names_language = |name: &str| name.eq_ignore_ascii_case("content-language");
        let in_meta = named(&self.html, "meta")
            .filter(|meta| meta.attr("http-equiv").is_some_and(names_language))
            .map(|meta| meta.attr("content"));
        let declared = [root.attr("lang"), root.attr("xml:lang")].into_iter().chain(in_meta);
        declared.flatten().map(str::trim).find(|tag| !tag.is_empty()).map(Into::into)
    }

    /// A part of it as GitHub's Markdown, with absolute links.
    pub fn markdown(&self, part: Part) -> String {
        markdown::write(&self.view(part), &self.base)
    }

    /// A part of it as plain text: a line for each block, and a tab between the cells of a row.
    pub fn text(&self, part: Part) -> String {
        let view = self.view(part);
        text::lines_in(&view, view.root)
    }

    /// The values of `fields`, in their order: a record for each element that matches `each`.
    /// Without `each` there is one record for the page, or none if it has no field at all.
    pub fn records(&self, each: Option<&Selector>, fields: &[Field]) -> Vec<Vec<Option<String>>> {
        let root = self.html.root_element();
        if let Some(each) = each {
            let record =
                |item| fields.iter().map(|field| field.in_item(item, &self.base)).collect();
            return each.in_page(root).map(record).collect();
        }
        let record: Vec<_> = fields.iter().map(|field| field.in_page(root, &self.base)).collect();
        if record.iter().any(Option::is_some) { vec![record] } else { Vec::new() }
    }

    fn view(&self, part: Part) -> View<'_> {
        let main = (part == Part::Main).then(|| main_content(&self.html)).flatten();
        main.unwrap_or_else(|| View::of(*self.html.root_element()))
    }
}

fn named<'a>(html: &'a Html, name: &'a str) -> impl Iterator<Item = ElementRef<'a>> {
    html.root_element().descendent_elements().filter(move |element| element.value().name() == name)
}
