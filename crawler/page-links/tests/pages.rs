//! What is found in a page, one case to a line.

use encoding_rs::{Encoding, ISO_2022_JP, SHIFT_JIS, WINDOWS_1251};
use page_links::{Directives, Document, Extractor, LinkKind, Page};

const HTML: Option<&str> = Some("text/html");

fn read(content_type: Option<&str>, body: &[u8], assets: bool) -> Page {
    let url = "http://h/d/p?q".parse().unwrap();
    Extractor::new("MyBot").assets(assets).page(&url, content_type, body)
}

/// The links, with spaces between them and without the page's own origin.
fn links(page: &Page) -> String {
    let urls = page.links().iter().map(|link| link.url().trim_start_matches("http://h"));
    urls.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(content_type: Option<&str>, assets: bool, cases: &[(&str, &str)]) {
    for (body, wanted) in cases {
        assert_eq!(links(&read(content_type, body.as_bytes(), assets)), *wanted, "{body}");
    }
}

#[test]
#[rustfmt::skip]
fn tags_and_references() {
    check(HTML, false, &[
        ("<a href=a><AREA HREF='/b'><frame src=\"../c\"><iframe src=//o/e>", "/d/a /b /c http://o/e"),
        ("<a href=a href=b><a href=a#x><a href='a #x'>", "/d/a /d/a%20"),
        ("<a href><a href=#x><a href=?b&a/><a>", "/d/p?q /d/p?b&a/"),
        ("<iframe src=''></iframe><img src=a><link rel=icon href=b>", ""),
        ("<link rel=next href=a><LINK href=b rel='x PREV'><link rel=nexts href=c><link rel=next href>", "/d/a /d/b"),
        ("<iframe srcdoc='<a href=a><img src=b>'></iframe><a href=c>", "/d/a /d/c"),
        ("<a href=' a\n\tb '><a href=\\c><a href=x/../e/>", "/d/ab /c /d/e/"),
        ("<a href=mailto:a><a href=javascript:b><a href=http://[>", ""),
        ("<a href=HTTPS://u:p@Bücher.example:443>", "https://xn--bcher-kva.example/"),
        ("<a title='>' href=a><p title='<a href=b>'><a href=c", "/d/a"),
        ("<!-- <a href=a> --><!--><a href=b><!-- --!><a href=c>", "/d/b /d/c"),
        ("<script><!--<script></script><a href=a></script><a href=b>", "/d/b"),
        ("<textarea><a href=a></textarea><noscript><a href=b><plaintext><a href=c>", "/d/b"),
    ]);
}

#[test]
#[rustfmt::skip]
fn svg_and_mathml() {
    check(HTML, false, &[
        ("<svg><style/><a href=a /><a xlink:href=b /><![CDATA[><a href=c>]]>", "/d/a /d/b"),
        ("<svg id=a/><style><a href=a>", "/d/a"),
        ("<svg/><style><a href=a>", ""),
        ("<svg><p><script>'<a href=a>'</script>", ""),
        ("<div><svg><g></div><script>'<!--'</script><a href=a>", "/d/a"),
        ("<svg><foreignObject><script><a href=a></script></foreignObject><style/><a href=b>", "/d/b"),
        ("<math><base href=/x/><plaintext></math><a href=a>", "/d/a"),
    ]);
}

#[test]
#[rustfmt::skip]
fn base_and_entities() {
    check(HTML, false, &[
        ("<a href=a><base target=t><base href=/x/y><base href=/z/>", "/x/a"),
        ("<base href='//o/x?y#z'><a href=''>", "http://o/x?y"),
        ("<base href=ftp://o/><a href=a><a href=http://h/b>", "/b"),
        ("<base href=javascript:x><a href=a>", "/d/a"),
        (&format!("<base href=/{}/><a href=a>", "x".repeat(5000)), "/d/a"),
        ("<a href='/?a&amp;b&copy=1&notit;&#x41;&#66'>", "/?a&b&copy=1&notit;AB"),
        ("<a href='/&eacute;&#128;&#0;\0&#35;x'>", "/%C3%A9%E2%82%AC%EF%BF%BD%EF%BF%BD"),
    ]);
}

#[test]
fn meta_refresh() {
    for (content, wanted) in [
        ("0;url=a", "/d/a"),
        (" 1.5 , URL = 'a b'c", "/d/a%20b"),
        ("0 a", "/d/a"),
        ("0\r\nurl='a", "/d/a"),
        ("0;;a", "/d/;a"),
        ("0;urls", "/d/urls"),
        ("0;url=/?a&amp;b", "/?a&b"),
        ("5", ""),
        ("0;url=", ""),
        ("0;url=''", ""),
        ("url=a", ""),
        ("5s;url=a", ""),
    ] {
        let html = format!("<meta content=\"{content}\" http-equiv=Refresh>");
        let page = read(HTML, html.as_bytes(), false);
        assert_eq!(links(&page), wanted, "{content}");
        assert!(page.links().iter().all(|link| link.kind() == LinkKind::Refresh));
    }
}

#[test]
fn media_types() {
    check(None, false, &[(" <a href=a>", "/d/a"), ("text <a href=a>", "")]);
    for no_type in ["html", "*/*", "Unknown/Unknown", "application/unknown", "text/html a=b", "a/"]
    {
        check(Some(no_type), false, &[("<a href=a>", "/d/a"), ("text <a href=a>", "")]);
    }
    check(Some("TEXT/HTML ; x=y"), false, &[("text <a href=a>", "/d/a")]);
    check(Some("text/plain"), true, &[("<a href=a>", "")]);
    check(Some("text/css"), false, &[("url(a)", "")]);
    let xhtml = "<script/><a href='a'/><![CDATA[><a href='b'/>]]>";
    check(Some("application/xhtml+xml"), false, &[(xhtml, "/d/a")]);
}

#[test]
#[rustfmt::skip]
fn declared_encodings() {
    let cases: &[(&str, &[u8], &str)] = &[
        ("text/html;charset=latin1", b"\xEF\xBB\xBF<a href=/?\xC3\xA9>", "/?%C3%A9"),
        ("text/html;charset=\"latin1\"", b"<meta charset=utf-8><a href=/\xE9?\xE9>", "/%C3%A9?%E9"),
        ("text/html;charset=none", b"<a href=/\xE9><meta charset=cp1251>", "/%D0%B9"),
        ("text/html;charsets;charset=cp1251", b"<a href=/\xE9>", "/%D0%B9"),
        ("", b"<meta http-equiv=content-type content='a;charset=cp1251'><a href=/\xE9>", "/%D0%B9"),
        ("", b"<meta charset=utf-16><a href=/?\xC3\xA9>", "/?%C3%A9"),
        ("", b"<meta charset=x-user-defined><a href=/\xE9>", "/%C3%A9"),
        ("", b"<meta charset=latin1><a href=/?&#1081;>", "/?%26%231081%3B"),
        ("", b"<meta charset=latin1><base href=/?\xE9><a href>", "/?%E9"),
        ("application/xhtml+xml", b"<?xml encoding='cp1251'?><a href='/\xE9'/>", "/%D0%B9"),
        ("text/css", b"@charset \"cp1251\"; a{b:url(/\xE9)}", "/%D0%B9"),
    ];
    for (content_type, body, wanted) in cases {
        assert_eq!(links(&read(Some(content_type), body, true)), *wanted, "{}", body.escape_ascii());
    }
}

#[test]
fn guessed_and_stateful_encodings() {
    let check = |encoding: &'static Encoding, content_type, html, wanted| {
        assert_eq!(links(&read(content_type, &encoding.encode(html).0, false)), wanted, "{html}");
    };
    check(encoding_rs::UTF_8, HTML, "<a href=/é?é>", "/%C3%A9?%C3%A9");
    check(WINDOWS_1251, HTML, "Это страница на русском языке <a href=/й?й>", "/%D0%B9?%E9");
    check(SHIFT_JIS, HTML, "これは日本語のページです<a href=/表?表>", "/%E8%A1%A8?%95\\");
    // In ISO-2022-JP this letter is `$"`.
    let (link, wanted) = ("<a href=\"/あ?あ\">", "/%E3%81%82?%1B$B$%22%1B(B");
    check(ISO_2022_JP, Some("text/html;charset=iso-2022-jp"), link, wanted);
    check(ISO_2022_JP, HTML, &format!("<meta charset=iso-2022-jp>{link}"), wanted);
}

