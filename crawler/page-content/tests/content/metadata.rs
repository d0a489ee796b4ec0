//! What a page declares about itself.

use page_content::{Document, Metadata, Part};

use crate::parse;

fn metadata(html: &str) -> Metadata {
    parse(html).unwrap().content(Part::Whole).metadata().clone()
}

fn json_ld(json: &str) -> String {
    format!("<script type=application/ld+json>{json}</script>")
}

#[test]
fn the_author_is_that_of_the_page() {
    for (html, wanted) in [
        (
            json_ld(
                r##"{"@graph":[{"@type":"BlogPosting","author":[{"@id":"#a"},"B"]},{"@id":"#a","name":"A"}]}"##,
            ),
            Some("A, B"),
        ),
        (
            json_ld("/*<![CDATA[*/{\"@type\":[\"schema:Article\"],\"author\":\"A\nB\"};/*]]>*/"),
            Some("A B"),
        ),
        (
            json_ld(
                r#"[{"@type":"Product","review":{"author":"A"}},{"@type":"Review","author":"B"}]"#,
            ),
            None,
        ),
        (json_ld(r#"[{"@type":"Article","author":"A"},{"@type":"Article","author":"B"}]"#), None),
        (json_ld(r#"{"@type":"Article","author":"A &amp; B"}"#), Some("A & B")),
        (json_ld("{") + "<meta name=Author content=' A '>", Some("A")),
        ("<meta property=article:author content=https://a.test/me><p class=author>A".into(), None),
    ] {
        assert_eq!(metadata(&html).author.as_deref(), wanted, "{html}");
    }
}

#[test]
fn a_date_is_never_guessed() {
    for (html, wanted) in [
        (
            &*json_ld(r#"{"@type":"WebPage","datePublished":"2024-02-29 09:30:00+01:00"}"#),
            Some("2024-02-29T09:30:00+01:00"),
        ),
        (
            "<meta property=article:published_time content=2026-03-01T09:30Z>",
            Some("2026-03-01T09:30Z"),
        ),
        ("<meta name=citation_publication_date content=2026/03/01>", Some("2026-03-01")),
        (
            "<time datetime=2020-01-01></time><time pubdate datetime=2026-03-01></time>",
            Some("2026-03-01"),
        ),
        ("<article><p>Posted on <time datetime=2026-03-01>Sunday</time>", Some("2026-03-01")),
        ("<article><p>The fair opens on <time datetime=2026-03-01>Sunday</time>", None),
        ("<article><time class=updated datetime=2026-03-01>Sunday</time>", None),
        (
            "<article><time datetime=2026-03-01></time></article><article><time datetime=2026-03-02></time>",
            None,
        ),
        ("<h1>A</h1><article><time datetime=2026-03-01></time>", None),
        ("<article><dl><dt>Starts<dd><time datetime=2026-03-01></time>", None),
        (
            "<div itemtype=https://schema.org/Review><meta itemprop=datePublished content=2026-03-01>",
            None,
        ),
        ("<meta property=article:published_time content=1969-02-28T25:99>", Some("1969-02-28")),
        ("<main><p><time datetime=2026-03-01></time><article><h1>A", Some("2026-03-01")),
        ("<footer><time datetime=2026-03-01></time>", None),
        ("<meta property=article:published_time content=03/01/2026>", None),
        ("<meta property=article:published_time content=0001-01-01>", None),
        ("<meta property=article:published_time content=2026-02-29>", None),
    ] {
        assert_eq!(metadata(html).published.as_deref(), wanted, "{html}");
    }
}

#[test]
fn description_and_canonical() {
    let found = metadata(
        "<meta name=description content=''><meta property=og:description content=A><link rel=canonical href=../b>",
    );
    assert_eq!(
        (found.description.unwrap(), found.canonical.unwrap()),
        ("A".into(), "http://a.test/b".into())
    );
    assert_eq!(metadata("<link rel=canonical href=javascript:a><p>Text"), Metadata::default());
}

#[test]
fn title_and_language() {
    let document = Document::parse(b"<html lang=' fr'><meta charset=latin1><svg><title>No</title></svg><title> Caf\xE9\n noir</title>", None, &"http://a.test".parse().unwrap()).unwrap();
    assert_eq!(
        (document.title().unwrap(), document.language().unwrap()),
        ("Café noir".into(), "fr".into())
    );
    assert_eq!(
        parse("<meta http-equiv=Content-Language content=de>").unwrap().language().unwrap(),
        "de"
    );
    assert_eq!(parse("<p>a").unwrap().language(), None);
}
