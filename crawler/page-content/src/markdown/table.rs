//! Tables. htmd's own writer drops a row's `th` cells, and pads each column to its longest cell.

use htmd::Element;
use htmd::element_handler::{Context, HandlerResult, Handlers};

/// Takes a table in the plain form, whose first row is its head and is as wide as any.
pub(super) fn write(handlers: &dyn Handlers, table: &Element<'_>) -> Option<HandlerResult> {
    let mut markdown = String::from("\n\n");
    let groups = table.node.children();
    let body = groups.iter().next()?;
    for (number, row) in body.children().iter().enumerate() {
        let mut columns = 0;
        for cell in row.children().iter() {
            let content = handlers.walk_children(&cell, Context::BLOCK).content;
            let lines: Vec<_> =
                content.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            markdown.extend(["| ", &lines.join("<br>").replace('|', "\\|"), " "]);
            columns += 1;
        }
        markdown.push_str("|\n");
        if number == 0 {
            markdown.extend([&"| --- ".repeat(columns), "|\n"]);
        }
    }
    markdown.push('\n');
    Some(markdown.into())
}
