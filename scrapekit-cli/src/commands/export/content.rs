//! `export content`.

use std::cell::Cell;
use std::path::Path;

use page_content::{Content, Format, Metadata, Part};
use polite_crawl::{Body, PageRecord};
use serde_json::{Value, json};

use super::corpus::Corpus;
use super::digests::Digests;
use super::{Export, documents};
use crate::failure::Failure;
use crate::output::{counted, say};

#[derive(Debug, clap::Args)]
#[group(id = "content")]
pub(super) struct Args {
    /// Give plain text in place of Markdown
    #[arg(long, help_heading = "For content")]
    pub(super) text: bool,
    /// Keep navigation, banners and footers
    #[arg(long, help_heading = "For content")]
    pub(super) whole_page: bool,
    /// Keep the pages that say noindex, and those that repeat an earlier one
    #[arg(long, help_heading = "For content")]
    pub(super) all: bool,
}

/// What is made of a document.
struct Extracted {
    metadata: Metadata,
    content: String,
    /// Unless repeats are kept.
    digest: Option<[u8; 16]>,
    needs_script: bool,
}

/// Pages of one kind, for a line on standard error.
#[derive(Default)]
struct Count {
    pages: Cell<u64>,
    first: std::cell::OnceCell<String>,
}

impl Count {
    fn add(&self, page: &PageRecord) {
        self.pages.set(self.pages.get() + 1);
        self.first.get_or_init(|| page.url.clone());
    }

    fn report(&self, noun: &str, sentence: impl Fn(String, &str) -> String) {
        if let Some(first) = self.first.get() {
            say(sentence(counted(self.pages.get(), noun), first));
        }
    }
}

/// Returns whether every page could be read.
pub(super) fn run(export: Export<'_>, args: &Args, dir: Option<&Path>) -> Result<bool, Failure> {
    let bodies = export.selection.bodies(export.reader, export.reader.shown_bodies())?;
    let heeds_noindex = !args.all && !all_say_noindex(&export)?;
    let (name, extension) = if args.text { ("text", "txt") } else { ("markdown", "md") };
    let corpus = dir.map(|dir| Corpus::open(dir, extension)).transpose()?;
    let name = if corpus.is_some() { "file" } else { name };
    let columns = [
        "url",
        "title",
        "language",
        "time",
        name,
        "author",
        "published",
        "description",
        "canonical",
    ];
    let mut out = export.format.start(export.out, &columns)?.keep_lines();

    let [others, unindexed, repeats, scripted, blank] = std::array::from_fn(|_| Count::default());
    let leave_out = |page: &PageRecord, count: &Count| {
        count.add(page);
        corpus.as_ref().map_or(Ok(()), |corpus| corpus.remove(&page.url))
    };
    let choose = |body: Body| match body.page() {
        page if !documents::has_format(&body, Format::is_document) => {
            leave_out(page, &others).map(|()| None)
        }
        page if heeds_noindex && page.noindex => leave_out(page, &unindexed).map(|()| None),
        _ => Ok(Some(body)),
    };
    let chosen = bodies.filter_map(|body| body.and_then(choose).transpose());
    let extract = |body: &[u8], content_type: Option<&str>, url: &_| {
        let part = if args.whole_page { Part::Whole } else { Part::Main };
        let content = Content::read(body, content_type, url, part)?;
        Ok(Extracted {
            metadata: content.metadata().clone(),
            content: if args.text { content.text() } else { content.markdown() },
            digest: (!args.all).then(|| content.digest()),
            needs_script: content.needs_script(),
        })
    };
    let mut seen = Digests::new()?;
    let is_whole = documents::extract(chosen, extract, |page, extracted| {
        if extracted.needs_script {
            if page.rendered { &blank } else { &scripted }.add(page);
        }
        if let Some(digest) = extracted.digest
            && !seen.insert(digest)?
        {
            return leave_out(page, &repeats);
        }
        let mut record = head(page, extracted.metadata);
        record[name] = match &corpus {
            Some(corpus) => {
                corpus.write(&page.url, &record, &extracted.content)?.display().to_string().into()
            }
            None => extracted.content.into(),
        };
        out.record(&record)
    })?;
    out.finish()?;

    others.report("file", |files, first| {
        format!("note: left out {files} other than HTML, PDF or text, such as {first}")
    });
    unindexed.report("page", |pages, first| {
        format!("note: left out {pages} marked noindex, such as {first}; --all keeps them")
    });
    repeats.report("page", |pages, first| format!("note: left out {pages} with the content of an earlier one, such as {first}; --all keeps them"));
    scripted.report("page", |pages, first| {
        format!("warning: found no text without JavaScript on {pages}, such as {first}; crawl with --render")
    });
    blank.report("page", |pages, first| {
        format!("warning: a browser showed no text on {pages}, such as {first}")
    });
    if let Some(corpus) = corpus {
        corpus.remove_gone(export.reader, export.selection)?;
    }
    Ok(is_whole)
}

/// As on a site that is not yet public. Where there are pages, other documents have no say.
fn all_say_noindex(export: &Export<'_>) -> Result<bool, Failure> {
    let (mut has_page, mut has_indexed) = (false, false);
    for body in export.reader.shown_bodies() {
        let body = body?;
        if !export.selection.takes(&body) || !documents::has_format(&body, Format::is_document) {
            continue;
        }
        let is_page = documents::has_format(&body, Format::is_html);
        if is_page && !body.page().noindex {
            return Ok(false);
        }
        has_page |= is_page;
        has_indexed |= !body.page().noindex;
    }
    Ok(has_page || !has_indexed)
}

/// The fields before the content, which are also a file's front matter.
fn head(page: &PageRecord, metadata: Metadata) -> Value {
    json!({
        "url": page.url,
        "title": metadata.title,
        "language": metadata.language,
        "time": page.time.map(|time| humantime::format_rfc3339_millis(time).to_string()),
        "author": metadata.author,
        "published": metadata.published,
        "description": metadata.description,
        "canonical": metadata.canonical,
    })
}
