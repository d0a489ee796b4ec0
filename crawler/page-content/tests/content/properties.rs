//! What holds for any page.

use page_content::Part;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::{markdown, parse};

/// The text that a reader of the Markdown sees. It has no HTML but what we write.
fn rendered(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut text = String::new();
    let mut in_image = false;
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(Tag::Image { .. }) => in_image = true,
            Event::End(TagEnd::Image) => in_image = false,
            Event::Text(part) | Event::Code(part) if !in_image => text += &part,
            Event::Html(tag) | Event::InlineHtml(tag) => {
                assert!(
                    ["br", "b", "i", "s"].contains(&tag.trim_matches(['<', '/', '>'])),
                    "{markdown}"
                );
            }
            _ => {}
        }
    }
    text
}

fn soup(random: &mut SmallRng, tags: &str, texts: &[&str]) -> String {
    let tags: Vec<_> = tags.split(',').map(|tag| format!("<{tag}>")).collect();
    let piece = |_| {
        if random.random_bool(0.6) {
            tags.choose(random).unwrap().as_str()
        } else {
            texts.choose(random).unwrap()
        }
    };
    (0..40).map(piece).collect()
}

#[test]
fn each_word_comes_once_and_in_order_whatever_is_around_it() {
    let tags =
        ["div", "section", "article", "span", "font", "center", "x-box", "blockquote", "form"];
    let names = "4ad2 ad91f2 block-3ad9 content wrapper row header shadow download loading comment comments related-work \
        sidebar-note social author meta tags menu share cookie modal footer-text pagination caption note post widget";
    let names: Vec<_> = names.split(' ').collect();
    let mut random = SmallRng::seed_from_u64(1);
    for round in 0..400 {
        let (mut body, mut open, mut words) = (String::new(), Vec::new(), Vec::new());
        for paragraph in 0..random.random_range(1..9) {
            for _ in 0..random.random_range(0..3) {
                let (tag, key) = (
                    tags.choose(&mut random).unwrap(),
                    ["id", "class"].choose(&mut random).unwrap(),
                );
                body += &format!("<{tag} {key}={}>", names.choose(&mut random).unwrap());
                open.push(tag);
            }
            let own: Vec<_> = (0..random.random_range(2..60))
                .map(|word| format!("w{paragraph}x{word}"))
                .collect();
            body +=
                &format!("<p class={}>{}.</p>", names.choose(&mut random).unwrap(), own.join(" "));
            words.extend(own);
            open.drain(random.random_range(0..=open.len())..)
                .rev()
                .for_each(|tag| body += &format!("</{tag}>"));
        }
        let head = ["", "<meta property=og:type content=article>"][round % 2];
        let frame = ["<main>", "<div>", "<main><article>"][round % 3];
        let html = format!("{head}<nav><a href=/>Home</a></nav>{frame}{body}");
        let content = parse(&html).unwrap().content(Part::Main);
        for output in [content.text(), content.markdown()] {
            let found: Vec<_> = output
                .split(|c: char| !c.is_alphanumeric())
                .filter(|it| it.starts_with('w'))
                .collect();
            let lost = words.iter().find(|word| !found.contains(&word.as_str()));
            assert!(found == words, "{lost:?} of {html}");
        }
    }
}

#[test]
fn markdown_reads_back_as_the_text_of_its_page() {
    let tags = "a href=x,/a,b,/b,i,/i,s,/s,b,/b,i,/i,code,/code,pre,/pre,p,div,/div,h1,/h1,ul,ol,ol start=3,/ol,li,dl,dt,dd,br,hr,img src=y,blockquote,/blockquote";
    let texts = [
        "a", "a", " b ", " ", "é", "*", "_", "`", "|", "~", "!", "(", ")", "[", "]", "\\", "&amp;",
        "lt;", "&lt;", "#", "-", "=", "1", ".", ":", "“", ">",
    ];
    let mut random = SmallRng::seed_from_u64(2);
    for _ in 0..3000 {
        let html = soup(&mut random, tags, &texts);
        let wanted = parse(&html).unwrap().records(None, &["body".parse().unwrap()]);
        let letters = |text: &str| text.split_whitespace().collect::<String>();
        let markdown = markdown(&html);
        assert_eq!(
            letters(&rendered(&markdown)),
            letters(wanted[0][0].as_ref().unwrap().as_str().unwrap()),
            "{html}\n{markdown}"
        );
    }
}

#[test]
fn no_soup_of_tags_loses_a_word() {
    let tags = "a href=x,/a,b,/b,s,/s,code,/code,pre,/pre,p,div,/div,h1,/h1,ul,ol,ol type=a,li,dl,dt,dd,table,/table,tr,th,td colspan=3,td,caption,br,hr,\
        img src=y,sup,/sup,rt,blockquote,main,nav,article,div class=footer,div class=note,button,/button,b role=tab,p role=tabpanel,div style=white-space:pre";
    let mut random = SmallRng::seed_from_u64(3);
    for _ in 0..2000 {
        let html = soup(&mut random, tags, &["word", " word ", "é*|`", "\n"]);
        // A block of code has no buttons and no tabs.
        if html.contains("pre>") && (html.contains("<button") || html.contains("=tab>")) {
            continue;
        }
        let document = parse(&html).unwrap();
        let words = |text: &str| text.matches("word").count();
        assert_eq!(words(&rendered(&document.markdown(Part::Whole))), words(&html), "{html}");
        assert_eq!(
            words(&document.markdown(Part::Main)),
            words(&document.text(Part::Main)),
            "{html}"
        );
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
            let read = rendered(&markdown);
            assert_eq!(read.trim(), text, "{html}: {markdown}");
        }
    }
}
