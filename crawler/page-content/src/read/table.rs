//! Tables of data, and those that only place things on the page.

use scraper::ElementRef;

use super::visibility::is_hidden;
use super::{Place, Reader};
use crate::element::Markup;
use crate::tree::{Kind, Node};

/// As in a browser.
const MAX_COLUMNS: u16 = 1000;
/// A cell with more bytes of text may be a column of the page.
const MAX_DATUM: u32 = 300;

/// In the order in which they are shown.
pub(super) fn rows(table: ElementRef<'_>) -> impl Iterator<Item = ElementRef<'_>> {
    let groups =
        [&["thead"][..], &["tbody", "tr"], &["tfoot"]].into_iter().flat_map(move |names| {
            table.child_elements().filter(|group| names.contains(&group.name()))
        });
    // In XHTML, a row may stand directly in its table.
    groups
        .flat_map(|group| [group].into_iter().chain(group.child_elements()))
        .filter(|it| it.name() == "tr")
}

impl<'a> Reader<'a> {
    pub(super) fn table(&self, table: ElementRef<'a>, place: Place) -> Node {
        let place = Place { in_item: true, ..place };
        let shows = |element: &ElementRef<'a>| self.shows(*element, place);
        let is_shown =
            |row: &ElementRef<'a>| shows(row) && row.outer().is_some_and(|it| shows(&it));
        let sources: Vec<_> = rows(table).filter(is_shown).collect();
        let mut rows = Vec::with_capacity(sources.len());
        for group in sources.chunk_by(|a, b| a.parent() == b.parent()) {
            for (number, row) in group.iter().enumerate() {
                let cells = row
                    .child_elements()
                    .filter(|it| matches!(it.name(), "td" | "th") && !is_gone(*it));
                let cells =
                    cells.map(|cell| self.cell(cell, group.len() - number, place)).collect();
                rows.push(Node { source: Some(row.id()), ..Node::new(Kind::Row, cells) });
            }
        }
        let has_head = sources.first().is_some_and(|row| {
            row.outer().is_some_and(|group| group.name() == "thead")
                || row.child_elements().last().is_some_and(|cell| cell.name() == "th")
        });
        let mut blocks = Vec::new();
        for caption in table.child_elements().filter(|it| it.name() == "caption") {
            self.add(caption, place, &mut blocks);
        }
        if !has_head && (is_for_layout(table, &rows) || place.in_callout && rows.len() == 1) {
            blocks.extend(rows.into_iter().map(into_groups));
        } else {
            blocks.push(Node::new(Kind::Table { has_head }, rows));
        }
        Node::of_blocks(Kind::Group, blocks)
    }

    /// A cell spans no further down than its group of rows goes.
    fn cell(&self, cell: ElementRef<'a>, rows_left: usize, place: Place) -> Node {
        let span =
            |name| cell.get(name).and_then(|span| span.trim().parse::<u16>().ok()).unwrap_or(1);
        let left = u16::try_from(rows_left).unwrap_or(u16::MAX);
        let rows = if span("rowspan") == 0 { left } else { span("rowspan").min(left) };
        let kind = Kind::Cell { columns: span("colspan").clamp(1, MAX_COLUMNS), rows };
        let keeps_lines = cell.style("white-space").is_some_and(|value| value.starts_with("pre"));
        let mut children = self.children(*cell, Place { keeps_lines, ..place });
        children.retain(|_| !is_hidden(cell));
        Node { source: Some(cell.id()), ..Node::new(kind, children) }
    }
}

/// A cell that is only invisible keeps its column.
fn is_gone(cell: ElementRef<'_>) -> bool {
    is_hidden(cell) && cell.style("visibility").is_none()
}

fn is_for_layout(table: ElementRef<'_>, rows: &[Node]) -> bool {
    let mut cells = rows.iter().flat_map(|row| &row.children);
    let is_grid = rows.len() > 1
        && rows.iter().all(|row| row.children.len() == rows[0].children.len())
        && cells.all(|cell| cell.amount.text < MAX_DATUM);
    let is_of_page = |inner: ElementRef<'_>| match inner.name() {
        "table" => true,
        "p" | "ul" => rows.len() == 1,
        name => !is_grid && (name == "pre" || inner.heading_level().is_some()),
    };
    table.has_role(&["presentation", "none"])
        || rows.iter().all(|row| row.children.len() < 2)
        || table.descendent_elements().skip(1).any(is_of_page)
}

fn into_groups(node: Node) -> Node {
    let children = match node.kind {
        Kind::Row => node.children.into_iter().map(into_groups).collect(),
        _ => node.children,
    };
    Node { source: node.source, ..Node::of_blocks(Kind::Group, children) }
}
