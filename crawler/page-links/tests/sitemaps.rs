//! Sitemaps, feeds and plain lists.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use page_links::{Sitemap, SitemapError, SitemapFormat};

fn read(body: impl AsRef<[u8]>) -> Sitemap {
    Sitemap::parse(&"http://h/map.xml".parse().unwrap(), body.as_ref())
}

fn gzip(body: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn urlset(count: usize) -> String {
    let entries: String = (0..count).map(|n| format!("<url><loc>/{n}.html</loc></url>")).collect();
    format!("<urlset>{entries}</urlset>")
}

#[test]
#[rustfmt::skip]
fn formats() {
    for (body, wanted) in [
        ("", ""),
        ("<urlset/>", ""),
        ("\u{FEFF} <urlset><url><loc>\n http://h/a#b </loc></url><url><loc> </loc></url></urlset>", "/a"),
        ("<urlset><url><loc><![CDATA[/?a&amp;b]]></loc></url></urlset>", "/?a&amp;b"),
        ("<urlset><url><loc>/?a&amp;b&#38;c&d=1</loc></url></urlset>", "/?a&b&c&d=1"),
        ("<s:urlset><s:url><s:loc>/a</s:loc></s:url></s:urlset>", "/a"),
        ("<urlset><url><image:image><image:loc>/i</image:loc></image:image><loc>/a</loc></url></urlset>", "/a"),
        ("<urlset><url><loc>/a</loc><image:loc>/i</image:loc></url></urlset>", "/a"),
        ("<rss><channel><link>/c</link><item><link>/a</link></item></channel></rss>", "/a"),
        ("<rss><item><link>/a</link><br></item><item></p><link>/b</link></item></rss>", "/a /b"),
        ("<urlset><url><loc>\u{A0}http://h/a\u{3000}</loc></url><url><loc>&nbsp;/b&#x200B;</loc></url></urlset>", "/a /b"),
        ("\u{200B}http://h/a\u{A0}\n\u{FEFF}http://h/b", "/a /b"),
        ("<rss><item><guid>http://h/a</guid></item><item><link/><guid isPermaLink='true'>http://h/b</guid></item></rss>", "/a /b"),
        ("<rss><item><guid>http://h/g</guid><link>/a</link></item><item><link>/b</link><guid>http://h/g</guid></item></rss>", "/a /b"),
        ("<rss><item><guid isPermaLink='false'>http://h/a</guid></item><item><guid>17</guid></item></rss>", ""),
        ("<feed><link href='/f'/><entry><link rel='edit' href='/e'/><link href='/?a&amp;b'/></entry></feed>", "/?a&b"),
        ("http://h/a\r\n\n# note\n HTTP://h/b \rftp://h/c\nhttp://h/e", "/a /b /e"),
    ] {
        let sitemap = read(body);
        assert_eq!(sitemap.pages().join(" ").replace("http://h", ""), wanted, "{body}");
        assert_eq!((sitemap.error(), sitemap.sitemaps().len()), (None, 0), "{body}");
    }
}

#[test]
fn an_index_lists_sitemaps() {
    let index = read("<sitemapindex><sitemap><loc>/a.gz</loc></sitemap></sitemapindex>");
    assert_eq!(index.sitemaps(), ["http://h/a.gz"]);
    assert!(index.pages().is_empty());
}

#[test]
fn encodings() {
    let latin = b"\n<?xml version='1.0' encoding='latin1'?><url><loc>/\xE9</loc></url>".to_vec();
    let wide = "\u{FEFF}<url><loc>/é</loc></url>".encode_utf16().flat_map(u16::to_be_bytes);
    for body in [latin, wide.collect()] {
        assert_eq!(read(body).pages(), ["http://h/%C3%A9"]);
    }
}

#[test]
fn fifty_thousand_urls_gzipped_up_to_twice() {
    let xml = urlset(50_000);
    for body in [gzip(gzip(&xml)), gzip(&xml), xml.into()] {
        let sitemap = read(body);
        assert_eq!((sitemap.pages().len(), sitemap.error()), (50_000, None));
    }
}

#[test]
fn something_else_is_an_error() {
    let texts = ["<!doctype html><html>", "<Error>No</Error>", "Not found", "{}"].map(Vec::from);
    for body in texts.into_iter().chain([gzip(gzip(gzip(urlset(1))))]) {
        assert!(matches!(read(&body).error(), Some(SitemapError::Malformed(_))), "{body:?}");
    }
}

#[test]
fn a_cut_file_gives_whole_urls_and_an_error() {
    let list: String = (0..20).map(|n| format!("http://h/{n}.html\n")).collect();
    let whole = read(&list);
    for body in [urlset(20).into(), gzip(urlset(20)), gzip(gzip(&list)), gzip(&list)] {
        for length in 1..body.len() {
            let cut = read(&body[..length]);
            assert!(cut.error().is_some() && whole.pages().starts_with(cut.pages()), "{cut:?}");
        }
        assert_eq!(read(&body[..body.len() - 1]).pages(), whole.pages());
    }
}

#[test]
fn limits() {
    let many = read("<url><loc>a</loc></url>".repeat(500_001));
    assert_eq!((many.pages().len(), many.error()), (500_000, Some(&SitemapError::TooManyUrls)));

    let mut body = gzip(format!("<urlset><url><loc>/a</loc></url><!--{}", " ".repeat(100)));
    body.extend(gzip(vec![b'x'; 1 << 20]).repeat(51));
    let large = read(body);
    assert_eq!((large.pages().len(), large.error()), (1, Some(&SitemapError::TooLarge)));
}

#[test]
fn a_sitemap_is_known_by_its_start() {
    use SitemapFormat::{Feed, List, Xml};
    let prolog = format!("\u{FEFF}<?xml version='1.0'?>\n<!--{}-->", "<html> ".repeat(9000));
    for (body, wanted) in [
        (&*format!("{prolog}<urlset>"), Some(Xml)),
        (&format!("{prolog}<html>"), None),
        ("<!DOCTYPE x><s:sitemapindex xmlns:s='x'>", Some(Xml)),
        ("Warning: on line 3\n<urlset>", Some(Xml)),
        ("<rss version='2.0'>", Some(Feed)),
        ("https://h/a", Some(List)),
        ("<!-- <urlset> --><html><urlset>", None),
        ("", None),
    ] {
        let wide = format!("\u{FEFF}{body}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [body.into(), wide, gzip(body), gzip(gzip(body))] {
            assert_eq!(SitemapFormat::of(&bytes), wanted, "{body:.60}");
        }
    }
}
