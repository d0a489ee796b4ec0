//! Which tags give links, and what becomes of them.

use std::borrow::Cow;

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use url::Url;

use crate::collect::{Collector, Limits, Sink};
use crate::document::{Format, starts_with_tag};
use crate::encoding::{Lazy, charset, xml_declaration};
use crate::foreign::Foreign;
use crate::form::{Form, refresh_target, source_set};
use crate::found::Found;
use crate::notes::Notes;
use crate::outliner::Outliner;
use crate::resolve::Base;
use crate::scan::{Scanner, Tag};
use crate::{Directives, Document, LinkKind, Outline, Page, assets, link_header, manifest, rel};

/// Each `srcdoc` within another is decoded and scanned once more, so a bound keeps the time linear.
pub(crate) const MAX_NESTING: usize = 3;

/// Reads pages for one crawler.
#[derive(Clone, Debug)]
pub struct Extractor {
    product_token: String,
    assets: bool,
    pub(crate) limits: Limits,
}

impl Extractor {
    /// Meta tags address the crawler by its `product_token`, such as `mybot`.
    pub fn new(product_token: impl Into<String>) -> Self {
        let limits = Limits { bytes: 256 << 20, links: usize::MAX };
        Self { product_token: product_token.into(), assets: false, limits }
    }

    /// Whether to find all that a browser loads with a page too, such as images, scripts, style
    /// sheets and video, and what style sheets and manifests refer to.
    #[must_use]
    pub fn assets(self, assets: bool) -> Self {
        Self { assets, ..self }
    }

    /// [Cuts](Page::is_cut) a page once its URLs come to this many bytes: 256 MiB by default.
    #[must_use]
    pub fn max_link_bytes(self, bytes: usize) -> Self {
        Self { limits: Limits { bytes, ..self.limits }, ..self }
    }

    /// [Cuts](Page::is_cut) a page once it has this many links. By default there is no such limit.
    #[must_use]
    pub fn max_links(self, links: usize) -> Self {
        Self { limits: Limits { links, ..self.limits }, ..self }
    }

    /// Reads the decoded `body` that came from `url`. What is not HTML has no links. Without a
    /// `content_type` that names a type, a body that starts with a tag is HTML.
    pub fn page(&self, url: &Url, content_type: Option<&str>, body: &[u8]) -> Page {
        self.read(&Document::new(url, body).content_type(content_type))
    }

    /// As [`page`](Self::page), and then the links in the document's headers.
    pub fn read(&self, document: &Document<'_>) -> Page {
        let mut links = Collector::new(self.limits);
        let page = self.read_body(document, &mut links);
        self.read_headers(document, &mut links);
        Page { is_cut: links.is_cut, links: links.into_links(), ..page }
    }

    /// What a link checker needs: each occurrence of what [`read`](Self::read) finds, with its
    /// fragment, line and text, and also the malformed links and the anchors. It adds each `link`
    /// to a related document, such as a feed, an index or a licence, which a crawl does not follow.
    pub fn outline(&self, document: &Document<'_>) -> Outline {
        let mut outliner = Outliner::new(self.limits);
        self.read_body(document, &mut outliner);
        outliner.set_line(None);
        outliner.set_text(None);
        self.read_headers(document, &mut outliner);
        outliner.outline
    }

    /// Returns the title and the directives.
    fn read_body<S: Sink>(&self, document: &Document<'_>, links: &mut S) -> Page {
        let url = document.url;
        let (declared, body) = document.declared_encoding();
        if self.assets && (document.is_manifest || document.has_type("application/manifest+json")) {
            let utf8 = Lazy::transcoded(UTF_8);
            let base = Base::new(url, &utf8);
            for icon in manifest::icons(body) {
                links.add(&base, &icon, LinkKind::Image, false);
            }
        }
        let Some(format) = document.format().filter(|it| self.assets || *it != Format::Css) else {
            return Page::default();
        };
        let mut finish = |found: Found<'_>, encoding: Lazy<'_>| {
            self.resolve(&found, &Base::new(url, &encoding), links, 0);
            links.set_anchors(found.anchors(&encoding));
            Page { title: found.title(&encoding), directives: found.directives, ..Page::default() }
        };
        // In most encodings the markup is ASCII, so the bytes are scanned as they are.
        let encoding = match declared {
            Some(encoding) if !encoding.is_ascii_compatible() => encoding,
            _ => {
                let found = self.find(body, format, S::OUTLINES);
                match declared.or(found.charset).or_else(|| xml_declaration(body)) {
                    Some(encoding) if encoding == ISO_2022_JP => encoding,
                    encoding => return finish(found, Lazy::new(body, encoding)),
                }
            }
        };
        let text = encoding.decode_without_bom_handling(body).0;
        finish(self.find(text.as_bytes(), format, S::OUTLINES), Lazy::transcoded(encoding))
    }

