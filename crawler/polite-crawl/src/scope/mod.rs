//! Which URLs a crawl wants.

mod admission;
mod mending;
mod patterns;
mod rules;
mod words;

pub(crate) use admission::Admission;
pub(crate) use mending::disown;
pub use patterns::Patterns;
pub(crate) use rules::{Filter, MAX_URL, Rules, domain};
pub(crate) use words::is_login_url;
