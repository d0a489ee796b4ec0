//! Which pages an export takes.

use polite_crawl::{Body, Outcome, PageRecord, Patterns, Reader};
use polite_fetch::{Purpose, Purposes, SiteFile};

use crate::failure::Failure;
use crate::output::{counted, say};

#[derive(Debug, clap::Args)]
#[group(id = "selection")]
pub(super) struct Args {
    /// Take only pages whose URL matches one of these, or the links on such pages; repeatable
    #[arg(long, value_name = "REGEX")]
    include: Vec<String>,
    /// Leave out pages whose URL matches, or the links on such pages; repeatable
    #[arg(long, value_name = "REGEX")]
    exclude: Vec<String>,
    /// For content, fields, files and wacz: leave out pages whose site refused this purpose (search, ai-input or ai-train); repeatable [default: the crawl's]
    #[arg(long, value_name = "PURPOSE", value_delimiter = ',')]
    pub(super) purpose: Vec<Purpose>,
}

pub(super) struct Selection {
    patterns: Patterns,
    purposes: Purposes,
}

impl Selection {
    pub(super) fn new(args: &Args) -> Result<Self, Failure> {
        let patterns = Patterns::compile(&args.include, &args.exclude)?;
        Ok(Self { patterns, purposes: args.purpose.iter().copied().collect() })
    }

    /// Takes the crawl's purposes if none was given.
    pub(super) fn settle_purposes(&mut self, reader: &Reader) -> Result<(), Failure> {
        if self.purposes.is_empty() {
            self.purposes = reader.purposes()?;
        }
        Ok(())
    }

    pub(super) fn has(&self, url: &str) -> bool {
        self.patterns.allows(url)
    }

    /// Whether it is among the [`bodies`](Self::bodies).
    pub(super) fn takes(&self, body: &Body) -> bool {
        self.has(&body.page().url) && !self.is_reserved(body.page()) && body.is_archived()
    }

    pub(super) fn is_reserved(&self, page: &PageRecord) -> bool {
        !(page.reserved & self.purposes).is_empty()
    }

    /// Says how many pages the purposes leave out, and of how many the crawl cannot know.
    pub(super) fn report_reserved(&self, reader: &Reader) -> Result<(), Failure> {
        if self.purposes.is_empty() {
            return Ok(());
        }
        let (mut reserved, mut unasked) = (0, 0);
        for page in reader.pages() {
            let page = page?;
            let has_body = matches!(page.status, Some(200..300));
            if self.has(&page.url) && self.is_reserved(&page) {
                reserved += u64::from(has_body || page.outcome == Outcome::Blocked);
            } else if self.has(&page.url) {
                unasked += u64::from(has_body && !page.asked_tdmrep);
            }
        }
        let (reserved, purposes) = (counted(reserved, "page"), self.purposes);
        say(format_args!("note: left out {reserved} reserved against {purposes}"));
        if unasked > 0 && SiteFile::TdmRep.is_read_for(purposes) {
            say(format_args!(
                "warning: the crawl did not ask for {} before {}, so what is reserved only there is not left out. \
                 To mend that, run the crawl with --refresh --purpose ai-train.",
                SiteFile::TdmRep.path(),
                counted(unasked, "page")
            ));
        }
        Ok(())
    }

    /// Those of the reader's `bodies` that are chosen and archived. At its end it says how many others there were.
    pub(super) fn bodies(
        &self,
        reader: &Reader,
        mut bodies: impl Iterator<Item = polite_crawl::Result<Body>>,
    ) -> Result<impl Iterator<Item = Result<Body, Failure>>, Failure> {
        require_archive(reader)?;
        let mut missing = 0;
        let next = move || {
            for body in bodies.by_ref() {
                match body {
                    Ok(body) if !self.has(&body.page().url) || self.is_reserved(body.page()) => {}
                    Ok(body) if !body.is_archived() => missing += 1,
                    other => return Some(other.map_err(Failure::from)),
                }
            }
            if missing > 0 {
                let pages = counted(missing, "page");
                say(format_args!("note: left out {pages} fetched with --no-archive"));
            }
            self.report_reserved(reader).err().map(Err)
        };
        Ok(std::iter::from_fn(next).fuse())
    }
}

/// Fails if the crawl has 2xx pages, and the body of none.
pub(super) fn require_archive(reader: &Reader) -> Result<(), Failure> {
    let mut has_pages = false;
    for body in reader.bodies() {
        if body?.is_archived() {
            return Ok(());
        }
        has_pages = true;
    }
    if has_pages {
        return Err(Failure::fatal(
            "the crawl was made with --no-archive, so it has no bodies to export; \
             crawl into a new folder without that flag",
        ));
    }
    Ok(())
}
