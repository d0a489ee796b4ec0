//! A body as text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use http::HeaderMap;

use crate::ContentType;

/// How many bytes are searched for a declaration, or judged for a guess.
const SAMPLE: usize = 64 << 10;

/// A decoded body as text: by its byte-order mark, else the charset of its `Content-Type`, else that
/// of its `meta` tag or XML declaration, else a guess. As in a browser, `ISO-8859-1` means
/// `windows-1252`, and what is malformed becomes U+FFFD.
pub fn text<'a>(headers: &HeaderMap, body: &'a [u8]) -> Cow<'a, str> {
    encoding(headers, body).decode(body).0
}

/// The name of the encoding in which [`text`] reads a body that has no byte-order mark.
pub fn charset(headers: &HeaderMap, body: &[u8]) -> &'static str {
    encoding(headers, body).name()
}

fn encoding(headers: &HeaderMap, body: &[u8]) -> &'static Encoding {
    let kind = ContentType::extract(headers);
    let essence = kind.as_ref().map(ContentType::essence);
    let is_markup =
        essence.as_ref().map_or(body.trim_ascii_start().starts_with(b"<"), |it| it.ends_with("ml"));
    kind.and_then(|kind| Encoding::for_label(kind.charset()?.as_bytes()))
        .or_else(|| essence.is_some_and(|it| it.ends_with("json")).then_some(UTF_8))
        .or_else(|| is_markup.then(|| declared(body))?)
        .unwrap_or_else(|| guess(body))
}

/// A browser's prescan (WHATWG HTML, 13.2.3.2), in short.
fn declared(body: &[u8]) -> Option<&'static Encoding> {
    let start = WINDOWS_1252.decode_without_bom_handling(&body[..body.len().min(SAMPLE)]).0;
    let start = start.to_ascii_lowercase();
    let mut parts = start.split("<!--");
    let first = parts.next();
    let outside_comments =
        first.into_iter().chain(parts.filter_map(|it| Some(it.split_once("-->")?.1)));
    let mut tags =
        outside_comments.flat_map(|text| text.split('<')).filter_map(|it| it.split('>').next());
    let in_meta = tags.find_map(|tag| {
        let attributes = tag.strip_prefix("meta")?;
        // A description may speak of a charset too.
        named_after("charset", attributes)
            .filter(|_| attributes.contains("content-type") || !attributes.contains("content"))
    });
    let in_xml = || named_after("encoding", start.strip_prefix("<?xml")?.split('>').next()?);
    // A declaration that could be read as ASCII is wrong if it says UTF-16.
    in_meta.or_else(in_xml).map(Encoding::output_encoding)
}

fn named_after(key: &str, text: &str) -> Option<&'static Encoding> {
    let value = text.split(key).skip(1).find_map(|rest| rest.trim_start().strip_prefix('='))?;
    let label = value.split(['"', '\'', ';', '/', ' ']).find(|label| !label.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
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

#[cfg(test)]
mod tests {
    use encoding_rs::{KOI8_R, UTF_8, WINDOWS_1251};
    use http::{HeaderMap, header};

    #[test]
    fn a_page_is_read_in_its_own_encoding() {
        for (content_type, start, encoding) in [
            ("text/html", "<META charset = 'KOI8-R'/>", KOI8_R),
            ("", "<meta content='text/html; charset=koi8-r' http-equiv=Content-Type>", KOI8_R),
            (
                "text/html",
                "<!-- <meta charset=gbk> --><meta name=description content='charset=gbk'>",
                UTF_8,
            ),
            ("text/html;charset=utf-8", "<meta charset=koi8-r>", UTF_8),
            ("text/html", "<meta charset=utf-16>", UTF_8),
            ("application/rss+xml", "<?xml version='1.0' encoding='koi8-r'?>", KOI8_R),
            ("text/plain", "<meta charset=koi8-r>", UTF_8),
            ("text/html", "<p>Этот чайник очень быстро кипятит воду.", WINDOWS_1251),
        ] {
            let headers =
                HeaderMap::from_iter([(header::CONTENT_TYPE, content_type.parse().unwrap())]);
            let page = format!("{start} Чай");
            assert_eq!(super::text(&headers, &encoding.encode(&page).0), page);
        }
    }
}
