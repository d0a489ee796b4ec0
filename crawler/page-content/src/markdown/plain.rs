//! Rewrites a view as HTML that has only what Markdown can say.

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};
use url::Url;

use super::code::language;
use super::escape;
use super::grid::grid;
use crate::layout::{Layout, is_heading};
use crate::text;
use crate::view::{View, is_content};

/// Below so many levels of elements there is only text, which bounds the recursion.
const MAX_DEPTH: usize = 96;
/// The bytes that the targets of links and the empty cells of spans may add. A small page could
/// multiply either into gigabytes.
const MAX_ADDED: usize = 16 << 20;
const EMPTY_CELL: &str = "<td></td>";

pub(super) fn html(view: &View<'_>, base: &Url) -> String {
    let mut writer = Writer { view, base, html: String::new(), is_within_line: false, added: 0 };
    writer.node(view.root, Place::default());
    writer.html
}

/// What a node stands in.
#[derive(Clone, Copy, Default)]
struct Place<'u> {
    depth: usize,
    /// In a cell or a heading, which can hold no blocks.
    in_line: bool,
    /// Bold or italic already. Markdown's marks do not nest reliably.
    is_stressed: bool,
    /// The target of a link around blocks. Markdown has no such link, so each run of text gets it.
    link: Option<&'u str>,
}

struct Writer<'v, 'a> {
    view: &'v View<'a>,
    base: &'v Url,
    html: String,
    is_within_line: bool,
    added: usize,
}

