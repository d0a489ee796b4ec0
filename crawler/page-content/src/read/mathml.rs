//! Presentation MathML as TeX, for a formula that comes without its own.

use scraper::ElementRef;

use crate::element::Markup;

pub(super) fn tex(element: ElementRef<'_>) -> String {
    let parts: Vec<_> = element.children().filter_map(part).collect();
    let arguments: Vec<_> = parts.iter().map(String::as_str).collect();
    match (element.name(), &arguments[..]) {
        ("mtext" | "ms", [_, ..]) => format!("\\text{{{}}}", parts.join(" ")),
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("semantics" | "maction", [first, ..]) => (*first).into(),
        ("mfrac", [above, below]) if element.get("linethickness").is_some_and(is_zero) => {
            format!("{{{above} \\atop {below}}}")
        }
        ("mfrac", [above, below]) => format!("\\frac{{{above}}}{{{below}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.join(" ")),
        ("mroot", [base, index]) => format!("\\sqrt[{index}]{{{base}}}"),
        ("msup", [base, above]) => format!("{}^{}", group(base), group(above)),
        ("msub" | "munder", [base, below]) => format!("{}_{}", group(base), group(below)),
        ("mover", [base, "^" | "ˆ"]) => format!("\\hat{{{base}}}"),
        ("mover", [base, "~" | "˜"]) => format!("\\tilde{{{base}}}"),
        ("mover", [base, above]) => format!("\\overset{{{above}}}{{{base}}}"),
        ("msubsup" | "munderover", [base, below, above]) => {
            format!("{}_{{{below}}}^{{{above}}}", group(base))
        }
        ("mmultiscripts", [base, scripts @ ..]) => {
            let split = element.child_elements().position(|it| it.name() == "mprescripts");
            let (after, before) =
                scripts.split_at(split.unwrap_or(0).wrapping_sub(1).min(scripts.len()));
            format!("{}{}{}", pairs(before.get(1..).unwrap_or_default()), group(base), pairs(after))
        }
        ("mfenced", _) => {
            let (open, close) =
                (element.get("open").unwrap_or("("), element.get("close").unwrap_or(")"));
            let separator = element.get("separators").unwrap_or(",").chars().next().unwrap_or(' ');
            format!("{}{}{}", escape(open), parts.join(&separator.to_string()), escape(close))
        }
        ("mtable", _) => format!("\\begin{{matrix}} {} \\end{{matrix}}", parts.join(" \\\\ ")),
        ("mtr" | "mlabeledtr", _) => parts.join(" & "),
        _ => parts.join(" "),
    }
}

fn part(node: ego_tree::NodeRef<'_, scraper::Node>) -> Option<String> {
    match ElementRef::wrap(node) {
        Some(element) => Some(tex(element)),
        None => Some(escape(node.value().as_text()?.trim())).filter(|text| !text.is_empty()),
    }
}

fn is_zero(length: &str) -> bool {
    length.trim_end_matches(char::is_alphabetic).parse() == Ok(0.0)
}

/// Lowered and raised scripts, in turns.
fn pairs(scripts: &[&str]) -> String {
    let marked = scripts.iter().zip(["{}_", "^"].into_iter().cycle());
    marked.map(|(script, mark)| format!("{mark}{{{script}}}")).collect()
}

fn group(tex: &str) -> String {
    if tex.chars().count() == 1 { tex.into() } else { format!("{{{tex}}}") }
}

fn escape(text: &str) -> String {
    let mut tex = String::new();
    for c in text.chars() {
        match c {
            // Operators that are not drawn, such as the one between a function and its argument.
            '\u{2061}'..='\u{2064}' => {}
            '\\' => tex.push_str("\\backslash "),
            '{' | '}' | '%' | '#' | '&' | '_' | '$' => tex.extend(['\\', c]),
            _ => tex.push(c),
        }
    }
    tex
}
