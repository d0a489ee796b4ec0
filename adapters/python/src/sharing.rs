//! `share_pace=`: the pace that the processes of one user share.

use std::path::PathBuf;

use polite_fetch::Builder;
use polite_local::LocalPacing;
use pyo3::prelude::*;

use crate::arguments::wrong_type;

#[derive(Clone)]
pub(crate) enum SharedPace {
    Off,
    Usual,
    In(PathBuf),
}

impl SharedPace {
    pub(crate) fn of(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        match (value.extract(), value.extract()) {
            (Ok(false), _) => Ok(Self::Off),
            (Ok(true), _) => Ok(Self::Usual),
            (_, Ok(dir)) => Ok(Self::In(dir)),
            _ => Err(wrong_type("share_pace", "a bool or a path", value)),
        }
    }

    /// Each call makes a store of its own, as the child of a `fork` needs.
    pub(crate) fn apply(&self, builder: Builder) -> Builder {
        match self {
            Self::Off => builder,
            Self::Usual => builder.host_store(LocalPacing::new()),
            Self::In(dir) => builder.host_store(LocalPacing::in_dir(dir)),
        }
    }
}