impl<'a> Writer<'_, 'a> {
    fn node(&mut self, node: NodeRef<'a, Node>, place: Place<'_>) {
        let Some(element) = ElementRef::wrap(node) else {
            return self.linked(node, place, |writer, _| {
                writer.text(node.value().as_text().map_or("", |text| text))
            });
        };
        if place.depth > MAX_DEPTH {
            return self.text(&self.lines(node));
        }
        let place = Place { depth: place.depth + 1, ..place };
        let name = element.value().name();
        match (name, Layout::of(element.value())) {
            ("br", _) => self.tag("<br>"),
            ("img", _) => self.image(element),
            ("a", _) => self.link(element, place),
            (_, Layout::Preformatted) => self.code_block(element, place),
            ("code" | "kbd" | "samp" | "tt", _) => self.code(element, place),
            ("b" | "strong", _) if self.can_stress(node, place) => self.stress("b", node, place),
            ("em" | "i", _) if self.can_stress(node, place) => self.stress("i", node, place),
            ("del" | "s" | "strike", _)
                if self.can_stress(node, Place::default()) && self.has_content(node) =>
            {
                self.stress("del", node, place)
            }
            ("sup", _) if self.is_exponent(element) => {
                self.text("^");
                self.children(node, place);
            }
            (_, Layout::None | Layout::Inline) => self.children(node, place),
            (_, Layout::Cell) if place.in_line => {
                self.children(node, place);
                self.text(" ");
            }
            _ if place.in_line => self.wrap("div", node, place),
            _ if is_heading(element.value()) => self.heading(element, place),
            ("hr", _) => self.tag("<hr>"),
            ("table", _) => self.table(element, place),
            ("ol", _) => {
                let start =
                    element.attr("start").and_then(|start| start.trim().parse::<u16>().ok());
                self.tag(&format!("<ol start={}>", start.unwrap_or(1)));
                self.children(node, place);
                self.html.push_str("</ol>");
            }
            ("dt" | "summary" | "caption", _) if self.can_stress(node, place) => {
                self.tag("<div>");
                self.stress("b", node, place);
                self.tag("</div>");
            }
            ("li", _) if !self.has_content(node) => {}
            ("blockquote" | "li" | "ul", _) => self.wrap(name, node, place),
            _ => self.wrap("div", node, place),
        }
    }

    fn children(&mut self, node: NodeRef<'a, Node>, place: Place<'_>) {
        self.view.children(node).for_each(|child| self.node(child, place));
    }

    fn wrap(&mut self, tag: &str, node: NodeRef<'a, Node>, place: Place<'_>) {
        let write = |writer: &mut Self, slash| match tag {
            "b" | "i" | "del" => writer.html.extend(["<", slash, tag, ">"]),
            _ => writer.tag(&["<", slash, tag, ">"].concat()),
        };
        write(self, "");
        self.linked_children(node, place);
        write(self, "/");
    }

    /// Puts a link around them all, unless there are blocks among them.
    fn linked_children(&mut self, node: NodeRef<'a, Node>, place: Place<'_>) {
        if place.link.is_none() || self.has_blocks(node) {
            self.children(node, place);
        } else {
            self.linked(node, place, |writer, place| writer.children(node, place));
        }
    }

    fn stress(&mut self, tag: &str, node: NodeRef<'a, Node>, place: Place<'_>) {
        // Two runs in a row would read as one with stars in it.
        let (start, end) = (self.html.len(), format!("</{tag}>"));
        self.wrap(tag, node, Place { is_stressed: true, ..place });
        if self.html[..start].ends_with(&end) {
            self.html.replace_range(start - end.len()..start + end.len() - 1, "");
        }
    }

    /// A mark between a letter and punctuation is no mark in Markdown, as in `**Note:**this`.
    fn can_stress(&self, node: NodeRef<'a, Node>, place: Place<'_>) -> bool {
        let text = |node: Option<NodeRef<'a, Node>>| {
            node.and_then(|node| node.value().as_text()).map_or("", |text| text)
        };
        let opens = !text(node.prev_sibling()).ends_with(char::is_alphanumeric)
            || text(node.first_child()).starts_with(char::is_alphanumeric);
        let closes = !text(node.next_sibling()).starts_with(char::is_alphanumeric)
            || text(node.last_child()).ends_with(char::is_alphanumeric);
        opens && closes && !place.is_stressed && !self.has_blocks(node)
    }

    /// Writes inline content inside the link that `place` asks for, if any.
    fn linked(
        &mut self,
        node: NodeRef<'a, Node>,
        place: Place<'_>,
        write: impl FnOnce(&mut Self, Place<'_>),
    ) {
        let target = place.link.filter(|_| self.added < MAX_ADDED && self.has_content(node));
        if let Some(target) = target {
            self.added += target.len();
            self.html.push_str("<a href=\"");
            self.text(target);
            self.html.push_str("\">");
        }
        write(self, Place { link: None, ..place });
        self.html.extend(target.map(|_| "</a>"));
    }

    fn link(&mut self, link: ElementRef<'a>, place: Place<'_>) {
        let target = link.attr("href").and_then(|href| self.absolute(href));
        self.linked_children(*link, Place { link: target.as_ref().map(Url::as_str), ..place });
    }

    fn image(&mut self, image: ElementRef<'a>) {
        let alt = image.attr("alt").unwrap_or_default();
        // A page that loads its images late has a placeholder in `src`.
        let mut sources = ["data-src", "src"].into_iter().filter_map(|name| image.attr(name));
        match sources.find_map(|source| self.absolute(source).filter(|_| !source.is_empty())) {
            Some(source) => {
                self.added += source.as_str().len();
                self.html.push_str("<img src=\"");
                self.text(source.as_str());
                self.html.push_str("\" alt=\"");
                self.text(alt.trim());
                self.html.push_str("\">");
                self.is_within_line = true;
            }
            None => self.text(alt),
        }
    }

    /// `None` for a target that would run a script or embed a file.
    fn absolute(&self, reference: &str) -> Option<Url> {
        let url = (self.added < MAX_ADDED).then(|| self.base.join(reference))?.ok()?;
        (!matches!(url.scheme(), "javascript" | "vbscript" | "data" | "blob" | "file"))
            .then_some(url)
    }

    fn heading(&mut self, heading: ElementRef<'a>, place: Place<'_>) {
        if !self.has_content(*heading) {
            return;
        }
        self.tag("");
        let start = self.html.len();
        let place = Place { in_line: true, is_stressed: true, ..place };
        self.wrap(heading.value().name(), *heading, place);
        let lines = self.html.split_off(start);
        self.html += &lines.replace("<br>", " ").replace("<div>", " ").replace("</div>", " ");
    }

    fn code(&mut self, code: ElementRef<'a>, place: Place<'_>) {
        if self.has_blocks(*code) {
            return self.children(*code, place);
        }
        // Markdown has no links inside code, so a link that is all of it goes around it.
        let mut elements = self.view.nodes_in(*code).filter_map(ElementRef::wrap);
        let inner = elements.find(|element| element.attr("href").is_some());
        let inner = inner.filter(|link| self.view.length_of(**link) == self.view.length_of(*code));
        let inner = inner.and_then(|link| self.absolute(link.attr("href")?));
        let place = Place { link: place.link.or(inner.as_ref().map(Url::as_str)), ..place };
        self.linked(*code, place, |writer, _| {
            let texts = writer.view.nodes_in(*code).filter_map(|node| node.value().as_text());
            let mut code: Vec<_> = texts.flat_map(|text| text.chars()).collect();
            code.dedup_by(|a, b| a.is_ascii_whitespace() && b.is_ascii_whitespace());
            writer.inline_code(&String::from_iter(code));
        });
    }

    fn inline_code(&mut self, code: &str) {
        let trimmed = code.trim();
        self.text(&code[..code.len() - code.trim_start().len()]);
        if trimmed.is_empty() {
            return;
        }
        // Two spans in a row would read as one with backticks in it.
        match self.html.strip_suffix("</code>") {
            Some(open) => self.html.truncate(open.len()),
            None => self.html.push_str("<code>"),
        }
        escape::push(&mut self.html, trimmed);
        self.html.push_str("</code>");
        self.is_within_line = true;
        self.text(&code[code.trim_end().len()..]);
    }

    fn code_block(&mut self, block: ElementRef<'a>, place: Place<'_>) {
        let lines = self.lines(*block);
        let code = lines.trim_start_matches('\n').trim_end();
        if place.in_line {
            for line in code.lines() {
                self.tag("<div>");
                self.inline_code(line);
                self.tag("</div>");
            }
        } else if !code.is_empty() {
            let language = language(block).unwrap_or_default();
            self.tag(&format!("<pre><code class=language-{language}>"));
            escape::push(&mut self.html, code);
            self.html.push_str("</code></pre>");
        }
    }

    fn table(&mut self, table: ElementRef<'a>, place: Place<'_>) {
        let view = self.view;
        let children = |parent: ElementRef<'a>, names: &'static [&str]| {
            let elements = view.children(*parent).filter_map(ElementRef::wrap);
            elements.filter(|child| names.contains(&child.value().name()))
        };
        let rows = children(table, &["thead", "tbody", "tfoot"])
            .flat_map(|group| children(group, &["tr"]));
        let rows: Vec<Vec<_>> = rows.map(|row| children(row, &["td", "th"]).collect()).collect();
        let is_head = |cell: &ElementRef<'_>| {
            let group = cell.ancestors().nth(1).and_then(ElementRef::wrap);
            cell.value().name() == "th" || group.is_some_and(|it| it.value().name() == "thead")
        };
        let has_head = rows.first().is_some_and(|row| row.last().is_some_and(is_head));
        if !self.has_content(*table) || !has_head && self.is_for_layout(table, &rows) {
            return self.wrap("div", *table, place);
        }
        children(table, &["caption"]).for_each(|caption| self.node(*caption, place));
        let mut grid = grid(&rows, self.added < MAX_ADDED);
        if !has_head {
            grid.insert(0, Vec::new());
        }
        let width = grid.iter().map(Vec::len).max().unwrap_or_default();
        grid.iter_mut().take(1).for_each(|head| head.resize(width, None));
        self.tag("<table>");
        for row in grid {
            self.html.push_str("<tr>");
            for cell in row {
                match cell {
                    Some(cell) => self.wrap("td", *cell, Place { in_line: true, ..place }),
                    None => {
                        self.html.push_str(EMPTY_CELL);
                        self.added += EMPTY_CELL.len();
                    }
                }
            }
        }
        self.html.push_str("</table>");
    }

    /// Whether a table without a head only places things on the page.
    fn is_for_layout(&self, table: ElementRef<'a>, rows: &[Vec<ElementRef<'a>>]) -> bool {
        table.attr("role") == Some("presentation")
            || rows.iter().all(|row| row.len() < 2)
            || self.view.elements_below(*table).any(|element| {
                is_heading(element)
                    || matches!(element.name(), "table" | "pre")
                    || rows.len() == 1 && matches!(element.name(), "p" | "ul")
            })
    }

    /// Without its mark, 2³¹ would read as 231.
    fn is_exponent(&self, sup: ElementRef<'a>) -> bool {
        let after_word = sup.prev_sibling().is_some()
            && self.html.ends_with(|c: char| c.is_alphanumeric() || c == ')');
        let text = self.lines(*sup);
        after_word
            && text.starts_with(|c: char| c.is_alphanumeric() || matches!(c, '-' | '−'))
            && !matches!(text.trim(), "st" | "nd" | "rd" | "th")
    }

    fn has_blocks(&self, node: NodeRef<'a, Node>) -> bool {
        let mut inner = self.view.elements_below(node);
        inner.any(|element| element.name() != "br" && Layout::of(element) != Layout::Inline)
    }

    fn has_content(&self, node: NodeRef<'a, Node>) -> bool {
        self.view.nodes_in(node).any(is_content)
    }

    fn lines(&self, node: NodeRef<'a, Node>) -> String {
        text::lines_in(self.view, node)
    }

    /// Collapses white space, and writes none at the start of a block.
    fn text(&mut self, text: &str) {
        let words = text.split(|c: char| c.is_ascii_whitespace() || c == '\u{A0}');
        for (number, word) in words.enumerate() {
            if number > 0 && self.is_within_line && !self.html.ends_with(' ') {
                self.html.push(' ');
            }
            escape::push(&mut self.html, word);
            self.is_within_line |= !word.is_empty();
        }
    }

    /// Writes a tag that starts or ends a line.
    fn tag(&mut self, tag: &str) {
        self.html.truncate(self.html.trim_end_matches(' ').len());
        self.html.push_str(tag);
        self.is_within_line = false;
    }
}
