//! Formulas, each once and as TeX.

use scraper::ElementRef;

use super::mathml;
use crate::element::{Markup, collapse};
use crate::tree::{Kind, Node};

/// What starts and ends TeX in a text, and whether it is then set on a line of its own.
const DELIMITERS: [(&str, &str, bool); 4] =
    [("\\(", "\\)", false), ("\\[", "\\]", true), ("$$", "$$", true), ("$", "$", false)];
/// The search for the end of a formula in a text stops after so many bytes.
const MAX_SEARCH: usize = 4096;

/// Whether an element loads MathJax or KaTeX, or sets one up.
pub(super) fn loads_tex(element: ElementRef<'_>) -> bool {
    let names = |text: &str| {
        ["mathjax", "MathJax", "katex", "KaTeX"].iter().any(|name| text.contains(name))
    };
    element.name() == "script"
        && (element.get("src").is_some_and(names)
            || element.text().any(|text| text.len() < MAX_SEARCH && names(text)))
}

pub(super) fn is_named(element: ElementRef<'_>) -> bool {
    element.name() == "math-renderer"
        || element.has_class(&[
            "math",
            "arithmatex",
            "math-container",
            "math-tex",
            "math-inline",
            "math-display",
        ])
}

/// The formula that an element is, or holds beside a drawn copy of it.
pub(super) fn formula(element: ElementRef<'_>) -> Option<Node> {
    let is_wrapper = || {
        element.has_class(&["katex", "katex-display", "mwe-math-element"]) || is_mathjax(element)
    };
    match element.name() {
        "math" => Some(of_mathml(element, false)),
        "script" => {
            let mode = element.get("type")?.strip_prefix("math/tex")?;
            let tex = element.text().collect::<String>().replace("%]]>", "");
            Some(node(&tex, mode.contains("display")))
        }
        "img" if element.has_class(&["math", "latex", "tex"]) => {
            Some(node(element.get("alt")?, false))
        }
        _ if is_drawn_copy(element) => None,
        _ if is_wrapper() => {
            let is_display =
                element.has_class(&["katex-display"]) || element.get("display") == Some("true");
            match element.descendent_elements().find(|inner| inner.name() == "math") {
                Some(math) => Some(of_mathml(math, is_display)),
                None => Some(node(
                    element.descendent_elements().find_map(|it| it.get("data-latex"))?,
                    is_display,
                )),
            }
        }
        _ if is_named(element) && element.child_elements().all(|inner| inner.name() == "br") => {
            let text = element.text().collect::<String>();
            let text = text.trim();
            let is_display = element.has_class(&["display", "math-display"]);
            let is_bare = is_display
                || element.has_class(&["inline", "math-inline"])
                || text.starts_with("\\begin{");
            match delimited(text) {
                Some((tex, is_display, "")) => Some(node(tex, is_display)),
                None if is_bare => Some(node(text, is_display || text.starts_with("\\begin{"))),
                _ => None,
            }
        }
        "p" | "div" => displayed(element),
        _ => None,
    }
}

/// A paragraph that is all one formula, whose lines an editor may have parted by `br`.
fn displayed(paragraph: ElementRef<'_>) -> Option<Node> {
    let start = paragraph.first_child()?.value().as_text()?.trim_start();
    ["$$", "\\[", "\\begin{"].into_iter().find(|open| start.starts_with(open))?;
    paragraph.child_elements().all(|inner| inner.name() == "br").then_some(())?;
    let text = paragraph.text().collect::<Vec<_>>().join("\n");
    let text = text.trim();
    let is_environment =
        text.starts_with("\\begin{") && text.contains("\\end{") && text.ends_with('}');
    match delimited(text) {
        Some((tex, _, "")) if has_command(tex) => Some(node(tex, true)),
        _ => is_environment.then(|| node(text, true)),
    }
}

fn is_mathjax(element: ElementRef<'_>) -> bool {
    element.name() == "mjx-container"
        || element
            .class_names()
            .any(|class| class.starts_with("MathJax") || class == "MJXc-display")
}

