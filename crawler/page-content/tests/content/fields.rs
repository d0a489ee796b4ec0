//! Fields, by selector and from JSON-LD.

use page_content::{Field, Selector};
use serde_json::{Value, json};

use crate::parse;

/// A field that starts with `[]` is a list.
fn records(html: &str, each: Option<&str>, fields: &[&str]) -> Value {
    let field = |text: &&str| match text.strip_prefix("[]") {
        Some(text) => text.parse::<Field>().unwrap().all(),
        None => text.parse().unwrap(),
    };
    let each = each.map(|each| each.parse::<Selector>().unwrap());
    json!(
        parse(html).unwrap().records(each.as_ref(), &fields.iter().map(field).collect::<Vec<_>>())
    )
}

#[test]
fn fields_are_found() {
    let html = "<html lang=en><script>{\"a\": 1}</script><li id=1><a>x</a><a href='m@n'> A<br>\n b</a><li id=2>";
    assert_eq!(
        records(html, None, &["html@lang", "script", "a[href*='@']", "b"]),
        json!([["en", "{\"a\": 1}", "A b", null]])
    );
    assert_eq!(
        records(html, Some("li"), &["@id", "a@HREF", ":scope", "[]body a", ":scope > a + a"]),
        json!([
            ["1", "http://a.test/d/m@n", "x A b", ["x", "A b"], "A b"],
            ["2", null, "", [], null]
        ])
    );
    assert_eq!(
        [records(html, None, &["b", "[]b"]), records(html, Some("b"), &["a"])],
        [json!([]), json!([])]
    );
    for bad in [
        "",
        "a[",
        "a[href",
        "a@",
        "a::text",
        "//a",
        "a:hover",
        ":not(a",
        "ld:",
        "ld:A..b",
        &":is(".repeat(5000),
    ] {
        assert!(bad.parse::<Field>().is_err(), "{bad}");
    }
}

#[test]
fn a_value_is_not_taken_for_another() {
    let html = r#"<p>19<sup>99</sup><script type=application/ld+json>[{"@type":"Product","name":"A"},{"@type":"Product","name":"B","sku":1}]</script>"#;
    assert_eq!(records(html, None, &["p", "ld:Product.sku"]), json!([["19^99", null]]));
}

#[test]
fn json_ld_keeps_its_types() {
    let html = r##"<script type=application/ld+json>{"@graph":[{"@id":"#b","name":"B"},{"@type":"https://schema.org/Product","sku":"007",
        "brand":{"@id":"#b"},"image":["a","b"],"offers":[{"@type":"Offer","price":5.5},{"price":6}],"isRelatedTo":{"@type":"Product","gtin":"1"}}]}</script>"##;
    let fields = [
        "ld:Product.sku",
        "ld:Product.offers.price",
        "[]ld:Product.offers.price",
        "ld:Product.brand.name",
        "ld:Product.image",
        "ld:Product.image.1",
        "ld:Offer.price",
        "ld:Product.gtin",
    ];
    assert_eq!(
        records(html, None, &fields),
        json!([["007", 5.5, [5.5, 6], "B", ["a", "b"], "b", 5.5, null]])
    );
}

#[test]
fn selectors_know_the_states_that_markup_shows() {
    let html = "<html lang=en-GB><p id=p><input id=a type=radio checked required></p><fieldset id=f disabled><input id=b readonly title=:checked></fieldset>\
        <select id=s><option id=c><option id=d disabled></select><details id=e open lang=fr><a id=l href=/></a></details>";
    for (selector, wanted) in [
        (":checked", "a c"),
        (":disabled", "f b d"),
        ("input:enabled", "a"),
        (":required", "a"),
        ("input:optional:read-only", "b"),
        ("p:has(:CHECKED), :open > :any-link", "p l"),
        ("[title=':checked']:not(:checked)", "b"),
        (":is(p, a):lang(en)", "p"),
    ] {
        let found = records(html, None, &[&format!("[]{selector}@id")]);
        assert_eq!(found, json!([[wanted.split(' ').collect::<Vec<_>>()]]), "{selector}");
    }
}

#[test]
fn combinators_match_as_in_the_library() {
    let html = "<div><p>1<h2>2</h2>x<p>3<b>4</b><p class=a>5</div><p>6<ul><li>7<li><b>8</b></ul>";
    for selector in [
        "h2 ~ p",
        "h2+p",
        "div p > b",
        "body>*",
        "p:not(h2 ~ p)",
        ":is(h2 ~ p, li) b",
        "p ~ [class~=a] , li:nth-child(2n + 1)",
        "h2:has(~ p)",
    ] {
        let page = scraper::Html::parse_document(html);
        let wanted = page
            .select(&scraper::Selector::parse(selector).unwrap())
            .map(|it| it.text().next().unwrap().to_owned())
            .collect::<Vec<_>>();
        let found = records(html, Some(selector), &[":scope"]);
        let found: Vec<_> = found
            .as_array()
            .unwrap()
            .iter()
            .map(|record| &record[0].as_str().unwrap()[..1])
            .collect();
        assert_eq!(found, wanted, "{selector}");
    }
}

/// From right to left, this would take two billion steps.
#[test]
fn siblings_are_passed_once() {
    assert_eq!(
        records(
            &format!("{}<h2></h2><p>b", "<p>a".repeat(50_000)),
            None,
            &["h2 ~ p", "[]:is(h2 ~ p)"]
        ),
        json!([["b", ["b"]]])
    );
}
