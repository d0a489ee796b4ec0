//! Code: its lines without their numbers, its language and its title.

use scraper::ElementRef;

use super::visibility::is_hidden;
use crate::element::{Layout, Markup, sign_after};
use crate::tree::{Kind, Node};

const LANGUAGE_PREFIXES: &[&str] =
    &["language-", "lang-", "mw-highlight-lang-", "highlight-source-", "highlight-", "src-"];
/// How far around a block of code its language and title may be declared.
const MAX_WRAPPERS: usize = 8;

/// The element as a block of code under its title, if it is one.
pub(super) fn listing(element: ElementRef<'_>, is_in_kept_lines: bool) -> Option<Node> {
    let mut titles = Vec::new();
    let code = match element.name() {
        "pre" | "listing" | "plaintext" | "xmp" | "textarea" => preformatted(element, &mut titles),
        "table" => numbered_table(element, &mut titles)?,
        "code"
            if has_only_lines(element) && element.child_elements().any(|it| it.name() == "br") =>
        {
            lines(element.children()).replace("\n\n", "\n")
        }
        _ if is_in_kept_lines => return None,
        _ => styled(element)?,
    };
    let code = code.replace(['\u{A0}', '\r'], " ").replace('\u{AD}', "");
    let start = code.find(|c: char| !c.is_whitespace()).unwrap_or(code.len());
    let code = code[code[..start].rfind('\n').map_or(0, |end| end + 1)..].trim_end();

    let declared =
        ["data-title", "data-filename"].map(|name| wrappers(element).find_map(|it| it.get(name)));
    titles.extend(
        declared.into_iter().flatten().chain(element.get("title")).take(1).map(String::from),
    );
    let titles = titles.into_iter().map(Node::text);
    let language = wrappers(element).find_map(language).unwrap_or_default();
    let listing =
        Node::new(Kind::Listing(language.into()), vec![Node::leaf(Kind::Verbatim(code.into()))]);
    Some(Node::of_blocks(Kind::Group, titles.chain([listing]).collect()))
}

/// Code within a line. Markdown has no links inside it, so a link that is all of it goes around it.
pub(super) fn inline(children: Vec<Node>) -> Node {
    let code = Node::new(Kind::Code, children);
    let link = code.all().find(|node| matches!(node.kind, Kind::Link(_)));
    match link.filter(|link| link.amount.text == code.amount.text) {
        Some(link) => Node::new(link.kind.clone(), vec![code]),
        None => code,
    }
}

fn preformatted(block: ElementRef<'_>, titles: &mut Vec<String>) -> String {
    let is_title = |child: &ElementRef<'_>| {
        child.class_names().any(|class| class.contains("filename") || class.ends_with("title"))
            && child.following().next().is_some_and(|next| next.name() == "code")
    };
    let title = block.child_elements().next().filter(is_title);
    titles.extend(title.map(Markup::line));
    lines(block.children().filter(|child| title.is_none_or(|title| *title != *child)))
}

/// A block whose own style keeps its lines is code if it is indented or in a typewriter's face.
fn styled(block: ElementRef<'_>) -> Option<String> {
    let keeps = block.style("white-space")?;
    if !matches!(&*keeps, "pre" | "pre-wrap" | "break-spaces") || !has_only_lines(block) {
        return None;
    }
    let is_block = matches!(block.name(), "div" | "p");
    let code = lines(block.children());
    let looks_like_code = keeps == "pre"
        || block.name() == "code"
        || block.style("font-family").is_some_and(|face| face.contains("monospace"))
        || code.trim().contains("\n  ")
        || code.trim().contains("\n\t");
    let is_whole = is_block || matches!(block.name(), "code" | "span");
    (is_whole && looks_like_code && code.trim().contains('\n')).then_some(code)
}

/// Whether nothing in it would be lost as plain lines, as an image or a table would.
fn has_only_lines(block: ElementRef<'_>) -> bool {
    block.descendent_elements().skip(1).all(|inner| match inner.name() {
        "div" | "br" => true,
        name => name != "img" && inner.layout() != Layout::Block,
    })
}

/// A table with line numbers on the left and code on the right, in one row or in a row for each line.
fn numbered_table(table: ElementRef<'_>, titles: &mut Vec<String>) -> Option<String> {
    let is_pre = |element: ElementRef<'_>| element.name() == "pre";
    let is_code = |cell: ElementRef<'_>| {
        let is_named = |it: ElementRef<'_>| it.class_names().any(|class| class.contains("code"));
        cell.descendent_elements().any(|it| is_pre(it) || it.name() == "code" || is_named(it))
    };
    let is_numbers = |cell: ElementRef<'_>| {
        let counts = || {
            let numbers = cell.line();
            let numbers: Option<Vec<u32>> = numbers.split(' ').map(|it| it.parse().ok()).collect();
            numbers.is_some_and(|all| {
                all.len() > 1 && all.windows(2).all(|it| it[1].checked_sub(it[0]) == Some(1))
            })
        };
        has_only_digits(cell)
            && (cell.descendent_elements().any(is_gutter)
                || cell.descendent_elements().any(is_pre) && counts())
    };
    let mut code = None::<String>;
    for row in super::table::rows(table) {
        match row.child_elements().take(3).collect::<Vec<_>>()[..] {
            [title] if code.is_none() && titles.is_empty() => titles.push(title.line()),
            [numbers, cell] if is_numbers(numbers) && (code.is_some() || is_code(cell)) => {
                let pre = cell
                    .descendent_elements()
                    .find(|it| is_pre(*it))
                    .filter(|it| it.line() == cell.line());
                let line = lines(pre.unwrap_or(cell).children());
                code.get_or_insert_default()
                    .extend([line.strip_suffix('\n').unwrap_or(&line), "\n"]);
            }
            _ => return None,
        }
    }
    titles.extend(table.child_elements().filter(|it| it.name() == "caption").map(Markup::line));
    code
}

