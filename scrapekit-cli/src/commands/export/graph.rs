//! `export pages`, `links` and `broken`, which need no archive.

use polite_crawl::Reason;
use serde_json::json;

use super::Export;
use crate::advice;
use crate::failure::Failure;

const PAGE_COLUMNS: &[&str] = &[
    "url",
    "outcome",
    "status",
    "content_type",
    "title",
    "depth",
    "referrer",
    "error",
    "change",
    "reason",
    "attempts",
    "bytes",
    "redirect",
    "nofollow",
    "noindex",
    "noarchive",
    "time",
    "reserved",
    "cause",
    "rendered",
];

pub(super) fn pages(Export { reader, selection, format, out }: Export<'_>) -> Result<(), Failure> {
    let mut out = format.start(out, PAGE_COLUMNS)?;
    for page in reader.pages() {
        let page = page?;
        if selection.has(&page.url) {
            out.record(&advice::page(page))?;
        }
    }
    out.finish()
}

pub(super) fn links(Export { reader, selection, format, out }: Export<'_>) -> Result<(), Failure> {
    let mut out = format.start(out, &["from", "to", "nofollow", "rel_nofollow"])?;
    for link in reader.links() {
        let link = link?;
        if selection.has(&link.from) {
            out.record(&link)?;
        }
    }
    out.finish()
}

pub(super) fn broken(Export { reader, selection, format, out }: Export<'_>) -> Result<(), Failure> {
    let mut out = format.start(out, &["from", "to", "status", "error", "final_url", "cause"])?;
    for found in reader.broken_links() {
        let (link, page) = found?;
        let page = advice::page(page);
        if selection.has(&link.from) {
            out.record(&json!({
                "from": link.from,
                "to": link.to,
                "status": page.status,
                "error": page.error,
                "final_url": page.url,
                "cause": page.cause.as_ref().map(Reason::cause),
            }))?;
        }
    }
    out.finish()
}
