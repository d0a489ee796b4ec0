//! A page's encoding: its byte-order mark, else the header, else its own word, else a guess.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use scraper::node::Element;

use crate::format::Format;
use crate::parse::parse;

/// How many bytes are searched for a declaration, or judged for a guess.
const SAMPLE: usize = 64 << 10;
/// ISO-2022-JP looks like ASCII but for this byte.
const ESCAPE: u8 = 0x1B;

pub(crate) fn decode<'a>(body: &'a [u8], content_type: &str, format: Format) -> Cow<'a, str> {
    let encoding = named_after("charset", content_type)
        .or_else(|| (body.is_ascii() && !body.contains(&ESCAPE)).then_some(UTF_8))
        .or_else(|| declared(body, format))
        .unwrap_or_else(|| guess(body));
    // This lets a byte-order mark overrule the encoding.
    encoding.decode(body).0
}

/// The encoding in `key=label`, where the label may be quoted.
fn named_after(key: &str, text: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split(key).skip(1).find_map(|rest| rest.trim_start().strip_prefix('='))?;
    let label = value.split(['"', '\'', ';', ',', ' ']).find(|label| !label.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

fn declared(body: &[u8], format: Format) -> Option<&'static Encoding> {
    let start = WINDOWS_1252.decode_without_bom_handling(&body[..body.len().min(SAMPLE)]).0;
    let document = format.is_html().then(|| parse(&mut &*start, Format::Html).0);
    let nodes = document.iter().flat_map(|document| document.tree.values());
    let found = nodes.filter_map(|node| node.as_element()).find_map(in_meta);
    let in_xml = || named_after("encoding", start.strip_prefix("<?xml")?.split('>').next()?);
    // A declaration that could be read as ASCII is wrong if it says UTF-16.
    found.or_else(in_xml).map(Encoding::output_encoding)
}

fn in_meta(element: &Element) -> Option<&'static Encoding> {
    if element.name() != "meta" {
        return None;
    }
    if let Some(label) = element.attr("charset") {
        return Encoding::for_label_no_replacement(label.as_bytes());
    }
    element.attr("http-equiv").filter(|name| name.eq_ignore_ascii_case("content-type"))?;
    named_after("charset", element.attr("content")?)
}

fn guess(body: &[u8]) -> &'static Encoding {
    if str::from_utf8(body).is_ok() {
        return UTF_8;
    }
    let rest = &body[Encoding::ascii_valid_up_to(body).saturating_sub(16)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&rest[..rest.len().min(SAMPLE)], false);
    detector.guess(None, Utf8Detection::Allow)
}
