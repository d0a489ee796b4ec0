//! No page takes more than its share.

use page_content::{Error, Part};

use crate::{markdown, parse, prose};

#[test]
fn limits_are_named() {
    let attributes: String = (0..5000).map(|n| format!(" a{n}=''")).collect();
    assert_eq!(parse(&"<span>".repeat(200_000)).err(), Some(Error::TooDeep));
    assert_eq!(parse(&format!("<p{attributes}>")).err(), Some(Error::TooManyAttributes));
    assert_eq!(parse(&" ".repeat(page_content::MAX_SIZE + 1)).err(), Some(Error::TooLarge));
    assert!(parse(&format!("<path d='{0}'>{0}", "1 ".repeat(9000))).is_ok());
    for tag in [
        "<div>",
        "<blockquote>",
        "<ul><li>",
        "<b><i>",
        "<table><tr><th>a<th>",
        "<sup><code>",
        "<h1><span>",
        "<math><mfrac>",
        "<pre>",
    ] {
        let document = parse(&format!("{}{}", tag.repeat(600), prose())).unwrap();
        assert_eq!(document.markdown(Part::Main).matches("kettle").count(), 8, "{tag}");
    }
}

#[test]
fn a_small_page_makes_no_huge_markdown() {
    for blocks in ["<p>word".repeat(100), format!("<table><tr>{}", "<th>word".repeat(100))] {
        let markdown = markdown(&format!("<a href={}>{blocks}", "x".repeat(1 << 20)));
        assert!(markdown.len() < 20 << 20 && markdown.matches("word").count() == 100);
    }
}

#[test]
fn nested_marks_are_each_written_once() {
    for tag in ["<sup>", "<code>", "<a href=/><b>", "<q>", "<button>", "<math>"] {
        assert_eq!(
            markdown(&format!("{}word", tag.repeat(150))).matches("word").count(),
            1,
            "{tag}"
        );
    }
}

#[test]
fn spans_make_no_huge_table() {
    let first = format!("<td rowspan=0 colspan=1000>{}", "x".repeat(9000)).repeat(9);
    let markdown = markdown(&format!("<table><tr>{first}{}</table>", "<tr><td>word".repeat(9000)));
    assert!(markdown.len() < 20 << 20 && markdown.matches("word").count() == 9000);
}

#[test]
fn a_small_page_makes_no_huge_tree() {
    let attributes: String = (0..400).map(|n| format!(" a{n}")).collect();
    let open: String = (0..50).map(|n| format!("<b id={n}{attributes}>")).collect();
    assert_eq!(
        parse(&format!("<p>{open}{}", "<p>x".repeat(5000))).err(),
        Some(Error::TooManyNodes)
    );
}

#[test]
fn fields_take_no_more_than_their_room() {
    let page = format!("<base href=/{}/>{}", "x".repeat(4000), "<a href=a></a>".repeat(1000));
    let (document, field) =
        (parse(&page).unwrap(), "a@href".parse::<page_content::Field>().unwrap());
    let each = "a".parse().unwrap();
    for (each, field) in [(Some(&each), "@href".parse().unwrap()), (None, field.all())] {
        let records =
            |room| document.records_within(each, std::slice::from_ref(&field), room).err();
        assert_eq!([records(1 << 20), records(8 << 20)], [Some(Error::FieldsTooLarge), None]);
    }
}
