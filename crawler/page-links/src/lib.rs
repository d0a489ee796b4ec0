#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod assets;
mod collect;
mod css;
mod directives;
mod document;
mod encoding;
mod extract;
mod fault;
mod foreign;
mod form;
mod found;
mod glance;
mod lines;
mod link_header;
mod manifest;
mod notes;
mod outline;
mod outliner;
mod page;
mod rel;
mod resolve;
mod rewrite;
mod scan;
mod sitemap;
mod skim;
mod sniff;
mod source;
mod templates;

pub use directives::Directives;
pub use document::Document;
pub use extract::{Extractor, reservations};
pub use glance::Glance;
pub use outline::{Outline, Reference};
pub use page::{Link, LinkKind, Page};
pub use rewrite::LinksTooLong;
pub use sitemap::{Sitemap, SitemapError};
pub use sniff::SitemapFormat;
