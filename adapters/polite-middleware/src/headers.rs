//! Which of a request's headers go with which hop.

use http::HeaderMap;
use http::header::{self, HeaderName};

pub(crate) const CREDENTIALS: [HeaderName; 3] =
    [header::AUTHORIZATION, header::COOKIE, header::PROXY_AUTHORIZATION];

const OF_BODY: [HeaderName; 9] = [
    header::CONTENT_TYPE,
    header::CONTENT_LENGTH,
    header::CONTENT_ENCODING,
    header::CONTENT_LANGUAGE,
    header::CONTENT_LOCATION,
    header::CONTENT_DISPOSITION,
    header::TRANSFER_ENCODING,
    header::TRAILER,
    header::EXPECT,
];

/// The user's headers, with the fetcher's agent and any headers that the fetcher was given.
pub(crate) fn merge(own: &HeaderMap, fetchers: &HeaderMap) -> HeaderMap {
    let mut headers = own.clone();
    for (name, value) in fetchers {
        // Only the user's client knows what it can decode.
        let is_default =
            (name == header::ACCEPT || name == header::ACCEPT_ENCODING) && !value.is_sensitive();
        if name == header::USER_AGENT {
            headers.insert(name, value.clone());
        } else if !is_default && !own.contains_key(name) {
            headers.append(name, value.clone());
        }
    }
    headers
}

/// Makes way for the fetcher's signature, since a mix of two would verify nowhere.
pub(crate) fn drop_signature(headers: &mut HeaderMap) {
    for name in ["signature", "signature-input", "signature-agent"] {
        headers.remove(name);
    }
}

/// Removes what was meant for the first origin alone.
pub(crate) fn drop_credentials(headers: &mut HeaderMap) {
    let sensitive = headers.iter().filter(|(_, value)| value.is_sensitive());
    let sensitive = sensitive.map(|(name, _)| name.clone()).collect::<Vec<_>>();
    for name in sensitive.into_iter().chain(CREDENTIALS).chain([header::HOST]) {
        headers.remove(name);
    }
}

pub(crate) fn drop_those_of_body(headers: &mut HeaderMap) {
    for name in OF_BODY {
        headers.remove(name);
    }
}
