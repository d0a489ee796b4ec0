//! Whether a list is a table, and where its URLs are.

use super::typed;

/// Splits a row into cells. `None` if it ends within quotes, and so goes on in the next line.
///
/// The `csv` crate reads on without bound after a stray quote, but a bad line may spoil only itself.
pub(super) fn cells(row: &str, delimiter: char) -> Option<Vec<String>> {
    let mut cells = Vec::new();
    let mut cell = String::new();
    let mut chars = row.chars().peekable();
    let mut quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '"' if quoted && chars.next_if_eq(&'"').is_some() => cell.push('"'),
            '"' if quoted || cell.trim().is_empty() => quoted = !quoted,
            _ if c == delimiter && !quoted => cells.push(std::mem::take(&mut cell)),
            _ => cell.push(c),
        }
    }
    cells.push(cell);
    (!quoted).then_some(cells)
}

/// The same, where an open quote ends with the line.
pub(super) fn cells_of_line(line: &str, delimiter: char) -> Option<Vec<String>> {
    cells(line, delimiter).or_else(|| cells(&format!("{line}\""), delimiter))
}

pub(super) fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"'));
    line.is_empty() || line.starts_with('#')
}

/// Whether a row starts with a cell such as `#` or `#12`, and so is no comment.
fn is_numbered(line: &str) -> bool {
    let rest =
        line.strip_prefix('#').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    rest.is_some_and(|rest| rest.starts_with([',', ';', '\t']))
}

/// How surely a header cell names the column of URLs.
fn naming(cell: &str) -> usize {
    let cell = cell.trim().to_lowercase();
    let names = ["url", "uri", "link", "href", "address", "website", "site", "page", "domain"];
    let is_name = |word: &str| names.contains(&word.trim_end_matches('s')) || names.contains(&word);
    match cell.as_str() {
        "url" | "urls" => 3,
        whole if is_name(whole) => 2,
        words => usize::from(
            words.split(|c: char| !c.is_alphabetic()).any(is_name) && !words.contains('.'),
        ),
    }
}

/// How many of the rows above the first URL are titles or the header. The others are bad rows.
fn heading_rows(rows: &[(u64, Vec<String>)]) -> usize {
    let filled = |row: &[String]| row.iter().filter(|cell| !cell.trim().is_empty()).count();
    let above =
        rows.iter().take_while(|(_, row)| !row.iter().any(|cell| cell.contains(":/"))).count();
    let widest = rows[..above].iter().map(|(_, row)| filled(row)).max().unwrap_or(0);
    let headers = || rows[..above].iter().enumerate().filter(|(_, (_, row))| filled(row) == widest);
    let header = headers().find(|(_, (_, row))| row.iter().any(|cell| naming(cell) > 0));
    header.or_else(|| headers().next()).filter(|_| widest > 1).map_or(above, |(at, _)| at + 1)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Layout {
    /// The delimiter, and the column of URLs.
    pub(super) table: Option<(char, usize)>,
    /// The number of the last line of the title and the header.
    pub(super) heading: u64,
    /// Whether that is surely a heading, and no bad line.
    pub(super) sure: bool,
}

impl Layout {
    /// Whether it is a table whose header names the column of URLs.
    pub(super) fn has_header(&self) -> bool {
        self.table.is_some() && self.sure
    }

    /// Judges by the first lines of a list. In a dialogue, a heading must name its column.
    pub(super) fn of(sample: &[(u64, String)], is_dialogue: bool) -> Self {
        let lines: Vec<(u64, &str)> = sample
            .iter()
            .map(|(n, line)| (*n, line.as_str()))
            .filter(|(_, line)| !is_blank_or_comment(line) || is_numbered(line))
            .collect();
        let tables =
            [',', ';', '\t'].into_iter().filter_map(|it| Self::table(&lines, it, is_dialogue));
        if let Some((_, layout)) = tables.max_by_key(|(score, _)| *score) {
            return layout;
        }
        if is_dialogue {
            let header = lines.first().filter(|(_, line)| naming(line) > 1);
            return Self {
                table: None,
                heading: header.map_or(0, |(number, _)| *number),
                sure: true,
            };
        }
        let above =
            lines.iter().take_while(|(_, line)| typed::url(line).is_err() && !line.contains(":/"));
        match above.clone().last() {
            Some((heading, last)) if above.count() < lines.len() || naming(last) > 1 => {
                Self { table: None, heading: *heading, sure: naming(last) > 0 }
            }
            _ => Self::default(),
        }
    }

    fn table(
        lines: &[(u64, &str)],
        delimiter: char,
        is_dialogue: bool,
    ) -> Option<((usize, usize), Self)> {
        let split = |(n, line): &(u64, &str)| Some((*n, cells_of_line(line, delimiter)?));
        let rows: Vec<(u64, Vec<String>)> = lines.iter().filter_map(split).collect();
        let is_url = |cell: &String| typed::has_scheme(cell) || typed::url(cell).is_ok();
        // A title may mention a site, so a header that names the column settles where data starts.
        // No title is a whole URL.
        let is_data = |row: &[String]| {
            row.first().is_some_and(|it| typed::has_scheme(it) || is_dialogue && is_url(it))
        };
        let named =
            rows.iter().take(20).take_while(|(_, row)| !is_data(row)).position(|(_, row)| {
                row.len() > 1 && row.iter().any(|cell| naming(cell) > 1) && !row.iter().any(is_url)
            });
        let start = named.map(|at| at + 1).or_else(|| {
            let first = rows.iter().position(|(_, row)| row.iter().any(is_url))?;
            Some(heading_rows(&rows[..first]))
        })?;
        let (heading, data) = rows.split_at(start);
        let header: &[String] = heading.last().map_or(&[], |(_, row)| row);

        let widest = data.iter().map(|(_, row)| row.len()).max().unwrap_or(0);
        let width = widest.max(header.len()).min(256);
        let column = (0..width).rev().max_by_key(|&column| {
            let cells = data.iter().filter_map(|(_, row)| row.get(column));
            let urls = cells.clone().filter(|c| is_url(c)).count();
            let whole = cells.filter(|c| typed::has_scheme(c)).count();
            (urls > 0, header.get(column).map_or(0, |cell| naming(cell)), whole, urls)
        })?;
        let wide = data.iter().filter(|(_, row)| row.len() > 1);
        // URLs hold commas and semicolons too, but not next to a space or a quote, nor at the end.
        let rows_with_cells = wide.clone().count();
        // In a dialogue the next row may never come, and one alone is too little to cut a URL by.
        let is_lone = is_dialogue && rows_with_cells < 2;
        let apart = |cell: &String| {
            cell.contains(' ') || !is_lone && (cell.is_empty() || typed::has_scheme(cell))
        };
        let plainly_cells = column > 0
            || delimiter == '\t'
            || lines.iter().any(|(_, line)| line.contains(&format!("\"{delimiter}")))
            || wide.clone().filter(|(_, row)| row[1..].iter().any(apart)).count() * 2 > data.len();
        let is_table = named.is_some()
            || rows_with_cells * 2 > data.len() && (header.len() > 1 && !is_lone || plainly_cells);
        let layout = Self {
            table: Some((delimiter, column)),
            heading: heading.last().map_or(0, |(number, _)| *number),
            sure: header.len() > 1 && header.iter().any(|cell| naming(cell) > 0),
        };
        is_table.then_some(((usize::from(named.is_some()), rows_with_cells), layout))
    }
}
