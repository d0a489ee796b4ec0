//! Lists, with the numbers and the nesting that a browser shows.

use scraper::ElementRef;

use crate::element::Markup;
use crate::tree::{Kind, Marker, Node};

const NUMERALS: [(i32, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];

pub(super) fn item(element: ElementRef<'_>, children: Vec<Node>) -> Node {
    let marker = number(element, "value").map_or(Marker::Bullet, Marker::Number);
    let mut item = Node::of_blocks(Kind::Item(marker), children);
    // Editors put the checkbox of a task beside its paragraph.
    if let [tick, task, ..] = &mut item.children[..]
        && tick.kind == Kind::Paragraph
        && tick.amount.text == 0
        && tick.all().any(|it| matches!(it.kind, Kind::Checkbox(_)))
        && let Some(paragraph) = first_paragraph(task)
    {
        paragraph.children.splice(..0, tick.children.drain(..));
        item.children.remove(0);
    }
    item
}

fn first_paragraph(block: &mut Node) -> Option<&mut Node> {
    match block.kind {
        Kind::Paragraph => Some(block),
        Kind::Group => first_paragraph(block.children.first_mut()?),
        _ => None,
    }
}

pub(super) fn list(element: ElementRef<'_>, children: Vec<Node>) -> Node {
    let mut blocks = Vec::<Node>::new();
    for block in Node::of_blocks(Kind::List, children).children {
        match blocks.last_mut() {
            // A list directly in a list is indented as if it were in the item before it.
            Some(item) if block.kind == Kind::List && matches!(item.kind, Kind::Item(_)) => {
                item.amount += block.amount;
                item.children.push(block);
            }
            _ => blocks.push(block),
        }
    }
    let mut markers = Vec::new();
    find_markers(&mut blocks, &mut markers);
    let is_reversed = element.get("reversed").is_some();
    let mut next =
        number(element, "start").unwrap_or(if is_reversed { markers.len() as i32 } else { 1 });
    let style = style(element);
    for marker in markers {
        let own = if let Marker::Number(value) = marker { *value } else { next };
        next = own.saturating_add(if is_reversed { -1 } else { 1 });
        *marker = style.map_or(Marker::Bullet, |style| styled(own, style));
    }
    Node::new(Kind::List, blocks)
}

fn find_markers<'n>(blocks: &'n mut [Node], markers: &mut Vec<&'n mut Marker>) {
    for block in blocks {
        match &mut block.kind {
            Kind::Item(marker) => markers.push(marker),
            Kind::List => {}
            _ => find_markers(&mut block.children, markers),
        }
    }
}

fn number(element: ElementRef<'_>, name: &str) -> Option<i32> {
    element.get(name)?.trim().parse().ok()
}

/// As the attribute `type` has it, or `None` for bullets.
fn style(list: ElementRef<'_>) -> Option<char> {
    let own = list.style("list-style-type").or_else(|| list.style("list-style"));
    let named = own.as_deref().into_iter().chain(list.class_names()).find_map(|name| match name {
        "lower-alpha" | "lower-latin" | "loweralpha" => Some('a'),
        "upper-alpha" | "upper-latin" | "upperalpha" => Some('A'),
        "lower-roman" | "lowerroman" => Some('i'),
        "upper-roman" | "upperroman" => Some('I'),
        "decimal" => Some('1'),
        _ => None,
    });
    named.or((list.name() == "ol")
        .then(|| list.get("type").and_then(|it| it.parse().ok()).unwrap_or('1')))
}

fn styled(number: i32, style: char) -> Marker {
    let mut word = String::new();
    let mut rest = number;
    match style.to_ascii_lowercase() {
        'a' if number > 0 => {
            while rest > 0 {
                word.insert(0, char::from(b'a' + ((rest - 1) % 26) as u8));
                rest = (rest - 1) / 26;
            }
        }
        'i' if (1..4000).contains(&number) => {
            for (value, numeral) in NUMERALS {
                word += &numeral.repeat((rest / value) as usize);
                rest %= value;
            }
        }
        _ => return Marker::Number(number),
    }
    Marker::Word(if style.is_uppercase() { word.to_uppercase() } else { word }.into())
}
