//! No sitemap causes a panic, and each URL in one is whole.

#![no_main]

use libfuzzer_sys::fuzz_target;
use page_links::{Sitemap, SitemapFormat};
use url::Url;

fuzz_target!(|input: &[u8]| {
    let url: Url = "https://example.com/maps/sitemap.xml".parse().unwrap();
    SitemapFormat::of(input);
    let sitemap = Sitemap::parse(&url, input);
    for found in sitemap.pages().iter().chain(sitemap.sitemaps()) {
        let parsed: Url = found.parse().unwrap();
        assert!(matches!(parsed.scheme(), "http" | "https") && parsed.fragment().is_none());
    }
});
