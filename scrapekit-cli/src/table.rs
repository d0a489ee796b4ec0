//! Flat records as a table on a terminal, as JSON Lines in a pipe, or as CSV.

use std::io::{self, Write};

use serde_json::Value;

use crate::output::{Records, clean, clean_lines};

fn cell(value: &Value, separator: &str) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => clean(text).into_owned(),
        Value::Array(items) if !items.iter().any(|item| item.is_array() || item.is_object()) => {
            items.iter().map(|item| cell(item, separator)).collect::<Vec<_>>().join(separator)
        }
        other => clean(&other.to_string()).into_owned(),
    }
}

/// Short enough for a table to fit in 80 columns.
fn heading(name: &str) -> String {
    match name {
        "client_errors" => "4xx".into(),
        "server_errors" => "5xx".into(),
        _ => name.replace('_', " "),
    }
}

/// On a terminal it shows only `columns`.
pub(crate) fn print(
    out: &mut Records,
    columns: &[&str],
    mut records: impl Iterator<Item = Value>,
) -> io::Result<()> {
    if !out.is_terminal() {
        return records.try_for_each(|record| out.record(&record));
    }
    let mut rows: Vec<Vec<_>> = vec![columns.iter().map(|name| heading(name)).collect()];
    let mut records = records.peekable();
    let is_text = |name: &&str| records.peek().is_some_and(|first| first[name].is_string());
    let are_text: Vec<_> = columns.iter().map(is_text).collect();
    rows.extend(
        records.map(|record| columns.iter().map(|name| cell(&record[name], " ")).collect()),
    );
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns.len()).map(width).collect();
    for row in rows {
        let padded =
            row.iter().zip(&widths).zip(&are_text).map(|((text, &width), is_text)| match is_text {
                true => format!("{text:width$}"),
                false => format!("{text:>width$}"),
            });
        out.line(padded.collect::<Vec<String>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// CSV for a spreadsheet: UTF-8 with a byte-order mark, CRLF, and no cell that is a formula.
pub(crate) struct Csv<W: Write> {
    writer: csv::Writer<W>,
    columns: Vec<String>,
    keeps_lines: bool,
    separator: &'static str,
}

fn unwrap(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

impl<W: Write> Csv<W> {
    pub(crate) fn new(mut out: W, columns: &[&str]) -> io::Result<Self> {
        out.write_all("\u{FEFF}".as_bytes())?;
        let mut writer =
            csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
        writer.write_record(columns.iter().map(|name| defused(&clean(name)))).map_err(unwrap)?;
        let columns = columns.iter().map(|&name| name.into()).collect();
        Ok(Self { writer, columns, keeps_lines: false, separator: " " })
    }

    /// Leaves line breaks and tabs in the cells, where they would else be spelt out.
    pub(crate) fn keep_lines(&mut self) {
        self.keeps_lines = true;
    }

    /// Puts this between the entries of a list, in place of a space.
    pub(crate) fn join_lists_by(&mut self, separator: &'static str) {
        self.separator = separator;
    }

    pub(crate) fn record(&mut self, record: &Value) -> io::Result<()> {
        let cells = self.columns.iter().map(|name| match &record[name] {
            Value::String(text) if self.keeps_lines => defused(&clean_lines(text)),
            Value::Number(number) => number.to_string(),
            other => defused(&cell(other, self.separator)),
        });
        self.writer.write_record(cells).map_err(unwrap)
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Where the list separator is a semicolon, a spreadsheet starts a cell after each of those too.
fn defused(text: &str) -> String {
    let part = |part: &str| {
        let is_formula = part
            .trim_start_matches([' ', '"', '\n', '\t'])
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    text.split_inclusive(';').map(part).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_is_a_formula() {
        let mut bytes = Vec::new();
        let mut csv = super::Csv::new(&mut bytes, &["a", "b", "c", "d"]).unwrap();
        csv.record(&serde_json::json!({"a": "=1+1", "b": "x;@y", "c": "\t-2, \"z\"", "d": 7}))
            .unwrap();
        drop(csv);
        let wanted = "\u{FEFF}a,b,c,d\r\n'=1+1,x;'@y,\"\\u0009-2, \"\"z\"\"\",7\r\n";
        assert_eq!(String::from_utf8(bytes).unwrap(), wanted);
    }
}
