//! From a place in decoded text back to the place where it is written.
//!
//! Each of these functions must be given its places in order, and so takes linear time in all.

use encoding_rs::Encoding;

/// For the text that `written` is without its entities.
pub(crate) fn before_unescaping(written: &str) -> impl FnMut(usize) -> usize {
    // An entity can only be the start of a piece that runs from one `&` to the next.
    let mut ends = written.match_indices('&').map(|(at, _)| at).chain([written.len()]);
    let (mut read, mut decoded) = (0, 0);
    move |place| {
        while decoded < place
            && let Some(end) = ends.next()
        {
            decoded += htmlize::unescape_attribute(&written[read..end]).len();
            read = end;
        }
        read.saturating_sub(decoded.saturating_sub(place))
    }
}

/// For the UTF-8 that `written` is decoded to.
pub(crate) fn before_decoding(
    written: &[u8],
    encoding: &'static Encoding,
) -> impl FnMut(usize) -> usize {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let (mut read, mut decoded) = (0, 0);
    move |place| {
        while decoded < place
            && let Some(byte) = written.get(read..=read)
        {
            read += 1;
            decoded += decoder.decode_to_utf8(byte, &mut [0; 32], read == written.len()).2;
        }
        // The byte that shows a sequence to be malformed may be the next character itself.
        read.saturating_sub(decoded.saturating_sub(place))
    }
}