/// Whether it holds only numbers, and says that they are those of lines.
pub(super) fn is_gutter(element: ElementRef<'_>) -> bool {
    let is_named = |class: &str| {
        matches!(class, "ln" | "lnt" | "lnr")
            || [
                "lineno", "linenum", "lineNum", "line-num", "line_num", "gutter", "blob-num",
                "ln-num",
            ]
            .iter()
            .any(|name| class.contains(name))
    };
    let is_marked = element.class_names().any(is_named)
        || element.style("user-select").is_some_and(|value| value == "none");
    is_marked && element.name() != "code" && has_only_digits(element)
}

fn has_only_digits(element: ElementRef<'_>) -> bool {
    element.text().flat_map(str::chars).all(|c| c.is_ascii_digit() || c.is_whitespace())
}

fn lines<'a>(nodes: impl Iterator<Item = ego_tree::NodeRef<'a, scraper::Node>>) -> String {
    let mut lines = Lines::default();
    nodes.for_each(|node| lines.add(node));
    lines.code
}

#[derive(Default)]
struct Lines {
    code: String,
    /// An element has ended its line, so the next text starts a new one.
    is_ended: bool,
}

impl Lines {
    fn add(&mut self, node: ego_tree::NodeRef<'_, scraper::Node>) {
        let Some(element) = ElementRef::wrap(node) else {
            return self.push(node.value().as_text().map_or("", |text| text));
        };
        let is_line = element.has_class(&["line", "code-line", "token-line"])
            || element.get("data-line").is_some() && !is_gutter(element);
        match (element.name(), element.layout()) {
            ("br", _) => self.push("\n"),
            ("button" | "svg", _) | (_, Layout::None) => {}
            _ if is_hidden(element) || !is_line && is_gutter(element) => {}
            (_, Layout::Inline) if !is_line => {
                self.code.extend(sign_after(&self.code, element));
                node.children().for_each(|child| self.add(child));
            }
            _ => {
                if self.is_ended || !self.is_at_start() {
                    self.push("\n");
                }
                let start = self.code.len();
                node.children().for_each(|child| self.add(child));
                self.is_ended = !self.is_at_start() || is_line && self.code.len() == start;
            }
        }
    }

    fn is_at_start(&self) -> bool {
        self.code.is_empty() || self.code.ends_with('\n')
    }

    fn push(&mut self, text: &str) {
        if std::mem::take(&mut self.is_ended) && !text.starts_with('\n') {
            self.code.push('\n');
        }
        self.code.push_str(text);
    }
}

/// The `code` and `pre` of a block, the block, and what stands around it and no text of the page.
fn wrappers(block: ElementRef<'_>) -> impl Iterator<Item = ElementRef<'_>> {
    let inner = block
        .descendent_elements()
        .skip(1)
        .take(64)
        .filter(|it| matches!(it.name(), "code" | "pre"));
    let is_wrapper = |outer: &ElementRef<'_>| {
        !matches!(outer.name(), "body" | "main" | "article" | "section")
            && outer
                .children()
                .take(16)
                .filter_map(ElementRef::wrap)
                .all(|child| child.name() != "p" && child.heading_level().is_none())
    };
    let outer =
        block.ancestors().filter_map(ElementRef::wrap).take(MAX_WRAPPERS).take_while(is_wrapper);
    inner.chain([block]).chain(outer)
}

fn language(element: ElementRef<'_>) -> Option<&str> {
    let in_class = element
        .class_names()
        .filter_map(|class| LANGUAGE_PREFIXES.iter().find_map(|prefix| class.strip_prefix(prefix)));
    // These say the language in the next class.
    let after = element
        .class_names()
        .skip_while(|class| !matches!(*class, "brush:" | "sourceCode" | "syntaxhighlighter"));
    let in_attribute =
        ["data-lang", "data-language"].into_iter().filter_map(|name| element.get(name));
    let is_spoken = |tag: &str| {
        tag.contains('-') || tag.len() == 2 && !matches!(tag, "go" | "js" | "sh" | "ts")
    };
    let in_lang = element.get("lang").filter(|tag| element.name() == "pre" && !is_spoken(tag));
    let is_name = |name: &&str| {
        !matches!(*name, "" | "default" | "none" | "fallback" | "wrapper" | "container")
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+#-_.".contains(&byte))
    };
    let after = after.skip(1).take(1).map(|name| name.trim_end_matches(';'));
    in_class.chain(in_attribute).chain(after).chain(in_lang).find(is_name)
}
