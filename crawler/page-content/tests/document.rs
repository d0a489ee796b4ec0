//! Markdown, main content and fields.

use page_content::{Document, Error, Field, Part, Selector};

fn parse(html: &str) -> Result<Document, Error> {
    Document::parse(html.as_bytes(), Some("text/html"), &"http://a.test/d/".parse().unwrap())
}

fn markdown(html: &str) -> String {
    parse(html).unwrap().markdown(Part::Whole).trim_end().into()
}

fn main_text(html: &str) -> String {
    parse(html).unwrap().text(Part::Main)
}

fn prose() -> String {
    "<p>The kettle holds two litres, and boils them in four minutes, which suits most kitchens.</p>"
        .repeat(8)
}

#[test]
fn markdown_keeps_the_structure() {
    for (html, wanted) in [
        ("<h2> A <br> b </h2><p> c </p>", "## A b\n\nc"),
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<pre>\n if a:\n\n\t<b>b</b> &lt; ```</pre>", "````\n if a:\n\n\tb < ```\n````"),
        ("<pre class=language-rust>a<br><br>b</pre>", "```rust\na\n\nb\n```"),
        ("<dl><dt> f(<i>x</i>)<dd>g</dl>", "**f(x)**\n\ng"),
        ("<a href='../x?a=1&b=2'>max_depth</a>", "[max_depth](http://a.test/x?a=1&b=2)"),
        ("<base href=/b/><img src=i.png alt=I>", "![I](http://a.test/b/i.png)"),
        ("<a href=/c><h2>T</h2><p>d</a>", "## [T](http://a.test/c)\n\n[d](http://a.test/c)"),
        ("<code><a href=/c>f</a></code>", "[`f`](http://a.test/c)"),
        ("<code>a</code><code>b</code> <b>c</b><b>d</b>", "`ab` **cd**"),
        ("<code>a\n    b</code>", "`a b`"),
        ("<s>30</s> 20, 2<sup>31</sup>, 1<sup>st</sup>", "~~30~~ 20, 2^31, 1st"),
        ("<b>Note:</b>x <a href='javascript:x()'>y</a>", "Note:x y"),
        ("<table><tr><td><h1>a</h1><td>b</table>", "# a\n\nb"),
        (
            "<table><tr><th>a|b<td>1<tr><th>c<td><p>2<p>3</table>",
            "|  |  |\n| --- | --- |\n| a\\|b | 1 |\n| c | 2<br>3 |",
        ),
        (
            "<table><tr><th colspan=2>a<tr><td rowspan=2>b<td>c<tr><td>d</table>",
            "| a |  |\n| --- | --- |\n| b | c |\n|  | d |",
        ),
    ] {
        assert_eq!(markdown(html), wanted, "{html}");
    }
}

