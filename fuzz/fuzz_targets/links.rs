//! The link extractor against html5ever, and on any bytes in any encoding.

#![no_main]

#[path = "../../crawler/page-links/tests/oracle/mod.rs"]
mod oracle;

use std::collections::BTreeSet;

use libfuzzer_sys::fuzz_target;
use page_links::{Document, Extractor, Glance};
use url::Url;

/// Where the two may differ: see the crate's README. The oracle reads only the usual refresh.
const UNCOMPARED: [&str; 5] = ["<svg", "<math", "<frame", "<template", "refresh"];

fuzz_target!(|input: &[u8]| {
    let url: Url = "https://example.com/docs/v2/page?q".parse().unwrap();
    let types = ["", "text/css", "application/xhtml+xml", "text/html;charset=sjis"];
    let content_type = types[input.len() % types.len()];
    let document = Document::new(&url, input)
        .content_type(Some(content_type))
        .refresh_header(input)
        .link_header(input)
        .manifest(true);
    let extractor = Extractor::new("bot").assets(true);
    let page = extractor.read(&document);
    let outline = extractor.outline(&document);
    let sound = outline.references().iter().filter(|reference| reference.fault().is_none());
    let outlined: BTreeSet<_> = sound.map(|reference| reference.url()).collect();
    let may_have_template =
        input.contains(&0) || input.to_ascii_lowercase().windows(8).any(|it| it == b"template");
    for link in page.links() {
        assert!(outlined.contains(link.url()) || may_have_template, "{link:?}");
        assert!(link.url().starts_with("http") && !link.url().contains('#'), "{link:?}");
    }

    for located in [None, Some("file")] {
        let rewritten = extractor.rewrite(&document, |_| located.map(Into::into)).unwrap();
        assert!(located.is_none() || rewritten.len() <= 4 * input.len());
    }

    let glance = Glance::at(Some("text/html"), input, 100).unwrap();
    assert!(glance.text.len() <= 2 * input.len());

    // The end of a page is read tag by tag, and all before it is skimmed.
    let padding = " ".repeat(input.len() % 2 * 80);
    let html = String::from_utf8_lossy(input).into_owned() + &padding;
    let lower = html.to_ascii_lowercase();
    // Entities in `rel` are not decoded, and a `srcdoc` obeys its own robots meta tag.
    let has_both = |one, other| lower.contains(one) && lower.contains(other);
    let may_differ = has_both("rel", "&") || has_both("srcdoc", "<meta");
    // A title is cut at 2,000 bytes.
    if html.len() <= 2000 && !may_differ && !UNCOMPARED.iter().any(|word| lower.contains(word)) {
        assert_eq!(oracle::ours(&url, &html), oracle::theirs(&url, &html), "{html:?}");
    }
});
