//! One module to a command.

pub(crate) mod audit;
mod bounds;
pub(crate) mod cat;
pub(crate) mod check;
pub(crate) mod crawl;
pub(crate) mod delete;
pub(crate) mod diff;
pub(crate) mod export;
pub(crate) mod fetch;
pub(crate) mod history;
pub(crate) mod keygen;
pub(crate) mod keyset;
pub(crate) mod lint;
pub(crate) mod manual;
pub(crate) mod mcp;
mod place;
pub(crate) mod robots;
mod source;
pub(crate) mod status;
mod summary;
mod watch;
pub(crate) mod why;
