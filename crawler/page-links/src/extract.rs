//! Which tags give links, and what becomes of them.

use encoding_rs::{Encoding, ISO_2022_JP, WINDOWS_1252, X_USER_DEFINED};
use url::Url;

use crate::encoding::{Lazy, charset, xml_declaration};
use crate::foreign::Foreign;
use crate::found::{Form, Found, Limits};
use crate::scan::{Scanner, Tag};
use crate::{Directives, LinkKind, Page};

/// Reads pages for one crawler.
#[derive(Clone, Debug)]
pub struct Extractor {
    product_token: String,
    assets: bool,
    limits: Limits,
}

#[derive(Clone, Copy)]
enum Format {
    Html,
    Xhtml,
    Css,
    Unknown,
}

impl Extractor {
    /// Meta tags address the crawler by its `product_token`, such as `mybot`.
    pub fn new(product_token: impl Into<String>) -> Self {
        let limits = Limits { bytes: 256 << 20, links: usize::MAX };
        Self { product_token: product_token.into(), assets: false, limits }
    }

    /// Whether to find images, scripts and style sheets too, and what style sheets refer to.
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
    /// `content_type`, a body that starts with a tag is HTML.
    pub fn page(&self, url: &Url, content_type: Option<&str>, body: &[u8]) -> Page {
        let content_type = content_type.unwrap_or_default();
        let is = |name| {
            content_type
                .split([';', ','])
                .next()
                .is_some_and(|t| t.trim().eq_ignore_ascii_case(name))
        };
        let (declared, body) = match Encoding::for_bom(body) {
            Some((encoding, mark)) => (Some(encoding), &body[mark..]),
            None => (charset(content_type.as_bytes()), body),
        };
        let format = match () {
            () if is("text/html") => Format::Html,
            () if is("application/xhtml+xml") => Format::Xhtml,
            () if is("text/css") && self.assets => Format::Css,
            () if is("") => Format::Unknown,
            () => return Page::default(),
        };
        // In most encodings the markup is ASCII, so the bytes are scanned as they are.
        let encoding = match declared {
            Some(encoding) if !encoding.is_ascii_compatible() => encoding,
            _ => {
                let found = self.find(body, format);
                match declared.or(found.charset).or_else(|| xml_declaration(body)) {
                    Some(encoding) if encoding == ISO_2022_JP => encoding,
                    encoding => return found.resolve(url, &Lazy::new(body, encoding), self.limits),
                }
            }
        };
        let text = encoding.decode_without_bom_handling(body).0;
        self.find(text.as_bytes(), format).resolve(url, &Lazy::transcoded(encoding), self.limits)
    }

    fn find<'a>(&self, body: &'a [u8], format: Format) -> Found<'a> {
        match format {
            Format::Css => Found::style_sheet(body),
            Format::Unknown if !body.trim_ascii_start().starts_with(b"<") => Found::default(),
            Format::Html | Format::Unknown => self.scan(body, false),
            Format::Xhtml => self.scan(body, true),
        }
    }

    fn scan<'a>(&self, body: &'a [u8], xml: bool) -> Found<'a> {
        let mut scanner = Scanner::new(body);
        let mut found = Found::default();
        let (mut foreign, mut buffer): (Foreign<'a>, [u8; 16]) = Default::default();
        loop {
            if !self.assets && !foreign.is_open() {
                scanner.skip_dull_tags();
            }
            let Some(tag) = scanner.next_tag(xml || foreign.is_open()) else { break };
            if tag.is_end {
                foreign.end(&tag);
                continue;
            }
            let name = tag.lower_name(&mut buffer);
            if foreign.start(name, &tag) {
                if name == b"a" {
                    let target = tag.href.or_else(|| tag.get("xlink:href"));
                    found.refer(target, Form::Url(LinkKind::Anchor));
                }
                continue;
            }
            // `skim` must know each of these names.
            match name {
                b"a" | b"area" => found.refer(tag.href, Form::Url(LinkKind::Anchor)),
                b"frame" | b"iframe" => found.refer(tag.get("src"), Form::Url(LinkKind::Frame)),
                b"base" => found.base = found.base.or(tag.href),
                b"meta" => self.meta(&tag, &mut found),
                b"plaintext" if !xml => break,
                _ => {}
            }
            if self.assets {
                assets(name, &tag, &mut found);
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
        found.charset =
            found.charset.or(declared
                .map(|e| if e == X_USER_DEFINED { WINDOWS_1252 } else { e.output_encoding() }));
        if is("http-equiv", "refresh") {
            found.refer(Some(content), Form::Refresh);
        } else if is("name", "robots") || is("name", &self.product_token) {
            let content = htmlize::unescape_attribute(String::from_utf8_lossy(content));
            found.directives = found.directives | Directives::parse(&content, &self.product_token);
        }
    }
}

fn assets<'a>(name: &[u8], tag: &Tag<'a>, found: &mut Found<'a>) {
    const ASSET: Form = Form::Url(LinkKind::Asset);
    let needed = |rel: &[u8]| {
        let names: [&[u8]; 4] = [b"stylesheet", b"icon", b"preload", b"modulepreload"];
        rel.split(u8::is_ascii_whitespace)
            .any(|word| names.iter().any(|name| word.eq_ignore_ascii_case(name)))
    };
    let attributes: &[(&str, Form)] = match name {
        b"img" => &[("src", ASSET), ("srcset", Form::SourceSet)],
        b"source" => &[("srcset", Form::SourceSet)],
        b"script" | b"embed" | b"input" => &[("src", ASSET)],
        b"object" => &[("data", ASSET)],
        b"video" => &[("poster", ASSET)],
        b"link" if tag.get("rel").is_some_and(needed) => &[("href", ASSET)],
        _ => &[],
    };
    for &(name, form) in attributes.iter().chain(&[("style", Form::Style)]) {
        found.refer(tag.get(name), form);
    }
}
