//! What a link checker is told of a page.

use page_links::{Document, Extractor, Outline, Reference};
use url::Url;

fn url() -> Url {
    "https://e.test/d/p".parse().unwrap()
}

fn outline_as(content_type: &str, body: &[u8]) -> Outline {
    let url = url();
    let document = Document::new(&url, body).content_type(Some(content_type));
    Extractor::new("bot").assets(true).outline(&document)
}

fn outline(html: &str) -> Outline {
    outline_as("text/html", html.as_bytes())
}

fn lines(outline: &Outline) -> Vec<u32> {
    outline.references().iter().map(|reference| reference.line().unwrap_or(0)).collect()
}

#[test]
fn every_occurrence_has_its_url_and_fragment() {
    let found = outline(
        "<a href=x><a href=' x#a&amp;\né%20#b '><a href=#><a href=//u:p@o.test/#y>\
         <img src=''><img src=#i><img srcset=b src=a>",
    );
    let found: Vec<_> = found.references().iter().map(|r| (r.url(), r.fragment())).collect();
    let expected = [
        ("https://e.test/d/x", None),
        ("https://e.test/d/x", Some("a&é%20#b")),
        ("https://e.test/d/p", Some("")),
        ("https://o.test/", Some("y")),
        ("https://e.test/d/b", None),
        ("https://e.test/d/a", None),
    ];
    assert_eq!(found, expected);
    assert_eq!(outline("<a href=#x><base href=/v/>").references()[0].url(), "https://e.test/v/");
}

#[test]
fn malformed_links_have_a_fault_and_other_schemes_are_left_out() {
    let malformed = "http://[bad //[bad http:// https://x:port htp://x#y hhttp://x HTPS://x \
                     ttp://x htpt://x httpss://x file:///c";
    for written in malformed.split(' ') {
        let found = outline(&format!("<a href='{written}'>"));
        let [link] = found.references() else { panic!("{written}") };
        assert_eq!((link.url(), link.fault().is_some()), (written, true));
    }
    let others = "mailto:a tel:1 data:,x javascript:f() ftp://x ftps://x sftp://x rtsp://x \
                  nntp://x vscode://x app://[bad";
    for written in others.split(' ') {
        assert_eq!(outline(&format!("<a href='{written}'>")).references(), [], "{written}");
    }
}

#[test]
fn lines_are_right_for_each_line_end_and_encoding() {
    let html = "<a href=a>é\n<a\nhref=b><img srcset='c,\nd'\nsrc=e><style>\n\np{x:url(f)}\n\
                @import 'g';</style><a href>\n<iframe srcdoc='\n<a href=h>'></iframe>\
                <svg><style>\nurl(i)</style></svg><p style='\nx:url(j)'>";
    for end in ["\n", "\r\n", "\r"] {
        let html = html.replace('\n', end);
        let wide: Vec<u8> = html.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let expected = [1, 3, 3, 3, 5, 7, 8, 8, 9, 11, 11];
        assert_eq!(lines(&outline(&html)), expected);
        assert_eq!(lines(&outline_as("text/html;charset=utf-16le", &wide)), expected);
    }
    assert_eq!(lines(&outline_as("text/css", b"url(a)\n/*\n*/url(b)")), [1, 3]);
}

#[test]
fn headers_have_no_line_or_text() {
    let url = url();
    let document = Document::new(&url, b"<a href=a>A").link_header(b"<b#c>; rel=next");
    let found = Extractor::new("bot").outline(&document);
    let link = &found.references()[1];
    assert_eq!((link.fragment(), link.line(), link.text()), (Some("c"), None, None));
}

#[test]
fn related_documents_count_once_and_other_relations_do_not() {
    let found = outline(
        "<link rel=search href=a><link rel='alternate stylesheet' href=b><link rel='up next' href=c>\
         <link rel=preconnect href=no><link rel=pingback href=no><link rel=canonical href=no>",
    );
    let urls: Vec<_> = found.references().iter().map(Reference::url).collect();
    assert_eq!(urls, ["a", "b", "c"].map(|name| format!("https://e.test/d/{name}")));
}

#[test]
fn texts() {
    let cases: [(&str, &[Option<&str>]); 8] = [
        ("<a href=a> x &amp;\n <b>y</b>z<!-- c --> 1 < 2</a> no", &[Some("x & yz 1 < 2")]),
        ("<a href=a>x<br>y<script>no</script></a>", &[Some("x y")]),
        ("<a href=a> <img src=b alt='&lt;B'></a>", &[Some("<B"), Some("<B")]),
        ("<a href=a><img src=b alt=B>A</a>", &[Some("A"), Some("B")]),
        ("<a href=a>A<a href=b></a><img src=c>", &[Some("A"), None, None]),
        ("<a href=a><svg><style>no</style><title>T</title></svg></a>", &[Some("T")]),
        ("<svg><a href='a'/>no</svg>", &[None]),
        ("<area href=a alt=A>", &[Some("A")]),
    ];
    for (html, expected) in cases {
        let found = outline(html);
        let texts: Vec<_> = found.references().iter().map(Reference::text).collect();
        assert_eq!(texts, expected, "{html}");
    }
    let long = outline(&format!("<a href=a>{}", "é".repeat(300)));
    assert_eq!(long.references()[0].text(), Some(&*"é".repeat(200)));
    let legacy = outline_as("text/html;charset=latin1", b"<a href=a>\xE9");
    assert_eq!(legacy.references()[0].text(), Some("é"));
}

#[test]
fn anchors_are_those_of_the_page_itself() {
    let html = "<p ID='a&amp;'><a name=b id=c><input name=no><svg><g id=d /></svg><!-- <p id=no> -->\
                <iframe srcdoc='<p id=no>'></iframe><script id=e>'<p id=no>'</script>";
    let url = url();
    let found = Extractor::new("bot").outline(&Document::new(&url, html.as_bytes()));
    assert_eq!(found.anchors().unwrap(), ["a&", "c", "b", "d", "e"]);
    assert_eq!(outline("").anchors(), Some(&[][..]));
    for content_type in ["text/css", "application/pdf", ""] {
        assert_eq!(outline_as(content_type, b"x <p id=a>").anchors(), None);
    }
}

#[test]
fn limits_count_each_url_once_and_spare_the_anchors() {
    let url = url();
    let document = Document::new(&url, b"<a href=a><a href=a><a href=b><a href=c id=z>");
    let found = Extractor::new("bot").max_links(2).outline(&document);
    assert_eq!((found.references().len(), found.is_cut()), (3, true));
    assert_eq!(found.anchors().unwrap(), ["z"]);
}

#[test]
fn many_unclosed_links_take_linear_time() {
    let found = outline(&"<a href=a><b> \n".repeat(100_000));
    assert_eq!(lines(&found).last(), Some(&100_000));
}

#[test]
fn a_template_has_no_links_unless_it_is_a_shadow_root() {
    let found = outline(
        "<a href=a></template><template><template></template><a href={{x}}><img src=x></template>\
         <template shadowrootmode=open><a href=b><template><a href=x></template></template>\
         <a href=c><template><a href=x>",
    );
    let urls: Vec<_> = found.references().iter().map(Reference::url).collect();
    assert_eq!(urls, ["a", "b", "c"].map(|name| format!("https://e.test/d/{name}")));
}
