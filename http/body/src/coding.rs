//! What the head of an answer says about the form of its body.

use http::{HeaderMap, HeaderName, header};

/// Why a body cannot be decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It is not in the coding that its head names, or that coding is not supported.
    #[error("the body cannot be decoded: {0}")]
    Undecodable(String),
    /// It is over the [limit](crate::Decoder::new).
    #[error("the body is over the limit between its codings")]
    TooLarge,
    /// It ends within a coding.
    #[error("the body is cut short")]
    CutShort,
}

/// Each coding can multiply the size, and needs memory of its own.
const MAX_CODINGS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

fn names(headers: &HeaderMap, header: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(header).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim)
}

/// The body's codings, in the order in which they were applied.
pub(crate) fn codings(headers: &HeaderMap) -> Result<Vec<Coding>, Error> {
    let mut codings = Vec::new();
    let content = names(headers, header::CONTENT_ENCODING);
    for name in content.chain(names(headers, header::TRANSFER_ENCODING)) {
        let is = |known: &str| name.eq_ignore_ascii_case(known);
        codings.push(match name {
            _ if is("gzip") || is("x-gzip") => Coding::Gzip,
            _ if is("deflate") => Coding::Deflate,
            _ if is("br") => Coding::Brotli,
            _ if is("zstd") => Coding::Zstd,
            _ if is("compress") => return Err(undecodable("compress was not asked for")),
            // Servers write "none" or a charset here, and browsers take no notice.
            _ => continue,
        });
        if codings.len() > MAX_CODINGS {
            return Err(undecodable(&format!("it has more than {MAX_CODINGS} codings")));
        }
    }
    Ok(codings)
}

/// Whether the body has a coding that can be undone.
pub fn is_encoded(headers: &HeaderMap) -> bool {
    codings(headers).is_ok_and(|codings| !codings.is_empty())
}

/// The `Content-Length`, if it is a number.
pub fn stated_length(headers: &HeaderMap) -> Option<u64> {
    headers.get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// Whether a body that ended without an error after `length` bytes is all that the server meant to
/// send. One that ends only with its connection may have been cut.
pub fn is_whole(headers: &HeaderMap, length: u64) -> bool {
    stated_length(headers) == Some(length)
        || names(headers, header::TRANSFER_ENCODING)
            .any(|name| name.eq_ignore_ascii_case("chunked"))
}

pub(super) fn undecodable(why: &str) -> Error {
    Error::Undecodable(why.into())
}
