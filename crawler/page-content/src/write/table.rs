//! Tables. Markdown has no spans, so a cell is repeated in each of its rows, and followed by an
//! empty one for each further column.

use super::Writer;
use crate::tree::{Kind, Node};

impl Writer<'_> {
    pub(super) fn table(&mut self, has_head: bool, table: &Node) {
        let is_table = self.is_markdown() && !self.is_flat;
        // For each column, the cell from above and how many more rows it reaches into.
        let mut above = Vec::new();
        let mut lines = String::new();
        let (mut head, mut width) = (Vec::new(), 1);
        for (number, row) in table.children.iter().enumerate() {
            let mut cells = self.row(row, &mut above);
            let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            width = width.max(filled);
            cells.truncate(width);
            if is_table && has_head && number == 0 {
                head = cells;
            } else if is_table && filled > 0 {
                lines.extend(["\n", &markdown_row(&cells)]);
            } else if filled > 0 {
                lines.extend(["\n", &cells[..filled].join(if self.is_flat { "; " } else { "\t" })]);
            }
        }
        if is_table {
            head.resize(width, String::new());
            self.block(&format!("{}\n{}|{lines}", markdown_row(&head), "| --- ".repeat(width)));
        } else {
            self.block(lines.trim_start_matches('\n'));
        }
    }

    fn row(&self, row: &Node, above: &mut Vec<(String, u16)>) -> Vec<String> {
        let mut cells = Vec::new();
        let mut own = row.children.iter();
        loop {
            let carried = above
                .get_mut(cells.len())
                .filter(|(text, rows)| *rows > 0 && self.spend(text.len() + 3));
            if let Some((text, rows)) = carried {
                *rows -= 1;
                cells.push(text.clone());
            } else if let Some(cell @ Node { kind: Kind::Cell { columns, rows }, .. }) = own.next()
            {
                let start = cells.len();
                cells.push(self.cell(cell));
                let more = usize::from(*columns) - 1;
                cells.resize(
                    cells.len() + if self.spend(3 * more) { more } else { 0 },
                    String::new(),
                );
                if *rows > 1 {
                    above.resize(above.len().max(cells.len()), (String::new(), 0));
                    above[start..]
                        .iter_mut()
                        .zip(&cells[start..])
                        .for_each(|(slot, text)| *slot = (text.clone(), rows - 1));
                }
            } else if cells.len() < above.len() && self.spend(3) {
                cells.push(String::new());
            } else {
                return cells;
            }
        }
    }

    fn cell(&self, cell: &Node) -> String {
        let lines = self.flat(cell, &[]);
        let has_code = || cell.all().any(|node| matches!(node.kind, Kind::Listing(_)));
        match self.is_markdown() {
            true => lines.trim_end().replace('\n', "<br>"),
            false if cell.amount.has_exhibit && has_code() => lines.trim_end().into(),
            false => lines.trim_end().replace('\n', " "),
        }
    }
}

fn markdown_row(cells: &[String]) -> String {
    cells.iter().map(|cell| format!("| {} ", cell.replace('|', "\\|"))).collect::<String>() + "|"
}
