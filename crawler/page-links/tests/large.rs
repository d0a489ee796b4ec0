//! Inputs of 10 MiB that repeat one thing. In quadratic time none of these would finish.

use page_links::{Extractor, Page, Sitemap};

const SIZE: usize = 10 << 20;

fn read(html: &str) -> Page {
    let url = "http://h/".parse().unwrap();
    Extractor::new("bot").assets(true).page(&url, Some("text/html"), html.as_bytes())
}

fn fill(unit: &str) -> String {
    unit.repeat(SIZE / unit.len())
}

/// Each case is what opens, what repeats and what closes. The link after it must be found.
fn check(cases: &[(&str, &str, &str)]) {
    for (open, unit, close) in cases {
        let page = read(&format!("{open}{}{close}<a href=/end>", fill(unit)));
        assert_eq!(
            page.links().last().map(|link| link.url()),
            Some("http://h/end"),
            "{open}{unit}"
        );
    }
}

#[test]
fn links() {
    let html: String = (0..SIZE / 16).map(|n| format!("<a href={n:07}>")).collect();
    let page = read(&html);
    assert_eq!((page.links().len(), page.is_cut()), (SIZE / 16, false));
}

#[test]
fn links_under_a_long_base_do_not_fill_the_memory() {
    let links: String = (0..70_000).map(|n| format!("<a href={n:06}>")).collect();
    let page = read(&format!("<base href=/{}/>{links}", "x".repeat(4080)));
    assert_eq!((page.links().len(), page.is_cut()), ((256 << 20) / 4096, true));
}

#[test]
fn the_limits_on_links_can_be_set() {
    let url = "http://h/".parse().unwrap();
    let read = |extractor: Extractor| {
        let page = extractor.page(&url, None, b"<a href=a><a href=b><a href=c>");
        (page.links().len(), page.is_cut())
    };
    assert_eq!(read(Extractor::new("bot").max_links(3)), (3, false));
    assert_eq!(read(Extractor::new("bot").max_links(2)), (2, true));
    assert_eq!(read(Extractor::new("bot").max_link_bytes(10)), (1, true));
}

#[test]
fn a_sitemap_under_a_long_url_does_not_fill_the_memory() {
    let url = format!("http://h/{}/", "x".repeat(2037)).parse().unwrap();
    let sitemap = Sitemap::parse(&url, "<url><loc>a</loc></url>".repeat(30_000).as_bytes());
    assert_eq!(sitemap.pages().len(), (50 << 20) / 2048);
    assert_eq!(sitemap.error(), Some(&page_links::SitemapError::UrlsTooLong));
}

#[test]
fn tags() {
    check(&[("", "<div>", ""), ("", "<svg></x>", ""), ("<svg>", "<desc></x>", ""), ("", "<", "")]);
}

#[test]
fn comments_and_scripts() {
    check(&[
        ("", "<!---->", ""),
        ("<!--", "<!-x>", "-->"),
        ("", "<script></script>", ""),
        ("<script>", "<!--<script></scrip", "--></script>"),
    ]);
}

#[test]
fn attributes_and_entities() {
    check(&[("<a ", "a=b ", ">"), ("", "&", ""), ("<a href='x:", "&", "'>")]);
}

#[test]
fn values() {
    check(&[
        ("<a href='", "segment/../", "'>"),
        ("<style>", "url(", "</style>"),
        ("<style>", "image-set(", "</style>"),
        ("<iframe srcdoc='", "<iframe srcdoc=", "'></iframe>"),
        ("<svg>", "<style><![CDATA[", "]]>"),
        ("<img srcset='", ", ", "'>"),
        ("<meta name=robots content='", "other-bot:", "'>"),
    ]);
}

#[test]
fn sitemaps() {
    for (open, unit) in
        [("<urlset>", "<nested>"), ("<url><loc>", "&#38;"), ("<item><link ", "a='b' ")]
    {
        let xml = format!("{open}{}>", fill(unit));
        let sitemap = Sitemap::parse(&"http://h/".parse().unwrap(), xml.as_bytes());
        assert!(sitemap.pages().is_empty() && sitemap.error().is_some());
    }
}