    /// `nesting` is how many `srcdoc` attributes stand around what was found.
    fn resolve<S: Sink>(&self, found: &Found<'_>, base: &Base<'_>, links: &mut S, nesting: usize) {
        found.resolve(base, links, &|html, base, links| {
            if nesting < MAX_NESTING {
                let mut inner = self.scan(html.as_bytes(), false, S::OUTLINES);
                if inner.directives.nofollow() {
                    inner.keep_assets();
                }
                let utf8 = Lazy::transcoded(UTF_8);
                self.resolve(&inner, &Base::new(base.url, &utf8), links, nesting + 1);
            }
        });
    }

    /// A `base` in the page does not apply to these.
    fn read_headers<S: Sink>(&self, document: &Document<'_>, links: &mut S) {
        let utf8 = Lazy::transcoded(UTF_8);
        let base = Base::new(document.url, &utf8);
        let mut add = |target: &str, kind, nofollow| links.add(&base, target, kind, nofollow);
        for value in &document.refresh_headers {
            if let Some(target) = refresh_target(&header_text(value)) {
                add(target, LinkKind::Refresh, false);
            }
        }
        for value in &document.link_headers {
            let text = header_text(value);
            // With an `anchor`, it is a link from some other resource.
            for link in link_header::links(&text).filter(|link| link.get("anchor").is_none()) {
                let list = link.get("rel").unwrap_or_default().as_bytes();
                if rel::is_series(list) {
                    add(link.target, LinkKind::Series, rel::says_nofollow(Some(list)));
                } else if self.assets
                    && let Some(kind) = rel::asset(list, link.get("as").map(str::as_bytes))
                {
                    add(link.target, kind, false);
                    source_set(link.get("imagesrcset").unwrap_or_default())
                        .for_each(|image| add(image, LinkKind::Image, false));
                }
            }
        }
    }

