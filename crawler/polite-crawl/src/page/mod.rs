//! From an answer to what is kept of it: details, links, archive records, and the user's hooks.

mod details;
mod hooks;
mod output;
mod packed;
mod processor;

pub use details::Change;
pub(crate) use details::Details;
pub(crate) use hooks::{Hook, normalised};
pub use hooks::{Page, Sink};
pub(crate) use output::{Output, REFRESH_FAILED};
pub(crate) use processor::{Answer, MAX_LINK_BYTES, MAX_LINKS, Processor};
