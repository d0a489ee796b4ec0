//! The media type of an answer (WHATWG Fetch, "extract a MIME type").

use data_url::mime::Mime;
use http::{HeaderMap, header};

/// The rest of a longer value is ignored, since parsing takes quadratic time in its parameters.
const MAX_VALUE: usize = 1024;

/// A media type. It displays in its normal form, such as `text/html;charset=UTF-8`.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
pub struct ContentType(Mime);

impl ContentType {
    /// The type as a browser reads it from all `Content-Type` headers: the last one that names a
    /// type counts. `None` if none does, as with `html` or `*/*`.
    pub fn extract(headers: &HeaderMap) -> Option<Self> {
        let mut joined = String::new();
        for value in headers.get_all(header::CONTENT_TYPE) {
            if !joined.is_empty() {
                joined.push_str(", ");
            }
            joined.extend(value.as_bytes().iter().copied().map(char::from));
        }
        let mut types = values(&joined).filter_map(parse).filter(|mime| !mime.matches("*", "*"));
        // The first of a run of equal types lends its charset to those that have none.
        let mut first = types.next()?;
        let mut repeat = None;
        for mime in types {
            if mime.matches(&first.type_, &first.subtype) {
                repeat = Some(mime);
            } else {
                (first, repeat) = (mime, None);
            }
        }
        let Some(mut last) = repeat else { return Some(Self(first)) };
        if let (None, Some(charset)) = (last.get_parameter("charset"), Self(first).charset()) {
            last.parameters.push(("charset".into(), charset.into()));
        }
        Some(Self(last))
    }

    /// The type and subtype in lower case, such as `text/html`.
    pub fn essence(&self) -> String {
        format!("{}/{}", self.0.type_, self.0.subtype)
    }

    /// The value of its `charset` parameter, without quotes.
    pub fn charset(&self) -> Option<&str> {
        self.0.get_parameter("charset")
    }
}

fn parse(value: &str) -> Option<Mime> {
    value[..value.floor_char_boundary(MAX_VALUE)].parse().ok()
}

/// Splits at each comma outside a quoted string.
fn values(joined: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    joined.split(move |c| {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = is_quoted,
            '"' => is_quoted = !is_quoted,
            _ => {}
        }
        c == ',' && !is_quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A line is a header.
    #[test]
    fn the_last_type_counts() {
        for (lines, wanted) in [
            ("", ""),
            ("html", ""),
            ("*/*", ""),
            ("text/html charset=utf-8", ""),
            ("TEXT/Html ; Charset=\"GBK\"", "text/html;charset=GBK"),
            ("text/plain\ntext/html", "text/html"),
            ("text/plain;charset=gbk, text/html", "text/html"),
            ("text/html;charset=gbk;a=b\ntext/html;x=y", "text/html;x=y;charset=gbk"),
            ("text/html;charset=gbk\ntext/html;charset=big5", "text/html;charset=big5"),
            ("text/html;charset=gbk\nx/x\ntext/html;x=y", "text/html;x=y"),
            ("text/html\ncannot-parse\n*/*\n", "text/html"),
            (r#"text/html;a="\",x/x""#, r#"text/html;a="\",x/x""#),
            (&format!("text/html;;{}", "é".repeat(5000)), "text/html"),
        ] {
            let value = |line: &str| http::HeaderValue::from_bytes(line.as_bytes()).unwrap();
            let pairs = lines.split('\n').map(|line| (header::CONTENT_TYPE, value(line)));
            let found = ContentType::extract(&pairs.collect());
            assert_eq!(found.map(|found| found.to_string()).unwrap_or_default(), wanted, "{lines}");
        }
    }
}
