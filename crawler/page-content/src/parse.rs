//! From HTML or XHTML to trees of a bounded size.

use std::cell::{Cell, Ref};

use ego_tree::NodeId;
use html5ever::interface::Tracer;
use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, Parser};
use scraper::{Html, HtmlTreeSink, Node};
use xml5ever::driver::{XmlParseOpts, XmlParser};

use crate::error::{Error, MAX_ATTRIBUTES, MAX_DEPTH, MAX_NODES};
use crate::format::Format;

/// The limits are checked at the first tag after so many bytes.
const STEP: usize = 4096;
/// The nodes that any page may have, beyond one for every two bytes.
const SPARE_NODES: usize = 100_000;
/// The parser searches all open elements for many a tag, so this bounds tags times their depth.
const MAX_WORK: usize = 500_000_000;

/// The tree of as much of `source` as the limits allow. The rest stays in `source`.
pub(crate) fn parse(source: &mut &str, format: Format) -> (Html, Result<(), Error>) {
    let sink = HtmlTreeSink::new(Html::new_document());
    if format == Format::Xhtml {
        let parser = xml5ever::driver::parse_document(sink, XmlParseOpts::default());
        return feed(
            parser,
            |parser: &XmlParser<_>| parser.tokenizer.sink.sink.0.borrow(),
            |_| STEP,
            source,
        );
    }
    let mut options = ParseOpts::default();
    // No script runs, so what `noscript` holds is markup.
    options.tree_builder.scripting_enabled = false;
    let parser = html5ever::parse_document(sink, options);
    feed(parser, |parser: &Parser<_>| parser.tokenizer.sink.sink.0.borrow(), step, source)
}

/// How far to go before the next check. Any few bytes may copy all the formatting elements that are open.
fn step(parser: &Parser<HtmlTreeSink>) -> usize {
    struct Open<'a>(Ref<'a, Html>, Cell<usize>);

    impl Tracer for Open<'_> {
        type Handle = NodeId;

        fn trace_handle(&self, id: &NodeId) {
            let element = self.0.tree.get(*id).and_then(|node| node.value().as_element());
            self.1.update(|size| size + 1 + element.map_or(0, |it| it.attrs.len() / 2));
        }
    }

    let open = Open(parser.tokenizer.sink.sink.0.borrow(), Cell::new(1));
    parser.tokenizer.sink.trace_handles(&open);
    STEP.min(8 * SPARE_NODES / open.1.get())
}

/// The document, unless it is over a limit.
pub(crate) fn parse_whole(mut source: &str, format: Format) -> Result<Html, Error> {
    let is_over = |tag: &str| tag.len() > 2 * MAX_ATTRIBUTES && attributes(tag) > MAX_ATTRIBUTES;
    if source.split('>').any(is_over) {
        return Err(Error::TooManyAttributes);
    }
    let (html, result) = parse(&mut source, format);
    result.map(|()| html)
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

fn feed<P: TendrilSink<html5ever::tendril::fmt::UTF8, Output = Html>>(
    mut parser: P,
    so_far: impl Fn(&P) -> Ref<'_, Html>,
    step: impl Fn(&P) -> usize,
    source: &mut &str,
) -> (Html, Result<(), Error>) {
    // Formatting tags are opened again in each paragraph, so a small page can make a large tree.
    let most = MAX_NODES.min(SPARE_NODES + source.len() / 2);
    let (mut work, mut counted, mut attributes) = (0, 0, 0);
    let mut result = Ok(());
    while !source.is_empty() && result.is_ok() {
        let step = step(&parser).max(1);
        let next_tag = source.bytes().skip(step).position(|byte| byte == b'<');
        let (piece, rest) = source.split_at(next_tag.map_or(source.len(), |at| step + at));
        parser.process(piece.into());
        *source = rest;

        let document = so_far(&parser);
        let count = document.tree.nodes().len();
        let added =
            document.tree.values().rev().take(count - std::mem::replace(&mut counted, count));
        attributes += added.filter_map(Node::as_element).map(|it| it.attrs.len()).sum::<usize>();
        let depth =
            document.tree.nodes().next_back().map_or(0, |newest| newest.ancestors().count());
        work += depth * piece.bytes().filter(|byte| *byte == b'<').count();
        if count + attributes / 2 > most {
            result = Err(Error::TooManyNodes);
        } else if depth > MAX_DEPTH || work > MAX_WORK {
            result = Err(Error::TooDeep);
        }
    }
    (parser.finish(), result)
}
