//! Which URLs a crawl wants.

mod admission;
mod mending;
mod patterns;
mod rules;

pub(crate) use admission::Admission;
pub use patterns::Patterns;
pub(crate) use rules::{Filter, MAX_URL, Rules, domain};