    pub(crate) fn find<'a>(&self, body: &'a [u8], format: Format, outlines: bool) -> Found<'a> {
        let mut found = match format {
            Format::Css => Found::style_sheet(body),
            Format::Unknown if !starts_with_tag(body) => Found::default(),
            Format::Html | Format::Unknown => self.scan(body, false, outlines),
            Format::Xhtml => self.scan(body, true, outlines),
        };
        if outlines {
            found.place_in(body);
        }
        found
    }

    fn scan<'a>(&self, body: &'a [u8], xml: bool, outlines: bool) -> Found<'a> {
        let mut scanner = Scanner::new(body);
        let mut found = Found::page(body.len());
        let (mut foreign, mut buffer): (Foreign<'a>, [u8; 16]) = Default::default();
        found.notes = outlines.then(Notes::default);
        loop {
            if let Some(notes) = &mut found.notes {
                notes.take_text(&mut scanner, xml || foreign.is_open());
            } else if !self.assets && !foreign.is_open() {
                scanner.skip_dull_tags();
            }
            let Some(tag) = scanner.next_tag(xml || foreign.is_open()) else { break };
            if let Some(notes) = &mut found.notes {
                notes.take_tag(&tag, xml || foreign.is_open());
            }
            if tag.is_end {
                foreign.end(&tag);
                continue;
            }
            let name = tag.lower_name(&mut buffer);
            if foreign.start(name, &tag) {
                if name == b"a" {
                    let target = tag.href.or_else(|| tag.get("xlink:href"));
                    found.link(target, LinkKind::Anchor, tag.rel);
                }
                if self.assets {
                    assets::in_foreign(name, &tag, &mut found);
                    if name == b"style" && !tag.closes_itself() {
                        let (css, is_cdata) = scanner.text_ahead();
                        let form = if is_cdata { Form::StyleSheet } else { Form::StyleText };
                        found.refer(Some(css), form);
                    }
                }
                continue;
            }
            // `skim` must know each of these names.
            match name {
                b"a" | b"area" => found.link(tag.href, LinkKind::Anchor, tag.rel),
                b"link" if tag.rel.is_some_and(rel::is_series) => {
                    found.link(tag.href, LinkKind::Series, tag.rel)
                }
                b"link" if outlines && is_related(&tag) => {
                    found.link(tag.href, LinkKind::Anchor, tag.rel)
                }
                b"frame" => found.refer(tag.get("src"), Form::Url(LinkKind::Frame)),
                b"iframe" => {
                    found.refer(tag.get("src"), Form::Url(LinkKind::Frame));
                    found.refer(tag.get("srcdoc"), Form::Document);
                }
                b"base" => found.base = found.base.or(tag.href),
                b"meta" => self.meta(&tag, &mut found),
                b"plaintext" if !xml => break,
                _ => {}
            }
            if self.assets {
                assets::in_html(name, &tag, &mut found);
            }
            if let b"script" | b"style" | b"title" | b"textarea" | b"xmp" | b"iframe" | b"noembed"
            | b"noframes" = name
                && !(xml && tag.closes_itself())
            {
                match (name, scanner.raw_text(name)) {
                    (b"title", text) => found.title = found.title.or(Some(text)),
                    (b"style", text) if self.assets => found.refer(Some(text), Form::StyleSheet),
                    _ => {}
                }
            }
        }
        found
    }

    fn meta<'a>(&self, tag: &Tag<'a>, found: &mut Found<'a>) {
        let is = |name, wanted: &str| {
            tag.get(name).is_some_and(|v| v.trim_ascii().eq_ignore_ascii_case(wanted.as_bytes()))
        };
        let content = tag.get("content").unwrap_or_default();
        let declared = match tag.get("charset") {
            Some(label) => Encoding::for_label_no_replacement(label),
            None => is("http-equiv", "content-type").then(|| charset(content)).flatten(),
        };
        // A tag that could be read as ASCII is wrong if it says UTF-16 (WHATWG HTML, 13.2.3.2).
        let meant = |e: &'static Encoding| {
            if e == X_USER_DEFINED { WINDOWS_1252 } else { e.output_encoding() }
        };
        found.charset = found.charset.or(declared.map(meant));
        if is("http-equiv", "refresh") {
            found.refer(Some(content), Form::Refresh);
        } else if is("name", "tdm-reservation") || is("http-equiv", "tdm-reservation") {
            found.directives.tdm_reservation |= content.trim_ascii() == b"1";
        } else if is("name", "robots") || is("name", &self.product_token) {
            let content = htmlize::unescape_attribute(String::from_utf8_lossy(content));
            found.directives = found.directives | Directives::parse(&content, &self.product_token);
        }
    }
}

/// An `alternate stylesheet` is an asset instead.
fn is_related(link: &Tag<'_>) -> bool {
    link.rel.is_some_and(|list| rel::is_related(list) && rel::asset(list, link.get("as")).is_none())
}

/// The [reservations](Directives::reservations) in a page's meta tags, for the crawler with this
/// product token. It fits polite-fetch's `Builder::meta_reader`.
pub fn reservations(
    product_token: &str,
    content_type: Option<&str>,
    body: &[u8],
) -> Vec<(&'static str, &'static str)> {
    // No link is kept, so any URL will do.
    let Ok(url) = Url::parse("http://localhost/") else { return Vec::new() };
    let page = Extractor::new(product_token).max_links(0).page(&url, content_type, body);
    page.directives().reservations().collect()
}

/// A header is UTF-8 if it can be, and otherwise Latin-1.
fn header_text(value: &[u8]) -> Cow<'_, str> {
    str::from_utf8(value).map_or_else(|_| encoding_rs::mem::decode_latin1(value), Cow::from)
}
