//! `export fields`.

use std::iter;

use page_content::{Document, Field, Format, Selector};
use serde_json::{Map, Value, json};
use sha1::{Digest, Sha1};

use super::digests::Digests;
use super::{Export, documents};
use crate::failure::Failure;
use crate::output::say;

/// The memory for the records of one page, which a small page could multiply into gigabytes.
const ROOM: usize = 8 << 20;
const ROOM_PER_BYTE: usize = 32;
const MAX_ROOM: usize = 128 << 20;

#[derive(Debug, clap::Args)]
#[group(id = "fields")]
pub(super) struct Args {
    /// The text of the first match of a CSS selector, an attribute (SELECTOR@attr) or JSON-LD (ld:Product.sku); NAME[] takes all matches; repeatable
    #[arg(long, value_name = "NAME=SELECTOR", help_heading = "For fields")]
    pub(super) field: Vec<String>,
    /// Print a record for each element that matches, and look for the fields inside it
    #[arg(long, value_name = "SELECTOR", help_heading = "For fields")]
    pub(super) each: Option<String>,
    /// Leave out a record whose fields repeat an earlier one's
    #[arg(long, help_heading = "For fields")]
    pub(super) unique: bool,
}

/// What to take from each page.
struct Query<'a> {
    each: Option<Selector>,
    /// `url`, and then the name of each field.
    columns: Vec<&'a str>,
    fields: Vec<Field>,
}

impl<'a> Query<'a> {
    fn new(args: &'a Args) -> Result<Self, Failure> {
        if args.field.is_empty() {
            return Err(Failure::usage("export fields needs at least one --field NAME=SELECTOR"));
        }
        let each = args.each.as_deref().map(|text| {
            text.parse().map_err(|cause| Failure::Usage(format!("--each '{text}': {cause}")))
        });
        let mut query = Self { each: each.transpose()?, columns: vec!["url"], fields: Vec::new() };
        for text in &args.field {
            let wrong = |cause| Failure::Usage(format!("--field '{text}': {cause}"));
            query.add(text).map_err(wrong)?;
        }
        Ok(query)
    }

    fn add(&mut self, text: &'a str) -> Result<(), String> {
        let (name, field) = text.split_once('=').unwrap_or_default();
        let list = name.trim().strip_suffix("[]");
        match list.unwrap_or(name).trim() {
            "" => return Err("write it as NAME=SELECTOR".into()),
            "url" => return Err("each record has the page's url, so choose another name".into()),
            name if self.columns.contains(&name) => {
                return Err(format!("the name {name} is given twice"));
            }
            name => self.columns.push(name),
        }
        let field = field.parse::<Field>().map_err(|cause| cause.to_string())?;
        self.fields.push(if list.is_some() { field.all() } else { field });
        Ok(())
    }
}

/// Returns whether every page could be read.
pub(super) fn run(export: Export<'_>, args: &Args) -> Result<bool, Failure> {
    let query = Query::new(args)?;
    let bodies = export.selection.bodies(export.reader, export.reader.shown_bodies())?;
    let bodies = bodies
        .filter(|body| body.as_ref().map_or(true, |it| documents::has_format(it, Format::is_html)));
    let mut out = export.format.start(export.out, &query.columns)?.join_lists_by("; ");
    let mut is_empty = true;
    let mut seen = args.unique.then(Digests::new).transpose()?;
    let extract = |body: &[u8], content_type: Option<&str>, url: &_| {
        let room = (ROOM + ROOM_PER_BYTE * body.len()).min(MAX_ROOM);
        Document::parse(body, content_type, url)?.records_within(
            query.each.as_ref(),
            &query.fields,
            room,
        )
    };
    let is_whole = documents::extract(bodies, extract, |page, records| {
        is_empty &= records.is_empty();
        records.into_iter().try_for_each(|values| {
            if let Some(seen) = &mut seen
                && !seen.insert(Sha1::digest(json!(values).to_string()))?
            {
                return Ok(());
            }
            let names = query.columns.iter().map(|&name| name.to_owned());
            let values =
                iter::once(page.url.as_str().into()).chain(values.into_iter().map(Value::from));
            out.record(&names.zip(values).collect::<Map<_, _>>())
        })
    })?;
    if is_empty {
        say("note: no page has any of these fields");
    }
    out.finish().map(|()| is_whole)
}
