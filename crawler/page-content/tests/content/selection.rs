//! What is left out of the main content, and above all what is not.

use page_content::Part;

use crate::{main_text, parse, prose};

const ARTICLE: &str = "<meta property=og:type content=article>";

/// The part amid the text of each kind of page.
fn pages(part: &str) -> impl Iterator<Item = String> {
    let frames = ["<main>", "<div>", "<main><article>"].into_iter();
    frames.flat_map(move |frame| {
        ["", ARTICLE].map(|head| {
            format!("{head}<nav><a href=/>Home</a></nav>{frame}{}{part}{}", prose(), prose())
        })
    })
}

#[test]
fn a_name_alone_removes_nothing() {
    for part in [
        "<p id=4ad2>kept <a href=/>here</a></p>",
        "<div class='block-3ad91f2'>kept</div>",
        "<div class=ad><p>An advert is kept out by its link.</div>",
        "<div id=pagination><h2>Pagination</h2><a href=/>kept, with a long link</a></div>",
        "<h2 id=related-work class=social>kept</h2>",
        "<table><tr><th>a<th>b<tr><td class=author>kept<td class=ad><a href=/>c</a></table>",
        "<div class=sidebar><table><tr><td><a href=/>kept</a><td>1</table></div>",
        "<div class=toolbar><a href=/>A long link</a><pre>kept</pre></div>",
        "<aside><p>kept</aside>",
        "<p class='ab ad'>Read <a href=/>this</a> to see what is kept.</p>",
        "<p class=ad>kept</p>",
        "<div id=ad-hoc><h2>Queries</h2><p>Only some of them are kept, see <a href=/>limits</a></div>",
        "<table><tr><td><h4>a</h4><td>b<tr><td>c<td class=share><a href=/>kept</a></table>",
        "<footer><p>kept</footer>",
        "<aside class=footnote-list><a href=/>kept</a></aside>",
        "<p class=caption>kept</p>",
        "<div class='cookie modal'><p>kept</div>",
        "<div class='note share'><a href=/>kept</a></div>",
        "<p>Press <button>kept</button> or <a class=share href=/>this</a></p>",
        "<ul><li><a href=/>kept</a></ul>",
    ] {
        for page in pages(part) {
            assert!(main_text(&page).contains("kept"), "{}", page.replace(&prose(), "…"));
        }
    }
}

#[test]
fn what_name_and_links_agree_on_is_removed() {
    for part in [
        "<div class=ad-slot><p>Buy this junk today, while it lasts. <a href=/>Shop</a></div>",
        "<aside class=advertisement><h3>junk</h3><a href=/>Buy a kettle</a></aside>",
        "<div class=advertisement>junk</div>",
        "<div id=carbonads><a href=/>junk</a></div>",
        "<div aria-label=Advertisement><table><tr><td><a href=/>junk</a><td><a href=/>more</a></table></div>",
        "<ul class=share><li><a href=/>junk</a></ul>",
        "<nav><h2>On this page</h2><a href=#a>A long list of junk</a></nav>",
        "<nav><label>A long section of junk</label><a href=/>More</a></nav>",
        "<form class=newsletter><p>Get our junk each week.</p><button>Join</button></form>",
        "<div><code>kettle</code><button>junk</button></div>",
        "<p><a href=/><svg aria-label=junk></svg></a>",
    ] {
        for page in pages(part) {
            assert!(!main_text(&page).contains("junk"), "{}", page.replace(&prose(), "…"));
        }
    }
}

#[test]
fn content_goes_on_at_both_ends() {
    for part in [
        "<div><a href=/>Print</a><h2>Pancakes</h2><ul><li>kept</ul></div>",
        "<h2>Prices</h2><p><a href=/>Price list</a></p><div><h2>Hours</h2><p>All are kept.</p></div>",
        "<figure><blockquote><p>kept</p><a href=/>A long name</a></blockquote></figure>",
        "<header><h1>Kettles</h1><p>By <a href=/>the desk</a><p>This summary is kept.</header>",
        "<div id=ad-hoc><h2>Queries</h2><p>Some are kept, see <a href=/>limits</a>.</div>",
        "<p>Roses are red<br>and kept in a bed",
        "<h2><button aria-expanded=false>Shipping</button></h2><ul><li>kept</ul>",
        "<aside><p>This remark is kept.</aside>",
    ] {
        for (head, frame) in
            ["", ARTICLE].into_iter().flat_map(|head| [(head, "<main>"), (head, "<article>")])
        {
            let body = format!("<div>{}</div>", prose());
            for page in [format!("{head}{frame}{part}{body}"), format!("{head}{frame}{body}{part}")]
            {
                assert!(main_text(&page).contains("kept"), "{}", page.replace(&prose(), "…"));
            }
        }
    }
    let around = format!(
        "<div><h1>kept</h1></div><p class=warning>kept<main>{}</main><p>junk<ol class=footnotes><li>kept",
        prose()
    );
    let text = main_text(&around);
    assert!(text.matches("kept").count() == 3 && !text.contains("junk"), "{text}");
}