#[test]
fn utf_16() {
    for (order, label) in [(u16::to_le_bytes as fn(u16) -> _, "le"), (u16::to_be_bytes, "be")] {
        let body: Vec<u8> = "\u{FEFF}<a href=/é?é>".encode_utf16().flat_map(order).collect();
        let header = format!("text/html;charset=utf-16{label}");
        for (content_type, body) in [(HTML, &body[..]), (None, &body), (Some(&*header), &body[2..])]
        {
            assert_eq!(links(&read(content_type, body, false)), "/%C3%A9?%C3%A9");
        }
    }
}

#[test]
#[rustfmt::skip]
fn assets_and_css() {
    check(HTML, true, &[
        ("<img src=a srcset='b 1x,c,d 2x, e,'><img src=''>", "/d/a /d/b /d/c,d /d/e"),
        ("<link rel='Shortcut Icon' href=a><link rel=author href=b><script src=c>", "/d/a /d/c"),
        ("<object data=a><video poster=b><embed src=c>", "/d/a /d/b /d/c"),
        ("<p style='b:url(&quot;a&quot;)'><style>url(/?a&amp;b)</style>", "/d/a /?a&amp;b"),
    ]);
    check(Some("text/css"), true, &[
        ("@import 'a'; @IMPORT\"b\"; @import url(c); x{y:URL( 'e)' )}", "/d/a /d/b /d/c /d/e)"),
        ("/* url(a) */ url( b ) /*/ url(c) */", "/d/b"),
        ("x{content:'/*'} url(a) x{content:\"url(b)\"}", "/d/a"),
        (r"url(a\)b) url('c\'e') url(\66 g) .x\'y{z:url(h)}", "/d/a)b /d/c'e /d/fg /d/h"),
        ("x{y:'open\n} url(a)", "/d/a"),
        ("url() url('') url(#a) url(data:b) my-url(c) url(e", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn all_that_a_browser_loads() {
    check(HTML, true, &[
        ("<svg><image href=a /><use xlink:href=b#x /><use href=#y /><feImage href=c /><g style='fill:url(e)'>", "/d/a /d/b /d/c /d/e"),
        ("<svg><style>url(/?a&amp;b)</style><style> <![CDATA[url(c)]]></style><style/>url(e)", "/?a&b /d/c"),
        ("<body background=a><td background=b><p background=c><image src=e>", "/d/a /d/b /d/e"),
        ("<link rel=preload as=image imagesrcset='a 1x, b 2x'><link imagesrcset=c>", "/d/a /d/b"),
        ("<link rel=apple-touch-icon href=a><link rel=mask-icon href=b><meta name=msapplication-TileImage content=c>", "/d/a /d/b /d/c"),
        ("<img data-src=a data-srcset='b 2x'><source data-srcset=c><p data-src=e>", "/d/a /d/b /d/c"),
        ("<base href=/x/><iframe srcdoc='&lt;img src=&quot;a&quot;>'></iframe>", "/x/a"),
        ("<iframe srcdoc='<base href=/x/><img src=a>'></iframe><img src=b>", "/x/a /d/b"),
        ("<iframe srcdoc=\"<iframe srcdoc='<img src=a>'>\">", "/d/a"),
        ("<iframe srcdoc='<meta name=robots content=nofollow><a href=a><img src=b>'>", "/d/b"),
    ]);
    check(Some("text/css"), true, &[
        ("x{y:image-set('a' 1x type('image/avif'), url('b') 2x, url(c) 3x, \"e\" 4x);content:'f'}", "/d/a /d/b /d/c /d/e"),
        ("x{y:-webkit-image-set('a' 1x)} x{y:my-image-set('b')} x{y:image-set(} x{content:'c'}", "/d/a"),
    ]);
}

#[test]
fn kinds_of_assets() {
    use LinkKind::{Asset, Image, Manifest, Media, StyleSheet};
    let html = b"<video src=a><source src=b><track src=c><audio src=e>\
        <link rel=preload as=video href=f><link rel=manifest href=g>";
    let kinds: Vec<_> = read(HTML, html, true).links().iter().map(|link| link.kind()).collect();
    assert_eq!(kinds, [Media, Media, Asset, Media, Media, Manifest]);
    let html = b"<img src=a><link rel=stylesheet href=b><link rel=icon href=c>\
        <style>@import url(d);p{a:url(e)}</style><script src=f></script>";
    let kinds: Vec<_> = read(HTML, html, true).links().iter().map(|link| link.kind()).collect();
    assert_eq!(kinds, [Image, StyleSheet, Image, StyleSheet, Image, Asset]);
}

#[test]
#[rustfmt::skip]
fn a_name_or_a_condition_in_css_is_no_link() {
    check(Some("text/css"), true, &[
        ("@namespace k url(a);@NAMESPACE 'b;';p{c:url(c)}", "/d/c"),
        ("@-moz-document url(a){p{b:url(b)}}@supports (a:url(c)){p{d:url(e@2x)}}", "/d/b /d/e@2x"),
        ("@import/**/'a' supports(b:url(b));@font-face{src:url(c)}", "/d/a /d/c"),
    ]);
}

#[test]
fn manifests_and_style_sheets_without_their_types() {
    let json =
        r#"{"icons":[{"src":"a"},7,{"src":1}],"shortcuts":[{"url":"b","icons":[{"src":"/c"}]}]}"#;
    check(Some("application/manifest+json"), true, &[(json, "/d/a /c"), ("[]", ""), ("{", "")]);
    check(Some("application/manifest+json"), false, &[(json, "")]);
    check(Some("application/json"), true, &[(json, "")]);
    let url = "http://h/d/s.css".parse().unwrap();
    let extractor = Extractor::new("bot").assets(true);
    let named =
        Document::new(&url, json.as_bytes()).content_type(Some("text/plain")).manifest(true);
    assert_eq!(links(&extractor.read(&named)), "/d/a /c");
    assert_eq!(links(&extractor.page(&url, None, b"x{y:url(a)}")), "/d/a");
}

#[test]
#[rustfmt::skip]
fn headers() {
    let url = "http://h/d/p".parse().unwrap();
    let document = || Document::new(&url, b"<base href=/x/>");
    let read = |assets, document| links(&Extractor::new("bot").assets(assets).read(&document));
    assert_eq!(read(false, document().refresh_header(b"1;URL='\xE9?a&amp;b'")), "/d/%C3%A9?a&amp;b");
    assert_eq!(read(false, document().refresh_header(b"5")), "");
    for (value, without_assets, with_assets) in [
        ("<a>; rel=next, <b,c> ;REL = \"x stylesheet\"", "/d/a", "/d/a /d/b,c"),
        (r#"<a>; title="\", <b>; rel=next"; rel=prev; rel=icon"#, "/d/a", "/d/a"),
        ("<>; rel=preload; crossorigin; imagesrcset=\"a 1x, b 2x\"", "", "/d/a /d/b"),
        ("<a>; rel=preconnect, <b>; rel=next; anchor=c, <e>, <f", "", ""),
    ] {
        let both = [false, true].map(|assets| read(assets, document().link_header(value.as_bytes())));
        assert_eq!(both, [without_assets, with_assets], "{value}");
    }
}

#[test]
fn rel_nofollow() {
    for (html, wanted) in [
        ("<a href=a>", false),
        ("<a href=a rel='ugc NoFollow'>", true),
        ("<a href=a rel=nofollowing>", false),
        ("<area rel=nofollow href=a><a href=a>", false),
        ("<a href=a><a href=a rel=nofollow>", false),
        ("<img src=a><a href=a rel=nofollow><img src=a>", true),
        ("<link rel='next nofollow' href=a>", true),
    ] {
        assert_eq!(read(HTML, html.as_bytes(), true).links()[0].rel_nofollow(), wanted, "{html}");
    }
}

fn letters(found: Directives) -> String {
    let all = [(found.nofollow(), 'f'), (found.noindex(), 'i'), (found.noarchive(), 'a')];
    all.iter().filter(|(set, _)| *set).map(|(_, letter)| letter).collect()
}

#[test]
fn directives() {
    for (value, wanted) in [
        ("NoFollow,noarchive", "fa"),
        ("none", "fi"),
        ("all, index, follow, nofollowing", ""),
        ("other: noindex, nofollow, mybot: noarchive", "a"),
        ("other: noindex mybot: nofollow", "f"),
        ("max-image-preview: none, noarchive", "a"),
        ("mybot: max-image-preview: none", ""),
        ("noindex max-snippet:0 nofollow", "fi"),
        ("max-bot: noindex, nofollow", ""),
        ("unavailable_after: Friday, 25-Jun-10 15:00:00 GMT, nofollow", "f"),
        ("unavailable_after: 2030-01-01T10:00:00+01:00, nofollow", "f"),
    ] {
        assert_eq!(letters(Directives::parse(value, "MyBot")), wanted, "{value}");
    }
    for (html, wanted) in [
        ("<meta name=ROBOTS content=noindex><meta name=mybot content=nofollow>", "fi"),
        ("<meta name=other content=none><!-- <meta name=robots content=none> -->", ""),
        ("<meta name=robots content='noindex&#44;&#32;nofollow'>", "fi"),
    ] {
        assert_eq!(letters(read(HTML, html.as_bytes(), false).directives()), wanted, "{html}");
    }
}

#[test]
fn titles() {
    for (html, wanted) in [
        ("<p>", None),
        ("<TITLE> a\n &amp; <b> </title><title>c</title>", Some("a & <b>")),
        ("<svg><title>a</title></svg><title>b\0", Some("b\u{FFFD}")),
        (&format!("<title>{}", "€".repeat(700)), Some(&"€".repeat(666))),
    ] {
        assert_eq!(read(HTML, html.as_bytes(), false).title(), wanted, "{html}");
    }
}
