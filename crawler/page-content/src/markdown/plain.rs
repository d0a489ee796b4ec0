//! Rewrites a view as HTML that has only what Markdown can say.

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};
use url::Url;

use crate::layout::{Layout, is_heading};
use crate::text;
use crate::view::{View, length};

/// Below so many levels of elements there is only text, which bounds the recursion.
const MAX_DEPTH: usize = 96;
/// A wider span is cut to this, so that a few bytes cannot make a huge table.
const MAX_SPAN: usize = 32;

pub(super) fn html(view: &View<'_>, base: &Url) -> String {
    let mut writer = Writer { view, base, html: String::new() };
    writer.node(view.root, Place::default());
    writer.html
}

/// What a node stands in.
#[derive(Clone, Copy, Default)]
struct Place<'u> {
    depth: usize,
    /// A cell, a heading or emphasis, which can hold no blocks.
    in_line: bool,
    in_strong: bool,
    in_emphasis: bool,
    /// The target of a link around blocks. Markdown has no such link, so each run of text gets it.
    link: Option<&'u str>,
}

struct Writer<'v, 'a> {
    view: &'v View<'a>,
    base: &'v Url,
    html: String,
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
            ("br", _) => self.html.push_str("<br>"),
            ("img", _) => self.image(element),
            ("a", _) => self.link(element, place),
            (_, Layout::Preformatted) => self.code_block(element, place),
            ("code" | "kbd" | "samp" | "tt", _) => self.code(element, place),
            ("b" | "strong", _) if !place.in_strong && !self.has_blocks(node) => {
                self.wrap("b", node, Place { in_strong: true, ..place });
            }
            ("em" | "i", _) if !place.in_emphasis && !self.has_blocks(node) => {
                self.wrap("i", node, Place { in_emphasis: true, ..place });
            }
            ("del" | "s" | "strike", _)
                if !self.has_blocks(node) && self.view.length_of(node) > 0 =>
            {
                self.wrap("del", node, place);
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
            ("hr", _) => self.html.push_str("<hr>"),
            ("table", _) => self.table(element, place),
            ("ol", _) => {
                let start =
                    element.attr("start").and_then(|start| start.trim().parse::<u16>().ok());
                self.html.push_str(&format!("<ol start={}>", start.unwrap_or(1)));
                self.children(node, place);
                self.html.push_str("</ol>");
            }
            ("dt" | "summary" | "caption", _) if !place.in_strong && !self.has_blocks(node) => {
                self.html.push_str("<div>");
                self.wrap("b", node, Place { in_strong: true, ..place });
                self.html.push_str("</div>");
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
        self.html.extend(["<", tag, ">"]);
        if self.has_blocks_or_no_link(node, place) {
            self.children(node, place);
        } else {
            self.linked(node, place, |writer, place| writer.children(node, place));
        }
        self.html.extend(["</", tag, ">"]);
    }

    fn has_blocks_or_no_link(&self, node: NodeRef<'a, Node>, place: Place<'_>) -> bool {
        place.link.is_none() || self.has_blocks(node)
    }

    /// Writes inline content inside the link that `place` asks for, if any.
    fn linked(
        &mut self,
        node: NodeRef<'a, Node>,
        place: Place<'_>,
        write: impl FnOnce(&mut Self, Place<'_>),
    ) {
        let target = place.link.filter(|_| self.has_content(node));
        if let Some(target) = target {
            self.html.push_str("<a href=\"");
            self.text(target);
            self.html.push_str("\">");
        }
        write(self, Place { link: None, ..place });
        self.html.extend(target.map(|_| "</a>"));
    }

    fn link(&mut self, link: ElementRef<'a>, place: Place<'_>) {
        let target = link.attr("href").and_then(|href| self.absolute(href));
        let place = Place { link: target.as_ref().map(Url::as_str), ..place };
        if self.has_blocks(*link) {
            self.children(*link, place);
        } else {
            self.linked(*link, place, |writer, place| writer.children(*link, place));
        }
    }

    fn image(&mut self, image: ElementRef<'a>) {
        let alt = image.attr("alt").unwrap_or_default();
        // A page that loads its images late has a placeholder in `src`.
        let mut sources = ["data-src", "src"].into_iter().filter_map(|name| image.attr(name));
        match sources.find_map(|source| self.absolute(source).filter(|_| !source.is_empty())) {
            Some(source) => {
                self.html.push_str("<img src=\"");
                self.text(source.as_str());
                self.html.push_str("\" alt=\"");
                self.text(&alt.split_whitespace().collect::<Vec<_>>().join(" "));
                self.html.push_str("\">");
            }
            None => self.text(alt),
        }
    }

    /// `None` for a target that would run a script or embed a file.
    fn absolute(&self, reference: &str) -> Option<Url> {
        let url = self.base.join(reference).ok()?;
        (!matches!(url.scheme(), "javascript" | "vbscript" | "data" | "blob" | "file"))
            .then_some(url)
    }

    fn heading(&mut self, heading: ElementRef<'a>, place: Place<'_>) {
        if !self.has_content(*heading) {
            return;
        }
        let start = self.html.len();
        self.wrap(
            heading.value().name(),
            *heading,
            Place { in_line: true, in_strong: true, ..place },
        );
        let one_line = self
            .html
            .split_off(start)
            .replace("<br>", " ")
            .replace("<div>", " ")
            .replace("</div>", " ");
        self.html.push_str(&one_line);
    }

    fn code(&mut self, code: ElementRef<'a>, place: Place<'_>) {
        if self.has_blocks(*code) {
            return self.children(*code, place);
        }
        // Markdown has no links inside code, so a link that is all of it goes around it.
        let mut links = self
            .view
            .nodes_in(*code)
            .filter_map(|node| ElementRef::wrap(node).filter(|link| link.attr("href").is_some()));
        let inner =
            links.next().filter(|link| self.view.length_of(**link) == self.view.length_of(*code));
        let inner = inner.and_then(|link| self.absolute(link.attr("href")?));
        let place = Place { link: place.link.or(inner.as_ref().map(Url::as_str)), ..place };
        self.linked(*code, place, |writer, _| {
            let texts = writer.view.nodes_in(*code).filter_map(|node| node.value().as_text());
            writer.inline_code(&texts.map(|text| &**text).collect::<String>());
        });
    }

    fn inline_code(&mut self, code: &str) {
        let trimmed = code.trim();
        self.html.extend(code.starts_with(char::is_whitespace).then_some(' '));
        // Two spans in a row would read as one with backticks in it.
        match self.html.strip_suffix("</code>") {
            Some(open) => self.html.truncate(open.len()),
            None => self.html.push_str("<code>"),
        }
        self.text(trimmed);
        self.html.push_str("</code>");
        self.html.extend(code.ends_with(char::is_whitespace).then_some(' '));
    }

    fn code_block(&mut self, block: ElementRef<'a>, place: Place<'_>) {
        let lines = self.lines(*block);
        let code = lines.trim_start_matches('\n').trim_end();
        if place.in_line {
            for line in code.lines() {
                self.html.push_str("<div>");
                self.inline_code(line);
                self.html.push_str("</div>");
            }
        } else if !code.is_empty() {
            let language = language(block).unwrap_or_default();
            self.html.extend(["<pre><code class=language-", language, ">"]);
            self.text(code);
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
            cell.value().name() == "th"
                || cell
                    .ancestors()
                    .nth(1)
                    .and_then(ElementRef::wrap)
                    .is_some_and(|group| group.value().name() == "thead")
        };
        let has_head = rows.first().is_some_and(|row| row.last().is_some_and(is_head));
        if !self.has_content(*table) || !has_head && self.is_for_layout(table, &rows) {
            return self.wrap("div", *table, place);
        }
        children(table, &["caption"]).for_each(|caption| self.node(*caption, place));
        let mut grid = grid(&rows);
        if !has_head {
            grid.insert(0, Vec::new());
        }
        let width = grid.iter().map(Vec::len).max().unwrap_or_default();
        grid.iter_mut().take(1).for_each(|head| head.resize(width, None));
        self.html.push_str("<table>");
        for row in grid {
            self.html.push_str("<tr>");
            for cell in row {
                match cell {
                    Some(cell) => self.wrap("td", *cell, Place { in_line: true, ..place }),
                    None => self.html.push_str("<td></td>"),
                }
            }
        }
        self.html.push_str("</table>");
    }

    /// Whether a table without a head only places things on the page.
    fn is_for_layout(&self, table: ElementRef<'a>, rows: &[Vec<ElementRef<'a>>]) -> bool {
        let mut inner =
            self.view.nodes_in(*table).skip(1).filter_map(|node| node.value().as_element());
        table.attr("role") == Some("presentation")
            || rows.iter().all(|row| row.len() < 2)
            || inner.any(|element| {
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
        let mut inner =
            self.view.nodes_in(node).skip(1).filter_map(|node| node.value().as_element());
        inner.any(|element| element.name() != "br" && Layout::of(element) != Layout::Inline)
    }

    fn has_content(&self, node: NodeRef<'a, Node>) -> bool {
        let is_image = |node: NodeRef<'_, Node>| {
            node.value().as_element().is_some_and(|element| element.name() == "img")
        };
        self.view.nodes_in(node).any(|node| length(node) > 0 || is_image(node))
    }

    fn lines(&self, node: NodeRef<'a, Node>) -> String {
        text::lines_in(self.view, node)
    }

    fn text(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                '&' => self.html.push_str("&amp;"),
                '<' => self.html.push_str("&lt;"),
                '"' => self.html.push_str("&quot;"),
                '\u{A0}' => self.html.push(' '),
                '\u{AD}' => {}
                _ => self.html.push(c),
            }
        }
    }
}

