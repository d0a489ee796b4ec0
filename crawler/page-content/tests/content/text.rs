//! Bodies, and the text that each shows.

use page_content::text;

#[test]
fn only_what_is_shown() {
    for (html, wanted) in [
        ("<title>T</title><h1>A</h1>b <i>c</i>d<br>e", "T\nA\nb cd\ne\n"),
        ("<p>\n a \r\n&nbsp; b&amp;c&shy;d </p><p></p>", "a b&cd\n"),
        ("<script>a</script><style>b</style><!--c--><template><p>d</template>e", "e\n"),
        ("<input type=hidden value=a><p hidden>b<p style='DISPLAY: none !important'>c<p>d", "d\n"),
        ("<body style=display:none><svg><desc>a</desc></svg>b", "b\n"),
        ("<table><tr><td>a <td> b<tr><th>c</table>", "a\tb\nc\n"),
        ("a<pre> b\n\n  <b>c</b></pre> d", "a\n b\n\n  c\nd\n"),
        ("", ""),
    ] {
        assert_eq!(text(html.as_bytes(), Some("text/html")).as_deref(), Some(wanted), "{html}");
    }
}

#[test]
fn types_and_encodings() {
    let cases: [(&[u8], &str, Option<&str>); 10] = [
        (b"<p>\xE4", "text/html; Charset=\"windows-1251\"", Some("д\n")),
        (b"<meta charset=koi8-r>\xC4", "text/html", Some("д\n")),
        (b"<meta http-equiv=content-type content='a;charset=koi8-r'>\xC4", "", Some("д\n")),
        (b"<meta charset=koi8-r>\xD0\xB4", "text/html;charset=utf-8", Some("д\n")),
        (b"\xFF\xFE<\0p\0>\0a\0", "*/*;charset=latin1", Some("a\n")),
        (b"<p>Un caf\xE9 tr\xE8s serr\xE9", "text/html", Some("Un café très serré\n")),
        (b"<b>a</b>\r\n b", "text/plain", Some("<b>a</b>\n b\n")),
        (b"{}", "application/ld+json", Some("{}\n")),
        (b"GIF89a", "image/gif", None),
        (b"\x89PNG\r\n\x1A\n\0", "", None),
    ];
    for (body, content_type, wanted) in cases {
        assert_eq!(text(body, Some(content_type)).as_deref(), wanted, "{body:?}");
    }
}

#[test]
fn deep_nesting_loses_no_text() {
    let html = "<span>é<br>".repeat(12_000);
    assert_eq!(text(html.as_bytes(), None), Some("é\n".repeat(12_000)));
}

#[test]
fn an_excerpt_has_each_chosen_element_once_and_in_order() {
    let page = b"<title>T</title><main><h1>A</h1><p class=x>B<b class=x hidden>b</b></main><p>C<table><tr><td class=x>D<td>E</table>\
        <i class=x hidden>F</i><input class=x type=hidden value=G>";
    let selectors = [".x", "nav", "main"].map(|text| text.parse().unwrap());
    let excerpt = page_content::excerpt(page, None, &selectors);
    assert_eq!(
        (&*excerpt.text, &*excerpt.matched),
        ("A\nB\nb\nD\nF\nG\n", &[true, false, true][..])
    );
    assert_eq!(page_content::excerpt(page, Some("text/plain"), &selectors).matched, [false; 3]);
}
