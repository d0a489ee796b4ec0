//! Which URLs a crawl wants.

mod admission;
mod identity;
mod mending;
mod novelty;
mod patterns;
mod rules;
mod shape;
mod traps;
mod trial;
mod words;

pub(crate) use admission::Admission;
pub(crate) use identity::Identity;
pub(crate) use mending::disown;
pub use patterns::Patterns;
pub(crate) use rules::{Filter, MAX_URL, Rules, domain, origin_of};
pub(crate) use shape::pattern_parts;
pub(crate) use traps::{ON_TRIAL_AT_ONCE, Traps};
pub(crate) use words::is_login_url;
