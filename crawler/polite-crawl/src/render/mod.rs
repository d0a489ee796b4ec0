//! Pages that need JavaScript. A browser runs them, and the fetcher answers each of its requests.

mod browser;
mod cache;
mod loader;
mod step;

pub use browser::{Browser, RenderedPage};
pub(crate) use step::step;
