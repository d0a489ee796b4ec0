//! The text of a PDF, as hayro draws it.

mod streams;
mod typesetter;

use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use hayro_interpret::hayro_syntax::object::{Array, Dict, Stream};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::{Affine, Rect};
use hayro_interpret::{Context, InterpreterCache, InterpreterSettings, interpret_page};
use memchr::memmem;
use unicode_bidi::ParagraphBidiInfo;

use self::streams::Budget;
use self::typesetter::Typesetter;
use crate::element::collapse;
use crate::error::Error;
use crate::metadata::Metadata;
use crate::tree::{Kind, Node};

const MAX_TIME: Duration = Duration::from_secs(20);

pub(crate) fn read(bytes: &[u8]) -> Result<(Node, Metadata), Error> {
    // The typesetter can stop hayro only by unwinding, with the cause.
    catch_unwind(|| interpret(bytes))
        .unwrap_or_else(|cause| Err(cause.downcast().map_or(Error::Damaged, |error| *error)))
}

/// hayro mends what it can without a word, and so would give a part of the text as the whole.
fn interpret(bytes: &[u8]) -> Result<(Node, Metadata), Error> {
    let deadline = Instant::now() + MAX_TIME;
    let end = memmem::rfind(bytes, b"%%EOF").ok_or(Error::Damaged)?;
    if memmem::find(&bytes[end..], b" obj").is_some() {
        return Err(Error::Damaged);
    }
    Budget::new(deadline).check_file(bytes)?;
    let pdf = Pdf::new(bytes.to_vec()).map_err(|cause| match cause {
        LoadPdfError::Decryption(_) => Error::Encrypted,
        LoadPdfError::Invalid => Error::Damaged,
    })?;
    Budget::new(deadline).check_objects(&pdf)?;
    let catalog = pdf.xref().get::<Dict<'_>>(pdf.xref().root_id());
    let count = catalog.and_then(|it| it.get::<Dict<'_>>(b"Pages")?.get::<usize>(b"Count"));
    if pdf.pages().len() < count.unwrap_or(1) {
        return Err(Error::Damaged);
    }

    let (cache, mut budget) = (InterpreterCache::new(), Budget::new(deadline));
    let mut typesetter = Typesetter::new(deadline);
    for page in pdf.pages().iter() {
        budget.check_page(&contents(page)?)?;
        let everywhere = Rect::new(-1e5, -1e5, 1e5, 1e5);
        let mut context = Context::new(
            Affine::IDENTITY,
            everywhere,
            &cache,
            pdf.xref(),
            InterpreterSettings::default(),
        );
        interpret_page(page, &mut context, &mut typesetter);
        typesetter.end_page();
    }
    let declared = pdf.metadata();
    let metadata = Metadata {
        title: string(&declared.title),
        author: string(&declared.author),
        ..Metadata::default()
    };
    Ok((tree(&typesetter.into_text())?, metadata))
}

fn contents<'a>(page: &Page<'a>) -> Result<Vec<Stream<'a>>, Error> {
    let page = page.raw();
    match (page.get::<Stream<'_>>(b"Contents"), page.get::<Array<'_>>(b"Contents")) {
        (Some(one), _) => Ok(vec![one]),
        (_, Some(many)) => Ok(many.iter().collect()),
        _ if page.get_ref(b"Contents").is_some() => Err(Error::Damaged),
        _ => Ok(Vec::new()),
    }
}

/// Fails if most glyphs do not say which characters they are.
fn tree(text: &str) -> Result<Node, Error> {
    if text.chars().filter(|c| c.is_alphanumeric()).count()
        <= text.matches(char::REPLACEMENT_CHARACTER).count()
    {
        return Err(Error::NoText);
    }
    let paragraph = |text: &str| {
        let lines = text
            .lines()
            .flat_map(|line| [Node::text(in_reading_order(line)), Node::leaf(Kind::Break)]);
        Node::new(Kind::Paragraph, lines.collect())
    };
    Ok(Node::of_blocks(Kind::Group, text.split("\n\n").map(paragraph).collect()))
}

/// Arabic and Hebrew are drawn from left to right like all else, which is backwards.
fn in_reading_order(line: &str) -> String {
    if line.is_ascii() {
        line.into()
    } else {
        ParagraphBidiInfo::new(line, None).reorder_line(0..line.len()).into()
    }
}

/// It is UTF-16 or UTF-8 after a byte-order mark, and else much like Latin-1.
fn string(bytes: &Option<Box<[u8]>>) -> Option<String> {
    let text = encoding_rs::WINDOWS_1252.decode(bytes.as_ref()?).0.replace('\0', "");
    Some(collapse(&text)).filter(|text| !text.is_empty())
}
