//! Cells that span rows or columns, which Markdown lacks.

use scraper::ElementRef;

/// A wider span is cut to this, so that a few bytes cannot make a huge table.
const MAX_SPAN: usize = 32;
/// For the same reason, a larger table has no spans at all.
const MAX_CELLS: usize = 50_000;

/// Puts each cell in its column. What a cell spans besides is empty.
pub(super) fn grid<'a>(
    rows: &[Vec<ElementRef<'a>>],
    has_room: bool,
) -> Vec<Vec<Option<ElementRef<'a>>>> {
    let heeds_spans = has_room && rows.iter().map(Vec::len).sum::<usize>() <= MAX_CELLS;
    let span = |cell: &ElementRef<'_>, name| {
        let written = cell.attr(name).filter(|_| heeds_spans);
        written.and_then(|span| span.trim().parse::<usize>().ok()).unwrap_or(1).max(1)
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
            for free in free_from.iter_mut().skip(row.len()).take(width) {
                *free = number.saturating_add(span(cell, "rowspan"));
            }
            row.push(Some(*cell));
            row.resize(row.len() + width - 1, None);
        }
        row
    };
    rows.iter().enumerate().map(lay_out).collect()
}
