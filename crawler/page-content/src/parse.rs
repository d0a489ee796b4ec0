//! From HTML to trees of a bounded size.

use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, Parser, parse_document};
use scraper::{Html, HtmlTreeSink};

use crate::error::{Error, MAX_ATTRIBUTES, MAX_DEPTH, MAX_NODES};

/// The limits are checked at the first tag after so many bytes.
const STEP: usize = 4096;

/// Calls `take` with the document, or with each part of one that is over the limits.
pub(crate) fn parse(mut html: &str, mut take: impl FnMut(&Html)) {
    while !html.is_empty() {
        let mut parser = parser();
        // What is over a limit stays in `html`, for the next part.
        let _ = feed(&mut parser, &mut html);
        take(&parser.finish());
    }
}

/// The document, unless it is over a limit.
pub(crate) fn parse_whole(mut html: &str) -> Result<Html, Error> {
    if html.split('>').any(|tag| tag.len() > 2 * MAX_ATTRIBUTES && attributes(tag) > MAX_ATTRIBUTES)
    {
        return Err(Error::TooManyAttributes);
    }
    let mut parser = parser();
    feed(&mut parser, &mut html)?;
    Ok(parser.finish())
}

/// About how many attributes the tag at the end of `text` has: its words outside of quotes.
fn attributes(text: &str) -> usize {
    let tag = text.rsplit_once('<').map_or("", |(_, tag)| tag);
    if !tag.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return 0;
    }
    let outside = |quote| tag.split(quote).step_by(2).flat_map(str::split_ascii_whitespace).count();
    outside('"').min(outside('\''))
}

fn parser() -> Parser<HtmlTreeSink> {
    let mut options = ParseOpts::default();
    // No script runs, so what `noscript` holds is markup.
    options.tree_builder.scripting_enabled = false;
    parse_document(HtmlTreeSink::new(Html::new_document()), options)
}

fn feed(parser: &mut Parser<HtmlTreeSink>, html: &mut &str) -> Result<(), Error> {
    while !html.is_empty() {
        let next_tag = html.bytes().skip(STEP).position(|byte| byte == b'<');
        let (piece, rest) = html.split_at(next_tag.map_or(html.len(), |at| STEP + at));
        parser.process(piece.into());
        *html = rest;

        let document = parser.tokenizer.sink.sink.0.borrow();
        let mut nodes = document.tree.nodes();
        if nodes.len() > MAX_NODES {
            return Err(Error::TooManyNodes);
        }
        if nodes.next_back().is_some_and(|newest| newest.ancestors().nth(MAX_DEPTH).is_some()) {
            return Err(Error::TooDeep);
        }
    }
    Ok(())
}
