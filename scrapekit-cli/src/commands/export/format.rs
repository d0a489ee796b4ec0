//! An export's records, as JSON or as CSV.

use std::io::Write;

use serde::Serialize;

use crate::failure::Failure;
use crate::output::Records;
use crate::table::Csv;

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub(super) enum Format {
    /// JSON Lines, or indented JSON on a terminal
    #[default]
    #[value(alias = "json")]
    Jsonl,
    /// For a spreadsheet
    Csv,
}

impl Format {
    /// CSV has the fields that `columns` names, and prints its header at once.
    pub(super) fn start<'a>(
        self,
        out: &'a mut Records,
        columns: &[&str],
    ) -> Result<Printer<'a>, Failure> {
        Ok(match self {
            Self::Jsonl => Printer::Json(out),
            Self::Csv => Printer::Csv(Box::new(Csv::new(out.raw() as &mut dyn Write, columns)?)),
        })
    }
}

pub(super) enum Printer<'a> {
    Json(&'a mut Records),
    Csv(Box<Csv<&'a mut dyn Write>>),
}

impl Printer<'_> {
    /// For text of many lines, which CSV would else put on one.
    pub(super) fn keep_lines(mut self) -> Self {
        if let Self::Csv(out) = &mut self {
            out.keep_lines();
        }
        self
    }

    /// For lists whose entries may hold spaces.
    pub(super) fn join_lists_by(mut self, separator: &'static str) -> Self {
        if let Self::Csv(out) = &mut self {
            out.join_lists_by(separator);
        }
        self
    }

    pub(super) fn record(&mut self, record: &impl Serialize) -> Result<(), Failure> {
        Ok(match self {
            Self::Json(out) => out.record(record),
            Self::Csv(out) => out.record(&serde_json::to_value(record).map_err(Failure::fatal)?),
        }?)
    }

    pub(super) fn finish(self) -> Result<(), Failure> {
        Ok(match self {
            Self::Json(out) => out.flush(),
            Self::Csv(mut out) => out.flush(),
        }?)
    }
}
