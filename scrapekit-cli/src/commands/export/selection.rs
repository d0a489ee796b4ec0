//! Which pages an export takes.

use polite_crawl::{Body, Patterns, Reader};
use polite_fetch::{Purpose, Purposes};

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
    /// For content, fields and files: leave out pages whose site refused this purpose (search, ai-input or ai-train); repeatable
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

    pub(super) fn has(&self, url: &str) -> bool {
        self.patterns.allows(url)
    }

    /// Whether it is among the [`bodies`](Self::bodies).
    pub(super) fn takes(&self, body: &Body) -> bool {
        self.has(&body.page().url) && !self.is_reserved(body) && body.is_archived()
    }

    fn is_reserved(&self, body: &Body) -> bool {
        !(body.page().reserved & self.purposes).is_empty()
    }

    /// The chosen 2xx pages that are archived. At its end it says how many others there were.
    pub(super) fn bodies(
        &self,
        reader: &Reader,
    ) -> Result<impl Iterator<Item = Result<Body, Failure>>, Failure> {
        require_archive(reader)?;
        let mut bodies = reader.bodies();
        let (mut missing, mut reserved) = (0, 0);
        let next = move || {
            for body in bodies.by_ref() {
                match body {
                    Ok(body) if !self.has(&body.page().url) => {}
                    Ok(body) if self.is_reserved(&body) => reserved += 1,
                    Ok(body) if !body.is_archived() => missing += 1,
                    other => return Some(other.map_err(Failure::from)),
                }
            }
            if missing > 0 {
                let pages = counted(missing, "page");
                say(format_args!("note: left out {pages} fetched with --no-archive"));
            }
            if !self.purposes.is_empty() {
                let pages = counted(reserved, "page");
                say(format_args!("note: left out {pages} reserved against {}", self.purposes));
            }
            None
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
