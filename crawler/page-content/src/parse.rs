//! From HTML to trees of a bounded size.

use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, Parser, parse_document};
use scraper::{Html, HtmlTreeSink};

/// The parser searches all open elements for many a tag, so deep nesting takes quadratic time.
const MAX_DEPTH: usize = 512;
const MAX_NODES: usize = 1_000_000;
/// The limits are checked at the first tag after so many bytes.
const STEP: usize = 4096;

/// Calls `take` with the document, or with each part of one that is over the limits.
pub(crate) fn parse(mut html: &str, mut take: impl FnMut(&Html)) {
    while !html.is_empty() {
        let sink = HtmlTreeSink::new(Html::new_document());
        let mut parser = parse_document(sink, ParseOpts::default());
        while !html.is_empty() && !is_full(&parser) {
            let next_tag = html.bytes().skip(STEP).position(|byte| byte == b'<');
            let (piece, rest) = html.split_at(next_tag.map_or(html.len(), |at| STEP + at));
            parser.process(piece.into());
            html = rest;
        }
        take(&parser.finish());
    }
}

fn is_full(parser: &Parser<HtmlTreeSink>) -> bool {
    let document = parser.tokenizer.sink.sink.0.borrow();
    let mut nodes = document.tree.nodes();
    nodes.len() > MAX_NODES
        || nodes.next_back().is_some_and(|newest| newest.ancestors().nth(MAX_DEPTH).is_some())
}
