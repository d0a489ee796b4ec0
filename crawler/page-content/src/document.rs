//! A parsed page.

use scraper::{ElementRef, Html};
use serde_json::Value;
use url::Url;

use crate::compose::compose;
use crate::content::Content;
use crate::element::Markup;
use crate::encoding::decode;
use crate::error::{Error, MAX_SIZE};
use crate::fields::{self, Field, Selector};
use crate::format::Format;
use crate::json_ld::JsonLd;
use crate::metadata::{self, Metadata};
use crate::parse::parse_whole;
use crate::select::main_content;
use crate::tree::Node;
use crate::{read, select};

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
    /// All that a reader can see, also behind a tab.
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
        let format =
            Format::of(body, content_type).filter(|it| it.is_html()).ok_or(Error::NotHtml)?;
        if body.len() > MAX_SIZE {
            return Err(Error::TooLarge);
        }
        let mut html =
            parse_whole(&decode(body, content_type.unwrap_or_default(), format), format)?;
        compose(&mut html.tree);
        let elements = root(&html).into_iter().flat_map(|root| root.descendent_elements());
        let declared = elements.filter(|it| it.name() == "base").find_map(|base| base.get("href"));
        let base = declared.and_then(|href| url.join(href).ok());
        let base = base
            .filter(|base| !base.cannot_be_a_base() && base.as_str().len() <= MAX_BASE)
            .unwrap_or_else(|| url.clone());
        Ok(Self { html, base })
    }

    /// The text of its `title` element.
    pub fn title(&self) -> Option<String> {
        metadata::title(root(&self.html)?)
    }

    /// The language that it declares, in `lang`, `xml:lang` or a `Content-Language` meta tag.
    pub fn language(&self) -> Option<String> {
        metadata::language(root(&self.html)?)
    }

    /// A part of it, with what the page declares about itself.
    pub fn content(&self, part: Part) -> Content {
        let base = self.base.clone();
        let Some(root) = root(&self.html) else {
            return Content {
                tree: Node::text(""),
                base,
                metadata: Metadata::default(),
                needs_script: false,
            };
        };
        let json_ld = JsonLd::of(root);
        let metadata = Metadata::of(root, &json_ld, &base);
        let read::Reading { mut tree, needs_script } = read::page(root);
        if part == Part::Main {
            let title = metadata.title.as_deref().unwrap_or_default();
            let page = select::Page {
                root,
                title,
                description: metadata.description.as_deref().unwrap_or_default(),
                is_article: select::is_article(root, &json_ld),
            };
            tree = main_content(tree, &page);
        }
        Content { tree, base, metadata, needs_script }
    }

    /// A part of it as GitHub's Markdown, with absolute links.
    pub fn markdown(&self, part: Part) -> String {
        self.content(part).markdown()
    }

    /// A part of it as plain text: a line for each block, and a tab between the cells of a row.
    pub fn text(&self, part: Part) -> String {
        self.content(part).text()
    }

    /// The values of `fields`, in their order: a record for each element that matches `each`.
    /// Without `each` there is one record for the page, or none if it has no field at all.
    pub fn records(&self, each: Option<&Selector>, fields: &[Field]) -> Vec<Vec<Option<Value>>> {
        self.records_within(each, fields, usize::MAX).unwrap_or_default()
    }

    /// The [records](Self::records) of a page that may be made to exhaust memory.
    ///
    /// # Errors
    ///
    /// If they would take more than about so many `bytes`.
    pub fn records_within(
        &self,
        each: Option<&Selector>,
        fields: &[Field],
        bytes: usize,
    ) -> Result<Vec<Vec<Option<Value>>>, Error> {
        root(&self.html)
            .map_or(Ok(Vec::new()), |root| fields::records(root, &self.base, each, fields, bytes))
    }
}

/// XHTML may have no element at all.
pub(crate) fn root(html: &Html) -> Option<ElementRef<'_>> {
    html.tree.root().children().find_map(ElementRef::wrap)
}