/// Puts each cell in its column. What a cell spans besides is empty.
fn grid<'a>(rows: &[Vec<ElementRef<'a>>]) -> Vec<Vec<Option<ElementRef<'a>>>> {
    let span = |cell: &ElementRef<'_>, name| {
        cell.attr(name).and_then(|span| span.trim().parse::<usize>().ok()).unwrap_or(1).max(1)
    };
    // For each column, the first row that no cell from above reaches into.
    let mut free_from = [0; MAX_SPAN];
    let lay_out = |(number, cells): (usize, &Vec<ElementRef<'a>>)| {
        let mut row = Vec::new();
        for cell in cells {
            while free_from.get(row.len()).is_some_and(|free| *free > number) {
                row.push(None);
            }
            let width = span(cell, "colspan").min(MAX_SPAN);
            free_from
                .iter_mut()
                .skip(row.len())
                .take(width)
                .for_each(|free| *free = number.saturating_add(span(cell, "rowspan")));
            row.push(Some(*cell));
            row.resize(row.len() + width - 1, None);
        }
        row
    };
    rows.iter().enumerate().map(lay_out).collect()
}

/// From the classes that highlighters put on the block, on its `code`, or around it.
fn language(block: ElementRef<'_>) -> Option<&str> {
    let around = block.ancestors().take(2).filter_map(ElementRef::wrap);
    let elements = block.child_elements().take(1).chain([block]).chain(around);
    let is_name = |name: &&str| {
        !matches!(*name, "default" | "none")
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+#-_.".contains(&byte))
    };
    elements.flat_map(|element| element.value().classes()).find_map(|class| {
        let prefixes = ["language-", "lang-", "highlight-source-", "highlight-"];
        prefixes.iter().find_map(|prefix| class.strip_prefix(prefix)).filter(is_name)
    })
}
