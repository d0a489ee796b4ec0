//! A request of the browser's, and its reply.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, header};
use serde_json::{Value, json};
use url::Url;

/// No form, download, pop-up or dialog works under this policy.
const SANDBOX: &str = "sandbox allow-scripts allow-same-origin";
/// A transparent GIF of one pixel.
const BLANK: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\0\0\0!\xF9\x04\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

/// What a request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are the web's own")]
pub enum Kind {
    Frame,
    /// Also a worker's.
    Script,
    Style,
    /// `fetch()` or `XMLHttpRequest`, by GET, HEAD or POST, or the preflight of one.
    Data,
    Image,
    Font,
    /// Audio or video.
    Media,
}

impl Kind {
    /// Whether it is an image, a font or media, none of which can change what a page says.
    pub fn is_asset(self) -> bool {
        matches!(self, Self::Image | Self::Font | Self::Media)
    }
}

/// What a page, one of its frames or one of its workers asks for.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "most fields are HTTP's own")]
pub struct Request {
    pub kind: Kind,
    pub method: Method,
    pub url: Url,
    /// Without those that introduce the browser, or that are about a connection.
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// What the browser is told.
#[derive(Debug)]
pub enum Reply {
    /// An answer, with its body decoded. If it is a redirect, the next hop is a request of its own.
    Answer(Response<Bytes>),
    /// The request has failed.
    Failure,
    /// It is not worth sending. The page gets a blank for an image, and a failure for the rest.
    Omitted,
}

impl Request {
    /// Reads the event `Fetch.requestPaused`. `None` for all that reading a page does not need.
    pub(crate) fn read(event: &Value) -> Option<Self> {
        let request = &event["request"];
        let url = Url::parse(request["url"].as_str()?).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let method = request["method"].as_str()?.parse().ok()?;
        let mut headers = HeaderMap::new();
        for (name, value) in request["headers"].as_object()? {
            if let (Ok(name), Ok(value)) = (name.parse(), value.as_str()?.parse())
                && !is_ours_to_set(&name)
            {
                headers.try_append(name, value).ok()?;
            }
        }
        let mut body = Vec::new();
        for entry in request["postDataEntries"].as_array().into_iter().flatten() {
            BASE64_STANDARD.decode_vec(entry["bytes"].as_str()?, &mut body).ok()?;
        }
        let kind = kind(event["resourceType"].as_str()?, &method, &headers)?;
        Some(Self { kind, method, url, headers, body: body.into() })
    }
}

fn is_ours_to_set(name: &HeaderName) -> bool {
    const NAMES: [&str; 7] = [
        "user-agent",
        "accept-encoding",
        "accept-language",
        "host",
        "connection",
        "content-length",
        "upgrade-insecure-requests",
    ];
    NAMES.contains(&name.as_str()) || name.as_str().starts_with("sec-ch-")
}

fn kind(resource_type: &str, method: &Method, headers: &HeaderMap) -> Option<Kind> {
    let text = |name| headers.get(name).and_then(|value: &HeaderValue| value.to_str().ok());
    let accept = text("accept").unwrap_or_default();
    // A service worker would outlive the page, and most load a whole site ahead.
    let is_for_later = ["sec-purpose", "service-worker"].iter().any(|it| headers.contains_key(*it));
    if is_for_later || accept == "text/event-stream" {
        return None;
    }
    let preflight_for = text("access-control-request-method").filter(|_| method == Method::OPTIONS);
    Some(match (resource_type, preflight_for.unwrap_or(method.as_str())) {
        ("XHR" | "Fetch", "GET" | "HEAD" | "POST") => Kind::Data,
        (_, "GET" | "HEAD" | "POST") if preflight_for.is_some() => Kind::Data,
        ("Document", "GET") => Kind::Frame,
        ("Stylesheet", "GET") => Kind::Style,
        ("Image", "GET") => Kind::Image,
        ("Font", "GET") => Kind::Font,
        ("Media", "GET") => Kind::Media,
        // The browser's own request for an icon.
        ("Other", _) if accept.starts_with("image/") => return None,
        ("Script" | "Other", "GET") => Kind::Script,
        _ => return None,
    })
}

impl Reply {
    /// The command that gives it to the request with this id.
    pub(crate) fn command(self, id: &str, kind: Option<Kind>) -> (&'static str, Value) {
        let response = match (self, kind) {
            (Self::Answer(response), _) => response,
            // A page may answer an image that fails with another, without end.
            (Self::Omitted | Self::Failure, Some(Kind::Image)) => {
                let mut blank = Response::new(Bytes::from_static(BLANK));
                blank.headers_mut().extend([
                    (header::CONTENT_TYPE, HeaderValue::from_static("image/gif")),
                    (header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*")),
                ]);
                blank
            }
            // After any other reason, an error page would replace a document.
            _ => return ("Fetch.failRequest", json!({"requestId": id, "errorReason": "Aborted"})),
        };
        let mut lines = Vec::new();
        for (name, value) in response.headers().iter().filter(|(name, _)| is_for_browser(name)) {
            lines.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\0"].concat());
        }
        // Each request comes to the caller, who alone decides what is kept.
        lines.extend(b"cache-control: no-store");
        if kind == Some(Kind::Frame) {
            lines.extend(format!("\0content-security-policy: {SANDBOX}").bytes());
        }
        let params = json!({
            "requestId": id,
            "responseCode": response.status().as_u16(),
            "responsePhrase": response.status().canonical_reason().unwrap_or("Unknown"),
            "binaryResponseHeaders": BASE64_STANDARD.encode(lines),
            "body": BASE64_STANDARD.encode(response.body()),
        });
        ("Fetch.fulfillRequest", params)
    }
}

/// The body is decoded, and the others would leave state behind or start a download.
fn is_for_browser(name: &HeaderName) -> bool {
    const OTHERS: [&str; 8] = [
        "content-encoding",
        "content-length",
        "transfer-encoding",
        "cache-control",
        "strict-transport-security",
        "alt-svc",
        "content-disposition",
        // It would move the page to another process, with another clock.
        "cross-origin-opener-policy",
    ];
    !OTHERS.contains(&name.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_reading_needs_has_a_kind() {
        for (resource_type, method, headers, wanted) in [
            ("XHR", "POST", json!({}), Some(Kind::Data)),
            ("XHR", "PUT", json!({}), None),
            ("XHR", "OPTIONS", json!({}), None),
            ("XHR", "OPTIONS", json!({"Access-Control-Request-Method": "POST"}), Some(Kind::Data)),
            ("XHR", "OPTIONS", json!({"Access-Control-Request-Method": "DELETE"}), None),
            ("XHR", "GET", json!({"Accept": "text/event-stream"}), None),
            ("Fetch", "GET", json!({"Sec-Purpose": "prefetch"}), None),
            ("Other", "GET", json!({"Accept": "*/*"}), Some(Kind::Script)),
            ("Other", "GET", json!({"Accept": "image/avif,*/*"}), None),
            ("Other", "GET", json!({"Service-Worker": "script"}), None),
            ("Document", "POST", json!({}), None),
            ("Ping", "POST", json!({}), None),
            ("OfALaterBrowser", "GET", json!({}), None),
        ] {
            let request = json!({"url": "http://a.test/", "method": method, "headers": headers});
            let event = json!({"resourceType": resource_type, "request": request});
            assert_eq!(Request::read(&event).map(|request| request.kind), wanted, "{event}");
        }
    }
}