#[test]
fn a_thread_keeps_all_its_posts() {
    let declared =
        r#"<script type=application/ld+json>{"@type":"DiscussionForumPosting"}</script>"#;
    for (head, post) in [
        ("", "div class=comment"),
        (ARTICLE, "div class=post"),
        (ARTICLE, "article"),
        (&format!("{ARTICLE}{declared}"), "div"),
    ] {
        let end = post.split(' ').next().unwrap();
        let posts = ["Why?", &prose(), "Try vinegar."].map(|words| {
            format!("<{post}><h4><a href=/u>A member</a></h4><div>{words}</div></{end}>")
        });
        let text = main_text(&format!("{head}{}", posts.concat()));
        assert!(text.contains("Why?") && text.contains("vinegar"), "{head}{post}: {text}");
    }
}

#[test]
fn headline_and_captions_of_an_article() {
    let figure = "<figure><img src=/i><figcaption>The lid.</figcaption></figure>";
    let page = parse(&format!(
        "<title>A guide to kettles</title>{ARTICLE}<h1>A guide to kettles</h1>{}{figure}",
        prose()
    ))
    .unwrap();
    let content = page.content(Part::Main);
    assert!(
        content.markdown().starts_with("The kettle")
            && content.markdown().ends_with("/i)\n\nThe lid.\n")
    );
    assert!(!content.text().contains("lid"));
    assert!(content.with_headline().markdown().starts_with("# A guide to kettles\n"));
}

#[test]
fn code_is_no_label_of_an_advert() {
    let text = main_text(&format!("{}<p>Advertisement</p><pre>ad</pre>", prose()));
    assert!(text.ends_with("kitchens.\nad\n"), "{text}");
}

#[test]
fn a_page_of_adverts_keeps_them() {
    let text = main_text(&format!(
        "<main>{}",
        "<div class=ad><a href=/>Kettle</a> Hardly used, 5 euros.</div>".repeat(9)
    ));
    assert_eq!(text.matches("Kettle").count(), 9);
}

#[test]
fn boilerplate_is_left_out() {
    let around = "<header>junk</header><nav>junk</nav><div class=siteFooter>junk</div><aside>junk</aside><p hidden>junk</p><div class=menu><a href=/>junk</a></div>";
    for head in ["", "<meta property=og:type content=article>"] {
        for wrapper in ["main", "article", "div class=sidebar-left"] {
            let html = format!("{head}{around}<{wrapper}>{}", prose());
            let text = main_text(&html);
            assert!(
                !text.contains("junk") && text.matches("kettle").count() == 8,
                "{html}: {text}"
            );
            assert_eq!(parse(&html).unwrap().text(Part::Whole).matches("junk").count(), 5);
        }
    }
}

#[test]
fn an_article_loses_its_teasers_and_a_manual_nothing() {
    let page = format!(
        "<title>Guide</title><meta property=og:type content=article><div><h1>Guide</h1><div>{}</div><div><h2><a href=/a>Other things</a></h2></div>",
        prose()
    );
    assert!(!main_text(&page).contains("Other"));
    let manual = main_text(&format!(
        "{page}<div id=cookie class=sect2>Jars</div><div role=tabpanel hidden><pre>x = 1</pre></div>"
    ));
    assert!(
        ["Guide", "Other", "Jars", "x = 1"].iter().all(|part| manual.contains(part)),
        "{manual}"
    );
}

#[test]
fn a_list_keeps_every_entry() {
    let items =
        "<div class=menu-item><a href=/t>Tea</a> A pot of it, with milk and sugar, 3.50</div>"
            .repeat(30);
    let collection = r#"<meta property=og:type content=article><script type=application/ld+json>{"@type":"CollectionPage"}</script>"#;
    for head in ["", collection] {
        let text = main_text(&format!("{head}<div>{}</div><div>{items}</div>", prose()));
        assert_eq!(text.matches("Tea").count(), 30, "{text}");
    }
    assert_eq!(main_text("<h1>Index</h1><nav><a href=/a>One</a></nav>"), "Index\nOne\n");
    assert_eq!(main_text("<noscript><p>Turn on scripts</noscript>"), "Turn on scripts\n");
}
