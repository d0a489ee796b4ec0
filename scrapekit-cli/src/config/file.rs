//! The TOML of a settings file. Each error names its line.

use std::fmt::Display;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use crate::failure::Failure;
use crate::small_file;

const MAX_SIZE: usize = 16 << 20;

pub(super) struct File<'a> {
    path: &'a Path,
    text: String,
}

/// A key with its value.
pub(super) struct Setting<'a> {
    pub(super) key: String,
    value: DeValue<'a>,
    file: &'a File<'a>,
    /// Where its key begins, in bytes.
    at: usize,
}

impl<'a> File<'a> {
    pub(super) fn read(path: &'a Path) -> Result<Self, Failure> {
        let bytes = small_file::read(path, MAX_SIZE)?;
        if bytes.len() > MAX_SIZE {
            return Err(Failure::unreadable(path, "it has over 16 MiB"));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) if !text.contains('\0') => Ok(Self { path, text: text.into() }),
            _ => Err(Failure::unreadable(path, "it is not text in UTF-8; save it as that")),
        }
    }

    /// Its settings, whose keys must be among the `known`.
    pub(super) fn settings(&'a self, known: &[&str]) -> Result<Vec<Setting<'a>>, Failure> {
        // The parser's own display would show the line, which may hold a secret.
        let table = DeTable::parse(&self.text).map_err(|error| {
            self.error(
                error.span().unwrap_or_default().start,
                format!("this is not TOML: {}", error.message()),
            )
        })?;
        self.entries(table.into_inner(), Some(known))
    }

    fn entries(
        &'a self,
        table: DeTable<'a>,
        known: Option<&[&str]>,
    ) -> Result<Vec<Setting<'a>>, Failure> {
        let mut settings: Vec<_> = table
            .into_iter()
            .map(|(key, value)| Setting {
                at: key.span().start,
                key: key.into_inner().into(),
                value: value.into_inner(),
                file: self,
            })
            .collect();
        settings.sort_by_key(|setting| setting.at);
        let Some(known) = known else { return Ok(settings) };
        let Some(unknown) = settings.iter().find(|it| !known.contains(&&*it.key)) else {
            return Ok(settings);
        };
        let typed: String = unknown.key.chars().take(100).collect();
        let likeness =
            |name: &&&str| (strsim::jaro_winkler(&typed.to_lowercase(), name) * 1e6) as u32;
        let nearest = known.iter().max_by_key(likeness).unwrap_or(&"");
        Err(unknown
            .error(format!("there is no setting '{typed}' here; the nearest is '{nearest}'")))
    }

    fn error(&self, at: usize, message: impl Display) -> Failure {
        let line = 1 + self.text.bytes().take(at).filter(|byte| *byte == b'\n').count();
        Failure::Usage(format!("{}, line {line}: {message}", self.path.display()))
    }
}

impl<'a> Setting<'a> {
    pub(super) fn error(&self, message: impl Display) -> Failure {
        self.file.error(self.at, message)
    }

    pub(super) fn invalid(&self, value: &str, why: impl Display) -> Failure {
        self.error(format!("'{value}' will not do for {}: {why}", self.key))
    }

    pub(super) fn switch(&self) -> Result<bool, Failure> {
        self.value.as_bool().ok_or_else(|| self.error(format!("{} takes true or false", self.key)))
    }

    pub(super) fn text(&self) -> Result<String, Failure> {
        text(&self.value)
            .ok_or_else(|| self.error(format!("{} takes one number or string", self.key)))
    }

    /// One value stands for a list of it.
    pub(super) fn list(&self) -> Result<Vec<String>, Failure> {
        let list = match &self.value {
            DeValue::Array(items) => items.iter().map(|item| text(item.get_ref())).collect(),
            one => text(one).map(|text| vec![text]),
        };
        list.ok_or_else(|| self.error(format!("{} takes numbers or strings", self.key)))
    }

    /// What its table holds. It may have any keys, unless only some are `known`.
    pub(super) fn table(&self, known: Option<&[&str]>) -> Option<Result<Vec<Self>, Failure>> {
        Some(self.file.entries(self.value.as_table()?.clone(), known))
    }
}

/// A value as it would be typed.
fn text(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(
            i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| number.to_string(), |it| it.to_string()),
        ),
        DeValue::Float(number) => Some(number.as_str().parse::<f64>().ok()?.to_string()),
        _ => None,
    }
}
