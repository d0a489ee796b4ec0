//! Rewriting a page's links.

use encoding_rs::{GBK, ISO_2022_JP, SHIFT_JIS, UTF_8, WINDOWS_1251};
use page_links::{Document, Extractor};
use proptest::prelude::*;

/// What is below `/s/` is saved, and `/s/moved` leads to a part of another file.
fn rewrite(content_type: &str, body: &[u8]) -> Vec<u8> {
    let url = "http://h/s/p".parse().unwrap();
    let locate = |url: &str| match url.strip_prefix("http://h/s/")? {
        "moved" => Some("F#part".into()),
        _ => Some("F".into()),
    };
    let document = Document::new(&url, body).content_type(Some(content_type));
    Extractor::new("bot").assets(true).rewrite(&document, locate).unwrap()
}

#[track_caller]
fn check(content_type: &str, cases: &[(&str, &str)]) {
    for (body, wanted) in cases {
        assert_eq!(String::from_utf8(rewrite(content_type, body.as_bytes())).unwrap(), *wanted);
    }
}

#[test]
#[rustfmt::skip]
fn only_links_change_in_a_page() {
    check("text/html", &[
        ("<A\n  HREF = ' a '\n  id=x>a</a><img src=b alt=c>", "<A\n  HREF = ' F '\n  id=x>a</a><img src=F alt=c>"),
        ("<a href=a#é&amp;x><a href=moved#x><a href='?a=1&#38;b#c'>", "<a href=F#é&amp;x><a href=F#part><a href='F#c'>"),
        ("<a href=\"/o'?a&amp;b#x\"><a href=//o/a><a href=HTTP://O/é>", "<a href=\"http://h/o&#39;?a&amp;b#x\"><a href=http://o/a><a href=HTTP://O/é>"),
        ("<a href=#x><a href><a href=mailto:a><img src=data:,x><a href=http://[>", "<a href=#x><a href><a href=mailto:a><img src=data:,x><a href=http://[>"),
        ("<a href=#x><base href='/o/' target=t><a href=../s/a><base href=/>", "<a href=http://h/o/#x><base  target=t><a href=F><base >"),
        ("<img srcset='a 1x,\n /o?a&amp;b 2x,b'>", "<img srcset='F 1x,\n http://h/o?a&amp;b 2x,F'>"),
        ("<p style='a:url(&quot;a&quot;);b:url(/o\\(#x)'>", "<p style='a:url(&quot;F&quot;);b:url(http://h/o\\(#x)'>"),
        ("<style>a{b:url('/o?a&b')}</style><svg><use xlink:href=a#i /></svg>", "<style>a{b:url('http://h/o?a&b')}</style><svg><use xlink:href=F#i /></svg>"),
        ("<meta http-equiv=refresh content=\"0; URL='a'\">", "<meta http-equiv=refresh content=\"0; URL='F'\">"),
        ("<iframe srcdoc='&lt;img src=&quot;/o?a&amp;amp;b&quot;>'></iframe>", "<iframe srcdoc='&lt;img src=&quot;http://h/o?a&amp;amp;b&quot;>'></iframe>"),
        ("<noscript><img src=a></noscript><!-- <a href=a> --><script>'<a href=a>'</script>", "<noscript><img src=F></noscript><!-- <a href=a> --><script>'<a href=a>'</script>"),
        ("<template><a href=/{{url}}><img src=a></template>", "<template><a href=/{{url}}><img src=F></template>"),
        ("<link crossorigin rel=stylesheet href=a integrity='x'><script src=//o/ integrity=x></script>", "<link  rel=stylesheet href=F ><script src=http://o/ integrity=x></script>"),
    ]);
}

#[test]
#[rustfmt::skip]
fn only_links_change_in_a_style_sheet() {
    check("text/css", &[
        ("@import 'a';@import url( b ) print;/* url(a) */", "@import 'F';@import url( F ) print;/* url(a) */"),
        ("@namespace url(a);a{b:url(#x);c:url(\"a?#iefix\");d:image-set('a' 1x)}", "@namespace url(a);a{b:url(#x);c:url(\"F#iefix\");d:image-set('F' 1x)}"),
    ]);
    check("text/plain", &[("<a href=a>", "<a href=a>")]);
}

#[test]
fn every_encoding_keeps_its_bytes() {
    let page = |link| format!("<p>Я<a href='{link}#Я' style='a:\"Я\";b:url({link})'>Я</a>");
    let (before, after) = (page("Я"), page("F"));
    for encoding in [UTF_8, WINDOWS_1251, SHIFT_JIS, GBK, ISO_2022_JP] {
        let meta = format!("<meta charset={}>", encoding.name());
        let written = |page: &str| encoding.encode(&format!("{meta}{page}")).0.into_owned();
        let got = rewrite("text/html", &written(&before));
        assert_eq!(encoding.decode(&got).0, format!("{meta}{after}"));
        assert!(encoding == ISO_2022_JP || got == written(&after));
    }
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let written = |page: &str| -> Vec<u8> {
            format!("\u{FEFF}😀{page}").encode_utf16().flat_map(order).collect()
        };
        assert_eq!(rewrite("text/html", &written(&before)), written(&after));
    }
    let malformed = b"\xff<a title=\xe2 href='\xe2'>\xf0\x9f";
    assert_eq!(
        rewrite("text/html;charset=utf-8", malformed),
        b"\xff<a title=\xe2 href='F'>\xf0\x9f"
    );
}

#[test]
fn a_long_base_cannot_blow_a_page_up() {
    let page = format!("<base href=/{}/>{}", "a".repeat(4000), "<a href=x>".repeat(1000));
    let url = "http://h/".parse().unwrap();
    let extractor = Extractor::new("bot").max_link_bytes(1 << 20);
    let error = extractor.rewrite(&Document::new(&url, page.as_bytes()), |_| None).unwrap_err();
    assert_eq!(error.to_string(), "its converted links would take more than 1 MiB");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn absolute_links_lead_where_they_did(
        link in "([a-c/.?#=()é;%]|&amp;|&#39;|&|&not){1,8}",
        shape in 0..4,
    ) {
        let page = match shape {
            0 => format!("<a href=\"{link}\">"),
            1 => format!("<img srcset=\"{link} 2x\">"),
            2 => format!("<style>a{{b:url('{link}')}}</style>"),
            _ => format!("<iframe srcdoc='<a href=\"{link}\">'>"),
        };
        prop_assume!(!link.starts_with('#'));
        let extractor = Extractor::new("bot").assets(true);
        let links = |url: &str, body: &[u8]| {
            let url = url.parse().unwrap();
            let outline = extractor.outline(&Document::new(&url, body));
            let sound = outline.references().iter().filter(|it| it.fault().is_none());
            Vec::from_iter(sound.map(|it| format!("{} {:?}", it.url(), it.fragment())))
        };
        let url = "http://h/it's (a)/p".parse().unwrap();
        let moved = extractor.rewrite(&Document::new(&url, page.as_bytes()), |_| None).unwrap();
        prop_assert_eq!(links("http://other/", &moved), links(url.as_str(), page.as_bytes()));
    }
}
