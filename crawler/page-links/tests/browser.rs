//! The extractor against html5ever.

mod oracle;

use page_links::Extractor;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use url::Url;

#[rustfmt::skip]
const MARKUP: &[&str] = &[
    "<a href=", "<a href=\"", "<A HREF='", "<a href=x>", "<a href=y>", "<area href=z>", " href=",
    "<base href=", "<iframe src=", "</iframe>", "<script>", "</script>", "<script", "</SCRIPT",
    "<style>", "</style>", "<title>", "</title>", "<textarea>", "</textarea>", "<xmp>", "</xmp>",
    "<noscript>", "<noembed>", "</noembed>", "<table>", "<select>", "<p>", "</a>", "<!--", "-->",
    "--!>", "-", "<!", "<?", "</", "<![CDATA[", "]]>", "<!doctype", "<", ">", ">", ">", "/>", "\"",
    "'", "=", " ", "\n", "\r", "\x0C", "\0", "&amp;", "&amp", "&not", "&#", "x41", ";", "é", "#",
    "?", "/", "../", "//o/", "<noframes>", "</noframes>", "some words that fill the gap",
    "<b title=", "<b title=\"", "<b title = '", "<b title=\">\"", "<b title='\"'>", "<strong>",
    "<li>", "<link rel=next href=", "<LINK REL=prev href=l>", " rel=nofollow", " rel=", " srcdoc='",
];
/// Where a browser's tree decides, so that html5ever is no oracle.
#[rustfmt::skip]
const TREELESS: &[&str] = &[
    "<svg>", "</svg>", "<MATH>", "<frame src=f>", "<plaintext>", "<meta name=robots content=none>",
    "<meta http-equiv=refresh content=0;r>", "<a\thref=t>", "<a\nhref=n>", "<a\rhref=r>",
    "<a\x0Chref=c>", "<a/href=s>", "<base href=/b/>",
];
#[rustfmt::skip]
const PATH: &[&str] = &[
    "a", "long", "long/", "/", "/", "../", "../", "./", ".", "..", "%2e", "?", "#", " ", "\t", "\\",
    "C:", "C|", "~", "é", "http:", "@",
];

fn soup(pieces: &[&'static str], most: usize) -> impl Strategy<Value = String> + use<> {
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..most)
        .prop_map(|all| all.concat())
}

fn url() -> Url {
    "https://example.com/docs/current/page?q".parse().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 5000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tag_soup(html in soup(MARKUP, 30)) {
        prop_assert_eq!(oracle::ours(&url(), &html), oracle::theirs(&url(), &html));
    }

    /// With assets every tag is read. The end of a page is too, hence the spaces.
    #[test]
    fn skimming_misses_nothing(html in soup(&[MARKUP, TREELESS].concat(), 12), xml: bool) {
        let html = html + &" ".repeat(80);
        let kind = Some(if xml { "application/xhtml+xml" } else { "text/html" });
        let read = |assets| Extractor::new("bot").assets(assets).page(&url(), kind, html.as_bytes());
        prop_assert_eq!(read(false), read(true));
    }

    #[test]
    fn references(base in soup(PATH, 6), reference in soup(PATH, 6)) {
        let html = format!("<base href='http://u:p@h:81/{base}'><a href='{reference}'>");
        prop_assert_eq!(oracle::ours(&url(), &html), oracle::theirs(&url(), &html));
    }
}

#[test]
#[ignore = "needs a folder of real pages, named by PAGE_LINKS_CORPUS"]
fn real_pages() {
    let pages = oracle::corpus()
        .expect("set PAGE_LINKS_CORPUS to any folder of HTML files, such as an installed manual");
    let (mut links, mut differing) = (0, Vec::new());
    for (path, html) in &pages {
        let wanted = oracle::theirs(&url(), html);
        links += wanted.0.len();
        if oracle::ours(&url(), html) != wanted {
            differing.push(path);
        }
    }
    println!("{} pages, {links} links, {} pages differ", pages.len(), differing.len());
    assert!(!pages.is_empty() && differing.is_empty(), "{differing:#?}");
}