#[test]
fn text_never_becomes_markup() {
    let texts = [
        "<script>x</script>",
        "&amp;",
        "&#35;",
        "[a](b)",
        "![a](b)",
        "# a",
        "1. a",
        "- a",
        "> a",
        "*a*",
        "_a_",
        "a_b_c",
        "~~a~~",
        "`a`",
        "---",
        "a\\",
        "<!-- a",
        "<http://a>",
    ];
    for text in texts {
        let source = text.replace('&', "&amp;").replace('<', "&lt;");
        for html in [
            "<p>{}",
            "<h1>{}</h1>",
            "<li>{}",
            "<a href=/>{}</a>",
            "<table><th>{}</table>",
            "<pre>{}</pre>",
            "<code>{}</code>",
        ] {
            let markdown = markdown(&html.replace("{}", &source));
            let options = pulldown_cmark::Options::ENABLE_TABLES
                | pulldown_cmark::Options::ENABLE_STRIKETHROUGH;
            let read: String = pulldown_cmark::Parser::new_ext(&markdown, options)
                .filter_map(|event| match event {
                    pulldown_cmark::Event::Text(text) | pulldown_cmark::Event::Code(text) => {
                        Some(text.to_string())
                    }
                    _ => None,
                })
                .collect();
            assert_eq!(read.trim(), text, "{html}: {markdown}");
        }
    }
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
            assert_eq!(parse(&html).unwrap().text(Part::Whole).matches("junk").count(), 6);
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

#[test]
fn fields_are_found() {
    let document = parse("<html lang=en><script>{\"a\": 1}</script><li id=1><a>x</a><a href='m@n'> A<br>\n b</a><li id=2>").unwrap();
    let records = |each: Option<&str>, fields: &[&str]| {
        let fields: Vec<Field> = fields.iter().map(|field| field.parse().unwrap()).collect();
        let records =
            document.records(each.map(|each| each.parse::<Selector>().unwrap()).as_ref(), &fields);
        records
            .iter()
            .map(|record| {
                record
                    .iter()
                    .map(|value| value.as_deref().unwrap_or("-"))
                    .collect::<Vec<_>>()
                    .join("|")
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        records(None, &["html@lang", "script", "a[href*='@']", "b"]),
        ["en|{\"a\": 1}|A b|-"]
    );
    assert_eq!(
        records(Some("li"), &["@id", "a@HREF", ":scope"]),
        ["1|http://a.test/d/m@n|x A b", "2|-|"]
    );
    assert!(records(None, &["b"]).is_empty() && records(Some("b"), &["a"]).is_empty());
    for bad in ["", "a[", "a[href", "a@", "a::text", "//a", &":is(".repeat(5000)] {
        assert!(bad.parse::<Field>().is_err(), "{bad}");
    }
}

#[test]
fn limits_are_named() {
    let attributes: String = (0..5000).map(|n| format!(" a{n}=''")).collect();
    assert_eq!(parse(&"<div>".repeat(200_000)).err(), Some(Error::TooDeep));
    assert_eq!(parse(&format!("<p{attributes}>")).err(), Some(Error::TooManyAttributes));
    assert_eq!(parse(&" ".repeat(page_content::MAX_SIZE + 1)).err(), Some(Error::TooLarge));
    assert!(parse(&format!("<path d='{0}'>{0}", "1 ".repeat(9000))).is_ok());
    for tag in ["<div>", "<blockquote>", "<ul><li>", "<b><i>"] {
        let document = parse(&format!("{}{}", tag.repeat(250), prose())).unwrap();
        assert_eq!(document.markdown(Part::Main).matches("kettle").count(), 8);
    }
}

#[test]
fn a_small_page_makes_no_huge_markdown() {
    let link = format!("<a href={}>{}", "x".repeat(1 << 20), "<p>word".repeat(100));
    let markdown = markdown(&link);
    assert!(markdown.len() < 20 << 20 && markdown.matches("word").count() == 100);
}

#[test]
fn no_soup_of_tags_loses_a_word() {
    use rand::seq::IndexedRandom;
    let tags = "a href=x,/a,b,/b,i,/i,s,/s,code,/code,pre,/pre,p,div,/div,h1,/h1,ul,ol,li,dl,dt,dd,table,/table,tr,th,td colspan=3,td rowspan=2,caption,br,hr,img src=y,sup,blockquote,main,nav,article,div class=footer";
    let pieces: Vec<_> = tags
        .split(',')
        .map(|tag| format!("<{tag}>"))
        .chain(["word", " word ", "é*|`", " "].repeat(4).into_iter().map(String::from))
        .collect();
    let mut random: rand::rngs::SmallRng = rand::SeedableRng::seed_from_u64(1);
    for _ in 0..500 {
        let html: String = (0..40).map(|_| pieces.choose(&mut random).unwrap().as_str()).collect();
        let document = parse(&html).unwrap();
        let words = |text: &str| text.matches("word").count();
        assert_eq!(words(&document.markdown(Part::Whole)), words(&html), "{html}");
        assert_eq!(
            words(&document.markdown(Part::Main)),
            words(&document.text(Part::Main)),
            "{html}"
        );
    }
}