/// MathJax 2 draws a formula right before the script that has its TeX.
pub(super) fn is_drawn_copy(element: ElementRef<'_>) -> bool {
    let has_tex =
        |next: ElementRef<'_>| next.get("type").is_some_and(|kind| kind.starts_with("math/tex"));
    is_mathjax(element) && element.following().next().is_some_and(has_tex)
}

fn of_mathml(math: ElementRef<'_>, is_display: bool) -> Node {
    let is_tex = |inner: &ElementRef<'_>| {
        inner.name() == "annotation"
            && inner.get("encoding").is_some_and(|name| {
                name.to_ascii_lowercase().ends_with("tex") || name == "application/x-latex"
            })
    };
    let annotation = math.child_elements().flat_map(|outer| outer.child_elements()).find(is_tex);
    let tex =
        annotation.map(|it| it.text().collect::<String>()).filter(|tex| !tex.trim().is_empty());
    let tex = tex.unwrap_or_else(|| mathml::tex(math));
    // MediaWiki puts this around every formula.
    let bare = tex.trim().strip_prefix("{\\displaystyle").and_then(|rest| rest.strip_suffix('}'));
    node(bare.unwrap_or(&tex), is_display || math.get("display") == Some("block"))
}

fn node(tex: &str, is_display: bool) -> Node {
    // On one line, a comment would swallow the rest.
    let uncommented = tex.lines().enumerate().map(|(number, line)| {
        let comment = line.match_indices('%').find(|(at, _)| !line[..*at].ends_with('\\'));
        let is_last = || tex.trim_end().lines().nth(number + 1).is_none();
        comment.filter(|_| number < 64 && !is_last()).map_or(line, |(at, _)| &line[..at])
    });
    let tex = collapse(&uncommented.collect::<Vec<_>>().join(" "));
    Node::leaf(Kind::Formula { tex: tex.into(), is_display })
}

/// The TeX at the start of `text`, whether it is displayed, and the text after it.
fn delimited(text: &str) -> Option<(&str, bool, &str)> {
    let (open, close, is_display) =
        DELIMITERS.into_iter().find(|(open, ..)| text.starts_with(open))?;
    let inner = &text[open.len()..];
    let end = inner[..inner.floor_char_boundary(MAX_SEARCH)].find(close)?;
    let (tex, rest) = (&inner[..end], &inner[end + close.len()..]);
    // So "$5 or $6" has no formula.
    let is_money =
        open == "$" && (tex.trim() != tex || rest.starts_with(|c: char| c.is_ascii_digit()));
    (!tex.trim().is_empty() && !is_money).then_some((tex, is_display, rest))
}

/// Adds a text, and the formulas in it. Where no TeX is expected, only a command shows one.
pub(super) fn add_text(mut text: &str, has_tex: bool, out: &mut Vec<Node>) {
    let mut from = 0;
    // Each search that fails is paid for, so that a text full of openings takes linear time.
    let mut misses = 0;
    while let Some(at) = text.as_bytes()[from..]
        .iter()
        .position(|byte| matches!(byte, b'\\' | b'$'))
        .filter(|_| misses < 256)
    {
        let (before, start) = text.split_at(from + at);
        let is_expected = |tex: &str, is_display| {
            has_tex || (is_display || start.starts_with('\\')) && has_command(tex)
        };
        match delimited(start).filter(|(tex, is_display, _)| is_expected(tex, *is_display)) {
            Some((tex, is_display, rest)) => {
                out.extend([Node::text(before), node(tex, is_display)]);
                (text, from) = (rest, 0);
            }
            None => (from, misses) = (from + at + 1, misses + 1),
        }
    }
    out.push(Node::text(text));
}

fn has_command(tex: &str) -> bool {
    let is_name = |name: &str| name.bytes().take(3).filter(u8::is_ascii_lowercase).count() == 3;
    tex.split('\\').skip(1).any(is_name)
}
